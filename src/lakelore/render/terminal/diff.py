"""How two tables differ."""

from collections.abc import Iterator
from decimal import Decimal
from os.path import commonprefix

from lakelore.model.diff import ColumnDiff, ComparedTable, Diff, Example, Figures, SchemaChange
from lakelore.model.record import Json
from lakelore.model.statistics import ColumnProfile
from lakelore.render.terminal.text_report import Block, TextReport
from lakelore.render.wording.figures import count, counted, exact, rounded, share, shortened
from lakelore.render.wording.values import ValueFormat, visible

_MAX_LISTED = 10
_MAX_CELL = 40
_MAX_EXAMPLE = 200
_MAX_NAMES = 200
_KEY_SOURCES = {"given": "", "declared": " (declared)", "found": " (found in the data)"}


def diff_report(diff: Diff) -> TextReport:
    blocks = [
        Block("", [("Old", _table(diff.old, diff.new)), ("New", _table(diff.new, diff.old)), ("Key", _key(diff))]),
        Block("SCHEMA", [(change.kind, change.column, _types(change)) for change in diff.schema]),
        _rows(diff),
        _columns(diff),
        _partitions(diff),
        Block("EXAMPLES", list(map(_example, diff.examples))),
    ]
    title = "The tables differ." if diff.differs else "The tables are equal."
    return TextReport(title, [block for block in blocks if block.rows], list(_notes(diff)))


def _key(diff: Diff) -> str:
    if not diff.key_source:
        return "none, so whole rows are compared"
    is_partial = diff.key_source == "found" and diff.shared_files
    return ", ".join(diff.key) + (" (found in the files that differ)" if is_partial else _KEY_SOURCES[diff.key_source])


def _rows(diff: Diff) -> Block:
    counts = {"added": diff.added, "removed": diff.removed, "changed": diff.changed, "unchanged": diff.unchanged}
    total = sum(counts.values())
    rows = [(name, count(rows), share(rows, total)) for name, rows in counts.items() if diff.key or name != "changed"]
    return Block("ROWS", rows, right=(1, 2))


def _columns(diff: Diff) -> Block:
    """Lists every column that changed in a row, and of the others those that moved most."""
    ordered = sorted(diff.columns, key=lambda column: (-column.changed, -_shift(column)))
    moved = [(column, text) for column in ordered if (text := _movement(column)) or column.changed]
    shown = moved[: max(_MAX_LISTED, sum(bool(column.changed) for column in ordered))]
    title, statistics = f"COLUMNS{_part(len(shown), len(moved))}", "Only the values that differ, old → new"
    if not diff.changed:
        return Block(title, [(column.name, text) for column, text in shown], ("Column", statistics))
    rows = [(column.name, count(column.changed), text) for column, text in shown]
    return Block(title, rows, ("Column", "Changed", statistics), right=(1,))


def _shift(column: ColumnDiff) -> float:
    before, after = column.before, column.after
    old, new = (each.nulls / (each.nulls + each.values or 1) for each in (before, after))
    if before.mean is None or after.mean is None or before.mean == after.mean:
        return abs(new - old)
    return abs(new - old) + abs(after.mean - before.mean) / max(abs(after.mean), abs(before.mean))


def _part(shown: int, total: int) -> str:
    return f"  ({shown} of {total:,})" if shown < total else ""


def _partitions(diff: Diff) -> Block:
    first = diff.partitions[:_MAX_LISTED]
    rows = [(_cells(each.values), *map(count, (each.added, each.removed, each.changed))) for each in first]
    title = f"PARTITIONS{_part(len(first), len(diff.partitions))}"
    return Block(title, rows, ("Partition", "Added", "Removed", "Changed"), right=(1, 2, 3))


def _table(table: ComparedTable, other: ComparedTable) -> str:
    name = table.name if table.uri in ("", other.uri) else table.uri
    version = "" if table.version is None else f" version {table.version}"
    return f"{name}   ({table.format}{version}, {counted(table.rows, 'row')})"


def _types(change: SchemaChange) -> str:
    return " → ".join(shortened(text, 2 * _MAX_CELL) for text in (change.before, change.after) if text)


def _movement(column: ColumnDiff) -> str:
    before, after = column.before, column.after
    old, new = _figures(column.name, before), _figures(column.name, after)
    parts = [f"nulls {after.nulls - before.nulls:+,}"] if after.nulls != before.nulls else []
    if isinstance(before.sum or after.sum, float | Decimal) and (before.sum or 0) != (after.sum or 0):
        gain = Decimal(str(after.sum or 0)) - Decimal(str(before.sum or 0))
        parts.append(f"sum {'+' if gain > 0 else ''}{rounded(float(gain))}")
    if old and new:
        parts += [f"{name} {old[name]} → {new[name]}" for name in new if old.get(name, new[name]) != new[name]]
    elif old or new:
        parts.append(("added: " if new else "removed: ") + ", ".join(map(" ".join, (old or new).items())))
    return "; ".join(parts)


def _figures(name: str, figures: Figures) -> dict[str, str]:
    if figures.min is None:
        return {}
    values = ValueFormat(ColumnProfile(name, (name,), "", min=figures.min, max=figures.max))
    mean = {} if figures.mean is None else {"mean": values.figure(figures.mean)}
    return mean if isinstance(figures.min, bool) else mean | {"range": " to ".join(values.range(is_brief=True))}


def _cell(value: object) -> str:
    if isinstance(value, str):
        return visible(value, _MAX_CELL)
    return "null" if value is None else shortened(exact(value), _MAX_CELL)


def _changed_cell(old: object, new: object) -> str:
    """Long text is shown from just before where it differs."""
    if isinstance(old, str) and isinstance(new, str) and old != new and max(len(old), len(new)) > _MAX_CELL:
        start = len(commonprefix([old, new])) - _MAX_CELL // 4  # noqa: RUF071 - these are no paths
        old, new = (f"…{text[start:]}" if start > 0 else text for text in (old, new))
    return f"{_cell(old)} → {_cell(new)}"


def _cells(cells: Json) -> str:
    return ", ".join(f"{name}={_cell(value)}" for name, value in cells.items())


def _example(example: Example) -> list[str]:
    old, new = example.old, example.new
    if old is None or new is None:
        text = _cells(old or new or {})
    else:
        text = ", ".join(f"{name}: {_changed_cell(old[name], new[name])}" for name in new)
    return [example.change, *([_cells(example.key)] if example.key else []), shortened(text, _MAX_EXAMPLE)]


def _notes(diff: Diff) -> Iterator[str]:
    least = "at least " if diff.shared_files else ""
    for side, table in (("old", diff.old), ("new", diff.new)):
        if table.repeated_keys:
            yield f"Repeated keys: {least}{counted(table.repeated_keys, 'extra row')} in the {side} table."
        if table.null_keys:
            yield f"Null keys: {least}{counted(table.null_keys, 'row')} in the {side} table."
    if diff.shared_files:
        yield f"Both versions share {counted(diff.shared_files, 'file')} with {counted(diff.shared_rows, 'row')}."
        if diff.key:
            yield "To look for repeated and null keys in the shared files too, add --read-all."
    if diff.ignored_columns:
        yield f"Not compared: {shortened(', '.join(diff.ignored_columns), _MAX_NAMES)}."
    if diff.withheld_columns:
        yield f"Values are not shown for: {shortened(', '.join(diff.withheld_columns), _MAX_NAMES)}."
    yield from diff.notes
    if diff.rows_file:
        yield f"The differing rows are in {diff.rows_file}."
