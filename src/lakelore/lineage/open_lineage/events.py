"""The parts of an OpenLineage event that lakelore uses."""

from datetime import UTC, datetime

from msgspec import Struct


class _Part(Struct, frozen=True, gc=False, rename="camel"):
    pass


class Transformation(_Part, frozen=True):
    type: str | None = None
    subtype: str | None = None
    description: str | None = None


class InputField(_Part, frozen=True):
    namespace: str
    name: str
    field: str
    transformations: tuple[Transformation, ...] | None = None


class OutputField(_Part, frozen=True):
    input_fields: tuple[InputField, ...] | None = None
    transformation_type: str | None = None


class ColumnLineage(_Part, frozen=True):
    fields: dict[str, OutputField] | None = None
    dataset: tuple[InputField, ...] | None = None


class SchemaField(_Part, frozen=True):
    name: str
    type: str | None = None
    description: str | None = None


class Schema(_Part, frozen=True):
    fields: tuple[SchemaField, ...] | None = None


class Symlink(_Part, frozen=True):
    namespace: str
    name: str
    type: str | None = None


class Symlinks(_Part, frozen=True):
    identifiers: tuple[Symlink, ...] | None = None


class Owner(_Part, frozen=True):
    name: str


class Ownership(_Part, frozen=True):
    owners: tuple[Owner, ...] | None = None


class Lifecycle(_Part, frozen=True):
    lifecycle_state_change: str | None = None


class Statistics(_Part, frozen=True):
    row_count: int | None = None


class Sql(_Part, frozen=True):
    query: str | None = None


class ErrorMessage(_Part, frozen=True):
    message: str | None = None


class ParentRun(_Part, frozen=True):
    run_id: str | None = None


class Parent(_Part, frozen=True):
    run: ParentRun | None = None


class LineageInput(_Part, frozen=True):
    type: str = "DATASET"
    namespace: str | None = None
    name: str | None = None
    transformations: tuple[Transformation, ...] | None = None


class LineageEntry(LineageInput, frozen=True):
    inputs: tuple[LineageInput, ...] | None = None


class ExplicitLineage(_Part, frozen=True):
    """A job's facet that says which inputs went into which output."""

    entries: tuple[LineageEntry, ...] | None = None


class Facets(_Part, frozen=True):
    """Those of runs, jobs and datasets alike."""

    schema: Schema | None = None
    symlinks: Symlinks | None = None
    column_lineage: ColumnLineage | None = None
    lifecycle_state_change: Lifecycle | None = None
    input_statistics: Statistics | None = None
    output_statistics: Statistics | None = None
    ownership: Ownership | None = None
    sql: Sql | None = None
    error_message: ErrorMessage | None = None
    parent: Parent | None = None
    lineage: ExplicitLineage | None = None


NO_FACETS = Facets()


class Named(_Part, frozen=True):
    """A job or a dataset."""

    namespace: str
    name: str
    facets: Facets | None = None
    input_facets: Facets | None = None
    output_facets: Facets | None = None


class EventRun(_Part, frozen=True):
    run_id: str
    facets: Facets | None = None


class Event(_Part, frozen=True):
    """Without a run it states a job's lineage, and without a job it describes a dataset."""

    event_time: str
    event_type: str | None = None
    producer: str | None = None
    run: EventRun | None = None
    job: Named | None = None
    dataset: Named | None = None
    inputs: tuple[Named, ...] | None = None
    outputs: tuple[Named, ...] | None = None

    def __post_init__(self) -> None:
        if not self.job and not self.dataset:
            raise ValueError("It has neither a job nor a dataset")
        for each in (self.job, self.dataset, *(self.inputs or ()), *(self.outputs or ())):
            if each and not each.name.strip():
                raise ValueError("A job or a dataset has an empty name")
        try:
            _ = self.time
        except (ValueError, OverflowError):
            raise ValueError("Its eventTime is no time in ISO 8601") from None

    @property
    def time(self) -> datetime:
        given = datetime.fromisoformat(self.event_time)
        return given.astimezone(UTC) if given.tzinfo else given.replace(tzinfo=UTC)
