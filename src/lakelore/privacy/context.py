"""What the table around a column says: whether its rows are people, and whether anything explains the column."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from lakelore.model.schema import Column
from lakelore.model.statistics import MAX_ENUMERATION
from lakelore.privacy import rarity
from lakelore.privacy.personal_names import Subject, holding_of, sign_in_schema
from lakelore.privacy.vocabulary import concepts_of, heads_of, is_padding, terms_of

if TYPE_CHECKING:
    from lakelore.stats.value_counts import ValueCounts

# Fewer digits than any national id or phone number has.
_MAX_SURROGATE_KEY = 10**7
# Text that repeats this often is an enumeration whatever it is called.
_ROWS_PER_KIND = 500


def describe_a_person(columns: Iterable[Column]) -> bool:
    """`birth_date`, or a first and a last name, belong to the row itself. `driver_birth_date` does not."""
    named = (concepts_of(terms_of(column.name)) for column in columns)
    own = [concepts for concepts in named if not concepts & {"role", "person", "count"}]
    return any("birth" in concepts for concepts in own) or sum("own_name" in concepts for concepts in own) > 1


def begin_with_a_thing(columns: Sequence[Column]) -> bool:
    """Rows that begin with `event_id` or `order_no` are events or orders, even if each has a user of its own."""
    return bool(columns) and _is_key_of("thing", columns[0].name)


def postal_codes_of_addresses(columns: Sequence[Column], subject: Subject) -> tuple[str, ...]:
    """`billing_zip` is part of `billing_address`. Its code may be one customer's, however many invoices have it."""

    def words_besides(concept: str, column: Column) -> set[str]:
        return {term.text for term in terms_of(column.name) if not term.means(concept, "code", "filler")}

    def named(concept: str) -> list[Column]:
        return [column for column in columns if concept in concepts_of(terms_of(column.name))]

    if not (codes := named("postal")):
        return ()
    addresses = [words_besides("address", each) for each in named("address") if sign_in_schema([each], subject)]
    return tuple(code.name for code in codes if any(words_besides("postal", code) <= words for words in addresses))


def is_key_of_people(name: str) -> bool:
    return _is_key_of("role", name)


@lru_cache(maxsize=4096)
def _is_key_of(concept: str, name: str) -> bool:
    named = [term for term in terms_of(name) if term.means("key", "number") or not is_padding(term)]
    return len(named) == 2 and any(a.means(concept) and b.means("key", "number") for a, b in (named, named[::-1]))


def is_enumeration(column: Column, counts: "ValueCounts") -> bool:
    if not 0 < counts.distinct <= MAX_ENUMERATION:
        return False
    is_repeated = counts.rows - counts.nulls >= _ROWS_PER_KIND * counts.distinct
    return column.data_type == "BOOLEAN" or (is_repeated and column.data_type == "STRING") or _names_a_kind(column.name)


def says_nothing(name: str) -> bool:
    return not concepts_of(terms_of(name)) - {"qualifier", "filler"}


def is_unexplained(column: Column, counts: "ValueCounts | None") -> bool:
    """Keys, counts, the times at which a row was written, and values that many rows share are explained."""
    holding, terms = holding_of(column), terms_of(column.name)
    if holding == "flag" or column.children:
        return False
    if holding == "text":  # None of its values would be listed, but a sample would show some.
        is_varied = counts is not None and counts.distinct > max(MAX_ENUMERATION, (counts.rows - counts.nulls) / 2)
        return is_varied and says_nothing(column.name)
    if concepts_of(terms) & {"record_time", "version", "count"}:
        return False
    is_key = holding == "number" and bool(concepts_of(heads_of(terms)) & {"key", "role", "by"})
    return not is_key if counts is None else _may_single_out(column, counts, is_key)


def _may_single_out(column: Column, counts: "ValueCounts", is_key: bool) -> bool:
    from lakelore.stats.split_numbers import Numbers

    if not isinstance(numbers := counts.values, Numbers) or is_enumeration(column, counts):
        return False
    if numbers.distinct <= MAX_ENUMERATION and numbers.top(MAX_ENUMERATION)[-1][1] >= rarity.MIN_ROWS:
        return False
    is_dense = numbers.highest - numbers.lowest < 2 * numbers.distinct
    if is_key:
        return numbers.highest >= _MAX_SURROGATE_KEY and not is_dense
    is_counter = is_dense and numbers.lowest in (0, 1) and numbers.distinct == numbers.total and not numbers.is_float
    return not is_counter


@lru_cache(maxsize=4096)
def _names_a_kind(name: str) -> bool:
    """`status`, `payment_type`, `status_code` and `type_id` do."""
    terms = tuple(term for term in terms_of(name) if not term.means("key", "name", "code"))
    return "kind" in concepts_of(heads_of(terms))
