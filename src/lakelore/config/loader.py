"""Loads a hand-written file into msgspec records, and collects every place where it does not fit them."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar, cast

import msgspec
from msgspec import inspect

from lakelore.config.parsing import LARGEST_FILE, PLAIN_SPACE, Plain, parse
from lakelore.config.problems import KeyPath, MissingKey, Problem, UnknownKey, not_known
from lakelore.config.section import BOOLEANS, WRITTEN_AS, Section
from lakelore.errors import InputError
from lakelore.storage.location import Location

S = TypeVar("S", bound=Section)

# A project may have hundreds of contracts.
_type_info = cache(inspect.type_info)

# For each kind of field: the data that may stand for it, and how a message calls that.
_SCALAR = (str, bool)
_WANTED: dict[type, tuple[type | tuple[type, ...], str]] = {
    inspect.StructType: (dict, "an object"),
    inspect.DictType: (dict, "an object"),
    inspect.ListType: (list, "a list"),
    inspect.StrType: (_SCALAR, "a text"),
    inspect.LiteralType: (_SCALAR, "a text"),
    inspect.BoolType: (_SCALAR, "true or false"),
    inspect.IntType: (str, "a whole number"),
    inspect.FloatType: (str, "a number"),
}


@dataclass(frozen=True)
class Loaded(Generic[S]):
    record: S
    """Where there is a problem it holds an empty value, so that the rest can still be checked."""
    problems: list[Problem]
    content: bytes


def load(file: Location, kind: type[S], syntax: str, may_be_empty: bool = False) -> Loaded[S]:
    """`syntax` is json or yaml. Raises `StorageError`, or `InputError` for a file that cannot be parsed."""
    if file.stat().size > LARGEST_FILE:
        raise InputError(f"the file is larger than {LARGEST_FILE >> 20} MiB.")
    content = file.read()
    try:
        data = parse(content, syntax)
    except InputError as error:
        raise InputError(f"the file cannot be parsed. {error}") from None
    if data is None and not may_be_empty:
        raise InputError("the file is empty.")
    fitter = _Fitter()
    return Loaded(fitter.fit({} if data is None else data, _type_info(kind), ()), fitter.problems, content)


def json_schema(kind: type[Section]) -> dict[str, object]:
    """Describes the file as it is written, for editors."""
    schema = msgspec.json.schema(kind)
    _use_written_types(schema)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _use_written_types(node: object) -> None:
    if isinstance(node, dict):
        if types := node.pop(WRITTEN_AS, None):
            node["type"] = types
        node = list(node.values())
    if isinstance(node, list):
        for inner in node:
            _use_written_types(inner)


def beside(file: Location, path: str) -> str:
    """Resolves a path that a file names. A relative one starts at the file's folder, wherever the command is run."""
    folder = file.parent
    if folder is None or os.path.isabs(path) or re.match(r"~|[A-Za-z][A-Za-z0-9+.-]*:", path):
        return path
    for part in path.replace("\\", "/").split("/"):
        if part == "..":
            folder = folder.parent or folder
        elif part not in (".", ""):
            folder = folder / part
    return folder.uri


