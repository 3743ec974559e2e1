"""Refuses string functions on CSV columns that were already parsed into other types.

A CSV file's `1.234,50` arrives as a number, so SQL that cleans it as text would work on `1234.5` instead.
"""

import re
from contextlib import suppress

from sqlglot import exp

from lakelore.standardize.errors import SourceColumnsAdditionError, SqlError
from lakelore.standardize.plan import Step
from lakelore.standardize.sql.parsing import parse
from lakelore.standardize.tables.access import Input

_STRING_EDITS = re.compile(r"(?i)regexp|replace|translate|substr|split|left$|right$|overlay")
_PASS_THROUGH = re.compile(r"(?i)[blr]?trim$|upper$|lower$|coalesce$|nvl$|ifnull$|nullif$|string$")


def refuse_string_edits(step: Step, source: Input) -> None:
    edited = set()
    with suppress(SqlError):  # SQL that does not parse here is left to the engine, to run or to report.
        edited = {
            column.name.lower() for column in parse(step.query).find_all(exp.Column) if _is_edited_as_text(column)
        }
    if names := source.reformatted_columns(edited):
        raise SourceColumnsAdditionError(
            f"The config takes {names[0]} apart as text, but the CSV file's cells are already read as numbers, times "
            f"or booleans, which are spelt differently. Use {names[0]} as it is."
        )


def _is_edited_as_text(node: exp.Expr) -> bool:
    parent = node.parent
    if isinstance(parent, exp.Paren | exp.Cast):
        return _is_edited_as_text(parent)
    if not isinstance(parent, exp.Func) or node is not next(parent.iter_expressions()):
        return False
    name = parent.name if isinstance(parent, exp.Anonymous) else parent.sql_name()
    return bool(_STRING_EDITS.match(name)) or (bool(_PASS_THROUGH.match(name)) and _is_edited_as_text(parent))
