"""Version v0 of the config. The JSON Schema and the checks of its shape both come from these records."""

from typing import Annotated

from msgspec import Meta, field

from lakelore.config import loader
from lakelore.config.section import Section

Name = Annotated[str, Meta(min_length=1)]
Names = Annotated[list[Name], Meta(min_length=1)]
DataType = Annotated[Name, Meta(description="A Spark SQL type, such as string, int or decimal(12,2).")]


class Dependency(Section, frozen=True):
    """A table that new columns take values from."""

    data_product_name: Annotated[Name, Meta(description="What lookups and SQL call this table.")]
    location: Annotated[Name, Meta(description="A path (relative to this file), a URI or catalog.schema.table.")]
    column_names: Annotated[list[Name], Meta(description="Columns that the table must have.")] = field(
        default_factory=list
    )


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


class Check(Section, frozen=True):
    """One of not_null, unique, accepted_values (with column) or condition. Only not_null fails on a null."""

    not_null: Name | Names | None = None
    unique: Annotated[Name | Names | None, Meta(description="A column, or several that are unique together.")] = None
    column: Name | None = None
    accepted_values: Annotated[list[str | float | bool], Meta(min_length=1)] | None = None
    condition: Annotated[Name | None, Meta(description="A Spark SQL condition that no row may contradict.")] = None

    @property
    def columns(self) -> list[str]:
        named = self.not_null or self.unique or self.column or []
        return [named] if isinstance(named, str) else named


class Metadata(Section, frozen=True):
    column_descriptions: dict[str, str] = field(default_factory=dict)


class Settings(Section, frozen=True):
    """Anything but the defaults needs the Spark engine."""

    ansi: Annotated[bool, Meta(description="Whether errors in transformations fail the run or give null.")] = True
    time_zone: Name = "UTC"


class Config(Section, frozen=True):
    """How lakelore standardizes one raw table."""

    data_product_name: Annotated[Name, Meta(description="The name of the standardized table.")]
    raw_data_product_name: Annotated[Name, Meta(description="The name of the raw table.")]
    schema: Columns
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


def json_schema() -> dict[str, object]:
    return loader.json_schema(Config)
