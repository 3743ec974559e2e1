"""Opens every table that a config reads, and checks that a run's locations do not overlap."""

from collections.abc import Callable, Iterable, Mapping
from typing import Protocol, TypeVar

from lakelore.errors import InputError, LakeloreError
from lakelore.sources.resolve import name_parts
from lakelore.standardize.config.file import ConfigFile
from lakelore.standardize.errors import DependencyError
from lakelore.standardize.sql.references import Reference
from lakelore.standardize.sql.text import suggestion
from lakelore.storage.location import is_within


class HasColumns(Protocol):
    columns: list[str]


T = TypeVar("T", bound=HasColumns)


def open_dependencies(file: ConfigFile, open_table: Callable[[str], T]) -> dict[str, T]:
    """Returns the dependencies by lower-case name. Raises `DependencyError`, with every problem."""
    config = file.config
    lookups = [column.lookup for column in config.schema.new_columns if column.lookup]
    tables, problems = {}, []
    for dependency in config.dependency_data_products:
        name = dependency.data_product_name
        try:
            table = tables[name.lower()] = open_table(file.resolve(dependency.location))
        except LakeloreError as error:
            problems.append(f"Dependency {name}: {error}")
            continue
        joined = (
            key for lookup in lookups if lookup.dependency.lower() == name.lower() for key in lookup.pairs.values()
        )
        problems += [
            f"Dependency {name}: there is no column {column}. {suggestion(column, table.columns)}"
            for column in dict.fromkeys([*dependency.column_names, *joined])
            if column.lower() not in map(str.lower, table.columns)
        ]
    if problems:
        raise DependencyError("\n".join(problems))
    return tables


def open_references(
    references: Iterable[Reference], named: Mapping[str, T], file: ConfigFile, open_table: Callable[[str], T]
) -> dict[Reference, T]:
    """Opens each table that the SQL names, whether by a name from the config, a path, or a name in a catalog."""
    tables = {}
    for reference in references:
        if not reference.is_path and reference.text.lower() in named:
            tables[reference] = named[reference.text.lower()]
        elif reference.is_path or len(name_parts(reference.text) or ()) > 1:
            try:
                tables[reference] = open_table(file.resolve(reference.text) if reference.is_path else reference.text)
            except LakeloreError as error:
                raise DependencyError(f"The config's SQL reads {reference.text}: {error}") from None
        else:
            known = [each.data_product_name for each in file.config.dependency_data_products]
            raise DependencyError(
                f"The config's SQL reads {reference.text}, which is not a dependency. "
                + suggestion(reference.text, known)
            )
    return tables


def refuse_overlap(role: str, identity: str, others: Iterable[tuple[str, str]]) -> None:
    """`others` are pairs of a role and an identity."""
    for other_role, other in others:
        if is_within(identity, other) or is_within(other, identity):
            raise InputError(f"The {role} {identity} overlaps the {other_role} {other}. Give it a place of its own.")
