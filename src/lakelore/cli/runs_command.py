import re
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from lakelore.cli.options import json_option, storage_option
from lakelore.errors import InputError

_LISTED = 30
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

store_option = click.option(
    "--store", metavar="PLACE", help="The folder or URI of tracked runs. Default: LAKELORE_STORE, or ./.lakelore."
)


def _moment(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        if span := re.fullmatch(r"(\d+) ?(m|min|h|hour|d|day|w|week)s?", text.strip().lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[span[2][0]]: int(span[1])})
        moment = datetime.fromisoformat(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter("write a span such as 90m, 12h, 7d or 2w, or a time such as 2026-03-01.") from None


@click.command("runs")
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--job", "--name", metavar="GLOB", help="Only runs of this job.")
@click.option("--dataset", metavar="NAME", help="Only runs that touched this path, URI or name. Globs work.")
@click.option("--status", type=click.Choice(["success", "failed", "unfinished"], case_sensitive=False))
@click.option("--since", metavar="WHEN", callback=_moment, help="A span such as 12h or 7d, or a date or time in UTC.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help=f"The newest N. Default: {_LISTED}; as JSON, all.")
@store_option
@storage_option
@json_option
def runs_command(
    store: str | None, storage_options: dict[str, str], limit: int | None, as_json: bool, **filters: Any
) -> None:
    """List the runs that pipelines tracked, newest first, or show the one whose id starts with RUN."""
    from lakelore.model.record import to_json
    from lakelore.model.tracking import Run
    from lakelore.render.terminal.runs import run_report, runs_report
    from lakelore.render.wording.figures import printable
    from lakelore.storage.locator import Locator
    from lakelore.tracking.store import find_store, store_place

    locator, run_id = Locator(storage_options), filters["run_id"]
    uri = locator.locate(store_place(store)).uri
    runs, total = list[Run](), 0
    if found := find_store(store, locator):
        from lakelore.tracking.reading import read_runs

        limit = limit or (None if as_json else _LISTED)
        runs, total = read_runs(found, **filters, limit=limit, with_contents=as_json or bool(run_id))
    else:
        click.echo(printable(f"Nothing has been tracked in {uri}. LAKELORE_STORE or --store names another."), err=True)
    if run_id and not runs:
        raise InputError(f"No run's id starts with {run_id}. For the runs of a job, use --job.")
    if as_json:
        click.echo(to_json(runs), nl=False)
    elif found:
        click.echo((run_report(runs[0]) if run_id and total == 1 else runs_report(runs, total, uri)).text())
