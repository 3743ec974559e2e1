"""Lays what the sources say over the tables' documents."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from lakelore.annotations.names import ColumnNames, Warn, warn_of_first
from lakelore.annotations.statements import Statement, merged, merged_tables, weakest_first
from lakelore.config.problems import nearest
from lakelore.model.annotations import (
    Annotation,
    ContractUse,
    Origin,
    OwnColumn,
    OwnMetadata,
    TableAnnotation,
    Unmatched,
    with_notes,
)
from lakelore.model.documents import ColumnRule, TableDoc
from lakelore.model.keys import DeclaredKeys
from lakelore.model.schema import Column, column_paths, path_of
from lakelore.output.built_files import digest
from lakelore.privacy.gate import Gate
from lakelore.version import __version__

_NOTHING = Annotation()


class Annotator:
    def __init__(self, statements: Iterable[Statement] = ()) -> None:
        self._statements, self._gate = weakest_first(statements), Gate()
        self._by_table: defaultdict[str, list[Statement]] = defaultdict(list)
        for statement in self._statements:
            for table in statement.tables:
                self._by_table[table].append(statement)

    def personal_marks(self) -> dict[str, tuple[ColumnRule, ...]]:
        """Returns the marks of each table. They decide what a scan may keep, so they are needed before it."""

        def marks(statement: Statement) -> Iterator[ColumnRule]:
            for name, said in {"*": statement.annotation, **statement.annotation.columns}.items():
                if said.personal:
                    yield ColumnRule(name, True, origin=statement.origin)

        found = {table: [rule for each in said for rule in marks(each)] for table, said in self._by_table.items()}
        return {table: tuple(dict.fromkeys(rules)) for table, rules in found.items() if rules}

    def marks_to_keep(self, tables: Container[str]) -> dict[Origin, dict[str, list[str]]]:
        kept: defaultdict[Origin, dict[str, list[str]]] = defaultdict(dict)
        for table, rules in sorted(self.personal_marks().items()):
            for rule in rules:
                if table in tables:
                    kept[rule.origin].setdefault(table, []).append(rule.columns)
        return dict(kept)

    def declared_keys(self, table: str, columns: Iterable[Column], own: DeclaredKeys) -> DeclaredKeys:
        """For a table that has no document. `own` are those in its metadata."""
        return _keys_over(own, _resolved(self._by_table.get(table, ()), ColumnNames(columns)))

    def contracts(self) -> dict[str, tuple[ContractUse, ...]]:
        found = {
            name: [use for each in said for use in each.annotation.contracts] for name, said in self._by_table.items()
        }
        return {name: tuple(map(self._gate.admit, dict.fromkeys(uses))) for name, uses in found.items() if uses}

    def annotated(self, doc: TableDoc) -> TableDoc:
        """The document may be a stored one, with the annotations of an earlier run."""
        statements = [each for each in self._by_table.get(doc.fully_qualified_name, ()) if not each.is_inferred]
        if not statements:
            return _without_annotations(doc)
        inputs = digest(__version__, [(each.origin, each.annotation) for each in statements])
        if doc.own_metadata and doc.own_metadata.inputs == inputs:
            return doc
        said = self._gate.admit(_resolved(statements, _names_in(doc)))
        return _laid_over(_without_annotations(doc), said, inputs)

    def check_columns(self, docs: Mapping[str, TableDoc], warn: Warn) -> list[Unmatched]:
        """Reports the annotations that name no column of any of their tables. `docs` are by name."""
        names: dict[str, ColumnNames] = {}
        missing: list[tuple[Statement, str, list[ColumnNames]]] = []
        for statement in self._statements:
            tables = [table for table in statement.tables if table in docs and docs[table].columns]
            if tables and statement.annotation.columns and not statement.is_inferred:
                names |= {table: _names_in(docs[table]) for table in tables if table not in names}
                known = [names[table] for table in tables]
                columns = statement.annotation.columns
                missing += [(statement, c, known) for c in columns if not any(each.matching(c) for each in known)]
        warn_of_first([partial(_no_column, *each) for each in reversed(missing)], warn, "columns")
        return [
            Unmatched(each.origin, f"{each.source}: {column}", f"{each.tables[0]} has no such column.")
            for each, column, _ in missing
            if each.origin != "settings"
        ]


def _names_in(doc: TableDoc) -> ColumnNames:
    return ColumnNames(doc.columns, doc.table_profile.column_profile)


def _without_annotations(doc: TableDoc) -> TableDoc:
    if not (own := doc.own_metadata):
        return doc
    return replace(
        doc,
        description=own.description,
        owner=own.owner,
        declared_primary_key=own.primary_key,
        declared_foreign_keys=own.foreign_keys,
        columns=with_notes(doc.columns, own.columns),
        annotations=None,
        own_metadata=None,
    )


def _resolved(statements: Sequence[Statement], names: ColumnNames) -> TableAnnotation:
    """Merges the statements, with columns as the table spells them. A key whose columns it lacks is left out."""
    by_column: defaultdict[str, list[Annotation]] = defaultdict(list)
    for statement in statements:
        for glob, said in statement.annotation.columns.items():
            for name in names.matching(glob):
                by_column[name].append(said)
    # Whether a column is personal is in its profile, where all the evidence has been weighed.
    columns = {name: replace(merged(said), personal=None) for name, said in by_column.items()}
    table = merged_tables([statement.annotation for statement in statements])
    foreign_keys = (replace(key, columns=names.spelled(key.columns)) for key in table.foreign_keys)
    return replace(
        table,
        personal=None,
        columns={name: said for name, said in columns.items() if said != _NOTHING},
        primary_key=names.spelled(table.primary_key),
        unique_keys=tuple(filter(None, map(names.spelled, table.unique_keys))),
        foreign_keys=tuple(key for key in foreign_keys if key.columns),
        origins=tuple(dict.fromkeys(statement.origin for statement in statements)),
    )


def _laid_over(doc: TableDoc, said: TableAnnotation, inputs: str) -> TableDoc:
    own, notes = {}, {}
    for path in column_paths(doc.columns, into_collections=True) if said.columns else ():
        column, name = path[-1], ".".join(path_of(path))
        if (about := said.columns.get(name)) and (about.description or about.tags):
            own[name] = OwnColumn(column.description, column.tags)
            notes[name] = OwnColumn(
                about.description or column.description, column.tags | dict.fromkeys(about.tags, True)
            )
    keys = _keys_over(DeclaredKeys(doc.declared_primary_key, doc.declared_foreign_keys), said)
    return replace(
        doc,
        description=said.description or doc.description,
        owner=said.owner or doc.owner,
        declared_primary_key=list(keys.primary),
        declared_foreign_keys=list(keys.foreign),
        columns=with_notes(doc.columns, notes),
        annotations=said,
        own_metadata=OwnMetadata(
            description=doc.description,
            owner=doc.owner,
            primary_key=doc.declared_primary_key,
            foreign_keys=doc.declared_foreign_keys,
            columns=own,
            inputs=inputs,
        ),
    )


def _keys_over(own: DeclaredKeys, said: TableAnnotation) -> DeclaredKeys:
    taken = {frozenset(key.columns) for key in said.foreign_keys}
    kept = (key for key in own.foreign if frozenset(key.columns) not in taken)
    return DeclaredKeys(said.primary_key or own.primary, [*said.foreign_keys, *kept])


def _no_column(statement: Statement, column: str, known: Sequence[ColumnNames]) -> str:
    hint = nearest(column, (name for each in known for name in each.names))
    if statement.origin == "settings":
        return f"{statement.source} has no column {column}.{hint}"
    return f"{statement.source} names the column {column}, which {statement.tables[0]} does not have.{hint}"
