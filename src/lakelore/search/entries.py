"""What of a catalog can be found, on its pages and by `lakelore search`: only what the pages show."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from lakelore.model.annotations import Annotation, TableAnnotation, Term
from lakelore.model.documents import Catalog, CatalogEntry, TableDoc
from lakelore.model.paths import as_in_schema
from lakelore.model.schema import Column, column_paths
from lakelore.model.search import Match
from lakelore.model.statistics import ColumnProfile
from lakelore.model.tracking import Dataset, Lineage
from lakelore.render.descriptions import plain_text, summary_of
from lakelore.render.wording.tables import column_note

_NOTHING_SAID = TableAnnotation()


class Entry(NamedTuple):
    """Something that can be found. Its `match` has all of its labels and shown values."""

    match: Match
    name: str
    parent: str = ""
    """A table's group, or a column's table."""


def catalog_entries(
    catalog: Catalog, docs: Mapping[str, TableDoc], glossary: Iterable[Term], lineage: Lineage | None
) -> list[Entry]:
    """Returns the entries in the order that breaks ties: deprecated ones last, then short names and large tables first.

    `docs` are by path. A table without one is listed without its columns.
    """
    entries: list[Entry] = []
    for table in sorted(catalog.tables, key=lambda table: -(table.row_count or 0)):
        entries += _table_entries(table, docs.get(table.doc_path))
    entries += _unread_tables(catalog)
    entries += (_named(Match("term", term.name, description=_plain(term.description))) for term in glossary)
    if lineage:
        entries += _pipeline_entries(lineage, {entry.match.name for entry in entries if entry.match.kind == "table"})
    return sorted(entries, key=lambda entry: (entry.match.deprecated, len(entry.name)))


def synonyms_of(glossary: Iterable[Term]) -> list[tuple[str, ...]]:
    """Returns the groups of phrases that stand for each other."""
    return [(term.name, *term.synonyms) for term in glossary if term.synonyms]


def _table_entries(table: CatalogEntry, doc: TableDoc | None) -> Iterator[Entry]:
    name, said = table.fully_qualified_name, (doc and doc.annotations) or _NOTHING_SAID
    match = Match(
        "table",
        name,
        description=summary_of(table) or None,
        deprecated=table.deprecated,
        labels=_labels(table.owner, table.tags, said.terms),
        error=table.out_of_date.cause if table.out_of_date else None,
    )
    yield _table_entry(match, table.parts[-1])
    if doc:
        yield from _column_entries(match, doc.columns, doc.table_profile.column_profile, said.columns)


def _unread_tables(catalog: Catalog) -> Iterator[Entry]:
    known = {table.fully_qualified_name for table in catalog.tables}
    for failure in catalog.failures:
        if (name := failure.fully_qualified_name) not in known:
            yield _table_entry(Match("table", name, error=failure.error), failure.parts[-1])


def _table_entry(match: Match, own_name: str) -> Entry:
    return Entry(match, own_name, match.name.removesuffix(own_name))


def _pipeline_entries(lineage: Lineage, tables: Container[str]) -> Iterator[Entry]:
    yield from (_named(Match("job", job.name, labels=_labels(job.owner))) for job in lineage.jobs)
    for dataset in lineage.datasets:
        if dataset.name not in tables:
            yield from _dataset_entries(dataset)
    for each in lineage.exposures:
        labels = (*([f"title: {each.label}"] if each.label else ()), *_labels(each.owner))
        yield _named(Match("dashboard", each.name, description=_plain(each.description), labels=labels))


def _dataset_entries(dataset: Dataset) -> Iterator[Entry]:
    match = Match(
        "dataset", dataset.name, None, dataset.kind, _plain(dataset.description), labels=_labels(dataset.owner)
    )
    yield _named(match)
    logged = dataset.contents
    columns = list(_column_entries(match, logged.columns, logged.column_profile, dataset.columns)) if logged else []
    yield from columns
    listed = {column.name for column in columns}
    for name, said in dataset.columns.items():
        if name not in listed:
            yield _column_entry(match, name, said, None, _plain(said.description), None)


def _column_entries(
    table: Match, columns: Sequence[Column], profiles: Iterable[ColumnProfile], annotations: Mapping[str, Annotation]
) -> Iterator[Entry]:
    by_path = {profile.path: profile for profile in profiles}
    for path in column_paths(columns):
        column, names = path[-1], tuple(each.name for each in path)
        profile = by_path.get(names)
        name = profile.name if profile else ".".join(names)
        said = annotations.get(name, _NOTHING_SAID)
        # A table's own comment is text, and never Markdown.
        note = column_note(replace(column, description=plain_text(said.description)) if said.description else column)
        yield _column_entry(table, name, said, column.data_type_display, note or None, profile)
        for inner in profile.inner_paths() if profile else ():
            said = annotations.get(as_in_schema(inner.name)) or annotations.get(inner.name, _NOTHING_SAID)
            yield _column_entry(table, inner.name, said, inner.data_type, _plain(said.description), inner)


def _column_entry(
    table: Match, name: str, said: Annotation, data_type: str | None, note: str | None, profile: ColumnProfile | None
) -> Entry:
    labels = () if said is _NOTHING_SAID else _labels(said.owner, said.tags, said.terms)
    deprecated = table.deprecated or bool(said.deprecated)
    match = Match("column", table.name, name, data_type, note, _shown_values(profile), deprecated, labels)
    return Entry(match, name, table.name)


def _shown_values(profile: ColumnProfile | None) -> tuple[str, ...]:
    # A word in a JSON document is found at its path.
    if not profile or not profile.top_values or any(profile.inner_paths()):
        return ()
    return tuple([top.value for top in profile.top_values if isinstance(top.value, str)])


def _labels(owner: str | None, tags: Iterable[str] = (), terms: Iterable[str] = ()) -> tuple[str, ...]:
    owners = [f"owner: {owner}"] if owner else []
    return *owners, *(f"tag: {tag}" for tag in tags), *(f"glossary: {term}" for term in terms)


def _named(match: Match) -> Entry:
    return Entry(match, match.name)


def _plain(markdown: str | None) -> str | None:
    return plain_text(markdown) if markdown else None
