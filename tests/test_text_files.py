"""CSV and JSON Lines, as people save them."""

import bz2
import gzip
import json

import pytest

import lakelore

from support.output import without_clock

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = 'id,name,amount,day\n1,"Stove, small",1234.5,2024-01-15\n2,Rope,-7.25,2024-02-03\n3,Lamp,,2024-12-31\n'
SEMICOLONS = (
    "id;name;amount;day\r\n1;Stove, small;1.234,5;15.01.2024\r\n2;Rope;-7,25;03.02.2024\r\n3;Lamp;;31.12.2024\r\n"
)
JSON_LINES = """{"id":1,"name":"Stove, small","amount":1234.5,"day":"2024-01-15"}

{"id":2,"name":"Rope","amount":-7.25,"day":"2024-02-03"}
{"id":3,"name":"Lamp","day":"2024-12-31"}
"""


@pytest.fixture
def measure(tmp_path):
    def measure(data, name="t.csv"):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return lakelore.profile(tmp_path / name, values="all")

    return measure


def test_a_clean_file(measure):
    result = measure(CLEAN)
    assert [column.data_type for column in result.columns] == ["BIGINT", "STRING", "DOUBLE", "DATE"]
    assert (result.row_count, result["amount"].min, result["amount"].null_count) == (3, -7.25, 1)


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (SEMICOLONS, "t.csv"),
        ("sep=;\r\n" + SEMICOLONS, "T.CSV"),
        (SEMICOLONS.replace(";", "\t"), "t.tsv"),
        ("\ufeff" + CLEAN.replace("\n", "\r"), "t.csv"),
        ("Sales report\n\n" + CLEAN + "\n  \n,,,\n", "t.csv"),
        ("Sales report,,,\n,,,\n" + CLEAN, "t[1]*.csv"),
        (CLEAN.replace("\n", ",\n"), "t.csv"),
        (CLEAN.replace("1234.5", '"1,234.5"').replace("-7.25", "(7.25)").replace(",,", ",N/A,"), "t.csv"),
        (
            CLEAN.replace("2024-01-15", "1/15/2024")
            .replace("2024-02-03", "2/3/2024")
            .replace("2024-12-31", "12/31/2024"),
            "t.csv",
        ),
        (gzip.compress(CLEAN.encode()), "t.csv.gz"),
        (bz2.compress(CLEAN.encode()), "t.csv.bz2"),
        (CLEAN.replace("\n1,", "\n1.0,").replace("\n2,", "\n2.0,").replace("\n3,", "\n3.0,"), "t.csv"),
        (CLEAN.replace("1234.5", '"$1,234.50"').replace("-7.25", "($7.25)").replace(",,", ",#DIV/0!,"), "t.csv"),
        (CLEAN.replace("1234.5", "£ 1234.5").replace("-7.25", "-£7.25"), "t.csv"),
        (SEMICOLONS.replace("4,5", "4,50\xa0€").replace(",25", ",25\xa0€"), "t.csv"),
        (CLEAN.replace("\n1,", "\n１,"), "t.csv"),
        (SEMICOLONS.replace("day\r\n", "day\r\n--;----;-;---\r\n"), "t.csv"),
        (JSON_LINES, "t.jsonl"),
        (JSON_LINES.replace("\n", "\r"), "t.jsonl"),
        (json.dumps([json.loads(line) for line in JSON_LINES.splitlines() if line], indent=2), "t.json"),
        (gzip.compress(JSON_LINES.encode()), "t.ndjson.gz"),
    ],
    ids=range(21),
)
def test_other_spellings_give_the_same_result(measure, data, name):
    found, expected = measure(data, name).to_dict(), measure(CLEAN).to_dict()
    assert without_clock(found["tableProfile"]) == without_clock(expected["tableProfile"])


def test_a_point_before_an_exponent_is_a_decimal_point(measure):
    assert measure("a;n\n1;1.001E+03\n")["n"].max == 1001


def test_a_dash_in_the_accounting_format_is_zero(measure):
    found = measure("id,cost\n1, $ -   \n2, $   1.50 \n3, $ (2.00)\n")["cost"]
    assert (found.min, found.max, found.null_count, found.distinct_count) == (-2, 1.5, 0, 3)


