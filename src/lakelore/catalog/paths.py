"""Where each table's files go."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence

from lakelore.sources.naming import NamedTable, numbered

_UNSAFE_IN_FILE_NAMES = re.compile(r'[<>:"\\|?*\x00-\x1f\x7f\ud800-\udfff]| $|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)$)')
_LONGEST_FILE_NAME = 200


def doc_paths(tables: Sequence[NamedTable]) -> dict[str, str]:
    """Returns the path of each table's document, by qualified name."""
    stems = ["/".join(map(_file_name, table.qualified_name.split("."))) for table in tables]
    # Many disks ignore letter case, and how an accent is encoded.
    distinct = numbered(stems, key=lambda stem: unicodedata.normalize("NFC", stem).casefold())
    return {table.qualified_name: f"tables/{stem}.json" for table, stem in zip(tables, distinct, strict=True)}


def _file_name(segment: str) -> str:
    safe = _UNSAFE_IN_FILE_NAMES.sub("_", segment) or "_"
    data = safe.encode()
    if len(data) <= _LONGEST_FILE_NAME:
        return safe
    return data[: _LONGEST_FILE_NAME - 9].decode(errors="ignore") + "-" + hashlib.sha256(data).hexdigest()[:8]
