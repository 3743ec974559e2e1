"""Builds a `Commit` from a Delta commit's information, as the log or Spark gives it."""

from datetime import datetime
from functools import lru_cache

from lakelore.model.commits import Commit, RowKind
from lakelore.model.record import Json, iso_time

# These operations change no rows, although some writers flag them as data changes.
_REARRANGING = ("OPTIMIZE", "REORG", "COMPACT", "VACUUM", "COMPUTE STATS", "ROW TRACKING")
# The metric names of Spark and delta-rs, in lower case and without underscores.
_INSERTED: dict[RowKind, tuple[str, ...]] = {"inserted": ("numoutputrows", "numaddedrows", "numinsertedrows")}
_ROW_METRICS: dict[str, dict[RowKind, tuple[str, ...]]] = {
    "WRITE": _INSERTED,
    "STREAMING UPDATE": _INSERTED,
    "COPY INTO": _INSERTED,
    "UPDATE": {"updated": ("numupdatedrows",)},
    "DELETE": {"deleted": ("numdeletedrows",)},
    "MERGE": {
        "inserted": ("numtargetrowsinserted",),
        "updated": ("numtargetrowsupdated",),
        "deleted": ("numtargetrowsdeleted",),
    },
}


def delta_commit(version: int, at: datetime, info: Json, changes_files: bool | None) -> Commit:
    """`changes_files` says whether a file action is marked as a data change. Without it, the operation decides."""
    operation = _text(info.get("operation"))
    name = (operation or "").upper()
    stated = as_mapping(info.get("operationMetrics"))
    metrics = {key: int(value) for key, value in stated.items() if type(value) is int or str(value).isdecimal()}
    reported = _row_metrics(name, tuple(stated))
    readable = all(key is None or key in metrics or stated[key] is None for key in reported.values())
    if changes_files is None:
        changes_files = bool(reported) or name in ("RESTORE", "TRUNCATE", "CLONE", "CONVERT")
    return Commit(
        version=version,
        timestamp=iso_time(at),
        operation=operation,
        parameters=as_mapping(info.get("operationParameters")),
        description=_text(info.get("userMetadata")),
        engine_info=_text(info.get("engineInfo")),
        data_change=changes_files and not name.startswith(_REARRANGING),
        metrics=metrics,
        rows={kind: metrics.get(key or "") for kind, key in reported.items()} if readable else None,
    )


@lru_cache(maxsize=256)
def _row_metrics(operation: str, names: tuple[str, ...]) -> dict[RowKind, str | None]:
    """Returns, for each kind of row that the operation reports, the name of the metric that counts it."""
    wanted = _INSERTED if operation.endswith("AS SELECT") else _ROW_METRICS.get(operation, {})
    plain = {name.replace("_", "").lower(): name for name in names}
    return {kind: next((plain[key] for key in keys if key in plain), None) for kind, keys in wanted.items()}


def as_mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return str(value) if value else None
