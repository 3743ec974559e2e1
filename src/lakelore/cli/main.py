"""The `lakelore` command."""

import atexit
import io
import os
import sys
import warnings
from contextlib import suppress

import click

from lakelore.cli.analyze_command import analyze_command
from lakelore.cli.check_command import check_command
from lakelore.cli.demo_command import demo_command
from lakelore.cli.export_command import export_command
from lakelore.cli.generate_command import generate_command
from lakelore.cli.history_command import history_command
from lakelore.cli.inspect_command import inspect_command
from lakelore.cli.profile_command import profile_command
from lakelore.cli.publish_command import publish_command
from lakelore.cli.relations_command import relations_command
from lakelore.cli.runs_command import runs_command
from lakelore.cli.serve_command import serve_command
from lakelore.cli.standardize_command import standardize_command
from lakelore.engines.process import tune_process
from lakelore.errors import LakeloreError
from lakelore.render.wording.figures import printable
from lakelore.version import __version__

_INTERRUPTED = 130


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except LakeloreError as error:
            click.echo("\n".join(map(printable, f"Error: {error}".split("\n"))), err=True)
            sys.exit(error.exit_status)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.exit(_INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[
        analyze_command,
        check_command,
        demo_command,
        export_command,
        generate_command,
        history_command,
        inspect_command,
        profile_command,
        publish_command,
        relations_command,
        runs_command,
        serve_command,
        standardize_command,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="lakelore")
def cli() -> None:
    """Find out what is in your lakehouse, with no cluster and no server."""


def main() -> None:
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal that lacks some character.
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {printable(str(message))}\n"
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # The first to be registered is the last to run.
    try:
        cli(prog_name="lakelore")
    except SystemExit as request:
        statuses.append(request.code if isinstance(request.code, int) else 1)
        raise


def _leave(statuses: list[int]) -> None:
    """Skips taking the interpreter apart, which would be a tenth of a quick command's time."""
    with suppress(OSError):
        for status in statuses:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
