from typing import Any

import click

from lakelore.cli.options import (
    config_options,
    json_option,
    on_chosen_engine,
    report,
    split_names,
    storage_option,
    timezone_option,
    typed_options,
    values_option,
)


@click.command("analyze")
@click.argument("table")
@click.option("--key", multiple=True, metavar="A[,B]", help="A key: one column, or several with commas. Repeatable.")
@click.option("--timestamp", multiple=True, metavar="COLUMN", help="A date or timestamp column. Repeatable.")
@click.option("--compare", metavar="A,B", help="Two time columns: count the rows in which B is after, at or before A.")
@click.option(
    "--days", type=click.IntRange(1), default=30, show_default=True, metavar="N", help="The window for rows per day."
)
@click.option("--show-days", is_flag=True, help="Print each day of the window.")
@values_option
@timezone_option
@config_options
@storage_option
@json_option
@on_chosen_engine
def analyze_command(
    table: str,
    key: tuple[str, ...],
    timestamp: tuple[str, ...],
    compare: str | None,
    show_days: bool,
    as_json: bool,
    config: Any,
    **options: Any,
) -> None:
    """Show the grain of keys and the cadence of time columns in a TABLE."""
    from lakelore.catalog.table_reports import analyze
    from lakelore.render.terminal.facts import analysis_report

    result = analyze(
        table,
        key=[tuple(split_names(names)) for names in key] or None,
        timestamp=split_names(*timestamp) or None,
        compare=None if compare is None else split_names(compare),
        config=config,
        **typed_options(options),
    )
    counts = [each.total_rows for each in result.keys] + [each.total_rows for each in result.timestamps]
    counts += [result.comparison.either_null] if result.comparison else []
    report(result, as_json, failed=not counts[0].available, text=analysis_report(result, show_days).text())
