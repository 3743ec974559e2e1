"""Judges whether values match a parent by design or by chance: small integers match any counter."""

import math
from collections.abc import Collection, Sequence

from lakelore.model.keys import Overlap
from lakelore.relations.candidates import STRONG_MATCH, Candidate
from lakelore.relations.profiled_table import ProfiledTable
from lakelore.relations.words import PREPOSITIONS

# Orders of magnitude by which containment must beat chance.
_SURPRISE = 4
_LARGE_PARENT = 20


def confirms(candidate: Candidate, overlap: Overlap) -> bool:
    """Returns whether the values confirm a candidate that was found by name and has enough overlap."""
    if candidate.similarity >= STRONG_MATCH:
        return True
    field = candidate.pair.child.fields[candidate.pair.columns[0]]
    if field.kind == "text" and field.stats.pattern != "integer":
        return True
    return _surprise(overlap) >= _SURPRISE or not _is_counter(overlap, field.is_unique)


def best_by_values(
    measured: Sequence[tuple[Candidate, Overlap]], referenced: Collection[ProfiledTable]
) -> tuple[Candidate, str] | None:
    """Picks a parent by values alone, among candidates with enough overlap, and returns it with the reason.

    `referenced` holds the tables that some column already refers to by name.
    """
    scored = [
        (found, candidate) for candidate, overlap in measured if (found := _evidence(candidate, overlap, referenced))
    ]
    scored.sort(key=lambda item: -item[0][0])
    if not scored:
        return None
    (score, reason), best = scored[0]
    rivals = (other for (rival, _), other in scored[1:] if score - rival < 0.02 and score < 2)
    # If two counters fit equally well, neither is chosen.
    return None if any(other.pair.parent.entity != best.pair.parent.entity for other in rivals) else (best, reason)


def _evidence(
    candidate: Candidate, overlap: Overlap, referenced: Collection[ProfiledTable]
) -> tuple[float, str] | None:
    pair, values = candidate.pair, overlap.matched_distinct
    field = pair.child.fields[pair.columns[0]]
    if field.kind == "text":
        is_distinctive = values >= 5 or (values >= 2 and (field.stats.min_length or 0) >= 3)
        is_digits = field.stats.pattern == "integer" and (field.stats.min_length or 0) < 5
        if is_digits or not is_distinctive:
            return None
        return 2 + round(overlap.share, 1), "Its text values are the key's"
    if _surprise(overlap) >= _SURPRISE:
        return 2 + round(overlap.share, 1), "Its values hit a sparse key far more often than chance would"
    if field.is_unique and (pair.child.key == pair.columns or overlap.last_rank - overlap.first_rank < values):
        return None  # Both columns are counters.
    is_referring = bool(field.parsed_name.marker) or not PREPOSITIONS.isdisjoint(field.parsed_name.stem[-1:])
    is_unclaimed = pair.parent not in referenced
    score = overlap.spread / 2 + overlap.coverage / 2
    if is_unclaimed:
        score += 0.3
    if overlap.starts_far_out and values >= 5 and overlap.spread >= (0.3 if is_referring else 0.7):
        return 1 + score / 2, "Its values lie in the key's own range, far from zero"
    if overlap.parent_distinct >= _LARGE_PARENT:
        # A random sample of this many keys leaves about this share of the range unused at its ends.
        slack = min(0.25, max(0.02, 6 / (values + 1))) if is_referring else min(0.05, max(0.01, 3 / values))
        is_spread = overlap.spread >= 1 - slack and values >= (8 if is_referring else _LARGE_PARENT)
        is_spread = is_spread and (is_referring or overlap.coverage >= 0.1)
        is_run = overlap.last_rank - overlap.first_rank < values and overlap.coverage < 1
        return (score, "Its values spread over the key's whole range") if is_spread and not is_run else None
    if (
        is_referring
        and is_unclaimed
        and pair.parent is not pair.child
        and not _is_counter(overlap, False)
        and overlap.coverage >= 0.3
    ):
        return score, "It is named like a key, covers much of this one, and nothing else refers to the table"
    return None


def _surprise(overlap: Overlap) -> float:
    # The lowest and the highest value set the range, so they prove nothing.
    return -math.log10(overlap.density) * max(0, overlap.matched_distinct - 2) if overlap.density <= 0.6 else 0


def _is_counter(overlap: Overlap, is_unique: bool) -> bool:
    """Returns whether the values are their own numbering: a run from the parent's first key that stops well short."""
    is_run = overlap.first_rank <= 1 and overlap.matched_distinct >= 0.9 * (overlap.last_rank + 1 - overlap.first_rank)
    chance = ((overlap.last_rank + 1) / overlap.parent_distinct) ** overlap.matched_distinct
    return is_run and (is_unique or chance < 0.01)
