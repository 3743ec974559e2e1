"""Keeps the store small: merges its files, and deletes what nobody can still be reading."""

import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import TYPE_CHECKING

from lakelore.errors import NotFoundError
from lakelore.model.events import arrow_schema, with_schema
from lakelore.model.record import from_json, to_json
from lakelore.run_store.mounted import MOUNTED_PREFIX, files_on_mount, read_events, taking_turns
from lakelore.run_store.store import Store
from lakelore.storage.location import Location
from lakelore.storage.mounts import MountedLocation

if TYPE_CHECKING:
    from deltalake import DeltaTable

COMMITS_BETWEEN = 100

# The newest file is rewritten until it is this large, so the size bounds how long a compaction takes.
_FILE_BYTES = 1 << 20
_REPLACED = "_replaced"
_GRACE_SECONDS = 60


def compact(root: Location) -> None:
    """Merges the store's small files. Several processes may do so at once, and each may be killed at any point."""
    from deltalake import DeltaTable

    url, options = root.native()
    with taking_turns(root):
        table = DeltaTable(url, storage_options=options)
        if isinstance(root, MountedLocation):
            _merge_listed_files(root, table)
        else:
            _merge_committed_files(root, table)
        table.create_checkpoint()
        table.cleanup_metadata()
        _delete_replaced(root, _live_files(table))


def _merge_committed_files(root: Location, table: "DeltaTable") -> None:
    from deltalake import PostCommitHookProperties, WriterProperties
    from deltalake.exceptions import CommitFailedError

    before = _live_files(table)
    with suppress(CommitFailedError):  # Another process merged them first.
        table.optimize.compact(
            target_size=_FILE_BYTES,
            writer_properties=WriterProperties(compression="ZSTD"),
            post_commithook_properties=PostCommitHookProperties(create_checkpoint=False, cleanup_expired_logs=False),
        )
    table.update_incremental()
    _note_replaced(root, before - _live_files(table))


def _merge_listed_files(root: Location, table: "DeltaTable") -> None:
    """Merges what the folder holds, whatever the log says, and then commits the difference between the two."""
    replaced = {name for _, listed in _lists_of_replaced(root) for name in from_json(listed.read(), list[str])}
    sizes = {name: (root / name).stat().size for name in files_on_mount(root) if name not in replaced}
    if len(small := {name for name, size in sizes.items() if size < _FILE_BYTES}) > 1:
        merged, data = f"{MOUNTED_PREFIX}{uuid.uuid4().hex}.parquet", _merged(root, small)
        (root / merged).create(data)
        _note_replaced(root, small)
        sizes = {name: size for name, size in sizes.items() if name not in small} | {merged: len(data)}
    live = _live_files(table)
    Store(root).commit({name: size for name, size in sizes.items() if name not in live}, live - sizes.keys())
    table.update_incremental()


def _merged(root: Location, names: Collection[str]) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema, sink = arrow_schema(), pa.BufferOutputStream()
    rows = pa.Table.from_batches(with_schema(batch, schema) for batch in read_events(root, names, schema.names))
    once = {id: at for at, id in enumerate(rows["id"].to_pylist())}
    pq.write_table(rows.take(sorted(once.values())), sink, compression="zstd", store_schema=False)
    return bytes(sink.getvalue())


def _live_files(table: "DeltaTable") -> set[str]:
    return {PurePath(uri).name for uri in table.file_uris()}


def _note_replaced(root: Location, names: Collection[str]) -> None:
    """VACUUM would need the log's tombstones, which must not pile up in every checkpoint."""
    if names:
        (root / _REPLACED / f"{int(time.time())}-{uuid.uuid4().hex}.json").create(to_json(list(names)))


def _lists_of_replaced(root: Location) -> Iterator[tuple[int, Location]]:
    with suppress(NotFoundError):
        for name in (root / _REPLACED).list().files:
            if (moment := name.partition("-")[0]).isdigit():
                yield int(moment), root / _REPLACED / name


def _delete_replaced(root: Location, live: set[str]) -> None:
    with suppress(NotFoundError):
        for moment, listed in _lists_of_replaced(root):
            if moment < time.time() - _GRACE_SECONDS:
                # A RESTORE may have brought a file back.
                files = [root / file for file in from_json(listed.read(), list[str]) if file not in live]
                list(root.map(lambda file: file.delete(), files))
                listed.delete()
