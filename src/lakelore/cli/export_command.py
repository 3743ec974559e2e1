from typing import Any

import click

from lakelore.cli.options import config_options, json_option, report, storage_option


@click.group("export")
def export_command() -> None:
    """Turn a catalog into files for other tools."""


@export_command.command("dbt")
@click.argument("catalog_dir", required=False)
@click.option("-o", "--output", required=True, metavar="FOLDER", help="A folder below your project's models.")
@config_options
@storage_option
@json_option
def dbt_command(as_json: bool, **options: Any) -> None:
    """Write dbt sources and a staging model for each table of the catalog in CATALOG_DIR."""
    from lakelore.exports.dbt import export_dbt

    report(export_dbt(**options), as_json)
