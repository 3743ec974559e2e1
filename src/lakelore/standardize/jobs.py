"""From config files to tracked runs, for both the command and the Python functions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from lakelore.errors import InputError
from lakelore.model.documents import DEFAULT_POLICY
from lakelore.privacy.gate import Gate
from lakelore.sources.table import SparkSession
from lakelore.standardize.config.file import ConfigFile, read_config
from lakelore.standardize.config.variables import refuse_undeclared
from lakelore.standardize.engines.spark import parses_on
from lakelore.standardize.errors import (
    StandardizationError,
)
from lakelore.standardize.ordering import config_paths
from lakelore.standardize.preparation import Preparation, RunRequest
from lakelore.standardize.result import StandardizationResult
from lakelore.standardize.run import Standardization
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator
from lakelore.tracking.errors import warn_on_error
from lakelore.tracking.operations import dataset_op_logger, log_dataset_op
from lakelore.tracking.runs import TrackedRun
from lakelore.tracking.stated import ValueMeta


def read_configs(
    paths: Sequence[PathOrUri],
    locator: Locator,
    config_type: str,
    variables: Mapping[str, object] | None,
    spark: SparkSession,
) -> list[ConfigFile]:
    if not paths:
        raise InputError("Give config_paths: the configs' files or folders.")
    files = [
        read_config(each, locator, config_type, "v0", variables, partial(parses_on, spark))
        for each in config_paths(paths, locator)
    ]
    refuse_undeclared(variables or {}, [file.config for file in files])
    return files


def places_of(file: ConfigFile, source: str | None = None, target: str | None = None) -> tuple[str, str]:
    """Returns the source and the target: as they are given, or else as the config names them, or else empty."""
    config = file.config
    return (
        source or (file.resolve(config.source) if config.source else ""),
        target or (file.resolve(config.target) if config.target else ""),
    )


def standardize(request: RunRequest, spark: SparkSession, locator: Locator) -> StandardizationResult:
    """Runs the standardization and tracks it as a run. A dry run is not tracked."""
    if request.dry_run:
        with ExitStack() as cleanup:
            return Standardization(Preparation(request, spark, locator, cleanup)).finish()
    job = f"standardize {request.file.config.data_product_name}"
    values = None if request.values == DEFAULT_POLICY else request.values  # The enclosing run's policy then holds.
    with TrackedRun(job, request.store, values, locator.options), _vouching(request), ExitStack() as cleanup:
        prepared = Preparation(request, spark, locator, cleanup)
        run = Standardization(prepared)
        if not run.rows_read:
            return run.finish()
        for table in prepared.tables():
            rows = run.rows_read.rows if table is prepared.source else table.rows
            log_dataset_op(table.identity, "read", row_count=rows, column_count=len(table.columns))
        assert prepared.target
        inputs = [table.identity for table in prepared.tables()]
        with dataset_op_logger(prepared.target.identity, "write", inputs=inputs) as write, _vouching(request):
            result = run.finish()
            meta = ValueMeta(result.columns, result.row_count)
            write.set_metadata(meta)
            with warn_on_error("lakelore could not trace the columns"):
                meta.column_lineage = prepared.lineage()
        if prepared.quarantine and result.quarantined_count:
            log_dataset_op(prepared.quarantine.identity, "write", row_count=result.quarantined_count, inputs=inputs)
        return result


@contextmanager
def _vouching(request: RunRequest) -> Iterator[None]:
    """Lets the tracked run keep lakelore's own message, which quotes no cell unless all values are shown."""
    try:
        yield
    except StandardizationError as error:
        error.is_safe = not Gate(request.values).shows_personal
        raise
