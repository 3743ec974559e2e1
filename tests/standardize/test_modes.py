"""Write modes, the keys that choose rows, and what a run reports."""

import json
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import DeltaTable

import lakelore
from standardize.configs import column, config, fields_of, files_of, lookup, new, rows_of

from support.lakes import write

ROWS = [(1, "a", 10), (2, "b", 20), (3, "z", 30), (4, None, None)]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"mode": "append"}, [*ROWS[:2], (2, "a", 7), *ROWS[2:], (5, None, 8)]),
        ({"mode": "merge", "key": "ID"}, [ROWS[0], (2, "a", 7), *ROWS[2:], (5, None, 8)]),
        ({"mode": "merge", "deduplicate": {"key": "id", "latest_by": "qty"}}, [*ROWS, (5, None, 8)]),
        ({"mode": "replace_partitions"}, [(2, "a", 7), *ROWS[1:3], (5, None, 8)]),
    ],
)
def test_each_mode_keeps_the_other_rows_and_takes_a_new_column(run, lake, keys, expected):
    run(config(partition_by="code", **keys))
    write(lake / "more", {"id": [2, 5], "code": ["a", ""], "qty": ["7", "8"]})
    added = [new("extra", "1", "int")]
    run(
        config(
            column("id", "int"), column("code", sql="nullif(code, '')"), column("qty", "int"), new_columns=added, **keys
        ),
        raw_dp_path=lake / "more",
    )
    assert sorted((row[:3] for row in rows_of(lake / "clean")), key=str) == sorted(expected, key=str)
    assert list(fields_of(lake / "clean")) == ["id", "code", "qty", "extra"]
    with pytest.raises(lakelore.StandardizationError, match=r"has the column extra.*--full"):
        run(config(**keys))


def test_partitions_of_every_type_are_matched(run, lake):
    values = {
        "day": ("date", [date(2024, 1, 1), date(1, 1, 1)]),
        "at": ("timestamp", [datetime(2024, 1, 1, 5, 6, 7, 8), None]),
        "amount": ("decimal(5,2)", [Decimal("1.50"), Decimal("2.00")]),
        "on": ("boolean", [True, False]),
        "text": ("string", ["it's \\ a/b", ""]),
    }
    write(lake / "more", {"id": [1, 2], **{name: cells for name, (_, cells) in values.items()}})
    columns = [column("id", "int"), *(column(name, kind) for name, (kind, _) in values.items())]
    for _ in range(2):
        run(config(*columns, mode="replace_partitions", partition_by=list(values)), raw_dp_path=lake / "more")
    assert [row[0] for row in rows_of(lake / "clean")] == [1, 2]


def test_a_merge_needs_one_row_for_each_key(run):
    with pytest.raises(lakelore.CheckFailedError, match=r"(?s)code is null in 1 row.*\(odd, code\) is repeated in 2"):
        run(
            config(
                column("odd", "int", "1"),
                column("code", sql="if(id < 3, 'a', code)"),
                mode="merge",
                key=["odd", "code"],
            )
        )


def test_explode_filter_and_deduplicate(run, lake):
    items = [[{"sku": "a", "n": 1}, {"sku": "b", "n": 0}], [], [{"sku": "a", "n": 3}, {"sku": None, "n": 4}] * 2]
    write(lake / "orders", {"id": [1, 2, 3], "items": items})
    columns = column("id", "int"), column("sku", sql="line.sku"), column("n", "int", "line.n")
    keys = {"explode": {"column": "items", "as": "line", "keep_empty": True}, "filter": "n > 0 OR id = 2"}
    run(config(*columns, **keys, deduplicate={"key": "sku", "latest_by": "id"}), raw_dp_path=lake / "orders")
    assert sorted(rows_of(lake / "clean"), key=str) == [(2, None, None), (3, "a", 3), (3, None, 4), (3, None, 4)]


def test_a_filter_on_a_rounded_amount(run, lake):
    run(config(column("gross", "decimal(12,2)", "round(qty * 1.19, 2)"), filter="gross > 30"))
    assert rows_of(lake / "clean") == [(Decimal("35.70"),)]


def test_a_filter_on_raw_columns_comes_before_the_casts(run, lake):
    run(config(column("n", "int", "if(code = 'z', 'oops', qty)"), filter="code <> 'z'"))
    assert rows_of(lake / "clean") == [(10,), (20,)]


def test_an_empty_result_replaces_rows_only_if_allowed(run, lake):
    run(config())
    DeltaTable(lake / "raw").delete()
    with pytest.raises(lakelore.CheckFailedError, match=r"with its 4 rows.*allow_empty"):
        run(config())
    run(config(mode="merge", key="id"))
    assert rows_of(lake / "clean") == ROWS
    run(config(allow_empty=True))
    assert rows_of(lake / "clean") == []


