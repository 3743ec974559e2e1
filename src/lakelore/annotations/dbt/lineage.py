"""The part of the lineage graph that dbt knows."""

from collections.abc import Iterator, Mapping, Sequence

from lakelore.annotations.dbt.descriptions import owner_names
from lakelore.annotations.dbt.manifest import Manifest
from lakelore.annotations.dbt.tracing import ModelGraph
from lakelore.model.annotations import Annotation
from lakelore.model.tracking import ColumnSource, ColumnUse, Dataset, Edge, Exposure, Lineage, Trace, Traces


def dbt_lineage(
    manifests: Sequence[Manifest],
    graph: ModelGraph,
    traces: Traces,
    said: Mapping[str, Annotation],
    columns: Mapping[str, Mapping[str, Annotation]],
) -> Lineage:
    """`said` and `columns` are by node. Several nodes may be one dataset, which `combined` sorts out."""
    datasets, edges = [], []
    for id, node in graph.nodes.items():
        name, trace = graph.datasets[id], traces.models.get(id, Trace())
        sources = {label: graph.dataset_of(label, id) for label in trace.relations}
        read = graph.sources_of(id, trace)
        edges += [Edge(source, name, None, None, "dbt", is_traced) for source, is_traced in read.items()]
        datasets += [Dataset.named(source) for source in read]
        documented = {column.lower() for column in columns[id]}
        undocumented = dict.fromkeys((column for column in trace.columns if column not in documented), _NOTHING)
        datasets.append(
            Dataset.named(
                name,
                column_lineage=[
                    ColumnSource(each.column, sources[each.source_dataset], each.source_column, each.kind)
                    for each in trace.sources
                ],
                column_uses=[
                    ColumnUse(sources[use.source_dataset], use.source_column, use.clause) for use in trace.uses
                ],
                lineage_note=trace.note,
                kind=f"dbt {node.resource_type}",
                description=said[id].description,
                owner=said[id].owner,
                columns={**columns[id], **undocumented},
            )
        )
    exposures = tuple(exposure for manifest in manifests for exposure in _exposures(manifest, graph))
    return Lineage(jobs=[], datasets=datasets, edges=edges, exposures=exposures)


_NOTHING = Annotation()


def _exposures(manifest: Manifest, graph: ModelGraph) -> Iterator[Exposure]:
    for exposure in manifest.exposures:
        # A metric leads to its models.
        ids, seen = list(exposure.parents), set(exposure.parents)
        for id in ids:
            more = [] if id in graph.nodes else [each for each in manifest.parents.get(id, ()) if each not in seen]
            ids += more
            seen.update(more)
        yield Exposure(
            name=exposure.name,
            label=exposure.label,
            kind=exposure.type or "dashboard",
            sources=sorted({graph.datasets[id] for id in ids if id in graph.nodes}),
            owner=", ".join(owner_names(exposure.owner)) or None,
            url=exposure.url,
            description=(exposure.description or "").strip() or None,
        )
