"""Finds a lake's relations. Declared keys override inferred ones."""

from collections.abc import Iterator, Sequence

from lakelore.errors import InputError
from lakelore.model.keys import ForeignKey, Overlap, Overridden, PrimaryKeyCheck, Relations
from lakelore.privacy.gate import Gate
from lakelore.relations.candidates import Candidate, ParentIndex
from lakelore.relations.declarations import Declarations
from lakelore.relations.evidence import best_by_values, confirms
from lakelore.relations.measuring import Measurer, Pair
from lakelore.relations.profiled_table import ProfiledTable, drop_shared_affixes


def check_threshold(threshold: float) -> None:
    if isinstance(threshold, bool) or not isinstance(threshold, int | float) or not 0 < threshold <= 1:
        raise InputError(f"overlap_threshold must be above 0 and at most 1, not {threshold!r}.")


def find_relations(
    tables: Sequence[ProfiledTable], declared: Declarations, threshold: float, measurer: Measurer
) -> Relations:
    drop_shared_affixes(tables)
    checks: dict[str, PrimaryKeyCheck] = {}
    overridden = []
    for table in tables:
        check, replaced = _settle_primary_key(table, declared, measurer)
        if check:
            checks[table.name] = check
        overridden += replaced

    stated = list(dict.fromkeys(_declared_pairs(tables, declared)))
    measured = measurer.measure(stated)
    keys = [_foreign_key(pair, measured.get(pair), "It is declared", declared=True) for pair in stated]
    claimed = {(key.table, frozenset(key.columns)): key for key in keys}
    for found in _infer(tables, threshold, measurer):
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
        primary_keys={table.name: table.key for table in tables if table.key},
        foreign_keys=sorted(keys, key=lambda key: (key.table, key.columns, key.parent_table)),
        overridden=overridden,
        primary_key_checks=checks,
        unchecked=measurer.failures,
    )
    return Gate().admit(relations)


def _settle_primary_key(
    table: ProfiledTable, declared: Declarations, measurer: Measurer
) -> tuple[PrimaryKeyCheck | None, list[Overridden]]:
    found = table.found_key
    if table.name not in declared.primary_keys and not table.declared_key:
        return (PrimaryKeyCheck(False, found.reason, 0, 0) if found else None), []
    key = declared.primary_keys.get(table.name, tuple(table.declared_key))
    table.declared_key, table.found_key = key, None
    agrees = found and set(found.columns) == set(key)
    reason = f"The primary key is declared as {', '.join(key)}." if key else "The key file says that there is none."
    replaced = [Overridden(table.name, found.columns, None, None, None, reason)] if found and not agrees else []
    if not key:
        return None, replaced
    counts = (0, 0) if agrees else measurer.violations(table, key)
    duplicate_rows, null_rows = counts or (None, None)
    return PrimaryKeyCheck(True, "It is declared.", duplicate_rows, null_rows), replaced


def _declared_pairs(tables: Sequence[ProfiledTable], declared: Declarations) -> Iterator[Pair]:
    """Yields the declared keys whose tables are both present. The key file overrides a catalog's declarations."""
    by_name = {table.name.lower(): table for table in tables} | {table.name: table for table in tables}
    overruled = {(table, key.columns) for table, key in declared.foreign_keys}
    overruled |= {(item.table, item.columns) for item in declared.rejections}
    own = [
        (table.name, key)
        for table in tables
        for key in table.declared_references
        if (table.name, key.columns) not in overruled
    ]
    for name, key in [*declared.foreign_keys, *own]:
        child, parent = by_name.get(name), by_name.get(key.parent_table) or by_name.get(key.parent_table.lower())
        if not child or not parent:
            continue
        parent_columns = key.parent_columns or parent.key
        if len(parent_columns) != len(key.columns):
            raise InputError(
                f"The declared key {', '.join(key.columns)} of {name} needs parent_columns: "
                f"{parent.name} has no primary key of that many columns."
            )
        yield Pair(child, key.columns, parent, parent_columns)


def _infer(tables: Sequence[ProfiledTable], threshold: float, measurer: Measurer) -> list[ForeignKey]:
    """Matches by name first. Only the columns that no name explains are matched by values alone."""
    parents = ParentIndex(tables, threshold)
    columns = [(child, field) for child in tables for field in child.fields.values()]
    choices: dict[tuple[ProfiledTable, tuple[str, ...]], list[Candidate]]
    choices = {(child, (field.name,)): parents.named(child, field) for child, field in columns}
    for child in tables:
        for candidate in parents.composite(child):
            choices.setdefault((child, tuple(sorted(candidate.pair.columns))), []).append(candidate)

    # Measure each column's best candidate, and the next only if that fails: most columns need just one.
    chosen: dict[Pair, tuple[Overlap, str]] = {}
    waiting = [candidates for candidates in choices.values() if candidates]
    while waiting:
        overlaps = measurer.measure(candidates[0].pair for candidates in waiting)
        failed = []
        for best, *others in waiting:
            overlap = overlaps.get(best.pair)
            if overlap and overlap.share >= threshold and confirms(best, overlap):
                chosen[best.pair] = overlap, best.reason
            elif others:
                failed.append(others)
        waiting = failed

    explained = {(pair.child, name) for pair in chosen for name in pair.columns}
    # Tables at the grain of the same other tables share most of their keys, without one depending on the other.
    for pair, (overlap, _) in list(chosen.items()):
        if (
            len(pair.columns) > 1
            and overlap.share < 1
            and all((pair.parent, name) in explained for name in pair.parent_columns)
        ):
            stems = (pair.parent.fields[name].parsed_name.text for name in pair.parent_columns)
            if not all(stem in "".join(pair.parent.entity) for stem in stems):
                del chosen[pair]
    # If a name clearly points to one table but the values do not match, the key is broken: try no other parent.
    explained |= {
        (child, names[0])
        for (child, names), found in choices.items()
        if found and found[0].similarity > 0.9 and len(names) == 1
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
            best, reason = winner
            chosen[best.pair] = overlaps[best.pair], reason
    return [_foreign_key(pair, *found, declared=False) for pair, found in chosen.items()]


def _foreign_key(pair: Pair, overlap: Overlap | None, reason: str, declared: bool) -> ForeignKey:
    names = (pair.child.name, pair.columns, pair.parent.name, pair.parent_columns)
    if not overlap or not overlap.rows:
        why = "no row has a value" if overlap else "the rows were not read"
        return ForeignKey(*names, None, declared, 0 if overlap else None, None, None, f"{reason}; {why}.")
    rows = "sampled rows" if pair.child.is_sampled else "rows"
    return ForeignKey(
        *names,
        overlap=overlap.share,
        declared=declared,
        orphan_count=overlap.rows - overlap.matched_rows,
        cardinality="1:1" if overlap.distinct == overlap.rows else "N:1",
        sampled_rows=pair.child.profile.sampled_rows,
        reason=f"{reason}; {overlap.matched_rows:,} of {overlap.rows:,} {rows} find a parent.",
    )
