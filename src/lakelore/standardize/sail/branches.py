"""Expressions that evaluate only some of their operands, so that the others cannot fail the row."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from lakelore.standardize.sail.casts import cast, expect
from lakelore.standardize.sail.coercion import common_type
from lakelore.standardize.sail.steps import Steps, Value, listed, null
from lakelore.standardize.sql.types import BOOLEAN, INT, NULL

Operand = Callable[[], Value]


def case(steps: Steps, arms: Sequence[tuple[Operand, Operand]], otherwise: Operand = null) -> Value:
    conditions: list[Value] = []
    with ExitStack() as undecided:
        for condition, _ in arms:
            conditions.append(expect(steps, condition(), BOOLEAN))
            undecided.enter_context(steps.when(f"{conditions[-1]} IS NOT TRUE"))
    numbered = " ".join(f"WHEN {condition} THEN {at}" for at, condition in enumerate(conditions))
    chosen = steps.let(f"CASE {numbered} ELSE {len(arms)} END", INT)
    outcomes: list[tuple[str, Value]] = []
    for at, outcome in enumerate([*(outcome for _, outcome in arms), otherwise]):
        reached = f"{chosen} = {at}"
        with steps.when(reached):
            outcomes.append((reached, outcome()))
    *results, last = _unified(steps, outcomes)
    cases = " ".join(f"WHEN {condition} THEN {result}" for condition, result in zip(conditions, results, strict=True))
    return steps.let(f"CASE {cases} ELSE {last} END", last.type)


def coalesce(steps: Steps, operands: Sequence[Operand]) -> Value:
    outcomes: list[tuple[str, Value]] = []
    for operand in operands:
        reached = " AND ".join(f"{value} IS NULL" for _, value in outcomes) or "true"
        with steps.when(reached):
            outcomes.append((reached, operand()))
    values = _unified(steps, outcomes)
    return values[0] if values[0].type == NULL else steps.let(f"coalesce({listed(values)})", values[0].type)


def logical(steps: Steps, operator: str, operands: Sequence[Operand]) -> Value:
    """Joins the operands with AND or OR, evaluating them from left to right."""
    values = []
    with ExitStack() as undecided:
        for operand in operands:
            values.append(expect(steps, operand(), BOOLEAN))
            undecided.enter_context(steps.when(f"{values[-1]} IS NOT {'FALSE' if operator == 'AND' else 'TRUE'}"))
    return steps.test(f" {operator} ".join(map(str, values)))


def _unified(steps: Steps, outcomes: list[tuple[str, Value]]) -> list[Value]:
    kind = common_type(*(value.type for _, value in outcomes))
    values = []
    for reached, value in outcomes:
        with steps.when(reached):
            values.append(cast(steps, value, kind))
    return values
