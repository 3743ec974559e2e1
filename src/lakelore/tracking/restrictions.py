"""What `lakelore.yaml`, and the contracts and dbt projects that it names, withhold of a dataset in a pipeline.

A pipeline does not list the lake, so a dataset is matched by the end of its path. That can happen by chance, so only
what withholds counts here.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from lakelore.annotations.settings import marked_columns, rules_of
from lakelore.config.settings import Settings
from lakelore.config.settings_file import USUAL_NAMES, load_settings
from lakelore.errors import InputError, LakeloreError
from lakelore.model.documents import ColumnRule
from lakelore.sources.naming import listed_names, matches_end
from lakelore.sources.path_names import names_by_path
from lakelore.storage.locator import Locator
from lakelore.tracking.forks import in_fresh_process, is_forked

Marks = dict[str, set[str]]
"""The personal columns, by a table's own name in lower case."""


class Restrictions(NamedTuple):
    personal: tuple[ColumnRule, ...] = ()
    hides_values: bool = False
    """Whether `values: none` is set for the dataset or any of its columns."""


def restrictions_on(dataset: str) -> Restrictions:
    """Reads the file in the working directory, if there is one. Raises `InputError` if anything cannot be read."""
    stamps = tuple((os.path.abspath(name), os.stat(name).st_mtime_ns) for name in USUAL_NAMES if os.path.exists(name))
    if not stamps:
        return Restrictions()
    (settings, marks), names = _project(stamps), list(names_by_path(dataset))

    def is_meant(*globs: str) -> bool:
        return any(matches_end(name, globs) for name in names)

    sections = [settings.defaults, *(section for key, section in settings.tables.items() if is_meant(key.strip()))]
    rules = [rule for section in sections for rule in rules_of(section)]
    policies = [settings.values, *(section.values for section in sections), *(rule.values for rule in rules)]
    personal = {rule.columns for rule in rules if rule.personal}
    personal.update(*map(marked_columns, sections), *(marks.get(name, ()) for name in _own_names(dataset)))
    return Restrictions(
        tuple(ColumnRule(column, personal=True) for column in sorted(personal)),
        "none" in policies or is_meant(*listed_names(settings.sample_data_exclude_tables)),
    )


@lru_cache(maxsize=1)
def _project(stamps: object) -> tuple[Settings, Marks]:
    """A pipeline logs many operations, so all this is read again only when `lakelore.yaml` has changed."""
    settings = load_settings(None)
    needs_helper = any("://" in path for path in (*settings.contracts, *settings.dbt)) and is_forked()
    try:
        return settings, in_fresh_process(_read_marks, settings) if needs_helper else _read_marks(settings)
    except LakeloreError as error:
        raise InputError(f"lakelore.yaml names a file that may say which columns are personal. {error}") from None


def _read_marks(settings: Settings) -> Marks:
    marks: Marks = defaultdict(set)
    for place, columns in _personal_by_place(settings):
        for name in _own_names(place) if columns else ():
            marks[name].update(columns)
    return marks


def _personal_by_place(settings: Settings) -> Iterator[tuple[str, list[str]]]:
    """Yields each name and location that a contract or dbt has for a table, with the table's personal columns."""
    if settings.contracts:
        from lakelore.contracts.loading import load_contracts
        from lakelore.contracts.statements import personal_by_place

        for contract in load_contracts(settings.contracts, Locator(settings.storage_options)):
            yield from personal_by_place(contract)
    if settings.dbt:
        from lakelore.annotations.dbt.projects import DbtProjects
        from lakelore.model.tracking import Traces

        yield from DbtProjects(settings.dbt, Locator(settings.storage_options), (), Traces()).personal_by_place()


def _own_names(place: str) -> set[str]:
    return {name.qualified_name.lower().rpartition(".")[2] for name in names_by_path(place)}
