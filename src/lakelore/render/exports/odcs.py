"""A table's document as a contract in the Open Data Contract Standard.

It promises only what the catalog has measured on every row, and holds only values that the catalog shows.
"""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import msgspec

from lakelore.model.documents import TableDoc
from lakelore.model.keys import ForeignKey, Links
from lakelore.model.record import Json
from lakelore.model.schema import Column, FieldPath
from lakelore.model.statistics import ColumnProfile

_HEADING = "# Drafted by lakelore from what the table holds today. Once you edit this file, it is left as it is.\n"
_LOGICAL_TYPES = {
    **dict.fromkeys(("TINYINT", "SMALLINT", "INT", "BIGINT"), "integer"),
    **dict.fromkeys(("DECIMAL", "FLOAT", "DOUBLE"), "number"),
    **dict.fromkeys(("STRING", "UUID"), "string"),
    **dict.fromkeys(("STRUCT", "MAP", "VARIANT"), "object"),
    **{name: name.lower() for name in ("BOOLEAN", "DATE", "TIMESTAMP", "TIME", "ARRAY")},
}
_STORES = {"s3": "s3", "abfss": "azure", "az": "azure"}


@dataclass(frozen=True)
class Draft:
    doc: TableDoc
    links: Links
    file: str
    location: str

    @property
    def is_exact(self) -> bool:
        return self.doc.table_profile.sampled_rows is None and not self.doc.table_profile.unavailable

    @property
    def key(self) -> tuple[str, ...]:
        check = self.links.check
        holds = self.is_exact and check and check.duplicate_rows == 0 and check.null_rows == 0
        return self.links.primary_key if holds else ()

    def id_of(self, name: str) -> str:
        """The standard allows few characters in an id, so a column with others goes by its position."""
        position = next(column.ordinal_position for column in self.doc.columns if column.name == name)
        return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", name) else f"{position}-column"


def contract_yaml(draft: Draft, drafts: Mapping[str, Draft]) -> bytes:
    """`drafts` are by qualified name, for the foreign keys."""
    doc = draft.doc
    profiles = {profile.path: profile for profile in doc.table_profile.column_profile} if draft.is_exact else {}
    personal = {profile.path for profile in doc.table_profile.column_profile if profile.personal}
    keys = [key for key in draft.links.outgoing if _holds(key, drafts)]
    referred = {name for key in draft.links.incoming for name in key.parent_columns}
    referred |= {name for key in keys if len(key.columns) > 1 for name in key.columns}
    properties = []
    for column in doc.columns:
        own_id = draft.id_of(column.name) if column.name in referred else None
        entry = {"name": column.name, "id": own_id, **_described(column, (column.name,), profiles, personal)}
        if column.name in draft.key:
            entry |= {"primaryKey": True, "primaryKeyPosition": draft.key.index(column.name) + 1}
        if column.name in doc.partition_columns:
            entry |= {"partitioned": True, "partitionKeyPosition": doc.partition_columns.index(column.name) + 1}
        entry["relationships"] = [{"to": _targets(key, drafts)[0]} for key in keys if key.columns == (column.name,)]
        properties.append(entry)
    table = {
        "name": doc.name,
        "id": "table",
        "physicalType": "table",
        "description": doc.description,
        "tags": list(doc.annotations.tags) if doc.annotations else None,
        "quality": [{"id": "has_rows", "metric": "rowCount", "mustBeGreaterThan": 0}]
        if doc.table_profile.row_count
        else [],
        "relationships": [
            {"from": [_reference(draft, name) for name in key.columns], "to": _targets(key, drafts)}
            for key in keys
            if len(key.columns) > 1
        ],
        "properties": properties,
    }
    contract = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": doc.fully_qualified_name,
        "name": doc.name,
        "version": "0.1.0",
        "status": "draft",
        "team": {"name": doc.owner},
        "servers": [_server(draft)],
        "schema": [table],
    }
    return _HEADING.encode() + msgspec.yaml.encode(_without_blanks(contract))


def _described(
    column: Column, path: FieldPath, profiles: Mapping[FieldPath, ColumnProfile], personal: Set[FieldPath]
) -> Json:
    profile = profiles.get(path)
    entry: Json = {
        "logicalType": _LOGICAL_TYPES.get(column.data_type),
        "physicalType": column.data_type.lower() if column.children else column.data_type_display,
        "description": column.description,
        "classification": "pii" if path in personal else None,
    }
    if profile and profile.values_count:
        entry["required"] = True if profile.null_count == 0 else None
        entry |= _of_values(column, profile)
    if column.data_type == "STRUCT":
        children = column.children or ()
        entry["properties"] = [{"name": c.name, **_described(c, (*path, c.name), profiles, personal)} for c in children]
    elif column.data_type == "ARRAY" and column.children:
        entry["items"] = _described(column.children[0], (*path, column.children[0].name), {}, personal)
    return entry


def _of_values(column: Column, profile: ColumnProfile) -> Json:
    if profile.personal or profile.coarsened or profile.verdict not in ("ordinary", "enumeration"):
        return {}
    if _LOGICAL_TYPES.get(column.data_type) in ("integer", "number"):
        is_finite = not profile.nan_count and not profile.infinite_count
        return (
            {"logicalTypeOptions": {"minimum": 0}} if is_finite and profile.min is not None and profile.min >= 0 else {}
        )
    values = sorted(str(each.value) for each in profile.top_values or ())
    is_whole = profile.verdict == "enumeration" and len(values) == profile.distinct_count
    # A backslash may stand for a byte that is no text.
    if column.data_type != "STRING" or not is_whole or any("\\" in value or "\0" in value for value in values):
        return {}
    return {"quality": [{"metric": "invalidValues", "arguments": {"validValues": values}, "mustBe": 0}]}


def _holds(key: ForeignKey, drafts: Mapping[str, Draft]) -> bool:
    """Floats and mixed types are left out, since a test may refuse to compare them."""
    if key.orphan_count != 0 or key.sampled_rows is not None or key.parent_table not in drafts:
        return False
    sides = ((key.table, key.columns), (key.parent_table, key.parent_columns))
    ours, theirs = (
        [_kind(column) for name in names for column in drafts[table].doc.columns if column.name == name]
        for table, names in sides
    )
    return ours == theirs and len(ours) == len(key.columns) and None not in ours


def _kind(column: Column) -> str | None:
    kind = "integer" if column.scale == 0 else _LOGICAL_TYPES.get(column.data_type)
    return kind if kind in ("integer", "string", "date", "timestamp") else None


def _targets(key: ForeignKey, drafts: Mapping[str, Draft]) -> list[str]:
    parent = drafts[key.parent_table]
    file = "" if key.parent_table == key.table else f"{parent.file}#/"
    return [file + _reference(parent, name) for name in key.parent_columns]


def _reference(draft: Draft, name: str) -> str:
    return f"schema/table/properties/{draft.id_of(name)}"


def _server(draft: Draft) -> Json:
    scheme, has_scheme, _ = draft.location.partition("://")
    kind = _STORES.get(scheme, "custom") if has_scheme else "local"
    return {
        "server": "lake",
        "type": kind,
        "location" if has_scheme else "path": draft.location,
        "format": draft.doc.format,
    }


def _without_blanks(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_blanks, value))
    if not isinstance(value, dict):
        return value
    entries = ((key, _without_blanks(inner)) for key, inner in value.items())
    return {key: inner for key, inner in entries if inner not in (None, [], {})}
