"""lakelore tells you what is in your lakehouse, with no cluster and no server."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lakelore.errors import (
    InputError,
    InternalError,
    LakeloreError,
    OutputError,
    StorageError,
    TableError,
    TableNotFoundError,
)
from lakelore.standardize.errors import (
    CheckFailedError,
    ColumnDescriptionUpdateError,
    ConfigError,
    ConfigTemplateGenerationError,
    ConfigTypeOrVersionError,
    CopyToStandardizedDataProductError,
    DependencyError,
    FullRunNeededError,
    NewColumnAdditionError,
    SourceColumnsAdditionError,
    StandardizationError,
    TemporaryStandardizedDataProductDropError,
)
from lakelore.version import __version__

if TYPE_CHECKING:
    from lakelore.catalog.api import generate, publish
    from lakelore.catalog.contract_testing import test_contract
    from lakelore.catalog.lake import Lake, LakehouseProfiler
    from lakelore.catalog.stored import open_catalog
    from lakelore.catalog.table_reports import analyze, history, inspect, profile
    from lakelore.comparison.api import diff
    from lakelore.exports.dbt import export_dbt
    from lakelore.exports.odcs import export_odcs
    from lakelore.facts.rows import read_table
    from lakelore.model.fact import Fact
    from lakelore.model.reports import ColumnAnalysis, ColumnInfo, HistoryAnalysis, Overview
    from lakelore.monitoring.check import check
    from lakelore.run_store.listing import runs
    from lakelore.standardize.api import (
        generate_config_template,
        run_standardization,
        run_standardizations,
        validate_config,
        validate_dependencies_for_standardization,
    )
    from lakelore.tracking.errors import TrackingWarning
    from lakelore.tracking.operations import dataset_op_logger, log_dataset_op
    from lakelore.tracking.requests import LogDataRequest
    from lakelore.tracking.runs import tracked_run
    from lakelore.tracking.stated import ColumnStatsArgs, ValueMeta

# Imported on first use, so that `import lakelore` loads no engine.
_HOMES = {
    "check": "lakelore.monitoring.check",
    "Fact": "lakelore.model.fact",
    "ColumnAnalysis": "lakelore.model.reports",
    "ColumnInfo": "lakelore.model.reports",
    "HistoryAnalysis": "lakelore.model.reports",
    "Overview": "lakelore.model.reports",
    "Lake": "lakelore.catalog.lake",
    "LakehouseProfiler": "lakelore.catalog.lake",
    "analyze": "lakelore.catalog.table_reports",
    "diff": "lakelore.comparison.api",
    "export_dbt": "lakelore.exports.dbt",
    "export_odcs": "lakelore.exports.odcs",
    "test_contract": "lakelore.catalog.contract_testing",
    "history": "lakelore.catalog.table_reports",
    "inspect": "lakelore.catalog.table_reports",
    "profile": "lakelore.catalog.table_reports",
    "read_table": "lakelore.facts.rows",
    "generate": "lakelore.catalog.api",
    "open_catalog": "lakelore.catalog.stored",
    "publish": "lakelore.catalog.api",
    "generate_config_template": "lakelore.standardize.api",
    "run_standardization": "lakelore.standardize.api",
    "run_standardizations": "lakelore.standardize.api",
    "validate_config": "lakelore.standardize.api",
    "validate_dependencies_for_standardization": "lakelore.standardize.api",
    "ColumnStatsArgs": "lakelore.tracking.stated",
    "ValueMeta": "lakelore.tracking.stated",
    "LogDataRequest": "lakelore.tracking.requests",
    "TrackingWarning": "lakelore.tracking.errors",
    "dataset_op_logger": "lakelore.tracking.operations",
    "log_dataset_op": "lakelore.tracking.operations",
    "runs": "lakelore.run_store.listing",
    "tracked_run": "lakelore.tracking.runs",
}

__all__ = [
    "CheckFailedError",
    "ColumnAnalysis",
    "ColumnDescriptionUpdateError",
    "ColumnInfo",
    "ColumnStatsArgs",
    "ConfigError",
    "ConfigTemplateGenerationError",
    "ConfigTypeOrVersionError",
    "CopyToStandardizedDataProductError",
    "DependencyError",
    "Fact",
    "FullRunNeededError",
    "HistoryAnalysis",
    "InputError",
    "InternalError",
    "Lake",
    "LakehouseProfiler",
    "LakeloreError",
    "LogDataRequest",
    "NewColumnAdditionError",
    "OutputError",
    "Overview",
    "SourceColumnsAdditionError",
    "StandardizationError",
    "StorageError",
    "TableError",
    "TableNotFoundError",
    "TemporaryStandardizedDataProductDropError",
    "TrackingWarning",
    "ValueMeta",
    "__version__",
    "analyze",
    "check",
    "dataset_op_logger",
    "diff",
    "export_dbt",
    "export_odcs",
    "generate",
    "generate_config_template",
    "history",
    "inspect",
    "log_dataset_op",
    "open_catalog",
    "profile",
    "publish",
    "read_table",
    "run_standardization",
    "run_standardizations",
    "runs",
    "test_contract",
    "tracked_run",
    "validate_config",
    "validate_dependencies_for_standardization",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lakelore' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
