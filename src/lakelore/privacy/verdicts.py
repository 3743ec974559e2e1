"""Weighs all the evidence about a column: the settings, its tags, its name, its values and the table around it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import filterfalse, product, starmap
from typing import TYPE_CHECKING, NamedTuple

from lakelore.config.problems import misspelt
from lakelore.model.documents import ColumnRule
from lakelore.model.paths import Path, Step, as_struct, json_member, names_along, paths_within, retyped, spellings
from lakelore.model.schema import Column, column_paths, path_of
from lakelore.model.statistics import ColumnProfile, Verdict
from lakelore.privacy import context, rarity
from lakelore.privacy.personal_names import Sign, Subject, holding_of, sign_in_schema, subject_of

if TYPE_CHECKING:
    from lakelore.stats.text_counts import TextCounts
    from lakelore.stats.value_counts import ValueCounts

_MAX_KEYS_JUDGED = 512
_ONE_OF_EACH_HOLDING = ("STRING", "BIGINT", "DATE", "BOOLEAN", "STRUCT")
# Among fewer rows, a column that refers to people may be unique by chance.
_MIN_ROWS_FOR_KEY = 20
_SAYS = {"settings": "the settings say", "contract": "a contract says", "dbt": "dbt says"}


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str
    identifies: bool = False
    """Whether each value stands for one person."""


_ORDINARY = Judgement("ordinary", "nothing suggests personal data")
_ENUMERATION = Judgement("enumeration", "it has a few values that name kinds of rows")
_UNEXPLAINED = Judgement("unexplained", "each row is a person, and nothing says what the column holds")


def rules_for(path: Path, rules: Sequence[ColumnRule]) -> list[ColumnRule]:
    """Returns the rules that name the column or one that it lies in, the weakest first."""
    names = list(names_along(path)) if rules else []
    return [rule for rule in rules if any(is_named_by(rule.columns, name) for name in names)]


def is_named_by(pattern: str, name: str) -> bool:
    pattern = pattern.strip().lower()
    glob = pattern.replace("[]", "[[]]")  # It stands for a list's elements, and begins no set of letters.
    return any(pattern == each or fnmatchcase(each, glob) for each in spellings(name.lower()))


def _for_nearest_names(rules: Sequence[ColumnRule], columns: Sequence[Column]) -> Iterator[ColumnRule]:
    """A slip in the settings must not publish the column that they were meant to withhold."""
    if not (wanted := [rule.columns for rule in rules if rule.or_nearest]):
        return
    paths = {".".join(path_of(path)): path[-1] for path in column_paths(columns)}
    # The schema does not tell of the paths within lists, maps and JSON.
    ends = [name for name, column in paths.items() if column.data_type != "STRUCT"]
    within = tuple(name.lower() + mark for name in ends for mark in ".[{")
    for typed in wanted:
        is_named = typed.lower().startswith(within) or any(is_named_by(typed, name) for name in paths)
        if not is_named and (name := misspelt(typed, paths)):
            yield ColumnRule(name, personal=True)


@dataclass(frozen=True)
class Judge:
    """Judges the columns of one table."""

    subject: Subject = "unknown"
    rules: tuple[ColumnRule, ...] = ()
    is_revised: bool = False
    """Whether only the data showed that the rows are people. A column's values are then judged as they were before."""
    postal_codes: tuple[str, ...] = ()
    """The columns that belong to a personal address."""

    @classmethod
    def of(cls, table: str, columns: Sequence[Column] = (), rules: tuple[ColumnRule, ...] = ()) -> "Judge":
        """A table's rows are people if its name says so, or if they have a birth date or names of their own."""
        subject = subject_of(table)
        if subject == "unknown" and context.describe_a_person(columns):
            subject = "people"
        elif subject == "unknown" and context.begin_with_a_thing(columns):
            subject = "things"
        postal_codes = context.postal_codes_of_addresses(columns, subject)
        return cls(subject, (*_for_nearest_names(rules, columns), *rules), postal_codes=postal_codes)

    def after(self, judged: Iterable[tuple[Judgement, ColumnProfile]], rows: int) -> "Judge":
        """They are people too if most have a name, phone or the like of their own, or each has a `customer_id`."""

        def tells(judgement: Judgement, profile: ColumnProfile) -> bool:
            if judgement.identifies:
                return (profile.distinct_count or 0) * 2 > rows
            return profile.distinct_count == rows >= _MIN_ROWS_FOR_KEY and context.is_key_of_people(profile.path[-1])

        are_people = self.subject == "unknown" and any(starmap(tells, judged))
        return self.of_people() if are_people else self

    def among(self, fields: Iterable[Column]) -> "Judge":
        """Returns the judge of a struct's or an object's fields, which may describe a person."""
        return self.of_people() if context.describe_a_person(fields) else self

    def of_people(self) -> "Judge":
        return self if self.subject == "people" else replace(self, subject="people", is_revised=True)

    def witnesses(self, columns: Iterable[Column]) -> list[Column]:
        """Returns the columns whose counts could show that the rows are people."""

        def may_tell(column: Column) -> bool:
            sign = sign_in_schema([column], self.subject)
            return sign.identifies if sign else context.is_key_of_people(column.name)

        return list(filter(may_tell, columns)) if self.subject == "unknown" else []

    def may_revise(self, earlier: Judgement, path: Path) -> bool:
        """Returns whether a verdict that was given before the rows were known to be people may not hold."""
        if earlier.verdict == "personal":
            return False
        is_open = holding_of(path[-1]) == "number" or context.says_nothing(path[-1].name)
        return is_open or self.by_counts(path, None).verdict != "ordinary"

    def by_schema(self, path: Path) -> Judgement | None:
        """Returns the verdict if the data cannot change it."""
        if said := [rule for rule in rules_for(path, self.rules) if rule.personal is not None]:
            verdict: Verdict = "personal" if said[-1].personal else "ordinary"
            return Judgement(
                verdict, f"{_SAYS[said[-1].origin]} that it is {'' if said[-1].personal else 'not '}personal"
            )
        if sign := sign_in_schema(path, self.subject):
            return personal(sign)
        if path[0].name in self.postal_codes:
            return Judgement("personal", "it is the postal code of a personal address")
        within = paths_within(path) if path[-1].data_type in ("ARRAY", "MAP") else ()
        if any(sign_in_schema(inner, self.subject) for inner in within):
            return Judgement("personal", "it has a personal field within it")
        return None

    def by_counts(self, path: Path, counts: "ValueCounts | None") -> Judgement:
        judgement, column = self.by_schema(path), path[-1]
        if judgement and judgement.verdict == "personal":
            # Its values may still show that the rows are people.
            may_tell = self.subject == "unknown" and not judgement.identifies
            sign = self._sign_in(column, counts) if may_tell else None
            return judgement._replace(identifies=True) if sign and sign.identifies else judgement
        if not judgement and (sign := self._sign_in(column, counts)):
            return personal(sign)
        if not judgement and self.subject == "people" and context.is_unexplained(column, counts):
            return _UNEXPLAINED
        return _ENUMERATION if counts and context.is_enumeration(column, counts) else judgement or _ORDINARY

    def by_values(self, path: Path, values: Iterable[object]) -> Judgement:
        """Judges a column of which only some values are known."""
        texts = list(dict.fromkeys(str(value) for value in values if value is not None))
        if texts and not self.by_schema(path) and holding_of(path[-1]) != "time":
            from lakelore.privacy.personal_text import sign_in_values

            if sign := sign_in_values(texts, path[-1].name, self.subject):
                return personal(sign)
        return self.by_counts(path, None)

    def by_keys(self, path: Path, counts: "ValueCounts") -> tuple[str, ...]:
        """Returns the holdings that some key of the maps at `path` would mark as personal, if it named a field."""
        from lakelore.stats.text_counts import TextCounts

        if not isinstance(keys := counts.values, TextCounts) or self.by_schema(path):
            return ()
        found = keys.concluded(f"keys of {self}", partial(self._personal_holdings, path))
        return tuple(map(str, found))

    def _personal_holdings(self, path: Path, keys: "TextCounts") -> tuple[str, ...]:
        from lakelore.privacy.object_keys import has_form_of_data

        least = 1 if keys.distinct <= _MAX_KEYS_JUDGED else rarity.least_count(keys.total)
        names = [key.decode(errors="replace") for key, _ in keys.top(_MAX_KEYS_JUDGED, least)]
        outer, found = as_struct(path), set()
        for name, data_type in product(filterfalse(has_form_of_data, names), _ONE_OF_EACH_HOLDING):
            field = retyped(json_member(outer[-1], Step("field", name)), data_type)
            if (judgement := self.by_schema((*outer, field))) and judgement.verdict == "personal":
                found.add(holding_of(field))
        return tuple(sorted(found))

    def _sign_in(self, column: Column, counts: "ValueCounts | None") -> Sign | None:
        if counts is None:
            return None
        from lakelore.privacy.personal_counts import sign_in_counts

        return sign_in_counts(counts, column.name, "unknown" if self.is_revised else self.subject)


def personal(sign: Sign) -> Judgement:
    return Judgement("personal", sign.reason, sign.identifies)


def is_personal_value(text: str, column_name: str) -> bool:
    """Judges one value that is about to be shown, in a column that is not personal as a whole."""
    from lakelore.privacy.personal_text import is_personal_text

    return is_personal_text(text, column_name)
