"""The values policy: which of a column's values may be stored and shown."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from lakelore.model.documents import ValuesPolicy
from lakelore.model.schema import Column
from lakelore.model.statistics import ColumnProfile
from lakelore.privacy.personal_names import personal_reason
from lakelore.privacy.personal_values import CARD, KINDS, Kind, holders, kind_in
from lakelore.privacy.rarity import LEAST_PERCENT, LEAST_ROWS, least_count
from lakelore.stats.number_counts import TOP_VALUES, Array
from lakelore.stats.split_numbers import Numbers
from lakelore.stats.summary import summarize
from lakelore.stats.text_counts import TextCounts, spread
from lakelore.stats.value_counts import ValueCounts

_RARE = f"Values that fewer than {LEAST_ROWS} rows or {LEAST_PERCENT}% of the rows hold are not shown."
_NO_VALUES = "Values are not shown for this table."
_VALUE_FIELDS = ("mean", "stddev", "first_quartile", "median", "third_quartile", "top", "top_values", "histogram")
_BOUND_FIELDS = ("min", "max", "distribution")
_CARD_NUMBERS = (2 * 10**12, 7 * 10**18)
_CARD_SAMPLE = 64
_TESTED_AT_ONCE = 1 << 15


def publishable_summary(
    blank: ColumnProfile,
    counts: ValueCounts,
    chain: Sequence[Column],
    table_name: str,
    policy: ValuesPolicy,
    timezone: str,
) -> ColumnProfile:
    """A column's statistics, without the values that the policy withholds."""
    common = least_count(counts.rows - counts.nulls)
    profile = summarize(blank, counts, timezone, least_count=1 if policy == "all" else common)
    reason = personal_reason(chain, table_name) or _reason_in_values(counts, profile, common)
    profile = replace(profile, personal=True) if reason else profile
    if policy == "all" or pa.types.is_nested(counts.type):
        return profile
    if reason:
        return _without(profile, _VALUE_FIELDS + _BOUND_FIELDS, f"Values are not shown: {reason}.")
    if policy == "none":
        return _without(
            profile, _VALUE_FIELDS + (() if pa.types.is_temporal(counts.type) else _BOUND_FIELDS), _NO_VALUES
        )
    if len(profile.top_values or ()) < min(TOP_VALUES, profile.distinct_count or 0):
        return replace(profile, withheld=_RARE)
    return profile


def _without(profile: ColumnProfile, fields: tuple[str, ...], reason: str) -> ColumnProfile:
    return replace(profile, **dict.fromkeys(fields), withheld=reason)


def _reason_in_values(counts: ValueCounts, profile: ColumnProfile, common: int) -> str | None:
    values, kind = counts.values, None
    if isinstance(values, TextCounts):
        # The sample finds what many rows hold. Each value that would be shown is then checked by itself.
        kind = _kind_of_text(values) or kind_in(*(value for value, _ in values.top(TOP_VALUES, common)))
    elif isinstance(values, Numbers) and profile.histogram and _holds_cards(values, counts.type):
        kind = CARD
    return f"it holds what look like {kind.label}" if kind else None


def _kind_of_text(text: TextCounts) -> Kind | None:
    """Engines draw different samples, so one settles only the clear cases. Any other is counted in full."""
    values, rows = text.sample
    for kind, found in holders(values):
        doubt = 5 * math.sqrt(kind.share * (1 - kind.share) / len(values))
        if rows is not None:
            share = sum(rows[at] for at in found) / text.total
        elif abs((share := len(found) / len(values)) - kind.share) < doubt and len(found) > 1:
            share = text.rows_where(partial(_holding, KINDS.index(kind))) / text.total
        if share >= kind.share:
            return kind
    return None


def _holding(kind: int, values: pa.Array) -> Array:
    flags = np.zeros(len(values), np.bool_)
    for start in range(0, len(values), _TESTED_AT_ONCE):
        for _, found in holders(values.slice(start, _TESTED_AT_ONCE).to_pylist(), [KINDS[kind]]):
            flags[start:][found] = True
    return flags


def _holds_cards(numbers: Numbers, kind: pa.DataType) -> bool:
    whole = pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0)
    if not whole or numbers.highest < _CARD_NUMBERS[0]:
        return False
    middle, *sample = numbers.at_ranks([numbers.total // 2, *spread(numbers.total, None, _CARD_SAMPLE).tolist()])
    cards = dict(holders([b"%d" % number for number in sample], [CARD])).get(CARD, ())
    return _CARD_NUMBERS[0] <= middle < _CARD_NUMBERS[1] and len(cards) >= CARD.share * _CARD_SAMPLE
