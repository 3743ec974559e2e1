"""`llms.txt`, and the indexes that keep it short on a large lake."""

from collections.abc import Iterator, Sequence

from lakelore.model.documents import CatalogEntry
from lakelore.render.descriptions import summary_of
from lakelore.render.markdown.annotations import glossary
from lakelore.render.markdown.lineage import job_line
from lakelore.render.markdown.markup import JOINS_DRAWN, MarkdownFile, document, joins_diagram, listed, text
from lakelore.render.markdown.table_page import written
from lakelore.render.site import Site, page_path
from lakelore.render.site_files import LLMS
from lakelore.render.wording import tables as wording
from lakelore.render.wording.figures import counted, moment, shortened
from lakelore.render.wording.skipped import skipped_groups

_MAX_LINES = 100
_TABLES_IN_AN_INDEX = 250
_NAMES_SHOWN = 4
_OTHERS_SHOWN = 20


def llms_files(site: Site) -> dict[str, bytes]:
    """Returns the files by path, with `llms.txt` last."""
    file, catalog, files = MarkdownFile(site, LLMS), site.catalog, {}
    sources = shortened(", ".join(catalog.sources), 1000)
    what = "a table's schema, statistics, joins, time coverage and history"
    if len(catalog.tables) <= _MAX_LINES:
        keys = site.relations.foreign_keys if site.relations else []
        body = [joins_diagram(keys) if 0 < len(keys) <= JOINS_DRAWN else "", *_groups(file, catalog.tables)]
    else:
        what, lines = f"a list of tables, and from there to {what}", []
        for title, entries in _indexes(catalog.tables):
            path = page_path("llms", title, ".md")
            index = MarkdownFile(site, path)
            head = (f"# {text(title)}", f"> {counted(len(entries), 'table')}, as of {moment(catalog.generated_at)}.")
            files[path] = document(
                head, _groups(index, entries), ("## Optional", listed([index.link("All tables", LLMS)]))
            )
            largest = sorted(entries, key=lambda entry: -(entry.row_count or 0))[:_NAMES_SHOWN]
            names = text(", ".join(shortened(entry.name, 40) for entry in largest))
            lines.append(f"{file.link(title, path)}: {counted(len(entries), 'table')}, such as {names}")
        body = ["## Groups of tables", listed(lines)]
    head = (
        "# Data catalog",
        f"> {counted(len(catalog.tables), 'table')} in {text(sources)}, as of {moment(catalog.generated_at)}.",
    )
    guide = f"Each link leads to {what}. Ages count from the time above."
    terms = ("## Glossary", glossary(site.annotations.glossary)) if site.annotations.glossary else ()
    return files | {LLMS: document(head, [guide], body, terms, _others(file))}


def _indexes(entries: Sequence[CatalogEntry]) -> list[tuple[str, list[CatalogEntry]]]:
    """Returns an index for each group. A long group is split, and if there are too many, neighbours share one."""
    length = max(_TABLES_IN_AN_INDEX, len(entries) // _MAX_LINES + 1)

    def ranges(members: list[CatalogEntry]) -> list[tuple[str, list[CatalogEntry]]]:
        parts = (members[start : start + length] for start in range(0, len(members), length))
        return [(f"{part[0].fully_qualified_name} to {part[-1].fully_qualified_name}", part) for part in parts]

    groups = wording.grouped(entries)
    indexes = [
        index
        for group, members in groups
        for index in (ranges(members) if len(members) > length else [(group or "Tables without a group", members)])
    ]
    return indexes if len(indexes) <= _MAX_LINES else ranges([entry for _, members in groups for entry in members])


def _groups(file: MarkdownFile, entries: Sequence[CatalogEntry]) -> Iterator[str]:
    for group, members in wording.grouped(entries):
        yield f"## {text(group) or 'Tables'}"
        yield listed(
            f"{file.dataset_link(entry.fully_qualified_name)}: {_one_line(file.site, entry)}" for entry in members
        )


def _one_line(site: Site, entry: CatalogEntry) -> str:
    links = site.links[entry.fully_qualified_name]
    rows = "rows not counted" if entry.row_count is None else counted(entry.row_count, "row")
    line = f"{rows}, {counted(entry.column_count, 'column')}"
    if entry.deprecated:
        line += "; deprecated"
    if findings := site.findings.of(entry.fully_qualified_name):
        line += f"; {counted(len(findings), 'open finding')}"
    if stale := entry.out_of_date:
        line += f"; out of date since {moment(stale.since)} ({text(shortened(stale.cause, 300).rstrip('.'))})"
    if entry.sampled_rows:
        line += f"; statistics sampled from {counted(entry.sampled_rows, 'row')}"
    if entry.freshness:
        line += f"; last write {written(site, entry)}"
    if links.history:
        line += f"; keeps history, so {text(', '.join(links.history.key))} repeats"
    if links.primary_key:
        line += f"; key {text(', '.join(links.primary_key))}"
    joins = (
        f"{', '.join(key.columns)} → {wording.key_label(key.parent_table, key.parent_columns)}"
        + (f" where {key.condition}" if key.condition else "")
        for key in links.outgoing
    )
    if links.outgoing:
        line += f"; joins {text(', '.join(joins))}"
    return f"{text(shortened(summary_of(entry), 300).rstrip('.'))}. {line}" if entry.description else line


def _others(file: MarkdownFile) -> Iterator[str]:
    site, failures = file.site, file.site.catalog.failures
    if failures:
        lines = [f"{file.dataset_link(f.fully_qualified_name)}: {text(f.error)}" for f in failures[:_OTHERS_SHOWN]]
        if more := len(failures) - len(lines):
            lines.append(f"{file.link(f'{more:,} more', 'catalog.json')}: under failures")
        yield from ("## Tables that could not be read", listed(lines))
    if groups := skipped_groups(site.catalog.skipped, site.catalog.sources, _OTHERS_SHOWN, _NAMES_SHOWN):
        lines = [f"{file.link(g.amount, 'catalog.json')}: {text(g.reason)} In {text(g.place_list)}" for g in groups]
        yield from ("## Skipped, and in no table", listed(lines))
    if site.has_lineage:
        everything = f"{file.link('All pipelines', 'lineage.md')}: every job, and the datasets outside the lake"
        yield from (
            "## Pipelines",
            listed([*(job_line(file, job) for job in site.lineage.jobs[:_OTHERS_SHOWN]), everything]),
        )
    optional = (
        ("catalog.json", "every table's size and freshness", True),
        ("relations.json", "every key and join, with its evidence", site.relations),
        ("findings.json", "what is wrong or unusual, now and earlier", site.findings.open),
        ("lineage.json", "jobs, runs and operations", site.has_lineage),
    )
    yield from (
        "## Optional",
        listed(f"{file.link(path, path)}: {note}" for path, note, is_there in optional if is_there),
    )
