"""Finding keys."""

import json
import uuid
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import lakelore
from lakelore.relations.words import Match, entity_of, match, parse_column_names

from support import known_keys
from support.lakes import data_files, shared, write
from support.output import all_text, read_json, run

RANDOM = np.random.default_rng(11)
UUIDS = [str(uuid.UUID(bytes=RANDOM.bytes(16))) for _ in range(60)]


def draw(values, rows=400):
    return np.random.default_rng(len(values)).choice(list(values), rows)


def found(lake, tables=None, **options):
    for name, rows in (tables or {}).items():
        write(lake / name, rows)
    keys = lakelore.Lake(lake).find_relations(**options).relations.foreign_keys
    return {f"{key.table}.{'+'.join(key.columns)}": key.parent_table for key in keys}


@pytest.mark.parametrize(
    "name", ["chinook", "sakila", *(pytest.param(name, marks=pytest.mark.slow) for name in ("tpch", "tpcds"))]
)
def test_known_databases_under_every_convention(tmp_path, name):
    database = (
        known_keys.tpc(name, tmp_path / name, 0.1) if "tpc" in name else known_keys.declared(shared("schemas") / name)
    )
    f1, primary, mistakes = database.score()
    assert min(f1, primary) >= 0.95, mistakes
    for convention in known_keys.CONVENTIONS:
        f1, primary, mistakes = known_keys.rewritten(database, convention, tmp_path / convention).score()
        assert min(f1, primary) >= 0.9, (convention, mistakes)


@pytest.mark.parametrize(
    ("parent", "key", "column"),
    [
        ("customers", "id", "customer_id"),
        ("Companies", "ID", "CompanyID"),
        ("dim_addresses", "address_sk", "ship_to_address_sk"),
        ("people", "id", "person_fk"),
        ("departments", "id", "dept_no"),
        ("cliente", "id_cliente", "id_cliente"),
        ("users", "id", "user_id_created"),
        ("users", "id", "approved_by"),
        ("order_statuses", "id", "status_id"),
        ("tblMovies", "id", "movieid"),
        ("Aufträge", "ID", "Auftrag_ID"),
        ("auftraege", "id", "auftragsnummer"),
        ("Bücher", "id", "BuchNr"),
        ("adressen", "id", "lieferadresse_id"),
        ("rechnungspositionen", "id", "rechnung_position_id"),
        ("Catégories", "id", "id_categorie"),
        ("journaux", "id", "journal_id"),
        ("direcciones", "id", "id_dirección_envío"),
        ("clienti", "id", "idcliente"),
        ("klanten", "nummer", "klantnummer"),
        ("客户", "编号", "客户编号"),
    ],
)
def test_naming_styles(lake, parent, key, column):
    child = {"id": range(400), column: pa.array(draw(range(3, 40)), pa.int16())}
    assert found(lake, {parent: {key: range(1, 50)}, "orders": child, "other": {"id": range(1, 45)}}) == {
        f"orders.{column}": parent
    }


def test_self_references_shared_keys_and_other_types(lake):
    days = [date(2024, 1, 1) + timedelta(day) for day in range(90)]
    tables = {
        "categories": {"id": range(1, 31), "parent_id": [None, *draw(range(1, 6), 29)]},
        "users": {"user_id": UUIDS},
        "user_settings": {"user_id": UUIDS[:40]},
        "countries": {"id": [1, 2, 3], "code": ["NO", "SE", "DK"]},
        "calendar": {"date": days},
        "sales": {
            "country_code": draw(["NO", "DK"]),
            "sale_date": list(draw(days)),
            "category_id": np.where(np.arange(400) % 9, draw(range(1, 31)), np.nan),
            "old_category_id": draw(range(1, 31)).astype(str),
        },
    }
    assert found(lake, tables) == {
        "categories.parent_id": "categories",
        "user_settings.user_id": "users",
        "sales.country_code": "countries",
        "sales.sale_date": "calendar",
        "sales.category_id": "categories",
        "sales.old_category_id": "categories",
    }


def test_a_natural_key_beside_a_surrogate(lake):
    tables = {"people": {"id": range(60), "player_id": UUIDS}, "games": {"player_id": draw(UUIDS)}}
    assert found(lake, tables) == {"games.player_id": "people"}


