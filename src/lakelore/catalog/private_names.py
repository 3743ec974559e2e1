"""Names the tables that lie below a folder such as `email=alice@example.com`, without any trace of that value."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from lakelore.errors import as_lakelore_error
from lakelore.privacy.gate import Gate
from lakelore.privacy.personal_values import MASK
from lakelore.sources.discovery import Found
from lakelore.sources.file_table import FileTable, fingerprint
from lakelore.sources.folders.names import Segments

_GATE = Gate()
_OPENED_AT_ONCE = 16


def with_private_names(tables: Sequence[Found]) -> list[Found]:
    """Discovery tells such tables apart by a hash of the value, against which anyone could check a guess.

    Here the table's own id takes its place. Plain files have none, and are numbered as other tables of one name are.
    """
    private = [table for table in tables if _renamed(table, "") != table.segments]
    with ThreadPoolExecutor(_OPENED_AT_ONCE) as pool:
        by_uri = {table.uri: new for table, new in zip(private, pool.map(_by_own_id, private), strict=True)}
    return [by_uri.get(table.uri, table) for table in tables]


def _by_own_id(table: Found) -> Found:
    try:
        opened = table.open()
        own_id = opened.read_table_id() if isinstance(opened, FileTable) else None
    except Exception as error:  # Its address is then all that it shares with its entry in the last catalog.
        return Found.failure(_renamed(table, ""), _GATE.uri(table.uri), as_lakelore_error(error))
    return replace(table, segments=_renamed(table, f"-{fingerprint(own_id)[:6]}" if own_id else ""))


def _renamed(table: Found, suffix: str) -> Segments:
    segments = table.segments
    for key in re.findall(rf"([^/\\=]+)={re.escape(MASK)}", _GATE.uri(table.uri)):
        hashed = re.compile(rf"(?<=^{re.escape(key)})-[0-9a-f]{{6}}\b")
        segments = tuple(hashed.sub(suffix, segment) for segment in segments)
    return segments
