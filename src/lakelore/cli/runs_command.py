from typing import Any

import click

from lakelore.cli.options import config_options, json_option, since_option, storage_option, store_option

_LISTED = 30


@click.command("runs")
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--job", "--name", metavar="GLOB", help="Only runs of this job.")
@click.option("--dataset", metavar="NAME", help="Only runs that touched this path, URI or name. Globs work.")
@click.option("--status", type=click.Choice(["success", "failed", "unfinished", "unknown"], case_sensitive=False))
@since_option("Only runs that started since")
@click.option("--limit", type=click.IntRange(1), metavar="N", help=f"The newest N. Default: {_LISTED}; as JSON, all.")
@store_option
@config_options
@storage_option
@json_option
def runs_command(run_id: str | None, limit: int | None, as_json: bool, **options: Any) -> None:
    """List the runs that pipelines tracked, newest first, or show the one whose id starts with RUN."""
    from lakelore.model.record import to_json
    from lakelore.render.wording.figures import printable
    from lakelore.run_store.listing import runs

    limit = limit or (None if as_json else _LISTED)
    result = runs(run_id, limit=limit, with_contents=as_json or bool(run_id), **options)
    if not result.store_exists:
        notice = f"Nothing has been tracked in {result.store}. LAKELORE_STORE or --store names another."
        click.echo(printable(notice), err=True)
    if as_json:
        click.echo(to_json(result.runs), nl=False)
    elif result.store_exists:
        click.echo(result)
