"""Figures that a pipeline states about its data, instead of having them measured."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Self

from msgspec.structs import replace

from lakelore.model.documents import ValuesPolicy
from lakelore.model.schema import Column
from lakelore.model.statistics import ColumnProfile
from lakelore.model.tracking import ColumnSource, Contents
from lakelore.privacy.personal_names import personal_reason
from lakelore.privacy.personal_values import kind_in
from lakelore.privacy.rarity import least_count
from lakelore.tracking.policy import counts_only
from lakelore.tracking.requests import NUMERIC_TYPES

_TYPES = {"STR": "STRING", "VARCHAR": "STRING", "TEXT": "STRING", "OBJECT": "STRING", "BOOL": "BOOLEAN"}
_FIGURES = ("mean", "min", "first_quartile", "median", "third_quartile", "max")
_OTHER_TYPES = (*NUMERIC_TYPES, "BOOLEAN", "DATE", "TIMESTAMP")


@dataclass
class ColumnStatsArgs:
    column_name: str
    column_type: str
    records_count: int | None = None
    distinct_count: int | None = None
    null_count: int | None = None
    non_null_count: int | None = None
    null_percent: float | None = None
    unique_count: int | None = None
    most_freq_value: Any = None
    most_freq_value_count: int | None = None
    mean_value: Any = None
    min_value: Any = None
    max_value: Any = None
    std_value: float | None = None
    quartile_1: Any = None
    quartile_2: Any = None
    quartile_3: Any = None


@dataclass
class ValueMeta:
    columns: Sequence[ColumnStatsArgs | Column] = ()
    records_count: int | None = None
    column_lineage: Sequence[ColumnSource] = ()

    @classmethod
    def basic(cls, columns: Sequence[ColumnStatsArgs], records_count: int | None = None) -> Self:
        return cls(list(columns), records_count)


def stated_contents(meta: ValueMeta, owner: str, policy: ValuesPolicy, timestamp: str) -> Contents:
    columns, profiles = [], []
    for position, stated in enumerate(meta.columns, 1):
        if isinstance(stated, Column):
            columns.append(stated)
            continue
        display = getattr(stated.column_type, "__name__", None) or str(stated.column_type)
        kind = re.split(r"[\d(<\[]", display)[0].upper()
        columns.append(column := Column(str(stated.column_name), _TYPES.get(kind, kind), display, True, position))
        profile = _profile(stated, meta.records_count, timestamp)
        profiles.append(profile if policy == "all" else _publishable(profile, column, owner, policy, meta))
    return Contents(policy, columns, profiles, None, list(meta.column_lineage))


def whole(number: Any) -> int | None:
    return None if number is None else int(number)


def _profile(stated: ColumnStatsArgs, all_rows: int | None, timestamp: str) -> ColumnProfile:
    rows = whole(all_rows if stated.records_count is None else stated.records_count)
    nulls, values = whole(stated.null_count), whole(stated.non_null_count)
    if rows is not None:
        if nulls is None and values is not None:
            nulls = rows - values
        elif nulls is None and stated.null_percent is not None:
            nulls = round(rows * stated.null_percent / 100)
        if values is None and nulls is not None:
            values = rows - nulls
    deviation = _plain(stated.std_value)
    return ColumnProfile(
        name=str(stated.column_name),
        path=(str(stated.column_name),),
        timestamp=timestamp,
        values_count=values,
        null_count=nulls,
        distinct_count=whole(stated.distinct_count),
        unique_count=whole(stated.unique_count),
        mean=_plain(stated.mean_value),
        stddev=None if deviation is None else float(deviation),
        min=_plain(stated.min_value),
        first_quartile=_plain(stated.quartile_1),
        median=_plain(stated.quartile_2),
        third_quartile=_plain(stated.quartile_3),
        max=_plain(stated.max_value),
        top=None if stated.most_freq_value is None else str(stated.most_freq_value),
        freq=whole(stated.most_freq_value_count),
    )


def _plain(value: Any) -> Any:
    """NumPy's numbers and the like, as JSON values."""
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real | Decimal):
        return None if not math.isfinite(value) else value if isinstance(value, Decimal) else float(value)
    return None if value is None else str(value)


def _publishable(
    profile: ColumnProfile, column: Column, owner: str, policy: ValuesPolicy, meta: ValueMeta
) -> ColumnProfile:
    # A type that is not known may be text.
    judged = column if column.data_type in _OTHER_TYPES else replace(column, data_type="STRING")
    figures = {name: getattr(profile, name) for name in _FIGURES}
    texts = [str(value).encode(errors="replace") for value in (profile.top, *figures.values()) if value is not None]
    kind = kind_in(*texts)
    if reason := personal_reason([judged], owner) or (kind and f"it holds what look like {kind.label}"):
        return replace(counts_only(profile, f"Values are not shown: {reason}."), personal=True)
    if policy == "none":
        return counts_only(profile, "Values are not shown for this dataset.")
    rare = [name for name, value in figures.items() if isinstance(value, str) and not re.match(r"\d{4}-\d\d-", value)]
    if profile.top and (profile.freq or 0) < least_count(profile.values_count or whole(meta.records_count) or 0):
        rare.append("top")
    return (
        replace(profile, **dict.fromkeys(rare), withheld="Text that few rows hold is not shown.") if rare else profile
    )
