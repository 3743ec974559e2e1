from typing import TYPE_CHECKING

import click

from lakelore.cli.options import (
    cache_options,
    config_options,
    engine_options,
    json_option,
    relation_options,
    report,
    sample_rows_option,
    selection_options,
    settings_from,
    storage_option,
)

if TYPE_CHECKING:
    from lakelore.config.settings_file import Config


@click.command("relations")
@click.argument("roots", nargs=-1, metavar="[ROOT]...")
@config_options
@selection_options
@relation_options
@sample_rows_option
@cache_options
@storage_option
@json_option
@click.option("--mermaid", is_flag=True, help="Print a Mermaid diagram.")
@click.option("--dbml", is_flag=True, help="Print the schema as DBML.")
@engine_options
def relations_command(config: "Config", as_json: bool, mermaid: bool, dbml: bool, **options: object) -> None:
    """Find the primary and foreign keys of the tables under each ROOT."""
    if as_json + mermaid + dbml > 1:
        raise click.UsageError("Choose one of --json, --mermaid and --dbml.")
    from lakelore.catalog.lake import Lake
    from lakelore.engines.spark.session import chosen_session
    from lakelore.render.terminal.catalog import skipped_lines
    from lakelore.render.wording.figures import printable

    settings = settings_from(config, options, relations=True)
    with chosen_session(settings.engine, settings.spark_master, settings.spark_remote) as spark:
        lake = Lake(
            settings.roots,
            settings.sample_rows,
            folders=settings.folders,
            timezone=settings.timezone,
            memory=settings.memory,
            threads=settings.threads,
            cache=settings.cache,
            cache_size=settings.cache_size,
            spark=spark,
            config=config,
            storage_options=settings.storage_options,
        )
        result = lake.find_relations(
            overlap_threshold=settings.overlap_threshold,
            keys=settings.keys,
            include=settings.include,
            exclude=settings.exclude,
        )
    for line in skipped_lines(result.skipped):
        click.echo(line, err=True)
    for table, cause in result.relations.unchecked.items() if as_json or mermaid or dbml else ():
        click.echo(printable(f"{table}: [error] {cause}"), err=True)
    text = result.to_mermaid() if mermaid else result.to_dbml() if dbml else str(result)
    report(result.relations, as_json, failed=bool(result.relations.unchecked), text=text)
