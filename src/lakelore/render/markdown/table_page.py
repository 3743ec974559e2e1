"""A table's Markdown."""

from collections.abc import Iterator, Mapping, Sequence

from lakelore.model.checks import Finding
from lakelore.model.documents import CatalogEntry, Failure, TableDoc
from lakelore.model.keys import ForeignKey
from lakelore.model.trends import TableTrend
from lakelore.render.descriptions import plain_columns
from lakelore.render.markdown.annotations import annotation_facts, column_annotations, table_description
from lakelore.render.markdown.columns import calendars, samples, schema, statistics
from lakelore.render.markdown.lineage import lineage_of
from lakelore.render.markdown.markup import (
    JOINS_DRAWN,
    MarkdownFile,
    bullets,
    document,
    grid,
    joins_diagram,
    listed,
    text,
)
from lakelore.render.site import Site, page_path
from lakelore.render.wording import tables as wording
from lakelore.render.wording.changes import change_text
from lakelore.render.wording.contracts import tally
from lakelore.render.wording.figures import UNKNOWN, count, counted, duration, moment, shortened, size
from lakelore.render.wording.findings import life_of, unlisted_jobs
from lakelore.render.wording.grain import grain_text, history_notes
from lakelore.render.wording.readers import readers
from lakelore.render.wording.snippets import identifier, on_clause

_NEIGHBOURS = 30
_COMMITS_SHOWN = 5
_RUNS_SHOWN = 5