def test_codes_stay_text(measure):
    result = measure("zip,phone,serial,country\n01234,+4712345678,123456789012345678901,NA\n50667,+4787654321,2,NO\n")
    assert {column.data_type for column in result.columns} == {"STRING"}
    assert result["country"].null_count == 0


@pytest.mark.parametrize(
    "cells", ["1e-5 2e-5", "1.2E+07 1E+15", "3.5e10 12E3", "1e5 2e6", "5 40 12E3", "100 250 1E3", "-5 12E3 45E2"]
)
def test_numbers_with_an_exponent_are_numbers(measure, cells):
    assert measure("n\n" + cells.replace(" ", "\n"))["n"].max == max(map(float, cells.split()))


def test_codes_are_judged_across_files_and_not_in_json(tmp_path):
    (tmp_path / "part-0.csv").write_text("n,sku\n1,4512\n2,7781\n")
    (tmp_path / "part-1.csv").write_text("sku,n\n12E3,3\n")
    with pytest.warns(UserWarning, match="look like codes"):
        assert lakelore.read_table(tmp_path)["sku"].to_pylist() == ["4512", "7781", "12E3"]
    (tmp_path / "t.jsonl").write_text('{"n":12E3}')
    assert lakelore.read_table(tmp_path / "t.jsonl")["n"].to_pylist() == [12000]


def test_a_late_value_decides_the_type(measure):
    with pytest.warns(UserWarning, match="column n is read as text, not as numbers, because row 50001 is not a number"):
        assert measure("n,m\n" + "1,1\n" * 50_000 + "x,1.5\n")["m"].max == 1.5


def test_whole_numbers_keep_every_digit_and_prices_their_decimals(measure):
    result = measure("id,price\n9007199254740993.0,10.00\n,20.00\n")
    assert (result["id"].max, result.columns[1].data_type) == (9007199254740993, "DOUBLE")


@pytest.mark.parametrize(
    ("cells", "kind", "cause"),
    [
        ("big 1.234567890123456789012e60 NaN", "STRING", "holds them all exactly"),
        ("price $5 €6", "STRING", "several currencies"),
        ("share 5% 6.5%", "STRING", "units"),
        ("sku 12E3 45E2 77E1", "STRING", "look like codes"),
        ("seat 1E5 12e1 7", "STRING", "look like codes"),
        ("sku 4512 7781 N/A 12E3", "STRING", "look like codes"),
    ],
)
def test_a_column_that_may_mean_something_else_is_pointed_out(measure, cells, kind, cause):
    with pytest.warns(UserWarning, match=f"In t.csv, the column {cells.split()[0]} .*{cause}"):
        assert measure(cells.replace(" ", "\n")).columns[0].data_type == kind


@pytest.mark.parametrize(
    ("cells", "first", "last"),
    [
        ("OrderDate 45306 N/A 45325", "2024-01-15", "2024-02-03"),
        ("n;paid_at 1;45306,4375 2;45350,9999884259", "2024-01-15T10:30:00", "2024-02-28T23:59:59"),
        ("SoldOn 45306 45325", "2024-01-15", "2024-02-03"),
        ("date_of_birth 20000 36526", "1954-10-03", "2000-01-01"),
    ],
)
def test_a_spreadsheets_day_numbers_are_dates(measure, cells, first, last):
    with pytest.warns(UserWarning, match="day numbers, which are read as dates"):
        found = measure(cells.replace(" ", "\n")).table_profile.column_profile[-1]
    assert (found.min, found.max) == (first, last)


def test_day_numbers_in_one_file_join_the_dates_of_another(tmp_path):
    (tmp_path / "part-0.csv").write_text("n,due\n1,2024-01-15\n")
    (tmp_path / "part-1.csv").write_text("n,due\n2,45306\n3,45325\n")
    with pytest.warns(UserWarning, match="day numbers"):
        due = lakelore.profile(tmp_path)["due"]
    assert (due.min, due.max, due.distinct_count) == ("2024-01-15", "2024-02-03", 2)


