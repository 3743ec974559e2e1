"""Version v0 of the config. The JSON Schema and the checks of its shape both come from these records."""

from typing import Annotated, Literal

from msgspec import Meta, field

from lakelore.config import loader
from lakelore.config.section import Rows, Section, Share
from lakelore.model.standardization import WriteMode

Name = Annotated[str, Meta(min_length=1)]
Names = Annotated[list[Name], Meta(min_length=1)]
DataType = Annotated[Name, Meta(description="A Spark SQL type, such as string, int or decimal(12,2).")]
Place = Annotated[Name, Meta(description="A path (relative to this file), a URI or catalog.schema.table.")]


def as_list(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []


class Dependency(Section, frozen=True):
    """A table that new columns take values from."""

    data_product_name: Annotated[Name, Meta(description="What lookups and SQL call this table.")]
    location: Place
    column_names: Annotated[list[Name], Meta(description="Columns that the table must have.")] = field(
        default_factory=list
    )
    keep_earlier_values: Annotated[
        bool, Meta(description="Whether rows of earlier incremental runs keep their values when this table changes.")
    ] = False


class SourceColumn(Section, frozen=True):
    """A column computed from the raw table."""

    standardized_name: Name
    data_type: DataType
    raw_name: Annotated[str, Meta(description="The raw column to take when there is no transformation.")] = ""
    sql_transformation: Annotated[str, Meta(description="A Spark SQL expression over the raw columns.")] = ""


class Lookup(Section, frozen=True):
    """Takes a value from the one row of a dependency that matches."""

    dependency: Annotated[Name, Meta(description="The data_product_name of a dependency.")]
    join_columns: Annotated[
        Names | Annotated[dict[str, Name], Meta(min_length=1)],
        Meta(description="Columns that both tables have, or standardized columns mapped to the dependency's."),
    ]
    value: Annotated[Name, Meta(description="A column of the dependency, or an expression over its columns.")]
    default: Annotated[str, Meta(description="A Spark SQL expression for rows without a match.")] = ""

    @property
    def pairs(self) -> dict[str, str]:
        return self.join_columns if isinstance(self.join_columns, dict) else {name: name for name in self.join_columns}


class NewColumn(Section, frozen=True):
    """A column computed from the standardized columns before it, and from other tables."""

    name: Name
    data_type: DataType
    sql_transformation: Annotated[
        str, Meta(description="A Spark SQL expression, or MERGE, UPDATE or DELETE on {temp_std_dp_path}.")
    ] = ""
    lookup: Lookup | None = None


class Columns(Section, frozen=True):
    source_columns: Annotated[list[SourceColumn], Meta(min_length=1)]
    new_columns: list[NewColumn] = field(default_factory=list)


class Explode(Section, frozen=True):
    """Makes a row of each element of an array."""

    column: Annotated[Name, Meta(description="A raw column, or a Spark SQL expression that gives an array.")]
    element: Annotated[Name, Meta(description="What source columns call the element.")] = field(
        default="item", name="as"
    )
    keep_empty: Annotated[bool, Meta(description="Whether an empty or null array gives a row, with null.")] = False


class Deduplicate(Section, frozen=True):
    """Keeps one row for each key."""

    key: Name | Names
    latest_by: Annotated[Name | Names | None, Meta(description="The row with the highest value here stays.")] = None


class Quarantine(Section, frozen=True):
    """A Delta table for the rows that fail a cast or a check."""

    location: Place
    max_share: Annotated[Share, Meta(description="The run fails if more of its rows are bad.")] = 0.01


class Check(Section, frozen=True):
    """One test of the rows, or of their number. Only not_null fails on a null."""

    not_null: Name | Names | None = None
    unique: Annotated[Name | Names | None, Meta(description="A column, or several that are unique together.")] = None
    column: Name | None = None
    accepted_values: Annotated[list[str | float | bool], Meta(min_length=1)] | None = None
    condition: Annotated[Name | None, Meta(description="A Spark SQL condition that no row may contradict.")] = None
    min_rows: Annotated[Rows, Meta(description="The fewest rows that the target may have after the run.")] | None = None
    max_rows: Annotated[Rows, Meta(description="The most rows that the target may have after the run.")] | None = None
    max_shrink: Annotated[Share, Meta(description="The share of its rows that the target may lose.")] | None = None
    severity: Literal["error", "warn"] = "error"

    @property
    def bounds_rows(self) -> bool:
        return (self.min_rows, self.max_rows, self.max_shrink) != (None, None, None)

    @property
    def columns(self) -> list[str]:
        return as_list(self.not_null or self.unique or self.column)


class Metadata(Section, frozen=True):
    column_descriptions: dict[str, str] = field(default_factory=dict)
    description: Annotated[str, Meta(description="The description of a new target.")] = ""


class Settings(Section, frozen=True):
    """Anything but the defaults needs the Spark engine."""

    ansi: Annotated[bool, Meta(description="Whether errors in transformations fail the run or give null.")] = True
    time_zone: Name = "UTC"


class Config(Section, frozen=True):
    """How lakelore standardizes one raw table."""

    data_product_name: Annotated[Name, Meta(description="The name of the standardized table.")]
    raw_data_product_name: Annotated[Name, Meta(description="The name of the raw table.")]
    schema: Columns
    source: Place | None = None
    target: Place | None = None
    mode: Annotated[WriteMode, Meta(description="How the rows reach the target.")] = "replace"
    key: Annotated[Name | Names | None, Meta(description="What merge matches by. Default: deduplicate's key.")] = None
    incremental: Annotated[bool, Meta(description="Take only the source's changes since the last run.")] = False
    allow_empty: Annotated[bool, Meta(description="Whether a run may leave a target that had rows with none.")] = False
    explode: Name | Explode | None = None
    filter: Annotated[str, Meta(description="A Spark SQL condition. Only rows that meet it are kept.")] = ""
    deduplicate: Deduplicate | None = None
    quarantine: Quarantine | None = None
    partition_by: Annotated[Name | list[Name], Meta(description="The partition columns of a new target.")] = field(
        default_factory=list
    )
    table_properties: Annotated[dict[str, str], Meta(description="The properties of a new target.")] = field(
        default_factory=dict
    )
    variables: Annotated[dict[str, str], Meta(description="Defaults for ${name} in this file's values.")] = field(
        default_factory=dict
    )
    dependency_data_products: list[Dependency] = field(default_factory=list)
    column_sequence_order: Annotated[
        list[Name], Meta(description="Every column of the result, in order. Default: as they are defined.")
    ] = field(default_factory=list)
    drop_columns: Annotated[
        list[Name], Meta(description="Columns that serve only to compute others, and are left out of the result.")
    ] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    metadata: Metadata = field(default_factory=Metadata)
    settings: Settings = field(default_factory=Settings)
    json_schema: Annotated[str, Meta(description="For editors.")] = field(default="", name="$schema")

    @property
    def types(self) -> dict[str, str]:
        """Each column that is defined, with its type as it was written."""
        sourced = {column.standardized_name: column.data_type for column in self.schema.source_columns}
        return sourced | {column.name: column.data_type for column in self.schema.new_columns}

    @property
    def result_columns(self) -> list[str]:
        """The columns of the result, in order and spelled as they are defined."""
        defined = {name.lower(): name for name in self.types}
        dropped = {name.lower() for name in self.drop_columns}
        return [defined[name.lower()] for name in self.column_sequence_order or defined if name.lower() not in dropped]

    @property
    def exploded(self) -> Explode | None:
        return Explode(self.explode) if isinstance(self.explode, str) else self.explode

    @property
    def key_columns(self) -> list[str]:
        """The key of the merge, or else of the deduplication."""
        return self.spelled(self.key or (self.deduplicate.key if self.deduplicate else None))

    @property
    def order_columns(self) -> list[str]:
        """The columns that tell which of a key's rows is the latest."""
        return self.spelled(self.deduplicate.latest_by if self.deduplicate else None)

    def spelled(self, names: str | list[str] | None) -> list[str]:
        """Returns columns as they are defined, whatever their case here."""
        defined = {name.lower(): name for name in self.types}
        return list(dict.fromkeys(defined.get(name.lower(), name) for name in as_list(names)))


def json_schema() -> dict[str, object]:
    return loader.json_schema(Config)
