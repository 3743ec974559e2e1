"""Takes an engine through a plan, and traces each failure to its column."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from lakelore.privacy.gate import Gate
from lakelore.render.wording.figures import counted
from lakelore.standardize.checks import Probe
from lakelore.standardize.engines.engine import SqlEngine
from lakelore.standardize.errors import CheckFailedError, SqlError, StandardizationError
from lakelore.standardize.plan import Step
from lakelore.standardize.sql.references import STAGING, Reference, with_views
from lakelore.standardize.sql.text import sentence


class Execution:
    def __init__(
        self, engine: SqlEngine, views: Mapping[Reference, str], gate: Gate, personal: Collection[str]
    ) -> None:
        """`views` has every table that the plan reads. `personal` has the columns made of personal ones."""
        self._personal = {name.lower() for name in personal}
        self._engine, self._views, self._gate = engine, views, gate
        self._done: list[tuple[Step, str]] = []

    def rehearse(self, steps: Sequence[Step], checks: Sequence[Probe]) -> pa.Schema:
        """Has every query analyzed, and none run. Returns the schema of the result."""
        state = ""
        for step in steps:
            before, state = state, self._define_step(step, state)
            if step.double_matches:
                self._define_step(replace(step, query=step.double_matches[1]), before)
        for check in checks:
            with self._checking(check):
                self._define(check.query, state)
        return self._engine.schema(state)

    def compute(self, steps: Sequence[Step], hold: Callable[[str], str]) -> str:
        """Returns a view of the finished rows."""
        state = ""
        for step in steps:
            if step.rereads_staging:
                # Read twice, a column such as uuid() would have two sets of values.
                with self._traced():
                    state = hold(state)
            before, state = state, self._define_step(step, state)
            self._done.append((step, before))
            if step.double_matches:
                self._refuse_double_matches(step, before, *step.double_matches)
        with self._traced():
            return hold(state)

    def verify(self, checks: Sequence[Probe], rows: str) -> None:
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

    def first_row(self, query: str, state: str) -> list[Any]:
        rows = self._engine.fetch(self._define(query, state), 1)
        return [column[0].as_py() for column in rows.columns] if rows.num_rows else []

    def _define(self, query: str, state: str) -> str:
        return self._engine.define(
            with_views(query, lambda table: state if table == Reference(STAGING) else self._views[table])
        )

    def _define_step(self, step: Step, state: str) -> str:
        try:
            return self._define(step.query, state)
        except SqlError as error:
            problems = []
            for column, query in step.parts.items():
                try:
                    self._define(query, state)
                except SqlError as own:
                    problems.append(_about(column, own))
            raise step.error("\n".join(problems) or _about(", ".join(step.parts), error)) from None

    def _refuse_double_matches(self, step: Step, state: str, keys: list[str], query: str) -> None:
        with self._traced():
            values = self.first_row(query, state)
        if values:
            key = self._admitted(
                " and ".join(f"{name} = '{value}'" for name, value in zip(keys, values, strict=True)), keys
            )
            cause = f"more than one row of the other table matches {key}. Make it unique there, or join on more columns"
            raise step.error(_about(", ".join(step.parts), cause))

    @contextmanager
    def _traced(self) -> Iterator[None]:
        """One query computes all columns, so after a failure each is tried alone."""
        try:
            yield
        except SqlError as error:
            for step, state in self._done:
                for column, query in step.parts.items():
                    try:
                        self._engine.evaluate(self._define(query, state))
                    except SqlError as own:
                        raise step.error(_about(column, self._admitted(str(own), [column]))) from None
            raise StandardizationError(f"The engine failed: {self._admitted(str(error), [])}") from None

    @contextmanager
    def _checking(self, check: Probe) -> Iterator[None]:
        try:
            yield
        except SqlError as error:
            raise CheckFailedError(
                f"The check `{check.claim}` cannot be made: {self._admitted(str(error), check.columns)}"
            ) from None

    def _admitted(self, message: str, columns: Sequence[str]) -> str:
        return self._gate.sql_error(message, columns, self._personal)


def _about(column: str, cause: object) -> str:
    return f"Column {column}: {sentence(cause)}"