def test_bounds_count_the_whole_target_and_may_only_warn(run, capsys):
    run(config())
    with pytest.raises(lakelore.CheckFailedError) as failure:
        run(config(filter="id < 3", checks=[{"min_rows": 3, "max_shrink": "25%"}, {"max_shrink": 0.5}]))
    assert str(failure.value).splitlines()[1:] == [
        "  - the target has at least 3 rows: not so, going from 4 to 2 rows",
        "  - the target loses at most 25% of its rows: not so, going from 4 to 2 rows",
    ]
    checks = [{"max_rows": 7, "severity": "warn"}, {"not_null": "qty", "severity": "warn"}, {"min_rows": 8}]
    result = run(config(mode="append", checks=checks))
    assert result.checks == ["the target has at least 8 rows"]
    assert result.warnings == (
        "qty is not null: not so in 1 row.",
        "the target has at most 7 rows: not so, going from 4 to 8 rows.",
    )
    assert "Warning: clean: qty is not null" in capsys.readouterr().err


def test_lost_columns_and_new_source_columns_are_reported_and_nested_notes_kept(run, lake):
    inner = pa.struct([pa.field("a", pa.int64(), metadata={"comment": "A", "pii": "true"}), ("b", pa.int32())])
    fields = {"id": pa.int64(), "wide": pa.int16(), "gone": pa.string(), "l": pa.list_(inner)}
    write(lake / "clean", pa.schema(fields).empty_table())
    columns = (
        column("id", "int"),
        column("wide", "int", "id"),
        column("l", "array<struct<a:bigint>>", "array(struct(id))"),
    )
    assert run(config(*columns)).warnings == (
        "The target's column id is narrowed from bigint to int.",
        "The target's column gone is dropped.",
        "The target's column l.b is dropped.",
    )
    write(lake / "raw", {"id": [5], "fresh": [1]}, schema_mode="merge")
    assert run(config(*columns, mode="append")).warnings == ("The source has a new column, fresh.",)
    (kept,) = fields_of(lake / "clean")["l"]["type"]["elementType"]["fields"]
    assert kept["metadata"] == {"comment": "A", "pii": "true"}


def test_an_unrelated_target_is_replaced_only_by_a_full_run(run, lake):
    write(lake / "clean", {"film": ["Up"]})
    before = files_of(lake / "clean")
    with pytest.raises(lakelore.CopyToStandardizedDataProductError, match=r"shares no column.*--full"):
        run(config())
    assert files_of(lake / "clean") == before
    run(config(), full=True)
    run(renamed := config(column("n", "int", "id")))
    assert rows_of(lake / "clean") == [(1,), (2,), (3,), (4,)]
    with pytest.raises(lakelore.CopyToStandardizedDataProductError, match="not last written by other"):
        run(config(data_product_name="other"))
    write(lake / "empty", pa.schema({"film": pa.string()}).empty_table())
    assert run(renamed, std_dp_path=lake / "empty").row_count == 4


def test_a_decimal_without_digits_takes_whole_numbers(run, lake):
    columns = column("qty", "decimal"), column("cents", "NUMERIC", "19.99d * 100"), column("cut", "decimal(5)", "2.6")
    added = [new("all", "array(qty, 1.0)", "array<decimal>")]
    run(config(*columns, new_columns=added, filter="qty = 10"))
    assert rows_of(lake / "clean") == [(10, 1999, 3, [10, 1])]
    assert fields_of(lake / "clean")["qty"]["type"] == "decimal(10,0)"


@pytest.mark.parametrize(
    "settings",
    [
        config(column("a", "decimal", "concat(id, '.40')")),
        config(column("a", "struct<n:decimal>", "struct(id / 2)")),
        config(new_columns=[lookup("a", value="n / 2") | {"data_type": "decimal"}]),
        config(new_columns=[new("a", "UPDATE {temp_std_dp_path} SET a = id / 2", "decimal")]),
        config(column("a", "decimal", "id / 2"), quarantine={"location": "bad"}),
    ],
)
def test_a_decimal_without_digits_loses_no_fraction(run, settings):
    with pytest.raises(lakelore.StandardizationError, match=r"\ba:? .*has a fraction.*Write decimal\(p,s\)"):
        run(settings)


def test_a_target_inside_another_table_is_refused(run, lake):
    write(lake / "other", {"id": [1]})
    with pytest.raises(lakelore.InputError, match="inside the table"):
        run(config(), std_dp_path=lake / "other/deep/er")
    assert not (lake / "other/deep").exists()


@pytest.mark.parametrize("properties", [{"delta.enableChangeDataFeed": "true"}, {"team": "sales"}])
def test_the_layout_of_a_new_target(run, lake, properties):
    run(config(partition_by=["CODE"], table_properties=properties, metadata={"description": "Clean rows"}))
    about = DeltaTable(lake / "clean").metadata()
    assert (about.partition_columns, about.configuration, about.description) == (["code"], properties, "Clean rows")
    assert rows_of(lake / "clean") == ROWS


