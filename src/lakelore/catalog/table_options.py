"""Resolves a run's settings into the options of each table."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import TypeVar

from msgspec.structs import replace

from lakelore.annotations.names import TableNames, Warn, warn_of_first
from lakelore.annotations.settings import rules_of
from lakelore.config.problems import misspelt, nearest
from lakelore.config.settings import THRESHOLD_SECTIONS, ColumnSettings, Settings, TableSettings
from lakelore.config.settings_file import read_part
from lakelore.facts.arguments import checked_options
from lakelore.lineage.name_ends import by_end
from lakelore.model.documents import ColumnRule, ScanOptions, TableDoc, ValuesPolicy
from lakelore.model.statistics import with_paths
from lakelore.privacy.gate import Gate
from lakelore.privacy.verdicts import is_named_by
from lakelore.render.wording.figures import in_prose
from lakelore.sources.folders.globs import is_glob
from lakelore.sources.naming import Named, NamedTable, listed_names, matcher, matches_end, matching, nearest_hint
from lakelore.sources.path_names import names_by_path
from lakelore.storage.locator import Locator

S = TypeVar("S", TableSettings, ColumnSettings)


class TableOptions:
    def __init__(self, settings: Settings, locator: Locator) -> None:
        self.usual = checked_options(
            ScanOptions(
                values=settings.values,
                timezone=settings.timezone,
                sample_data_count=settings.sample_data_count,
                history_limit=settings.history_limit,
                metadata_only=settings.metadata_only,
                sample_rows=settings.sample_rows,
                relations=settings.relations,
            )
        )
        self._private = listed_names(settings.sample_data_exclude_tables)
        if settings.thresholds and not settings.tables and settings.defaults == TableSettings():
            settings = read_part(settings.thresholds, THRESHOLD_SECTIONS, locator)
        # A table's own settings come last, and so win over a glob's.
        by_name = sorted(settings.tables.items(), key=lambda item: not is_glob(item[0]))
        self.sections = [(key.strip(), each) for key, each in [("*", settings.defaults), *by_name]]
        """The weakest first."""
        self._on_privacy = [(key, each) for key, each in self.sections if each.is_on_privacy]
        self._names = TableNames(())
        self._by_table: dict[str, list[tuple[str, TableSettings]]] = {}
        self._private_by_path: set[str] = set()
        self._marks: Mapping[str, tuple[ColumnRule, ...]] = {}

    def check(
        self,
        tables: Sequence[NamedTable],
        warn: Warn,
        marks: Mapping[str, tuple[ColumnRule, ...]],
        is_whole_lake: bool,
    ) -> None:
        """Reports the settings that name none of the lake's tables. Call it before `of`.

        `marks` has the columns that other sources call personal, by table. In the whole lake, a name that
        matches nothing is likely a slip. What it withholds is then withheld of the table that it nearly names.
        """
        self._names = names = TableNames(tables)
        self._marks = marks
        self._by_table = {table.qualified_name: [] for table in tables}
        paths = cache(lambda: {table.qualified_name: list(names_by_path(table.found.uri)) for table in tables})
        ends = cache(lambda: by_end((each.qualified_name, name) for each in tables for name in each.spellings))

        def by_path(glob: str) -> list[str]:
            """Under another root, or opened by itself, a table has another name. It must still be protected."""
            return [name for name, own in paths().items() if any(matches_end(each, [glob]) for each in own)]

        def by_slip(name: str) -> list[str]:
            if not is_whole_lake or is_glob(name):
                return []
            return ends().get(misspelt(name, ends()) or "", [])

        for name in self._private:
            if "," in name or name == "*" or matching(name, tables):
                continue
            self._private_by_path.update(found := by_path(name))
            if not found:
                self._private_by_path.update(meant := by_slip(name))
                warn(_no_table(name, tables, meant, "excluding it from samples has no effect"))
        unknown = []
        for key, section in self.sections:
            if not (section.is_on_privacy or section.has_annotations):
                continue
            if not (found := names.matching(key)):
                section = _only_restrictions(section, self.usual.values)
                found = by_path(key) if section.is_on_privacy else []
            if tables and not found:
                found = by_slip(key) if section.is_on_privacy else []
                unknown.append(partial(_no_table, key, tables, found, "its settings have no effect"))
            for name in found if section.is_on_privacy else ():
                self._by_table[name].append((key, section))
        warn_of_first(unknown, warn, "tables")

    def check_columns(self, documents: Mapping[Named, TableDoc], warn: Warn) -> None:
        """Reports the settings on privacy that name none of their tables' columns."""
        docs = {table.qualified_name: doc for table, doc in documents.items()}
        for key, section in self._on_privacy:
            tables = (docs[name] for name in self._names.matching(key) if name in docs)
            names = {profile.name for doc in tables for profile in with_paths(doc.table_profile.column_profile)}
            for column, settings in section.columns.items():
                if names and settings.is_on_privacy and not any(is_named_by(column, name) for name in names):
                    warn(f"{key} has no column {column}.{nearest(column, names)}")
                    rule = ColumnRule(column, settings.personal, settings.values)
                    if _may_be_slip(key, rule) and (meant := misspelt(column, names)):
                        warn(_withheld_instead(column, [meant]))

    def withheld_columns(self, table: Named) -> list[str]:
        """Returns the names and globs of the columns whose values the table's own settings withhold."""
        sections = [section for _, section in self._by_table.get(table.qualified_name, ())]
        rules = (rule for section in sections for rule in (ColumnRule("*", values=section.values), *rules_of(section)))
        return [rule.columns for rule in rules if _withholds(rule)]

    def of(self, table: Named) -> ScanOptions:
        if (sections := self._by_table.get(table.qualified_name)) is None:  # It is no longer in the lake.
            sections = [(key, each) for key, each in self._on_privacy if matcher(key, self._names.tables)(table)]
        values = next((section.values for _, section in reversed(sections) if section.values), self.usual.values)
        own = (replace(rule, or_nearest=_may_be_slip(key, rule)) for key, each in sections for rule in rules_of(each))
        rules = (*self._marks.get(table.qualified_name, ()), *own)
        if matches_end(table, self._private) or table.qualified_name in self._private_by_path:
            values, rules = "none", tuple(replace(rule, values=None) for rule in rules)
        elif Gate(self.usual.values).is_stricter_than(values):
            # A column that is called personal is an exception to the table that the settings open up.
            rules = tuple(replace(r, values=self.usual.values) if r.personal and not r.values else r for r in rules)
        samples = self.usual.sample_data_count if Gate(values).shows_values else 0
        return replace(self.usual, values=values, sample_data_count=samples, column_rules=rules)


def _only_restrictions(section: TableSettings, usual: ValuesPolicy) -> TableSettings:
    """A path may match by chance, as `gold.*` does on a disk called gold, so it never opens a table up."""

    def restricted(said: S) -> S:
        is_stricter = said.values and Gate(said.values).is_stricter_than(usual)
        return replace(said, personal=said.personal or None, values=said.values if is_stricter else None)

    return replace(restricted(section), columns={name: restricted(each) for name, each in section.columns.items()})


def _may_be_slip(key: str, rule: ColumnRule) -> bool:
    """The tables of a glob need not all have the column."""
    return not is_glob(key) and not is_glob(rule.columns) and _withholds(rule)


def _withholds(rule: ColumnRule) -> bool:
    return bool(rule.personal or (rule.values and not Gate(rule.values).shows_values))


def _no_table(key: str, tables: Sequence[Named], meant: Sequence[str], outcome: str) -> str:
    if meant:
        return f"No table is named {key}. {_withheld_instead(key, meant)}"
    return f"No table is named {key}, so {outcome}.{nearest_hint(key, tables)}"


def _withheld_instead(typed: str, meant: Sequence[str]) -> str:
    return f"To be safe, what the settings withhold of {typed} is withheld of {in_prose(meant)}."