def test_a_composite_key_of_text_and_numbers(lake):
    lines = {"invoice_no": [f"A{n // 3}" for n in range(90)], "line_no": [n % 3 for n in range(90)]}
    credits = {"id": range(20), **{name: values[10:50:2] for name, values in lines.items()}}
    assert found(lake, {"invoice_lines": lines, "credits": credits}) == {"credits.invoice_no+line_no": "invoice_lines"}


def test_values_find_a_key_with_an_unhelpful_name(lake):
    sparse = RANDOM.choice(10**6, 80, replace=False)
    tables = {
        "accounts": {"id": sparse},
        "devices": {"id": UUIDS},
        "shops": {"id": range(1, 201)},
        "plants": {"id": range(5001, 5041)},
        "log": {
            "a": draw(sparse[:30]),
            "b": draw(UUIDS[:9]),
            "c": draw(range(1, 201), 400),
            "d": draw(range(5001, 5041)),
        },
    }
    assert found(lake, tables) == {"log.a": "accounts", "log.b": "devices", "log.c": "shops", "log.d": "plants"}


def test_ids_whose_parent_is_missing_do_not_join_a_table_of_about_its_size(lake):
    rentals = {"rental_id": range(1, 5001), "payment_id": [*range(1, 5001, 2)] * 2, "store_id": draw([1, 2], 5000)}
    tables = {
        "customers": {"customer_id": range(1, 600)},
        "staff": {"staff_id": [1, 2]},
        "addresses": {"address_id": range(1, 1201), "city_id": [*range(1, 601)] * 2},
        "rentals": rentals,
    }
    assert found(lake, tables) == {}


def test_counters_and_quantities_that_happen_to_fit_are_no_keys(lake):
    measures = {
        "quantity": draw(range(1, 51)),
        "stars": draw(range(1, 6)),
        "batch_id": draw(range(1, 13)),
        "age": draw(range(18, 51)),
    }
    tables = {
        "colours": {"id": range(1, 51)},
        "sizes": {"id": range(1, 41)},
        "size_charts": {"id": range(1, 31)},
        "reviews": {"id": range(1, 401), **measures},
    }
    assert found(lake, tables) == {}


def test_the_nearest_copy_is_the_parent(lake):
    tables = {f"{layer}/customers": {"customer_id": range(50)} for layer in ("bronze", "silver")}
    tables |= {
        f"{layer}/orders": {"order_id": range(400), "customer_id": draw(range(50))}
        for layer in ("bronze", "silver", "gold")
    }
    assert found(lake, tables) == {
        "bronze.orders.customer_id": "bronze.customers",
        "silver.orders.customer_id": "silver.customers",
        "gold.orders.customer_id": "silver.customers",
    }


def test_a_large_lake_finds_parents_near_and_far(lake, monkeypatch):
    monkeypatch.setattr("lakelore.relations.parent_keys._ALL_ARE_NEIGHBOURS", 2)
    monkeypatch.setattr("lakelore.relations.parent_keys._NEIGHBOURS", 2)
    tables = {f"m/filler{n}": {"x": [0.5]} for n in range(5)} | {"z/customers": {"id": range(50)}}
    assert found(lake, tables | {"a/orders": {"billing_customer_id": draw(range(50))}}) == {
        "a.orders.billing_customer_id": "z.customers"
    }


