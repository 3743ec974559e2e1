"""The FROM clause that connects some tables."""

import json
import random
from unittest.mock import patch

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot
from hypothesis import given
from hypothesis import strategies as st

import lakelore
from lakelore.model.keys import ForeignKey, Relations
from lakelore.relations.join_graph import JoinGraph
from lakelore.relations.join_path import join_path

from support import known_keys
from support.lakes import shared, write

# The tables to ask for, and the join that the declared keys give. `a.b>c` joins a's column b to the key of c.
CASES = {
    "chinook": {
        "Album Artist": "Album.ArtistId>Artist",
        "Artist Track": "Track.AlbumId>Album Album.ArtistId>Artist",
        "Customer Track": "InvoiceLine.InvoiceId>Invoice Invoice.CustomerId>Customer InvoiceLine.TrackId>Track",
        "Playlist Genre": "PlaylistTrack.PlaylistId>Playlist PlaylistTrack.TrackId>Track Track.GenreId>Genre",
        "Employee Invoice": "Invoice.CustomerId>Customer Customer.SupportRepId>Employee",
        "Track Genre MediaType Album": "Track.GenreId>Genre Track.MediaTypeId>MediaType Track.AlbumId>Album",
        "InvoiceLine PlaylistTrack": "InvoiceLine.TrackId>Track PlaylistTrack.TrackId>Track",
        "Artist Employee": """InvoiceLine.TrackId>Track Track.AlbumId>Album Album.ArtistId>Artist
            InvoiceLine.InvoiceId>Invoice Invoice.CustomerId>Customer Customer.SupportRepId>Employee""",
    },
    "sakila": {
        "film actor": "film_actor.film_id>film film_actor.actor_id>actor",
        "customer country": "customer.address_id>address address.city_id>city city.country_id>country",
        "customer film": "rental.customer_id>customer rental.inventory_id>inventory inventory.film_id>film",
        "actor category": """film_actor.actor_id>actor film_actor.film_id>film film_category.film_id>film
            film_category.category_id>category""",
        "payment category": """payment.rental_id>rental rental.inventory_id>inventory inventory.film_id>film
            film_category.film_id>film film_category.category_id>category""",
        "film store": "inventory.film_id>film inventory.store_id>store",
        "language film": "film.language_id>language",
        "staff payment customer": "payment.staff_id>staff payment.customer_id>customer",
        "actor customer": """film_actor.actor_id>actor film_actor.film_id>film inventory.film_id>film
            rental.inventory_id>inventory rental.customer_id>customer""",
    },
    "tpcds": {
        "store_sales date_dim": "store_sales.ss_sold_date_sk>date_dim",
        "date_dim customer store_sales": "store_sales.ss_sold_date_sk>date_dim store_sales.ss_customer_sk>customer",
        "catalog_sales date_dim item": "catalog_sales.cs_sold_date_sk>date_dim catalog_sales.cs_item_sk>item",
        "store_sales store_returns": "store_returns.sr_item_sk+sr_ticket_number>store_sales",
        "customer income_band": """customer.c_current_hdemo_sk>household_demographics
            household_demographics.hd_income_band_sk>income_band""",
        "web_sales web_site web_page": "web_sales.ws_web_site_sk>web_site web_sales.ws_web_page_sk>web_page",
        "item store customer": """store_sales.ss_item_sk>item store_sales.ss_store_sk>store
            store_sales.ss_customer_sk>customer""",
        "inventory warehouse item": "inventory.inv_warehouse_sk>warehouse inventory.inv_item_sk>item",
        "web_returns reason": "web_returns.wr_reason_sk>reason",
    },
    "star": {
        "orders dim_customer": "orders.customer_id>current_customer",
        "orders region": "orders.customer_id>current_customer current_customer.region_id>region",
        "dim_product dim_customer": "orders.product_id>dim_product orders.customer_id>current_customer",
        "region dim_product orders": """orders.product_id>dim_product orders.customer_id>current_customer
            current_customer.region_id>region""",
        "dim_customer region": "dim_customer.region_id>region",
    },
}


