"""Turns a table's loads into the files of a Delta table.

delta-rs cannot date a commit in the past, and takes ten times as long over these few hundred commits.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import Schema

from lakelore.demo.shop import DemoTable, Write
from lakelore.model.record import Json


class DatedFile(NamedTuple):
    path: str
    at: datetime
    data: bytes


def delta_files(table: DemoTable) -> Iterator[DatedFile]:
    """Yields each commit after its data files."""
    live: dict[str, list[str]] = defaultdict(list)
    columns: list[str] = []
    for version, write in enumerate(table.writes):
        millis = int(write.at.timestamp() * 1000)
        actions: list[Json] = [{"commitInfo": _commit_info(table, write) | {"timestamp": millis}}]
        if version == 0:
            actions.append({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}})
        if write.rows.columns != columns:
            columns = write.rows.columns
            actions.append({"metaData": _metadata(table, write)})
        for partition, rows in _partitions(table, write):
            folder = "".join(f"{name}={value}/" for name, value in partition.items())
            replaced = live.pop(folder, []) if write.replaces else []
            actions += [{"remove": {"path": old, "deletionTimestamp": millis, "dataChange": True}} for old in replaced]
            path, data = f"{folder}part-{uuid.uuid4()}.parquet", _parquet(rows)
            live[folder].append(path)
            added = {"path": path, "partitionValues": partition, "size": len(data), "modificationTime": millis}
            actions.append({"add": added | {"dataChange": True, "stats": json.dumps({"numRecords": len(rows)})}})
            yield DatedFile(f"{table.path}/{path}", write.at, data)
        commit = "".join(json.dumps(action) + "\n" for action in actions)
        yield DatedFile(f"{table.path}/_delta_log/{version:020}.json", write.at, commit.encode())


def _commit_info(table: DemoTable, write: Write) -> Json:
    parameters = {"mode": "Overwrite" if write.replaces else "Append"}
    if write.replaces and table.partition_by:
        parameters["predicate"] = f"{table.partition_by} >= '{write.rows[table.partition_by][0]}'"
    metrics = {"numOutputRows": len(write.rows)}
    return {"operation": "WRITE", "operationParameters": parameters, "operationMetrics": metrics}


def _metadata(table: DemoTable, write: Write) -> Json:
    fields = (each.with_metadata(table.field_metadata.get(each.name, {})) for each in write.rows.to_arrow().schema)
    return {
        "id": str(uuid.uuid5(uuid.NAMESPACE_URL, table.path)),
        "description": table.description,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": Schema.from_arrow(pa.schema(fields)).to_json(),
        "partitionColumns": [table.partition_by] if table.partition_by else [],
        "configuration": {},
        "createdTime": int(table.writes[0].at.timestamp() * 1000),
    }


def _partitions(table: DemoTable, write: Write) -> Iterator[tuple[dict[str, str], pa.Table]]:
    if not table.partition_by:
        yield {}, write.rows.to_arrow()
        return
    for (value,), rows in write.rows.partition_by(table.partition_by, as_dict=True, include_key=False).items():
        yield {table.partition_by: str(value)}, rows.to_arrow()


def _parquet(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, store_schema=False)
    return bytes(sink.getvalue())
