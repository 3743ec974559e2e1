from typing import Any

import click

from lakelore.cli.options import (
    config_options,
    json_option,
    report,
    storage_option,
    timezone_option,
    typed_options,
    values_option,
)


@click.command("inspect")
@click.argument("table")
@values_option
@timezone_option
@config_options
@storage_option
@json_option
def inspect_command(table: str, as_json: bool, config: Any, **options: Any) -> None:
    """Show a TABLE's size, rows, schema, settings, history and physical state."""
    from lakelore.catalog.table_reports import inspect

    result = inspect(table, config=config, **typed_options(options))
    report(result, as_json, failed=not result.columns.available)
