"""An Iceberg table as a `Table`: its current metadata file, and the history in it."""

import re
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

from lakelore.errors import InputError, TableError
from lakelore.model.commits import Commit, RowKind
from lakelore.model.record import Json, from_millis, iso_time
from lakelore.sources.file_table import FileTable, Step, fingerprint
from lakelore.sources.iceberg.metadata_files import HINT, METADATA_FILE, read_current_metadata, read_metadata
from lakelore.sources.table import Snapshot
from lakelore.storage.location import Location

METADATA_FOLDER = "metadata"

_NEWEST_FORMAT = 3
_RECREATED = "The folder also holds the files of a dropped table. The table that was updated last was read."
_CHANGES = ("added-", "deleted-", "removed-")


def is_metadata_folder(names: list[str]) -> bool:
    """Also recognizes damaged or incomplete metadata, so that the data files are not taken for plain Parquet."""
    return any(
        name == HINT or METADATA_FILE.fullmatch(name) or re.match(r"snap-.*\.avro|.*-m\d+\.avro", name)
        for name in names
    )


class IcebergTable(FileTable):
    format = "iceberg"

    def __init__(
        self,
        root: Location,
        version: int | None = None,
        metadata_file: Location | None = None,
        metadata: Json | None = None,
    ) -> None:
        """`version` is a number from the history, or a snapshot's id. A catalog may give the `metadata` itself."""
        super().__init__(root)
        self._file, self._notes = metadata_file, []
        if metadata is None:
            found = read_metadata(metadata_file) if metadata_file else read_current_metadata(root / METADATA_FOLDER)
            self._file, metadata = found.location, found.metadata
            if found.has_predecessor:
                self._notes.append(_RECREATED)
        if metadata.get("format-version", 1) > _NEWEST_FORMAT:
            raise TableError(
                f"The table has Iceberg format version {metadata['format-version']}, which is not supported."
            )
        self._metadata = metadata
        self._pinned = version is not None
        self._ancestry = _ancestry(metadata, _main_snapshot(metadata))
        if version is not None:
            self._ancestry = _ancestry(metadata, self._snapshot_id(version))
        elif not self._ancestry and (refs := _refs(metadata)):
            self._notes.append(f"The main branch is empty. The table's other branches and tags are {refs}.")
        self.commit_count = max(len(self._ancestry), self._ancestry[0][0] if self._ancestry else 0)
        self.marker = str(self._ancestry[0][1]["snapshot-id"]) if self._ancestry else None

    def read_fingerprint(self) -> str:
        return fingerprint(self._file.uri if self._file else None, self._metadata)

    def read_table_id(self) -> str | None:
        return self._metadata.get("table-uuid")

    def read_history(self, limit: int | None = None) -> list[Commit]:
        commits = [_commit(*numbered) for numbered in self._ancestry[:limit]]
        log = self._metadata.get("snapshot-log") or []
        if (
            commits
            and not self._pinned
            and log
            and log[-1]["snapshot-id"] in (item["snapshot-id"] for item in log[:-1])
        ):
            # A rollback changes the data without making a snapshot.
            rollback = self._ancestry[0][1] | {
                "timestamp-ms": log[-1]["timestamp-ms"],
                "summary": {"operation": "rollback"},
            }
            commits.insert(0, _commit(self._ancestry[0][0], rollback))
        return commits[:limit]

    def read_snapshot_log(self) -> list[tuple[datetime, int]]:
        """Returns when each snapshot became the current one, newest first."""
        log = self._metadata.get("snapshot-log") or ()
        return [(from_millis(entry["timestamp-ms"]), entry["snapshot-id"]) for entry in reversed(log)]

    def marker_of(self, commit: Commit) -> str:
        return str(commit.parameters["snapshotId"])

    def _open_marker(self, marker: str) -> FileTable:
        """Keeps this table's schema, since a snapshot records only the one that it was written with."""
        metadata = self._metadata | {"current-snapshot-id": int(marker)}
        if self._pinned and "schema-id" in (pinned := self._ancestry[0][1]):
            metadata["current-schema-id"] = pinned["schema-id"]
        other = IcebergTable(self.root, None, self._file, metadata)
        other.assume_timezone(self.timezone)
        return other

    def read_steps(self, since: str) -> list[Step]:
        is_mapped = "schema.name-mapping.default" in (self._metadata.get("properties") or {})
        steps = []
        for (_, snapshot), (_, parent) in pairwise(self._ancestry):
            # A column that was dropped and added again finds the old values in a file without ids, until a rewrite.
            may_differ = is_mapped and snapshot.get("schema-id") != parent.get("schema-id")
            is_replace = (snapshot.get("summary") or {}).get("operation") == "replace"
            steps.append(Step(str(snapshot["snapshot-id"]), is_replace and not may_differ))
            if str(parent["snapshot-id"]) == since:
                return steps[::-1]
        return []

    def _snapshot_id(self, version: int) -> int:
        """Looks first in the main branch's history, then at other branches and at what was rolled back."""
        others = [(item.get("sequence-number") or None, item) for item in self._metadata.get("snapshots") or ()]
        for number, item in (*self._ancestry, *others):
            if version in (number, item["snapshot-id"]):
                return int(item["snapshot-id"])
        refs = _refs(self._metadata)
        raise InputError(
            f"{self.uri} has no snapshot {version}. `lakelore history` lists those of its main branch."
            + (f" Its other branches and tags are {refs}." if refs else "")
        )

    def _read_snapshot(self) -> Snapshot:
        from lakelore.sources.iceberg.snapshot import read_snapshot

        current = self._ancestry[0][1] if self._ancestry else None
        try:
            snapshot = read_snapshot(self.root, self._file, self._metadata, current, self._pinned)
            return replace(snapshot, notes=self._notes)
        except (KeyError, StopIteration) as error:
            raise TableError(
                f"The Iceberg metadata in {(self._file or self.root).uri} is incomplete: {error!r}."
            ) from error


