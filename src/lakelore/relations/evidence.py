"""The one model by which a join is judged. Every figure is log10 of odds, so evidence adds up.

The name gives the odds that a column refers to a key before any value is seen. The values then make that so many
times likelier, or less likely, than that they fit by chance.
"""

import math
from dataclasses import dataclass

from lakelore.model.keys import Overlap
from lakelore.relations.measuring import Pair
from lakelore.relations.profiled_table import KeyColumn
from lakelore.relations.words import Match

SURE = 1
"""Ten to one."""
BY_NAME = {Match.SAME: 3, Match.ROLE: 2, Match.SHORT: 1.5, Match.PART: 0.5, Match.VAGUE: 0}
"""Where no name points to the key, the odds are lower, and shared among all the keys that were tried."""
STRONG_NAME = BY_NAME[Match.ROLE]
"""Sure as soon as enough values match, however well chance explains them."""
DOUBT = 0.5
"""What a flaw costs, such as a `code` that points to an `id`, and by how much a join must lead its rivals."""
NOT_NAMED_AS_KEY = 1.5
OWN_KEY = 3
"""A table's own key refers to another table's that much less often than other columns do."""
POSSIBLE_SHARE = 0.5

# Real values are not drawn at random, so the model is trusted only this far.
_LEAST_SURPRISE, _MOST_SURPRISE = -1, 6
_LETTERS_AND_DIGITS = 36
_LONGEST_COUNTER = 4
_FEWEST_IDS = 10


@dataclass(frozen=True)
class Candidate:
    pair: Pair
    prior: float
    reason: str
    match: Match = Match.NONE
    closeness: tuple[int, ...] = ()
    """Decides between names that give the same odds."""


@dataclass(frozen=True)
class Found:
    pair: Pair
    overlap: Overlap
    odds: float
    match: Match
    reason: str
    doubt: str | None
    """Why it is only a possible join."""

    @property
    def is_sure(self) -> bool:
        return self.doubt is None


def judged(candidate: Candidate, overlap: Overlap, threshold: float) -> Found | None:
    """Returns None for a join that is not even possible."""
    pair, by_values = candidate.pair, surprise(candidate.pair, overlap)
    odds, doubt = candidate.prior + by_values, None
    if overlap.share < threshold:
        if candidate.prior < STRONG_NAME or overlap.share < POSSIBLE_SHARE:
            return None
        doubt = "too many rows find no parent"
    elif odds < SURE:
        if candidate.prior <= SURE:
            return None
        doubt = "its values could fit by chance"
    elif not candidate.match and _is_coincidence(pair, overlap):
        return None
    if repeats_in_parent(pair, overlap):
        doubt = "the parent repeats that key, so the join multiplies rows"
    reasons = [candidate.reason] if candidate.reason else []
    if by_values >= SURE:
        reasons.append(f"its values fit over {10 ** int(by_values):,} times better than chance")
    reason = ", and ".join(reasons) or "Its values fit no other key as well"
    return Found(pair, overlap, odds, candidate.match, reason[0].upper() + reason[1:], doubt)


def surprise(pair: Pair, overlap: Overlap) -> float:
    """Returns how much likelier the matches are if the child refers to the parent than by chance."""
    if len(pair.columns) > 1 or overlap.matched_distinct < 2:
        return 0  # Whatever it is, a constant is in many keys.
    field, key = pair.child.fields[pair.columns[0]], pair.parent.fields[pair.parent_columns[0]]
    text = next((side for side in (field, key) if side.kind == "text"), None)
    # The ids of any two tables of a size span the same range, so for a table's own that proves nothing.
    is_own = pair.child.key == pair.columns or (field.is_unique and pair.child.ownership(field) >= Match.PART)
    of_numbers = overlap.by_gaps if is_own else overlap.surprise
    found = _of_text(text, overlap) if text else of_numbers
    return max(_LEAST_SURPRISE, min(found, _MOST_SURPRISE))


def _is_coincidence(pair: Pair, overlap: Overlap) -> bool:
    """Where the true parent is not in the lake, its ids fit those of any table of about its size.

    So a range with no telling gaps must be wide, lie in another table, and leave no orphan.
    """
    if pair.child.fields[pair.columns[0]].kind != "integer" or overlap.by_gaps >= SURE:
        return False
    return overlap.matched_distinct < _FEWEST_IDS or pair.child is pair.parent or overlap.share < 1


def repeats_in_parent(pair: Pair, overlap: Overlap) -> bool:
    """A column that is unique in a sample may repeat, but the overlap has seen every row."""
    keys = [pair.parent.fields.get(name) for name in pair.parent_columns]
    if pair.history or (pair.parent_columns == pair.parent.key and not pair.parent.declared_key):
        return False
    if all(key and key.rows == pair.parent.rows for key in keys) and pair.parent.profile.row_count:
        return overlap.parent_distinct < pair.parent.profile.row_count
    return len(keys) == 1 and keys[0] is not None and overlap.parent_distinct < keys[0].rows


def _of_text(field: KeyColumn, overlap: Overlap) -> float:
    """An unrelated text is one of the keys as often as they fill the texts of its length."""
    length = field.stats.min_length or 0
    if field.stats.pattern == "integer":
        length, alphabet = (length if length > _LONGEST_COUNTER else 0), 10
    else:
        length, alphabet = (length + (field.stats.max_length or 0)) // 2, _LETTERS_AND_DIGITS
    return overlap.matched_distinct * max(0, length * math.log10(alphabet) - math.log10(overlap.parent_distinct))
