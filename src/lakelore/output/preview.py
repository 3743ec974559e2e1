"""`serve`: a catalog's own files over HTTP, to this machine only."""

import re
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from lakelore.errors import InputError, OutputError
from lakelore.output.backend import content_type
from lakelore.output.catalog_files import CatalogReader
from lakelore.output.folder import OutputFolder

_LOOPBACK = "127.0.0.1"
# Guards against DNS rebinding: another site can point its name at this address, but the browser then sends that name.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?", re.IGNORECASE)


class PreviewServer(ThreadingHTTPServer):
    def __init__(self, folder: OutputFolder, port: int) -> None:
        CatalogReader(folder).require_catalog()
        self._folder = folder
        self._known: set[str] = set()
        try:
            super().__init__((_LOOPBACK, port), _Handler)
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None

    @property
    def url(self) -> str:
        return f"http://{_LOOPBACK}:{self.server_port}/"

    def read(self, path: str) -> bytes | None:
        """Reads only the files that lakelore wrote, since the folder may hold others."""
        if path not in self._known:
            self._known = self._folder.read_owned()
        return self._folder.read(path) if path in self._known else None


class _Handler(BaseHTTPRequestHandler):
    server: PreviewServer

    def do_GET(self) -> None:
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open {self.server.url} instead")
            return
        path = unquote(self.path.partition("?")[0]).removeprefix("/") or "index.html"
        try:
            data = self.server.read(path)
        except OutputError as error:
            self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, explain=str(error))
            return
        if data is None:
            self.send_error(HTTPStatus.NOT_FOUND, explain="The catalog has no such file")
            return
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type(path))
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Cache-Control", "no-cache")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data)

    def do_HEAD(self) -> None:
        self.do_GET()

    def handle(self) -> None:
        with suppress(ConnectionError):  # The reader went on to another page.
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass
