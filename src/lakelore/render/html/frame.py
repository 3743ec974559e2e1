"""What every page has around its content, and its links to other pages."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple
from urllib.parse import quote, urlencode

from lakelore.render.html.markup import Content, Html, tag
from lakelore.render.site import Site

TITLE = "Data catalog"


class PageSection(NamedTuple):
    id: str
    title: str
    body: Content
    note: Content = None
    tools: Content = None


class Page:
    def __init__(self, site: Site, path: str) -> None:
        self.site, self.path = site, path
        self._root = "../" * path.count("/")

    def href(self, path: str) -> str:
        return self._root + quote(path)

    def dataset_link(self, name: str, column: str | None = None, label: str | None = None) -> Html:
        """Links to a table or another dataset, or to one of its columns."""
        if not label:
            label = name if column is None else f"{name}.{column}"
        fragment = f"#{column_id(column)}" if column is not None and self.site.lists_column(name, column) else ""
        return self._link(self.site.page_of(name, ".html"), label, fragment)

    def job_link(self, name: str, run_id: str | None = None) -> Html:
        return self._link(self.site.page_of_job(name, ".html"), name, f"#{run_anchor(run_id)}" if run_id else "")

    def crumbs(self, steps: Iterable[tuple[str, str]]) -> Html:
        """Each step is a label and a link from the root."""
        links = [tag("a", label, href=self._root + link) for label, link in [("Overview", "index.html"), *steps]]
        return tag("nav.crumbs", links, aria_label="Breadcrumbs")

    def list_link(self, **view: str) -> str:
        """Returns the address of the list of tables, filtered."""
        return f"{self._root}index.html?{urlencode(view)}#tables"

    def table_title(self, parts: Sequence[str]) -> Content:
        """Returns the breadcrumbs and the heading of a table's page."""
        *folders, own = parts
        groups = (urlencode({"group": group_key(folders[:end])}) for end in range(1, len(folders) + 1))
        steps = [(folder, f"index.html?{group}#tables") for folder, group in zip(folders, groups, strict=True)]
        return self.crumbs(steps), tag("h1", bool(folders) and tag("span.muted", f"{'.'.join(folders)}."), own)

    def document(
        self, title: str, head: Content, sections: Iterable[PageSection | None], formats: Sequence[tuple[str, str]]
    ) -> bytes:
        shown = list(filter(None, sections))
        format_links = tag("p.formats", [tag("a", label, href=self.href(path)) for label, path in formats])
        contents = tag("nav.contents", [tag("a", s.title, href=f"#{s.id}") for s in shown], aria_label="On this page")
        main = tag("main", format_links, head, len(shown) > 1 and contents, map(_section, shown), id="main")
        setup, navigation = _head_and_navigation(self._root)
        page = tag(
            "html",
            tag("head", setup, tag("title", title)),
            tag("body", navigation, main, data_page=self.path),
            lang="en",
        )
        return f"<!doctype html>\n{page}\n".encode(errors="replace")

    def _link(self, path: str | None, label: str, fragment: str) -> Html:
        return tag("a", label, href=self.href(path) + fragment) if path else tag("span", label)


def group_key(folders: Iterable[str]) -> str:
    """Names a folder in the list's address. A dot within a part is escaped, so that it starts no further part."""
    return ".".join(folder.replace(".", "\\.") for folder in folders)


def column_id(name: str) -> str:
    return f"column-{quote(name, safe='', errors='replace')}"


def run_anchor(run_id: str) -> str:
    return f"run-{quote(run_id, safe='', errors='replace')}"


def _section(section: PageSection) -> Html:
    heading = tag(
        "div.heading", tag("h2", section.title), section.note and tag("span.muted", section.note), section.tools
    )
    return tag("section", heading, section.body, id=section.id)


@cache
def _head_and_navigation(root: str) -> tuple[Content, Content]:
    setup = (
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href=f"{root}site/icon.svg"),
        tag("link", rel="stylesheet", href=f"{root}style.css"),
        # Not deferred: it sets the theme before anything is painted.
        tag("script", src=f"{root}app.js"),
    )
    search = tag(
        "input",
        type="search",
        placeholder="Search tables and columns",
        aria_label="Search the catalog",
        role="combobox",
        aria_expanded="false",
        aria_controls="results",
        aria_autocomplete="list",
        autocomplete="off",
        spellcheck="false",
    )
    results = tag(
        "div.results",
        tag("div", id="results", role="listbox", aria_label="Results"),
        tag("p", role="status"),
        hidden=True,
    )
    header = tag(
        "header.top",
        tag("a.skip", "Skip to the content", href="#main"),
        tag("button.menu.scripted", aria_label="Browse tables", aria_expanded="false", aria_controls="tree"),
        tag("a.brand", tag("span", TITLE), href=f"{root}index.html", aria_label=TITLE),
        tag("div.search.scripted", search, tag("kbd", "/", aria_hidden="true"), results, role="search"),
        tag("button.theme.scripted", aria_label="Switch between light and dark"),
    )
    return setup, (header, tag("nav.tree.scripted", id="tree", aria_label="Catalog"))
