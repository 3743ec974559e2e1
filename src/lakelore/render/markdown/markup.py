"""The pieces of a Markdown file."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from urllib.parse import quote

from lakelore.model.keys import ForeignKey
from lakelore.render.exports.diagrams import mermaid
from lakelore.render.site import Site
from lakelore.render.wording.figures import printable

JOINS_DRAWN = 40

# An underscore within a word means nothing in Markdown, and names read better without a backslash there.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^(?:[#+=-](?![\d.])|#)|#$|<|>|&(?=#?\w+;)")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


@lru_cache(maxsize=1 << 14)
def text(value: str) -> str:
    """Puts text on one line, and escapes whatever Markdown or HTML would interpret."""
    plain = printable(re.sub(r"[\t\r\n]+", " ", value).strip())
    escaped = _MARKUP.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), plain)
    return re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", escaped)  # It would start a numbered list.


class MarkdownFile:
    """Makes the links of the file at `path`."""

    def __init__(self, site: Site, path: str) -> None:
        self.site, self._folder = site, posixpath.dirname(path)

    def link(self, label: str, path: str | None) -> str:
        return _link(label, path, self._folder, self.site.catalog.base_url) if path else text(label)

    def dataset_link(self, name: str) -> str:
        return self.link(name, self.site.page_of(name, ".md"))

    def job_link(self, name: str) -> str:
        return self.link(name, self.site.page_of_job(name, ".md"))


def document(*parts: Iterable[str]) -> bytes:
    return ("\n\n".join(block for part in parts for block in part if block) + "\n").encode()


def listed(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells must be Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def bullets(facts: Iterable[tuple[str, str]]) -> str:
    return listed(f"{label}: {value}" for label, value in facts)


def joins_diagram(keys: Sequence[ForeignKey]) -> str:
    return f"```mermaid\n{mermaid(keys)}\n```"


@lru_cache(maxsize=1 << 10)
def _link(label: str, path: str, folder: str, base_url: str | None) -> str:
    if base_url:
        return f"[{text(label)}]({quote(base_url, safe=':/%@+,=')}/{quote(path)})"
    return f"[{text(label)}]({quote(posixpath.relpath(f'/{path}', f'/{folder}'))})"
