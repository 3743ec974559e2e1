"""Parses the text of a CSV file into rows. An ambiguous layout is refused."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from pyarrow import csv as arrow_csv

from lakelore.errors import TableError
from lakelore.sources.columns import MAX_COLUMNS
from lakelore.sources.text.spellings import NO_VALUE, typed

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 1 << 17
_HEAD_ROWS = 200
_NO_SEPARATOR = "\x1f"


class _Layout(NamedTuple):
    separator: str
    header: list[str]
    header_line: int


def read_csv(text: str) -> pl.DataFrame:
    return read_cells_and_rows(text)[1]


def read_cells_and_rows(text: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns the cells as text, and the same rows with their types inferred."""
    if text.startswith("```"):
        raise TableError("it starts with a Markdown fence. Remove the lines with ```.")
    layout = _layout(_head(text))
    if len(layout.header) > MAX_COLUMNS:
        raise TableError(f"it has more than {MAX_COLUMNS:,} columns, which is the limit.")
    names = [name.strip() for name in layout.header]
    cells = _read_cells(text, layout).select(pl.all().str.strip_chars().replace("", None))
    cells = cells.filter(pl.any_horizontal(pl.all().is_not_null()))
    if len(cells) and cells.width > 1 and all(re.fullmatch(r"[-=]*", cell or "") for cell in cells.row(0)):
        cells = cells[1:]  # The first row only underlines the header.
    # A separator at the end of each line makes a column without a name or a value.
    kept = [(name, column) for name, column in zip(names, cells, strict=True) if name or column.count()]
    names = [name or f"column{number}" for number, (name, _) in enumerate(kept, 1)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise TableError(
            f"the header on line {layout.header_line} has {repeated[0]} twice. Give each column its own name."
        )
    columns = [column.alias(name) for name, (_, column) in zip(names, kept, strict=True)]
    rows = pl.DataFrame([typed(column, layout.separator) for column in columns])
    _refuse_rows_that_are_not_data(pl.DataFrame(columns), rows, layout)
    return pl.DataFrame(columns), rows


def _head(text: str) -> str:
    """Returns the start of the text, with at least five whole lines however long they are."""
    lines = re.match(r"(?:[^\r\n]*[\r\n]*){5}", text)
    return text[: max(_HEAD_CHARACTERS, lines.end() if lines else 0)]


def _layout(head: str) -> _Layout:
    """Finds the separator that gives most rows the same number of cells, and the first row that is not a title."""

    def parsed(separator: str) -> list[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        rows: list[tuple[int, list[str]]] = []
        with suppress(csv.Error):  # A very long cell ends the parsing; the rows before it are used.
            rows.extend((reader.line_num, row) for row in islice(reader, _HEAD_ROWS))
        return [(line, row) for line, row in rows if "".join(row).strip() and not row[0].lower().startswith("sep=")]

    def fit(separator: str) -> tuple[bool, float, int]:
        widths = Counter(len(row) for _, row in parsed(separator))
        width, rows = max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))
        return width > 1, rows / max(1, widths.total()), width

    separator = max(_SEPARATORS, key=fit)
    is_split, _, width = fit(separator)
    separator = separator if is_split else _NO_SEPARATOR
    for line, row in parsed(separator):
        is_title = width > 1 and (not "".join(row[1:]).strip() or 2 * len(row) <= width or row[0].startswith("# "))
        if not is_title:
            return _Layout(separator, row, line)
    raise TableError("no line names the columns.")


def _read_cells(text: str, layout: _Layout) -> pl.DataFrame:
    names = list(map(str, range(len(layout.header))))
    start = sum(map(len, islice(io.StringIO(_head(text), newline=""), layout.header_line)))
    body = text[start:]
    if f'{layout.separator} "' in body and f'{layout.separator}"' not in body:
        body = body.replace(f'{layout.separator} "', f'{layout.separator}"')  # Typed with a space after each comma.
    uneven = []

    def on_uneven_row(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(f" \t{layout.separator}"):
            uneven.append(row)
            return "error"
        return "skip"

    try:
        cells = arrow_csv.read_csv(
            pa.BufferReader(body.encode() or b"\n"),
            arrow_csv.ReadOptions(column_names=names, block_size=1 << 24),
            arrow_csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=on_uneven_row
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        if not uneven:
            raise
        found = re.search(rf"(?m)^{re.escape(uneven[0].text)}\r?$", body)
        where = f"line {layout.header_line + body.count(chr(10), 0, found.start()) + 1}" if found else "a line"
        raise TableError(
            f"{where} has {uneven[0].actual_columns} cells, but the header on line {layout.header_line} has "
            f"{len(names)}. Look for a missing quote, a cut-off line or a note among the rows."
        ) from None
    return pl.DataFrame(cells)


def _refuse_rows_that_are_not_data(cells: pl.DataFrame, rows: pl.DataFrame, layout: _Layout) -> None:
    """Raises `TableError` for a missing header, a second header or a row of totals.

    Each would change the counts, and could turn columns of numbers into text.
    """

    def kind(column: pl.Series) -> str:
        try:
            found = typed(column, layout.separator).dtype
        except TableError:
            return "unclear"
        if found == pl.String:
            return "text"
        return "number" if found.is_numeric() else "other"

    line = layout.header_line
    counted = [column for column in rows if column.dtype != pl.String]
    years = all(
        re.fullmatch(r"(?:19|20)\d\d(?:-\d\d){0,2}", column.name) for column in counted if column.dtype.is_numeric()
    )
    has_address = any(re.fullmatch(r"[\w.+-]+@[\w-]+\.[\w.-]+", name) for name in rows.columns)
    if has_address or (counted and not years and all(kind(pl.Series([c.name])) != "text" for c in counted)):
        raise TableError(f"line {line} looks like a row of data. Put a line that names the columns above it.")
    if len(cells) < 3 or cells.width < 2:
        return
    label = next((cell for cell in cells.row(-1) if cell), "")
    if re.fullmatch(r"(?i)(?:grand |sub-?)?(?:totals?|sum):?", label) and not any(
        (c.head(-1) == label).any() for c in cells
    ):
        raise TableError(f"its last row is labelled {label}, and would be counted as data. Remove that row.")
    filled = (column for column in cells.head(_HEAD_ROWS) if column[0] and column[0].lower() not in NO_VALUE)
    below = (kind(column) == "text" for column in filled if kind(column[1:]) in ("number", "other"))
    if next(below, False) and all(below):
        raise TableError(f"the row after line {line} looks like a second header, or units. Keep one header line only.")
