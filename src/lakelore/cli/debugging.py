"""`--debug`, which every command takes."""

import click

from lakelore.render.wording.figures import printable
from lakelore.version import __version__

_IS_ON = "lakelore.debug"


def add_debug_option(command: click.Command) -> None:
    """Adds it to the command and to all below it, so that it may stand anywhere on the line."""
    text = "Show what is read, and the traceback of a failure."
    command.params.append(click.Option(["--debug"], is_flag=True, expose_value=False, callback=_start_log, help=text))
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        add_debug_option(inner)


def _start_log(context: click.Context, _option: click.Parameter, is_wanted: bool) -> None:
    if not is_wanted or context.meta.get(_IS_ON):
        return
    import logging
    import platform

    from lakelore.privacy import log

    class ToStderr(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            lines = f"[debug {record.relativeCreated / 1000:.2f} s] {record.getMessage()}".split("\n")
            click.echo("\n".join(map(printable, lines)), err=True)

    def stop() -> None:
        log.logger().removeHandler(handler)
        log.logger().setLevel(logging.NOTSET)

    context.meta[_IS_ON] = True
    log.logger().addHandler(handler := ToStderr())
    log.logger().setLevel(logging.DEBUG)
    context.find_root().call_on_close(stop)
    log.debug(f"lakelore {__version__} on Python {platform.python_version()}, {platform.system()} {platform.machine()}")