class _Fitter:
    """Walks plain data along its declared type. msgspec's own conversion would stop at the first problem."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def fit(self, data: Plain, declared: inspect.Type, path: KeyPath) -> Any:
        choices, hints = _choices(declared)
        if isinstance(data, str) and (split := hints.get("split")):
            return self._split(split(data), choices[0], path)
        kind = next((choice for choice in choices if isinstance(data, _WANTED[type(choice)][0])), None)
        if kind is None:
            wanted = " or ".join(dict.fromkeys(_WANTED[type(choice)][1] for choice in choices))
            is_squeezed = isinstance(data, str) and re.search(r":[^ /]", data)
            self._note(path, f"write {wanted} here. {PLAIN_SPACE}" if is_squeezed else f"write {wanted} here.")
            return _empty(choices[0])
        if isinstance(data, bool):
            data = str(data).lower()
        if getattr(kind, "min_length", 0) and not (data.strip() if isinstance(data, str) else data):
            self._note(path, "it is empty. Fill it in.")
        match kind, data:
            case inspect.StructType(), dict():
                return self._record(data, kind, path)
            case inspect.ListType(), list():
                return [self._item(item, kind.item_type, (*path, at)) for at, item in enumerate(data)]
            case inspect.DictType(), dict():
                return {key: self._entry(item, kind.value_type, (*path, key)) for key, item in data.items()}
        try:
            return _scalar(str(data), kind, hints.get("parse"))
        except InputError as error:
            self._note(path, str(error))
            return _empty(kind)

    def _split(self, items: list[str], kind: inspect.Type, path: KeyPath) -> list[object]:
        """Fits a list that was written as one text."""
        assert isinstance(kind, inspect.ListType)
        if kind.min_length and not items:
            self._note(path, "it is empty. Fill it in.")
        return [self.fit(item, kind.item_type, path) for item in items]

    def _item(self, data: Plain, declared: inspect.Type, path: KeyPath) -> object:
        may_be_null = isinstance(declared, inspect.UnionType) and declared.includes_none
        return None if data is None and may_be_null else self.fit(data, declared, path)

    def _entry(self, data: Plain, declared: inspect.Type, path: KeyPath) -> object:
        """A key with nothing after it stands for an empty value."""
        return self.fit(_blank(_choices(declared)[0][0]) if data is None else data, declared, path)

    def _record(self, data: Mapping[str, Plain], kind: inspect.StructType, path: KeyPath) -> object:
        section = cast("type[Section]", kind.cls)
        fields = {field.encode_name: field for field in kind.fields}
        known = [key for key in fields if not key.startswith("$")]
        given: dict[str, Plain] = {}
        for written, value in data.items():
            key = section.key_for(written)
            if key in given:
                self._note(path, f"{key} stands twice, in two spellings. Keep one.")
            elif key in fields:
                given[key] = value
            elif key is not None:
                self.problems.append(UnknownKey(path, written, known, section.advice_on(written)))
        values = {}
        for key, field in fields.items():
            if given.get(key) is not None:
                values[field.name] = self.fit(given[key], field.type, (*path, key))
            elif field.required:
                self.problems.append(MissingKey(path, key))
                values[field.name] = _empty(_choices(field.type)[0][0])
        return section(**values)

    def _note(self, path: KeyPath, cause: str) -> None:
        self.problems.append(Problem(path, cause))


def _choices(kind: inspect.Type) -> tuple[list[inspect.Type], dict[str, Any]]:
    """Returns the types that a field may have, and the hints that `section` put in its `Meta`."""
    if isinstance(kind, inspect.Metadata):
        choices, hints = _choices(kind.type)
        return choices, hints | (kind.extra or {})
    if isinstance(kind, inspect.UnionType):
        each = list(map(_choices, kind.types))
        return [choice for choices, _ in each for choice in choices], {k: v for _, of in each for k, v in of.items()}
    return [kind] if type(kind) in _WANTED else [], {}


def _blank(kind: inspect.Type) -> Plain:
    return {} if _WANTED[type(kind)][0] is dict else [] if isinstance(kind, inspect.ListType) else ""


def _empty(kind: inspect.Type) -> object:
    return _Fitter().fit({}, kind, ()) if isinstance(kind, inspect.StructType) else _blank(kind)


def _scalar(text: str, kind: inspect.Type, parse: Callable[[str], object] | None) -> object:
    if any("\ud800" <= character <= "\udfff" or character == "\0" for character in text):
        raise InputError("it holds a NUL or half a surrogate pair. Remove it.")
    if parse:
        return parse(text.strip())
    word = text.strip().lower()
    match kind:
        case inspect.BoolType() if word not in BOOLEANS:
            raise InputError("write true or false here.")
        case inspect.BoolType():
            return BOOLEANS[word]
        case inspect.LiteralType() if word not in kind.values:
            raise InputError(not_known(text, list(map(str, kind.values))))
        case inspect.LiteralType():
            return word
    return text
