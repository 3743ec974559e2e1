"""The contracts of `lakelore.yaml` in a run of `generate`: what they say, their results, and their alerts."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from msgspec.structs import replace

from lakelore.annotations.names import Warn
from lakelore.annotations.statements import Statement
from lakelore.config.settings import Settings
from lakelore.contracts.document import SchemaObject, Server
from lakelore.contracts.loading import Contract, load_contracts, objects_needed
from lakelore.contracts.results import result_of
from lakelore.contracts.rule import Age, Rule, Sql
from lakelore.contracts.servers import dialect_of, match_table
from lakelore.contracts.statements import statement_of
from lakelore.engines.budget import MemoryBudget
from lakelore.engines.engine import Engine
from lakelore.errors import InputError, LakeloreError, TableError
from lakelore.model.checks import Alert
from lakelore.model.contracts import ContractRun, ContractRuns, RuleResult
from lakelore.model.documents import ScanOptions, TableDoc
from lakelore.model.record import iso_time, to_json
from lakelore.output.built_files import digest
from lakelore.output.catalog_files import CONTRACTS, CatalogReader
from lakelore.privacy.gate import Gate
from lakelore.render.wording.contracts import age_words, outcome
from lakelore.sources.naming import NamedTable
from lakelore.sources.table import Table
from lakelore.storage.locator import Locator
from lakelore.version import __version__

# A query with one of these words measures freshness in its own way.
_CLOCK = r"(?i)\b(?:now|today|getdate|sysdate|localtime\w*|(?:get_)?current_\w+|age)\b"


@dataclass(frozen=True)
class _Tables:
    """The tables of a run, by name. One that could not be read has no pinned version."""

    docs: Mapping[str, TableDoc]
    pinned: Mapping[str, Table]
    engine: Engine


class CatalogContracts:
    """The constructor raises for a malformed contract, and changes nothing."""

    def __init__(self, settings: Settings, locator: Locator, warn: Warn) -> None:
        self._settings, self._warn = settings, warn
        self._contracts = load_contracts(settings.contracts, locator)
        self._names: dict[tuple[Contract, str], str | LakeloreError] = {}

    def statements(self, found: Sequence[NamedTable]) -> list[Statement]:
        """Finds each object among the lake's tables, and returns what the contracts say of them."""
        for contract, table in objects_needed(self._contracts):
            try:
                name = match_table(contract, table, found, contract.document.servers).qualified_name
            except LakeloreError as error:
                self._names[contract, table.name] = InputError(str(error))
            else:
                self._names[contract, table.name] = name
        statements = []
        for contract, table in ((each, table) for each in self._contracts for table in each.document.schema):
            try:
                statements.append(statement_of(contract, table, self._name_of))
            except LakeloreError as error:
                self._warn(f"The contract {contract.file.name} has no effect on {table.name}. {error}")
        return statements

    def record(
        self, docs: Mapping[str, TableDoc], pinned: Mapping[str, Table], engine: Engine, catalog: CatalogReader
    ) -> dict[str, list[Alert]]:
        """Writes `contracts.json`, and returns the alerts by table."""
        runs = self._test(_Tables(docs, pinned, engine), catalog.read_contracts())
        catalog.folder.claim([CONTRACTS])
        catalog.folder.write(CONTRACTS, to_json(runs))
        return _alerts(runs, docs)

    def _test(self, tables: _Tables, earlier: ContractRuns | None) -> ContractRuns:
        """Tests only the contracts that have changed, or whose tables have."""
        now, inputs = datetime.now(UTC), {each: self._inputs(each, tables.docs) for each in self._contracts}
        stored = {run.inputs: run for run in earlier.contracts} if earlier and not self._settings.full else {}
        runs = {each: _aged(stored[inputs[each]], each, now) for each in self._contracts if inputs[each] in stored}
        due = [each for each in self._contracts if each not in runs]
        for contract, (results, may_be_kept) in zip(due, self._tested(due, tables, now), strict=True):
            names = {
                name: own for (each, name), own in self._names.items() if each is contract and isinstance(own, str)
            }
            is_kept = may_be_kept and all(map(_stays_true, contract.rules, results))
            runs[contract] = ContractRun(
                contract=contract.name,
                tested_at=iso_time(now),
                inputs=inputs[contract] if is_kept else "",
                tables={own: name for own, name in names.items() if isinstance(name, str)},
                results=results,
            )
        return ContractRuns(contracts=[runs[each] for each in self._contracts])

    def _name_of(self, contract: Contract, table: SchemaObject) -> str:
        if isinstance(name := self._names[contract, table.name], LakeloreError):
            raise name
        return name

    def _inputs(self, contract: Contract, docs: Mapping[str, TableDoc]) -> str:
        states = []
        for other, table in objects_needed([contract]):
            doc = docs.get(name := str(self._names[other, table.name]))
            states.append((other.digest, name, doc and (doc.uri, doc.scan, bool(doc.out_of_date))))
        return digest(__version__, contract.name, contract.digest, states)

    def _tested(
        self, contracts: Sequence[Contract], tables: _Tables, now: datetime
    ) -> list[tuple[list[RuleResult], bool]]:
        """Returns each contract's results, and whether they may be used again."""
        if self._settings.metadata_only:
            reason = "No data file was read: only the tables' metadata was asked for."
            return [([result_of(each, rule, "skipped", reason) for rule in each.rules], False) for each in contracts]
        if not contracts:
            return []
        from lakelore.contracts.subject import Subject  # A run that finds nothing changed loads no engine.
        from lakelore.contracts.testing import ContractTester

        @cache
        def subject_named(name: str) -> Subject:
            if name not in tables.docs:
                raise InputError(f"{name} is not in the catalog.")
            if name not in tables.pinned:
                raise TableError(f"{name} could not be read.")
            doc = tables.docs[name]
            subject = Subject(doc.name, copy(tables.pinned[name]), doc.scan.options, tables.engine)
            if doc.table_profile.sampled_rows is None:
                subject.profiles |= {profile.path: profile for profile in doc.table_profile.column_profile}
            return subject

        tester = ContractTester(
            contracts,
            lambda contract, table: subject_named(self._name_of(contract, table)),
            lambda contract: dialect_of(next(iter(contract.document.servers), Server())),
            tables.engine,
            MemoryBudget(self._settings.threads, self._settings.memory),
            now,
        )
        results = tester.results()
        return [(own, each not in tester.unreadable) for each, own in zip(contracts, results, strict=True)]


