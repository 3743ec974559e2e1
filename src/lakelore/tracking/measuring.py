"""Measures the schema, statistics and preview of a pipeline's data with the catalog's own profiling code."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from lakelore.engines.router import Router
from lakelore.facts.profiling import measure_table
from lakelore.facts.samples import read_samples
from lakelore.model.documents import ScanOptions
from lakelore.model.schema import Column, column_paths, path_of
from lakelore.model.statistics import ColumnProfile
from lakelore.model.tracking import Contents
from lakelore.privacy.gate import Gate
from lakelore.privacy.personal_names import personal_reason
from lakelore.sources.table import Table
from lakelore.stats.periods import as_of
from lakelore.tracking.requests import LogOptions, request_of

_PREVIEW_ROWS = 10
_HISTOGRAM_FIELDS = ("histogram", "top_values", "distribution", "inside")


def measure(table: Table, columns: Sequence[Column], wanted: LogOptions, gate: Gate) -> tuple[Contents, int | None]:
    """Returns the contents to log, and the row count if profiling produced one."""
    chains = {path_of(chain): chain[-1] for chain in column_paths(columns)}
    with_stats, with_histogram = (
        {path for path, column in chains.items() if wanted.with_schema and request.picks(".".join(path), column)}
        for request in map(request_of, (wanted.with_stats, wanted.with_histograms))
    )
    # A preview must leave out columns with personal values, and only profiling a column finds those.
    profiles_all = wanted.with_preview and gate.shows_values and not gate.shows_personal
    needed = {path[0] for path in (chains if profiles_all else with_stats | with_histogram)}
    tagged = [_tagged_by_ancestors(column, gate.table) for column in columns]
    profiles: list[ColumnProfile] = []
    rows, now = None, datetime.now(UTC)
    if needed:
        with Router() as engine:
            chosen = [column for column in tagged if column.name in needed]
            options = ScanOptions(gate.policy, column_rules=gate.judge.rules if gate.judge else ())
            measured = measure_table(table, gate.table, chosen, options, engine, now)
        profiles, rows = measured.column_profile, measured.row_count
    preview = read_samples(table, tagged, profiles, _PREVIEW_ROWS if wanted.with_preview else 0, gate)
    kept = [
        as_of(profile, now, "UTC")
        if profile.path in with_histogram
        else replace(profile, **dict.fromkeys(_HISTOGRAM_FIELDS))
        for profile in profiles
        if profile.path in with_stats or profile.path in with_histogram
    ]
    return Contents(gate.policy, list(columns) if wanted.with_schema else [], kept, preview), rows


def _tagged_by_ancestors(column: Column, owner: str) -> Column:
    """Tags a flattened column such as `address.floor` as personal if it would be so inside its struct."""
    *parents, own = column.name.split(".")
    chain = [*(replace(column, name=name, data_type="STRUCT") for name in parents), replace(column, name=own)]
    return replace(column, tags={"personal": True}) if parents and personal_reason(chain, owner) else column
