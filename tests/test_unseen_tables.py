"""A table that a run cannot see keeps its pages and its history. One that was dropped goes."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakelore
from lakelore.errors import StorageError
from lakelore.storage.local import LocalLocation

from support.lakes import write
from support.output import all_text, contents, profiles, read_docs, read_json, run, without_clock
from support.servers import answering
from support.unity import UnityStub

SALES = ["sales.eu.customers", "sales.eu.orders"]


def put(folder, part=0, **columns):
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns or {"n": [1]}), folder / f"part-{part}.parquet")


def add_orders(lake, part):
    put(
        lake / "sales/eu/orders",
        part,
        order_id=range(100 * part, 100 * part + 100),
        customer_id=[1000 + 3 * (at % 20) for at in range(100)],
        amount=[4321.5 + part + at % 5 for at in range(100)],
        status=["shipped", "open"] * 50,
    )


@pytest.fixture
def before(lake, out):
    """Two runs' history of a shop, and a table elsewhere that refers to it."""
    put(lake / "sales/eu/customers", customer_id=range(1000, 1060, 3))
    put(lake / "web/visits", visit_id=range(100), customer_id=[1000 + 3 * (at % 20) for at in range(100)])
    for part in range(2):
        add_orders(lake, part)
        lakelore.generate(lake, out, sample_data_count=2)
    return {name: read_json(out / f"{name}.json") for name in ("trends", "relations")} | {"docs": read_docs(out)}


def assert_same_but_restored(out, before, prefix):
    trends = read_json(out / "trends.json")
    for name, trend in trends["tables"].items():
        if name.startswith(prefix):
            assert [[change["kind"] for change in each["changes"]] for each in trend.pop("changes")] == [["restored"]]
            # The older change was in the row count, which the points keep.
            before["trends"]["tables"][name].pop("changes", None)
    assert trends == before["trends"]


@contextmanager
def unlistable(folder):
    def listing(location):
        if location.uri == str(folder):
            raise StorageError(f"Cannot read {folder}: Input/output error.")
        return list_folder(location)

    list_folder = LocalLocation.list
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LocalLocation, "list", listing)
        yield


@contextmanager
def replaced(folder, by):
    away = folder.rename(folder.with_name(".away"))
    by(folder)
    yield
    folder.unlink() if folder.is_symlink() else shutil.rmtree(folder)
    away.rename(folder)


def unmounted(folder):
    return replaced(folder, Path.mkdir)


@contextmanager
def blank_volume(folder):
    with replaced(folder, lambda path: (path / "lost+found").mkdir(parents=True)), unlistable(folder / "lost+found"):
        yield


def dangling(folder):
    return replaced(folder, lambda path: path.symlink_to("nowhere"))


def corrupt(folder):
    return replaced(folder, lambda path: (path.mkdir(), (path / "part-0.parquet").write_text("PAR1 broken")))


@pytest.mark.parametrize(
    ("outage", "folder", "unseen"),
    [
        (corrupt, "sales/eu/orders", SALES[1:]),
        (unlistable, "sales/eu/customers", SALES[:1]),
        (unlistable, "sales/eu", SALES),
        (unlistable, "sales", SALES),
        (unmounted, "sales/eu/orders", SALES[1:]),
        (unmounted, "sales", SALES),
        (unmounted, "web", ["web.visits"]),
        (blank_volume, "sales", SALES),
        (dangling, "sales", SALES),
    ],
)
def test_a_table_that_cannot_be_seen_keeps_everything(lake, out, before, outage, folder, unseen):
    with outage(lake / folder):
        first, second = (lakelore.generate(lake, out, sample_data_count=2, full=full) for full in (False, True))
    causes = {failure.fully_qualified_name: failure.error for failure in second.failures}
    marks = {name: {"since": first.catalog.generated_at, "cause": causes[name]} for name in unseen}
    assert {entry["fullyQualifiedName"]: entry.get("outOfDate") for entry in second.to_dict()["tables"]} == {
        name: marks.get(name) for name in before["docs"]
    }
    expected = {name: doc | {"outOfDate": marks.get(name)} for name, doc in before["docs"].items()}
    assert without_clock(read_docs(out)) == without_clock(expected)
    assert read_json(out / "trends.json") == before["trends"]
    assert len(before["relations"]["foreignKeys"]) == 2
    unchecked = {name: causes[name] for name in unseen}
    assert read_json(out / "relations.json") == before["relations"] | {"unchecked": unchecked}
    found = {each.table: each.message for each in lakelore.check(out).findings if each.table in unseen}
    assert [name for name, message in found.items() if "out of date" in message] == unseen
    stem = f"tables/{unseen[0].replace('.', '/')}"
    for page in ("index.html", "llms.txt", f"{stem}.html", f"{stem}.md"):
        assert "out of date" in (out / page).read_text().lower()
    assert f"{len(unseen)} out of date" in repr(second)
    assert [note.partition(":")[0] for note in lakelore.export_dbt(out, out.parent / "dbt").notes] == unseen

    back = lakelore.generate(lake, out, sample_data_count=2)
    assert (back.failures, without_clock(read_docs(out))) == ([], without_clock(before["docs"]))
    assert (read_json(out / "trends.json"), lakelore.check(out).findings) == (before["trends"], [])


