"""What HTML and Markdown both say about jobs and datasets."""

from collections.abc import Mapping
from datetime import datetime

from lakelore.model.tracking import Dataset, Edge, Job, Lineage, Operation, Run
from lakelore.render.wording.figures import UNKNOWN, counted, duration, shortened

DERIVATIONS = {"copied": "copied from", "computed": "computed from", "indirect": "has its rows chosen by"}
CLAUSES = {
    "filter": "is filtered by",
    "join": "is joined on",
    "group": "is grouped by",
    "sort": "is sorted by",
    "mention": "has a query that names",
}
ORIGINS = {"tracked": "from a tracked run", "openlineage": "from OpenLineage", "dbt": "from dbt"}
AFFECTED_NAMED = 20
MAY_DEPEND = "“May depend” means that some step on the path is inferred, or known only between tables."
PIPELINES = "What jobs and dbt models read and write."


def dataset_note(dataset: Dataset) -> str:
    if dataset.kind:
        return f"A {dataset.kind} that is no table of the catalog."
    where = "A table of the lake that could not be catalogued" if dataset.in_lake else "A dataset outside the lake"
    return f"{where}. All that is known of it is what pipelines have logged."


def edge_origin(edge: Edge) -> str:
    return f"inferred {ORIGINS[edge.origin]}" if edge.is_inferred else ORIGINS[edge.origin]


def elapsed(span: Operation | Run) -> str:
    if not span.ended_at:
        return UNKNOWN
    seconds = (datetime.fromisoformat(span.ended_at) - datetime.fromisoformat(span.started_at)).total_seconds()
    return f"{max(seconds, 0) * 1000:.0f} ms" if seconds < 0.95 else duration(seconds)


def is_failing(job: Job) -> bool:
    return bool(job.runs) and job.runs[0].status == "failed"


def unreported_note(why: str) -> str:
    return f"The last run failed. That is no open finding, as it is {why}."


def affected_summary(datasets: int, dashboards: int) -> str:
    boards = f" and {counted(dashboards, 'dashboard')}" if dashboards else ""
    cut = f" The nearest {AFFECTED_NAMED} are named." if max(datasets, dashboards) > AFFECTED_NAMED else ""
    return f"{counted(datasets, 'dataset')}{boards} may be out of date.{cut}"


def latest_of(shown: int, total: int, noun: str) -> str:
    return counted(shown, noun) if shown >= total else f"the last {shown:,} of {counted(total, noun)}"


def omissions(lineage: Lineage) -> str:
    numbers = ((lineage.omitted_jobs, "job"), (lineage.omitted_datasets, "dataset"), (lineage.omitted_edges, "link"))
    left_out = ", ".join(counted(number, noun) for number, noun in numbers if number)
    return f"Left out, as they were used longest ago: {left_out}." if left_out else ""


def operation_details(operation: Operation, datasets: Mapping[str, Dataset]) -> str:
    """Returns the part of the dataset that was touched, and the error, if any."""
    dataset = datasets.get(operation.dataset)
    part = operation.path.removeprefix(dataset.uri if dataset else operation.dataset).lstrip("/")
    return "; ".join(filter(None, (part, shortened(operation.error or "", 400))))


def run_summary(run: Run) -> str:
    touched = len({operation.dataset for operation in run.operations})
    parts = []
    if run.ended_at:
        parts.append(f"took {elapsed(run)}")
    if touched:
        parts.append(counted(touched, "dataset"))
    if not run.error and (failures := failed_operations(run)):
        parts.append(failures)
    return ", ".join(parts)


def failed_operations(run: Run) -> str:
    failed = sum(operation.status == "failed" for operation in run.operations)
    return f"{counted(failed, 'operation')} failed" if failed else ""
