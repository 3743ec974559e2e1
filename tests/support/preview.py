"""`serve` in a thread, and copies of a catalog as a shell's `cp -r out/*` makes them."""

import shutil
from contextlib import contextmanager
from http.client import HTTPConnection
from threading import Thread
from urllib.parse import quote, urlsplit

from lakelore.catalog.preview import preview_server
from lakelore.output.folder import OutputFolder


@contextmanager
def served(out):
    with preview_server(OutputFolder(out), 0) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.url
        finally:
            server.shutdown()


def get(url, path):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", f"/{quote(path)}")
    with connection.getresponse() as reply:
        return reply.status, reply.read()


def without_dotfiles(out):
    return shutil.copytree(out, out.with_name("copy"), ignore=shutil.ignore_patterns(".*"))