def star(folder):
    draw = random.Random(0)
    ids = [customer for customer in range(1, 101) for _ in range(customer % 3 + 1)]
    tables = {
        "region": {"region_id": range(1, 6)},
        "dim_product": {"product_id": range(1, 41)},
        "dim_customer": {
            "customer_sk": range(1, len(ids) + 1),
            "customer_id": ids,
            "region_id": [draw.randint(1, 5) for _ in ids],
            "is_current": [ours != following for ours, following in zip(ids, [*ids[1:], 0], strict=True)],
        },
        "orders": {
            "order_id": range(500),
            "customer_id": [draw.randint(1, 100) for _ in range(500)],
            "product_id": [None, 99, *(draw.randint(1, 39) for _ in range(498))],
        },
    }
    for name, rows in tables.items():
        pq.write_table(pa.table(rows), folder / f"{name}.parquet")
    primary = {"region": ["region_id"], "dim_product": ["product_id"], "current_customer": ["customer_id"]}
    return folder, primary


def opened(name, tmp_path):
    if name == "star":
        folder, primary = star(tmp_path)
    elif name == "tpcds":
        folder = known_keys.tpc(name, tmp_path / name, 0.01).folder
        primary = known_keys.listed_keys(known_keys.TPCDS_PRIMARY)
    else:
        folder = shared("schemas") / name
        primary = json.loads((folder / "keys.json").read_text())["primary_keys"]
    connection = duckdb.connect()
    for file in folder.glob("*.parquet"):
        connection.execute(f"CREATE VIEW {file.stem} AS FROM '{file}'")
    if name == "star":
        connection.execute("CREATE VIEW current_customer AS FROM dim_customer WHERE is_current")
    return JoinGraph(lakelore.Lake(folder).find_relations().relations), connection, primary


def declared_join(joins, primary):
    tables, conditions = {}, []
    for join in joins.split():
        child, columns, parent = join.replace(">", ".").split(".")
        tables |= {table: "dim_customer" if table == "current_customer" else table for table in (child, parent)}
        pairs = zip(columns.split("+"), primary[parent], strict=True)
        conditions += [f"{tables[child]}.{ours} = {tables[parent]}.{theirs}" for ours, theirs in pairs]
    named = ", ".join(f"{table} AS {alias}" for table, alias in tables.items())
    return set(tables.values()), f"FROM {named} WHERE {' AND '.join(conditions)}"


@pytest.mark.parametrize("name", ["chinook", "sakila", "star", pytest.param("tpcds", marks=pytest.mark.slow)])
def test_the_sql_gives_the_rows_of_the_join_by_the_declared_keys(name, tmp_path):
    graph, connection, primary = opened(name, tmp_path)
    for wanted, joins in CASES[name].items():
        path, (tables, expected) = join_path(graph, wanted.split()), declared_join(joins, primary)
        assert set(path.tables) == tables, path
        firsts = (f"{table}.{connection.table(table).columns[0]}" for table in sorted(tables))
        digest = f"SELECT count(*), sum(hash({', '.join(firsts)})) "
        rows = connection.sql(digest + path.sql).fetchall()
        assert rows[0][0]
        assert rows == connection.sql(digest + expected).fetchall(), path


def test_warnings_count_what_is_dropped_and_name_the_version(tmp_path):
    graph, _, _ = opened("star", tmp_path)
    assert join_path(graph, ["orders", "dim_product"]).warnings[-1] == (
        "Joining dim_product drops 1 row of orders with a null in product_id, and 1 row of orders whose product_id "
        "is not in dim_product, and 1 row of dim_product with no row in orders. An outer join keeps them."
    )
    assert "takes the current version" in join_path(graph, ["orders", "dim_customer"]).warnings[-1]
    assert "WHERE dim_customer.is_current = TRUE" in join_path(graph, ["dim_customer", "region"]).warnings[-1]


def key(table, column, parent, position=1, cardinality="N:1"):
    return ForeignKey(table, (column,), parent, ("id",), 1, False, 0, cardinality, None, "", ordinal_position=position)


def graph_of(*keys, possible=()):
    empty = {"primary_keys": {}, "overridden": [], "primary_key_checks": {}, "unchecked": {}}
    return JoinGraph(Relations(foreign_keys=list(keys), possible_joins=list(possible), **empty))


