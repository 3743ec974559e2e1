import click

from lakelore.cli.options import json_option, report


@click.group("export")
def export_command() -> None:
    """Turn a catalog into files for other tools."""


@export_command.command("dbt")
@click.argument("catalog_dir")
@click.option("-o", "--output", required=True, metavar="FOLDER", help="A folder below your project's models.")
@json_option
def dbt_command(catalog_dir: str, output: str, as_json: bool) -> None:
    """Write dbt sources and a staging model for each table of the catalog in CATALOG_DIR."""
    from lakelore.exports.dbt import export_dbt

    report(export_dbt(catalog_dir, output), as_json)
