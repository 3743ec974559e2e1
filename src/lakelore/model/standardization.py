"""What a run of `standardize` did."""

from lakelore.model.record import Record
from lakelore.model.schema import Column
from lakelore.model.statistics import SampleData


class SourceVersion(Record, frozen=True):
    name: str
    uri: str
    version: int | None


class StandardizationReport(Record, frozen=True):
    data_product_name: str
    target: str | None
    version: int | None
    """The version that was committed. None after a dry run."""
    dry_run: bool
    engine: str
    row_count: int
    columns: list[Column]
    checks: list[str]
    """The checks that were made, all of which passed."""
    config_sha256: str
    sources: list[SourceVersion]
    sample_data: SampleData | None
