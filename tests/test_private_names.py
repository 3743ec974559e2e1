"""A table below a folder that spells out a person gets a name that tells nothing of them."""

import hashlib

import lakelore

from support.lakes import write
from support.output import all_text, read_docs

PEOPLE = ("bob@example.com", "carol@example.com")


def rows_by_name(lake, out):
    return {entry.fully_qualified_name: entry.row_count for entry in lakelore.generate(lake, out).tables}


def test_a_guess_cannot_be_checked_against_the_name_and_the_name_lasts(lake, out):
    for rows, person in enumerate(PEOPLE, 1):
        write(lake / f"email={person}/orders", {"n": range(rows)})
    first = rows_by_name(lake, out)
    assert sorted(first) == sorted(lakelore.Lake(lake).list_tables())
    assert not any(f"email-{hashlib.sha256(person.encode()).hexdigest()[:6]}" in all_text(out) for person in PEOPLE)
    write(lake / "email=alice@example.com/orders", {"n": range(3)})
    write(lake / "email=bob@example.com/orders", {"n": range(10)})
    later = rows_by_name(lake, out)
    assert sorted((rows, later[name]) for name, rows in first.items()) == [(1, 11), (2, 2)]


def test_such_a_table_that_breaks_is_out_of_date_and_its_neighbour_is_not(lake, out):
    for rows, person in enumerate(PEOPLE, 1):
        write(lake / f"email={person}/orders", {"n": range(rows)})
    first = rows_by_name(lake, out)
    next((lake / "email=bob@example.com/orders/_delta_log").iterdir()).write_text("{")
    assert rows_by_name(lake, out) == first
    stale = [doc["tableProfile"]["rowCount"] for doc in read_docs(out).values() if doc.get("outOfDate")]
    assert stale == [1]
    assert "bob@" not in all_text(out)
