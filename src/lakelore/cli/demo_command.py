import click

from lakelore.cli.options import json_option, report_catalog


@click.command("demo")
@click.option(
    "-o",
    "--output",
    default="./lakelore-demo",
    show_default=True,
    metavar="FOLDER",
    help="Where to put the lake and its catalog.",
)
@json_option
def demo_command(output: str, as_json: bool) -> None:
    """Write a small lake for a made-up shop, and catalog it."""
    from lakelore.cli.progress import stderr_progress
    from lakelore.demo.build import build_demo

    with stderr_progress() as progress:
        result = build_demo(output, progress)
    report_catalog(result, as_json, failed=bool(result.failures))
