"""`serve`: a catalog's own files over HTTP, to this machine only."""

import re
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from lakelore.errors import InputError, LakeloreError
from lakelore.output.backend import content_type
from lakelore.output.catalog_files import CatalogReader
from lakelore.output.folder import OutputFolder

_LOOPBACK = "127.0.0.1"
# Guards against DNS rebinding: another site can point its name at this address, but the browser then sends that name.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?", re.IGNORECASE)


class PreviewServer(ThreadingHTTPServer):
    def __init__(self, folder: OutputFolder, port: int, missing_page: Callable[[str, bool], bytes]) -> None:
        """`missing_page` takes a path, and whether the catalog should have that file."""
        CatalogReader(folder).require_catalog()
        self._folder, self._missing_page = folder, missing_page
        self._known: set[str] = set()
        try:
            super().__init__((_LOOPBACK, port), _Handler)
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None

    @property
    def url(self) -> str:
        return f"http://{_LOOPBACK}:{self.server_port}/"

    def answer(self, path: str) -> tuple[HTTPStatus, str, bytes]:
        """Returns the status, type and body. Only lakelore's own files are read, since the folder may hold others."""
        if (data := self._read(path)) is None:
            self._known = self._folder.read_owned()  # A run may have added or removed the file since.
            data = self._read(path)
        if data is not None:
            return HTTPStatus.OK, content_type(path), data
        # Hidden files hold no page, and a copy may well lack them.
        is_lost = path in self._known and not path.startswith(".")
        return HTTPStatus.NOT_FOUND, content_type("404.html"), self._missing_page(path, is_lost)

    def _read(self, path: str) -> bytes | None:
        return self._folder.read(path) if path in self._known else None


class _Handler(BaseHTTPRequestHandler):
    server: PreviewServer

    def do_GET(self) -> None:
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open {self.server.url} instead")
            return
        path = unquote(self.path.partition("?")[0]).removeprefix("/") or "index.html"
        try:
            status, kind, data = self.server.answer(path)
        except LakeloreError as error:
            self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, explain=str(error))
            return
        self.send_response(status)
        self.send_header("Content-Type", kind)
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
