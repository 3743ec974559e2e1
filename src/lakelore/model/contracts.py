"""The results of testing data contracts."""

from typing import Literal

from lakelore.model.record import Record
from lakelore.model.statistics import TopValue, Value

# A broken rule has "warned" or "failed", as its severity says. One that could not be evaluated is an "error", and one
# that lakelore does not evaluate is "skipped".
Status = Literal["passed", "warned", "failed", "skipped", "error"]
Unit = Literal["rows", "values", "percent", "seconds", "count"]
"""A query's result is a "count" if it is made only of counts. Any other has no unit."""


class RuleResult(Record, frozen=True, kw_only=True):
    id: str
    """The rule's own id, or else one made of its table, its column and its kind."""
    contract: str
    table: str | None
    """The name that the contract gives it."""
    column: str | None
    status: Status
    value: Value = None
    """What was measured. None if nothing was, or if it would give away a withheld value."""
    unit: Unit | None = None
    rule: str
    """What the rule asks for, in words."""
    message: str | None = None
    """Why it has not passed."""
    examples: list[TopValue] = []  # noqa: RUF012 - msgspec copies empty defaults
    """Values that break it, with their rows."""

    @property
    def is_failure(self) -> bool:
        return self.status in ("failed", "error")


class ContractTable(Record, frozen=True):
    """The table that stood for one of a contract's objects."""

    contract: str
    name: str
    uri: str
    version: int | None
    rows: int | None
    """The rows that were judged, if any rule counted them."""


class ContractReport(Record, frozen=True, kw_only=True):
    format_version: int = 1
    passed: bool
    """Whether no rule failed or had an error."""
    since: str | None = None
    tables: list[ContractTable]
    results: list[RuleResult]


class ContractRun(Record, frozen=True, kw_only=True):
    """One contract's results in the catalog."""

    contract: str
    tested_at: str
    inputs: str
    """A digest of the contract and of its tables' versions. Empty if the results must not be used again."""
    tables: dict[str, str]
    """The catalog's name for each of the contract's objects."""
    results: list[RuleResult]

    def table_of(self, result: RuleResult) -> str | None:
        """A service level may name no object. It then counts against the first."""
        return self.tables.get(result.table) if result.table else next(iter(self.tables.values()), None)


class ContractRuns(Record, frozen=True, kw_only=True):
    """The contents of `contracts.json`."""

    format_version: int = 1
    contracts: list[ContractRun]
