"""What `lakelore.yaml` withholds of a dataset that a pipeline touches.

The dataset is matched by the end of its path, which can happen by chance. So only settings that withhold count here.
"""

import os
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from lakelore.config.settings import Settings, TableSettings
from lakelore.config.settings_file import USUAL_NAMES, load_settings
from lakelore.model.documents import ColumnRule
from lakelore.sources.folders.globs import is_glob
from lakelore.sources.naming import listed_names, matches_end
from lakelore.sources.path_names import names_by_path


class Restrictions(NamedTuple):
    personal: tuple[ColumnRule, ...] = ()
    hides_values: bool = False
    """Whether `values: none` is set for the dataset or any of its columns."""


def restrictions_on(dataset: str) -> Restrictions:
    """Reads the file in the working directory, if there is one. Raises `InputError` if it is invalid."""
    stamps = tuple((os.path.abspath(name), os.stat(name).st_mtime_ns) for name in USUAL_NAMES if os.path.exists(name))
    if not stamps:
        return Restrictions()
    settings, names = _settings(stamps), list(names_by_path(dataset))

    def is_meant(*globs: str) -> bool:
        return any(matches_end(name, globs) for name in names)

    sections = [settings.defaults, *(section for key, section in settings.tables.items() if is_meant(key.strip()))]
    rules = [rule for section in sections for rule in rules_of(section)]
    policies = [settings.values, *(section.values for section in sections), *(rule.values for rule in rules)]
    return Restrictions(
        tuple(ColumnRule(rule.columns, personal=True) for rule in rules if rule.personal),
        "none" in policies or is_meant(*listed_names(settings.sample_data_exclude_tables)),
    )


def rules_of(section: TableSettings) -> Iterator[ColumnRule]:
    """Yields the weakest first. The table's own `values` is no rule, but its policy."""
    if section.personal is not None:
        yield ColumnRule("*", section.personal)
    for name, column in sorted(section.columns.items(), key=lambda item: not is_glob(item[0])):
        if column.is_on_privacy:
            yield ColumnRule(name, column.personal, column.values)


@lru_cache(maxsize=1)
def _settings(stamps: object) -> Settings:
    """A pipeline logs many operations, so the file is read again only when it has changed."""
    return load_settings(None)