def test_the_pages_are_kept_without_catalog_json_too(lake, out, before):
    (out / "catalog.json").write_text("{")
    with unlistable(lake / "sales"):
        assert [
            entry.fully_qualified_name for entry in lakelore.generate(lake, out).tables if entry.out_of_date
        ] == SALES


@pytest.mark.parametrize("options", [{"values": "none"}, {"sample_data_exclude_tables": "sales.eu.orders"}])
def test_an_unseen_table_is_held_to_a_stricter_run(lake, out, before, options):
    assert all(value in all_text(out) for value in ("shipped", "4323.5"))
    with unlistable(lake / "sales"):
        lakelore.generate(lake, out, sample_data_count=2, **options)
    assert not any(value in all_text(out) for value in ("shipped", "4323.5"))
    assert profiles(read_docs(out)["sales.eu.orders"])["status"]["distinctCount"] == 2
    assert lakelore.generate(lake, out, sample_data_count=2).scanned[-1:] in (["sales.eu.orders"], ["web.visits"])
    assert "shipped" in (out / "tables/sales/eu/orders.md").read_text()


def test_an_unseen_table_can_be_excluded_included_and_named_in_a_key_file(lake, out, before, tmp_path):
    (keys := tmp_path / "keys.yaml").write_text("primary_keys: {sales.eu.orders: [order_id]}")
    with unlistable(lake / "sales"):
        lakelore.generate(lake, out, exclude="customers", keys=keys)
        assert "customers" not in all_text(out)
        result = lakelore.generate(lake, out, include="sales.eu.orders")
    assert [each.fully_qualified_name for each in (*result.tables, *result.failures)] == ["sales.eu.orders"] * 2


@pytest.mark.parametrize("dropped", ["sales/eu/orders", "sales", "web/visits"])
def test_a_dropped_table_goes_and_comes_back_with_its_medians(lake, out, before, tmp_path, dropped):
    (lake / dropped).rename(tmp_path / "away")
    assert (lakelore.generate(lake, out).failures, list(out.glob(f"tables/{dropped}*"))) == ([], [])
    (tmp_path / "away").rename(lake / dropped)
    lakelore.generate(lake, out)
    assert_same_but_restored(out, before, dropped.replace("/", "."))


def test_a_root_that_lost_its_tables_changes_nothing_until_that_is_meant(lake, out, before):
    files = contents(out)
    with blank_volume(lake), pytest.raises(lakelore.StorageError, match="No table was found"):
        lakelore.generate(lake, out)
    with unmounted(lake):
        process = run("generate", lake, "-o", out)
        assert (process.returncode, "--allow-empty" in process.stderr, contents(out) == files) == (2, True, True)
        assert run("generate", lake, "-o", out, "--allow-empty").returncode == 0
        assert not (out / "tables").exists()
    lakelore.generate(lake, out)
    assert_same_but_restored(out, before, "")


