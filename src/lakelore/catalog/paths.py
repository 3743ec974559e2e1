"""Where each table goes: among the output's files, and in the site's tree."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping, Sequence

from lakelore.sources.naming import NamedTable, numbered

_UNSAFE_IN_FILE_NAMES = re.compile(r'[<>:"\\|?*\x00-\x1f\x7f\ud800-\udfff]| $|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)$)')
_LONGEST_FILE_NAME = 200


def doc_paths(tables: Sequence[NamedTable], taken: Mapping[str, str]) -> dict[str, str]:
    """Returns the path of each table's document by qualified name, together with those that are `taken` already."""
    paths = (f"tables/{'/'.join(map(_file_name, table.qualified_name.split('.')))}" for table in tables)
    stems = [*(path.removesuffix(".json") for path in taken.values()), *paths]
    # Many disks ignore letter case, and how an accent is encoded.
    distinct = numbered(stems, key=lambda stem: unicodedata.normalize("NFC", stem).casefold())
    names = (*taken, *(table.qualified_name for table in tables))
    return {name: f"{stem}.json" for name, stem in zip(names, distinct, strict=True)}


def dotted_parts(table: NamedTable) -> tuple[str, ...]:
    """Returns the parts of the table's name, or none if its dots tell them."""
    *folders, own = table.found.segments
    if not any("." in part for part in (*folders, own)):
        return ()
    return *folders, table.qualified_name.removeprefix("".join(f"{folder}." for folder in folders))


def _file_name(segment: str) -> str:
    safe = _UNSAFE_IN_FILE_NAMES.sub("_", segment) or "_"
    data = safe.encode()
    if len(data) <= _LONGEST_FILE_NAME:
        return safe
    return data[: _LONGEST_FILE_NAME - 9].decode(errors="ignore") + "-" + hashlib.sha256(data).hexdigest()[:8]
