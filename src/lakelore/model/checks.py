"""The thresholds that `check` applies, and its findings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from msgspec import Meta
from msgspec.structs import replace

from lakelore.model.record import Record

TableFindingKind = Literal[
    "late", "schema", "volume", "nulls", "key", "table", "values", "repeats", "dates", "rewrite", "contract"
]
FindingKind = Literal[TableFindingKind, "run", "catalog"]
TABLE_FINDINGS: tuple[str, ...] = get_args(TableFindingKind)
# An error is known to be wrong. A warning is unusual, and may be meant.
Severity = Literal["error", "warning"]
# What was judged: a table's rows, the rows that one write inserted or deleted, the rows gained since the previous run,
# or the share of nulls in all rows or in the new ones.
Figure = Literal["rows", "inserted", "deleted", "gained", "nulls", "new_nulls"]


class Unusual(Record, frozen=True):
    figure: Figure
    value: float
    low: float
    high: float | None


class Thresholds(Record, frozen=True):
    """The thresholds of one table. A threshold that is None is learnt from the table's history."""

    ignore: frozenset[str] = frozenset()
    late_after: float | None = None
    """Seconds since the last write."""
    min_rows: int | None = None
    max_rows: int | None = None
    max_row_change: float | None = None
    max_nulls: float | None = None
    max_orphans: float = 0
    columns: dict[str, float] = {}  # noqa: RUF012 - msgspec copies empty defaults
    """The greatest share of nulls allowed, by column."""


@dataclass
class Expectations:
    """What the settings say to `check`."""

    tables: dict[str, Thresholds] = field(default_factory=dict)
    ignored_jobs: list[str] = field(default_factory=list)
    accepted: dict[str, str] = field(default_factory=dict)
    """The reason for accepting a finding, by its id."""
    notes: list[str] = field(default_factory=list)


class Alert(Record, frozen=True, omit_defaults=True):
    """What one rule says of one table. Alerts that have one cause are reported as one finding."""

    kind: TableFindingKind
    rule: str
    """The rule's name. With `columns` and `subject`, it tells whether a later alert is about the same fault."""
    message: str
    columns: tuple[str, ...] = ()
    severity: Severity = "warning"
    version: int | None = None
    """The version that is at fault. Default: the table's current one."""
    lasts: bool = False
    """Whether it is a state, open for as long as its rule raises it, or an event, open until the next write."""
    subject: str = ""
    """Tells apart the alerts of one rule on the same columns. It must hold no value of the table."""
    without_values: str | None = None
    """If `message` tells of the columns' values, this replaces it once they may no longer be shown."""
    share: float | None = None
    """A foreign key's share of orphans, which `max_orphans` is held against."""


class Incident(Record, frozen=True, omit_defaults=True):
    """The stored life of a finding. The times are the `generatedAt` of runs."""

    id: str
    first_seen: str
    alerts: Annotated[tuple[Alert, ...], Meta(min_length=1)]
    version: int | None = None
    closed_at: str | None = None
    ended: tuple[Alert, ...] = ()
    """The alerts that it began with, and that stopped before it closed."""

    def without_values(self, is_hidden: Callable[[str], bool]) -> "Incident":
        """Returns it without what its alerts tell of the values of hidden columns."""

        def plain(alert: Alert) -> Alert:
            if alert.without_values is None or not any(map(is_hidden, alert.columns or ("",))):
                return alert
            return replace(alert, message=alert.without_values, without_values=None)

        return replace(self, alerts=tuple(map(plain, self.alerts)), ended=tuple(map(plain, self.ended)))


class Incidents(Record, frozen=True, kw_only=True):
    """The contents of `incidents.json`, under the same names as the trends."""

    format_version: int = 1
    tables: dict[str, tuple[Incident, ...]]


class Finding(Record, frozen=True, gc=False):
    kind: FindingKind
    message: str
    table: str | None = None
    columns: tuple[str, ...] = ()
    job: str | None = None
    id: str = ""
    """Stays the same for as long as the finding is open, and afterwards."""
    severity: Severity = "warning"
    first_seen: str = ""
    version: int | None = None
    """The table's version in which it began."""
    closed_at: str | None = None
    accepted: str | None = None
    """The reason that the settings give for accepting it."""

    @property
    def is_open(self) -> bool:
        return self.closed_at is None and self.accepted is None


class Findings(Record, frozen=True, kw_only=True):
    """The contents of `findings.json`."""

    format_version: int = 1
    generated_at: str
    open: list[Finding]
    past: list[Finding]
    """Those that have closed or are accepted."""
    due: dict[str, str | None] = {}  # noqa: RUF012
    """When a table is late, where the settings decide that and not its rhythm. None is never."""
    ignored_jobs: list[str] = []  # noqa: RUF012


class Unsent(Record, frozen=True):
    """A finding that has yet to reach an address."""

    id: str
    kind: FindingKind
    severity: Severity
    first_seen: str
    table_digest: str | None
    job: str | None


class Notifications(Record, frozen=True, kw_only=True):
    """What `check --notify` remembers."""

    format_version: int = 1
    through: str | None = None
    """The last run whose findings it has seen."""
    open: list[str] = []  # noqa: RUF012
    """The ids that were open then."""
    unsent: dict[str, list[Unsent]] = {}  # noqa: RUF012


class Notified(Record, frozen=True):
    """How the sending of new findings went. An address is named by its place in the list and its scheme."""

    sent: int
    """The findings that reached at least one address."""
    failed: list[str]


class CheckReport(Record, frozen=True, kw_only=True):
    format_version: int = 1
    generated_at: str
    tables: int
    jobs: int
    findings: list[Finding]
    notes: list[str]
    accepted: list[Finding] = []  # noqa: RUF012
    notified: Notified | None = None
