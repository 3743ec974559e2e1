"""AWS Glue, against moto, with entries as Athena, Spark and Glue's crawlers write them."""

import json
import uuid
from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyiceberg.catalog.glue import GlueCatalog

import lakelore
from lakelore.sources.catalogs.glue_projection import projected_values
from lakelore.sources.catalogs.hive_types import spark_type
from lakelore.sources.resolve import find_tables, open_table
from lakelore.storage.locator import Locator

from support.lakes import shared, write
from support.output import all_text, read_docs
from support.servers import answering, forward

HIVE = "org.apache.hadoop.hive"
TEXT_INPUT = "org.apache.hadoop.mapred.TextInputFormat"
CLASSES = {
    "parquet": (f"{HIVE}.ql.io.parquet.MapredParquetInputFormat", f"{HIVE}.ql.io.parquet.serde.ParquetHiveSerDe"),
    "orc": (f"{HIVE}.ql.io.orc.OrcInputFormat", f"{HIVE}.ql.io.orc.OrcSerde"),
    "avro": (f"{HIVE}.ql.io.avro.AvroContainerInputFormat", f"{HIVE}.serde2.avro.AvroSerDe"),
    "text": (TEXT_INPUT, f"{HIVE}.serde2.lazy.LazySimpleSerDe"),
    "csv": (TEXT_INPUT, f"{HIVE}.serde2.OpenCSVSerde"),
    "json": (TEXT_INPUT, "org.openx.data.jsonserde.JsonSerDe"),
    "regex": (TEXT_INPUT, f"{HIVE}.serde2.RegexSerDe"),
    "sequence": ("org.apache.hadoop.mapred.SequenceFileInputFormat", f"{HIVE}.serde2.lazy.LazySimpleSerDe"),
}


def columns(**types):
    return [{"Name": name, "Type": kind} for name, kind in types.items()]


class Database:
    def __init__(self, bucket):
        import boto3

        self.bucket, self.name = bucket, f"db_{uuid.uuid4().hex[:8]}"
        self.uri = f"glue://{self.name}"
        self.client = boto3.client("glue", "us-east-1", endpoint_url=bucket.endpoint)
        self.client.create_database(DatabaseInput={"Name": self.name})

    def put(self, key, rows):
        if isinstance(rows, dict):
            pq.write_table(pa.table(rows), sink := pa.BufferOutputStream())
            rows = sink.getvalue().to_pybytes()
        self.bucket.client.put_object(Bucket=self.bucket.name, Key=key, Body=rows)

    def descriptor(self, folder, kind="parquet", serde=None, fields=()):
        serde_info = {"SerializationLibrary": CLASSES[kind][1], "Parameters": serde or {}}
        place = {"Location": f"{self.bucket.uri}/{folder}/", "InputFormat": CLASSES[kind][0]}
        return place | {"SerdeInfo": serde_info, "Columns": list(fields)}

    def add(self, name, fields=(), kind="parquet", serde=None, folder=None, **more):
        descriptor = self.descriptor(folder or name, kind, serde, fields)
        entry = {"Name": name, "TableType": "EXTERNAL_TABLE", "StorageDescriptor": descriptor, **more}
        self.client.create_table(DatabaseName=self.name, TableInput=entry)
        return entry

    def add_partition(self, table, values, folder, kind="parquet"):
        entry = {"Values": values, "StorageDescriptor": self.descriptor(folder, kind)}
        self.client.create_partition(DatabaseName=self.name, TableName=table, PartitionInput=entry)

    def rows(self, name):
        _, table = open_table(f"{self.uri}.{name}", Locator())
        names = table.read_snapshot().schema.names
        return [tuple(row[name] for name in names) for batch in table.scan(names) for row in batch.to_pylist()]


