"""Figures that a pipeline states about its data, instead of having them measured."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Self, SupportsInt

from msgspec.structs import replace

from lakelore.model.schema import Column
from lakelore.model.statistics import ColumnProfile
from lakelore.model.tracking import ColumnSource, Contents
from lakelore.privacy.gate import Gate
from lakelore.run_store.open_lineage_names import logged_name
from lakelore.run_store.stored_names import stored_name
from lakelore.tracking.requests import NUMERIC_TYPES

_TYPES = {"STR": "STRING", "VARCHAR": "STRING", "TEXT": "STRING", "OBJECT": "STRING", "BOOL": "BOOLEAN"}
_NON_TEXT_TYPES = (*NUMERIC_TYPES, "BOOLEAN", "DATE", "TIMESTAMP")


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
    most_freq_value: object = None
    most_freq_value_count: int | None = None
    mean_value: object = None
    min_value: object = None
    max_value: object = None
    std_value: float | None = None
    quartile_1: object = None
    quartile_2: object = None
    quartile_3: object = None


@dataclass
class ValueMeta:
    columns: Sequence[ColumnStatsArgs | Column] = ()
    records_count: int | None = None
    column_lineage: Sequence[ColumnSource] = ()

    @classmethod
    def basic(cls, columns: Sequence[ColumnStatsArgs], records_count: int | None = None) -> Self:
        return cls(list(columns), records_count)


def stated_contents(meta: ValueMeta, gate: Gate, timestamp: str) -> Contents:
    columns, profiles = [], []
    for position, stated in enumerate(meta.columns, 1):
        if isinstance(stated, Column):
            columns.append(stated)
            continue
        display = getattr(stated.column_type, "__name__", None) or str(stated.column_type)
        kind = re.split(r"[\d(<\[]", display)[0].upper()
        columns.append(column := Column(str(stated.column_name), _TYPES.get(kind, kind), display, True, position))
        profile = _profile(stated, meta.records_count, timestamp)
        # An unknown type may be text, so the gate treats it as text.
        judged = column if column.data_type in _NON_TEXT_TYPES else replace(column, data_type="STRING")
        profiles.append(gate.stated_profile(profile, judged, optional_int(meta.records_count) or 0))
    sources = [
        replace(each, source_dataset=stored_name(logged_name(each.source_dataset), gate))
        for each in meta.column_lineage
    ]
    return Contents(gate.policy, columns, profiles, None, sources)


def optional_int(number: SupportsInt | None) -> int | None:
    return None if number is None else int(number)


def _profile(stated: ColumnStatsArgs, all_rows: int | None, timestamp: str) -> ColumnProfile:
    rows = optional_int(all_rows if stated.records_count is None else stated.records_count)
    nulls, values = optional_int(stated.null_count), optional_int(stated.non_null_count)
    if rows is not None:
        if nulls is None and values is not None:
            nulls = rows - values
        elif nulls is None and stated.null_percent is not None:
            nulls = round(rows * stated.null_percent / 100)
        if values is None and nulls is not None:
            values = rows - nulls
    deviation = _json_value(stated.std_value)
    return ColumnProfile(
        name=str(stated.column_name),
        path=(str(stated.column_name),),
        timestamp=timestamp,
        values_count=values,
        null_count=nulls,
        distinct_count=optional_int(stated.distinct_count),
        unique_count=optional_int(stated.unique_count),
        mean=_json_value(stated.mean_value),
        stddev=None if deviation is None else float(deviation),
        min=_json_value(stated.min_value),
        first_quartile=_json_value(stated.quartile_1),
        median=_json_value(stated.quartile_2),
        third_quartile=_json_value(stated.quartile_3),
        max=_json_value(stated.max_value),
        top=None if stated.most_freq_value is None else str(stated.most_freq_value),
        freq=optional_int(stated.most_freq_value_count),
    )


def _json_value(value: object) -> int | float | Decimal | str | None:
    """Converts a value, such as a NumPy number, to one that JSON can hold."""
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real | Decimal):
        if not math.isfinite(value):
            return None
        return value if isinstance(value, Decimal) else float(value)
    return None if value is None else str(value)
