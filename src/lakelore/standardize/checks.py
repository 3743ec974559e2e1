"""A config's checks. On staged rows they are the rules that contracts use.

A condition is Spark SQL, so the SQL engine tests it. That engine also counts rows that only a Spark session can read,
which then needs no lakelore on its executors.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import pyarrow as pa

from lakelore.engines.measures import Measure
from lakelore.model.statistics import TopValue
from lakelore.render.wording.figures import counted, exact
from lakelore.rules.conditions import NotNull, OneOf
from lakelore.rules.examples import BreakingValues, KeyValues
from lakelore.rules.fields import Field
from lakelore.rules.metrics import BreakingRows, Grain, Repeats
from lakelore.rules.scans import Scans
from lakelore.sources.catalogs.spark import quoted
from lakelore.sources.column_names import pick_name
from lakelore.sources.table import Table
from lakelore.standardize.config.model import Check, Config
from lakelore.standardize.errors import CheckFailedError
from lakelore.standardize.sql.references import STAGING, with_staging_named
from lakelore.standardize.sql.text import parenthesized, string
from lakelore.standardize.sql.types import parse_type, type_name
from lakelore.stats.values import is_countable


@dataclass(frozen=True)
class CheckQuery:
    """A check's query. Its one row has the number of failing rows, and perhaps an example."""

    claim: str
    """What the check asserts, such as `id is unique`."""
    query: str
    rule: Literal["not null", "accepted", "unique"] | None = None
    columns: Sequence[str] = ()
    accepted: str = ""
    """A query whose one row has the accepted values, cast as Spark does."""
    breach: str = ""
    """The condition that a failing row meets, if each row can be judged alone."""
    warns: bool = False
    is_of_merge_key: bool = False

    def failure(self, rows: str) -> str:
        """`rows` counts the failing rows, perhaps with an example."""
        if not self.is_of_merge_key:
            return f"{self.claim}: not so in {rows}"
        key = ", ".join(self.columns)
        if self.rule == "not null":
            return f"the merge's key column {key} is null in {rows}. Leave those out with filter or quarantine."
        return (
            f"the merge's key ({key}) is repeated in {rows}. A run that reads a key twice, as when it takes a row and "
            "its later correction together, cannot tell which row is the later one. "
            f"Add deduplicate: {{key: [{key}], latest_by: COLUMN}} to the config, with a column such as the time of "
            "the change or the name of the file (sql_transformation: _metadata.file_name)."
        )

    @property
    def sorts_rows(self) -> bool:
        """Whether a quarantine takes the rows that fail."""
        return bool(self.breach) and not self.warns

    @property
    def has_examples(self) -> bool:
        return self.rule in ("accepted", "unique")


class Breach(NamedTuple):
    rows: int
    example: object = None


class Outcome(NamedTuple):
    claim: str
    failure: str
    """Empty if the check passed."""
    warns: bool
    has_examples: bool = False


def refuse_failures(outcomes: Sequence[Outcome], shows_examples: bool) -> None:
    if failed := [each for each in outcomes if each.failure and not each.warns]:
        lines = [f"{counted(len(failed), 'check')} failed, so the target was left as it was:"]
        lines += [f"  - {each.failure}" for each in failed]
        if not shows_examples and any(each.has_examples for each in failed):
            lines.append("For an example of each, run with --values all.")
        raise CheckFailedError("\n".join(lines))


def bound_outcomes(checks: Sequence[Check], before: int, after: int) -> Iterator[Outcome]:
    """`before` and `after` count the target's rows."""
    for check in checks:
        holds = {}
        if check.min_rows is not None:
            holds[f"the target has at least {counted(check.min_rows, 'row')}"] = after >= check.min_rows
        if check.max_rows is not None:
            holds[f"the target has at most {counted(check.max_rows, 'row')}"] = after <= check.max_rows
        if check.max_shrink is not None:
            lost = (before - after) / max(before, 1)
            holds[f"the target loses at most {check.max_shrink * 100:g}% of its rows"] = lost <= check.max_shrink
        for claim, passed in holds.items():
            failure = "" if passed else f"{claim}: not so, going from {before:,} to {counted(after, 'row')}"
            yield Outcome(claim, failure, check.severity == "warn")


