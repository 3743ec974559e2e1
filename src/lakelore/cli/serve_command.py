from contextlib import suppress
from typing import Any

import click

from lakelore.cli.options import catalog_options


@click.command("serve")
@catalog_options
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port.")
def serve_command(port: int, **options: Any) -> None:
    """Preview the catalog in CATALOG_DIR in the browser. Only this machine can reach it."""
    from lakelore.catalog.preview import preview_server
    from lakelore.config.settings_file import load_settings
    from lakelore.output.folder import OutputFolder
    from lakelore.storage.locator import Locator

    settings = load_settings(**options)
    folder = OutputFolder(settings.output, Locator(settings.storage_options))
    with preview_server(folder, port) as server, suppress(KeyboardInterrupt):
        click.echo(server.url)
        click.echo("Press Ctrl-C to stop.", err=True)
        server.serve_forever()
