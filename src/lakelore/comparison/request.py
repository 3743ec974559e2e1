"""What a user asks of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lakelore.comparison.cells import Tolerance, has_numbers
from lakelore.comparison.schemas import ColumnChoice
from lakelore.errors import InputError

EVERY_COLUMN = "*"


@dataclass(frozen=True)
class Request:
    key: Sequence[str] | None
    columns: Sequence[str] | None
    ignore: Sequence[str]
    tolerances: Mapping[str, Tolerance]
    """By name or glob. A later one wins."""
    examples: int
    read_all: bool
    rows_to: Path | None

    def given_key(self, choice: ColumnChoice) -> list[str] | None:
        if self.key is None:
            return None
        key = choice.key(self.key)
        if ignored := choice.matching(self.ignore).intersection(key):
            raise InputError(f"{min(ignored)} is part of the key, so it cannot be ignored.")
        return key

    def left_out(self, choice: ColumnChoice, key: Sequence[str]) -> set[str]:
        wanted = choice.pairs.keys() if self.columns is None else choice.matching(self.columns)
        left_out = choice.pairs.keys() - wanted - set(key) | choice.matching(self.ignore)
        if left_out and not choice.pairs.keys() - left_out:
            raise InputError("Every column is left out, so there is nothing to compare.")
        return left_out

    def tolerances_of(self, choice: ColumnChoice, compared: Sequence[str], key: Sequence[str]) -> dict[str, Tolerance]:
        numbers = {name for name in compared if all(has_numbers(field.type) for field in choice.pairs[name] if field)}
        found: dict[str, Tolerance] = {}
        for pattern, tolerance in self.tolerances.items():
            names = (choice.matching([pattern]) & numbers).difference(key)
            if not names and pattern != EVERY_COLUMN:
                raise InputError(f"A tolerance is for columns of numbers outside the key, and {pattern} names none.")
            found |= dict.fromkeys(names, tolerance)
        return {name: found[name] for name in compared if name in found and found[name].amount}
