"""A table together with what Unity Catalog says about it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lakelore.errors import TableError
from lakelore.lazy import lazy
from lakelore.model.commits import Commit
from lakelore.model.fact import Fact
from lakelore.model.keys import DeclaredForeignKey
from lakelore.model.record import Json, from_millis
from lakelore.sources.file_table import fingerprint
from lakelore.sources.table import DataFile, PortableTable, Snapshot, Table

if TYPE_CHECKING:
    import pyarrow as pa


class RegisteredTable:
    """A table without `stored` data, such as a view, has only the catalog's facts. `unreadable` says why."""

    remote = True

    def __init__(self, name_uri: str, info: Json, stored: Table | None, unreadable: str | None) -> None:
        self._info, self._stored, self._unreadable = info, stored, unreadable
        self.uri = stored.uri if stored else name_uri
        self.format = stored.format if stored else (info.get("data_source_format") or "view").lower()
        self.version = stored.version if stored else None
        self.commit_count = stored.commit_count if stored else None

    def read_fingerprint(self) -> str:
        catalog_facts = [
            self._info.get(key) for key in ("table_id", "owner", "comment", "columns", "table_constraints")
        ]
        return fingerprint(catalog_facts, self._stored.read_fingerprint() if self._stored else self._unreadable)

    def read_snapshot(self) -> Snapshot:
        return self._snapshot

    def read_history(self, limit: int | None = None) -> list[Commit]:
        return self._stored.read_history(limit) if self._stored else []

    def read_weights(self) -> Mapping[str, int]:
        return self._stored.read_weights() if self._stored else {}

    def scan(self, columns: Sequence[str], files: Sequence[DataFile] | None = None) -> Iterator["pa.RecordBatch"]:
        if not self._stored:
            raise TableError(self._unreadable)
        return self._stored.scan(columns, files)

    def portable_scan(self) -> Callable[..., Iterator["pa.RecordBatch"]]:
        return self._stored.portable_scan() if isinstance(self._stored, PortableTable) else self.scan

    @lazy
    def _snapshot(self) -> Snapshot:
        import pyarrow as pa

        from lakelore.sources.columns import with_description
        from lakelore.sources.spark_schema import described_field

        info = self._info
        columns = sorted(info.get("columns") or (), key=lambda column: column.get("position") or 0)
        if self._stored:
            base = self._stored.read_snapshot()
        else:
            fields = (
                described_field(c["name"], c.get("type_json"), c.get("type_text") or "unknown", c.get("nullable", True))
                for c in columns
            )
            base = Snapshot(
                pa.schema(fields), rows=Fact.unavailable("exact", self._unreadable or ""), unreadable=self._unreadable
            )
        comments = {column["name"].lower(): column.get("comment") for column in columns}
        constraints = info.get("table_constraints") or ()
        primary, foreign = (
            [c[kind] for c in constraints if c.get(kind)]
            for kind in ("primary_key_constraint", "foreign_key_constraint")
        )
        return replace(
            base,
            schema=pa.schema(
                with_description(field, comment) if (comment := comments.get(field.name.lower())) else field
                for field in base.schema
            ),
            description=info.get("comment") or base.description,
            properties={**(info.get("properties") or {}), **base.properties},
            object_type=info.get("table_type"),
            owner=info.get("owner") or base.owner,
            created_at=from_millis(info["created_at"]) if info.get("created_at") else base.created_at,
            primary_key=primary[0]["child_columns"] if primary else base.primary_key,
            foreign_keys=[
                DeclaredForeignKey(tuple(key["child_columns"]), key["parent_table"], tuple(key["parent_columns"]))
                for key in foreign
            ],
        )
