"""Sets up the server of `serve`, with the page that it gives for a missing one."""

from lakelore.output.catalog_files import CatalogReader, read_trends
from lakelore.output.folder import OutputFolder
from lakelore.output.preview import PreviewServer
from lakelore.render.html.missing_page import missing_page
from lakelore.render.site import Site


def preview_server(folder: OutputFolder, port: int) -> PreviewServer:
    def explain(path: str, is_lost: bool) -> bytes:
        """Reads the catalog each time, since a run may have changed it."""
        files = CatalogReader(folder)
        site = Site(files.require_catalog(), {}, trends=read_trends(folder), lineage=files.read_lineage())
        return missing_page(site, path, is_lost)

    return PreviewServer(folder, port, explain)
