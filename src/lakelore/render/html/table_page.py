"""A table's page."""

from lakelore.model.documents import CatalogEntry, TableDoc
from lakelore.model.keys import Links
from lakelore.model.statistics import with_paths
from lakelore.model.timeline import Timeline
from lakelore.render.descriptions import plain_columns
from lakelore.render.html import charts
from lakelore.render.html.annotations import annotation_facts, table_description
from lakelore.render.html.calendars import time_section
from lakelore.render.html.changes import new_changes_notice, trends_section
from lakelore.render.html.columns import columns_section
from lakelore.render.html.contracts import table_contracts_section
from lakelore.render.html.findings import open_findings_section, past_findings_section
from lakelore.render.html.frame import TITLE, Page, PageSection, column_id
from lakelore.render.html.joins import grain_paragraph, joins_grid, possible_joins
from lakelore.render.html.lineage import lineage_section, operations_section
from lakelore.render.html.loads import loads_section
from lakelore.render.html.markup import Content, Html, joined, pairs, tag
from lakelore.render.html.samples import samples_section
from lakelore.render.html.widgets import age, badge, copy_button, diagram, grid, last_write, location, notice, tile
from lakelore.render.site import Site
from lakelore.render.wording import tables as wording
from lakelore.render.wording.figures import UNKNOWN, count, counted, moment, shortened, size
from lakelore.render.wording.readers import readers
from lakelore.render.wording.values import ValueFormat

_COMMITS_DRAWN = 100
_PARTITIONS_NAMED = 5


def table_page(site: Site, entry: CatalogEntry, doc: TableDoc, loads: Timeline | None = None) -> bytes:
    page, name, measured = Page(site, entry.path(".html")), entry.fully_qualified_name, doc.table_profile
    timeline = loads_section(page, name, loads)
    sections = (
        open_findings_section(page, name),
        columns_section(page, name, plain_columns(doc), measured.column_profile, measured.unavailable, doc.annotations),
        timeline,
        table_contracts_section(page, name),
        time_section(measured.column_profile),
        _keys(page, name, site.links[name]),
        lineage_section(page, name),
        operations_section(page, name),
        trends_section(site.trend_of(name)),
        past_findings_section(page, name),
        _history(doc, has_timeline=bool(timeline)),
        _files(doc),
        samples_section(doc.sample_data, doc.columns, doc.scan.options.timezone),
        _snippets(doc),
    )
    formats = (("JSON", entry.doc_path), ("Markdown", entry.path(".md")))
    return page.document(f"{name} · {TITLE}", _head(page, entry, doc), sections, formats)


def _head(page: Page, entry: CatalogEntry, doc: TableDoc) -> Content:
    name, measured = entry.fully_qualified_name, doc.table_profile
    sampled = wording.sample_notice(measured)
    kind = doc.format.capitalize() + ("" if doc.version is None else f" · version {doc.version}")
    counted_how = "counted" if measured.row_count_source == "exact" else "from the table's metadata"
    nested = len(list(with_paths(measured.column_profile))) - measured.column_count
    provenance: dict[str, Content] = {**dict(wording.provenance(doc)), **dict(annotation_facts(page, doc.annotations))}
    if entry.owners:
        owners = [tag("a", each, href=page.list_link(owner=each)) for each in entry.owners]
        provenance["Owner"] = joined(owners, ", ")
    if entry.tags:
        provenance["Tags"] = joined(
            [tag("a.badge.plain", each, href=page.list_link(tag=each)) for each in entry.tags], " "
        )
    marks = [tag(f"a.badge.{mark.tone}", mark.label, href="#findings") for mark in page.site.findings.marks_of(name)]
    out_of_date = wording.out_of_date_notice(doc)
    return (
        page.table_title(entry.parts),
        table_description(doc),
        tag("p.about", marks, badge(kind), location(doc.uri), tag("span", "profiled ", age(measured.timestamp))),
        out_of_date and notice(out_of_date, "bad"),
        bool(provenance) and pairs("dl.facts", provenance.items()),
        tag(
            "dl.tiles",
            tile("Rows", count(measured.row_count), "not counted" if measured.row_count is None else counted_how),
            tile("Columns", count(measured.column_count), nested > 0 and f"and {counted(nested, 'nested field')}"),
            tile(
                "Size",
                size(doc.size_bytes),
                "not stated" if doc.file_count is None else f"in {counted(doc.file_count, 'file')}",
            ),
            tile("Last write", last_write(page.site, entry), _write_note(page.site, entry, doc)),
        ),
        bool(doc.notes) and notice(" ".join(doc.notes), "info"),
        sampled and notice(f"{sampled} A gap in a calendar may be one in the sample only."),
        # Beside a finding, "Rows rose" would read as a second verdict.
        not page.site.findings.of(name) and new_changes_notice(page.site.new_changes_of(name)),
    )


