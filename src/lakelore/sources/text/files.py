"""Opens a CSV or JSON Lines file as a `Table`."""

import re
import warnings

from lakelore.errors import TableError
from lakelore.sources.file_table import fingerprint
from lakelore.sources.table import DataFile, Table
from lakelore.storage.location import Location

_SUFFIX = re.compile(r"\.(csv|tsv|jsonl|ndjson|json)(?:\.(gz|bz2|zst|lz4))?$", re.IGNORECASE)
_CODECS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd", "lz4": "lz4"}


def is_text_file(name: str) -> bool:
    return _SUFFIX.search(name) is not None


def text_stem(name: str) -> str:
    return _SUFFIX.sub("", name)


def open_text_file(file: Location) -> Table:
    import pyarrow as pa

    from lakelore.sources.frames import FrameTable, arrow_rows
    from lakelore.sources.text.csv_rows import read_csv
    from lakelore.sources.text.json_rows import read_json_lines
    from lakelore.sources.text.type_warnings import type_warnings

    suffix = _SUFFIX.search(file.name)
    assert suffix
    kind, read = ("csv", read_csv) if suffix[1].lower().endswith("sv") else ("jsonl", read_json_lines)
    info = file.stat()
    try:
        text = _read_text(file)
        if not text or text.isspace():
            raise TableError("it is empty.")
        frame = read(text)
        rows = arrow_rows(frame)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TableError(f"Cannot read {file.uri}: line {line} is not UTF-8. Save the file as UTF-8.") from None
    except (TableError, pa.ArrowException, OSError) as error:
        raise TableError(f"Cannot read {file.uri}: {error}") from None
    for warning in type_warnings(frame):
        warnings.warn(f"In {file.name}, {warning}", stacklevel=1)
    return FrameTable(rows, kind, DataFile(file, info.size, rows.num_rows), fingerprint(*info))


def reformatted_columns(file: Location, names: list[str]) -> list[str]:
    """Returns those of the named CSV columns whose values, cast back to text, differ from what the file has."""
    from lakelore.sources.text.csv_rows import read_cells_and_rows

    cells, rows = read_cells_and_rows(_read_text(file))
    return [name for name in names if (rows[name].cast(str).str.strip_suffix(".000000") != cells[name]).any()]


def _read_text(file: Location) -> str:
    import pyarrow as pa

    with pa.input_stream(file.open(0), _CODECS.get(file.name.rpartition(".")[2].lower())) as stream:
        return str(stream.read(), "utf-8-sig")
