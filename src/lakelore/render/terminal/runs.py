"""Runs as terminal text."""

from collections.abc import Sequence
from datetime import datetime

from lakelore.model.tracking import Operation, Run
from lakelore.render.terminal.text_report import Block, TextReport
from lakelore.render.wording.figures import UNKNOWN, count, counted, duration, moment, shortened
from lakelore.render.wording.lineage import failed_operations
from lakelore.render.wording.values import ValueFormat

_ID_LENGTH = 8


def runs_report(runs: Sequence[Run], total: int, store: str) -> TextReport:
    rows = [
        (
            run.id[:_ID_LENGTH],
            run.name,
            run.status,
            moment(run.started_at),
            _took(run),
            *(count(sum(each.type == kind for each in run.operations)) for kind in ("read", "write")),
            shortened(_one_line(run.error) or failed_operations(run), 60),
        )
        for run in runs
    ]
    header = ("Run", "Job", "Status", "Started", "Took", "Reads", "Writes", "Error")
    notes = []
    if total > len(runs):
        notes.append(f"These are the newest {len(runs)}. --limit shows more.")
    if runs:
        notes.append("`lakelore runs RUN` shows a run's operations.")
    return TextReport(f"{counted(total, 'run')} in {store}", [Block("", rows, header, (5, 6))] if rows else [], notes)


def _one_line(error: str | None) -> str:
    """An error has its place in the code on a second line."""
    return (error or "").replace("\n", " ")


def run_report(run: Run) -> TextReport:
    facts = {"Run": run.id, "Status": run.status, "Started": moment(run.started_at), "Took": _took(run)}
    optional = {"Inside run": run.parent_id, "Error": _one_line(run.error)}
    rows = [
        (each.type, each.path, each.status, count(each.row_count), count(each.column_count), _one_line(each.error))
        for each in run.operations
    ]
    blocks = [Block("", [(label, text) for label, text in (facts | optional).items() if text])]
    if rows:
        blocks.append(Block("OPERATIONS", rows, ("Type", "Path", "Status", "Rows", "Columns", "Error"), (3, 4)))
    latest = {(each.type, each.dataset): each for each in run.operations if each.contents and each.contents.columns}
    return TextReport(run.name, [*blocks, *map(_columns, latest.values())])


def _columns(operation: Operation) -> Block:
    assert operation.contents
    profiles = {profile.name: profile for profile in operation.contents.column_profile}
    rows = []
    for column in operation.contents.columns:
        figures = [""] * 5
        if profile := profiles.get(column.name):
            figures = [count(profile.null_count), count(profile.distinct_count)]
            figures += ValueFormat(profile, column.data_type).min_mean_max()
        rows.append([column.name, shortened(column.data_type_display, 30), *figures])
    header = ("Column", "Type", "Nulls", "Distinct", "Min", "Mean", "Max")
    if not profiles:
        return Block(f"{operation.type.upper()} {operation.dataset}", [row[:2] for row in rows], header[:2])
    return Block(f"{operation.type.upper()} {operation.dataset}", rows, header, range(2, 7))


def _took(run: Run) -> str:
    if not run.ended_at:
        return UNKNOWN
    return duration((datetime.fromisoformat(run.ended_at) - datetime.fromisoformat(run.started_at)).total_seconds())
