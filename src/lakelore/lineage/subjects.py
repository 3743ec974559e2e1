"""Reads the TABLE, TABLE.COLUMN or JOB that `impact` is asked about. Each part may have dots of its own."""

import re
from collections.abc import Callable, Iterable, Mapping
from difflib import SequenceMatcher, get_close_matches

from lakelore.config.problems import nearest
from lakelore.errors import InputError
from lakelore.lazy import lazy
from lakelore.lineage.data_flow import Step
from lakelore.lineage.name_ends import by_end
from lakelore.model.documents import CatalogEntry, TableDoc
from lakelore.model.paths import as_in_schema
from lakelore.model.schema import column_paths, path_of
from lakelore.model.tracking import Dataset, Lineage

_LONGEST_NAME = 2000
_NAMES_SHOWN = 5
_COLUMNS_SHOWN = 30


DocOf = Callable[[CatalogEntry], TableDoc]


def listed_columns(doc: TableDoc | None, dataset: Dataset | None) -> list[str]:
    """Returns the columns and fields of a table, or those that pipelines have stated for another dataset."""
    if doc:
        return [".".join(path_of(path)) for path in column_paths(doc.columns, into_collections=True)]
    logged = dataset.contents.columns if dataset and dataset.contents else ()
    return [*(dataset.columns if dataset else ()), *(".".join(path_of(path)) for path in column_paths(logged))]


class Subjects:
    def __init__(self, entries: Mapping[str, CatalogEntry], lineage: Lineage) -> None:
        self._entries, self._datasets = entries, {dataset.name: dataset for dataset in lineage.datasets}
        self._dashboards, self._jobs = [each.name for each in lineage.exposures], [job.name for job in lineage.jobs]

    def find(self, written: str, doc_of: DocOf, in_lineage: Callable[[str], Iterable[str]]) -> Step:
        """`in_lineage` gives the columns of a dataset that the lineage names."""
        if not (name := written.strip()) or len(name) > _LONGEST_NAME:
            raise InputError("Name a table, a job, or a column as TABLE.COLUMN.")
        try:
            return self._dataset_or_column(name, doc_of, in_lineage)
        except InputError:
            # A job is often named after its table, and then needs the prefix.
            if job := _one_of(name, self._jobs_by_end) or _one_of(name.removeprefix("job:"), self._jobs_by_end):
                return Step("job", job)
            raise

    @lazy
    def _by_end(self) -> list[dict[str, list[str]]]:
        """The lake's tables win over other datasets, and those over dashboards."""
        groups = [self._entries, [name for name in self._datasets if name not in self._entries], self._dashboards]
        return [by_end((name, name) for name in names) for names in groups]

    @lazy
    def _jobs_by_end(self) -> dict[str, list[str]]:
        return by_end((name, name) for name in self._jobs)

    def _dataset_or_column(self, name: str, doc_of: DocOf, in_lineage: Callable[[str], Iterable[str]]) -> Step:
        for end in [len(name), *(dot.start() for dot in reversed(list(re.finditer(r"\.", name))))]:
            if not (table := self._table(name[:end])):
                continue
            if table not in self._entries and table not in self._datasets:
                return Step("dashboard", table)
            if end == len(name):
                return Step("dataset", table)
            entry = self._entries.get(table)
            listed = listed_columns(doc_of(entry) if entry else None, self._datasets.get(table))
            return Step("dataset", table, _column(table, name[end + 1 :].strip('`"'), listed, in_lineage(table)))
        raise InputError(f"No table or job is named {name}.{self._hint(name)}")

    def _hint(self, name: str) -> str:
        known = {end: names[0] for ends in reversed([*self._by_end, self._jobs_by_end]) for end, names in ends.items()}
        stem, _, column = name.lower().rpartition(".")
        # The last part may be a column.
        guesses = [
            (SequenceMatcher(None, text, near).ratio(), known[near] + rest)
            for text, rest in ((name.lower(), ""), (stem, f".{column}"))
            for near in get_close_matches(text, known, 1, 0.7)
        ]
        return f" Did you mean {max(guesses)[1]}?" if guesses else " Find one with `lakelore search`."

    def _table(self, name: str) -> str | None:
        if name in self._entries or name in self._datasets:
            return name
        return next(filter(None, (_one_of(name, ends) for ends in self._by_end)), None)


def _one_of(name: str, by_end: Mapping[str, list[str]]) -> str | None:
    found = by_end.get(name.lower(), [])
    found = [name] if name in found else [each for each in found if each.lower() == name.lower()] or found
    if len(found) > 1:
        raise InputError(f"{name} could be {' or '.join(found[:_NAMES_SHOWN])}.")
    return found[0] if found else None


def _column(table: str, name: str, listed: list[str], in_lineage: Iterable[str]) -> str:
    known = {column.lower(): column for column in (*in_lineage, *listed)}
    if name in listed or (name and not listed and name.lower() not in known):  # Nobody has listed its columns.
        return name
    if found := known.get(name.lower()) or known.get(as_in_schema(name).lower()):
        return found
    hint = nearest(name, known.values()) or f" It has {', '.join(listed[:_COLUMNS_SHOWN])}."
    raise InputError(f"{table} has no column {name}.{hint}")