def check_queries(config: Config, target_not_null: Sequence[str]) -> list[CheckQuery]:
    types = {name.lower(): type_name(parse_type(kind)) for name, kind in config.types.items()}
    kept = {name.lower() for name in config.result_columns}
    inherited = [Check(not_null=name) for name in target_not_null if name.lower() in kept]
    of_key = []
    if config.mode == "merge":
        of_key.append(Check(not_null=config.key_columns))
        of_key += [] if config.deduplicate else [Check(unique=config.key_columns)]
    found: dict[str, CheckQuery] = {}
    for check in (each for each in [*config.checks, *inherited, *of_key] if not each.bounds_rows):
        for query in _queries_for(check, types):
            earlier = found.get(query.claim.lower())
            warns = check.severity == "warn" and (not earlier or earlier.warns)
            found[query.claim.lower()] = replace(query, warns=warns, is_of_merge_key=check in of_key)
    return list(found.values())


def ask_rule(
    check: CheckQuery, rows: Table, scans: Scans, fetch: Callable[[str], pa.Table], with_example: bool
) -> Callable[[], Breach] | None:
    """Adds the check to the one scan of the staged rows. Returns None if only its query can answer it."""
    schema = rows.read_snapshot().schema
    fields = [Field.of(schema, (pick_name(schema.names, name),)) for name in check.columns]
    if check.rule == "not null":
        nulls = scans.ask(rows, BreakingRows(fields[0], [NotNull()]))
        return lambda: Breach(nulls())
    if not check.rule or not all(is_countable(field.type) for field in fields):
        return None

    def breach(failing: int, examples: Measure[list[TopValue]]) -> Breach:
        found = scans.ask(rows, examples)() if failing and with_example else []
        return Breach(failing, exact(found[0].value) if found else None)

    if check.rule == "unique":
        grain, keys = scans.ask(rows, Grain(fields)), KeyValues(fields, 2)
        return lambda: breach(Repeats.of(grain()).rows, keys.summarized_by(keys.examples))
    accepted = pa.concat_arrays(
        [column.combine_chunks().cast(fields[0].type) for column in fetch(check.accepted).columns]
    )
    others = scans.ask(rows, measure := BreakingRows(fields[0], [OneOf.of(accepted)]))
    return lambda: breach(others(), BreakingValues(measure))


def _queries_for(check: Check, types: Mapping[str, str]) -> Iterator[CheckQuery]:
    def failing(condition: str, example: str = "") -> str:
        return f"SELECT count(*) AS failing{example} FROM {STAGING} WHERE {condition}"

    columns = check.columns
    if check.not_null:
        for name in columns:
            breach = f"{quoted(name)} IS NULL"
            yield CheckQuery(f"{name} is not null", failing(breach), "not null", [name], breach=breach)
    elif check.condition:
        breach = f"NOT {parenthesized(with_staging_named(check.condition))}"
        yield CheckQuery(" ".join(check.condition.split()), failing(breach), breach=breach)
    elif check.accepted_values:
        name, kind = quoted(columns[0]), types[columns[0].lower()]
        accepted = [f"CAST({string(str(value))} AS {kind})" for value in check.accepted_values]
        breach = f"{name} NOT IN ({', '.join(accepted)})"
        query = failing(breach, f", min(CAST({name} AS STRING)) AS example")
        values = ", ".join(f"{value} AS value_{at}" for at, value in enumerate(accepted))
        yield CheckQuery(
            f"{columns[0]} has an accepted value", query, "accepted", columns, f"SELECT {values} FROM {STAGING}", breach
        )
    else:
        keys = ", ".join(map(quoted, columns))
        known = " AND ".join(f"{quoted(name)} IS NOT NULL" for name in columns)
        repeated = (
            f"SELECT {keys}, count(*) AS lakelore_rows FROM {STAGING} WHERE {known} GROUP BY {keys} HAVING count(*) > 1"
        )
        example = ", ".join(f"CAST({quoted(name)} AS STRING)" for name in columns)
        query = f"SELECT sum(lakelore_rows) AS failing, min(concat_ws(', ', {example})) AS example FROM ({repeated})"
        yield CheckQuery(f"{', '.join(columns)} is unique", query, "unique", columns)
