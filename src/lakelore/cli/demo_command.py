import shlex
import shutil
import sys

import click

from lakelore.cli.options import json_option, report


@click.command("demo")
@click.option(
    "-o",
    "--output",
    default="lakelore-demo",
    show_default=True,
    metavar="FOLDER",
    help="Where to put the lake and its catalog.",
)
@json_option
def demo_command(output: str, as_json: bool) -> None:
    """Write a small lake for a made-up shop, with two things wrong in it, and catalog it."""
    from lakelore.cli.progress import stderr_progress
    from lakelore.demo.build import build_demo
    from lakelore.demo.shop import LAST_SOUND_PAYMENTS

    click.echo("Writing four weeks of a made-up shop's loads.", err=True)
    with stderr_progress() as progress:
        result = build_demo(output, progress)
    # `make demo` does not put its environment on the PATH.
    lakelore = "lakelore" if shutil.which("lakelore") else shlex.join([sys.executable, "-m", "lakelore"])
    text = f"""{result!r}

Last night's payments came in cents, and the stock counts have stopped. To look into it:
  cd {shlex.quote(output)}
  {lakelore} check catalog --store runs
  {lakelore} diff lake/bronze/payments@{LAST_SOUND_PAYMENTS} lake/bronze/payments
  {lakelore} test config/payments.odcs.yaml
  {lakelore} impact bronze.stock_counts -o catalog"""
    report(result.catalog, as_json, failed=bool(result.failures), text=text)
