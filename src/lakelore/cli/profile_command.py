from typing import Any

import click

from lakelore.cli.options import (
    cache_options,
    config_options,
    json_option,
    on_chosen_engine,
    report,
    sample_rows_option,
    split_names,
    storage_option,
    timezone_option,
    typed_options,
    values_option,
)


@click.command("profile")
@click.argument("table")
@click.option("--columns", multiple=True, metavar="A,B", help="Only these columns.")
@click.option("--version", type=click.IntRange(0), metavar="N", help="An earlier version, as with TABLE@N.")
@click.option("--correlations", is_flag=True, help="Also correlate the numeric columns.")
@sample_rows_option
@values_option
@timezone_option
@cache_options
@config_options
@storage_option
@json_option
@on_chosen_engine
def profile_command(table: str, columns: tuple[str, ...], as_json: bool, config: Any, **options: Any) -> None:
    """Show exact statistics for each column of a TABLE."""
    from lakelore.catalog.table_reports import profile

    report(profile(table, columns=split_names(*columns) or None, config=config, **typed_options(options)), as_json)
