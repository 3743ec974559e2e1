from typing import Any

import click
from click.core import ParameterSource

from lakelore.cli.options import json_option, output_option, report, storage_option
from lakelore.cli.runs_command import store_option


@click.command("check")
@click.argument("catalog_dir", required=False)
@output_option
@click.option("--thresholds", metavar="FILE", help="A YAML or JSON file of limits for each table.")
@click.option("--since", metavar="TIME", help="Also report what earlier runs found in this time, such as 24h or 7d.")
@store_option
@storage_option
@json_option
def check_command(catalog_dir: str | None, output: str, as_json: bool, **options: Any) -> None:
    """Report late tables, schema changes, odd volume or nulls, broken keys and failed runs. Exits 1 if there are any.

    Reads the catalog in CATALOG_DIR, which is another way to give --output, and no table: run generate first.
    """
    if catalog_dir and click.get_current_context().get_parameter_source("output") != ParameterSource.DEFAULT:
        raise click.UsageError("Give the catalog's folder once.")
    from lakelore.monitoring.check import check
    from lakelore.render.terminal.check import check_lines, check_summary

    result = check(catalog_dir or output, **options)
    click.echo(check_summary(result), err=True)
    if as_json or result.findings:
        report(result, as_json, failed=bool(result.findings), text=check_lines(result))