def _stays_true(rule: Rule, result: RuleResult) -> bool:
    """An age that is withheld is not stored, so it cannot be brought up to date."""
    if isinstance(rule.check, Age):
        return result.value is not None or result.status == "error"
    return not (isinstance(rule.check, Sql) and re.search(_CLOCK, rule.check.query))


def _aged(run: ContractRun, contract: Contract, now: datetime) -> ContractRun:
    """Judges the ages again, by the time that has passed. Nothing is read."""
    if not any(result.unit == "seconds" for result in run.results):
        return run
    passed = round((now - datetime.fromisoformat(run.tested_at)).total_seconds())

    def aged(rule: Rule, result: RuleResult) -> RuleResult:
        if result.unit != "seconds":
            return result
        age = result.value + passed
        if all(threshold.is_met_by(age) for threshold in rule.thresholds):
            return replace(result, value=age, status="passed", message=None)
        return replace(result, value=age, status="failed", message=age_words(age))

    return replace(run, tested_at=iso_time(now), results=list(map(aged, contract.rules, run.results)))


def _alerts(runs: ContractRuns, docs: Mapping[str, TableDoc]) -> dict[str, list[Alert]]:
    """Returns an alert for each rule that is broken or has an error, and one for each table that the lake lacks."""
    alerts: dict[str, list[Alert]] = defaultdict(list)
    for run in runs.contracts:
        for result in (each for each in run.results if each.status not in ("passed", "skipped")):
            if result.table and result.table not in run.tables:
                message = f"The contract {run.contract} cannot be tested. {result.message}"
                alert = Alert("contract", run.contract, message, severity="error", lasts=True)
                if alert not in alerts[result.table]:
                    alerts[result.table].append(alert)
            elif doc := docs.get(run.table_of(result) or ""):
                alerts[doc.fully_qualified_name].append(_alert(result, doc.scan.options))
    return dict(alerts)


def _alert(result: RuleResult, options: ScanOptions) -> Alert:
    """A finding outlives the run that allowed its values, so it quotes none."""
    policies = (options.values, *(rule.values for rule in options.column_rules))
    may_quote = any(Gate(policy).shows_personal for policy in policies if policy)
    is_telling = (result.value is not None and not result.unit) or (result.status == "error" and may_quote)
    said = outcome(replace(result, examples=[], message=None if is_telling else result.message))
    verb = "cannot be tested" if result.status == "error" else "is broken"
    return Alert(
        "contract",
        f"{result.contract}/{result.id}",
        f"The rule {result.id} of the contract {result.contract} {verb}. {said}",
        (result.column,) if result.column else (),
        "warning" if result.status == "warned" else "error",
        lasts=True,
    )