def _main_snapshot(metadata: Json) -> int | None:
    main = (metadata.get("refs") or {}).get("main") or {}
    current: int | None = metadata.get("current-snapshot-id")
    return main.get("snapshot-id") if current in (None, -1) else current


def _refs(metadata: Json) -> str:
    refs = metadata.get("refs") or {}
    return ", ".join(f"{name} (@{ref['snapshot-id']})" for name, ref in refs.items() if name != "main")


def _ancestry(metadata: Json, wanted: int | None) -> list[tuple[int, Json]]:
    """Returns a snapshot and its ancestors, each with its sequence number or, in old tables, its position."""
    by_id = {snapshot["snapshot-id"]: snapshot for snapshot in metadata.get("snapshots") or ()}
    if wanted is not None and wanted not in by_id:
        raise TableError(f"The table's current snapshot {wanted} is missing from its metadata.")
    chain = []
    while snapshot := by_id.pop(wanted, None):
        chain.append(snapshot)
        wanted = snapshot.get("parent-snapshot-id")
    sequenced = all(snapshot.get("sequence-number") for snapshot in chain)
    return [
        (snapshot["sequence-number"] if sequenced else len(chain) - at, snapshot) for at, snapshot in enumerate(chain)
    ]


def _commit(number: int, snapshot: Json) -> Commit:
    summary = snapshot.get("summary") or {}
    metrics = {key: int(value) for key, value in summary.items() if key.startswith(_CHANGES) and str(value).isdecimal()}
    operation = summary.get("operation")
    # Writers leave out counts that are zero. If the totals are missing too, the summary tells nothing.
    wrote_nothing = "total-records" in summary and not any(metrics.values())
    spark_app = {"sparkAppId": str(summary["spark.app.id"])} if "spark.app.id" in summary else {}
    return Commit(
        version=number,
        timestamp=iso_time(from_millis(snapshot["timestamp-ms"])),
        operation=operation.upper() if operation else operation,
        parameters={"snapshotId": str(snapshot["snapshot-id"]), **spark_app},
        description=None,
        engine_info=" ".join(filter(None, (summary.get("engine-name"), summary.get("engine-version")))) or None,
        data_change=operation != "replace" and not wrote_nothing,
        metrics=metrics,
        rows=_rows(operation, metrics) if "total-records" in summary else {},
    )


def _rows(operation: str | None, metrics: dict[str, int]) -> dict[RowKind, int | None]:
    added, deleted = metrics.get("added-records", 0), metrics.get("deleted-records", 0)
    # An equality delete does not say how many rows it hits.
    gone = None if "added-equality-deletes" in metrics else deleted + metrics.get("added-position-deletes", 0)
    by_operation: dict[str | None, dict[RowKind, int | None]] = {
        "append": {"inserted": added},
        "delete": {"deleted": gone},
        "overwrite": {"inserted": added, "deleted": gone},
    }
    return by_operation.get(operation, {})
