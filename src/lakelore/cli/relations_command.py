from typing import Any

import click

from lakelore.cli.options import (
    engine_options,
    json_option,
    relation_options,
    report,
    sample_rows_option,
    selection_options,
    storage_option,
)


@click.command("relations")
@click.argument("roots", nargs=-1, required=True, metavar="ROOT...")
@selection_options
@relation_options
@sample_rows_option
@storage_option
@json_option
@click.option("--mermaid", is_flag=True, help="Print a Mermaid diagram.")
@click.option("--dbml", is_flag=True, help="Print the schema as DBML.")
@engine_options
def relations_command(roots: tuple[str, ...], as_json: bool, mermaid: bool, dbml: bool, **options: Any) -> None:
    """Find the primary and foreign keys of the tables under each ROOT."""
    if as_json + mermaid + dbml > 1:
        raise click.UsageError("Choose one of --json, --mermaid and --dbml.")
    from lakelore.catalog.lake import Lake
    from lakelore.render.wording.figures import printable

    shared = {name: options.pop(name, None) for name in ("memory", "threads", "spark", "storage_options")}
    result = Lake(roots, **shared).find_relations(**options)
    for table, cause in result.relations.unchecked.items() if as_json or mermaid or dbml else ():
        click.echo(printable(f"{table}: [error] {cause}"), err=True)
    text = result.to_mermaid() if mermaid else result.to_dbml() if dbml else str(result)
    report(result.relations, as_json, failed=bool(result.relations.unchecked), text=text)
