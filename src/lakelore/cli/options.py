"""Options and output that several commands share."""

import re
import sys
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import reduce, wraps
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from lakelore.engines.process import limit_library_threads
from lakelore.errors import InputError

if TYPE_CHECKING:
    from lakelore.catalog.api import CatalogResult
    from lakelore.config.settings import Settings
    from lakelore.config.settings_file import Config
    from lakelore.model.record import Record

Command = Callable[..., None]

WANTS_JSON = "lakelore.json"


def _pairs(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in texts):
        # The text is not repeated: it may be a secret.
        raise click.BadParameter("write each as KEY=VALUE.")
    return {key.strip(): value for key, _, value in (text.partition("=") for text in texts)}


def _moment(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    from lakelore.config import units

    try:
        return units.moment(text, datetime.now(UTC))
    except InputError as error:
        raise click.BadParameter(str(error)) from None


def _note_json(context: click.Context, _option: click.Parameter, as_json: bool) -> bool:
    context.meta[WANTS_JSON] = as_json
    return as_json


json_option = click.option("--json", "as_json", is_flag=True, callback=_note_json, help="Print the result as JSON.")
output_option = click.option(
    "-o", "--output", metavar="PLACE", help="The catalog's folder or URI. Default: ./datalake-docs."
)
store_option = click.option(
    "--store", metavar="PLACE", help="The folder or URI of tracked runs. Default: LAKELORE_STORE, or ./.lakelore."
)
sample_rows_option = click.option(
    "--sample-rows", type=click.IntRange(1), metavar="N", help="Measure a sample of N rows instead of every row."
)
values_option = click.option(
    "--values",
    type=click.Choice(["safe", "all", "none"], case_sensitive=False),
    default="safe",
    show_default=True,
    help="Which values may be shown. safe withholds rare and personal ones.",
)
timezone_option = click.option(
    "--timezone", default="UTC", show_default=True, metavar="ZONE", help="Count days and hours in this zone."
)
storage_option = click.option(
    "--storage-option",
    "storage_options",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_pairs,
    help="A setting for the object store, such as aws_region=eu-west-1. Repeatable.",
)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


selection_options = _together(
    click.option(
        "--include", multiple=True, metavar="GLOB", help="Only tables that match, such as 'gold.*'. Repeatable."
    ),
    click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out tables that match. Repeatable."),
)
relation_options = _together(
    click.option("--keys", metavar="FILE", help="A YAML or JSON file of declared keys, and of findings to reject."),
    click.option(
        "--overlap-threshold",
        type=click.FloatRange(0, 1, min_open=True),
        default=0.9,
        show_default=True,
        metavar="SHARE",
        help="The share of a column's rows that must find a parent.",
    ),
)


cache_options = _together(
    click.option("--cache", metavar="DIR", help="The cache of counts. Default: LAKELORE_CACHE, or your cache folder."),
    click.option("--no-cache", "cache", flag_value="", help="Neither read nor write the cache."),
)
engine_options = _together(
    click.option("--memory", metavar="SIZE", help="Stay within so much, such as 2GB. Default: 60% of what is free."),
    click.option("--threads", type=click.IntRange(1), metavar="N", help="Count with so many. Default: every core."),
    click.option(
        "--engine", type=click.Choice(["local", "spark"], case_sensitive=False), help="Where to count. Default: local."
    ),
    click.option("--spark-master", metavar="URL", help="The Spark cluster to count on."),
    click.option("--spark-remote", metavar="URL", help="The Spark Connect server to count on."),
)


def since_option(what: str) -> Callable[[Command], Command]:
    text = f"{what}: a span such as 12h or 7d, or a date or time in UTC."
    return click.option("--since", metavar="WHEN", callback=_moment, help=text)


def config_options(command: Command) -> Command:
    """Gives the command `config`, as the Python functions take it."""

    @click.option("--config", metavar="FILE", help="The file of settings. Default: ./lakelore.yaml, if there is one.")
    @click.option("--no-config", is_flag=True, help="Read no file of settings.")
    @wraps(command)
    def with_config(config: str | None, no_config: bool, **options: object) -> None:
        if config and no_config:
            raise click.UsageError("Choose one of --config and --no-config.")
        command(config=False if no_config else config, **options)

    return with_config


def catalog_options(command: Command) -> Command:
    """For a command that reads a catalog, whose `output` may be given with or without `-o`."""

    @click.argument("catalog_dir", required=False)
    @output_option
    @config_options
    @storage_option
    @wraps(command)
    def with_catalog(catalog_dir: str | None, output: str | None, **options: object) -> None:
        if catalog_dir and output:
            raise click.UsageError("Give the catalog's folder once.")
        command(output=catalog_dir or output, **options)

    return with_catalog


def on_chosen_engine(command: Command) -> Command:
    """For a command on one table. Gives it `memory`, `threads` and `spark`."""

    @engine_options
    @wraps(command)
    def with_engine(
        engine: str | None, spark_master: str | None, spark_remote: str | None, threads: int | None, **options: object
    ) -> None:
        from lakelore.engines.spark.session import chosen_session

        limit_library_threads(threads)
        with chosen_session(engine, spark_master, spark_remote) as spark:
            command(**options, threads=threads, spark=spark)

    return with_engine


def typed_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out the options that are at their defaults, so that they do not overrule the file of settings."""
    source_of = click.get_current_context().get_parameter_source
    return {name: value for name, value in options.items() if source_of(name) is not ParameterSource.DEFAULT}


def settings_from(config: "Config", options: Mapping[str, object], **fixed: object) -> "Settings":
    """Lays the options that were typed over the file's."""
    from lakelore.config.settings_file import load_settings

    settings = load_settings(config, **typed_options(options), **fixed)
    limit_library_threads(settings.threads)
    return settings


def split_names(*texts: str) -> list[str]:
    """Column names joined by commas. Backticks protect a comma in a name."""
    return [name.strip() for text in texts for name in re.findall(r"(?:`[^`]*`|[^,])+", text) if name.strip()]


def report(result: "Record", as_json: bool, *, failed: bool = False, text: str | None = None) -> None:
    from lakelore.model.record import to_json

    click.echo(to_json(result.to_dict()) if as_json else f"{text or result}\n", nl=False)
    sys.exit(int(failed))


def report_catalog(result: "CatalogResult", as_json: bool, *, failed: bool = False) -> None:
    report(result.catalog, as_json, failed=failed, text=repr(result))