def table_pages(site: Site, docs: Mapping[str, TableDoc]) -> Iterator[tuple[str, bytes]]:
    """Yields the pages of those tables whose documents are given."""
    for _, entries in wording.grouped(site.catalog.tables):
        for position, entry in enumerate(entries):
            if entry.doc_path not in docs:
                continue
            # List only the nearest tables by name: in a group of thousands, every page would otherwise list thousands.
            start = max(0, min(position - _NEIGHBOURS // 2, len(entries) - _NEIGHBOURS - 1))
            neighbours = [other for other in entries[start : start + _NEIGHBOURS + 1] if other is not entry]
            yield entry.path(".md"), _table_page(site, entry, docs[entry.doc_path], neighbours)


def failed_markdown(site: Site, failure: Failure) -> bytes:
    name = failure.fully_qualified_name
    file = MarkdownFile(site, page_path("failed", name, ".md"))
    head = f"# {text(name)}", f"> It could not be read. {text(failure.error)}"
    facts, others = bullets([("Location", text(failure.uri))]), listed([file.link("All tables", "llms.txt")])
    return document(head, _findings(site, name), [facts], lineage_of(file, name), ("## See also", others))


def written(site: Site, entry: CatalogEntry) -> str:
    assert entry.freshness
    late = "; late" if site.is_late(entry) else ""
    return f"{duration(entry.freshness.seconds_since_last_write)} ago ({site.rhythm_of(entry)}{late})"


def _table_page(site: Site, entry: CatalogEntry, doc: TableDoc, neighbours: Sequence[CatalogEntry]) -> bytes:
    file, name, measured = MarkdownFile(site, entry.path(".md")), entry.fully_qualified_name, doc.table_profile
    profiles, notice = measured.column_profile, wording.sample_notice(measured)
    others = [(other.fully_qualified_name, other.path(".md")) for other in neighbours]
    others += [("This table as JSON", entry.doc_path), ("All tables", "llms.txt")]
    return document(
        _overview(site, entry, doc),
        schema(plain_columns(doc)),
        column_annotations(doc),
        _keys(file, name),
        ("## Statistics", text(measured.unavailable)) if measured.unavailable else statistics(profiles, notice),
        calendars(profiles, notice, doc.columns),
        lineage_of(file, name),
        _trend(site.trend_of(name)),
        samples(doc.sample_data, doc.columns, doc.scan.options.timezone),
        _history(doc),
        ("## Reading it", f"```python\n{readers(doc)[0][1]}\n```"),
        ("## See also", listed(file.link(*other) for other in others)),
    )


def _overview(site: Site, entry: CatalogEntry, doc: TableDoc) -> Iterator[str]:
    yield f"# {text(doc.fully_qualified_name)}"
    if out_of_date := wording.out_of_date_notice(doc):
        yield f"> {text(out_of_date)}"
    yield from table_description(doc)
    links = site.links[doc.fully_qualified_name]
    if grain := grain_text(links):
        yield text(" ".join([grain, *(history_notes(links.history) if links.history else ())]))
    yield from _findings(site, doc.fully_qualified_name)
    profile = doc.table_profile
    stated = " (from the table's metadata)" if profile.row_count_source == "metadata" else ""
    facts = [
        ("Rows", "not counted" if profile.row_count is None else count(profile.row_count) + stated),
        ("Columns", count(profile.column_count)),
        ("Partition columns", ", ".join(map(text, doc.partition_columns)) or "none"),
        ("Location", text(doc.uri)),
        ("Format", doc.format + ("" if doc.version is None else f", version {doc.version}")),
        *((label, text(value)) for label, value in wording.provenance(doc)),
        *annotation_facts(doc.annotations),
    ]
    contracts = site.contract_results.get(doc.fully_qualified_name, {})
    facts += [("Contract", text(f"{contract}: {tally(results)}")) for contract, results in contracts.items()]
    if doc.file_count is not None:
        facts.append(("Size", f"{size(doc.size_bytes)} in {counted(doc.file_count, 'file')}"))
    if doc.commit_count is not None:
        facts.append(("Commits", count(doc.commit_count)))
    if doc.freshness:
        facts.append(("Last write", f"{moment(doc.freshness.last_write)}, {written(site, entry)}"))
    elif last := site.write_seen_at(entry):
        facts.append(("Last write", f"no later than {moment(last)}{'; late' if site.is_late(entry) else ''}"))
    elif entry.files_modified_at:
        facts.append(("Last write", f"{moment(entry.files_modified_at)}, the time of its newest file"))
    yield bullets([*facts, ("Profiled", moment(profile.timestamp)), *(("Note", text(note)) for note in doc.notes)])


def _findings(site: Site, table: str) -> Iterator[str]:
    findings, unlisted = site.findings.listed_of(table)
    if findings:
        yield f"{counted(len(findings) + unlisted, 'open finding')}:"
        yield listed(map(_finding, findings))
    if unlisted:
        yield unlisted_jobs(unlisted)


def _finding(finding: Finding) -> str:
    job = f"Job {finding.job}, upstream: " if finding.job else ""
    return text(f"{job}{finding.message} ({life_of(finding)})")


def _keys(file: MarkdownFile, name: str) -> Iterator[str]:
    def line(key: ForeignKey) -> str:
        other = file.dataset_link(key.parent_table if key.table == name else key.table)
        child, parent = (identifier(file.site.entries[table].parts) for table in (key.table, key.parent_table))
        condition = on_clause(key, child, "parent" if key.table == key.parent_table else parent)
        return f"{other}: {text(condition)} ({text(wording.join_facts(key))})"

    links = file.site.links[name]
    joins = wording.joins_of(links)
    if links.check or joins or links.possible:
        yield "## Keys and joins"
    if links.check:
        yield f"Primary key: {text(', '.join(links.primary_key))}. {text(wording.key_verdict(links.check))}"
    if joins:
        yield "The referring table is on the left. An inner join drops its orphans and its rows with a null key."
        yield listed(map(line, joins))
    if 0 < len(joins) <= JOINS_DRAWN:
        yield joins_diagram(joins)
    if links.possible:
        yield "### Possible joins"
        yield "The names suggest these, but the data leaves doubt. Ask the table's owner before you rely on one."
        yield listed(map(line, links.possible))


def _trend(trend: TableTrend | None) -> Iterator[str]:
    if not trend:
        return
    yield "## Trends and changes"
    points = trend.points[: -_RUNS_SHOWN - 1 : -1]
    yield grid(("Seen", "Rows", "Size"), ((moment(p.at), count(p.rows), size(p.size_bytes)) for p in points))
    for found in trend.changes[:_RUNS_SHOWN]:
        yield f"Between {moment(found.since)} and {moment(found.at)}:"
        omitted = [f"And {found.omitted:,} more."] if found.omitted else []
        yield listed([*(text(change_text(change)) for change in found.changes), *omitted])


def _history(doc: TableDoc) -> Iterator[str]:
    if doc.commits:
        yield "## Recent history"
        yield grid(
            ("Version", "Time", "Operation", "Rows", "Details"),
            (
                (
                    str(commit.version),
                    moment(commit.timestamp),
                    text(commit.operation or UNKNOWN),
                    wording.commit_rows(commit),
                    text(shortened(wording.commit_details(commit), 300)),
                )
                for commit in doc.commits[:_COMMITS_SHOWN]
            ),
        )
