"""Iceberg catalogs, configured as PyIceberg expects: in `.pyiceberg.yaml` or `PYICEBERG_CATALOG__*` variables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

from lakelore.errors import InputError, StorageError, TableNotFoundError
from lakelore.extras import needs_extra
from lakelore.sources.discovery import Found, Segments
from lakelore.sources.iceberg.table import IcebergTable
from lakelore.sources.table import Table
from lakelore.storage import secrets
from lakelore.storage.locator import Locator

# PyIceberg's names for storage options. A REST catalog vends its credentials under them too.
_OPTIONS = {
    **{f"{prefix}.{name.replace('_', '-')}": f"aws_{name}"
       for prefix in ("client", "s3")
       for name in ("access_key_id", "secret_access_key", "session_token", "region", "profile_name", "endpoint")},
    **{f"adls.{name.replace('_', '-')}": f"azure_{name}"
       for name in ("connection_string", "account_name", "account_key", "sas_token", "token", "tenant_id", "client_id",
                    "client_secret")},
    "gcs.oauth2.token": "google_token",
    "gcs.service.host": "google_endpoint",
}  # fmt: skip


def _without_host(key: str) -> str:
    """The key of a vended SAS token ends in the account's host, which is dropped here."""
    prefix, found, _ = key.partition(".sas-token.")
    return f"{prefix}.sas-token" if found else key


def is_configured(name: str) -> bool:
    if not find_spec("pyiceberg"):
        return False
    from pyiceberg.utils.config import Config

    return Config().get_catalog_config(name) is not None


class IcebergCatalog:
    def __init__(self, name: str, locator: Locator) -> None:
        with needs_extra("iceberg", "Reading an Iceberg catalog"):
            from pyiceberg.catalog import load_catalog
        if not is_configured(name):
            raise InputError(
                f"No Iceberg catalog is named {name}. Describe it in .pyiceberg.yaml, "
                f"or set PYICEBERG_CATALOG__{name.upper()}__URI."
            )
        self._name, self._locator = name, locator
        self._by_options: dict[str, Locator] = {}
        with self._explained():
            self._catalog = load_catalog(name)
        secrets.remember(*(value for key, value in self._catalog.properties.items() if secrets.is_secret_name(key)))

    def discover(self, namespace: Sequence[str]) -> list[Found]:
        with self._explained():
            names = sorted(set(self._walk(tuple(namespace))))
        return [
            Found((self._name, *name), f"iceberg://{'.'.join((self._name, *name))}", True, partial(self.open, name))
            for name in names
        ]

    def open(self, name: Sequence[str], version: int | None = None) -> Table:
        with self._explained():
            table = self._catalog.load_table(tuple(name))
        vended = {_without_host(key): value for key, value in table.io.properties.items()}
        options = {ours: vended[theirs] for theirs, ours in _OPTIONS.items() if vended.get(theirs)}
        locator = self._by_options.setdefault(repr(options), Locator(options | self._locator.options))
        here = locator.locate(".")
        return IcebergTable(here.resolve(table.location()), version, here.resolve(table.metadata_location))

    def _walk(self, namespace: Segments) -> Iterator[Segments]:
        if namespace:
            yield from self._catalog.list_tables(namespace)
        for inner in self._catalog.list_namespaces(namespace):
            if len(inner) > len(namespace):
                yield from self._walk(inner)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError

        try:
            yield
        except (NoSuchNamespaceError, NoSuchTableError) as error:
            raise TableNotFoundError(f"Not found in the Iceberg catalog {self._name}: {error}") from None
        except Exception as error:  # Each kind of catalog has errors of its own.
            raise StorageError(secrets.scrub(f"Cannot read the Iceberg catalog {self._name}: {error}")) from None
