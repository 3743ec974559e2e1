"""What dbt says about a node and its columns."""

import re
from collections.abc import Iterable
from functools import lru_cache

import msgspec

from lakelore.annotations.dbt.keys import unquoted
from lakelore.annotations.dbt.manifest import Described, Node
from lakelore.annotations.statements import is_personal_mark
from lakelore.model.annotations import Annotation
from lakelore.model.record import Json
from lakelore.sources.tags import property_notes

# Only a word in capitals, such as PII, makes a description a mark. Most have none, and are not examined.
_ABBREVIATION = re.compile("[A-Z]{3}")


def annotation_of(node: Node, groups: Iterable[Node]) -> Annotation:
    group_owners = (group.owner for group in groups if group.name == node.group)
    date = (node.deprecation_date or "")[:10]
    return Annotation(
        description=_description(node),
        owners=_owners_in(node.all_meta) or owner_names(next(group_owners, None)),
        tags=node.all_tags,
        deprecated=True if date else None,
        deprecation_note=f"Its deprecation date in dbt is {date}." if date else None,
    )


def column_annotations(node: Node) -> dict[str, Annotation]:
    columns = {unquoted(name): _column(column) for name, column in (node.columns or {}).items()}
    spellings = {name.lower(): name for name in columns}
    meta = node.all_meta.items()
    listed = {key: ",".join(map(str, value)) if isinstance(value, list) else value for key, value in meta}
    for path, notes in property_notes(listed):  # Such as `pii_columns: [email]`.
        if (name := ".".join(path)) and is_personal_mark(None, notes):
            name = spellings.get(name.lower(), name)
            columns[name] = msgspec.structs.replace(columns.get(name, Annotation()), personal=True)
    return columns


def is_marked_whole(node: Node) -> bool:
    """Returns whether the node's own `meta` says that it has personal data, as `contains_pii: true` does."""
    return _is_marked(
        {
            key: value
            for key, value in node.all_meta.items()
            if isinstance(value, bool | str) and key != "owner" and "/" not in str(value)
        }
    )


def owner_names(owner: object) -> tuple[str, ...]:
    """An owner is a text, a name with an address, or a list of those."""
    if isinstance(owner, list):
        return tuple(name for each in owner for name in owner_names(each))
    if isinstance(owner, dict):
        return owner_names(owner.get("name")) or owner_names(owner.get("email"))
    return (owner.strip(),) if isinstance(owner, str) and owner.strip() else ()


def _column(column: Described) -> Annotation:
    meta, tags, description = column.all_meta, column.all_tags, _description(column)
    marks = meta | (column.settings.databricks_tags or {}) | dict.fromkeys(tags, True)
    is_personal = _is_marked(marks) or (
        description and _ABBREVIATION.search(description) and is_personal_mark(description, {})
    )
    return Annotation(
        description=description, owners=_owners_in(meta), tags=tags, personal=True if is_personal else None
    )


def _description(described: Described) -> str | None:
    return (described.description or "").strip() or None


def _owners_in(meta: Json) -> tuple[str, ...]:
    return owner_names(meta.get("owner") or meta.get("owners")) if meta else ()


def _is_marked(marks: Json) -> bool:
    return bool(marks) and _json_is_marked(msgspec.json.encode(marks))


@lru_cache(maxsize=1 << 12)
def _json_is_marked(marks: bytes) -> bool:
    """A project repeats the same few marks on thousands of columns."""
    return is_personal_mark(None, msgspec.json.decode(marks))
