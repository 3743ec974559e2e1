"""Prepares the rules on one column's presence, type, values and age."""

from collections.abc import Sequence
from datetime import datetime

import pyarrow as pa

from lakelore.contracts.column_types import fit_of
from lakelore.contracts.options import conditions_of, matches, one_of
from lakelore.contracts.readings import Context, Examples, Figure, Reading, Verdict
from lakelore.contracts.rule import Age, HasType, Metric, NotTested, Option
from lakelore.contracts.subject import Subject
from lakelore.errors import InputError
from lakelore.model.schema import FieldPath
from lakelore.render.wording.contracts import age_words
from lakelore.render.wording.figures import counted
from lakelore.rules.conditions import Condition, MultipleOf, NoneOf, NotNull
from lakelore.rules.examples import BreakingValues
from lakelore.rules.literals import seconds_since_epoch, stored_literal
from lakelore.rules.metrics import BreakingRows, Span
from lakelore.stats.freshness import freshness

# Enough to see past a run of commits that changed no data.
_COMMITS = 100


def presence(subject: Subject, path: FieldPath) -> Reading:
    try:
        subject.find(path)
    except InputError as error:
        return _settled(Verdict("failed", str(error)))
    return _settled(Verdict("passed"))


def of_type(check: HasType, subject: Subject, path: FieldPath, context: Context) -> Reading:
    column = subject.find(path)[-1]
    fit, actual = fit_of(check, column, subject.table.format), f"It is {column.data_type_display}"
    if fit == "if whole":
        whole = MultipleOf(stored_literal("1", subject.field(path).type, "UTC"))
        return breaking_rows(subject, path, [whole], context, f"{actual}, with a fraction")
    if fit == "unknown":
        return _settled(Verdict("skipped", f"{actual}, and lakelore does not know the type that is declared."))
    return _settled(Verdict("passed") if fit == "fits" else Verdict("failed", f"{actual}."))


def of_option(check: Option, subject: Subject, path: FieldPath, context: Context) -> Reading:
    kind = subject.field(path).type
    if subject.find(path)[-1].data_type == "VARIANT":
        raise InputError("A variant has no fixed members or type. Test it with a query, in which it is JSON text.")
    if check.name == "timezone":
        if not pa.types.is_timestamp(kind) and not pa.types.is_time(kind):
            raise InputError("timezone is for timestamps and times, and the column has another type.")
        has_zone = bool(getattr(kind, "tz", None))
        differs = Verdict("failed", f"It has {'a' if has_zone else 'no'} time zone.")
        return _settled(Verdict("passed") if has_zone == check.value else differs)
    conditions = conditions_of(check, kind, subject.options.timezone)
    if isinstance(conditions, NotTested):
        return _settled(Verdict(*conditions))
    return breaking_rows(subject, path, conditions, context, "This fails")


def of_metric(check: Metric, subject: Subject, path: FieldPath, context: Context) -> Reading:
    if check.name == "rowCount":
        return lambda: Figure(rows := context.scans.rows(subject.rows), "rows", f"It has {counted(rows, 'row')}.")
    kind, zone, arguments = subject.field(path).type, subject.options.timezone, check.arguments
    conditions: list[Condition] = []
    if check.name == "invalidValues":
        if arguments.valid_values is not None:
            conditions.append(one_of(arguments.valid_values, kind, zone))
        if arguments.pattern is not None:
            conditions.append(matches(arguments.pattern, kind))
        return breaking_rows(subject, path, conditions, context, "It is invalid")
    if check.name == "missingValues" and any(each is not None for each in arguments.missing_values or ()):
        conditions.append(NoneOf(one_of(arguments.missing_values or [], kind, zone).values))
    fault = "It is null" if check.name == "nullValues" else "It is missing"
    return breaking_rows(subject, path, [NotNull(), *conditions], context, fault)


def breaking_rows(
    subject: Subject, path: FieldPath, conditions: Sequence[Condition], context: Context, fault: str
) -> Reading:
    measure = BreakingRows(subject.field(path), conditions)
    answer, examples = context.scans.ask(subject.rows, measure), None
    if BreakingValues.suits(measure):
        examples = Examples([path], lambda: context.scans.ask(subject.rows, BreakingValues(measure)))
    return lambda: Figure(rows := answer(), "rows", f"{fault} in {counted(rows, 'row')}.", examples, rows)


def of_age(check: Age, subject: Subject, path: FieldPath, context: Context) -> Reading:
    """Ages are those of the whole table, even where only added rows are judged."""
    if not path:
        return lambda: _age((context.now - _last_write(subject, context.now)).total_seconds())
    field = subject.field(path)
    if not pa.types.is_date(field.type) and not pa.types.is_timestamp(field.type):
        raise InputError(f"The column is {subject.find(path)[-1].data_type_display}, and no date or timestamp.")
    answer = context.scans.ask(subject.table, Span(field))

    def read() -> Figure | Verdict:
        if not (span := answer()):
            return Verdict("failed", "The column has no value.") if check.of == "newest" else Verdict("passed")
        moment = seconds_since_epoch(span[check.of == "newest"], field.type, subject.options.timezone)
        figure = _age(context.now.timestamp() - moment)
        if subject.gate.shows_age(subject.find(path)):
            return figure
        return figure._replace(words="It is older. The column's values are withheld.", is_withheld=True)

    return read


def _age(seconds: float) -> Figure:
    return Figure(round(seconds), "seconds", age_words(seconds))


def _last_write(subject: Subject, now: datetime) -> datetime:
    if known := freshness(subject.table.read_history(_COMMITS), now):
        return datetime.fromisoformat(known.last_write)
    if modified := subject.table.read_snapshot().modified_at:
        return modified
    raise InputError("The time of the table's last write is not known. Name a time column under element.")


def _settled(verdict: Verdict) -> Reading:
    return lambda: verdict
