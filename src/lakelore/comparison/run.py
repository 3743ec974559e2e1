"""Compares two open tables."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace

from lakelore.comparison.cells import Tolerance
from lakelore.comparison.keys import declared_key, found_key
from lakelore.comparison.outcome import DifferingRows, Outcome
from lakelore.comparison.partitions import Partitions
from lakelore.comparison.parts import PartComparer
from lakelore.comparison.request import Request
from lakelore.comparison.schemas import ColumnChoice, schema_changes
from lakelore.comparison.showing import Shown
from lakelore.comparison.sides import Compared, Opened, compared_sides, read_heads
from lakelore.comparison.tallies import has_figures
from lakelore.engines.engine import Engine
from lakelore.engines.hash_join.keys import Key
from lakelore.engines.hash_join.plan import HashJoin
from lakelore.errors import InputError
from lakelore.model.diff import ComparedTable, Diff, KeySource
from lakelore.sources.column_pairs import pair_columns

# What pairing holds for each row at worst.
_PAIRING_BYTES = 56
_WIDE_BYTES = 24


def compare(old: Opened, new: Opened, request: Request, engine: Engine) -> Diff:
    is_one_table = old.table.uri == new.table.uri and old.table.commit_count is not None
    choice = ColumnChoice(pair_columns(old.schema, new.schema, by_id=is_one_table))
    ignored = choice.matching(request.ignore)
    usable = [name for name in choice.in_both(choice.pairs) if name not in ignored]
    key, source = _stated_key(old, new, choice, usable, request)
    sides = compared_sides(old, new, choice.pairs, usable, skips_shared=bool(usable) and not request.read_all)
    read_heads(sides)
    if key is None:
        key = found_key(sides, usable, engine)
    left_out = request.left_out(choice, key)
    kept = {name: pair for name, pair in choice.pairs.items() if name not in left_out}
    compared = choice.in_both(kept)
    tolerances = request.tolerances_of(choice, compared, key)
    if tolerances and not key and all(sum(each.side.sizes) for each in sides):
        raise InputError("A tolerance needs a key by which to pair the rows, and there is none. Name one with --key.")
    # Tables without a column in common have no row in common either.
    rule = Key(key, compared or list(kept), choice.as_text(compared), choice.retyped(compared))
    partitions = Partitions(sides)
    outcome = _join(sides, rule, tolerances, partitions, choice, request, engine)

    shown, counts, shared = Shown(sides, key, outcome, engine), outcome.counts, sides[1].shared
    shared_rows = sum(rows for _, rows in shared)
    changes = schema_changes(kept, old.columns, new.columns, is_one_table)
    is_parsed = any(each.is_parsed for each in (old, new))  # A text file has no types, only guesses at them.
    return Diff(
        old=_described(sides[0], shared_rows, counts["repeated in old"], counts["null in old"]),
        new=_described(sides[1], shared_rows, counts["repeated in new"], counts["null in new"]),
        key=key,
        key_source=source if key else None,
        added=counts["added"],
        removed=counts["removed"],
        changed=counts["changed"],
        unchanged=sum(sides[1].side.sizes) + shared_rows - counts["added"] - counts["changed"],
        schema=[change for change in changes if change.kind != "retyped" or not is_parsed],
        columns=list(shown.columns(compared)),
        partitions=partitions.shown(outcome.partitions, shown.withheld),
        examples=list(shown.examples()),
        withheld_columns=shown.withheld,
        ignored_columns=[name for name in choice.pairs if name in left_out],
        shared_files=len(shared),
        shared_rows=shared_rows,
        rows_file=str(request.rows_to) if request.rows_to else None,
        notes=_notes(old, new, tolerances, rule),
    )


def _stated_key(
    old: Opened, new: Opened, choice: ColumnChoice, usable: Sequence[str], request: Request
) -> tuple[list[str] | None, KeySource]:
    if (given := request.given_key(choice)) is not None:
        return given, "given"
    declared = declared_key((new, old), choice, usable)
    return declared, "found" if declared is None else "declared"


def _join(
    sides: Sequence[Compared],
    key: Key,
    tolerances: Mapping[str, Tolerance],
    partitions: Partitions,
    choice: ColumnChoice,
    request: Request,
    engine: Engine,
) -> Outcome:
    old, new = sides
    carried = list(choice.pairs) if request.rows_to else key.compared
    widths = {name: max(old.width_of(name), new.width_of(name), 1) for name in carried}
    is_parsed = any(each.opened.is_parsed for each in sides)
    if key.columns:
        plain = (name for name in key.compared if not any(its and has_figures(its.type) for its in choice.pairs[name]))
        key = replace(key, wide=[name for name in plain if name not in key.columns and widths[name] >= _WIDE_BYTES])
    work = PartComparer(key, widths, tolerances, request.examples, partitions.files, bool(request.rows_to), is_parsed)
    # If every row has changed, the old side's values are held: a column at a time, unless each read parses them all.
    held = (sum if is_parsed else max)([0, *widths.values()]) if key.columns else 0
    join = HashJoin(old.side, new.side, key, work, max(_PAIRING_BYTES, held // 2), carried, sum(widths.values()))
    file, outcome = None, Outcome()
    if request.rows_to:
        from lakelore.comparison.rows_file import RowsFile

        file = RowsFile(request.rows_to, choice.pairs)
    with file.writing() if file else nullcontext():
        for found in engine.join(join) if any(sum(each.side.sizes) for each in sides) else ():
            if not isinstance(found, DifferingRows):
                outcome.absorb(found, request.examples)
            elif file:
                file.add(found)
    return outcome


def _described(compared: Compared, shared_rows: int, repeated_keys: int, null_keys: int) -> ComparedTable:
    table = compared.side.table
    version = table.version
    if version is None and table.commit_count:
        version = next((commit.version for commit in table.read_history(1)), None)
    rows = sum(compared.side.sizes) + shared_rows
    faults = (None if shared_rows and not found else found for found in (repeated_keys, null_keys))
    return ComparedTable(str(compared.opened.name), table.uri, table.format, version, rows, *faults)


def _notes(old: Opened, new: Opened, tolerances: Mapping[str, Tolerance], key: Key) -> list[str]:
    notes = [*old.table.read_snapshot().notes, *new.table.read_snapshot().notes]
    for tolerance in dict.fromkeys(tolerances.values()):
        names = [name for name, its in tolerances.items() if its == tolerance]
        notes.append(f"Numbers within {tolerance} of each other count as equal in {', '.join(names)}.")
    if key.as_text:
        notes.append(f"Compared as text, since they are text in one table: {', '.join(sorted(key.as_text))}.")
    return list(dict.fromkeys(notes))
