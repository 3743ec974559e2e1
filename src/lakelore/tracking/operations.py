"""`dataset_op_logger` and `log_dataset_op`."""

import dataclasses
import os
import re
from datetime import datetime
from enum import Enum
from functools import partial
from typing import Any, Self, get_args

import msgspec
from msgspec.structs import replace

from lakelore.errors import InputError
from lakelore.model.documents import ValuesPolicy
from lakelore.model.record import iso_time, to_json
from lakelore.model.tracking import Contents, OperationType
from lakelore.privacy.gate import Gate
from lakelore.storage.dataset_names import dataset_name
from lakelore.storage.location import PathOrUri
from lakelore.tracking.faults import describe_error, shielded
from lakelore.tracking.forks import has_inherited_polars, in_fresh_process
from lakelore.tracking.requests import Selection, Wanted
from lakelore.tracking.runs import OpenRun, current_run, is_failure, now, policy_of
from lakelore.tracking.stated import ValueMeta, stated_contents, whole

_NOT_LOGGED = "lakelore could not log the operation"


@dataclasses.dataclass
class _Findings:
    row_count: int | None = None
    column_count: int | None = None
    contents: Contents | None = None


class DatasetOperationLogger:
    """A context manager, also for `async with`. The operation is stored by the time that the block is left."""

    def __init__(self, path: PathOrUri, kind: object, data: Any, wanted: Wanted, values: ValuesPolicy | None) -> None:
        self._path, self._kind, self._data, self._wanted, self._values = path, kind, data, wanted, values
        self._meta: ValueMeta | None = None
        self._stated = _Findings()
        self._start: tuple[OpenRun, datetime, str] | None = None

    def set(self, data: Any = None, **options: Any) -> Self:
        """The data that was read or written, and any `with_*` option. It is measured when the block ends."""
        self._data = self._data if data is None else data
        with shielded("lakelore ignored the options of `set`"):
            given = {name: value for name, value in options.items() if value is not None}
            self._wanted = dataclasses.replace(self._wanted, **given)
        return self

    def set_data(self, data: Any) -> Self:
        return self.set(data)

    def set_metadata(self, meta: ValueMeta) -> Self:
        """Figures of your own, instead of measured ones."""
        self._meta = meta
        return self

    def __enter__(self) -> Self:
        with shielded(_NOT_LOGGED):
            self._start = None
            if self._type not in get_args(OperationType):
                raise InputError(f"op_type must be read, write or delete, not {self._type[:40]!r}.")
            name = dataset_name(self._path)
            self._start = current_run(), now(), name
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._finish(error if is_failure(error) else None)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        import asyncio

        if error:  # A cancelled task may be cancelled again at its next wait.
            self.__exit__(kind, error, traceback)
        else:
            await asyncio.shield(asyncio.to_thread(self._finish, None))

    @property
    def _type(self) -> str:
        return str(getattr(self._kind, "value", self._kind)).strip().lower()

    def _finish(self, error: BaseException | str | None) -> None:
        if not self._start:
            return
        (run, started_at, path), ended_at, found = self._start, now(), dataclasses.replace(self._stated)
        with shielded(_NOT_LOGGED):
            if "/" not in path:  # A bare name may have become a file or a folder meanwhile.
                path = dataset_name(self._path)
            policy = policy_of(self._values) if self._values else run.values
            dataset = dataset_name(path, True) if self._wanted.with_partition else path
            shown = Gate(policy).path(dataset)
            gate = Gate(policy, re.sub(r"(?:/[^/]*=.*|\.(?:[ct]sv|json|parquet).*)$", "", shown).rpartition("/")[2])
            try:
                with shielded(f"lakelore could not describe the data of {shown}"):
                    self._describe(found, gate, failed=error is not None)
            finally:  # An interrupt while measuring does not undo the operation.
                contents = gate.admit(found.contents) if found.contents and found.contents != Contents(policy) else None
                harmless = [os.fspath(self._path), *(column.name for column in (contents.columns if contents else ()))]
                event = replace(
                    run.event("operation"),
                    started_at=started_at,
                    ended_at=ended_at,
                    status="success" if error is None else "failed",
                    error=None if error is None else describe_error(error) or None,
                    dataset=dataset,
                    path=path,
                    type=self._type,
                    row_count=found.row_count,
                    column_count=found.column_count,
                    values_policy=policy,
                    has_contents=bool(contents),
                    has_column_lineage=bool(contents and contents.column_lineage),
                    contents=contents and msgspec.json.format(to_json(contents), indent=-1).decode(),
                )
                run.record(event, harmless)

    def _describe(self, found: _Findings, gate: Gate, failed: bool) -> None:
        """Fills in step by step, so that a fault keeps what was found before it."""
        if self._meta is not None:
            found.row_count, found.column_count = whole(self._meta.records_count), len(self._meta.columns) or None
            found.contents = stated_contents(self._meta, gate, iso_time(now()))
            return
        if self._data is None:
            return
        from lakelore.sources.columns import columns_of
        from lakelore.sources.table import count_rows
        from lakelore.tracking.tables import data_of

        wanted = self._wanted
        measures = bool(wanted.with_preview or (wanted.with_schema and (wanted.with_stats or wanted.with_histograms)))
        if isinstance(self._data, list):
            found.row_count = len(self._data)
        table, rows, is_whole = data_of(self._data, measures and not failed)
        found.row_count = found.row_count if rows is None else rows
        if table is None:
            return
        columns = columns_of(table.read_snapshot())
        found.column_count, found.contents = len(columns), Contents(gate.policy, columns if wanted.with_schema else [])
        if failed or not is_whole:  # A query that has just failed is not run again.
            return
        if measures:
            from lakelore.tracking.measuring import measure

            task = partial(measure, table, columns, wanted, gate)
            is_stuck = has_inherited_polars(os.getpid()) and not table.remote
            found.contents, rows = in_fresh_process(task) if is_stuck else task()
        if found.row_count is None:
            found.row_count = count_rows(table) if rows is None else rows


def dataset_op_logger(
    op_path: PathOrUri,
    op_type: OperationType,
    data: Any = None,
    *,
    with_schema: bool = True,
    with_preview: bool = False,
    with_stats: Selection = True,
    with_histograms: Selection = False,
    with_partition: bool = False,
    values: ValuesPolicy | None = None,
) -> DatasetOperationLogger:
    """Logs the block as one operation on a dataset. An exception marks it as failed, and passes through."""
    wanted = Wanted(with_schema, with_preview, with_stats, with_histograms, with_partition)
    return DatasetOperationLogger(op_path, op_type, data, wanted, values)


def log_dataset_op(
    op_path: PathOrUri,
    op_type: Any = "read",
    data: Any = None,
    *,
    success: bool = True,
    error: BaseException | str | None = None,
    row_count: int | None = None,
    column_count: int | None = None,
    with_schema: bool = True,
    with_preview: bool = False,
    with_stats: Selection = True,
    with_histograms: Selection = False,
    with_partition: bool = False,
    values: ValuesPolicy | None = None,
) -> None:
    """Logs an operation that is over. Data in the place of `op_type` makes it a read."""
    if data is None and not isinstance(op_type, str | Enum):
        op_type, data = "read", op_type
    wanted = Wanted(with_schema, with_preview, with_stats, with_histograms, with_partition)
    logger = DatasetOperationLogger(op_path, op_type, data, wanted, values).__enter__()
    with shielded("lakelore ignored row_count and column_count"):
        logger._stated = _Findings(whole(row_count), whole(column_count))
    logger._finish(error if error is not None or success else "")
