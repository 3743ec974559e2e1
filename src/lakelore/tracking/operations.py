"""`dataset_op_logger` and `log_dataset_op`."""

import dataclasses
import os
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import datetime
from enum import Enum
from typing import Any, NamedTuple, Self, get_args

import msgspec
from msgspec.structs import replace

from lakelore.errors import InputError
from lakelore.model.documents import ValuesPolicy
from lakelore.model.record import iso_time, to_json
from lakelore.model.schema import column_paths
from lakelore.model.tracking import Contents, OperationStatus, OperationType
from lakelore.privacy.gate import Gate
from lakelore.privacy.verdicts import Judge
from lakelore.run_store.open_lineage_names import logged_name
from lakelore.run_store.stored_names import own_name, stored_name
from lakelore.storage.dataset_names import dataset_name, without_partition
from lakelore.storage.location import PathOrUri
from lakelore.storage.secrets import scrub
from lakelore.tracking.errors import warn_on_error
from lakelore.tracking.figures import Figures, OperationData, describe
from lakelore.tracking.open_runs import OpenRun, current_run, current_worker, is_failure, now, policy_of
from lakelore.tracking.requests import LogOptions, Selection
from lakelore.tracking.stated import ValueMeta, optional_int, stated_contents
from lakelore.tracking.written_rows import Write

_NOT_LOGGED = "lakelore could not log the operation"


Inputs = PathOrUri | Iterable[PathOrUri] | None

# When this thread or task last finished a write, and of what.
_last_write: ContextVar[tuple[datetime, str] | None] = ContextVar("lakelore_last_write", default=None)


class _Start(NamedTuple):
    run: OpenRun
    policy: ValuesPolicy
    at: datetime
    path: str
    worker: str


class DatasetOperationLogger:
    """A context manager, also for `async with`. The operation is stored by the time that the block is left."""

    def __init__(
        self,
        path: PathOrUri,
        kind: object,
        data: object,
        wanted: LogOptions,
        values: ValuesPolicy | None,
        inputs: Inputs = None,
    ) -> None:
        self._path, self._kind, self._wanted, self._values = path, kind, wanted, values
        self._data = OperationData()
        self._inputs: list[str] | None = None
        self._meta: ValueMeta | None = None
        self._stated = Figures()
        self._start: _Start | None = None
        self._is_block, self._has_set_data = True, False
        self.set(data, inputs=inputs)

    def set(self, data: object = None, *, inputs: Inputs = None, **options: Any) -> Self:
        """Adds data that was read or written, or `inputs`, and sets any `with_*` option. Chunks of data add up."""
        with warn_on_error("lakelore ignored the options of `set`"):
            given = {name: value for name, value in options.items() if value is not None}
            self._wanted = dataclasses.replace(self._wanted, **given) if given else self._wanted
        if inputs is not None:
            with warn_on_error("lakelore ignored the inputs"):
                if self._type != "write":
                    raise InputError("Only a write has inputs.")
                paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
                self._inputs = [*(self._inputs or ()), *map(_name_of, paths)]
        if data is not None:
            self._has_set_data = True
            with warn_on_error("lakelore could not describe the data"):
                self._data.add(data, self._wanted)
        return self

    def set_data(self, data: object) -> Self:
        return self.set(data)

    def set_metadata(self, meta: ValueMeta) -> Self:
        """Logs the figures that you give, instead of measuring the data."""
        self._meta, self._has_set_data = meta, True
        return self

    def __enter__(self) -> Self:
        with warn_on_error(_NOT_LOGGED):
            if self._start:  # It is used for a second operation.
                self._data = self._data.only_latest(self._wanted)
            self._start, self._has_set_data = None, False
            if self._type not in get_args(OperationType):
                raise InputError(f"op_type must be read, write or delete, not {self._type[:40]!r}.")
            name = _name_of(self._path)
            run, policy = current_run()
            run.learn((name, os.fsdecode(self._path)))
            self._start = _Start(run, policy, now(), name, current_worker())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        status: OperationStatus = "failed" if is_failure(error) else "success"
        if isinstance(error, SystemExit) and status == "success" and self._type != "read" and not self._has_set_data:
            status = "unknown"  # The job may have left before it wrote.
        self._finish(status, error if status == "failed" else None)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        import asyncio

        if error:  # Do not await: a cancelled task may be cancelled again at its next await.
            self.__exit__(kind, error, traceback)
        else:
            await asyncio.shield(asyncio.to_thread(self._finish, "success", None))

    @property
    def _type(self) -> str:
        return str(getattr(self._kind, "value", self._kind)).strip().lower()

    def _finish(self, status: OperationStatus, error: BaseException | str | None) -> None:
        if not self._start:
            return
        run, policy, started_at, path, worker = self._start
        ended_at, found = now(), dataclasses.replace(self._stated)
        # An operation that is logged afterwards took place since the one before it.
        since, run.last_operation_at = started_at if self._is_block else run.last_operation_at, ended_at
        with warn_on_error(_NOT_LOGGED):
            if "/" not in path:  # A bare name may have become a file or a folder meanwhile.
                path = dataset_name(self._path)
            if self._type != "read":
                _last_write.set((ended_at, path))
                if status == "failed":
                    run.failed_writes.add((self._type, path))
                elif status == "success":
                    run.failed_writes.discard((self._type, path))
            policy = policy_of(self._values) if self._values else policy
            dataset = dataset_name(path, True) if self._wanted.with_partition else path
            shown = Gate(policy).path(dataset)
            gate = Gate(policy, own_name(shown))
            if (self._data.count or self._meta) and not gate.shows_personal:
                gate = _held_to_settings(gate, path)
            try:
                with warn_on_error(f"lakelore could not describe the data of {shown}"):
                    self._describe(found, gate, status, Write(path, since, ended_at, is_delete=self._type == "delete"))
            finally:  # An interrupt while measuring does not undo the operation.
                contents = (
                    gate.admit(found.contents) if found.contents and found.contents != Contents(gate.policy) else None
                )
                run.learn(column[-1].name for column in column_paths(contents.columns if contents else ()))
                run.learn([dataset])
                event = replace(
                    run.event("operation"),
                    started_at=started_at,
                    ended_at=ended_at,
                    status=status,
                    dataset=dataset,
                    path=path,
                    type=self._type,
                    row_count=found.row_count,
                    column_count=found.column_count,
                    values_policy=gate.policy,
                    has_contents=bool(contents),
                    has_column_lineage=bool(contents and contents.column_lineage),
                    contents=msgspec.json.format(to_json(contents), indent=-1).decode() if contents else None,
                    worker=worker,
                    inputs=self._stored_inputs(run, Gate(policy)),
                )
                run.record(event, error)

    def _stored_inputs(self, run: OpenRun, gate: Gate) -> str | None:
        """A partition stands for its dataset if the run read it as that."""
        if self._inputs is None:
            return None
        wholes = ((name, without_partition(name)) for name in self._inputs)
        names = (whole if self._wanted.with_partition or whole in run.names else name for name, whole in wholes)
        return msgspec.json.encode(sorted({stored_name(name, gate) for name in names})).decode()

    def _describe(self, found: Figures, gate: Gate, status: OperationStatus, span: Write) -> None:
        if self._meta is not None:
            found.row_count, found.column_count = (
                optional_int(self._meta.records_count),
                len(self._meta.columns) or None,
            )
            found.contents = stated_contents(self._meta, gate, iso_time(now()))
            return
        data = self._data
        # A lazy frame is only a query, which may give other rows once something has been written.
        written_at, written = _last_write.get() or (None, "")
        is_stale = self._type != "read" or bool(self._is_block and written_at and written_at > span.started_at)
        may_run = not is_stale or (status == "success" and data.is_repeatable(written))
        if self._type != "read" and status == "success" and found.row_count is None:
            found.row_count = data.read_written_rows(span, self._path if isinstance(self._path, str) else None, may_run)
        if data.count:
            describe(found, data, self._wanted, gate, status == "failed", may_run)


