"""Finds a lake's relations, and lets declared ones win."""

from collections.abc import Iterator, Sequence

from lakelore.errors import InputError
from lakelore.model.keys import ForeignKey, Overlap, Overridden, PrimaryKeyCheck, Relations
from lakelore.privacy.gate import Gate
from lakelore.relations.candidates import Candidate, Parents
from lakelore.relations.declarations import Declarations
from lakelore.relations.evidence import best_by_values, confirms
from lakelore.relations.measuring import Measurer, Pair
from lakelore.relations.profiled_table import ProfiledTable, drop_shared_affixes


def check_threshold(threshold: float) -> None:
    if isinstance(threshold, bool) or not isinstance(threshold, int | float) or not 0 < threshold <= 1:
        raise InputError(f"overlap_threshold must be above 0 and at most 1, not {threshold!r}.")


def find_relations(
    subjects: Sequence[ProfiledTable], declared: Declarations, threshold: float, measurer: Measurer
) -> Relations:
    drop_shared_affixes(subjects)
    checks: dict[str, PrimaryKeyCheck] = {}
    overridden = []
    for subject in subjects:
        check, replaced = _settle_primary_key(subject, declared, measurer)
        checks |= {subject.name: check} if check else {}
        overridden += replaced

    stated = list(dict.fromkeys(_declared_pairs(subjects, declared)))
    measured = measurer.measure(stated)
    keys = [_foreign_key(pair, measured.get(pair), "It is declared", declared=True) for pair in stated]
    claimed = {(key.table, frozenset(key.columns)): key for key in keys}
    for found in _infer(subjects, threshold, measurer):
        rival = claimed.get((found.table, frozenset(found.columns)))
        is_rejected = any(
            (item.table, set(item.columns)) == (found.table, set(found.columns))
            and item.parent_table in (None, found.parent_table)
            for item in declared.rejections
        )
        if not rival and not is_rejected:
            keys.append(found)
        elif not rival or (rival.parent_table, set(rival.parent_columns)) != (
            found.parent_table,
            set(found.parent_columns),
        ):
            reason = f"It is declared to refer to {rival.parent_table}." if rival else "The key file rejects it."
            overridden.append(
                Overridden(found.table, found.columns, found.parent_table, found.parent_columns, found.overlap, reason)
            )
    relations = Relations(
        primary_keys={subject.name: subject.key for subject in subjects if subject.key},
        foreign_keys=sorted(keys, key=lambda key: (key.table, key.columns, key.parent_table)),
        overridden=overridden,
        primary_key_checks=checks,
        unchecked=measurer.failures,
    )
    return Gate().admit(relations)


def _settle_primary_key(
    subject: ProfiledTable, declared: Declarations, measurer: Measurer
) -> tuple[PrimaryKeyCheck | None, list[Overridden]]:
    found = subject.found_key
    if subject.name not in declared.primary_keys and not subject.declared_key:
        return (PrimaryKeyCheck(False, found.reason, 0, 0) if found else None), []
    key = declared.primary_keys.get(subject.name, tuple(subject.declared_key))
    subject.declared_key, subject.found_key = key, None
    agrees = found and set(found.columns) == set(key)
    reason = f"The primary key is declared as {', '.join(key)}." if key else "The key file says that there is none."
    replaced = [Overridden(subject.name, found.columns, None, None, None, reason)] if found and not agrees else []
    if not key:
        return None, replaced
    counts = (0, 0) if agrees else measurer.violations(subject, key)
    return PrimaryKeyCheck(True, "It is declared.", *(counts or (None, None))), replaced


def _declared_pairs(subjects: Sequence[ProfiledTable], declared: Declarations) -> Iterator[Pair]:
    """Those between tables that are here. The key file has the last word over a catalog."""
    by_name = {subject.name.lower(): subject for subject in subjects} | {subject.name: subject for subject in subjects}
    overruled = {(table, key.columns) for table, key in declared.foreign_keys}
    overruled |= {(item.table, item.columns) for item in declared.rejections}
    own = [(s.name, key) for s in subjects for key in s.declared_references if (s.name, key.columns) not in overruled]
    for table, key in [*declared.foreign_keys, *own]:
        child, parent = by_name.get(table), by_name.get(key.parent_table) or by_name.get(key.parent_table.lower())
        if not child or not parent:
            continue
        parent_columns = key.parent_columns or parent.key
        if len(parent_columns) != len(key.columns):
            raise InputError(
                f"The declared key {', '.join(key.columns)} of {table} needs parent_columns: "
                f"{parent.name} has no primary key of that many columns."
            )
        yield Pair(child, key.columns, parent, parent_columns)


