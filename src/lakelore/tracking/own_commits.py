"""Tells this process's commits from another writer's. Most commits do not say who made them."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from types import ModuleType
from typing import Any, NamedTuple

from lakelore.model.commits import Commit
from lakelore.sources.table import SparkSession
from lakelore.storage.dataset_names import dataset_name

# Finds a table's location and version, from a call's object and keywords. Calls that always commit need no version.
_State = Callable[[Any, dict[str, Any]], tuple[str, int | None]]


def _new_table(_owner: object, keywords: dict[str, Any]) -> tuple[str, None]:
    return keywords["table_uri"], None


_CALLS: dict[str, dict[str, _State]] = {
    "deltalake.writer.writer": {"write_deltalake_rust": _new_table},
    "deltalake.transaction": {"_create_table_with_add_actions": _new_table},
    "deltalake._internal": {
        "RawDeltaTable.create_write_transaction": lambda table, _: (table.table_uri(), None),
        **dict.fromkeys(
            (f"RawDeltaTable.{name}" for name in ("write", "merge_execute", "update", "delete")),
            lambda table, _: (table.table_uri(), table.version()),
        ),
    },
    "pyiceberg.table": {
        "Transaction.commit_transaction": lambda transaction, _: (
            transaction._table.location(),
            transaction._table.metadata.current_snapshot_id or 0,
        )
    },
}


class Attempt(NamedTuple):
    """A call that writes to a table. One that finds nothing to change commits nothing."""

    ended_at: datetime
    location: str
    has_committed: bool


_attempts: deque[Attempt] = deque(maxlen=1000)


@cache
def watch_commits() -> None:
    """Notes the writes of delta-rs and PyIceberg from now on. Neither is imported for it."""
    import wrapt

    def watch(module: ModuleType) -> None:
        for name, state in _CALLS[module.__name__].items():
            with suppress(AttributeError):  # A release without this name leaves its writes uncounted.
                wrapt.wrap_function_wrapper(module, name, partial(_noted, state))

    for module in _CALLS:
        wrapt.register_post_import_hook(watch, module)


def _noted(state: _State, call: Callable[..., object], owner: object, arguments: Any, keywords: Any) -> object:
    def read() -> tuple[str, int | None]:
        with suppress(Exception):  # Nothing here may fail the job's write.
            return state(owner, keywords)
        return "", None

    _, earlier = read()
    result = call(*arguments, **keywords)
    location, version = read()
    if location:
        _attempts.append(Attempt(datetime.now(UTC), str(location), version is None or version != earlier))
    return result


def attempts_between(start: datetime, end: datetime) -> list[Attempt]:
    return [each for each in _attempts.copy() if start <= each.ended_at <= end]


def has_committed(attempts: Sequence[Attempt], location: str, times: int) -> bool:
    """An attempt that committed nothing may be the write in question, and the others another thread's."""
    results = [each.has_committed for each in attempts if dataset_name(each.location) == dataset_name(location)]
    return len(results) >= times and all(results)


def is_from_session(commits: list[Commit], spark: SparkSession) -> bool:
    """Delta leaves a session's last version in its settings. Iceberg puts the session's id into the commit."""
    with suppress(Exception):  # Serverless compute refuses to show most settings.
        if ids := {each.parameters.get("sparkAppId") for each in commits} - {None}:
            return ids == {spark.conf.get("spark.app.id", None)}
        version = spark.conf.get("spark.databricks.delta.lastCommitVersionInSession", None)
        return bool(version == str(max(each.version for each in commits if each.data_change)))
    return False
