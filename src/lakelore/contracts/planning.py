"""Turns a contract into the list of its rules, and notes where it is malformed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from lakelore.config.problems import Problem
from lakelore.contracts.document import KEYS, Document, Member, Options, Place, SchemaObject, label, members
from lakelore.contracts.quality import quality_rule
from lakelore.contracts.references import path_named
from lakelore.contracts.rule import Check, Duplicates, HasType, Metric, NotTested, Option, Present, Reference, Rule
from lakelore.contracts.service_levels import service_level_rules
from lakelore.errors import InputError
from lakelore.facts.arguments import time_zone
from lakelore.model.schema import FieldPath
from lakelore.rules.thresholds import number
from lakelore.sources.naming import numbered

_OPTION_WORDS = {
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "pattern": "must match {}",
    "format": "must have the format {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "dimensions": "must have {} items",
    "uniqueItems": "must have no item twice",
    "minProperties": "must have at least {} members",
    "maxProperties": "must have at most {} members",
    "required": "must have its required members",
    "enum": "must be one of the listed values",
}
_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}


class Plan:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.problems: list[Problem] = []
        rules = [rule for at, table in enumerate(document.schema) for rule in self._of_table(table, ("schema", at))]
        for at, level in enumerate(document.sla_properties):
            with self._mistakes_at("slaProperties", at):
                rules += service_level_rules(level, document)
        if not rules:
            rules.append(Rule("schema", None, (), "schema", NotTested("skipped", "The contract has no rule to test.")))
        # An id need only be unique in its own list.
        ids = numbered([f"{rule.table.name if rule.table else ''}\0{label(rule.path)}\0{rule.id}" for rule in rules])
        self.rules = [replace(rule, id=each.rpartition("\0")[2]) for rule, each in zip(rules, ids, strict=True)]

    def _of_table(self, table: SchemaObject, place: Place) -> Iterator[Rule]:
        key = table.primary_key
        for member, path, inner in members(table, place=place):
            yield from self._of_member(member, table, path, inner, key)
            yield from self._listed(member, table, path, inner)
        if len(key) > 1:
            words = f"{', '.join(key)} must be unique together"
            yield _rule(table, (), "primaryKey", words, Duplicates(tuple((name,) for name in key)))
        yield from self._listed(table, table, (), place)

    def _of_member(
        self, member: Member, table: SchemaObject, path: FieldPath, place: Place, key: FieldPath
    ) -> Iterator[Rule]:
        if member.name:
            yield _rule(table, path, "exists", "must exist", Present())
        if declared := " and ".join(dict.fromkeys(filter(None, (member.logical_type, member.physical_type)))):
            is_older = self._document.api_version.lstrip("v").startswith("3.0")
            yield _rule(table, path, "type", f"must have the type {declared}", HasType(member, is_older))
        if (member.required or member.primary_key) and path[-1] != KEYS:
            yield _rule(table, path, "required", "must not be null", Metric("nullValues"))
        if member.unique or (len(path) == 1 and key == path):
            yield _rule(table, path, "unique", "must be unique", Duplicates((path,)))
        options = member.logical_type_options
        for name, value in _options(member):
            with self._mistakes_at(*place, "logicalTypeOptions", name):
                _check_option(name, value, member)
                words = _OPTION_WORDS.get(name, f"must have {'a' if value else 'no'} time zone").format(value)
                if name != "defaultTimezone":
                    yield _rule(table, path, name, words, Option(name, value, options))

    def _listed(
        self, element: SchemaObject | Member, table: SchemaObject, path: FieldPath, place: Place
    ) -> Iterator[Rule]:
        for at, quality in enumerate(element.quality):
            with self._mistakes_at(*place, "quality", at):
                if quality.arguments.pattern is not None:
                    _check_pattern(quality.arguments.pattern)
                yield quality_rule(quality, table, path)
        for at, relationship in enumerate(element.relationships):
            with self._mistakes_at(*place, "relationships", at):
                key = [path_named(table, each) for each in relationship.source] or ([path] if path else [])
                if len(key) != len(relationship.to):
                    raise InputError(
                        f"from names {len(key)} and to names {len(relationship.to)}. Give as many of each."
                    )
                own = key[0] if len(key) == 1 else ()
                words = (
                    f"{'' if own else ', '.join(map(label, key)) + ' '}must be found in {', '.join(relationship.to)}"
                )
                rule = _rule(table, own, "relationship", words, Reference(tuple(key), tuple(relationship.to)))
                yield replace(rule, id=relationship.id or rule.id)

    @contextmanager
    def _mistakes_at(self, *place: str | int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(Problem(place, str(error)))


def _rule(table: SchemaObject, path: FieldPath, kind: str, words: str, check: Check) -> Rule:
    return Rule(".".join(filter(None, (table.name, label(path), kind))), table, path, words, check)


def _options(member: Member) -> Iterator[tuple[str, object]]:
    options = member.logical_type_options
    names = zip(Options.__struct_encode_fields__, Options.__struct_fields__, strict=True)
    given = {name: getattr(options, attribute) for name, attribute in names}
    for exclusive, inclusive in _BOUNDS.items():
        if (flag := str(given[exclusive]).lower()) in ("true", "false"):
            given[exclusive] = given.pop(inclusive) if flag == "true" else None
    given |= {name: given[name] or None for name in ("uniqueItems", "required")}
    if member.enum is not None:
        given["enum"] = [each if isinstance(each, str) else each.value for each in member.enum]
    return ((name, value) for name, value in given.items() if value is not None)


def _check_option(name: str, value: object, member: Member) -> None:
    if name == "pattern":
        _check_pattern(str(value))
    elif name == "defaultTimezone":
        time_zone(str(value))
    elif name == "multipleOf" and number(str(value)) <= 0:
        raise InputError("it must be more than 0.")
    elif name in (*_BOUNDS, *_BOUNDS.values()) and member.logical_type in ("integer", "number"):
        number(str(value))


def _check_pattern(pattern: str) -> None:
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError):
        from lakelore.rules.conditions import Matches  # It knows more spellings, but loads Arrow.

        Matches(pattern)