def _infer(subjects: Sequence[ProfiledTable], threshold: float, measurer: Measurer) -> list[ForeignKey]:
    """Names first. Values alone are asked only about columns that no name explains."""
    parents = Parents(subjects, threshold)
    columns = [(child, field) for child in subjects for field in child.fields.values()]
    choices: dict[tuple[ProfiledTable, tuple[str, ...]], list[Candidate]]
    choices = {(child, (field.name,)): parents.named(child, field) for child, field in columns}
    for child in subjects:
        for candidate in parents.composite(child):
            choices.setdefault((child, tuple(sorted(candidate.pair.columns))), []).append(candidate)

    # Each column's best candidate, then the next for those that fail: most never need a second.
    chosen: dict[Pair, tuple[Overlap, str]] = {}
    waiting = [candidates for candidates in choices.values() if candidates]
    while waiting:
        overlaps = measurer.measure(candidates[0].pair for candidates in waiting)
        failed = []
        for best, *others in waiting:
            overlap = overlaps.get(best.pair)
            if overlap and overlap.share >= threshold and confirms(best, overlap):
                chosen[best.pair] = overlap, best.clue
            elif others:
                failed.append(others)
        waiting = failed

    explained = {(pair.child, name) for pair in chosen for name in pair.columns}
    # Tables at the grain of the same other tables share most of their keys, without one depending on the other.
    for pair, (overlap, _) in list(chosen.items()):
        if (
            pair.columns[1:]
            and overlap.share < 1
            and all((pair.parent, name) in explained for name in pair.parent_columns)
        ):
            stems = (pair.parent.fields[name].reading.text for name in pair.parent_columns)
            if not all(stem in "".join(pair.parent.entity) for stem in stems):
                del chosen[pair]
    # A name that surely means one table, whose values do not fit it, is a broken key and not another table's.
    explained |= {
        (child, names[0])
        for (child, names), found in choices.items()
        if found and found[0].likeness > 0.9 and not names[1:]
    }
    referenced = {pair.parent for pair in chosen if pair.parent is not pair.child}
    guesses: list[list[Candidate]] = [
        parents.unnamed(*item) for item in columns if (item[0], item[1].name) not in explained
    ]
    overlaps = measurer.measure(candidate.pair for candidates in guesses for candidate in candidates)
    for candidates in guesses:
        fitting = [
            (c, overlaps[c.pair]) for c in candidates if c.pair in overlaps and overlaps[c.pair].share >= threshold
        ]
        if winner := best_by_values(fitting, referenced):
            chosen[winner[0].pair] = overlaps[winner[0].pair], winner[1]
    return [_foreign_key(pair, *found, declared=False) for pair, found in chosen.items()]


def _foreign_key(pair: Pair, overlap: Overlap | None, clue: str, declared: bool) -> ForeignKey:
    names = (pair.child.name, pair.columns, pair.parent.name, pair.parent_columns)
    if not overlap or not overlap.rows:
        why = "no row has a value" if overlap else "the rows were not read"
        return ForeignKey(*names, None, declared, 0 if overlap else None, None, None, f"{clue}; {why}.")
    reason = (
        f"{clue}; {overlap.matched_rows:,} of {overlap.rows:,} {'sampled ' * pair.child.is_sampled}rows find a parent."
    )
    orphans, cardinality = overlap.rows - overlap.matched_rows, "1:1" if overlap.distinct == overlap.rows else "N:1"
    return ForeignKey(*names, overlap.share, declared, orphans, cardinality, pair.child.profile.sampled_rows, reason)  # type: ignore[arg-type]
