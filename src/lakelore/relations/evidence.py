"""Whether values that fit a parent do so by design: small integers fit any counter."""

import math
from collections.abc import Collection, Sequence

from lakelore.model.keys import Overlap
from lakelore.relations.candidates import SURE, Candidate
from lakelore.relations.profiled_table import ProfiledTable
from lakelore.relations.words import PREPOSITIONS

# Orders of magnitude by which containment must beat chance.
_SURPRISE = 4
_LARGE_PARENT = 20


def confirms(candidate: Candidate, overlap: Overlap) -> bool:
    """For a name that points to the parent, and enough overlap."""
    if candidate.likeness >= SURE:
        return True
    field = candidate.pair.child.fields[candidate.pair.columns[0]]
    if field.kind == "text" and field.stats.pattern != "integer":
        return True
    return _surprise(overlap) >= _SURPRISE or not _is_counter(overlap, field.is_unique)


def best_by_values(
    measured: Sequence[tuple[Candidate, Overlap]], referenced: Collection[ProfiledTable]
) -> tuple[Candidate, str] | None:
    """Among parents with enough overlap whose names say nothing. `referenced` are tables that some column names."""
    scored = [
        (found, candidate) for candidate, overlap in measured if (found := _evidence(candidate, overlap, referenced))
    ]
    scored.sort(key=lambda item: -item[0][0])
    if not scored:
        return None
    (score, clue), best = scored[0]
    rivals = (other for (rival, _), other in scored[1:] if score - rival < 0.02 and score < 2)
    # Between two counters that fit equally well, there is no telling.
    return None if any(other.pair.parent.entity != best.pair.parent.entity for other in rivals) else (best, clue)


def _evidence(
    candidate: Candidate, overlap: Overlap, referenced: Collection[ProfiledTable]
) -> tuple[float, str] | None:
    pair, values = candidate.pair, overlap.matched_distinct
    field = pair.child.fields[pair.columns[0]]
    if field.kind == "text":
        is_telling = values >= 5 or (values >= 2 and (field.stats.min_length or 0) >= 3)
        is_digits = field.stats.pattern == "integer" and (field.stats.min_length or 0) < 5
        return (2 + round(overlap.share, 1), "Its text values are the key's") if is_telling and not is_digits else None
    if _surprise(overlap) >= _SURPRISE:
        return 2 + round(overlap.share, 1), "Its values hit a sparse key far more often than chance would"
    if field.is_unique and (pair.child.key == pair.columns or overlap.last_rank - overlap.first_rank < values):
        return None  # Two counters.
    is_referring = bool(field.reading.marker) or not PREPOSITIONS.isdisjoint(field.reading.stem[-1:])
    is_unclaimed = pair.parent not in referenced
    score = overlap.spread / 2 + overlap.coverage / 2 + 0.3 * is_unclaimed
    if overlap.starts_far_out and values >= 5 and overlap.spread >= (0.3 if is_referring else 0.7):
        return 1 + score / 2, "Its values lie in the key's own range, far from zero"
    if overlap.parent_distinct >= _LARGE_PARENT:
        # A random choice of so many keys leaves about this much of the range free at its ends.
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
    """Whether the values are a numbering of their own: a run from the parent's first key that stops well short."""
    is_run = overlap.first_rank <= 1 and overlap.matched_distinct >= 0.9 * (overlap.last_rank + 1 - overlap.first_rank)
    chance = ((overlap.last_rank + 1) / overlap.parent_distinct) ** overlap.matched_distinct
    return is_run and (is_unique or chance < 0.01)
