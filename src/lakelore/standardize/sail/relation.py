"""A table as the translation sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from lakelore.standardize.errors import SqlError
from lakelore.standardize.sail.inlining import record_length
from lakelore.standardize.sail.names import NamedValue
from lakelore.standardize.sail.steps import Value, fresh_name, listed


@dataclass(frozen=True)
class Relation:
    """SQL that can follow FROM. Its columns have made-up names, which never collide."""

    sql: str
    fields: Sequence[NamedValue]

    def named(self, alias: exp.Expr | None, default: str = "") -> "Relation":
        """Returns the relation under an alias and with fresh column names, so that it can be joined with itself."""
        labels = [each.name for each in alias.args.get("columns") or ()] if alias else []
        if labels and len(labels) != len(self.fields):
            raise SqlError(f"{alias.name if alias else default} names {len(labels)} of {len(self.fields)} columns")
        labels = labels or [field.name for field in self.fields]
        table = alias.name if alias else default
        return project(
            self.sql, [NamedValue(label, field.value, table) for label, field in zip(labels, self.fields, strict=True)]
        )


def project(source: str, fields: Sequence[NamedValue], tail: str = "", head: str = "") -> Relation:
    renamed = [replace(field, value=Value(fresh_name(), field.value.type)) for field in fields]
    for old, new in zip(fields, renamed, strict=True):
        record_length(new.value.sql, old.value.sql)
    columns = listed(f"{old.value} AS {new.value}" for old, new in zip(fields, renamed, strict=True))
    return Relation(f"(SELECT {head}{columns} FROM {source} {tail})", renamed)
