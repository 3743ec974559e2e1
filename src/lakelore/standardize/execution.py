"""Runs a plan on an engine, and traces each failure to its column."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from lakelore.privacy.gate import Gate
from lakelore.render.wording.figures import counted
from lakelore.standardize.checks import CheckQuery
from lakelore.standardize.engines.engine import SqlEngine
from lakelore.standardize.errors import CheckFailedError, SqlError, StandardizationError
from lakelore.standardize.plan import Step
from lakelore.standardize.sql.references import STAGING, Reference, with_views
from lakelore.standardize.sql.text import sentence


class Execution:
    def __init__(
        self, engine: SqlEngine, views: Mapping[Reference, str], gate: Gate, personal: Collection[str]
    ) -> None:
        """`views` has every table that the plan reads. `personal` has the columns derived from personal ones."""
        self._personal = {name.lower() for name in personal}
        self._engine, self._views, self._gate = engine, views, gate
        self._done: list[tuple[Step, str]] = []

    def analyze(self, steps: Sequence[Step], checks: Sequence[CheckQuery]) -> pa.Schema:
        """Has the engine analyze every query without running any. Returns the schema of the result."""
        view = ""
        for step in steps:
            before, view = view, self._define_step(step, view)
            if step.duplicate_matches:
                self._define_step(replace(step, query=step.duplicate_matches[1]), before)
        for check in checks:
            with self._checking(check):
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
            if step.duplicate_matches:
                self._refuse_duplicate_matches(step, before, *step.duplicate_matches)
        with self._tracing_failures():
            return materialize(view)

    def verify(self, checks: Sequence[CheckQuery], rows: str) -> None:
        failures = []
        for check in checks:
            with self._checking(check):
                failing, *example = self.first_row(check.query, rows)
            if failing:
                such_as = self._admitted(f", such as '{example[0]}'", check.columns) if example else ""
                failures.append(f"  - {check.claim}: not so in {counted(failing, 'row')}{such_as}")
        if failures:
            raise CheckFailedError(
                "\n".join([f"{counted(len(failures), 'check')} failed, so the target was left as it was:", *failures])
            )

    def first_row(self, query: str, view: str) -> list[Any]:
        rows = self._engine.fetch(self._define(query, view), 1)
        return [column[0].as_py() for column in rows.columns] if rows.num_rows else []

    def _define(self, query: str, view: str) -> str:
        return self._engine.define(
            with_views(query, lambda table: view if table == Reference(STAGING) else self._views[table])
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
            raise step.error("\n".join(problems) or _column_message(", ".join(step.parts), error)) from None

    def _refuse_duplicate_matches(self, step: Step, view: str, keys: list[str], query: str) -> None:
        with self._tracing_failures():
            values = self.first_row(query, view)
        if values:
            key = self._admitted(
                " and ".join(f"{name} = '{value}'" for name, value in zip(keys, values, strict=True)), keys
            )
            cause = f"more than one row of the other table matches {key}. Make it unique there, or join on more columns"
            raise step.error(_column_message(", ".join(step.parts), cause))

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
                        raise step.error(_column_message(column, self._admitted(str(column_error), [column]))) from None
            raise StandardizationError(f"The engine failed: {self._admitted(str(error), [])}") from None

    @contextmanager
    def _checking(self, check: CheckQuery) -> Iterator[None]:
        try:
            yield
        except SqlError as error:
            raise CheckFailedError(
                f"The check `{check.claim}` cannot be made: {self._admitted(str(error), check.columns)}"
            ) from None

    def _admitted(self, message: str, columns: Sequence[str]) -> str:
        return self._gate.sql_error(message, columns, self._personal)


def _column_message(column: str, cause: object) -> str:
    return f"Column {column}: {sentence(cause)}"
