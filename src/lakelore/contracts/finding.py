"""Opens the table of each of a contract's objects: the one that was given, a server's, or one of the project's."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lakelore.config.settings import Settings
from lakelore.contracts.document import SchemaObject, Server
from lakelore.contracts.loading import Contract, objects_needed
from lakelore.contracts.servers import addresses, dialect_of, folder_above_glob, match_table
from lakelore.errors import InputError, LakeloreError, TableNotFoundError
from lakelore.lazy import lazy
from lakelore.privacy import log
from lakelore.privacy.gate import Gate
from lakelore.sources.discovery import Found
from lakelore.sources.folders.globs import is_glob
from lakelore.sources.naming import NamedTable, named
from lakelore.sources.path_names import segments_in_project
from lakelore.sources.resolve import find_tables, open_table
from lakelore.sources.table import SparkSession, Table, assume_timezone
from lakelore.storage.locator import Locator
from lakelore.storage.options import options_for


class Opened(NamedTuple):
    named: NamedTable
    table: Table
    address: object
    """What opens it, as a TABLE."""


class TableFinder:
    def __init__(self, settings: Settings, locator: Locator, spark: SparkSession | None, server: str | None) -> None:
        self._settings, self._locator, self._spark, self._server = settings, locator, spark, server
        self._by_object: dict[tuple[Contract, str], Opened | LakeloreError] = {}
        self._by_address: dict[object, Opened] = {}
        self._dialects: dict[Contract, str] = {}

    def assign(self, given: object, contracts: Sequence[Contract]) -> None:
        """Takes one table, or tables by the names of their objects. Raises if one cannot be opened."""
        if not isinstance(given, Mapping):
            self._assign_one(given, contracts)
            return
        known = objects_needed(contracts)
        for name, address in given.items():
            if not (meant := [(contract, table) for contract, table in known if _is_named(table, name)]):
                listed = _listed([table for _, table in known])
                raise InputError(f"No contract has an object named {name}. They have: {listed}.")
            opened = self._open(address, meant[0][1].name)
            self._by_object |= {(contract, table.name): opened for contract, table in meant}

    def find(self, contract: Contract, table: SchemaObject) -> Opened:
        """Raises the same `LakeloreError` each time."""
        if (key := (contract, table.name)) not in self._by_object:
            try:
                with Gate(self._settings.values).errors():
                    self._by_object[key] = self._search(contract, table)
            except LakeloreError as error:
                self._by_object[key] = error
        if isinstance(found := self._by_object[key], LakeloreError):
            raise found
        return found

    def dialect_of(self, contract: Contract) -> str:
        """A query is written for the server that its table came from, or else for the first."""
        return self._dialects.get(contract) or dialect_of(next(iter(self._servers(contract)), Server()))

    def _assign_one(self, given: object, contracts: Sequence[Contract]) -> None:
        only = (contract.document.schema[0].name for contract in contracts if len(contract.document.schema) == 1)
        opened = self._open(given, next(only, None))
        for contract in contracts:
            objects = contract.document.schema
            meant = [table for table in objects if len(objects) == 1 or _is_named(table, opened.named.name)]
            if objects and not meant:
                raise InputError(
                    f"{contract.file.name} has several objects, and none is named {opened.named.name}. Say which one "
                    f"is meant with --table NAME=TABLE, or in Python with a dict. They are: {_listed(objects)}."
                )
            self._by_object |= {(contract, table.name): opened for table in meant}

    def _servers(self, contract: Contract) -> list[Server]:
        """A contract that is only referred to need not have the chosen server."""
        servers = contract.document.servers
        return [each for each in servers if each.server == self._server] or servers

    def _search(self, contract: Contract, table: SchemaObject) -> Opened:
        causes, servers = [], self._servers(contract)
        for server in servers:
            for address in addresses(contract, server, table):
                self._refuse_unknown_endpoint(server)
                try:
                    opened = self._open_served(address, table.name)
                except (TableNotFoundError, InputError) as error:
                    causes.append(str(error))
                else:
                    self._dialects[contract] = dialect_of(server)
                    return opened
            if causes:  # The next server may be another environment, with other rows.
                break
        if self._settings.roots and not (self._server and causes):
            found = match_table(contract, table, self._lake, servers)
            return self._by_address.get(found.found.uri) or self._kept(
                Opened(found, found.found.open(), found.found.uri)
            )
        option = "TABLE" if contract.document.schema == [table] else f"{table.name}=TABLE"
        cause = causes[0] if causes else "The contract has no server that lakelore can read."
        raise TableNotFoundError(
            f"{table.name} was not found. {cause} Give --table {option}, or set roots in lakelore.yaml."
        )

    def _refuse_unknown_endpoint(self, server: Server) -> None:
        """A contract may be someone else's file, so it does not decide where signed requests go."""
        is_set = "endpoint" in options_for("s3", self._locator.options)
        if server.endpoint_url and not is_set and not any(name.startswith("AWS_ENDPOINT") for name in os.environ):
            raise InputError(
                f"The server {server.server} has an endpoint of its own. "
                f"To use it, add --storage-option endpoint={server.endpoint_url}."
            )

    def _open_served(self, address: str, name: str) -> Opened:
        try:
            return self._open(address, name)
        except InputError as error:
            if isinstance(error, TableNotFoundError) or not is_glob(address):
                raise
            return self._open(folder_above_glob(address), name)

    def _open(self, address: object, name: str | None) -> Opened:
        key = os.fspath(address) if isinstance(address, str | os.PathLike) else id(address)
        if key not in self._by_address:
            reference, table = open_table(address, self._locator, spark=self._spark, timezone=self._settings.timezone)
            parts = segments_in_project(reference, self._settings.roots) if table.uri else (name or reference.table,)
            found = Found(parts, table.uri, table.remote, lambda: table, table.format)
            self._by_address[key] = self._kept(Opened(NamedTable(found, ".".join(parts)), table, address))
        return self._by_address[key]

    def _kept(self, opened: Opened) -> Opened:
        """Two spellings of one table must share its scan."""
        assume_timezone(opened.table, self._settings.timezone)
        log.opened(opened.table)
        if not opened.table.uri:
            return opened
        return self._by_address.setdefault((opened.table.uri, opened.table.read_fingerprint()), opened)

    @lazy
    def _lake(self) -> list[NamedTable]:
        return named(find_tables(self._settings.roots, self._locator, self._settings.folders).tables)


def _listed(objects: Sequence[SchemaObject]) -> str:
    return ", ".join(dict.fromkeys(table.name for table in objects)) or "none"


def _is_named(table: SchemaObject, name: str) -> bool:
    return name.lower() in (each.lower() for each in table.names)
