from typing import Any

import click

from lakelore.cli.options import catalog_options, json_option, report, since_option, store_option


@click.command("check")
@catalog_options
@click.option("--thresholds", metavar="FILE", help="A YAML or JSON file of limits for each table.")
@since_option("Also report what earlier runs found since")
@store_option
@json_option
def check_command(as_json: bool, **options: Any) -> None:
    """Report late tables, schema changes, odd volume or nulls, broken keys and failed runs. Exits 1 if there are any.

    Reads the catalog in CATALOG_DIR, and no table: run generate first.
    """
    from lakelore.monitoring.check import check
    from lakelore.render.terminal.check import check_lines, check_summary

    result = check(**options)
    click.echo(check_summary(result), err=True)
    if as_json or result.findings:
        report(result, as_json, failed=bool(result.findings), text=check_lines(result))
