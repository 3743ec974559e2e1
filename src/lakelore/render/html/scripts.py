"""The site's own files, and the data that pages share. Data comes as scripts, since a page on disk cannot fetch."""

import base64
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lakelore.render.site_files import ASSETS

_STATIC = Path(__file__).with_name("static")


def assets() -> Iterator[tuple[str, bytes]]:
    def read(*patterns: str) -> bytes:
        return b"\n".join(file.read_bytes() for pattern in patterns for file in sorted(_STATIC.glob(pattern)))

    def licensed(library: str, code: bytes) -> bytes:
        return b"/*\n%s*/\n%s" % (read(f"vendor/{library}.LICENSE"), code)

    # The font is embedded, because some browsers load no font from a folder above a page on disk.
    font = b"@font-face { font-family: Inter; font-weight: 100 900; src: url(data:font/woff2;base64,%s); }\n"
    style = read("style/base.css", "style/[!b]*.css") + licensed(
        "inter", font % base64.b64encode(read("vendor/inter.woff2"))
    )
    script = b'"use strict";\n{\n%s}\n' % read("app/*.js", "start.js")
    libraries = [licensed(name, read(f"vendor/{name}.js")) for name in ("dagre", "minisearch", "porter2")]
    return zip(ASSETS, (style, script, *libraries, read("icon.svg")), strict=True)


def data_script(name: str, data: object) -> bytes:
    # A browser parses JSON several times as fast as the same data written as JavaScript.
    text = msgspec.json.encode(msgspec.json.encode(data).decode()).replace(b"<", b"\\u003c")
    return b"lakelore.%s = JSON.parse(%s);\n" % (name.encode(), text)
