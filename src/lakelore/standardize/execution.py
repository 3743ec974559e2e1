"""Runs a plan on an engine, and traces each failure to its column."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from lakelore.engines.router import Router
from lakelore.privacy.gate import Gate
from lakelore.privacy.job_errors import sql_error
from lakelore.privacy.personal_values import MASK
from lakelore.render.wording.figures import counted
from lakelore.rules.scans import Scans
from lakelore.sources.table import Table
from lakelore.standardize.checks import Breach, CheckQuery, Outcome, ask_rule
from lakelore.standardize.config.model import Lookup
from lakelore.standardize.engines.engine import SqlEngine
from lakelore.standardize.errors import CheckFailedError, SqlError, StandardizationError
from lakelore.standardize.plan import Step
from lakelore.standardize.sql.conversions import FRACTION_ERROR, LOST_FRACTION
from lakelore.standardize.sql.references import STAGING, Reference, with_views
from lakelore.standardize.sql.text import listed, sentence
from lakelore.standardize.sql.types import DATE, STRING

_HOW_TO_SEE = "To see what is hidden, run with --values all."


class Execution:
    def __init__(
        self, engine: SqlEngine, views: Mapping[Reference, str], gate: Gate, literals: Collection[str]
    ) -> None:
        """`views` has every table of the config's that the plan reads, and `literals` what its queries spell out."""
        self._engine, self._views, self._gate, self._literals = engine, views, gate, literals
        self._done: list[tuple[Step, str]] = []

    def analyze(self, steps: Sequence[Step], checks: Sequence[CheckQuery]) -> pa.Schema:
        """Has the engine analyze every query without running any. Returns the schema of the result."""
        view = ""
        for step in steps:
            before, view = view, self._define_step(step, view)
            if step.duplicate_matches:
                self._define_step(replace(step, query=step.duplicate_matches[1]), before)
        for check in checks:
            with self._checking(check, reads_rows=False):
                self._define(check.query, view)
        return self._engine.schema(view)

    def compute(self, steps: Sequence[Step], materialize: Callable[[str], str]) -> str:
        """Returns a view of the finished rows."""
        view = ""
        for step in steps:
            if step.rereads_staging:
                # Materialize first: if read twice, a column such as uuid() would have two sets of values.
                with self._tracing_failures():
                    view = materialize(view)
            before, view = view, self._define_step(step, view)
            self._done.append((step, before))
            if step.duplicate_matches and not (step.lookup and self._matches_once(step.lookup, before)):
                self._refuse_duplicate_matches(step, before, *step.duplicate_matches)
        with self._tracing_failures():
            return materialize(view)

    def verify(self, checks: Sequence[CheckQuery], rows: str, staged: Table | None) -> list[Outcome]:
        """`staged` has the same rows as the view `rows`, unless only the SQL engine can read them."""
        outcomes = []
        for check, (failing, example) in zip(checks, self._breaches(checks, rows, staged), strict=True):
            such_as = f", such as '{example}'" if example is not None and self._gate.shows_personal else ""
            failure = check.failure(counted(failing, "row") + such_as) if failing else ""
            outcomes.append(Outcome(check.claim, failure, check.warns, check.has_examples))
        return outcomes

    def _breaches(self, checks: Sequence[CheckQuery], rows: str, staged: Table | None) -> list[Breach]:
        def fetch(query: str) -> pa.Table:
            return self._engine.fetch(self._define(query, rows), 1)

        def by_query(check: CheckQuery) -> Breach:
            with self._checking(check):
                return Breach(*self.first_row(check.query, rows))

        with Router() as engine:
            scans, answers = Scans(engine), []
            for check in checks:
                with self._checking(check):
                    answer = ask_rule(check, staged, scans, fetch, self._gate.shows_personal) if staged else None
                answers.append(answer or partial(by_query, check))
            return [answer() for answer in answers]

    def first_row(self, query: str, view: str) -> list[Any]:
        rows = self._engine.fetch(self._define(query, view), 1)
        return [column[0].as_py() for column in rows.columns] if rows.num_rows else []

    def _define(self, query: str, view: str) -> str:
        return self._engine.define(
            with_views(query, lambda table: view if table == Reference(STAGING) else self._views.get(table, table.text))
        )

    def _define_step(self, step: Step, view: str) -> str:
        try:
            return self._define(step.query, view)
        except SqlError as error:
            problems = []
            for column, query in step.parts.items():
                try:
                    self._define(query, view)
                except SqlError as column_error:
                    problems.append(_column_message(column, column_error))
                    if column in ("explode", "filter"):  # The other parts would repeat it.
                        break
            raise step.error("\n".join(problems) or _column_message(", ".join(step.parts), error)) from None

    def _matches_once(self, lookup: Lookup, rows: str) -> bool:
        """Returns whether the dependency's keys are unique, which spares a pass over the rows."""
        keys = listed(dict.fromkeys(map(str.lower, lookup.pairs.values())))
        dependency = self._define(f"SELECT {keys} FROM {STAGING}", self._views[Reference(lookup.dependency)])
        ours, theirs = (
            {field.name.lower(): field.type for field in self._engine.schema(view)} for view in (rows, dependency)
        )
        if not all(_compare_uncast(ours[a.lower()], theirs[b.lower()]) for a, b in lookup.pairs.items()):
            return False
        return not self.first_row(f"SELECT 1 AS found FROM {STAGING} GROUP BY {keys} HAVING count(*) > 1", dependency)

    def _refuse_duplicate_matches(self, step: Step, view: str, keys: list[str], query: str) -> None:
        with self._tracing_failures():
            values = self.first_row(query, view)
        if values:
            shown = values if self._gate.shows_personal else [MASK] * len(values)
            key = " and ".join(f"{name} = '{value}'" for name, value in zip(keys, shown, strict=True))
            cause = f"more than one row of the other table matches {key}. Make it unique there, or join on more columns"
            raise step.error(_column_message(", ".join(step.parts), _with_hint(cause)))

    @contextmanager
    def _tracing_failures(self) -> Iterator[None]:
        """Names the column that caused a failure. One query computes all columns, so each is then tried alone."""
        try:
            yield
        except SqlError as error:
            for step, view in self._done:
                for column, query in step.parts.items():
                    try:
                        self._engine.evaluate(self._define(query, view))
                    except SqlError as column_error:
                        raise step.error(_column_message(column, self.admitted(column_error))) from None
            raise StandardizationError(f"The engine failed: {self.admitted(error)}") from None

    @contextmanager
    def _checking(self, check: CheckQuery, reads_rows: bool = True) -> Iterator[None]:
        try:
            yield
        except SqlError as error:
            cause = self.admitted(error) if reads_rows else error
            raise CheckFailedError(f"The check `{check.claim}` cannot be made: {cause}") from None

    def admitted(self, error: SqlError) -> str:
        """A column can be personal by its values alone, so no cell is quoted unless all values are shown."""
        if FRACTION_ERROR in str(error):
            return f"A value {LOST_FRACTION}"
        return str(error) if self._gate.shows_personal else _with_hint(sql_error(str(error), self._literals))


def _compare_uncast(ours: pa.DataType, theirs: pa.DataType) -> bool:
    """A cast can make different keys equal, as it does '1' and '01' when they are compared with a number."""
    if pa.types.is_integer(ours) and pa.types.is_integer(theirs):
        return True
    return ours == theirs and ours in (STRING, DATE)


def _with_hint(message: str) -> str:
    return f"{sentence(message)} {_HOW_TO_SEE}" if MASK in message else message


def _column_message(part: str, cause: object) -> str:
    return f"{part}: {sentence(cause)}" if part else sentence(cause)
