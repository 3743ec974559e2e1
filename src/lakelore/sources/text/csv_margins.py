"""Tells a CSV file's rows from what people put around them: units, totals and footnotes."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from lakelore.errors import TableError
from lakelore.sources.text.blocks import line_end
from lakelore.sources.text.column_types import examine
from lakelore.sources.text.csv_layout import HEAD_ROWS, Layout, kind_of, rows_of
from lakelore.sources.text.csv_quotes import row_end
from lakelore.sources.text.spellings import NO_VALUE, may_be_typed

_TAIL_BYTES = 16 << 10
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?(?:totals?|sum):?")
_FOOTNOTE = re.compile(
    r"(?i)(?:(?:foot)?notes?|sources?|quellen?|hinweise?|anmerkung(?:en)?|fuentes?|fontes?|notas?|bron)\s*\d*\s*:"
    r"|(?:\*+|#(?!\d)|[†‡©¹²³]|--|//|[(\[]\w{1,2}[)\]])\s*\w+\s+\S|\(\d+ rows?\b"
    r"|(?:generated|exported)(?::|\s+(?:(?:on|at|by|from|with)\b|\d))|copyright\s+(?:©|\(c\)|\d{4})"
)
_SENTENCE_WORDS = 4


def footnotes_start(data: bytearray, layout: Layout) -> int:
    """Returns where the notes below the last row start, or the text's length if there are none."""
    if _ends_with_a_row(data, layout):
        return len(data)
    start = row_end(data[:-_TAIL_BYTES], layout.separator).position
    tail, width = data[start:], len(layout.keys)
    rows = rows_of(tail.decode(), layout.separator)
    lines = tail.splitlines(keepends=True)
    if not rows or rows[-1].last_line < len(lines):
        return len(data)
    end = len(rows)
    while end and _may_be_note(rows[end - 1].cells, width):
        end -= 1
    body = [row.cells for row in rows[:end] if any(row.cells)]
    # Some programs write a blank line after every row.
    has_gaps = any(not any(row.cells) for row in rows[1:end])
    for at in range(end, len(rows)):
        follows_gap = not has_gaps and not any(rows[at - 1].cells)
        if body and any(rows[at].cells) and _is_note(rows[at].cells, follows_gap, body):
            return start + sum(map(len, lines[: rows[at].first_line - 1]))
    return len(data)


def _ends_with_a_row(data: bytearray, layout: Layout) -> bool:
    """A quick test that most files pass."""
    tail = data[-_TAIL_BYTES:].rstrip()
    last = tail[line_end(tail) :].decode(errors="ignore")
    rows = rows_of(last, layout.separator) if last.count('"') % 2 == 0 else []
    return len(rows) == 1 and not _may_be_note(rows[0].cells, len(layout.keys))


def _may_be_note(cells: list[str], width: int) -> bool:
    if not any(cells):
        return True
    is_marked = _FOOTNOTE.match(cells[0]) is not None
    if width == 1:
        return is_marked
    # A note without quotes falls into several cells at its commas, and a marker may have a cell of its own.
    return not any(cells[1:]) or (is_marked and (len(cells) != width or (cells[0].endswith(":") and not cells[-1])))


def _is_note(row: list[str], follows_gap: bool, body: list[list[str]]) -> bool:
    """A row with only its first cell filled is data, unless more than its length sets it apart."""
    cell, above = row[0], [cells[0] for cells in body]
    if any(map(_FOOTNOTE.match, above)):
        return False
    if _FOOTNOTE.match(cell):
        return True
    words = len(cell.split())
    if words > 1 and kind_of([cell]) == "text" and kind_of(above) not in ("text", None):
        return True
    if any(not any(cells[1:]) for cells in body):
        return False
    longest = max(len(each.split()) for each in above)
    if follows_gap:
        return words > longest
    return len(row) < len(body[-1]) and words >= max(_SENTENCE_WORDS, 2 * longest + 1)


def refuse_totals(columns: Sequence[pa.Array]) -> None:
    """A row of totals would change every figure of its columns."""
    if len(columns[0]) < 3 or len(columns) < 2:
        return
    label = next(filter(None, (column[-1].as_py() for column in columns)), "")
    if _TOTAL.fullmatch(label) and not any(label in column[:-1].to_pylist() for column in columns):
        raise TableError(f"its last row is labelled {label}, and would be counted as data. Remove that row.")


def refuse_second_header(columns: Sequence[pa.Array], layout: Layout) -> None:
    """A second header would turn the columns of numbers into text."""
    if len(columns[0]) < 3 or len(columns) < 2 or any(may_be_typed(column[0].as_py() or "") for column in columns):
        return
    filled = (column for column in columns if (column[0].as_py() or "").lower() not in NO_VALUE)
    typed = (column for column in filled if examine(column[1:HEAD_ROWS])[0].kind not in ("text", None))
    is_text = (examine(column[:1])[0].kind == "text" for column in typed)
    if next(is_text, False) and all(is_text):
        raise TableError(
            f"the row after line {layout.lines_above} looks like a second header, or units. Keep one header line only."
        )


def is_underline(columns: Sequence[pa.Array]) -> bool:
    """Returns whether the first row only underlines the header."""
    cells = (column[0].as_py() or "" for column in columns)
    return len(columns) > 1 and len(columns[0]) > 0 and all(re.fullmatch(r"[-=]*", cell) for cell in cells)


def repeated_headers(columns: Sequence[pa.Array], names: Sequence[pa.Scalar]) -> pa.Array | None:
    """Marks the rows that repeat the header, as in files that were joined end to end."""
    found = None
    for column, name in zip(columns, names, strict=True):
        same = pc.and_kleene(column.is_valid(), pc.equal(column, name)) if name.as_py() else column.is_null()
        found = same if found is None else pc.and_(found, same)
        if not found.true_count:
            return None
    return found
