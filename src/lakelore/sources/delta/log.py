"""The files of a `_delta_log` folder: the latest version, the history, and what a reader needs to replay it."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from lakelore.errors import InputError, TableError
from lakelore.model.commits import Commit
from lakelore.model.record import Json, from_millis
from lakelore.sources.delta.commits import as_mapping, delta_commit
from lakelore.sources.file_table import fingerprint
from lakelore.storage.location import Location

LOG_FOLDER = "_delta_log"

_COMMIT = re.compile(r"\d{20}\.json")
_CHECKPOINT = re.compile(r"(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10})|\.[0-9a-fA-F-]{36})?\.(?:parquet|json)")
# delta-rs unescapes a table's path once too often, and would open another table or none.
_MISREAD_PATH = re.compile(r"%[0-9a-fA-F]{2}" + (r"|\\" if os.sep == "/" else ""))
_CACHED_COMMIT_BYTES = 1 << 18


class _FileAction(msgspec.Struct, rename="camel"):
    data_change: bool | None = None


class _Action(msgspec.Struct, rename="camel"):
    # The fields of type `Any` are not validated, so an odd value in one does not make the commit unreadable.
    commit_info: Any = None
    add: _FileAction | None = None
    remove: _FileAction | None = None
    cdc: _FileAction | None = None
    sidecar: Any = None
    domain_metadata: Any = None


_ACTIONS = msgspec.json.Decoder(_Action)


class DeltaLog:
    """The log as it stood when it was listed, or at an earlier version."""

    def __init__(self, root: Location, version: int | None = None) -> None:
        self._root = root
        self._folder = root / LOG_FOLDER
        self._listing = self._folder.list()
        names = [name for name in self._listing.files if version is None or name[:20] <= f"{version:020}"]
        self._commits = sorted(filter(_COMMIT.fullmatch, names))
        self._checkpoint = _newest_whole_checkpoint(names)
        if version is not None and not any(_version(name) == version for name in self._commits + self._checkpoint):
            present = sorted(map(_version, filter(_COMMIT.fullmatch, self._listing.files))) or [0]
            raise InputError(f"{root.uri} has no version {version}. Its log runs from {present[0]} to {present[-1]}.")
        self._cache: dict[str, bytes] = {}
        if not self._commits and not self._checkpoint:
            raise TableError(f"{self._folder.uri} holds no commit and no checkpoint.")
        self._newest = max(self._commits[-1:] + self._checkpoint[:1])
        self.version = _version(self._newest)
        self.commits_since_checkpoint = self.version - (_version(self._checkpoint[0]) if self._checkpoint else -1)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_cache": {}}

    def read_fingerprint(self) -> str:
        """A commit names its files by random ids, so no other table ends with the same one."""
        info = (self._folder / self._newest).stat()
        contents = self._read(self._newest) if self._newest.endswith(".json") else b""
        return fingerprint(self._newest, *info, contents)

    def read_commits(self, limit: int | None) -> list[Commit]:
        return list(self._folder.map(self._read_commit, self._commits[::-1][:limit]))

    def read_domain(self, domains: tuple[str, ...]) -> str | None:
        """Returns the current configuration of a metadata domain, which delta-rs does not expose."""
        start = _version(self._checkpoint[0]) if self._checkpoint else -1
        later = [name for name in reversed(self._commits) if _version(name) > start]
        in_commits = (
            action.domain_metadata for actions in self._folder.map(self._read_actions, later) for action in actions
        )
        for found in (in_commits, self._checkpoint_actions("domainMetadata")):
            if newest := next((item for item in found if item and item["domain"] in domains), None):
                return None if newest["removed"] else str(newest["configuration"])
        return None

    @contextmanager
    def replayable(self) -> Iterator[str]:
        """Yields a local path at which delta-rs finds this log, so delta-rs never needs object store credentials."""
        start = _version(self._checkpoint[0]) if self._checkpoint else 0
        commits = [name for name in self._commits if _version(name) >= start]
        self._refuse_truncated_commits(commits)
        if not self._root.remote and not _MISREAD_PATH.search(self._root.identity()):
            yield self._root.uri
            return
        from pathlib import Path
        from tempfile import TemporaryDirectory

        names = self._checkpoint + commits
        with TemporaryDirectory(prefix="lakelore-") as root:
            copy = Path(root, LOG_FOLDER)
            (copy / "_sidecars").mkdir(parents=True)

            def fetch(name: str) -> None:
                (copy / name).write_bytes(self._read(name))

            list(self._folder.map(fetch, names))
            if "_sidecars" in self._listing.folders:
                sidecars = [sidecar["path"] for sidecar in self._checkpoint_actions("sidecar")]
                list(self._folder.map(fetch, [f"_sidecars/{os.path.basename(path)}" for path in sidecars]))
            yield root

    def _refuse_truncated_commits(self, names: list[str]) -> None:
        """Raises `TableError` for a truncated commit, which delta-rs would accept and so leave out its rows."""
        for name in names:
            file = self._folder / name
            if not file.stat().size or (name == names[-1] and _is_truncated(self._read_actions(name))):
                raise TableError(f"The commit {file.uri} is damaged: it is cut short.")

    def _read(self, name: str) -> bytes:
        data = self._cache.get(name) or (self._folder / name).read()
        if self._folder.remote and len(data) < _CACHED_COMMIT_BYTES:
            self._cache[name] = data
        return data

    def _read_actions(self, name: str) -> list[_Action]:
        try:
            return _ACTIONS.decode_lines(self._read(name))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise TableError(f"The commit {(self._folder / name).uri} is damaged: {error}.") from None

    def _read_commit(self, name: str) -> Commit:
        actions = self._read_actions(name)
        info = as_mapping(next((action.commit_info for action in actions if action.commit_info), None))
        files = (action.add or action.remove for action in actions)
        changes = any(file is not None and file.data_change is not False for file in files)
        return delta_commit(_version(name), self._committed_at(name, info), info, changes)

    def _checkpoint_actions(self, kind: str) -> list[Json]:
        """Returns the checkpoint's actions of one kind.

        Sidecars are not read, so it must be a kind that they never hold.
        """
        found = []
        for name in self._checkpoint:
            if name.endswith(".json"):
                found += [msgspec.to_builtins(action)[kind] for action in self._read_actions(name)]
            else:
                from pyarrow.parquet import ParquetFile

                file = self._folder / name
                found += [row.get(kind) for row in ParquetFile(file.open(file.stat().size)).read([kind]).to_pylist()]
        return list(filter(None, found))

    def _committed_at(self, name: str, info: Json) -> datetime:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            return from_millis(int(info.get("inCommitTimestamp") or info["timestamp"]))
        # `commitInfo` is optional. Without it the protocol takes the time of the file.
        return datetime.fromtimestamp((self._folder / name).stat().modified, UTC)


def _is_truncated(actions: list[_Action]) -> bool:
    """Returns whether a commit was truncated at the end of a line, which leaves it valid JSON.

    This shows only in commits by delta-rs, which alone states exactly how many files it wrote.
    """
    info = as_mapping(actions[0].commit_info) if actions else {}
    stated = as_mapping(info.get("operationMetrics")).get("num_added_files")
    if info.get("operation") != "WRITE" or "clientVersion" not in info or not isinstance(stated, int):
        return False
    return stated > sum(bool(action.add or action.cdc) for action in actions)


def _version(name: str) -> int:
    return int(name[:20])


def _newest_whole_checkpoint(names: list[str]) -> list[str]:
    """Returns the files of the newest complete checkpoint. One in several parts may be half written."""
    found = [match for name in names if ".checkpoint." in name and (match := _CHECKPOINT.fullmatch(name))]
    present = Counter(match.groups() for match in found)
    whole = [match for match in found if match[2] is None or present[match.groups()] == int(match[2])]
    if not whole:
        return []
    newest = max(whole, key=lambda match: match[0])
    return sorted(match[0] for match in whole if match.groups() == newest.groups()) if newest[2] else [newest[0]]
