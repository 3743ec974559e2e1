"""What contracts say about their tables and columns, as annotations."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from lakelore.annotations.statements import Statement
from lakelore.contracts.document import ITEMS, KEYS, VALUES, Description, Member, SchemaObject, members
from lakelore.contracts.loading import Contract
from lakelore.contracts.rule import Duplicates, Reference, Rule, Sql
from lakelore.contracts.servers import addresses, folder_above_glob
from lakelore.errors import LakeloreError
from lakelore.model.annotations import Annotation, ContractUse, Link, TableAnnotation
from lakelore.model.keys import DeclaredForeignKey
from lakelore.model.schema import Column, FieldPath
from lakelore.rules.thresholds import NONE

NameOf = Callable[[Contract, SchemaObject], str]
"""Gives the catalog's name for an object, or raises `LakeloreError`."""

_STEPS = {ITEMS: "element", KEYS: "key", VALUES: "value"}


def statement_of(contract: Contract, table: SchemaObject, name_of: NameOf) -> Statement:
    source = f"The contract {contract.file.name}"
    return Statement("contract", source, [name_of(contract, table)], _annotation_of(contract, table, name_of))


def personal_by_place(contract: Contract) -> Iterator[tuple[str, list[str]]]:
    """Yields each name and address of each object, with its personal columns."""
    for table in contract.document.schema:
        columns = [_dotted(path) for member, path, _ in members(table) if _is_personal(member)]
        places = (each for server in contract.document.servers for each in addresses(contract, server, table))
        yield from ((place, columns) for place in (*table.names, *map(folder_above_glob, places)))


def _annotation_of(contract: Contract, table: SchemaObject, name_of: NameOf) -> TableAnnotation:
    document, columns = contract.document, dict[str, Annotation]()
    for member, path, _ in members(table):
        said = Annotation(
            description=member.description,
            tags=tuple(filter(None, (*member.tags, member.classification))),
            links=_links(member),
            deprecated=member.deprecated,
            personal=_is_personal(member) or None,
        )
        if said != Annotation():
            columns[_dotted(path)] = said
    about = document.description.purpose if isinstance(document.description, Description) else document.description
    keys = [rule.check.key for rule in contract.rules if rule.table is table and _is_key(rule)]  # type: ignore[union-attr]
    return TableAnnotation(
        description=table.description or (about if len(document.schema) == 1 else None),
        owners=(contract.owner,) if contract.owner else (),
        tags=(*document.tags, *table.tags),
        links=_links(table),
        deprecated=table.deprecated,
        columns=columns,
        primary_key=table.primary_key,
        unique_keys=tuple(key for each in keys if (key := tuple(map(_dotted, each))) != table.primary_key),
        foreign_keys=tuple(_foreign_keys(contract, table, name_of)),
        contracts=(ContractUse(contract.name, _columns_named(contract, table), contract.owner),),
    )


def _is_key(rule: Rule) -> bool:
    is_plain = isinstance(rule.check, Duplicates) and bool(rule.check.key) and max(map(len, rule.check.key)) == 1
    return is_plain and rule.thresholds == (NONE,) and not rule.only_warns


def _is_personal(member: Member) -> bool:
    """A list or a map is personal if anything within it is, since a sample shows it whole."""
    if (member.items or member.map) and any(_is_personal(inner) for inner, _, _ in members(member)):
        return True
    if not member.classification and not member.tags:
        return False
    from lakelore.privacy.personal_tags import is_tagged

    tags = {"classification": member.classification, **dict.fromkeys(member.tags, True)}
    return is_tagged(Column(member.name, "", "", True, 0, tags=tags))


def _links(element: SchemaObject | Member) -> tuple[Link, ...]:
    definitions = element.authoritative_definitions
    return tuple(Link(each.url, each.type) for each in definitions if each.url.startswith(("http://", "https://")))


def _dotted(path: FieldPath) -> str:
    return ".".join(_STEPS.get(step, step) for step in path)


def _foreign_keys(contract: Contract, table: SchemaObject, name_of: NameOf) -> Iterator[DeclaredForeignKey]:
    for rule in contract.rules:
        if rule.table is table and isinstance(rule.check, Reference):
            with suppress(LakeloreError):  # Testing the rule reports the cause.
                other, parent, theirs = contract.parent_of(rule.check)
                if all(len(path) == 1 for path in (*rule.check.key, *theirs)):
                    ours = tuple(map(_dotted, rule.check.key))
                    yield DeclaredForeignKey(ours, name_of(other, parent), tuple(map(_dotted, theirs)))


def _columns_named(contract: Contract, table: SchemaObject) -> tuple[str, ...]:
    names: list[str] = []
    for rule in contract.rules:
        if rule.table is table:
            key = rule.check.key if isinstance(rule.check, Duplicates | Reference) else ()
            names += map(_dotted, filter(None, (rule.path, *key)))
        if rule.table is table and isinstance(rule.check, Sql):
            from lakelore.rules.queries import columns_in

            names += columns_in(re.sub(r"\$?\{\w+\}", "placeholder", rule.check.query))
    return tuple(name for name in dict.fromkeys(names) if name != "placeholder")
