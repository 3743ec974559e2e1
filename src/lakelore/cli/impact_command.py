from typing import Any

import click

from lakelore.cli.options import config_options, json_option, output_option, report, storage_option


@click.command("impact")
@click.argument("name", metavar="TABLE[.COLUMN]|JOB")
@output_option
@click.option("--upstream", is_flag=True, help="List what it comes from instead.")
@config_options
@storage_option
@json_option
def impact_command(name: str, upstream: bool, as_json: bool, **options: Any) -> None:
    """List the tables, columns, jobs, dashboards, joins and contracts that depend on it. Reads only the catalog."""
    from lakelore.catalog.stored import open_catalog

    report(open_catalog(**options).impact(name, upstream=upstream), as_json)
