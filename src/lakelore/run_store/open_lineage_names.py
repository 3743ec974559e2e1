"""Translates between lakelore's names of datasets and the namespaces and names of OpenLineage's specification."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from lakelore.run_store.stored_names import without_digests
from lakelore.storage.dataset_names import dataset_name, split_name
from lakelore.storage.location import PathOrUri

# The stores whose datasets have dotted names, with the port that the specification wants in the namespace.
_PORTS: dict[str, int | None] = {
    "postgresql": 5432,
    "mysql": 3306,
    "sqlserver": 1433,
    "oracle": 1521,
    "redshift": 5439,
    "db2": 50000,
    "cassandra": 9042,
    "teradata": 1025,
    "oceanbase": 2881,
    "milvus": 19530,
    **dict.fromkeys(("snowflake", "trino", "presto", "hive", "crate", "awsathena", "spanner", "fabric-warehouse")),
}
_SPELLINGS = {"postgresql": "postgres", "sqlserver": "mssql"}
# Their names have no slash in front.
_KEYED = ("s3", "gs", "abfss", "kafka", "azurekusto")
# These only give names to files, which may be a lake's. A database's table of the same name is another table.
_OVER_A_LAKE = ("unitycatalog", "hive", "awsathena", "trino", "presto", "spark", "databricks", "duckdb", "iceberg")

INFERRED = "inferred from the order of reads and writes"
"""Describes a link in the `lineage` facet that no write stated."""

_catalogs: dict[str, str] = {}


class Identity(NamedTuple):
    namespace: str
    name: str


def logged_name(path: PathOrUri) -> str:
    """Returns `dataset_name`, which drops a catalog's scheme. The scheme is remembered for the events that go out."""
    name = dataset_name(path)
    if isinstance(path, str) and (scheme := re.match(r"(?i)\s*(uc|glue)://", path)):
        _catalogs[name] = scheme[1].lower()
    return name


def identity_of(dataset: str) -> Identity:
    head, path = split_name(dataset := without_digests(dataset))
    scheme, _, authority = head.partition("://")
    if dataset.startswith("dbfs:"):
        return Identity(head or "dbfs", path.removeprefix("dbfs:") or "/")
    if not head:
        return Identity("file", dataset) if "/" in dataset else _table_identity(dataset)
    if scheme == "bigquery":
        return Identity(scheme, ".".join(filter(None, dataset.partition("://")[2].split("/")[-3:])))
    if scheme == "pubsub":
        return Identity(scheme, authority + path)
    if scheme == "azurecosmos" and (collection := re.fullmatch(r"(/dbs/[^/]+)/(.+)", path)):
        return Identity(head + collection[1], collection[2])
    if scheme in _PORTS:
        port = f":{_PORTS[scheme]}" if _PORTS[scheme] and ":" not in authority else ""
        return Identity(
            f"{_SPELLINGS.get(scheme, scheme)}://{authority}{port}", path.strip("/").replace("/", ".") or "/"
        )
    return Identity(head, (path.strip("/") if scheme in _KEYED else path) or "/")


def dataset_of(identity: Identity) -> str:
    """Returns a name without credentials. Raises `InputError` for an empty one."""
    namespace, name = identity.namespace.strip(), identity.name.strip()
    scheme = namespace.partition(":")[0].lower()
    if namespace.startswith("arn:aws:glue"):
        return name.removeprefix("table/").replace("/", ".")
    if "://" in name or scheme == "unitycatalog" or (namespace == "default" and "/" not in name):
        return dataset_name(name) if "://" in name else name
    if scheme == "file":
        host = urlsplit(namespace).netloc
        is_here = host in ("", "localhost")
        return (
            (dataset_name(name) if re.match("/|file:", name) else name)
            if is_here
            else f"file://{host}/{name.lstrip('/')}"
        )
    if scheme == "dbfs":
        return f"dbfs:/{name.strip('/')}"
    if "://" in namespace:
        return dataset_name(f"{dataset_name(namespace)}/{name.lstrip('/')}")
    return (
        dataset_name(f"{namespace}://{name}")
        if re.fullmatch(r"[a-z][a-z0-9.-]+", namespace) and "/" not in name
        else f"{namespace}/{name.lstrip('/')}"
    )


def table_parts(identity: Identity, is_a_table: bool = False) -> list[str]:
    """Returns the parts of a name that a lake's table may have too, or nothing."""
    scheme = identity.namespace.partition(":")[0].lower()
    if identity.namespace.startswith("arn:aws:glue"):
        return dataset_of(identity).split(".")
    is_named = is_a_table or scheme in _OVER_A_LAKE or scheme == "default"
    parts = re.split(r"(?<!\\)\.", identity.name) if is_named and "/" not in identity.name else []
    return [part.replace("\\.", ".").strip('`"') for part in parts]


def _table_identity(name: str) -> Identity:
    is_on_databricks = "DATABRICKS_RUNTIME_VERSION" in os.environ and name.count(".") == 2
    if _catalogs.get(name) == "glue":
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION", "")
        return Identity(
            f"arn:aws:glue:{region}:{os.environ.get('AWS_ACCOUNT_ID', '')}", f"table/{name.replace('.', '/')}"
        )
    if _catalogs.get(name) == "uc" or is_on_databricks:
        given = os.environ.get("DATABRICKS_HOST", "").strip()
        host = urlsplit(given if "://" in given else f"//{given}").netloc.rpartition("@")[2]
        return Identity(f"unitycatalog://{host}", name)
    return Identity("default", name)
