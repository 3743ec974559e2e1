"""The section on columns. Each has one row, which expands to its full statistics."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from lakelore.model.annotations import Annotation, TableAnnotation
from lakelore.model.checks import Finding
from lakelore.model.paths import as_in_schema
from lakelore.model.schema import Column, FieldPath, column_paths, path_of
from lakelore.model.statistics import ColumnProfile, PathProfile, with_paths
from lakelore.render.descriptions import has_markup, plain_text
from lakelore.render.html.annotations import column_annotation
from lakelore.render.html.column_cells import nulls_cell, shape_cell, values_cell
from lakelore.render.html.column_details import statistics
from lakelore.render.html.frame import Page, PageSection, column_id
from lakelore.render.html.lineage import column_lineage_links
from lakelore.render.html.markup import Content, Html, deferred, escape, joined, pairs, tag
from lakelore.render.html.widgets import badge, filter_box, no_match, notice
from lakelore.render.site_findings import tone_of
from lakelore.render.wording.columns import unit_of
from lakelore.render.wording.figures import count, counted
from lakelore.render.wording.lineage import DERIVATIONS
from lakelore.render.wording.paths import path_facts, path_type, paths_left_out
from lakelore.render.wording.tables import column_note
from lakelore.render.wording.values import ValueFormat, visible

_LINKS_SHOWN = 12
# A longer comment is cut to two lines in its row, and is whole inside it.
_LONGEST_NOTE = 70
# A column with more fields or paths than this starts folded.
_MAX_UNFOLDED = 12
# Up to this many columns, closed rows are built with the page, so that the browser's own search finds their text.
_MAX_BUILT_AT_ONCE = 200
_KINDS = {"DATE": "time", "TIMESTAMP": "time", "TIME": "time", "BOOLEAN": "flag", "STRING": "text", "BINARY": "text"}
_KINDS |= {"UUID": "text", "INTERVAL": "time", "DURATION": "time"}
_KINDS |= dict.fromkeys(("TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL"), "number")
_TITLES = ("Column", "Type", "Distribution", "Values", "Distinct", "Nulls")


def columns_section(
    page: Page,
    dataset: str,
    columns: Sequence[Column],
    profiles: Sequence[ColumnProfile],
    unavailable: str | None,
    annotations: TableAnnotation | None = None,
) -> PageSection:
    rows = _ColumnRows(page, dataset, {profile.path: profile for profile in profiles}, annotations)
    head = tag("div.head", [tag("span", title) for title in _TITLES], aria_hidden="true")
    body = (
        unavailable and notice(unavailable),
        tag("div.card.columns", head, rows.of(columns, ()), no_match("column")),
    )
    note = None if dataset in page.site.entries else "as last logged"
    return PageSection("columns", "Columns", body, note, tools=filter_box("columns"))


class _ColumnRows:
    def __init__(
        self, page: Page, dataset: str, profiles: Mapping[FieldPath, ColumnProfile], annotations: TableAnnotation | None
    ) -> None:
        self._page, self._annotations = page, annotations.columns if annotations else {}
        self._dataset, self._profiles, self._trend = dataset, profiles, page.site.trend_of(dataset)
        self._is_sample = bool((entry := page.site.entries.get(dataset)) and entry.sampled_rows is not None)
        self._findings: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in page.site.findings.of(dataset):
            for name in finding.columns if finding.table == dataset else ():
                self._findings[name].append(finding)
        self._is_large = sum(1 for _ in with_paths(profiles.values())) > _MAX_BUILT_AT_ONCE
        self._key_badges: defaultdict[str, list[Html]] = defaultdict(list)
        self._related: defaultdict[str, defaultdict[str, list[Html]]] = defaultdict(lambda: defaultdict(list))
        links = page.site.links[dataset]
        for name in links.primary_key:
            self._key_badges[name].append(badge("primary key", "key"))
        for key in links.outgoing:
            for name, theirs in zip(key.columns, key.parent_columns, strict=True):
                self._key_badges[name].append(badge(f"→ {key.parent_table}", "link", "Foreign key"))
                self._related[name]["Refers to"].append(page.dataset_link(key.parent_table, theirs))
        for key in links.incoming:
            for name, theirs in zip(key.parent_columns, key.columns, strict=True):
                self._related[name]["Referred to by"].append(page.dataset_link(key.table, theirs))
        for source in page.site.datasets[dataset].column_lineage if dataset in page.site.datasets else ():
            link = page.dataset_link(source.source_dataset, source.source_column)
            self._related[source.column][DERIVATIONS[source.kind].capitalize()].append(link)
        for target, source in page.site.derived[dataset]:
            if source.kind != "indirect":
                self._related[source.source_column]["Goes into"].append(page.dataset_link(target, source.column))

    def of(self, columns: Iterable[Column], parents: FieldPath) -> Iterator[Html]:
        for column in columns:
            path = (*parents, column.name)
            profile = self._profiles.get(path) or ColumnProfile(".".join(path), path, "")
            name = tag("b", column.name if column.name.strip() == column.name != "" else visible(column.name))
            if column.data_type == "STRUCT" and column.children:
                yield self._struct(name, column, profile)
                continue
            yield self._row(name, column, profile)
            if profile.inside:
                yield self._paths(profile)

    def _row(self, name: Html, column: Column, profile: ColumnProfile) -> Html:
        values, unit = ValueFormat(profile, column.data_type), unit_of(profile, self._is_sample)
        figures = statistics(column, profile, values, unit, self._trend)
        links = self._links(profile), column_lineage_links(self._page, self._dataset, profile)
        detail = tag("div.detail", self._remarks(column, profile), figures, links)
        return tag(
            f"details.{_KINDS.get(column.data_type, 'nested')}",
            self._summary(name, column, profile, values, unit),
            deferred(detail) if self._is_large else detail,
            id=column_id(profile.name),
        )

    def _struct(self, name: Html, column: Column, profile: ColumnProfile) -> Html:
        fields = [".".join((*profile.path, *path_of(path))) for path in column_paths(column.children or ())]
        remarks = [*filter(None, self._remarks(column, profile))]
        return tag(
            "details.nested",
            self._summary(name, column, profile, ValueFormat(profile), unit_of(profile, self._is_sample)),
            tag("div.fields", remarks and tag("div.detail", remarks), self.of(column.children or (), profile.path)),
            id=column_id(profile.name),
            open=self._starts_open(fields),
        )

    def _paths(self, outer: ColumnProfile) -> Html:
        """The paths within a column follow its row, so that they show while it is closed. Many are folded."""
        paths = list(outer.inner_paths())
        rows: list[Content] = []
        for path in paths:
            data_type = re.split(r"\W", path.data_type)[0].upper().removesuffix("_NTZ")
            said = self._annotation(path)
            description = plain_text(said.description) if said and said.description else None
            column = Column(path.name, data_type, path_type(path), True, 0, description=description)
            rows.append(self._row(_path_name(path), column, path))
        if left := [tag("p.whole.muted", sentence) for sentence in paths_left_out([outer, *paths])]:
            rows.append(tag("div.detail", left))
        if self._starts_open([path.name for path in paths]):
            return tag("div.fields", rows)
        personal = sum(path.personal for path in paths)
        title = tag("span", f"{counted(len(paths), 'path')} in {outer.name}")
        summary = tag("summary", title, tag("span", personal > 0 and badge(f"{personal:,} personal", "private")))
        return tag("div.fields", tag("details.folded", summary, rows))

    def _starts_open(self, inner_names: Sequence[str]) -> bool:
        return len(inner_names) <= _MAX_UNFOLDED or not self._findings.keys().isdisjoint(inner_names)

    def _annotation(self, profile: ColumnProfile) -> Annotation | None:
        if not self._annotations:
            return None
        return self._annotations.get(as_in_schema(profile.name)) or self._annotations.get(profile.name)

    def _summary(self, name: Html, column: Column, profile: ColumnProfile, values: ValueFormat, unit: str) -> Html:
        note, findings = column_note(column), self._findings.get(profile.name)
        label = tag(
            "span.name",
            name,
            _findings_badge(findings) if findings else None,
            self._key_badges.get(profile.name),
            _flag_badges(column.partitioned, column.nullable, profile.personal),
            note and tag("span.note.long" if _is_long(note) else "span.note", note),
            profile.personal and profile.reason and tag("span.note", f"Personal because {profile.reason}."),
            _presence(profile),
        )
        kind = "struct" if column.data_type == "STRUCT" else escape(column.data_type_display)
        return Html(
            f'<summary>{label}<code>{kind}</code><span class="shape">{shape_cell(profile)}</span>'
            f"{tag('span.glance', values_cell(column, profile, values))}"
            f'<span class="distinct">{count(profile.distinct_count)}</span>{nulls_cell(profile, unit)}</summary>'
        )

    def _remarks(self, column: Column, profile: ColumnProfile) -> Iterator[Content]:
        for finding in self._findings.get(profile.name, ()):
            link = tag("a", "See the finding", href="#findings")
            yield notice((finding.message, " ", link), f"whole.{tone_of(finding)}")
        said, note = self._annotation(profile), column_note(column)
        if _is_long(note) and not (said and said.description and has_markup(said.description)):
            yield tag("p.whole.comment", note, tabindex=0)
        yield column_annotation(self._page, said)

    def _links(self, profile: ColumnProfile) -> Html | None:
        if not (related := self._related.get(profile.name)):
            return None
        return pairs("dl.facts.whole", [(label, _first_links(links)) for label, links in related.items()])


def _path_name(path: PathProfile) -> Html:
    """The last step stands out, and a long path breaks between its steps."""
    own = re.search(r"(?:`[^`]*`|[^.`])*$", path.name)
    start = own.start() if own else 0
    steps = Html(escape(path.name[:start]).replace(".", ".<wbr>"))
    return tag("b", steps and tag("span.muted", steps), path.name[start:])


def _is_long(note: str) -> bool:
    return len(note) > _LONGEST_NOTE


def _findings_badge(findings: Sequence[Finding]) -> Html:
    """Errors come first."""
    title = "\n".join(finding.message for finding in findings)
    return badge(counted(len(findings), "finding"), f"{tone_of(findings[0])}.finding", title)


@cache
def _flag_badges(partitioned: bool, nullable: bool, personal: bool) -> Html:
    return joined(
        [
            partitioned and badge("partition"),
            not nullable and badge("required"),
            personal and badge("personal", "private"),
        ]
    )


def _presence(profile: ColumnProfile) -> Html | None:
    """A key that every object has needs no remark."""
    is_optional = isinstance(profile, PathProfile) and (profile.present_count or 0) < (profile.object_count or 0)
    return tag("span.note", f"Present {dict(path_facts(profile))['Present']}") if is_optional else None


def _first_links(links: Sequence[Html]) -> Html:
    more = len(links) - _LINKS_SHOWN
    return joined([*links[:_LINKS_SHOWN], more > 0 and f"and {more:,} more"], ", ")
