"""CSV and JSON sources: the config's types and patterns come before any guess."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest

import lakelore
from standardize.configs import column, config, lookup, new, rows_of

CELLS = """id;code;big;cost;day;us;at;flag;digits
1;4000,10;1E5;1.234,50 €;15.01.2024;01/02/2024;2024-01-05T23:30:00-05:00;TRUE;1,123456789012345678
2;4000,1;12E1;N/A;16.01.2024;03/04/2024;2024-01-06T01:00:00+01:00;false;2
"""
CASES = [
    ("string", "code", ["4000,10", "4000,1"]),
    ("string", "big", ["1E5", "12E1"]),
    ("string", "concat('#', trim(raw.code))", ["#4000,10", "#4000,1"]),
    ("string", "CASE WHEN id = 1 THEN code ELSE coalesce(big, 'x') END", ["4000,10", "12E1"]),
    ("boolean", "code = '4000,10'", [True, False]),
    ("boolean", "code IN ('4000,1') AND code > 4000", [False, True]),
    ("string", "flag", ["TRUE", "false"]),
    ("string", "split(day, '[.]')[0]", ["15", "16"]),
    ("string", "substr(at, 1, 10)", ["2024-01-05", "2024-01-06"]),
    ("date", "at", [date(2024, 1, 5), date(2024, 1, 6)]),
    ("date", "to_date(us, 'dd/MM/yyyy')", [date(2024, 2, 1), date(2024, 4, 3)]),
    ("date", "to_date(trim(us), 'MM/dd/yyyy')", [date(2024, 1, 2), date(2024, 3, 4)]),
    ("decimal(38,18)", "digits", [Decimal("1.123456789012345678"), 2]),
    # Where a number or a time is wanted, the file's own spelling of it still counts.
    ("decimal(10,2)", "trim(cost)", [Decimal("1234.50"), None]),
    ("double", "cost * id", [1234.5, None]),
    ("string", "round(cost)", ["1235.0", None]),
    ("date", "day", [date(2024, 1, 15), date(2024, 1, 16)]),
    ("boolean", "day > '2024-01-15' AND NOT flag", [False, True]),
]


def columns_of(run, lake, source, cases, **more):
    columns = [column(f"c{at}", kind, sql) for at, (kind, sql, _) in enumerate(cases)]
    run(config(column("id", "int"), *columns, kinds=None, **more), raw_dp_path=lake / source)
    found = list(zip(*rows_of(lake / "clean"), strict=True))[1:]
    return [(kind, sql, list(values)) for (kind, sql, _), values in zip(cases, found, strict=True)]


def test_each_use_of_a_cell_gets_what_it_wants(run, lake):
    (lake / "a.csv").write_text(CELLS, encoding="utf-8")
    assert columns_of(run, lake, "a.csv", CASES) == CASES


def test_json_values_at_any_depth(run, lake):
    (lake / "a.jsonl").write_text(
        '{"id":1,"n":12345678901234567.89,"o":{"code":4000.10, "n":1.5},"l":[{"code":1.50,"n":2}]}\n'
    )
    cases = [
        ("decimal(20,2)", "n", [Decimal("12345678901234567.89")]),
        ("string", "o", ['{"code":4000.10, "n":1.5}']),
        ("string", "o.code", ["4000.10"]),
        ("double", "o.n * 2", [3.0]),
        ("string", "l[0].code", ["1.50"]),
        ("struct<code:string,n:double>", "o", [{"code": "4000.10", "n": 1.5}]),
        ("string", "item.code", ["1.50"]),
        ("int", "item.n + 1", [3]),
    ]
    assert columns_of(run, lake, "a.jsonl", cases, explode="l") == cases


@pytest.mark.parametrize(
    ("kind", "sql", "cause"), [("date", "us", "can be read in two ways.*to_date"), ("int", "code", "Column a")]
)
def test_no_guess_and_no_rounding_stands_in_for_a_stated_type(run, lake, kind, sql, cause):
    (lake / "a.csv").write_text(CELLS, encoding="utf-8")
    with pytest.raises(lakelore.SourceColumnsAdditionError, match=cause):
        run(config(column("a", kind, sql), kinds=None), raw_dp_path=lake / "a.csv")


def test_day_numbers_are_dates_where_a_date_is_wanted(run, lake):
    (lake / "a.csv").write_text("id,order_date,Sold at,due\n1,45306,36000,45306.5\n2,N/A,37500,45307\n")
    drafted = lakelore.generate_config_template(from_table=lake / "a.csv")["schema"]["source_columns"]
    assert [each["data_type"] for each in drafted] == ["bigint", "date", "bigint", "double"]
    cases = [
        ("date", "order_date", [date(2024, 1, 15), None]),
        ("date", "to_date(order_date)", [date(2024, 1, 15), None]),
        ("int", "datediff(due, order_date) + year(order_date)", [2024, None]),
        ("timestamp_ntz", "due", [datetime(2024, 1, 15, 12), datetime(2024, 1, 16)]),
        ("bigint", "order_date", [45306, None]),
        ("string", "order_date", ["45306", "N/A"]),
        ("date", "date_add(DATE '1899-12-30', CAST(order_date AS int))", [date(2024, 1, 15), None]),
    ]
    assert columns_of(run, lake, "a.csv", cases) == cases


def test_a_day_number_among_other_cells_is_no_year(run, lake):
    (lake / "a.csv").write_text("id,due\n1,2024-02-03\n2,45306\n3,soon\n4,19737\n5,\n")
    quarantine = {"location": "bad", "max_share": 1}
    run(
        config(column("id", "int"), column("due", "date"), kinds=None, quarantine=quarantine),
        raw_dp_path=lake / "a.csv",
    )
    assert rows_of(lake / "clean") == [(1, date(2024, 2, 3)), (2, date(2024, 1, 15)), (5, None)]


def test_day_numbers_in_later_files(run, lake):
    (lake / "in").mkdir()
    settings = config(column("id", "int"), column("born", "date"), kinds=None, mode="append", incremental=True)
    # By itself, the second file could as well count days from 1970.
    for at, cell in enumerate(["45306", "20000"]):
        (lake / f"in/{at}.csv").write_text(f"id,born\n{at},{cell}\n")
        run(settings, raw_dp_path=lake / "in")
    (lake / "in/2.csv").write_text("id,born\n2,03.02.2024\n")
    run(settings, raw_dp_path=lake / "in")
    assert rows_of(lake / "clean") == [(0, date(2024, 1, 15)), (1, date(1954, 10, 3)), (2, date(2024, 2, 3))]


def test_a_text_dependency(run, lake):
    (lake / "a.csv").write_text("id,code\n1,4000.10\n2,4000.1\n")
    (lake / "kinds.csv").write_text("code,label\n4000.10,1.50\n4000.1,1E5\n")
    merge = "MERGE INTO {temp_std_dp_path} t USING kinds k ON t.code = k.code WHEN MATCHED THEN UPDATE SET b = k.label"
    added = [lookup(), new("b", merge), new("c", "code IN (SELECT code FROM kinds WHERE label < 2)", "boolean")]
    settings = config(column("id", "int"), column("code"), new_columns=added, kinds="kinds.csv")
    run(settings, raw_dp_path=lake / "a.csv")
    assert rows_of(lake / "clean") == [(1, "4000.10", "1.50", "1.50", True), (2, "4000.1", "1E5", "1E5", False)]


def test_a_star_takes_each_column_once(run, lake):
    (lake / "a.csv").write_text("id,code\n1,4.10\n")
    run(config(column("code"), column("b", sql="to_json(struct(*))"), kinds=None), raw_dp_path=lake / "a.csv")
    assert rows_of(lake / "clean") == [("4.10", '{"id":1,"code":4.1}')]


@pytest.mark.parametrize("source", ["in", "in/*.csv"])
def test_a_folder_or_a_glob_is_loaded_file_by_file(run, lake, source):
    (lake / "in").mkdir()
    columns = column("id", "int"), column("price", "double"), column("file", sql="_metadata.file_name")
    settings = config(*columns, kinds=None, source=source, mode="append", incremental=True)
    # The last two files alone would not give the columns and the types that all of them do.
    files = {"north.csv": "id,price\n1,1.5\n", "south.csv": "id,price\n2,2.5\n", "x.csv": "id\n3\n"}
    for name, text in files.items():
        (lake / "in" / name).write_text(text)
        assert [run(settings, raw_dp_path=None).row_count for _ in range(2)] == [1, 0]
    assert rows_of(lake / "clean") == [(1, 1.5, "north.csv"), (2, 2.5, "south.csv"), (3, None, "x.csv")]
    (lake / "in/north.csv").write_text("id,price\n1,1.75\n")
    with pytest.raises(lakelore.StandardizationError, match=r"removed or replaced.*--full"):
        run(settings, raw_dp_path=None)


def test_a_bad_row_is_quarantined_as_it_was_written(run, lake):
    (lake / "a.csv").write_text("id,qty,cost\n1,2,1.50\n2,2.5,1.50\n")
    columns = column("id", "int"), column("qty", "int"), column("cost", "double")
    run(config(*columns, kinds=None, quarantine={"location": "bad", "max_share": 0.5}), raw_dp_path=lake / "a.csv")
    assert [json.loads(row[1]) for row in rows_of(lake / "bad")] == [{"id": "2", "qty": "2.5", "cost": "1.50"}]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "2,50 €", "N/A", "007"], [1234, 2.5, None, 7]),
        (["1.234", "2.5", "1,000.00", "(3)"], [1.234, 2.5, 1000, -3]),
    ],
)
def test_a_stray_cell_does_not_change_how_the_numbers_beside_it_are_read(run, lake, cells, expected):
    lines = (f"{at};{cell}\n" for at, cell in enumerate([*cells, "see note"]))
    (lake / "a.csv").write_text("id;cost\n" + "".join(lines), encoding="utf-8")
    columns = column("id", "int"), column("cost", "double"), column("twice", "double", "if(id < 4, cost * 2.0, null)")
    run(config(*columns, kinds=None, quarantine={"location": "bad", "max_share": 0.2}), raw_dp_path=lake / "a.csv")
    assert rows_of(lake / "clean") == [(at, cost, cost and 2 * cost) for at, cost in enumerate(expected)]
    assert [json.loads(row[1]) for row in rows_of(lake / "bad")] == [{"id": "4", "cost": "see note"}]


@pytest.mark.parametrize(
    ("cells", "cause"), [("1.234\n2;x", "marks decimals or thousands"), ("5 €\n2;6 $", "Column cost")]
)
@pytest.mark.filterwarnings("ignore:.*several currencies")
def test_numbers_beside_a_stray_cell_are_not_guessed(run, lake, cells, cause):
    (lake / "a.csv").write_text(f"id;cost\n1;{cells}\n", encoding="utf-8")
    with pytest.raises(lakelore.LakeloreError, match=cause):
        run(config(column("cost", "double"), kinds=None), raw_dp_path=lake / "a.csv")
    assert not (lake / "clean").exists()
