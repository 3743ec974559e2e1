"""What is made of a personal value stays personal, and no error quotes a cell."""

import json

import pyarrow as pa
import pytest

import lakelore
from standardize.configs import column, config, fields_of, lookup, new

from support.knowledge import node, write_manifest
from support.lakes import write

STAGING = "delta.`{temp_std_dp_path}`"


def tagged(name, kind="string"):
    return pa.field(name, kind, metadata={"phi": "true"})


@pytest.fixture
def cases(lake):
    inner = pa.struct([tagged("x"), ("y", pa.string())])
    cell = {"x": "qzx", "y": "b"}
    columns = [
        (pa.field("id", "int64"), 918273645),
        (pa.field("word", "string"), "qzx plain"),
        (tagged("dx"), "qzx\nqzx's"),
        (tagged("ill", "bool"), True),
        (pa.field("phone", "string"), "1"),
        (pa.field("c", inner), cell),
        (pa.field("deep", pa.struct([("d", inner)])), {"d": cell}),
        (pa.field("cs", pa.list_(inner)), [cell]),
        (pa.field("m", pa.map_(pa.string(), pa.string())), [("email", "qzx")]),
        (pa.field("j", "string"), '{"email": "qzx", "colour": "red"}'),
    ]
    schema = pa.schema(field for field, _ in columns)
    return write(lake / "cases", pa.table([[value] * 2 for _, value in columns], schema=schema))


def marked(lake):
    return {name for name, field in fields_of(lake / "clean").items() if field["metadata"].get("pii")}


def expect_marks(run, lake, cases, personal, ordinary, session=None, **more):
    named = {f"p{at}": each for at, each in enumerate(personal)} | {f"o{at}": each for at, each in enumerate(ordinary)}
    columns = [
        column(name, *each) if isinstance(each, tuple) else column(name, sql=each) for name, each in named.items()
    ]
    run(config(*columns, kinds=None, **more), session, raw_dp_path=cases)
    assert [named[name] for name in named if name in marked(lake)] == personal


def test_the_mark_follows_fields_keys_and_conditions(session, run, lake, cases):
    personal = [
        "to_json(c)",
        "to_json(deep)",
        "to_json(deep.d)",
        "to_json(cs)",
        "raw.c.X",
        "c['x']",
        "cs[0].x",
        "to_json(named_struct('a', dx))",
        ("struct<a:string,b:string>", "c"),
        "m['email']",
        "get_json_object(j, '$.email')",
        "CASE WHEN dx = 'a' THEN 'one' ELSE word END",
        ("boolean", "ill"),
        ("boolean", "NOT ill"),
        ("boolean", "dx = 'a'"),
        ("boolean", "phone"),
    ]
    ordinary = [
        "c.y",
        "deep.d.y",
        "get_json_object(j, '$.colour')",
        "concat('email', word)",
        "CASE WHEN dx IS NULL THEN NULL ELSE word END",
        "count(*) OVER ()",
        ("boolean", "phone IS NULL"),
    ]
    expect_marks(run, lake, cases, personal, ordinary, session)


def test_the_mark_follows_what_only_spark_runs(spark, run, lake, cases):
    personal = [
        "to_json(struct(*))",
        "to_json(struct(raw.*))",
        "to_json(struct(c.*))",
        "to_json(transform(cs, each -> each.x))",
        "from_json(j, 'email string').email",
        "(SELECT max(e.x) FROM raw r LATERAL VIEW explode(r.cs) v AS e)",
        "(WITH a AS (SELECT * FROM raw) SELECT max(dx) FROM a)",
    ]
    expect_marks(run, lake, cases, personal, ["transform(array(word), each -> upper(each))[0]"], spark)
    expect_marks(run, lake, cases, ["(SELECT max(x) FROM raw r, LATERAL inline(r.cs))"], [], spark)


def test_the_mark_follows_an_exploded_element(run, lake, cases):
    run(config(column("a", sql="item.x"), column("b", sql="word"), kinds=None, explode="cs"), raw_dp_path=cases)
    assert marked(lake) == {"a"}


def test_the_mark_follows_later_columns(run, lake, cases):
    added = [new("b", "to_json(a)"), new("d"), new("e", f"UPDATE {STAGING} SET e = a.y")]
    columns = column("id", "bigint"), column("a", "struct<y:string,x:string>", "c")
    run(config(*columns, new_columns=added, kinds=None, drop_columns=["a"]), raw_dp_path=cases)
    assert marked(lake) == {"b", "e"}


def test_a_lookup_by_a_personal_key_is_not_personal(run, lake, cases):
    run(config(column("code", sql="dx"), new_columns=[lookup()]), raw_dp_path=cases)
    assert marked(lake) == {"code"}


