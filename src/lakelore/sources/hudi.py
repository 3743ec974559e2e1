"""A Hudi table as a `Table`. hudi-rs lists its file slices and merges those that have log files."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

import msgspec

from lakelore.errors import InputError, LakeloreError, NotFoundError, TableError
from lakelore.extras import needs_extra
from lakelore.lazy import lazy
from lakelore.model.commits import Commit
from lakelore.model.record import Json
from lakelore.sources.file_table import FileTable, Step, fingerprint
from lakelore.sources.hudi_timeline import hudi_commit, instant_times, live_writes, log_writers, wall_clock
from lakelore.sources.table import DataFile, Snapshot
from lakelore.storage.location import Location
from lakelore.storage.retries import retried

if TYPE_CHECKING:
    import hudi
    import pyarrow as pa
    from hudi._internal import HudiInstant

TIMELINE_FOLDER = ".hoodie"

_COMPLETED_WRITE = re.compile(r"(\d+)(?:_\d+)?\.(?:commit|deltacommit|replacecommit)")
# hudi-rs keeps the latest version of a whole record. Other payloads combine versions in ways of their own.
_WHOLE_RECORD_PAYLOADS = ("OverwriteWithLatestAvroPayload", "DefaultHoodieRecordPayload", "EventTimeAvroPayload")


class HudiTable(FileTable):
    format = "hudi"

    def __init__(self, root: Location) -> None:
        super().__init__(root)
        self._timeline = root / TIMELINE_FOLDER
        listing = self._timeline.list()
        if "timeline" in listing.folders:
            self._timeline /= "timeline"
            listing = self._timeline.list()
        self._writes = sorted(filter(_COMPLETED_WRITE.fullmatch, listing.files))
        self._requests = [name for name in listing.files if name.endswith(".requested")]
        self._instants = {_instant_of(name) for name in self._writes}
        self._merged: dict[str, hudi.HudiFileSlice] = {}
        self._later_logs: set[str] = set()
        self.commit_count, self.marker = len(self._writes), max(self._instants, default=None)

    def read_fingerprint(self) -> str:
        newest = (
            self._timeline / self._writes[-1] if self._writes else self.root / f"{TIMELINE_FOLDER}/hoodie.properties"
        )
        return fingerprint(self._writes, *newest.stat())

    def read_table_id(self) -> str:
        """Hudi has no id, but this file is seldom rewritten, and says when it was."""
        return fingerprint((self.root / f"{TIMELINE_FOLDER}/hoodie.properties").read())

    def read_history(self, limit: int | None = None) -> list[Commit]:
        with _explained():
            numbered = list(enumerate(self._commits))[::-1][:limit]
            return [hudi_commit(at, each, self._times[0][each.timestamp], written) for at, (each, written) in numbered]

    def read_history_notes(self) -> list[str]:
        with _explained():
            return self._times[1]

    def marker_of(self, commit: Commit) -> str:
        return str(commit.parameters["instant"])

    def at_version(self, version: int | None) -> "HudiTable":
        """`version` is a number from the history, or an instant. None is this version."""
        if version is None:
            return self
        instants = sorted(self._instants)
        named = [instant for at, instant in enumerate(instants) if version in (at, int(instant))]
        if not named:
            known = f"runs from 0 to {len(instants) - 1}" if instants else "is empty"
            raise InputError(f"{self.uri} has no version {version}. Its active timeline {known}.")
        other = self._open_marker(named[0])
        del vars(other)["_times"]  # The time zone may not be known yet.
        return other

    def _open_marker(self, marker: str) -> "HudiTable":
        if marker not in self._instants:
            raise TableError(f"The instant {marker} is not in the table's active timeline.")
        other = copy(self)
        other._writes = [name for name in self._writes if _instant_of(name) <= marker]
        other._instants = set(map(_instant_of, other._writes))
        other.commit_count, other.marker = len(other._writes), marker
        with _explained():
            # Before table version 8 a log file is named for its base file's instant, so hudi-rs lists later ones too.
            other._later_logs = {name for name, instants in self._log_writers.items() if instants[0] > marker}
            commits = [commit for commit in self._commits if commit[0].timestamp <= marker]
            vars(other).update(_table=self._table, _commits=commits, _times=self._times)
        return other

    def read_steps(self, since: str) -> list[Step]:
        commits = self.read_history(sum(_instant_of(name) > since for name in self._writes))
        return [Step(commit.parameters["instant"], not commit.data_change) for commit in reversed(commits)]

    def scan(self, columns: Sequence[str], files: Sequence[DataFile] | None = None) -> Iterator["pa.RecordBatch"]:
        from lakelore.sources.conform import conform_batch

        snapshot = self.read_snapshot()
        wanted = [snapshot.schema.field(name) for name in columns]
        chosen = snapshot.files if files is None else files
        for has_logs, run in groupby(chosen, lambda file: file.location.uri in self._merged):
            if not has_logs:
                yield from super().scan(columns, list(run))
                continue
            for file in run:
                with _explained(file.without_partition):
                    reader = self._table.create_file_group_reader_with_options(self._options())
                    read = partial(reader.read_file_slice, self._merged[file.location.uri], self._options())
                    batch = retried(self.root, read)
                yield conform_batch(batch, wanted)

    def portable_scan(self) -> Callable[..., Iterator["pa.RecordBatch"]]:
        return self.scan if self._merged else super().portable_scan()

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_merged": {}}

    @lazy
    def _table(self) -> "hudi.HudiTable":
        with needs_extra("hudi", "Reading a Hudi table"):
            import hudi
        return retried(self.root, lambda: hudi.HudiTable(*self.root.native()))

    @lazy
    def _commits(self) -> list[tuple["HudiInstant", Json]]:
        """The completed writes with their metadata, oldest first."""
        timeline = self._table.get_timeline()
        lists = (
            timeline.get_completed_commits,
            timeline.get_completed_deltacommits,
            timeline.get_completed_replacecommits,
        )
        known = (
            instant for listed in lists for instant in retried(self.root, listed) if instant.timestamp in self._instants
        )
        instants = sorted(known, key=lambda instant: instant.timestamp)
        texts = (retried(self.root, partial(timeline.get_instant_metadata_in_json, each)) for each in instants)
        return [(each, msgspec.json.decode(text or "{}") or {}) for each, text in zip(instants, texts, strict=True)]

    @lazy
    def _log_writers(self) -> dict[str, list[str]]:
        return log_writers((instant.timestamp, written) for instant, written in self._commits)

    @lazy
    def _times(self) -> tuple[dict[str, datetime], list[str]]:
        """The time of each instant, and notes on what was assumed."""
        if not self._instants or self._table.hudi_options().get("hoodie.table.timeline.timezone", "").upper() == "UTC":
            return {instant: wall_clock(instant) for instant in self._instants}, []
        names = [name for name in self._requests + self._writes if _instant_of(name) in self._instants]
        written: dict[str, float] = {}
        for name, info in zip(names, self.root.map(lambda name: (self._timeline / name).stat(), names), strict=True):
            written[_instant_of(name)] = min(info.modified, written.get(_instant_of(name), info.modified))
        times, note = instant_times(written, self.timezone)
        return times, [note]

    def _options(self) -> "hudi.HudiReadOptions":
        from hudi import HudiReadOptions

        return HudiReadOptions().with_as_of_timestamp(max(self._instants))

    def _read_snapshot(self) -> Snapshot:
        import pyarrow as pa

        from lakelore.sources.columns import plain_field, with_notes
        from lakelore.sources.tags import avro_notes

        with _explained():
            table = self._table
            properties = table.hudi_options()
            stored, avro = retried(self.root, lambda: (table.get_schema(), table.get_schema_in_avro_str()))
            fields = (plain_field(field) for field in stored if not field.name.startswith("_hoodie_"))
            if self.is_earlier and (known := _columns_written(self._commits[-1][1])):
                fields = (field for field in fields if field.name in known)
            schema = pa.schema(with_notes(fields, avro_notes(msgspec.json.decode(avro))))
            slices = retried(self.root, lambda: table.get_file_slices(self._options())) if self._instants else []
            expected = live_writes(written for _, written in self._commits)
        files = []
        for part in sorted(slices, key=lambda part: (part.creation_instant_time, part.partition_path, part.file_id)):
            if not part.base_file_name:
                raise TableError(
                    f"The file group {part.file_id} has only log files, which is not supported. Compact it."
                )
            folder = {"partition_path": part.partition_path} if part.partition_path else {}
            stated, size = expected.pop(part.base_file_name, {}), part.total_size_bytes()
            for name in part.log_file_names:
                expected.pop(name, None)
            # hudi-rs only estimates rows. A file of another size than was written must prove that it has them all.
            is_suspect = not part.has_log_files() and stated.get("fileSizeInBytes") not in (None, size)
            rows = stated.get("numWrites") if is_suspect else None
            location = self.root / part.base_file_relative_path()
            written = None if part.has_log_files() else stated.get("numWrites")
            file = DataFile(location, size, rows, derived_partition=folder, has_exact_size=False, written_rows=written)
            files.append(replace(file, revision=self._revision(part)))
            if part.has_log_files():
                self._merged[files[-1].location.uri] = part
        _refuse_unsupported(properties, has_logs=bool(self._merged))
        if expected:  # hudi-rs would read the file group as it was before.
            message = f"The data file {min(expected)} of {self.uri} does not exist."
            raise TableError(message) from NotFoundError(message)

        def listed(key: str) -> list[str]:
            names = (name.partition(":")[0] for name in properties.get(key, "").split(","))
            return [name for name in names if name in schema.names]

        return Snapshot(
            schema=schema,
            files=files,
            partition_columns=listed("hoodie.table.partition.fields"),
            properties={key: value for key, value in properties.items() if not key.endswith(("schema", "base.path"))},
            primary_key=listed("hoodie.table.recordkey.fields"),
            protocol=f"table version {properties.get('hoodie.table.version')}",
            features=[table.table_type.lower()],
            notes=self.read_history_notes(),
        )

    def _revision(self, part: "hudi.HudiFileSlice") -> tuple[object, ...]:
        """A log file's blocks count only once their commit is complete, which does not change the file."""
        logs = zip(part.log_file_names, part.log_file_sizes, strict=True)
        own = ((name, size, self._log_writers.get(name)) for name, size in logs if name not in self._later_logs)
        return part.base_file_size, *own


