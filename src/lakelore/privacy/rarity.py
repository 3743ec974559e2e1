"""The values policy's rule on rare text, and the policy for values that label something, such as a partition."""

from collections.abc import Mapping
from typing import Any

from lakelore.model.documents import ValuesPolicy
from lakelore.model.schema import Column
from lakelore.privacy.personal_names import personal_reason
from lakelore.privacy.personal_values import MASK, kind_in

LEAST_ROWS = 5
LEAST_PERCENT = 1


def least_count(values: int) -> int:
    """How many of so many non-null rows must hold a text for it to be shown."""
    return max(LEAST_ROWS, -(values * LEAST_PERCENT // -100))


def publishable_labels(
    column: Column, table_name: str, rows: Mapping[Any, int], policy: ValuesPolicy
) -> dict[Any, Any]:
    """What may stand for each of a column's values, given how many rows hold it: the value itself, or a mask."""
    if policy == "all":
        return {value: value for value in rows}
    is_time, is_words = column.data_type in ("DATE", "TIMESTAMP"), column.data_type in ("STRING", "BINARY")
    texts = [str(value).encode(errors="replace") for value in rows if value is not None] if is_words else []
    hidden = personal_reason([column], table_name) or kind_in(*texts) or (policy == "none" and not is_time)
    least = least_count(sum(count for value, count in rows.items() if value is not None)) if is_words else 0
    return {value: MASK if value is not None and (hidden or count < least) else value for value, count in rows.items()}