def test_roles_and_other_bridges_are_named():
    graph = graph_of(
        key("trips", "start", "places", 1),
        key("trips", "finish", "places", 2),
        key("trips", "driver", "people", 3),
        key("visits", "place", "places"),
        key("visits", "guest", "people"),
        key("people", "boss", "people"),
    )
    path = join_path(graph, ["places", "people"])
    assert (path.bridges, path.joins[0].on) == (["trips"], "trips.start = places.id")
    assert [text.partition(":")[0] for text in path.alternatives] == [
        "places also joins trips ON trips.finish = places.id",
        "Through visits",
    ]
    both, own = join_path(graph, ["trips", "places", "places"]), join_path(graph, ["people", "people"])
    assert both.sql.endswith("JOIN places AS places_2 ON trips.finish = places_2.id")
    assert own.sql == "FROM people\nJOIN people AS people_2 ON people.boss = people_2.id"


def test_a_shared_parent_is_the_last_resort():
    homes = [key(table, "home", "addresses", 1, "1:1") for table in ("staff", "guests")]
    graph = graph_of(*homes, key("stays", "host", "staff"), key("stays", "guest", "guests"))
    assert join_path(graph, ["staff", "guests"]).bridges == ["stays"]


def test_two_children_of_one_parent_multiply_each_other():
    graph = graph_of(key("lines", "a", "orders"), key("payments", "a", "orders"), key("bills", "a", "orders", 1, "1:1"))
    (warning,) = join_path(graph, ["lines", "payments"]).warnings
    assert "each row of lines meets every row of payments" in warning
    assert join_path(graph, ["orders", "bills"]).warnings == []


def test_a_declared_key_that_the_parent_repeats_multiplies(lake):
    write(lake / "rates", {"code": ["a", "a", "b"]})
    write(lake / "sales", {"rate": ["a", "b", "b"]})
    (lake / "keys.yaml").write_text(
        "foreign_keys: [{table: sales, columns: rate, parent: rates, parent_columns: code}]"
    )
    graph = JoinGraph(lakelore.Lake(lake).find_relations(keys=lake / "keys.yaml").relations)
    assert join_path(graph, ["sales", "rates"]).warnings == [
        "rates repeats code, so the join multiplies the rows of sales."
    ]


def test_only_sure_joins_connect():
    graph = graph_of(key("a", "x", "b"), possible=[key("b", "y", "c")])
    with pytest.raises(lakelore.InputError, match=r"No sure joins connect a to c\. A possible join is b\.y = c\.id"):
        join_path(graph, ["a", "c"])
    assert join_path(graph, ["c"]).sql == "FROM c"


NAMES = ["s.order", "t.Order", 'we"ird; --', "s.größe", "select", "s_order", "1st", "t.x y"]


@given(
    st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(NAMES)), max_size=12),
    st.lists(st.sampled_from(NAMES), min_size=1, unique=True),
    st.sampled_from([0, 150]),
)
def test_any_connected_tables_give_a_tree_under_distinct_names(pairs, wanted, near_tables):
    graph = graph_of(*(key(child, "from", parent) for child, parent in pairs))
    if not graph.connected_to(wanted[0]).issuperset(wanted):
        with pytest.raises(lakelore.InputError):
            join_path(graph, wanted)
        return
    with patch("lakelore.relations.join_graph._NEAR_TABLES", near_tables):
        path = join_path(graph, wanted)
    tables = list(sqlglot.parse_one(f"SELECT 1 {path.sql}", "duckdb").find_all(sqlglot.exp.Table))
    assert sorted(".".join(part.name for part in table.parts) for table in tables) == sorted({*wanted, *path.bridges})
    assert len({table.alias_or_name.lower() for table in tables}) == len(tables)


def test_a_dot_within_a_name_is_no_separator(lake, out, tmp_path):
    write(lake / "v1.0/customers", {"customer_id": range(1, 41)})
    write(lake / "v1.0/orders.eu", {"order_id": range(80), "customer_id": [*range(1, 41)] * 2})
    lakelore.generate(lake, out)
    sql = lakelore.open_catalog(out).join_path(["v1.0.orders.eu", "customers"]).sql
    assert sql.startswith('FROM "v1.0"."orders.eu" AS "orders.eu"\nJOIN "v1.0".customers AS customers')
    lakelore.export_dbt(out, tmp_path / "models")
    assert "schema: v1.0" in (tmp_path / "models/sources.yml").read_text()
