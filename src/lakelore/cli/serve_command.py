import click

from lakelore.cli.options import output_option, storage_option


@click.command("serve")
@output_option
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port.")
@storage_option
def serve_command(output: str, port: int, storage_options: dict[str, str]) -> None:
    """Preview a catalog in the browser. Only this machine can reach it."""
    from contextlib import suppress

    from lakelore.output.folder import OutputFolder
    from lakelore.output.preview import PreviewServer
    from lakelore.storage.locator import Locator

    with PreviewServer(OutputFolder(output, Locator(storage_options)), port) as server, suppress(KeyboardInterrupt):
        click.echo(server.url)
        click.echo("Press Ctrl-C to stop.", err=True)
        server.serve_forever()