def _held_to_settings(gate: Gate, path: str) -> Gate:
    with warn_on_error("lakelore logs no values, as it cannot tell what its settings withhold"):
        from lakelore.tracking.restrictions import restrictions_on

        personal, hides_values = restrictions_on(path)
        return Gate("none" if hides_values else gate.policy, gate.table, judge=Judge.of(gate.table, rules=personal))
    return Gate("none", gate.table)


def _name_of(path: PathOrUri) -> str:
    name = logged_name(path)
    return scrub(name) if name.startswith("http") else name  # A webhook's address is its credential.


def dataset_op_logger(
    op_path: PathOrUri,
    op_type: OperationType,
    data: object = None,
    *,
    with_schema: bool = True,
    with_preview: bool = False,
    with_stats: Selection = True,
    with_histograms: Selection = False,
    with_partition: bool = False,
    values: ValuesPolicy | None = None,
    inputs: Inputs = None,
) -> DatasetOperationLogger:
    """Logs the block as one operation on a dataset. An exception marks it as failed, and passes through.

    `inputs` are the datasets that a write was made from. Without them, they are inferred from the run's reads.
    """
    wanted = LogOptions(with_schema, with_preview, with_stats, with_histograms, with_partition)
    return DatasetOperationLogger(op_path, op_type, data, wanted, values, inputs)


def log_dataset_op(
    op_path: PathOrUri,
    op_type: object = "read",
    data: object = None,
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
    inputs: Inputs = None,
) -> None:
    """Logs an operation that has finished. If the data is passed as `op_type`, the operation is a read."""
    if data is None and not isinstance(op_type, str | Enum):
        op_type, data = "read", op_type
    wanted = LogOptions(with_schema, with_preview, with_stats, with_histograms, with_partition)
    logger = DatasetOperationLogger(op_path, op_type, data, wanted, values, inputs).__enter__()
    logger._is_block = False
    with warn_on_error("lakelore ignored row_count and column_count"):
        logger._stated = Figures(optional_int(row_count), optional_int(column_count))
    logger._finish("success" if success and error is None else "failed", None if error == "" else error)
