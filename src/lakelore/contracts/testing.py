"""Tests tables against contracts: prepares every rule, has each table scanned once, and judges what was measured."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from lakelore.contracts import column_checks, key_checks
from lakelore.contracts.document import SchemaObject
from lakelore.contracts.loading import Contract, objects_needed
from lakelore.contracts.readings import Context, Figure, Reading, Verdict
from lakelore.contracts.results import result_of, status_of
from lakelore.contracts.rule import Age, Duplicates, HasType, Metric, NotTested, Option, Present, Reference, Rule, Sql
from lakelore.contracts.subject import Subject
from lakelore.engines.budget import MemoryBudget
from lakelore.engines.engine import Engine
from lakelore.errors import InputError, LakeloreError
from lakelore.model.contracts import RuleResult, Status
from lakelore.model.statistics import TopValue
from lakelore.privacy.gate import Gate
from lakelore.rules.scans import Scans


class _Judged(NamedTuple):
    result: RuleResult
    subject: Subject | None = None
    figure: Figure | None = None


class ContractTester:
    def __init__(
        self,
        contracts: Sequence[Contract],
        subject_of: Callable[[Contract, SchemaObject], Subject],
        dialect_of: Callable[[Contract], str],
        engine: Engine,
        budget: MemoryBudget,
        now: datetime,
    ) -> None:
        self._contracts, self.scans = contracts, Scans(engine)
        self.unreadable: set[Contract] = set()
        """Those with an error that may not happen again, such as an outage."""
        references = sum(isinstance(rule.check, Reference) for contract in contracts for rule in contract.rules)
        key_bytes = engine.spare_bytes // references if references else 0
        self._context = Context(subject_of, dialect_of, self.scans, budget, now, key_bytes)

    def results(self) -> list[list[RuleResult]]:
        """Returns each contract's results, in the order of its rules. They have passed the gate."""
        for contract, table in objects_needed(self._contracts):
            with suppress(LakeloreError):  # Its rules report the cause.
                self._context.subject_of(contract, table).expect(table)
        prepared = [[self._prepared(contract, rule) for rule in contract.rules] for contract in self._contracts]
        judged = [[judge() for judge in each] for each in prepared]
        # Only a broken rule needs examples. Those of a table share a second scan, of only their columns.
        examples = [list(map(_ask_examples, each)) for each in judged]
        return [[finish() for finish in each] for each in examples]

    def _prepared(self, contract: Contract, rule: Rule) -> Callable[[], _Judged]:
        def unmeasured(status: Status, message: str | None) -> _Judged:
            return _Judged(result_of(contract, rule, status_of(rule, status), message))

        def failed(error: LakeloreError) -> _Judged:
            if not isinstance(error, InputError):
                self.unreadable.add(contract)
            return unmeasured("error", str(error))

        if isinstance(check := rule.check, NotTested):
            return lambda: unmeasured(*check)
        gate = Gate()
        try:
            with gate.errors():
                assert rule.table
                subject = self._context.subject_of(contract, rule.table)
                gate = subject.gate
            with gate.errors():
                read = self._reading(contract, rule, subject)
        except LakeloreError as error:
            failure = failed(error)
            return lambda: failure

        def judge() -> _Judged:
            try:
                with gate.errors():
                    found = read()
                    return (
                        unmeasured(*found)
                        if isinstance(found, Verdict)
                        else self._judged(contract, rule, subject, found)
                    )
            except LakeloreError as error:
                return failed(error)

        return judge

    def _reading(self, contract: Contract, rule: Rule, subject: Subject) -> Reading:
        context = self._context
        match rule.check:
            case Present():
                return column_checks.presence(subject, rule.path)
            case HasType() as check:
                return column_checks.of_type(check, subject, rule.path, context)
            case Option() as option:
                return column_checks.of_option(option, subject, rule.path, context)
            case Metric() as metric:
                return column_checks.of_metric(metric, subject, rule.path, context)
            case Age() as age:
                return column_checks.of_age(age, subject, rule.path, context)
            case Duplicates() as duplicates:
                return key_checks.of_duplicates(duplicates, subject, context)
            case Reference() as reference:
                return key_checks.of_reference(reference, contract, subject, context)
            case Sql() as sql:
                from lakelore.contracts.sql_checks import query_figure  # Most contracts need no SQL engine.

                return lambda: query_figure(sql, rule, contract, subject, context)
            case NotTested() as reason:
                return lambda: Verdict(*reason)

    def _judged(self, contract: Contract, rule: Rule, subject: Subject, figure: Figure) -> _Judged:
        value, shown, unit, words = figure.value, figure.value, figure.unit, figure.words
        if rule.is_percent:
            assert isinstance(value, int)
            value = Fraction(100 * value, self.scans.rows(subject.rows) or 1)
            shown, unit = float(value), "percent"
            words = f"{words.removesuffix('.')}: {shown:.4g}%."
        is_met = all(threshold.is_met_by(value) for threshold in rule.thresholds)
        result = result_of(contract, rule, status_of(rule, "passed" if is_met else "failed"), None if is_met else words)
        if not figure.is_withheld:
            result = replace(result, value=shown, unit=unit)
        return _Judged(result) if is_met else _Judged(result, subject, figure)


def _ask_examples(judged: _Judged) -> Callable[[], RuleResult]:
    """The verdict stands even if the examples cannot be read."""
    result, subject, figure = judged
    if not subject or not figure or not figure.examples or not figure.rows:
        return lambda: result
    paths = list(map(subject.find, figure.examples.paths))
    answer: Callable[[], list[TopValue]] = list
    with suppress(LakeloreError), subject.gate.errors():
        answer = figure.examples.ask() if subject.gate.may_show(paths, figure.rows) else list

    def finish() -> RuleResult:
        with suppress(LakeloreError), subject.gate.errors():
            return replace(result, examples=subject.gate.examples(paths, answer(), subject.read_profiles))
        return result

    return finish
