"""Finds the columns that derive from personal ones, so that they stay personal under a new name."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from sqlglot.errors import SqlglotError

from lakelore.model.schema import Column
from lakelore.privacy.personal_names import personal_reason
from lakelore.standardize.column_lineage import column_lineage
from lakelore.standardize.config.model import Config
from lakelore.standardize.errors import SqlError
from lakelore.standardize.plan import Step
from lakelore.standardize.sql.references import Reference
from lakelore.standardize.tables.access import Input


def derived_personal_columns(
    config: Config,
    steps: Sequence[Step],
    inputs: Mapping[Reference, Input],
    table_names: Mapping[Input, str],
    mentioned: set[str],
) -> set[str]:
    """Returns the columns, dropped ones too, copied or computed from a column whose name or tags make it personal."""

    def is_personal(column: Column, table: Input) -> bool:
        chains = [[column], *([column, field] for field in column.children or () if field.name.lower() in mentioned)]
        names = (table_names[table], PurePath(table.uri).name)
        is_read = "*" in mentioned or column.name.lower() in mentioned
        return is_read and any(personal_reason(chain, name) for chain in chains for name in names)

    personal = {
        (table.identity, column.name)
        for table in inputs.values()
        for column in table.describe_columns()
        if is_personal(column, table)
    }
    if not personal:
        return set()
    names = [name for name, kind in config.types.items() if kind.lower() != "boolean"]
    tables = {reference: (table.identity, table.columns) for reference, table in inputs.items()}
    try:
        sources = column_lineage(steps[:-1], tables, names)  # The last step only drops columns.
    except (SqlError, SqlglotError):  # SQL that only Spark understands could carry a value anywhere.
        return set(names)
    return {
        each.column
        for each in sources
        if each.kind != "indirect" and (each.source_dataset, each.source_column) in personal
    }
