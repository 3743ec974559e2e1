"""Recognises a personal column by its value counts."""

import math
from functools import partial

import numpy as np
import pyarrow as pa

from lakelore.model.statistics import TOP_VALUES
from lakelore.privacy.personal_values import CARD, KINDS, ValueKind, holders, kind_in
from lakelore.privacy.rarity import least_count
from lakelore.stats.number_counts import Array
from lakelore.stats.split_numbers import Numbers
from lakelore.stats.text_counts import TextCounts, spread
from lakelore.stats.value_counts import ValueCounts

_CARD_NUMBERS = (2 * 10**12, 7 * 10**18)
_CARD_SAMPLE = 64
_TESTED_AT_ONCE = 1 << 15


def reason_in_values(counts: ValueCounts) -> str | None:
    """Returns why the values mark their column as personal, if they do."""
    values, kind = counts.values, None
    if isinstance(values, TextCounts):
        # The sample finds what many rows hold. Each value that would be shown is then checked by itself.
        common = values.top(TOP_VALUES, least_count(counts.rows - counts.nulls))
        kind = _kind_of_text(values) or kind_in(*(value for value, _ in common))
    elif isinstance(values, Numbers) and _holds_cards(values, counts.type):
        kind = CARD
    return kind.reason if kind else None


def _kind_of_text(text: TextCounts) -> ValueKind | None:
    """Engines draw different samples, so a sample settles only clear cases. The others are counted in full."""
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
