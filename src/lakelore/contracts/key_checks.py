"""Prepares the rules on unique keys and foreign keys."""

from collections.abc import Callable, Sequence
from functools import cache

import pyarrow as pa

from lakelore.contracts.column_checks import breaking_rows
from lakelore.contracts.document import ITEMS
from lakelore.contracts.loading import Contract
from lakelore.contracts.readings import Context, Examples, Figure, Reading
from lakelore.contracts.rule import Duplicates, Reference
from lakelore.contracts.subject import Subject
from lakelore.errors import InputError
from lakelore.model.schema import FieldPath
from lakelore.model.statistics import TopValue
from lakelore.render.wording.figures import counted
from lakelore.rules.conditions import DistinctItems, MultipleOf
from lakelore.rules.examples import KeySummary, KeyValues, keys_of
from lakelore.rules.fields import Field
from lakelore.rules.metrics import BreakingRows, Grain, NestedGrain, Repeats
from lakelore.rules.references import HeldKeys, count_orphans, encoding_for, join_key, orphan_values
from lakelore.sources.table import Table
from lakelore.stats.number_counts import NumberCounts


def of_duplicates(check: Duplicates, subject: Subject, context: Context) -> Reading:
    """Where only added rows are judged, one also fails if it repeats an older row's key."""
    paths = check.key or tuple((column.name,) for column in subject.columns)
    fields, scans, table = list(map(subject.field, paths)), context.scans, subject.table
    if len(fields) == 1 and ITEMS in paths[0]:
        return _within_lists(subject, paths[0], fields[0], context)
    has_values = KeyValues.suits(fields)
    if any(field.is_repeated for field in fields) or (subject.added and not has_values):
        raise InputError("Repeats of this key cannot be counted: a part of it is a list, a map or a struct.")
    is_plain = has_values and all(len(field.path) == 1 for field in fields)
    grain = scans.ask(table, Grain(fields) if is_plain else NestedGrain(fields))

    @cache
    def listed() -> Callable[[], KeySummary]:
        return scans.ask(table, KeyValues(fields, 2, keys_of(subject.added, fields) if subject.added else None))

    def ask_examples() -> Callable[[], list[TopValue]]:
        answer = listed()
        return lambda: answer().examples

    def read() -> Figure:
        repeats = Repeats.of(grain())
        if repeats.keys and subject.added:
            repeats = listed()().repeats
        words = f"{counted(repeats.rows, 'row')} share {counted(repeats.keys, 'value')}."
        return Figure(
            repeats.keys, "values", words, Examples(paths, ask_examples) if has_values else None, repeats.rows
        )

    return read


def _within_lists(subject: Subject, path: FieldPath, field: Field, context: Context) -> Reading:
    """What lies in a list need only be unique within it."""
    depth = len(path) - 1 - path[::-1].index(ITEMS)
    return breaking_rows(
        subject, path[:depth], [DistinctItems(field.steps[depth - 1 :])], context, "The list has a repeated item"
    )


def of_reference(check: Reference, contract: Contract, subject: Subject, context: Context) -> Reading:
    other, described, paths = contract.parent_of(check)
    parent, scans = context.subject_of(other, described), context.scans
    ours, theirs = list(map(subject.field, check.key)), list(map(parent.field, paths))
    encoding = encoding_for(ours, theirs)
    child_keys, parent_keys = (HeldKeys(fields, encoding, context.key_bytes) for fields in (ours, theirs))
    held = _held(subject.rows, child_keys, context), _held(parent.table, parent_keys, context)
    fractions = [scans.ask(parent.table, each) for each in _fractions(ours, theirs)]

    def read() -> Figure:
        if any(answer() for answer in fractions):
            raise InputError("Floats with fractions cannot be compared as keys.")
        children, parents = held[0](), held[1]()
        child = join_key("child", subject.rows, child_keys, children)
        rows = count_orphans(child, join_key("parent", parent.table, parent_keys, parents), scans.engine)

        def ask_examples() -> Callable[[], list[TopValue]]:
            if not children or not parents:
                return list
            answer = scans.ask(subject.rows, orphan_values(child_keys, children, parents))
            return lambda: answer().examples

        return Figure(
            rows, "rows", f"There is no match for {counted(rows, 'row')}.", Examples(check.key, ask_examples), rows
        )

    return read


def _held(table: Table, keys: HeldKeys, context: Context) -> Callable[[], NumberCounts | None]:
    """With more rows than bytes to spare, the keys are unlikely to fit, and would only be counted twice."""
    if not context.key_bytes or table.read_snapshot().expected_rows > context.key_bytes:
        return lambda: None
    return context.scans.ask(table, keys)


def _fractions(child: Sequence[Field], parent: Sequence[Field]) -> list[BreakingRows]:
    """The encoding gives all fractions one key, so any of the child's would match any of the parent's."""
    floats = (b for a, b in zip(child, parent, strict=True) if all(pa.types.is_floating(each.type) for each in (a, b)))
    return [BreakingRows(field, [MultipleOf(1.0)]) for field in floats]
