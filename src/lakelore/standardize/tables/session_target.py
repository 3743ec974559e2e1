"""A Delta table that a Spark session writes."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from lakelore.model.record import EPOCH, Json
from lakelore.model.standardization import WriteMode
from lakelore.sources.catalogs.spark import quoted
from lakelore.sources.delta.commits import as_mapping, delta_commit
from lakelore.sources.table import SparkDataFrame
from lakelore.standardize.engines.spark import SparkSqlEngine, configured, spark_errors
from lakelore.standardize.errors import CopyToStandardizedDataProductError, FullRunNeededError
from lakelore.standardize.sql.text import listed, string
from lakelore.standardize.state import STATE_KEY, TargetCommit
from lakelore.standardize.tables.access import GONE, Annotations, Layout, Write
from lakelore.standardize.tables.delta_target import refuse_inside_table
from lakelore.standardize.tables.predicates import in_partitions, same_key, with_equal
from lakelore.standardize.tables.schemas import (
    column_metadata,
    plain_schema,
    refuse_missing_partitions,
    with_nested_notes_in_json,
)
from lakelore.standardize.tables.session import TableInSession
from lakelore.storage.locator import Locator

_USER_METADATA = "spark.databricks.delta.commitInfo.userMetadata"


class TargetInSession(TableInSession):
    def __init__(self, path_or_name: str, engine: SparkSqlEngine) -> None:
        super().__init__(path_or_name, engine)
        self._before: dict[str, Json] = {field.name.lower(): field.jsonValue() for field in self._fields}
        self.schema = plain_schema(list(self._before.values()))
        self.not_null = [field.name for field in self._fields if not field.nullable]
        self.partition_columns = list(self._detail.get("partitionColumns") or ())

    def read_commits(self) -> Iterator[TargetCommit]:
        if self.version is None:
            return
        with spark_errors():
            history = self._session.sql(f"DESCRIBE HISTORY {self._sql}").collect()
        for info in (row.asDict() for row in history if row["version"] <= self.version):
            commit, state = delta_commit(info["version"], EPOCH, info, None), None
            with suppress(ValueError):
                state = as_mapping(json.loads(commit.description or "")).get(STATE_KEY)
            changes_rows = commit.data_change or "REPLACE TABLE" in (commit.operation or "")
            yield TargetCommit(info["version"], commit.operation, changes_rows, state, commit.description)

    def refuse_incompatible(self, schema: pa.Schema, descriptions: Mapping[str, str], mode: WriteMode) -> None:
        if self.exists and self.version is None:
            raise CopyToStandardizedDataProductError(
                f"{self.uri} is not a Delta table, so it cannot be replaced in one commit."
            )
        if os.path.isabs(self.uri):  # Only the session has the credentials for other places.
            refuse_inside_table(Locator(None).locate(Path(self.uri)))
        refuse_missing_partitions(self.uri, self.partition_columns, schema)

    def write(self, rows: Write, annotations: Annotations, layout: Layout) -> int:
        note = json.dumps({**annotations.user_metadata, STATE_KEY: annotations.state})
        if self.exists and rows.mode != "replace" and self._read_version() != self.version:
            raise CopyToStandardizedDataProductError(
                f"Cannot write to {self.uri}: someone else changed it during this run. Run again."
            )
        earlier = (self._before.get(name.lower()) for name in sorted(annotations.personal))
        untagged = [field["name"] for field in earlier if field and "pii" not in field["metadata"]]
        if untagged and rows.mode != "replace":
            raise FullRunNeededError(f"{untagged[0]} is personal, and Spark tags a column only as it replaces a table")
        with spark_errors():
            frame = self._annotated(self._session.table(rows.view), annotations)
            if not self.exists and (layout.properties or layout.description):
                self._create(frame, layout)
            if rows.mode == "merge":
                self._merge(frame, rows, note)
            else:
                self._save(frame, rows, self.partition_columns if self.exists else list(layout.partition_columns), note)
        self.exists = True
        return self._read_version()

    def delete(self, equal: Mapping[str, str], condition: str) -> None:
        if self.exists:
            with spark_errors():
                rows = f"FROM {self._sql} WHERE {with_equal(equal, condition, string)}"
                if self._session.sql(f"SELECT 1 {rows}").first():  # Delta may commit a DELETE of nothing.
                    self._session.sql(f"DELETE {rows}")
            self.version = self._read_version()

    def _annotated(self, rows: SparkDataFrame, annotations: Annotations) -> SparkDataFrame:
        columns = []
        for field in rows.schema.fields:
            name, own = field.name, field.jsonValue()
            before = self._before.get(name.lower(), {"type": None, "metadata": {}})
            column = rows[quoted(name)]
            if (kind := with_nested_notes_in_json(own["type"], before["type"])) != own["type"]:
                column = column.cast(type(field).fromJson(own | {"type": kind}).dataType)
            metadata = column_metadata(
                before["metadata"], annotations.descriptions.get(name), name in annotations.personal
            )
            columns.append(column.alias(name, metadata=metadata))
        return rows.select(*columns)

    def _create(self, frame: SparkDataFrame, layout: Layout) -> None:
        """A dataframe's writer takes neither a description nor every property."""
        properties = ", ".join(f"{string(key)} = {string(value)}" for key, value in layout.properties.items())
        clauses = [
            f"PARTITIONED BY ({listed(layout.partition_columns)})" if layout.partition_columns else "",
            f"COMMENT {string(layout.description)}" if layout.description else "",
            f"TBLPROPERTIES ({properties})" if properties else "",
        ]
        empty = f"SELECT * FROM {self._engine.register(frame)} WHERE false"
        self._session.sql(f"CREATE TABLE {self._sql} USING delta {' '.join(filter(None, clauses))} AS {empty}")

    def _merge(self, frame: SparkDataFrame, rows: Write, note: str) -> None:
        fields = [field for field in frame.schema.fields if field.name != GONE]
        if new := [field for field in fields if field.name.lower() not in self._before]:
            # An append of no rows adds the columns with their comments and tags.
            self._save(frame.select(*map(quoted, (each.name for each in new))).limit(0), Write("append", ""), [], "")
        names = [field.name for field in fields]
        assignments = ", ".join(f"{quoted(name)} = source.{quoted(name)}" for name in names)
        with configured(self._session, {_USER_METADATA: note}):
            self._session.sql(
                f"MERGE INTO {self._sql} AS target USING {self._engine.register(frame)} AS source "
                f"ON {same_key(rows.key)} "
                f"WHEN MATCHED AND source.{GONE} THEN DELETE WHEN MATCHED THEN UPDATE SET {assignments} "
                f"WHEN NOT MATCHED AND NOT source.{GONE} "
                f"THEN INSERT ({listed(names)}) VALUES ({listed(names, 'source')})"
            )

    def _save(self, frame: SparkDataFrame, rows: Write, partition_columns: list[str], note: str) -> None:
        options = {"overwriteSchema" if rows.mode == "replace" else "mergeSchema": "true", "userMetadata": note}
        if rows.partitions is not None:
            options["replaceWhere"] = in_partitions(rows.partitions, string)
        writer = frame.write.format("delta").mode("append" if rows.mode == "append" else "overwrite")
        writer = writer.options(partitionOverwriteMode="static", **options)
        if partition_columns:
            writer = writer.partitionBy(*partition_columns)
        if self._is_name:
            writer.saveAsTable(self._sql)
        else:
            writer.save(self.uri)
