"""What of a catalog can be found, on its pages and by `lakelore search`: only what the pages show."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from lakelore.model.annotations import Annotation, TableAnnotation, Term
from lakelore.model.documents import Catalog, CatalogEntry, TableDoc
from lakelore.model.paths import as_in_schema
from lakelore.model.schema import Column, column_paths
from lakelore.model.search import MatchKind
from lakelore.model.statistics import ColumnProfile
from lakelore.model.tracking import Dataset, Lineage
from lakelore.render.descriptions import plain_text, summary_of
from lakelore.render.wording.tables import column_note, common_values

_NOTHING_SAID = TableAnnotation()


class Subject(msgspec.Struct, frozen=True, array_like=True):
    """A table, a job, or anything else that is listed under its own full name. A column is not one, but lies in one."""

    kind: MatchKind
    name: str
    error: str | None = None
    """For a table, why the last run could not read it."""


class Entry(msgspec.Struct, frozen=True, gc=False):
    """Something that can be found, by the words of its name, parent, description, labels and values."""

    kind: MatchKind
    subject: Subject
    name: str
    parent: str = ""
    """A table's group, or a column's table."""
    description: str = ""
    labels: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    type: str | None = None
    deprecated: bool = False


def catalog_entries(
    catalog: Catalog, docs: Mapping[str, TableDoc], glossary: Iterable[Term], lineage: Lineage | None
) -> Iterator[Entry]:
    """Larger tables come first, since they are more often the ones meant. A table without a document has no columns."""
    for table in sorted(catalog.tables, key=lambda table: -(table.row_count or 0)):
        yield from _table_entries(table, docs.get(table.doc_path))
    tables = {table.fully_qualified_name for table in catalog.tables}
    for failure in catalog.failures:
        if failure.fully_qualified_name not in tables:
            tables.add(failure.fully_qualified_name)
            yield _table_entry(failure.fully_qualified_name, failure.parts, failure.error)
    yield from (_subject_entry("term", term.name, term.description) for term in glossary)
    if lineage:
        yield from _pipeline_entries(lineage, tables)


def _table_entries(table: CatalogEntry, doc: TableDoc | None) -> Iterator[Entry]:
    said, error = (doc and doc.annotations) or _NOTHING_SAID, table.out_of_date.cause if table.out_of_date else None
    entry = replace(
        _table_entry(table.fully_qualified_name, table.parts, error),
        description=summary_of(table),
        labels=_labels(table.owner, table.tags, said.terms),
        deprecated=table.deprecated,
    )
    yield entry
    if doc:
        yield from _column_entries(entry, doc.columns, doc.table_profile.column_profile, said.columns)


def _table_entry(name: str, parts: Sequence[str], error: str | None) -> Entry:
    return Entry("table", Subject("table", name, error), parts[-1], ".".join(parts[:-1]))


def _pipeline_entries(lineage: Lineage, tables: Container[str]) -> Iterator[Entry]:
    yield from (_subject_entry("job", job.name, None, job.owner) for job in lineage.jobs)
    for dataset in lineage.datasets:
        if dataset.name not in tables:
            yield from _dataset_entries(dataset)
    for exposure in lineage.exposures:
        entry = _subject_entry("dashboard", exposure.name, exposure.description, exposure.owner)
        yield replace(entry, labels=(f"title: {exposure.label}", *entry.labels)) if exposure.label else entry


def _dataset_entries(dataset: Dataset) -> list[Entry]:
    entry = replace(_subject_entry("dataset", dataset.name, dataset.description, dataset.owner), type=dataset.kind)
    logged, described = dataset.contents, dataset.columns
    columns = list(_column_entries(entry, logged.columns, logged.column_profile, described)) if logged else []
    listed = {column.name for column in columns}
    others = (_column_entry(entry, name, said, _plain(said.description)) for name, said in described.items())
    return [entry, *columns, *(column for column in others if column.name not in listed)]


def _subject_entry(kind: MatchKind, name: str, description: str | None, owner: str | None = None) -> Entry:
    return Entry(kind, Subject(kind, name), name, "", _plain(description), _labels(owner))


def _column_entries(
    table: Entry, columns: Sequence[Column], profiles: Iterable[ColumnProfile], annotations: Mapping[str, Annotation]
) -> Iterator[Entry]:
    by_path = {profile.path: profile for profile in profiles}
    for path in column_paths(columns):
        column, names = path[-1], tuple([each.name for each in path])
        profile = by_path.get(names)
        name = profile.name if profile else ".".join(names)
        said = annotations.get(name, _NOTHING_SAID)
        # A table's own comment is text, and never Markdown.
        description = plain_text(said.description) if said.description else column.description
        unlabelled = {key: value for key, value in column.tags.items() if key not in said.tags}
        note = column_note(replace(column, description=description, tags=unlabelled))
        yield _column_entry(table, name, said, note, column.data_type_display, profile)
        for inner in profile.inner_paths() if profile else ():
            said = annotations.get(as_in_schema(inner.name)) or annotations.get(inner.name, _NOTHING_SAID)
            yield _column_entry(table, inner.name, said, _plain(said.description), inner.data_type, inner)


def _column_entry(
    table: Entry,
    name: str,
    said: Annotation,
    note: str,
    data_type: str | None = None,
    profile: ColumnProfile | None = None,
) -> Entry:
    labels = () if said is _NOTHING_SAID else _labels(said.owner, said.tags, said.terms)
    values, deprecated = _shown_values(profile), table.deprecated or bool(said.deprecated)
    return Entry("column", table.subject, name, table.subject.name, note, labels, values, data_type, deprecated)


def _shown_values(profile: ColumnProfile | None) -> tuple[str, ...]:
    # A word in a JSON document is found at its path.
    if not profile or not profile.top_values or any(profile.inner_paths()):
        return ()
    return tuple([top.value for top in common_values(profile) if isinstance(top.value, str)])


def _labels(owner: str | None, tags: Iterable[str] = (), terms: Iterable[str] = ()) -> tuple[str, ...]:
    owners = [f"owner: {owner}"] if owner else []
    return *owners, *(f"tag: {tag}" for tag in tags), *(f"glossary: {term}" for term in terms)


def _plain(markdown: str | None) -> str:
    return plain_text(markdown) if markdown else ""
