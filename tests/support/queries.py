"""A small lake, and what every search of its catalog must find first."""

import shutil

import lakelore

from support.lakes import data_files, write

SETTINGS = """
glossary:
  household: {description: A loyalty account, synonyms: [customer, loyalty member]}
  turnover: {synonyms: [revenue]}
tables:
  silver.orders: {description: One row for each checkout., owner: fulfilment, tags: [certified]}
  bronze.orders: {deprecated: Use silver.orders.}
  gold.sales:
    columns:
      revenue: {description: "Net of **refunds**, as [the ledger](https://example.com/handbook) has it"}
      channel: {owner: marketing, tags: [campaigns], description: 販売経路の種類。Paid through WePay.}
"""

# Each query, with the table and the column that come first.
QUERIES = {
    "orders": ("silver.orders", None),
    "ORDER": ("silver.orders", None),
    "bronze.orders": ("bronze.orders", None),
    "order lines": ("silver.order_lines", None),
    "orders.status": ("silver.orders", "status"),
    "countries": ("silver.customers", "country"),
    "contry": ("silver.customers", "country"),
    "custmer": ("silver.customers", None),
    "shipped": ("silver.orders", "status"),
    "shiped": ("silver.orders", "status"),
    "on hold": ("silver.orders", "status"),
    "unit price": ("silver.order_lines", "unitPrice"),
    "unitprice": ("silver.order_lines", "unitPrice"),
    "unit_prices": ("silver.order_lines", "unitPrice"),
    "grosse": ("silver.order_lines", "Größe"),
    "nummer": ("silver.order_lines", "artikelnummer"),
    "数量": ("silver.order_lines", "注文数量"),
    "households": ("silver.customers", None),
    "loyalty member country": ("silver.customers", "country"),
    "sales turnover": ("gold.sales", "revenue"),
    "bicycles": ("bronze.orders", "payload.courier.vehicle"),
    "refund": ("gold.sales", "revenue"),
    "checkout": ("silver.orders", None),
    "fulfilment": ("silver.orders", None),
    "certified": ("silver.orders", None),
    "owner: marketing": ("gold.sales", "channel"),
    "campaigns": ("gold.sales", "channel"),
    "paypal": ("gold.sales", "channel"),
    "PayPal": ("gold.sales", "channel"),
    "WePay": ("gold.sales", "channel"),
    "経路": ("gold.sales", "channel"),
    "ordres": ("silver.orders", None),
    "contries": ("silver.customers", "country"),
    "cust": ("silver.customers", None),
    "silver.cust": ("silver.customers", None),
    "Gro\u0308ße": ("silver.order_lines", "Größe"),
    "ποσοτητα": ("silver.order_lines", "Ποσότητα"),
    "मूल्य": ("silver.order_lines", "कुल_मूल्य"),
    "artikel nummer": ("silver.order_lines", "artikelnummer"),
    "courier.vehicle": ("bronze.orders", "payload.courier.vehicle"),
    "what is the status of orders": ("silver.orders", "status"),
    "returns": ("bronze.returns", None),
}
WITHHELD = ("ada7@example.com", "mislaid")


def write_lake(lake):
    rows = range(300)
    statuses = ["mislaid", *(["shipped", "On hold", "paid"][row % 3] for row in rows[1:])]
    write(
        lake / "silver/customers",
        {
            "customer_id": range(1001, 1101),
            "country": ["France", "Kenya"] * 50,
            "email": [f"ada{row}@example.com" for row in range(100)],
        },
    )
    orders = {"order_id": [5000 + row for row in rows], "customer_id": [1001 + row % 100 for row in rows]}
    write(lake / "silver/orders", orders | {"status": statuses})
    write(lake / "bronze/orders", {"payload": ['{"courier": {"vehicle": "bicycle"}}'] * 900})
    lines = {"order_id": orders["order_id"] * 2, "line": [1] * 300 + [2] * 300}
    write(
        lake / "silver/order_lines",
        lines | dict.fromkeys(("unitPrice", "Größe", "artikelnummer", "注文数量", "Ποσότητα", "कुल_मूल्य"), [0.5] * 600),
    )
    write(lake / "gold/sales", {"revenue": [1.5, 2.5] * 30, "channel": ["PayPal", "till"] * 30})


def write_catalog(folder):
    """Returns the catalog of the lake and of a table that cannot be read. The lake is gone by then."""
    write_lake(folder / "lake")
    data_files(write(folder / "lake/bronze/returns", {"n": [1]}))[0].unlink()
    (folder / "lakelore.yaml").write_text(SETTINGS)
    lakelore.generate(folder / "lake", folder / "out", config=folder / "lakelore.yaml")
    shutil.rmtree(folder / "lake")
    return folder / "out"


# Queries on the Chinook and Sakila samples, with the table and the column that someone would mean. They are
# model-labelled, and were written after the ranking. Two more missed: "length of films", which led to leaving out stop
# words earlier, and "billing postcode", which needs a synonym to find BillingPostalCode.
UNTUNED_QUERIES = {
    "albums": ("chinook.Album", None),
    "invoice lines": ("chinook.InvoiceLine", None),
    "invoiceline": ("chinook.InvoiceLine", None),
    "playlist_tracks": ("chinook.PlaylistTrack", None),
    "media types": ("chinook.MediaType", None),
    "emplyee": ("chinook.Employee", None),
    "billing countries": ("chinook.Invoice", "BillingCountry"),
    "milisecond": ("chinook.Track", "Milliseconds"),
    "hiredate": ("chinook.Employee", "HireDate"),
    "reports to": ("chinook.Employee", "ReportsTo"),
    "track.unit_price": ("chinook.Track", "UnitPrice"),
    "support rep": ("chinook.Customer", "SupportRepId"),
    "composers": ("chinook.Track", "Composer"),
    "invoice total": ("chinook.Invoice", "Total"),
    "chinook customers": ("chinook.Customer", None),
    "categories": ("sakila.category", None),
    "adresses": ("sakila.address", None),
    "inventroy": ("sakila.inventory", None),
    "FilmActor": ("sakila.film_actor", None),
    "rental rates": ("sakila.film", "rental_rate"),
    "replacment cost": ("sakila.film", "replacement_cost"),
    "PG-13": ("sakila.film", "rating"),
    "deleted scenes": ("sakila.film", "special_features[]"),
    "payment amounts": ("sakila.payment", "amount"),
    "returned date": ("sakila.rental", "return_date"),
    "langauge": ("sakila.language", None),
    "releaseYear": ("sakila.film", "release_year"),
    "store manager": ("sakila.store", "manager_staff_id"),
}