@pytest.mark.parametrize(
    "cells",
    [
        "order_date 19737 19756",  # Days since 1970.
        "order_date 20240115 20240203",
        "sales_to_date 45306 45325",
        "sales_per_day 45306 45325",
        "date_id 45306 45325",
        "response_time 45306 45325",
        "update 45306 45325",
        "Sold_at 36000 37500",
        "ClosedAt 36000 37500",
        "spent_on 36000 37500",
        "year-to-date 36000 37500",
        "BalanceAtDueDate 36000 37500",
        "date_offset 36000 37500",
    ],
)
def test_other_numbers_stay_numbers(measure, cells):
    assert measure(cells.replace(" ", "\n")).columns[0].data_type == "BIGINT"


def test_a_header_or_a_cell_may_be_long(measure):
    assert measure(f"n,text\n1,{'x' * 200_000}\n2,y\n")["text"].max_length == 200_000
    names = [f"{n}{'x' * 2000}" for n in range(100)]
    assert [column.name for column in measure(",".join(names) + "\n" + ",".join("1" * 100)).columns] == names


@pytest.mark.parametrize(("opening", "closing"), [('{"a":', "}"), ("[", "]")])
@pytest.mark.parametrize("around", ["%s", "[%s]"])
def test_nesting_has_a_limit(measure, opening, closing, around):
    def nested(levels):
        text = json.dumps('\\"[{' * 99 + "\\")
        return around % f'{{"text":{text},"a":{opening * (levels - 1)}1{closing * (levels - 1)}}}'

    assert measure(nested(63), "t.json").row_count == 1
    for levels in (64, 200, 5000, 500_000):
        with pytest.raises(lakelore.TableError, match="fewer than 64 levels"):
            measure(nested(levels), "t.json")


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        ("a,day\n1,01/02/2024\n2,03/04/2024\n", "t.csv", "row 1 of the column day .* day or the month"),
        ("a;n\n1;1.234\n2;5.678\n", "t.csv", "row 1 of the column n .* decimals or thousands"),
        (CLEAN + "4,Cut", "t.csv", "line 5 has 2 cells"),
        (CLEAN + "Total,,1227.25,\n", "t.csv", "last row is labelled Total"),
        (CLEAN.partition("\n")[2], "t.csv", "line 1 looks like a row of data"),
        (CLEAN.replace("day\n", "day\n,,EUR,\n"), "t.csv", "second header, or units"),
        ("a,a\n1,2\n", "t.csv", "has a twice"),
        (CLEAN.replace("Rope", "Räd").encode("cp1252"), "t.csv", "line 3 is not UTF-8"),
        (CLEAN.encode("utf-16"), "t.csv", "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-20], "t.csv.gz", "Truncated"),
        ("", "t.csv", "empty"),
        (JSON_LINES + '{"id":', "t.jsonl", "line 5 is not a JSON object"),
        (JSON_LINES + '{"id":\n' * 99, "t.jsonl", "line 5 is not a JSON object"),
        (JSON_LINES.replace("-7.25", "-Infinity"), "t.jsonl", "line 3 .* no NaN or Infinity"),
        ("// orders\n" + JSON_LINES, "t.jsonl", "line 1 .* no comments"),
        ('{\n  "id": 1\n}', "t.json", "each object on one line"),
        ('[\n{"id": 1},\n{"id": NaN}\n]', "t.json", "line 3 .* no NaN"),
        (CLEAN.replace("day\n", "day\n-,,$,\n"), "t.csv", "second header, or units"),
        ("Ann,ann@example.com\nBo,bo@example.com\n", "t.csv", "line 1 looks like a row of data"),
        (",".join(f"column_{n}" for n in range(20_001)) + "\n" + "1," * 20_000 + "1", "t.csv", "20,000 columns"),
        ("".join(f'{{"u{n}":1}}\n' for n in range(50_000)), "t.jsonl", "20,000 different keys"),
        (f"```csv\n{CLEAN}```\n", "t.csv", "Markdown fence"),
    ],
    ids=range(22),
)
def test_what_is_unclear_is_refused_with_its_cause(measure, data, name, cause):
    with pytest.raises(lakelore.TableError, match=cause):
        measure(data, name)