@pytest.mark.parametrize(
    ("rows", "key"),
    [
        ({"email": UUIDS, "thing_code": UUIDS, "thing_id": range(60)}, ("thing_id",)),
        ({"note": [f"n{n % 2}" for n in range(60)], "price": np.arange(60) / 7, "amount": range(60)}, None),
        ({"id": [1, 1, 2], "x": [0.1, 0.2, 0.3]}, None),
        ({"id": [1, None, 2], "x": [0.1, 0.2, 0.3]}, None),
        (
            {"shop_id": [1, 1, 2, 2], "day": [date(2024, 1, d) for d in (1, 2, 1, 2)], "total": [5, 6, 7, 8]},
            ("shop_id", "day"),
        ),
        (
            {
                "station": ["north", "south", "west"] * 20,
                "turbid": [n % 59 / 7 for n in range(60)],
                "read_on": [date(2024, 1, 1 + n // 3) for n in range(60)],
            },
            ("station", "read_on"),
        ),
    ],
)
def test_the_primary_key_is_the_one_a_designer_would_choose(lake, rows, key):
    write(lake / "things", rows)
    assert lakelore.Lake(lake).find_relations().relations.primary_keys.get("things") == key


def test_a_late_repeat_breaks_a_key_even_under_a_sample(lake):
    write(lake / "pairs", {"a_id": [*(n // 3 for n in range(60_000)), 0], "b_id": [*(n % 3 for n in range(60_000)), 0]})
    write(lake / "singles", {"id": [*range(60_000), 0]})
    for sample in (None, 100):
        assert lakelore.Lake(lake).find_relations(sample_rows=sample).relations.primary_keys == {}


@settings(max_examples=30)
@given(st.sets(st.integers(-50, 50), min_size=1), st.lists(st.integers(-50, 50) | st.none(), min_size=1), st.booleans())
def test_what_is_measured_is_exact(tmp_path_factory, keys, values, as_text):
    lake, convert = (
        tmp_path_factory.mktemp("lake"),
        (lambda n: None if n is None else f"k{n}") if as_text else (lambda n: n),
    )
    kind = pa.string() if as_text else pa.int64()
    write(lake / "p", {"k": pa.array(map(convert, keys), kind)})
    write(lake / "c", {"v": pa.array(map(convert, values), kind)})
    (lake / "keys.yaml").write_text("foreign_keys: [{table: c, columns: v, parent_table: p, parent_columns: k}]")
    (key,) = (
        k for k in lakelore.Lake(lake).find_relations(keys=lake / "keys.yaml").relations.foreign_keys if k.declared
    )
    present = [value for value in values if value is not None]
    orphans = sum(value not in keys for value in present)
    assert (key.orphan_count, key.overlap) == (orphans, (len(present) - orphans) / len(present) if present else None)
    assert key.cardinality == ((present and ("1:1" if len(set(present)) == len(present) else "N:1")) or None)


@pytest.fixture
def shop(lake):
    write(lake / "customers", {"customer_id": [f"planted-{n}" for n in range(5000)], "rank": range(5000)})
    write(
        lake / "orders",
        {
            "order_id": range(0, 2000, 2),
            "customer_id": [f"planted-{n * 5}" for n in range(950)] + [f"lost-{n}" for n in range(50)],
        },
    )
    write(lake / "payments", {"payment_id": range(300), "order_id": draw(range(0, 2000, 2), 300)})
    return lake


def test_the_threshold(shop):
    assert "orders.customer_id" in found(shop, overlap_threshold=0.95)
    assert "orders.customer_id" not in found(shop, overlap_threshold=0.951)
    with pytest.raises(ValueError, match="overlap_threshold"):
        found(shop, overlap_threshold=90)


def test_a_sample_never_thins_the_parent(shop):
    lake = lakelore.Lake(shop, default_sample_rows=100)
    sampled, whole = lake.detect_foreign_keys(), lake.detect_foreign_keys(["orders", "customers"], full_scan=True)
    assert (
        sampled["payments"]["order_id"].items()
        >= {"overlap": 1, "advisory": True, "full_scan": False, "sampled_rows": 100}.items()
    )
    assert list(whole) == ["orders"]
    assert (
        whole["orders"]["customer_id"].items()
        >= {"parent_table": "customers", "overlap": 0.95, "full_scan": True}.items()
    )


def test_reconciling(shop):
    detected = lakelore.Lake(shop).detect_foreign_keys()
    stated = [
        ("orders", "customer_id", "clients"),
        {"child_table": "payments", "child_col": "order_id", "parent_table": "orders"},
    ]
    result = lakelore.LakehouseProfiler.reconcile_declared_foreign_keys(detected, stated)
    assert result["foreign_keys"]["orders"]["customer_id"] == {
        "parent_table": "clients",
        "overlap": None,
        "advisory": False,
        "declared": True,
    }
    assert [(item["child_table"], item["detected_parent"]) for item in result["overridden"]] == [
        ("orders", "customers")
    ]
    assert detected["payments"]["order_id"]["advisory"]


def test_declared_keys_win_and_are_checked(shop, out, tmp_path):
    (tmp_path / "keys.yml").write_text(
        "Primary Keys: {PAYMENTS: Order_ID}\n"
        "foreignKeys: [{table: payments, column: order_id, parent: customers, parentColumns: [rank]}]\n"
        "reject: [{table: orders, columns: customer_id}]\n"
    )
    lakelore.generate(shop, out, keys=tmp_path / "keys.yml")
    relations = read_json(out / "relations.json")
    (key,) = relations["foreignKeys"]
    assert (key["parentTable"], key["declared"], key["overlap"]) == ("customers", True, 1)
    assert relations["primaryKeyChecks"]["payments"]["duplicateRows"] == 300 - len(set(draw(range(0, 2000, 2), 300)))
    assert [(item["table"], item["parentTable"]) for item in relations["overridden"]] == [
        ("payments", None),
        ("orders", "customers"),
        ("payments", "orders"),
    ]
    assert "rows repeat it" in (out / "tables/payments.html").read_text()
    assert found(shop, keys=out / "relations.json")["payments.order_id"] == "customers"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("primary_keys: {order: order_id}", "at primary_keys, order: No table is named order. Did you mean orders"),
        (
            "foreign_keys: [{table: orders, columns: custmer_id, parent: customers}]",
            "entry 1: .* Did you mean customer_id",
        ),
        ("foreign_keys: [{table: orders, columns: order_id}]", "parent_table is missing"),
        ("foriegn_keys: []", "Did you mean foreign_keys"),
        ("reject: []\nreject: []", "stands twice"),
        ("primary_keys: [a", "cannot be parsed"),
        ("[" * 5000, "cannot be parsed"),
    ],
    ids=range(7),
)
def test_a_bad_key_file_changes_nothing(shop, out, tmp_path, text, message):
    (tmp_path / "keys.yaml").write_text(text)
    with pytest.raises(lakelore.InputError, match=message):
        lakelore.generate(shop, out, keys=tmp_path / "keys.yaml")
    assert not out.exists()


def test_the_catalog_shows_joins_and_stores_no_key_value(shop, out):
    lakelore.generate(shop, out)
    assert read_json(out / "relations.json") == json.loads(run("relations", shop, "--json").stdout)
    assert (
        "orders.customer_id = customers.customer_id (1:1, inferred, overlap 95.0%, 50 orphans)"
        in (out / "tables/customers.md").read_text()
    )
    assert all("```mermaid" in (out / name).read_text() for name in ("llms.txt", "tables/orders.md"))
    assert all('class="inferred"' in (out / name).read_text() for name in ("index.html", "tables/orders.html"))
    assert "planted" not in all_text(out)
    lakelore.generate(shop, out, relations=False)
    assert ((out / "relations.json").exists(), "inferred" in (out / "tables/orders.html").read_text()) == (False, False)


def test_a_rerun_measures_only_pairs_with_a_changed_table(shop, out):
    lakelore.generate(shop, out)
    data_files(shop / "customers")[0].unlink()
    write(shop / "payments", {"payment_id": [300], "order_id": [1]})
    lakelore.generate(shop, out)
    relations = read_json(out / "relations.json")
    assert ([key["orphanCount"] for key in relations["foreignKeys"]], relations["unchecked"]) == ([50, 1], {})


def test_diagram_sources(shop):
    write(shop / 'odd "name"', {"order_id": [0, 0, 2]})
    mermaid, dbml = (run("relations", shop, option).stdout for option in ("--mermaid", "--dbml"))
    assert ('t2["odd #34;name#34;"]' in mermaid, 't3 ||..o{ t4 : "order_id"' in mermaid) == (True, True)
    assert 'Ref: "odd \\"name\\""."order_id" > "orders"."order_id" // inferred' in dbml
    assert '  "order_id" "bigint" [pk]' in dbml


NAMES = st.lists(
    st.sampled_from(["id", "ID", "key", "a", "user", "s", "_", " ", "1", "é", "to", "no", "ß", "客"]),
    min_size=1,
    max_size=4,
).map("".join)


@given(st.lists(NAMES, min_size=1, max_size=5, unique=True), NAMES)
@example(["a", "ab", "abid"], "a")
def test_any_names_can_be_compared(columns, table):
    readings = [reading for both in parse_column_names(columns) for reading in both]
    for ours in readings:
        assert (match(ours.stem, ours.stem) == Match.SAME) == bool(ours.stem)
        for name in (entity_of(table), *(other.stem for other in readings)):
            assert (match(ours.stem, name, ours.head_first) == Match.SAME) == (match(name, ours.stem) == Match.SAME)
