"""`profile`: the catalog's column statistics for one table or dataframe."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from lakelore.engines.engine import Engine
from lakelore.engines.measures import Correlation
from lakelore.facts.profiling import measure_table
from lakelore.model.documents import ScanOptions
from lakelore.model.profiles import Profile
from lakelore.model.schema import Column
from lakelore.privacy.gate import Gate
from lakelore.render.terminal.profile import profile_report
from lakelore.render.terminal.text_report import Displayable, TextReport
from lakelore.sources.columns import columns_of, pick_column
from lakelore.sources.sampling import sampled
from lakelore.sources.table import Table
from lakelore.stats.periods import as_of
from lakelore.stats.values import is_numeric


class ProfileResult(Profile, Displayable, frozen=True):
    """`result["amount"]` is one column's statistics."""

    def text_report(self) -> TextReport:
        return profile_report(self)


def profile_opened(
    own_name: str,
    name: str,
    options: ScanOptions,
    table: Table,
    engine: Engine,
    chosen: str | Iterable[str] | None = None,
    correlations: bool = False,
) -> ProfileResult:
    snapshot, now = table.read_snapshot(), datetime.now(UTC)
    columns = columns_of(snapshot)
    if chosen is not None:
        picked = (pick_column(columns, each) for each in ([chosen] if isinstance(chosen, str) else chosen))
        columns = list({column.name: column for column in picked}.values())
    measured = measure_table(table, own_name, columns, options, engine, now)
    measured = replace(
        measured, column_profile=[as_of(item, now, options.timezone) for item in measured.column_profile]
    )
    matrix = None
    if correlations and not snapshot.unreadable:
        part = sampled(table, options.sample_rows)[0] if options.sample_rows else table
        matrix = _correlations(part, columns, engine)
    result = ProfileResult(
        name, table.uri, table.format, table.version, columns, measured, matrix, tuple(snapshot.notes)
    )
    return Gate(options.values, own_name).admit(result)


def _correlations(table: Table, columns: Sequence[Column], engine: Engine) -> dict[str, dict[str, float | None]]:
    schema = table.read_snapshot().schema
    names = [column.name for column in columns if is_numeric(schema.field(column.name).type)]
    if not names:
        return {}
    measure = Correlation(names)
    matrix = engine.count(table, [measure])[measure]
    return {name: dict(zip(names, row, strict=True)) for name, row in zip(names, matrix, strict=True)}
