"""`test_contract`: tests tables against data contracts, under the project's settings."""

# ruff: noqa: PT028 - test_contract is no test

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from datetime import UTC, datetime

from lakelore.annotations.statements import Statement
from lakelore.catalog.contract_runs import CatalogContracts
from lakelore.catalog.knowledge import TeamKnowledge
from lakelore.config.settings import Settings
from lakelore.config.settings_file import Config, load_settings
from lakelore.contracts.document import SchemaObject
from lakelore.contracts.finding import Opened, TableFinder
from lakelore.contracts.loading import Contract, load_contracts, objects_needed
from lakelore.contracts.since import rows_added_since
from lakelore.contracts.statements import statement_of
from lakelore.contracts.subject import Subject
from lakelore.contracts.testing import ContractTester
from lakelore.engines.budget import MemoryBudget
from lakelore.engines.cache.folder import CacheChoice, CacheFolder
from lakelore.engines.router import Router
from lakelore.engines.spark.session import chosen_session
from lakelore.errors import InputError, LakeloreError
from lakelore.model.contracts import ContractReport, ContractTable
from lakelore.model.documents import ValuesPolicy
from lakelore.privacy.gate import Gate
from lakelore.render.terminal.contracts import contracts_report
from lakelore.render.terminal.text_report import Displayable, TextReport
from lakelore.sources.table import SparkSession, Table
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator


class ContractResult(ContractReport, Displayable, frozen=True):
    """`passed` says whether no rule failed or had an error."""

    def text_report(self) -> TextReport:
        return contracts_report(self)


def test_contract(
    contract: PathOrUri | Iterable[PathOrUri] | None = None,
    table: object = None,
    *,
    since: int | str | datetime | None = None,
    server: str | None = None,
    config: Config = None,
    values: ValuesPolicy | None = None,
    timezone: str | None = None,
    spark: SparkSession | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    cache: CacheChoice = None,
    storage_options: Mapping[str, object] | None = None,
) -> ContractResult:
    """Tests tables against contracts in the Open Data Contract Standard. A broken rule raises nothing.

    `contract` is a file, a glob or a folder, or several, and by default those of `lakelore.yaml`. `table` is a path, a
    URI, `catalog.schema.table` or a dataframe, or a dict of those by the names that the contract gives them. Without
    it, tables are found by the contract's servers, and then under the project's roots.
    """
    settings = load_settings(
        config,
        values=values,
        timezone=timezone,
        memory=memory,
        threads=threads,
        cache=cache,
        storage_options=storage_options,
    )
    if hasattr(contract, "columns"):
        raise InputError("The first argument is the contract's file. The dataframe comes second.")
    paths = [contract] if isinstance(contract, str | os.PathLike) else list(contract or ())
    return run_tests(settings, paths, table, since, server, spark)


# pytest would otherwise collect it from every test module that imports it.
test_contract.__test__ = False  # type: ignore[attr-defined]


def run_tests(
    settings: Settings,
    paths: Sequence[PathOrUri],
    given: object,
    since: int | str | datetime | None,
    server: str | None,
    spark: SparkSession | None = None,
) -> ContractResult:
    locator = Locator(settings.storage_options)
    if not (contracts := load_contracts(paths or settings.contracts, locator)):
        raise InputError("No contract was given. Name a file, or set contracts in lakelore.yaml.")
    for contract in contracts:
        contract.check_server(server)
    # Whatever the project says of personal data holds here too. `generate` warns of what names no table.
    knowledge = TeamKnowledge(settings, locator, lambda _: None)
    project = CatalogContracts(settings, locator, lambda _: None)
    gate = Gate(settings.values)
    start = since.isoformat() if isinstance(since, datetime) else None if since is None else str(since)
    choice = (settings.engine, settings.spark_master, settings.spark_remote)
    with (
        chosen_session(*choice) if spark is None else nullcontext(spark) as session,
        Router(
            settings.threads, settings.memory, session, CacheFolder.chosen(settings.cache, settings.cache_size)
        ) as engine,
    ):
        engine.check_ready()
        finder = TableFinder(settings, locator, session, server)
        with gate.errors():
            if given is not None:
                finder.assign(given, contracts)
        found = _open_all(finder, contracts)
        named = [each.named for each in _distinct(found)]
        knowledge.match(named, said=[*project.statements(named), *_statements(found, finder)])
        subjects: dict[Table, Subject] = {
            each.table: Subject(each.named.name, each.table, knowledge.options.of(each.named), engine)
            for each in _distinct(found)
        }
        tested = [each for each in found if each[0] in contracts and each[1] in each[0].document.schema]
        for each in _distinct(tested) if start is not None else ():
            with gate.errors():
                subjects[each.table].added = rows_added_since(each, str(start), locator, engine, settings.timezone)
        tester = ContractTester(
            contracts,
            lambda contract, table: subjects[finder.find(contract, table).table],
            finder.dialect_of,
            engine,
            MemoryBudget(settings.threads, settings.memory),
            datetime.now(UTC),
        )
        results = [result for each in tester.results() for result in each]
    tables = {
        (contract, table.name): ContractTable(
            contract.name,
            table.name,
            opened.table.uri,
            opened.table.version,
            tester.scans.known_rows(subjects[opened.table].rows),
        )
        for contract, table, opened in tested
    }
    passed = not any(result.is_failure for result in results)
    return ContractResult(passed=passed, since=start, tables=list(map(gate.admit, tables.values())), results=results)


_Found = list[tuple[Contract, SchemaObject, Opened]]


def _open_all(finder: TableFinder, contracts: Sequence[Contract]) -> _Found:
    found = []
    for contract, table in objects_needed(contracts):
        with suppress(LakeloreError):  # Its rules report the cause.
            found.append((contract, table, finder.find(contract, table)))
    return found


def _distinct(found: _Found) -> list[Opened]:
    return list({opened.table: opened for _, _, opened in found}.values())


def _statements(found: _Found, finder: TableFinder) -> list[Statement]:
    def name_of(contract: Contract, table: SchemaObject) -> str:
        return finder.find(contract, table).named.qualified_name

    return [statement_of(contract, table, name_of) for contract, table, _ in found]
