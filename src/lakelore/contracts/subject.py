"""An open table that is being tested against a contract."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec.structs import replace

from lakelore.contracts.column_types import is_declared_text
from lakelore.contracts.document import ITEMS, KEYS, VALUES, SchemaObject, label
from lakelore.contracts.written_text import with_written_text
from lakelore.engines.engine import Engine
from lakelore.errors import InputError, LakeloreError
from lakelore.facts.profiling import measure_table
from lakelore.lazy import lazy
from lakelore.model.documents import ScanOptions
from lakelore.model.schema import Column, FieldPath, path_of
from lakelore.model.statistics import ColumnProfile
from lakelore.privacy.gate import Gate
from lakelore.privacy.rule_gate import Profiles, RuleGate
from lakelore.rules.fields import Field
from lakelore.sources.columns import columns_of, pick_column
from lakelore.sources.table import Table

# The type that each step leads into, and which of its children it takes.
_STEPS = {ITEMS: ("ARRAY", 0), KEYS: ("MAP", 0), VALUES: ("MAP", 1)}


@dataclass(eq=False)
class Subject:
    name: str
    """The table's own name, without its folders."""
    table: Table
    options: ScanOptions
    engine: Engine
    added: Table | None = None
    """The rows that were added since some version, if only those are judged."""

    def __post_init__(self) -> None:
        self.profiles: dict[FieldPath, ColumnProfile] = {}
        self._strings: set[str] = set()
        self._inferred = self.table
        self._error: LakeloreError | None = None

    def expect(self, described: SchemaObject) -> None:
        """Call it for each object that describes the table, before any rule is prepared."""
        self._strings |= {each.column.strip().lower() for each in described.properties if is_declared_text(each)}

    @property
    def rows(self) -> Table:
        return self.added or self.table

    @lazy
    def columns(self) -> list[Column]:
        """A table that cannot be read is tried once, and not for each of its rules."""
        if self._error:
            raise self._error
        try:
            with Gate(self.options.values).errors():
                self.engine.prepare(self.table)
                self.table = with_written_text(self.table, self._strings)
                return columns_of(self.table.read_snapshot())
        except LakeloreError as error:
            self._error = error
            raise

    @lazy
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @lazy
    def gate(self) -> RuleGate:
        return RuleGate.for_rules(self.options, self.name, self.columns)

    def find(self, path: FieldPath) -> list[Column]:
        """Returns the columns that lead to a property. Raises `InputError` if the table lacks it."""
        found = [self._by_name.get(path[0]) or pick_column(self.columns, path[0])]
        for step in path[1:]:
            kind, position = _STEPS.get(step, ("STRUCT", None))
            if found[-1].data_type != kind or not (children := found[-1].children):
                raise InputError(f"There is no {label(path)}: {found[-1].name} is {found[-1].data_type_display}.")
            found.append(pick_column(children, step) if position is None else children[position])
        return found

    def field(self, path: FieldPath) -> Field:
        """Also raises if the rows cannot be read."""
        columns, snapshot = self.find(path), self.table.read_snapshot()
        if snapshot.unreadable:
            raise InputError(snapshot.unreadable)
        return Field.of(snapshot.schema, path_of(columns))

    def read_profiles(self, columns: Sequence[Column]) -> Profiles:
        """Profiles the columns with the types that they have in the catalog, so that it hides the same ones."""
        if names := {column.name for column in columns if (column.name,) not in self.profiles}:
            unknown = [column for column in columns_of(self._inferred.read_snapshot()) if column.name in names]
            options = replace(self.options, metadata_only=False, sample_rows=None)
            found = measure_table(self._inferred, self.name, unknown, options, self.engine, datetime.now(UTC))
            self.profiles |= {profile.path: profile for profile in found.column_profile}
        return self.profiles
