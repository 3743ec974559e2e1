from typing import Any

import click

from lakelore.cli.options import catalog_options, json_option, report_catalog


@click.command("publish")
@catalog_options
@json_option
def publish_command(as_json: bool, **options: Any) -> None:
    """Rebuild the pages of the catalog in CATALOG_DIR from its JSON, without reading any table."""
    from lakelore.catalog.api import publish

    report_catalog(publish(**options), as_json)
