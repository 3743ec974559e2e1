"""The public functions. `spark` comes first in each, and may be left out."""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace
from typing import TypedDict

from lakelore.errors import InputError, LakeloreError
from lakelore.extras import MissingExtraError
from lakelore.facts.arguments import checked_options
from lakelore.model.documents import ScanOptions, ValuesPolicy
from lakelore.privacy.gate import Gate
from lakelore.render.wording.figures import printable
from lakelore.sources.catalogs.spark import quoted
from lakelore.sources.columns import columns_of
from lakelore.sources.table import Snapshot, SparkSession, Table
from lakelore.sources.text.table import TextTable
from lakelore.standardize.config.file import ConfigFile, read_config
from lakelore.standardize.config.formats import config_format
from lakelore.standardize.config.template import Template, blank, draft
from lakelore.standardize.config.variables import refuse_undeclared
from lakelore.standardize.engines.spark import parses_on, spark_engine
from lakelore.standardize.errors import (
    ConfigError,
    ConfigTemplateGenerationError,
    ConfigTypeOrVersionError,
)
from lakelore.standardize.inputs import open_dependencies
from lakelore.standardize.jobs import places_of, read_configs, standardize
from lakelore.standardize.ordering import in_order
from lakelore.standardize.preparation import Preparation, RunRequest
from lakelore.standardize.result import StandardizationResult
from lakelore.standardize.sql.types import type_name
from lakelore.standardize.tables.lake_input import usable_schema
from lakelore.standardize.tables.staging import Staging
from lakelore.standardize.tables.storage import TableAccess, open_source
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator

Options = Mapping[str, object] | None
Variables = Mapping[str, object] | None


class ValidationResult(TypedDict):
    is_valid: bool
    error: str


def generate_config_template(
    spark: SparkSession = None,
    config_type: str = "json",
    config_version: str = "v0",
    *,
    from_table: PathOrUri | None = None,
    storage_options: Options = None,
) -> Template:
    """Returns a config to fill in or, with `from_table`, a working one: a dict that prints as the file to save."""
    kind = config_format(config_type, config_version)
    if from_table is None:
        return Template(blank(), kind)
    try:
        with Gate().errors():
            name, table = open_source(from_table, Locator(storage_options), spark)
            snapshot = _snapshot_of(table)
    except LakeloreError as error:
        raise ConfigTemplateGenerationError(f"Cannot draft a config: {error}") from None
    types = {field.name: type_name(field.type) for field in usable_schema(snapshot)}
    if isinstance(table, TextTable):
        types |= {column: type_name(days.type) for column, days in table.read_day_numbers().items() if days.is_sure}
    return Template(draft(name, list(map(Gate().admit, columns_of(snapshot))), types), kind)


def validate_config(
    spark: SparkSession = None,
    config_path: PathOrUri | None = None,
    config_type: str = "json",
    config_version: str = "v0",
    *,
    variables: Variables = None,
    storage_options: Options = None,
) -> ValidationResult:
    """Checks the config by itself. `error` lists every problem."""
    spark, path = _session_and_config(spark, config_path)
    try:
        read_config(path, Locator(storage_options), config_type, config_version, variables, partial(parses_on, spark))
    except ConfigTypeOrVersionError:
        raise
    except ConfigError as error:
        return {"is_valid": False, "error": str(error)}
    return {"is_valid": True, "error": ""}


def validate_dependencies_for_standardization(
    spark: SparkSession = None,
    config_path: PathOrUri | None = None,
    config_type: str = "json",
    config_version: str = "v0",
    use_unity_catalog_for_data_products: bool = False,
    *,
    raw_dp_path: PathOrUri | None = None,
    variables: Variables = None,
    storage_options: Options = None,
) -> ValidationResult:
    """Checks the config, and that each dependency exists and has its columns.

    `use_unity_catalog_for_data_products` has no effect here: catalog names are told from paths without it.
    With `raw_dp_path` or the config's `source`, the engine also analyzes all SQL against the tables' columns.
    """
    (spark, path), locator = _session_and_config(spark, config_path), Locator(storage_options)
    try:
        file = read_config(path, locator, config_type, config_version, variables, partial(parses_on, spark))
        source, _ = places_of(file, _as_string(raw_dp_path) if raw_dp_path else None)
        with ExitStack() as cleanup:
            if not source:
                _open_dependencies(file, spark, locator, cleanup)
            else:
                Preparation(RunRequest(file, source), spark, locator, cleanup)
    except (ConfigTypeOrVersionError, MissingExtraError):
        raise
    except LakeloreError as error:
        return {"is_valid": False, "error": str(error)}
    return {"is_valid": True, "error": ""}


