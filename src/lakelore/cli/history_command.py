from typing import Any

import click

from lakelore.cli.options import config_options, json_option, report, storage_option, timezone_option, typed_options


@click.command("history")
@click.argument("table")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Read only the newest N commits.")
@timezone_option
@config_options
@storage_option
@json_option
def history_command(table: str, as_json: bool, config: Any, **options: Any) -> None:
    """Show how a TABLE is written: commits by day, hour and operation, and their rows."""
    from lakelore.catalog.table_reports import history

    report(history(table, config=config, **typed_options(options)), as_json)
