"""A Delta table as a `Table`."""

from copy import copy

from lakelore.model.commits import Commit
from lakelore.sources.delta.log import DeltaLog
from lakelore.sources.delta.managed import RatifiedCommits
from lakelore.sources.file_table import FileTable, Step
from lakelore.sources.table import Snapshot
from lakelore.storage.location import Location


class DeltaTable(FileTable):
    format = "delta"

    def __init__(self, root: Location, version: int | None = None, ratified: RatifiedCommits | None = None) -> None:
        super().__init__(root)
        self._log = DeltaLog(root, version, ratified)
        self._ratified = ratified
        self.version, self.marker = self._log.version, str(self._log.version)
        self.commit_count = self._log.version + 1

    def read_fingerprint(self) -> str:
        return self._log.read_fingerprint()

    def read_table_id(self) -> str | None:
        return next((each.get("id") for each in self._log.read_actions("metaData", ["id"])), None)

    def read_history(self, limit: int | None = None) -> list[Commit]:
        return self._log.read_commits(limit)

    def _open_marker(self, marker: str) -> FileTable:
        other = DeltaTable(self.root, int(marker), self._ratified)
        other.assume_timezone(self.timezone)
        return other

    def read_steps(self, since: str) -> list[Step]:
        commits = self._log.read_file_commits(int(since)) or ()
        return [Step(str(commit.version), not commit.data_change) for commit in commits]

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_log": copy(self._log)}

    def _read_snapshot(self) -> Snapshot:
        from lakelore.sources.delta.snapshot import replay

        return replay(self.root, self._log, self.timezone)
