"""Parses the text of a JSON Lines file, or of one JSON list, into rows."""

import re

import msgspec
import numpy as np
import polars as pl

from lakelore.errors import TableError
from lakelore.sources.columns import MAX_COLUMNS, MAX_LEVELS
from lakelore.sources.text.spellings import as_times

_HEAD_CHARACTERS = 1 << 23
_KEY = r'"(?:[^"\\]|\\.)*"\s*:'
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'[]{}"')
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_REMEDIES = {
    r"NaN|-?Infinity": "JSON has no NaN or Infinity: write null.",
    r"#|//|/\*": "JSON has no comments.",
    r"```": "Remove the Markdown fence.",
    r"'|True|False|None": "This is Python's spelling, not JSON's.",
}


def read_json_lines(text: str) -> pl.DataFrame:
    data = text.encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    is_list = re.match(rb"\s*\[", data) is not None
    # The parser recurses, so deep nesting would crash the process. Arrow counts a row's own braces as a level.
    row_depth = _depth(data) - (1 if is_list else 0)
    if row_depth >= MAX_LEVELS:
        raise TableError(
            _syntax_error(data, is_list) or f"its values must be nested fewer than {MAX_LEVELS} levels deep."
        )
    # Keys that are really data make a new column for each row, which takes quadratic time.
    if pl.Series([text[:_HEAD_CHARACTERS]]).str.extract_all(_KEY).list.n_unique().item() > MAX_COLUMNS:
        raise TableError(f"it has more than {MAX_COLUMNS:,} different keys, which is the limit.")
    try:
        rows = (pl.read_json if is_list else pl.read_ndjson)(data, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        raise TableError(
            _syntax_error(data, is_list)
            or "a field holds values of kinds that do not go together, such as a list and a number."
        ) from None
    return rows.with_columns(as_times(column) for column in rows if column.dtype == pl.String)


def _depth(data: bytes) -> int:
    marks = np.frombuffer(data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE), np.uint8)
    outside_text = marks[~np.logical_xor.accumulate(marks == ord('"'))]
    return int(_STEPS[outside_text].cumsum(dtype=np.int32).max(initial=0))


def _syntax_error(data: bytes, is_list: bool) -> str | None:
    for number, part in enumerate([data] if is_list else data.split(b"\n"), 1):
        try:
            if part.strip():
                msgspec.json.decode(part, type=list[dict[str, msgspec.Raw]] if is_list else dict[str, msgspec.Raw])
        except RecursionError:
            return None
        except msgspec.DecodeError as error:
            at = int(position[1]) if (position := re.search(r"\(byte (\d+)\)", str(error))) else 0
            found = part[max(0, at - 1) : at + 9].decode(errors="replace")
            remedy = next((f" {text}" for start, text in _REMEDIES.items() if re.match(rf".?(?:{start})", found)), "")
            if part.strip() == b"{":
                remedy = " Write each object on one line, or put them all in a list."
            line = number + part.count(b"\n", 0, at)
            what = "breaks the list of JSON objects" if is_list else "is not a JSON object"
            return f"line {line} {what}: {error}.{remedy}"
    return None
