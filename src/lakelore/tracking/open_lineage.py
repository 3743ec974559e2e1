"""Sends tracking events to OpenLineage, through its own client."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal

from lakelore.extras import needs_extra
from lakelore.model.events import Event
from lakelore.model.record import Json, from_json, iso_time
from lakelore.model.schema import Column
from lakelore.model.statistics import ColumnProfile
from lakelore.model.tracking import ColumnSource, Contents
from lakelore.run_store.open_lineage_names import INFERRED, identity_of
from lakelore.run_store.stored_names import without_digests
from lakelore.tracking.open_lineage_edges import LiveEdges, Sources, named_inputs
from lakelore.tracking.open_lineage_sender import sender
from lakelore.version import __version__

with needs_extra("openlineage", "Sending events to OPENLINEAGE_URL"):
    from openlineage.client import event_v2
    from openlineage.client.generated import (
        column_lineage_dataset,
        data_quality_metrics_dataset,
        data_quality_metrics_input_dataset,
        error_message_run,
        input_statistics_input_dataset,
        lifecycle_state_change_dataset,
        lineage,
        output_statistics_output_dataset,
        parent_run,
        schema_dataset,
    )
    from openlineage.client.generated.base import (
        DatasetFacet,
        InputDatasetFacet,
        JobFacet,
        OutputDatasetFacet,
        RunFacet,
    )

_PRODUCER = f"urn:lakelore:{__version__}"
_TRANSFORMATIONS = {
    "copied": ("DIRECT", "IDENTITY"),
    "computed": ("DIRECT", "TRANSFORMATION"),
    "indirect": ("INDIRECT", None),
}

_edges = LiveEdges()


def emit(event: Event) -> None:
    sender(os.environ["OPENLINEAGE_URL"], os.getpid()).send(_run_event(event, _edges.add(event)))


def _run_event(event: Event, sources: Mapping[str, Sources]) -> event_v2.RunEvent:
    state, namespace = event_v2.RunState, os.environ.get("OPENLINEAGE_NAMESPACE") or "default"
    ending = {"success": state.COMPLETE, "failed": state.FAIL}.get(event.status or "", state.OTHER)
    facets: dict[str, RunFacet] = {}
    if event.error:
        facets["errorMessage"] = error_message_run.ErrorMessageRunFacet(event.error, "python", producer=_PRODUCER)
    if event.parent_id and event.parent_job:
        parent = parent_run.Run(event.parent_id), parent_run.Job(namespace, event.parent_job)
        facets["parent"] = parent_run.ParentRunFacet(*parent, producer=_PRODUCER)
    touched = event.dataset and event.status == "success"
    named = [event_v2.InputDataset(*identity_of(name)) for name in (touched and named_inputs(event)) or ()]
    return event_v2.RunEvent(
        eventType={"run_started": state.START, "operation": state.RUNNING, "run_ended": ending}[event.event],
        eventTime=iso_time(event.ended_at or event.started_at),
        producer=_PRODUCER,
        run=event_v2.Run(event.run_id, facets),
        job=event_v2.Job(namespace, event.job, _explicit_lineage(sources)),
        inputs=[_input(event)] if touched and event.type == "read" else named,
        outputs=[_output(event)] if touched and event.type != "read" else [],
    )


def _explicit_lineage(sources: Mapping[str, Sources]) -> dict[str, JobFacet]:
    def source(name: str, is_inferred: bool) -> lineage.LineageInput:
        identity = identity_of(name)
        how = [lineage.LineageTransformation("DIRECT", description=INFERRED)] if is_inferred else []
        return lineage.LineageDatasetInput(identity.namespace, identity.name, transformations=how)

    entries: list[lineage.LineageEntry] = []
    for target, each in sources.items():
        namespace, name = identity_of(target)
        entries.append(
            lineage.LineageDatasetEntry(namespace, name, inputs=[source(*it) for it in sorted(each.items())])
        )
    return {"lineage": lineage.LineageJobFacet(entries, producer=_PRODUCER)} if entries else {}


def _input(event: Event) -> event_v2.InputDataset:
    contents = from_json((event.contents or "{}").encode(), Contents)
    namespace, name = identity_of(event.dataset or "")
    input_facets: dict[str, InputDatasetFacet] = {}
    if event.row_count is not None:
        statistics_facet = input_statistics_input_dataset.InputStatisticsInputDatasetFacet
        input_facets["inputStatistics"] = statistics_facet(event.row_count, producer=_PRODUCER)
    if contents.column_profile:
        module = data_quality_metrics_input_dataset
        metrics = {each.name: module.ColumnMetrics(**_metrics(each)) for each in contents.column_profile}
        input_facets["dataQualityMetrics"] = module.DataQualityMetricsInputDatasetFacet(
            metrics, event.row_count, producer=_PRODUCER
        )
    return event_v2.InputDataset(namespace, name, facets=_schema(contents), inputFacets=input_facets)


def _output(event: Event) -> event_v2.OutputDataset:
    contents = from_json((event.contents or "{}").encode(), Contents)
    namespace, name = identity_of(event.dataset or "")
    facets = _schema(contents)
    output_facets: dict[str, OutputDatasetFacet] = {}
    if event.row_count is not None and event.type == "write":
        statistics_facet = output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet
        output_facets["outputStatistics"] = statistics_facet(event.row_count, producer=_PRODUCER)
    if contents.column_profile:
        module = data_quality_metrics_dataset
        metrics = {each.name: module.ColumnMetrics(**_metrics(each)) for each in contents.column_profile}
        facets["dataQualityMetrics"] = module.DataQualityMetricsDatasetFacet(
            metrics, event.row_count, producer=_PRODUCER
        )
    if contents.column_lineage:
        facets["columnLineage"] = _column_lineage(contents.column_lineage)
    if event.type == "delete" and event.path == without_digests(event.dataset or ""):
        change = lifecycle_state_change_dataset
        facets["lifecycleStateChange"] = change.LifecycleStateChangeDatasetFacet(
            change.LifecycleStateChange.DROP, producer=_PRODUCER
        )
    return event_v2.OutputDataset(namespace, name, facets=facets, outputFacets=output_facets)


def _schema(contents: Contents) -> dict[str, DatasetFacet]:
    def field(column: Column) -> schema_dataset.SchemaDatasetFacetFields:
        inner = list(map(field, column.children or ()))
        return schema_dataset.SchemaDatasetFacetFields(
            column.name, column.data_type_display, column.description, fields=inner
        )

    fields = list(map(field, contents.columns))
    return {"schema": schema_dataset.SchemaDatasetFacet(fields, producer=_PRODUCER)} if fields else {}


def _metrics(profile: ColumnProfile) -> Json:
    def number(value: object) -> object:
        if isinstance(value, str | bool):
            return None
        return float(value) if isinstance(value, Decimal) else value

    quartiles = {"0.25": profile.first_quartile, "0.5": profile.median, "0.75": profile.third_quartile}
    return {
        "nullCount": profile.null_count,
        "distinctCount": profile.distinct_count,
        "count": profile.values_count,
        "min": number(profile.min),
        "max": number(profile.max),
        "quantiles": {share: number(value) for share, value in quartiles.items() if number(value) is not None},
    }


def _column_lineage(sources: Sequence[ColumnSource]) -> column_lineage_dataset.ColumnLineageDatasetFacet:
    module, inputs = column_lineage_dataset, defaultdict(list)
    for source in sources:
        how = [module.Transformation(*_TRANSFORMATIONS[source.kind])]
        inputs[source.column].append(module.InputField(*identity_of(source.source_dataset), source.source_column, how))
    fields = {column: module.Fields(each) for column, each in inputs.items()}
    return module.ColumnLineageDatasetFacet(fields, producer=_PRODUCER)