def run_standardization(
    spark: SparkSession = None,
    config_path: PathOrUri | None = None,
    config_type: str = "json",
    config_version: str = "v0",
    use_unity_catalog_for_data_products: bool = False,
    raw_dp_path: PathOrUri | None = None,
    temp_std_dp_path: PathOrUri | None = None,
    std_dp_path: PathOrUri | None = None,
    raw_catalog: str | None = None,
    raw_schema: str | None = None,
    raw_table: str | None = None,
    temp_catalog: str | None = None,
    temp_schema: str | None = None,
    temp_table: str | None = None,
    std_catalog: str | None = None,
    std_schema: str | None = None,
    std_table: str | None = None,
    verbose: bool = True,
    *,
    dry_run: bool = False,
    full: bool = False,
    variables: Variables = None,
    values: ValuesPolicy = "safe",
    store: PathOrUri | None = None,
    storage_options: Options = None,
) -> StandardizationResult:
    """Changes the standardized table in one commit, or leaves it as it was.

    `full` rebuilds it from the whole source, whatever the config's mode.
    `verbose` prints the table's location, size, schema and first rows. A `dry_run` does everything but write.
    """
    (spark, path), locator = _session_and_config(spark, config_path), Locator(storage_options)
    file = read_config(path, locator, config_type, config_version, variables, partial(parses_on, spark))
    refuse_undeclared(variables or {}, [file.config])
    by_name = use_unity_catalog_for_data_products
    source = _table_argument(
        "raw", by_name, raw_dp_path, raw_catalog, raw_schema, raw_table, required=not file.config.source
    )
    target = _table_argument(
        "std", by_name, std_dp_path, std_catalog, std_schema, std_table, required=not (dry_run or file.config.target)
    )
    staging = _table_argument(
        "temp_std", by_name, temp_std_dp_path or None, temp_catalog, temp_schema, temp_table, required=False
    )
    values = checked_options(ScanOptions(values)).values
    request = RunRequest(
        file, *places_of(file, source, target), staging, dry_run, verbose or dry_run, values, store, full
    )
    return _shown(standardize(request, spark, locator), verbose)


def run_standardizations(
    spark: SparkSession = None,
    config_paths: PathOrUri | Iterable[PathOrUri] | None = None,
    *,
    verbose: bool = True,
    full: bool = False,
    variables: Variables = None,
    values: ValuesPolicy = "safe",
    store: PathOrUri | None = None,
    storage_options: Options = None,
) -> list[StandardizationResult]:
    """Runs configs, or folders of them, in the order of their dependencies. The first failure ends the run."""
    if config_paths is None:
        spark, config_paths = None, spark
    paths = [config_paths] if isinstance(config_paths, str | os.PathLike) else list(config_paths or ())
    locator, values = Locator(storage_options), checked_options(ScanOptions(values)).values
    results = []
    for file in in_order(read_configs(paths, locator, "json", variables, spark), locator):
        request = RunRequest(file, *places_of(file), preview=verbose, values=values, store=store, full=full)
        results.append(_shown(standardize(request, spark, locator), verbose))
    return results


def _shown(result: StandardizationResult, verbose: bool) -> StandardizationResult:
    if verbose:
        result.show()
    else:
        for warning in result.warnings:
            print(printable(f"Warning: {result.data_product_name}: {warning}"), file=sys.stderr)
    return result


def _snapshot_of(table: Table) -> Snapshot:
    if isinstance(table, TextTable):
        table.read_unclear_as_text()  # A config can say how such a column is written.
    return table.read_snapshot()


def _open_dependencies(file: ConfigFile, spark: SparkSession, locator: Locator, cleanup: ExitStack) -> None:
    def read_columns(path_or_name: str) -> SimpleNamespace:
        _, table = open_source(path_or_name, locator)
        return SimpleNamespace(columns=_snapshot_of(table).schema.names)

    if spark is not None:
        engine = cleanup.enter_context(spark_engine(spark, file.config.settings))
        open_dependencies(file, TableAccess(engine, locator, Staging(cleanup)).open)
    else:
        open_dependencies(file, read_columns)


def _session_and_config(spark: SparkSession, config_path: PathOrUri | None) -> tuple[SparkSession, PathOrUri]:
    if config_path is None and isinstance(spark, str | os.PathLike):
        return None, spark
    if config_path is None:
        raise InputError("Give config_path: the config's file.")
    if spark is not None and not hasattr(spark, "sql"):
        raise InputError(
            f"spark must be a SparkSession or None, not {type(spark).__name__}. Pass the others by keyword."
        )
    return spark, config_path


def _as_string(path_or_name: PathOrUri) -> str:
    """Returns the path or name as a string. A `Path` is made absolute, so it is never taken for a catalog name."""
    return path_or_name if isinstance(path_or_name, str) else os.path.abspath(os.path.expanduser(path_or_name))


def _table_argument(role: str, by_name: bool, path: PathOrUri | None, *parts: str | None, required: bool) -> str:
    """Returns the table's path or its name in a catalog, or an empty string if neither is given."""
    prefix = role.removesuffix("_std")
    names = f"{prefix}_catalog, {prefix}_schema and {prefix}_table"
    if any(parts) and (path is not None or not all(parts) or not by_name):
        raise InputError(
            f"Give either {role}_dp_path, or all of {names} with use_unity_catalog_for_data_products=True."
        )
    if all(parts):
        return ".".join(
            part if part.isidentifier() or part[0] == part[-1] == "`" else quoted(part) for part in filter(None, parts)
        )
    if required and not path:
        raise InputError(f"Give {names if by_name else f'{role}_dp_path'}.")
    return _as_string(path) if path else ""
