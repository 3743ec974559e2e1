import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from lakelore.cli.options import json_option, report, storage_option, store_option, values_option

if TYPE_CHECKING:
    from lakelore.model.documents import ValuesPolicy

_config_argument = click.argument("config")
_type_option = click.option(
    "--config-type",
    "--format",
    type=click.Choice(["json", "yaml"], case_sensitive=False),
    default="json",
    help="The config's format. Default: YAML for a .yaml or .yml file, and otherwise JSON.",
)
_engine_option = click.option(
    "--engine",
    type=click.Choice(["embedded", "spark"], case_sensitive=False),
    default="embedded",
    show_default=True,
    help="What runs the SQL.",
)


@click.group("standardize")
def standardize_command() -> None:
    """Turn a raw table into a clean one, as a config describes."""


@standardize_command.command("template")
@click.option("--from", "table", metavar="TABLE", help="Draft a working config from this table.")
@_type_option
@click.option("--json-schema", is_flag=True, help="Print the JSON Schema of configs instead.")
@storage_option
def _template(table: str | None, config_type: str, json_schema: bool, storage_options: dict[str, str]) -> None:
    """Print a config to start from."""
    from lakelore.standardize.api import generate_config_template
    from lakelore.standardize.config import formats, model

    if json_schema:
        click.echo(formats.dump(model.json_schema(), "json"))
    else:
        template = generate_config_template(config_type=config_type, from_table=table, storage_options=storage_options)
        click.echo(str(template).encode())


@standardize_command.command("validate")
@_config_argument
@click.option("--source", "--raw", metavar="TABLE", help="Also check all SQL against this raw table's columns.")
@_type_option
@_engine_option
@storage_option
@json_option
def _validate(
    config: str, source: str | None, config_type: str, engine: str, storage_options: dict[str, str], as_json: bool
) -> None:
    """Check CONFIG and its dependencies, without reading a row."""
    from lakelore.engines.spark.session import chosen_session
    from lakelore.model.record import to_json
    from lakelore.render.wording.figures import printable
    from lakelore.standardize.api import validate_dependencies_for_standardization

    with chosen_session(engine, None, None) as spark:
        verdict = validate_dependencies_for_standardization(
            spark, config, config_type, raw_dp_path=source, storage_options=storage_options
        )
    if as_json:
        click.echo(to_json(verdict), nl=False)
    else:
        lines = (verdict["error"] or f"{config} is valid.").split("\n")
        click.echo("\n".join(map(printable, lines)), err=not verdict["is_valid"])
    sys.exit(0 if verdict["is_valid"] else 1)


@standardize_command.command("run")
@_config_argument
@click.option("--source", "--raw", required=True, metavar="TABLE", help="The raw table.")
@click.option("--target", metavar="TABLE", help="The Delta table to create or replace.")
@click.option("--staging", metavar="FOLDER", help="Where rows wait until they pass. Default: a temporary folder.")
@click.option("--dry-run", is_flag=True, help="Show the schema and a few rows, and write nothing.")
@click.option("-v", "--verbose", is_flag=True, help="Also show the schema and a few rows.")
@values_option
@store_option
@_type_option
@_engine_option
@storage_option
@json_option
def _run(
    config: str,
    source: str,
    target: str | None,
    staging: str | None,
    dry_run: bool,
    verbose: bool,
    values: "ValuesPolicy",
    store: str | None,
    config_type: str,
    engine: str,
    storage_options: dict[str, str],
    as_json: bool,
) -> None:
    """Replace the target with the source, standardized by CONFIG, in one commit."""
    from lakelore.engines.spark.session import chosen_session
    from lakelore.render.wording.figures import printable
    from lakelore.standardize.api import standardize
    from lakelore.standardize.config.file import read_config
    from lakelore.standardize.run import RunRequest
    from lakelore.storage.locator import Locator

    if not target and not dry_run:
        raise click.UsageError("Give --target, or --dry-run.")
    locator, preview = Locator(storage_options), verbose or dry_run
    file = read_config(config, locator, config_type)
    request = RunRequest(file, source, target, staging, dry_run, preview, values, store)
    with _stoppable(), chosen_session(engine, None, None) as spark:
        result = standardize(request, spark, locator)
    report(result, as_json, text=None if preview else printable(result.summary()))


@contextmanager
def _stoppable() -> Iterator[None]:
    """A scheduler's SIGTERM cleans up as Ctrl-C does."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
