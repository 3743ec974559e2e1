"""What one run takes from dbt's manifests."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from msgspec.structs import asdict, replace

from lakelore.annotations.dbt.descriptions import annotation_of, column_annotations, is_marked_whole
from lakelore.annotations.dbt.keys import KeyReader, Keys
from lakelore.annotations.dbt.lineage import dbt_lineage
from lakelore.annotations.dbt.manifest import Node, read_manifest
from lakelore.annotations.dbt.matching import match_nodes
from lakelore.annotations.dbt.personal import Marked, spread_marks
from lakelore.annotations.dbt.tracing import ModelGraph, ModelTracer, TableColumns
from lakelore.annotations.names import Warn
from lakelore.annotations.statements import Statement
from lakelore.config.problems import nearest
from lakelore.errors import LakeloreError
from lakelore.lineage.lake_index import LakeIndex
from lakelore.model.annotations import Annotation, TableAnnotation, Unmatched
from lakelore.model.documents import TableDoc
from lakelore.model.tracking import Lineage, Traces
from lakelore.render.wording.figures import counted
from lakelore.sources.naming import NamedTable
from lakelore.storage.locator import Locator

_NAMED_IN_A_WARNING = 5
# Finding the nearest name takes a pass over all names.
_WITH_NEAREST_NAME = 20
_PERSONAL = Annotation(personal=True)


class DbtProjects:
    def __init__(self, paths: Sequence[str], locator: Locator, tables: Sequence[NamedTable], earlier: Traces) -> None:
        manifests = [read_manifest(path, locator) for path in paths]
        self._manifests, self._tables = manifests, {table.qualified_name: table for table in tables}
        self._lake = LakeIndex((table.qualified_name, table.found.uri) for table in tables)
        self._matches = match_nodes(manifests, self._lake)
        self._graph = graph = ModelGraph(manifests, self._matches.tables, self._lake)
        self._said = {id: annotation_of(node, graph.manifests[id].groups) for id, node in graph.nodes.items()}
        self._columns = {id: column_annotations(node) for id, node in graph.nodes.items()}
        self.traces = earlier

    @property
    def aliases(self) -> dict[str, str]:
        """The datasets that dbt's names and locations stand for, by those in lower case. Other tools use them too."""
        datasets = self._graph.datasets
        nodes = sorted(self._graph.nodes.values(), key=lambda node: not node.is_ephemeral)  # A stored one wins.
        names = {".".join(node.parts).lower(): datasets[node.unique_id] for node in nodes}
        return names | {place.lower(): datasets[id] for id, place in self._matches.locations.items()}

    def statements(self, may_trace: bool) -> Iterator[Statement]:
        """A table may be both a source and a model. The model, which makes it, has the last word."""
        keys: dict[str, Keys] = {}
        for manifest in self._manifests:
            keys |= KeyReader(manifest, self._matches.tables).keys
        for id, table in sorted(self._matches.tables.items(), key=lambda item: not item[0].startswith("source.")):
            own = keys.get(id, Keys())
            annotation = TableAnnotation(
                **asdict(replace(self._said[id], personal=self._is_personal_whole(id))),
                columns=self._columns[id],
                primary_key=own.primary,
                unique_keys=tuple(key for key in dict.fromkeys(own.unique) if key != own.primary),
                foreign_keys=tuple(dict.fromkeys(own.foreign)),
            )
            yield Statement("dbt", _called(self._graph.nodes[id]), [table], annotation)
        yield from self._marks_elsewhere(may_trace)

    def personal_by_place(self) -> Iterator[tuple[str, list[str]]]:
        """Yields each relation's name and location, with its personal columns. No SQL is traced."""
        by_dataset = defaultdict(list)
        for dataset, column in spread_marks(self._marked(), self._graph, self.traces):
            by_dataset[dataset].append(column)
        for id, node in self._graph.nodes.items():
            columns = ["*"] if self._is_personal_whole(id) else by_dataset[self._graph.datasets[id]]
            yield from ((place, columns) for place in (node.own_name, self._matches.locations.get(id)) if place)

    def unmatched(self, warn: Warn) -> list[Unmatched]:
        nodes = [node for id, node in self._graph.nodes.items() if id not in self._matches.tables]
        # A view has no files, so it is less of a surprise.
        nodes = sorted(
            (node for node in nodes if not node.is_ephemeral), key=lambda n: n.settings.materialized == "view"
        )
        if nodes:
            names = _first_of([".".join(filter(None, (node.source_name, node.name))) for node in nodes])
            total = f"{len(nodes):,} of dbt's {counted(len(self._graph.nodes), 'relation')}"
            warn(f"No table was matched to {total}: {names}. annotations.json lists them with the reason.")
        return [
            Unmatched("dbt", node.unique_id, self._why(node, at < _WITH_NEAREST_NAME)) for at, node in enumerate(nodes)
        ]

    def lineage(self, docs: Mapping[str, TableDoc], warn: Warn) -> Lineage:
        """`docs` are by name."""
        self._trace(lambda name: [column.name for column in docs[name].columns] or None if name in docs else None)
        notes = {id: trace.note for id, trace in self.traces.models.items() if trace.note}
        if notes:
            names = _first_of([self._graph.nodes[id].name for id in notes])
            usual = Counter(notes.values()).most_common(1)[0][0]
            example = next(self._graph.nodes[id].name for id, note in notes.items() if note == usual)
            models = counted(len(notes), "dbt model")
            warn(f"Column lineage is missing or partial for {models}: {names}. Of {example}: {usual}")
        return dbt_lineage(self._manifests, self._graph, self.traces, self._said, self._columns)

    def _trace(self, columns_of: TableColumns) -> None:
        self.traces = ModelTracer(self._graph, self.traces, cache(columns_of)).trace_all()

    def _is_personal_whole(self, id: str) -> bool | None:
        """A node that says it has personal data, but not where, could have it anywhere."""
        says_where = any(column.personal for column in self._columns[id].values())
        return (not says_where and is_marked_whole(self._graph.nodes[id])) or None

    def _marked(self) -> set[Marked]:
        datasets, candidates = self._graph.datasets, self._matches.candidates
        return {
            (dataset, name.lower())
            for id, columns in self._columns.items()
            for name, column in columns.items()
            if column.personal
            for dataset in (datasets[id], *candidates.get(id, ()))
        }

    def _marks_elsewhere(self, may_trace: bool) -> Iterator[Statement]:
        """Yields the marks for the tables that hold a marked column's values, or that could be the marked one."""
        marked, candidates = self._marked(), self._matches.candidates
        for id in filter(self._is_personal_whole, candidates):
            yield Statement("dbt", "", candidates[id], TableAnnotation(personal=True), is_inferred=True)
        if not marked:
            return
        if may_trace:
            self._trace(self._columns_before_the_scan(marked))
        by_table: defaultdict[str, dict[str, Annotation]] = defaultdict(dict)
        for dataset, column in sorted(spread_marks(marked, self._graph, self.traces)):
            by_table[dataset][column] = _PERSONAL
        for table in by_table.keys() & self._tables:
            yield Statement("dbt", "", [table], TableAnnotation(columns=by_table[table]), is_inferred=True)

    def _columns_before_the_scan(self, marked: set[Marked]) -> TableColumns:
        """A table is opened only if the last run did not see it, or saw it without a column that is marked now."""
        seen = {table: {name.lower() for name in names} for table, names in self.traces.columns.items()}
        stale = {table for table, column in marked if column.partition(".")[0] not in seen.get(table, ())}
        earlier = self.traces.columns

        def columns_of(name: str) -> Sequence[str] | None:
            if name not in self._tables:
                return None
            if name in earlier and name not in stale:
                return earlier[name]
            try:
                return list(self._tables[name].found.open().read_snapshot().schema.names)
            except LakeloreError:
                return earlier.get(name)  # The scan will report it.

        return columns_of

    def _why(self, node: Node, with_nearest: bool) -> str:
        if tables := self._matches.candidates.get(node.unique_id):
            rival = "" if len(tables) > 1 else ", but so could another of dbt's relations"
            return f"It could be {' or '.join(tables[:_NAMED_IN_A_WARNING])}{rival}. Give it a location in its meta."
        place = "at its location or " if node.unique_id in self._matches.locations else ""
        missing = f"No table is {place}named {'.'.join(node.parts[-2:])}."
        if node.settings.materialized == "view":
            return f"It is a view. {missing}"
        return missing + (nearest(".".join(node.parts[-2:]), self._tables) if with_nearest else "")


def _called(node: Node) -> str:
    return f"dbt's {node.resource_type} {'.'.join(filter(None, (node.source_name, node.name)))}"


def _first_of(names: Sequence[str]) -> str:
    rest = len(names) - _NAMED_IN_A_WARNING
    return ", ".join(names[:_NAMED_IN_A_WARNING]) + (f" and {rest:,} more" if rest > 0 else "")