def test_an_emptied_folder_goes_once_that_is_meant(lake, out, before):
    with unmounted(lake / "sales"):
        assert "--allow-empty" in lakelore.generate(lake, out).failures[0].error
        assert [entry.name for entry in lakelore.generate(lake, out, allow_empty=True).tables] == ["visits"]
        assert lakelore.generate(lake, out).failures == []


def test_a_mistyped_root_or_glob_does_not_empty_the_catalog(lake, out, before, tmp_path):
    files = contents(out)
    (tmp_path / "other").mkdir()
    with pytest.raises(lakelore.StorageError, match="the catalog has 3 tables"):
        lakelore.generate(tmp_path / "other", out)
    with pytest.raises(lakelore.InputError, match=r"Did you mean web\.visits\?"):
        lakelore.generate(lake, out, include="web.vists")
    assert contents(out) == files


def test_one_of_several_roots(lake, out):
    roots = [lake / "a", lake / "b"]
    for rows, root in enumerate(roots, 1):
        put(root / "t", n=range(rows))

    def tables(*roots):
        found = lakelore.generate(roots, out).tables
        return sorted((entry.fully_qualified_name, entry.row_count, bool(entry.out_of_date)) for entry in found)

    assert tables(*roots) == [("t", 1, False), ("t~2", 2, False)]
    with unlistable(roots[0]):
        assert tables(*roots) == [("t", 1, True), ("t~2", 2, False)]
    with unmounted(roots[0]), pytest.raises(lakelore.StorageError, match="No table was found in"):
        tables(*roots)
    # The name passes to the other table, which brings its own history.
    assert tables(roots[1]) == [("t", 2, False)]
    assert [point[1] for point in read_json(out / "trends.json")["tables"]["t"]["points"]] == [2]
    with unlistable(roots[1]), pytest.raises(lakelore.StorageError, match="Input/output error"):
        tables(roots[1])


def test_check_does_not_judge_old_figures(lake, out):
    write(lake / "db/t", {"n": [1]})
    write(lake / "other", {"n": [1]})
    lakelore.generate(lake, out)
    (thresholds := out.parent / "limits.yaml").write_text("defaults: {min_rows: 5}")
    with unlistable(lake / "db"):
        lakelore.generate(lake, out)
    report = lakelore.check(out, thresholds=thresholds)
    assert [(each.table, each.kind) for each in report.findings] == [
        ("db", "table"),
        ("db.t", "table"),
        ("other", "volume"),
    ]


def test_the_tables_of_a_forbidden_schema_are_kept(lake, out, monkeypatch):
    stub = UnityStub()
    for name in ("main.hr.staff", "main.hr2.staff", "main.sales.orders"):
        stub.add(name, write(lake / name, {"n": [1]}).as_uri())
    with answering(stub) as url:
        monkeypatch.setenv("DATABRICKS_HOST", url)
        monkeypatch.setenv("DATABRICKS_TOKEN", stub.TOKEN)
        lakelore.generate("uc://main", out)
        stub.forbidden_schemas.add("hr")
        del stub.tables["main.hr2.staff"]
        tables = lakelore.generate("uc://main", out).tables
    assert [(entry.group, bool(entry.out_of_date)) for entry in tables] == [("main.hr", True), ("main.sales", False)]


def test_the_tables_of_a_folder_that_is_now_skipped_go(lake, out, tmp_path):
    put(lake / "kept")
    (lake / "raw").mkdir()
    for name in ("sales_1", "sales_2", "stock_1", "stock_2"):
        (lake / f"raw/{name}.csv").write_text(f"{name[:5]}_id,{name[:5]}_size\n1,2\n")
    assert len(lakelore.generate(lake, out).tables) == 3
    (config := tmp_path / "settings.yaml").write_text("folders: {raw: skip}")
    result = lakelore.generate(lake, out, config=config)
    assert ([entry.name for entry in result.tables], result.failures) == (["kept"], [])


def test_a_folder_that_names_a_place_is_no_partition(lake, out):
    for name in ("env=prod/orders", "env=prod/customers", "other"):
        write(lake / name, {"n": [1]})
    lakelore.generate(lake, out)
    with unlistable(lake / "env=prod"):
        assert [entry.group for entry in lakelore.generate(lake, out).tables if entry.out_of_date] == ["env=prod"] * 2