@pytest.fixture
def db(bucket, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_GLUE", bucket.endpoint)
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    return Database(bucket)


def test_a_hive_table_has_the_catalog_s_columns_and_partitions(db, out):
    fields = [{"Name": "orderid", "Type": "bigint", "Comment": "The order"}, *columns(added="array<decimal(5,2)>")]
    db.add("t", fields, PartitionKeys=columns(store="string", day="date"), Description="All orders", Owner="finance")
    db.put("t/store=007/day=2024-05-01/20240501_abc", {"OrderId": pa.array([1], pa.int32()), "dropped": ["x"]})
    db.put("t/store=007/day=2024-05-01/_SUCCESS", b"{}")
    db.put("archive/old/000000_0", {"orderid": [2]})
    db.put("t/store=9/day=2024-05-03/unregistered.parquet", {"orderid": [3]})
    db.add_partition("t", ["007", "2024-05-01"], "t/store=007/day=2024-05-01")
    db.add_partition("t", ["__HIVE_DEFAULT_PARTITION__", "2020-01-01"], "archive/old")
    db.add_partition("t", ["8", "2024-05-02"], "t/emptied")
    assert db.rows("t") == [(2, None, None, date(2020, 1, 1)), (1, None, "007", date(2024, 5, 1))]
    assert lakelore.generate(db.uri, out).failures == []
    doc = read_docs(out)[f"{db.name}.t"]
    assert [(item["name"], item["dataTypeDisplay"]) for item in doc["columns"]] == [
        ("orderid", "bigint"),
        ("added", "array<decimal(5,2)>"),
        ("store", "string"),
        ("day", "date"),
    ]
    assert (doc["description"], doc["owner"], doc["columns"][0]["description"]) == (
        "All orders",
        "finance",
        "The order",
    )
    assert len(lakelore.generate(db.uri, out).unchanged) == 1
    db.add_partition("t", ["9", "2024-05-03"], "t/store=9/day=2024-05-03")
    assert lakelore.generate(db.uri, out).tables[0].row_count == 3


def test_a_new_tag_takes_effect_on_the_next_run(db, out):
    entry = db.add("t", columns(code="string"))
    db.put("t/a", {"code": ["alpha-one"] * 50})
    lakelore.generate(db.uri, out)
    assert "alpha-one" in all_text(out)
    entry["StorageDescriptor"]["Columns"][0]["Parameters"] = {"classification": "PII"}
    db.client.update_table(DatabaseName=db.name, TableInput=entry)
    lakelore.generate(db.uri, out)
    assert read_docs(out)[f"{db.name}.t"]["columns"][0]["tags"] == {"classification": "PII"}
    assert "alpha-one" not in all_text(out)


def test_tables_without_rows(db):
    db.add("empty", columns(n="int"))
    db.add("unrepaired", columns(n="int"), PartitionKeys=columns(p="int"))
    db.put("unrepaired/p=1/a", {"n": [1]})
    assert (db.rows("empty"), db.rows("unrepaired")) == ([], [])
    assert "MSCK REPAIR" in open_table(f"{db.uri}.unrepaired", Locator())[1].read_snapshot().notes[0]


def test_projected_partitions(db):
    projection = {"projection.enabled": "true", "projection.day.format": "yyyy/MM/dd"}
    template = {"storage.location.template": f"{db.bucket.uri}/logs/r-${{region}}/${{day}}"}
    keys = columns(day="string", region="string")
    db.add("logs", columns(n="int"), PartitionKeys=keys, Parameters=projection | template)
    db.add("hive", columns(n="int"), PartitionKeys=keys, Parameters=projection)
    db.put("logs/r-eu/2024/05/01/13/a", {"n": [1]})
    db.put("logs/errors/2024/05/01/a", {"n": [2]})
    db.put("hive/day=1/region=us/a", {"n": [3]})
    assert (db.rows("logs"), db.rows("hive")) == ([(1, "2024/05/01", "eu")], [(3, "1", "us")])


def test_folders_outside_a_projection_are_no_part_of_the_table(db):
    projection = {"projection.enabled": "true", "projection.region.type": "enum", "projection.region.values": "eu,us"}
    db.add("t", columns(n="int"), PartitionKeys=columns(region="string"), Parameters=projection)
    db.put("t/region=eu/a", {"n": [1]})
    db.put("t/region=test/a", {"n": [2]})
    assert db.rows("t") == [(1, "eu")]


@pytest.mark.parametrize(
    ("said", "inside", "outside"),
    [
        ({"type": " Integer", "range": "0, 20", "interval": "5"}, "05 20", "3 25 x"),
        ({"type": "date", "range": "2024/05/01,NOW", "format": "yyyy/MM/dd"}, "2024/05/01 2025/03/31", "2025/04/01 x"),
        ({"type": "date", "range": "NOW - 1 MONTH,NOW+1DAYS", "format": "yyyyMMdd"}, "20250228 20250401", "20250227"),
        ({"type": "date", "range": "NOW-1YEARS,NOW", "format": "yyyy-MM-dd'T'HH"}, "2024-03-31T12", "2024-03-31T11"),
        ({"type": "injected"}, "anything", ""),
    ],
)
def test_the_values_of_a_projected_column(said, inside, outside, time_machine):
    time_machine.move_to(datetime(2025, 3, 31, 12, 30, tzinfo=UTC), tick=False)
    is_projected = projected_values({f"projection.day.{key}": text for key, text in said.items()}, "Day")
    assert list(filter(is_projected, f"{inside} {outside}".split())) == inside.split()


def test_a_projection_that_cannot_be_followed_is_refused():
    said = {"projection.w.type": "date", "projection.w.range": "2024-01,NOW", "projection.w.format": "YYYY-ww"}
    with pytest.raises(lakelore.TableError, match="projection of w"):
        projected_values(said, "w")


def test_a_table_of_spark_s_has_spark_s_schema(db):
    fields = [{"name": name, "type": kind, "metadata": {}} for name, kind in (("Id", "long"), ("Year", "integer"))]
    schema, prefix = json.dumps({"type": "struct", "fields": fields}), "spark.sql.sources"
    parameters = {f"{prefix}.provider": "parquet", f"{prefix}.schema.numParts": "2"}
    parameters |= {f"{prefix}.schema.part.0": schema[:30], f"{prefix}.schema.part.1": schema[30:]}
    place = {"serde": {"path": f"{db.bucket.uri}/real"}, "folder": "t-__PLACEHOLDER__"}
    db.add(
        "t", columns(col="array<string>"), "sequence", PartitionKeys=columns(year="int"), Parameters=parameters, **place
    )
    db.put("real/Year=2024/part-0.parquet", {"Id": [7]})
    assert db.rows("t") == [(7, 2024)]


@pytest.mark.parametrize(
    ("kind", "serde", "parameters", "content"),
    [
        ("text", {"serialization.format": "1"}, {}, b'1\x01a,"b\n\\N\x01007\n'),
        (
            "text",
            {"field.delim": "|"},
            {"skip.header.line.count": "1", "serialization.null.format": "-"},
            b'x|y\n1|a,"b\n-|007\n',
        ),
        ("csv", {"separatorChar": ",", "escapeChar": "\\"}, {}, b'"1","a,""b"\n,007\n'),
        ("sequence", {"SEP": ";", "header": "true"}, {"spark.sql.sources.provider": "csv"}, b'n;s\n1;"a,\\"b"\n;007\n'),
        ("json", {}, {}, b'{"N": 1, "s": "a,\\"b"}\n{"s": "007", "other": 1}\n'),
        ("orc", {}, {}, None),
    ],
)
def test_text_and_orc_tables(db, out, kind, serde, parameters, content):
    if content is None:
        pyarrow.orc.write_table(
            pa.table({"_col0": [1, None], "_col1": ['a,"b', "007"]}), sink := pa.BufferOutputStream()
        )
        content = sink.getvalue().to_pybytes()
    db.add("t", columns(n="bigint", s="varchar(9)"), kind, serde, Parameters=parameters, PartitionKeys=columns(p="int"))
    db.add_partition("t", ["5"], "t/p=5", kind)
    db.put("t/p=5/000000_0", content)
    assert db.rows("t") == [(1, 'a,"b', 5), (None, "007", 5)]
    assert lakelore.generate(db.uri, out).tables[0].row_count == 2


@pytest.mark.parametrize(
    ("kind", "setting", "value"),
    [
        ("csv", "quoteChar", "'"),
        ("text", "serialization.encoding", "SJIS"),
        ("text", "escape.delim", "\\"),
        ("json", "mapping.ts", "timestamp"),
        ("parquet", "parquet.column.index.access", "true"),
    ],
)
def test_a_setting_that_changes_the_rows_is_not_ignored(db, kind, setting, value):
    db.add("t", columns(n="int"), kind, {setting: value})
    assert setting.lower() in find_tables(db.uri, Locator()).skipped[0].reason


def test_delta_and_iceberg_tables(db, lake, out):
    write(lake / "d", {"n": [1]})
    path = db.bucket.upload(write(lake / "d", {"n": [2]}), "d")
    spark = {"Parameters": {"spark.sql.sources.provider": "DELTA"}, "serde": {"path": path}}
    db.add("by_spark", columns(col="array<string>"), "sequence", folder="d-__PLACEHOLDER__", **spark)
    db.add("by_athena", columns(n="bigint"), folder="d", Parameters={"table_type": "delta"})
    db.add("by_manifest", columns(n="bigint"), folder="d/_symlink_format_manifest")
    endpoints = {"glue.endpoint": db.bucket.endpoint, "s3.endpoint": db.bucket.endpoint, "client.region": "us-east-1"}
    rows = pa.table({"n": [1, 2, 3]})
    iceberg = GlueCatalog("own", **endpoints).create_table(f"{db.name}.ice", rows.schema, f"{db.bucket.uri}/ice")
    iceberg.append(rows)
    db.put("ice/metadata/00009-never-committed.metadata.json", b"{}")
    assert lakelore.generate(db.uri, out).failures == []
    found = {
        name.partition(".")[2]: (doc["tableProfile"]["rowCount"], doc["columns"][0]["name"])
        for name, doc in read_docs(out).items()
    }
    assert found == {"by_athena": (2, "n"), "by_manifest": (2, "n"), "by_spark": (2, "n"), "ice": (3, "n")}
    assert open_table(f"{db.uri}.by_spark", Locator(), version=0)[1].version == 0


def test_a_hudi_table(db):
    folder = shared("corpus/hudi/mor_v6_trips_8i3d")
    db.bucket.upload(folder, "trips")
    realtime = "org.apache.hudi.hadoop.realtime.HoodieParquetRealtimeInputFormat"
    for name, is_optimized in (("trips_rt", "false"), ("trips_ro", "true")):
        descriptor = db.descriptor("trips", serde={"hoodie.query.as.ro.table": is_optimized})
        db.add(name, StorageDescriptor=descriptor | {"InputFormat": realtime})
    assert lakelore.Lake(db.uri).list_tables() == [f"{db.name}.trips_rt"]
    assert len(db.rows("trips_rt")) == lakelore.profile(folder).row_count == 5


def test_what_cannot_be_read_is_skipped_by_name(db):
    db.add("a", columns(n="int"), "avro")
    db.add("b", columns(n="int"), "regex")
    db.add("c", columns(n="int"), Parameters={"transactional": "true"})
    db.add("d", columns(n="int"), TableType="VIRTUAL_VIEW")
    db.add("e", StorageDescriptor={"Location": "shop.public.orders"}, Parameters={"classification": "postgresql"})
    inventory = find_tables([db.uri, db.uri], Locator())
    assert (inventory.tables, [item.uri for item in inventory.skipped]) == (
        [],
        [f"{db.uri}.{name}" for name in "abcde"],
    )
    for item, cause in zip(
        inventory.skipped, ("avro", "RegexSerDe", "transactional", "view", "postgresql"), strict=True
    ):
        assert cause in item.reason
    assert "query engine" in lakelore.profile(f"{db.uri}.d")["n"].unavailable


def test_entries_that_would_be_misread_are_refused(db):
    for name in ("mixed", "twice"):
        db.add(name, columns(n="int"), PartitionKeys=columns(p="int"))
        db.add_partition(name, ["1"], "one")
    db.add_partition("mixed", ["2"], "two", "avro")
    db.add_partition("twice", ["2"], "one")
    db.add("union", columns(n="uniontype<int,string>"))
    for name, cause in {"mixed": "is in avro", "twice": "same location", "union": "uniontype"}.items():
        with pytest.raises(lakelore.TableError, match=cause):
            db.rows(name)


def test_a_link_to_a_shared_table(db):
    db.add("t", columns(n="int"))
    db.put("t/a", {"n": [1]})
    target = {"CatalogId": "123456789012", "DatabaseName": db.name, "Name": "t"}
    db.client.create_table(DatabaseName=db.name, TableInput={"Name": "link", "TargetTable": target})
    assert db.rows("link") == [(1,)]


def test_all_databases_with_throttling_pages_and_one_that_is_forbidden(db, out):
    db.add("t", columns(n="int"))
    throttled = set()

    def glue(request):
        operation, body = request.headers["X-Amz-Target"].rpartition(".")[2], json.loads(request.body)
        if operation not in throttled:
            return throttled.add(operation) or (400, {"__type": "ThrottlingException", "Message": "Rate exceeded"})
        if operation == "GetDatabases":
            page = {"DatabaseList": [{"Name": "hr"}], "NextToken": "next"}
            return 200, {"DatabaseList": [{"Name": db.name}]} if "NextToken" in body else page
        if body["DatabaseName"] == "hr":
            return 400, {"__type": "AccessDeniedException", "Message": "Not authorized"}
        return forward(request, db.bucket.endpoint)

    with answering(glue) as url:
        result = lakelore.generate("glue://", out, storage_options={"glue_endpoint": url})
    (failure,) = result.failures
    assert (result.scanned, failure.fully_qualified_name) == ([f"{db.name}.t"], "hr")
    assert "AccessDeniedException" in failure.error


def test_bad_names_and_settings(db, out, monkeypatch):
    with pytest.raises(lakelore.StorageError, match="EntityNotFound"):
        lakelore.generate("glue://nope", out)
    with pytest.raises(lakelore.TableNotFoundError, match="does not exist"):
        lakelore.profile(f"{db.uri}.nope")
    with pytest.raises(lakelore.InputError, match=r"glue://database\.table"):
        lakelore.profile(db.uri)
    monkeypatch.delenv("AWS_REGION")
    with pytest.raises(lakelore.InputError, match="Set AWS_REGION"):
        lakelore.generate(db.uri, out)
    assert not out.exists()


def _array(element):
    return f"array<{element[0]}>", {"type": "array", "elementType": element[1], "containsNull": True}


def _map(value):
    return f"MAP<string, {value[0]}>", {
        "type": "map",
        "keyType": "string",
        "valueType": value[1],
        "valueContainsNull": True,
    }


def _struct(members):
    quoted = {name: name if name.isalnum() else f"`{name.replace('`', '``')}`" for name in members}
    fields = [{"name": name, "type": kind[1], "nullable": True} for name, kind in members.items()]
    text = ",".join(f"{quoted[name]}:{kind[0]}" for name, kind in members.items())
    return f"struct<{text}>", {"type": "struct", "fields": fields}


SIMPLE = [("int", "integer"), ("BIGINT", "long"), ("decimal", "decimal(10,0)"), ("decimal(9, 2)", "decimal(9,2)")]
NAMES = st.text("aB1 ,:<>()`", min_size=1, max_size=4)


@given(
    st.recursive(
        st.sampled_from(SIMPLE),
        lambda inner: inner.map(_array) | inner.map(_map) | st.dictionaries(NAMES, inner, min_size=1).map(_struct),
        max_leaves=6,
    )
)
def test_hive_s_types(case):
    assert spark_type(case[0]) == case[1]


def test_a_crawler_quotes_no_field_names():
    assert [field["name"] for field in spark_type("struct<$oid:string,a b:int,xml:lang:string>")["fields"]] == [
        "$oid",
        "a b",
        "xml:lang",
    ]