def _write_note(site: Site, entry: CatalogEntry, doc: TableDoc) -> str:
    if doc.freshness:
        return site.rhythm_of(entry)
    if site.write_seen_at(entry):
        return "; ".join(filter(None, ("or earlier: a run found it then", site.rhythm_of(entry))))
    if entry.files_modified_at:
        return "the time of its newest file"
    return "the source keeps no history" if doc.commit_count is None else "none in the history that was read"


def _keys(page: Page, name: str, links: Links) -> PageSection | None:
    joins = wording.joins_of(links)
    relations = page.site.relations
    unchecked = relations.unchecked.get(name) if relations and not page.site.entries[name].out_of_date else None
    if not (links.check or links.history or links.possible or joins or unchecked):
        return None
    body: list[Content] = [unchecked and notice(f"The keys were not checked: {unchecked}")]
    if links.check:
        key, verdict = tag("b", ", ".join(links.primary_key)), tag("span.muted", wording.key_verdict(links.check))
        body.append(tag("p.lead", "Primary key: ", key, ". ", verdict))
    body.append(grain_paragraph(links))
    if joins:
        body += [diagram("relations", name), joins_grid(page, joins)]
    body.append(possible_joins(page, links))
    return PageSection("relations", "Relations", body)


def _history(doc: TableDoc, has_timeline: bool) -> PageSection | None:
    if not (commits := doc.commits):
        return None
    rows = [
        (
            str(commit.version),
            tag("time", moment(commit.timestamp)),
            tag("b" if commit.data_change else "span.muted", commit.operation or UNKNOWN),
            wording.commit_rows(commit),
            tag("span.details", shortened(wording.commit_details(commit), 400)),
            tag("span.muted", commit.engine_info),
        )
        for commit in commits
    ]
    whole = not doc.commit_count or doc.commit_count <= len(commits)
    note = counted(len(commits), "commit") if whole else f"the last {len(commits):,} of {doc.commit_count:,} commits"
    table = grid("History", (">Version", "Time", "Operation", "Rows", "Details", "Writer"), rows, "history")
    return PageSection("history", "History", (not has_timeline and _rows_written(doc), table), note)


def _rows_written(doc: TableDoc) -> Content:
    written = [
        (commit, sum(filter(None, (commit.rows.get("inserted"), commit.rows.get("updated")))))
        for commit in reversed(doc.commits[:_COMMITS_DRAWN])
        if commit.rows and any(rows is not None for rows in commit.rows.values())
    ]
    if len(written) < 3 or not any(rows for _, rows in written):
        return None
    labels = "|".join(f"Version {commit.version}, {moment(commit.timestamp)}" for commit, _ in written)
    axis = (moment(written[0][0].timestamp), moment(written[-1][0].timestamp))
    return tag(
        "div.card.inside",
        charts.bars("Rows written by each commit", [rows for _, rows in written], axis, data_labels=labels),
    )


def _files(doc: TableDoc) -> PageSection | None:
    if doc.file_count is None:
        return None
    facts: list[tuple[str, Content]] = [("Data files", f"{doc.file_count:,}, with {size(doc.size_bytes)} in all")]
    if doc.file_count and doc.size_bytes is not None:
        rows = doc.table_profile.row_count
        held = "" if rows is None else f", {counted(round(rows / doc.file_count), 'row')}"
        facts.append(("Average file", size(doc.size_bytes / doc.file_count) + held))
    facts.append(("Partitioned by", [tag("div", _partition(doc, name)) for name in doc.partition_columns] or "nothing"))
    return PageSection("files", "Files", tag("div.card.inside", pairs("dl.facts", facts)), "and partitions")


def _partition(doc: TableDoc, name: str) -> Content:
    profile = next((item for item in doc.table_profile.column_profile if item.path == (name,)), None)
    if not profile:
        return name
    link = tag("a", name, href=f"#{column_id(name)}")
    if profile.distinct_count is None:
        return link
    values, top = ValueFormat(profile), (profile.top_values or [])[:_PARTITIONS_NAMED]
    largest = ", ".join(f"{values.exact(item.value, in_list=True)} ({item.count:,})" for item in top)
    sampled = " in the sample" if doc.table_profile.sampled_rows else ""
    return (
        link,
        f": {counted(profile.distinct_count, 'value')}{sampled}",
        largest and tag("span.muted", f"; most rows in {largest}"),
    )


def _snippets(doc: TableDoc) -> PageSection:
    def snippet(library: str, code: str) -> Html:
        return tag(
            "figure",
            tag("figcaption", library),
            tag("pre", tag("code", code)),
            copy_button(f"Copy the code for {library}"),
        )

    return PageSection("read", "Read it", tag("div.card.snippets", [snippet(*reader) for reader in readers(doc)]))