def test_the_mark_follows_what_is_personal_by_its_values_alone(session, run, lake):
    mails = [f"{name}@example.com" for name in ("ann", "bob", "eve", "joe")] * 2500
    cells = {"a": mails, "late": [None] * 9996 + mails[:4], "n": [4111111111111111] * 10000, "ok": ["red"] * 10000}
    cells |= {"s": [{"x": each, "y": "red"} for each in mails], "l": [[each] for each in mails]}
    cells |= {"j": [f'{{"x": "{each}", "y": "red"}}' for each in mails], "void": pa.nulls(10000, pa.string())}
    personal = ["split_part(a, '@', 1)", "left(late, 3)", "n % 10000", "left(s.x, 3)", "left(l[0], 3)"]
    personal.append("left(get_json_object(j, '$.x'), 3)")
    ordinary = ["ok", "s.y", "get_json_object(j, '$.y')", "void", ("boolean", "a IS NULL")]
    expect_marks(run, lake, write(lake / "unnamed", cells), personal, ordinary, session)


def test_the_mark_follows_what_the_settings_call_personal(run, lake, cases, monkeypatch):
    monkeypatch.chdir(lake)
    columns = '{word: {personal: true}, c.y: {personal: true}, j.colour: {personal: true}, "cs[].y": {personal: true}}'
    (lake / "lakelore.yaml").write_text(f"tables:\n  cases: {{columns: {columns}}}\n")
    personal = ["upper(word)", ("boolean", "word = 'a'"), "c.y", "get_json_object(j, '$.colour')", "cs[0].y"]
    expect_marks(run, lake, cases, personal, ["id", "deep.d.y", "get_json_object(j, '$.size')"])


def test_the_mark_follows_what_a_contract_or_dbt_calls_personal(run, lake, cases, monkeypatch):
    monkeypatch.chdir(lake)
    fields = [{"name": "y", "classification": "restricted"}]
    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "cases", "version": "1", "status": "active"}
    contract["schema"] = [{"name": "cases", "properties": [{"name": "c", "properties": fields}]}]
    (lake / "cases.odcs.json").write_text(json.dumps(contract))
    write_manifest(lake / "manifest.json", node("source.p.raw.cases", "raw.cases", columns={"word": {"tags": ["pii"]}}))
    (lake / "lakelore.yaml").write_text("{dbt: manifest.json, contracts: cases.odcs.json}")
    expect_marks(run, lake, cases, ["upper(word)", "c.y"], ["id", "deep.d.y"])


def test_a_run_is_refused_if_it_cannot_tell_what_dbt_calls_personal(run, lake, monkeypatch):
    monkeypatch.chdir(lake)
    (lake / "lakelore.yaml").write_text("dbt: absent.json")
    with pytest.raises(lakelore.InputError, match=r"which columns are personal.*absent\.json"):
        run(config())
    assert not (lake / "clean").exists()


def test_a_preview_withholds_what_the_settings_do(run, lake, monkeypatch):
    monkeypatch.chdir(lake)
    (lake / "lakelore.yaml").write_text("tables: {clean: {columns: {code: {personal: true}}}}")
    assert run(config(), dry_run=True).sample_data.columns == ["id", "qty"]
    (lake / "lakelore.yaml").write_text("tables: {raw: {values: none}}")
    assert run(config(), dry_run=True).sample_data is None


FAILURES = {
    "boolean": (config(column("b", "boolean", "dx")), "Column b: .*(boolean|CAST_INVALID_INPUT)"),
    "untagged": (config(column("n", "int", "word")), r"Column n: .*\[hidden\].* cannot be cast to .*--values all"),
    "overflow": (config(column("n", "tinyint", "id")), "Column n: .*(?i:tinyint)"),
    "product": (config(column("n", "bigint", "id * id * id")), "Column n: .*(?i:overflow)"),
    "date": (config(column("d", "date", "to_date(word, 'dd.MM.yyyy')")), "Column d: .*(dd.MM.yyyy|CANNOT_PARSE)"),
    "raised": (config(column("r", "string", "raise_error(word)")), "Column r: "),
    "condition": (config(column("dx"), checks=[{"condition": "cast(dx as int) > 0"}]), "cannot be made"),
    "example": (config(column("word"), checks=[{"unique": "word"}]), "word is unique: not so in 2 rows"),
}


@pytest.mark.parametrize(("settings", "message"), FAILURES.values(), ids=FAILURES)
def test_an_error_quotes_no_cell(session, run, cases, settings, message):
    with pytest.raises(lakelore.StandardizationError, match=message) as failure:
        run(settings, session, raw_dp_path=cases)
    (tracked,) = lakelore.runs()
    assert " ".join(str(failure.value).split()) in tracked.error
    assert [cell for cell in ("qzx", "918273645", "843226485") if cell in tracked.error] == []


def test_all_values_show_in_the_error_but_not_in_a_safe_run_around_it(run, cases):
    with pytest.raises(lakelore.StandardizationError, match="qzx plain"), lakelore.tracked_run("outer"):
        run(FAILURES["untagged"][0], raw_dp_path=cases, values="all")
    assert "qzx" not in lakelore.runs(job="outer")[0].error