def _columns_written(commit: Json) -> set[str]:
    """hudi-rs gives only the latest schema. A commit records the one that it was written with."""
    avro = msgspec.json.decode((commit.get("extraMetadata") or {}).get("schema") or "{}")
    return {field["name"] for field in avro.get("fields", ())} if isinstance(avro, dict) else set()


def _instant_of(name: str) -> str:
    return re.split(r"[_.]", name)[0]


def _refuse_unsupported(properties: dict[str, str], has_logs: bool) -> None:
    payload = properties.get("hoodie.compaction.payload.class", _WHOLE_RECORD_PAYLOADS[0]).rpartition(".")[2]
    base_format = properties.get("hoodie.table.base.file.format", "PARQUET")
    drops_partition_columns = properties.get("hoodie.datasource.write.drop.partition.columns") == "true"
    features = {
        f"{base_format} base files": base_format.upper() != "PARQUET",
        "bootstrapped files": bool(properties.get("hoodie.bootstrap.base.path")),
        "partition columns that are dropped from the files": drops_partition_columns,
        f"log files merged by {payload}": has_logs and payload not in _WHOLE_RECORD_PAYLOADS,
        "log files with a custom merge mode": has_logs and properties.get("hoodie.record.merge.mode") == "CUSTOM",
    }
    if used := [name for name, is_used in features.items() if is_used]:
        raise TableError(f"The Hudi table has {used[0]}, which are not supported.")


@contextmanager
def _explained(hide: Callable[[str], str] = str) -> Iterator[None]:
    try:
        yield
    except LakeloreError:
        raise
    except Exception as error:  # hudi-rs raises one type for everything, and does not export it.
        raise TableError(hide(f"Cannot read the Hudi table: {error}")) from error