def test_bad_rows_are_quarantined_with_their_reasons(run, lake):
    days = ["01/02/2024", "31/02/2024", "-", "01/02/2024", "01/02/2024"]
    write(lake / "more", {"id": [1, 2, 3, 4, 5], "day": days, "qty": ["1", "x", None, "-1", "many"]})
    columns = (
        column("id", "int"),
        column("day", "date", "CASE WHEN day <> '-' THEN to_date(day, 'dd/MM/yyyy') END"),
        column("qty", "int", "coalesce(CAST(qty AS INT), 0)"),
    )
    keys = {"checks": [{"condition": "qty >= 0"}], "quarantine": {"location": "bad", "max_share": "60%"}}
    result = run(config(*columns, **keys), raw_dp_path=lake / "more")
    assert (result.quarantined_count, rows_of(lake / "clean")) == (3, [(1, date(2024, 2, 1), 1), (3, None, 0)])
    assert [(reason, json.loads(row)["qty"]) for reason, row, *_ in rows_of(lake / "bad")] == [
        ("day cannot be cast to date; qty cannot be cast to int", "x"),
        ("failed the check: qty >= 0", "-1"),
        ("qty cannot be cast to int", "many"),
    ]
    assert fields_of(lake / "bad")["raw_row"]["metadata"]["pii"] == "true"


def test_too_many_bad_rows_or_a_foreign_quarantine_fail_the_run(run, lake):
    with pytest.raises(lakelore.CheckFailedError, match=r"(?s)3 of 4 rows are bad.*1%.*cast to int: 3 rows"):
        run(config(column("code", "int"), quarantine={"location": "bad"}))
    assert not (lake / "bad").exists()
    write(lake / "other", {"id": [1]})
    with pytest.raises(lakelore.InputError, match="not a quarantine"):
        run(config(quarantine={"location": "other"}))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"mode": "merge"}, "a merge needs the columns"),
        ({"key": "id"}, "only a merge"),
        ({"incremental": True}, "needs a mode"),
        ({"mode": "append", "incremental": True, "deduplicate": {"key": "id"}}, "Use mode: merge"),
        ({"mode": "merge", "deduplicate": {"key": "id"}}, "latest_by"),
        ({"partition_by": "cod"}, "Did you mean code"),
        ({"checks": [{"min_rows": 1, "unique": "id"}]}, "exactly one"),
        ({"target": "${env}/t"}, "not declared"),
        ({"variables": {"env": ""}}, "--var env=VALUE"),
    ],
)
def test_keys_that_do_not_go_together(save, keys, cause):
    assert cause in lakelore.validate_config(save(config(**keys)))["error"]


def test_several_configs_run_in_order_with_their_variables(run, lake, save, monkeypatch):
    (lake / "jobs").mkdir()
    common = {"kinds": None, "variables": {"env": "dev", "least": "0"}}
    save(config(source="../${env}/b", target="../${env}/a", filter="id > ${least}", **common), "jobs/a.json")
    save(config(source="../raw", target="../${env}/b", **common), "jobs/b.json")
    monkeypatch.setenv("LAKELORE_VAR_LEAST", "3")
    results = lakelore.run_standardizations(lake / "jobs", variables={"env": "prod"}, verbose=False)
    assert [(each.target, each.row_count) for each in results] == [(str(lake / "prod/b"), 4), (str(lake / "prod/a"), 1)]
    with pytest.raises(lakelore.InputError, match="Did you mean env"):
        lakelore.run_standardizations(lake / "jobs", variables={"envv": "prod"})
    save(config(source="../${env}/a", target="../${env}/b", **common), "jobs/b.json")
    with pytest.raises(lakelore.ConfigError, match="in a circle"):
        lakelore.run_standardizations(lake / "jobs")


def test_any_valid_sql_runs_on_spark(spark, run, lake, save):
    write(lake / "more", {"id": [1], "p": ['{"a": 5, "b": [1, 2]}']}, partition_by=["id"])
    columns = (
        column("n", "int", "explode(array(1, 2))"),
        column("a", "int", "parse_json(p):a::int"),
        column("v", "variant", "parse_json(p)"),
        column("k", "int", "(FROM kinds |> WHERE n = 2 |> AGGREGATE count(*) AS c)"),
        # Only Spark parses >>>.
        column("t", "int", "(SELECT extract(year FROM date'2024-01-01') + max(n) FROM kinds k) + (2 >>> 1)"),
    )
    added = [new("b", "variant_get(v, '$.b[1]', 'int')", "int"), new("file", "input_file_name()")]
    settings = config(*columns, new_columns=added, drop_columns=["v"])
    run(settings, spark, raw_dp_path=lake / "more")
    (file,) = (lake / "more").glob("id=1/*.parquet")
    assert rows_of(lake / "clean") == [(n, 5, 2, 2034, 2, f"file://{file}") for n in (1, 2)]
    assert "syntax error" in lakelore.validate_config(spark, save(config(column("a", sql="1 +"))))["error"]


def test_a_variant_is_written_and_read_on_spark(spark, run, lake):
    for _ in range(2):
        run(
            config(column("v", "variant", "parse_json(if(id = 2, to_json(struct(id)), NULL))"), filter="id < 3"),
            spark,
            verbose=True,
        )
    assert fields_of(lake / "clean")["v"]["type"] == "variant"
    run(config(column("id", "int", "v:id")), spark, raw_dp_path=lake / "clean", std_dp_path=lake / "again")
    assert rows_of(lake / "again") == [(2,), (None,)]
