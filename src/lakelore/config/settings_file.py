"""Finds and reads `lakelore.yaml`, and lays the options that the user gave over it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, cast

from msgspec.structs import replace

from lakelore.config.problems import Problem
from lakelore.config.settings import (
    ENGINE_SETTINGS,
    KEY_SECTIONS,
    PATH_LIST_SETTINGS,
    PATH_SETTINGS,
    THRESHOLD_SECTIONS,
    Settings,
)
from lakelore.errors import InputError, LakeloreError, StorageError
from lakelore.storage.location import Location, PathOrUri
from lakelore.storage.locator import Locator
from lakelore.storage.secrets import scrub

Config = PathOrUri | Literal[False] | None
"""A file to read. None looks for one in the working directory, and False reads none."""

USUAL_NAMES = ("lakelore.yaml", "lakelore.yml")
_PARTS = {"keys": KEY_SECTIONS, "thresholds": THRESHOLD_SECTIONS}
_MAX_PROBLEMS = 20


def load_settings(config: Config, **given: object) -> Settings:
    """An option that is given, and not None, wins over the file's.

    In the result, `keys` and `thresholds` name the file that holds those sections, which may be this one.
    """
    given = {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in given.items()
        if value is not None
    }
    for name in given.keys() & set(PATH_LIST_SETTINGS) - {"roots"}:
        paths = cast("str | Iterable[PathOrUri]", given[name])
        given[name] = [paths] if isinstance(paths, str) else [os.fspath(path) for path in paths]
    storage_options = cast("Mapping[str, object]", given.pop("storage_options", {}))
    path = _usual_file() if config is None else config
    settings = _read_whole(Locator(storage_options).locate(path)) if path else Settings()
    if given.keys() & ENGINE_SETTINGS:  # Together they are one choice.
        given = dict.fromkeys(ENGINE_SETTINGS) | given
    if given.get("values") == "none":  # This must win over what the file allows for single tables too.
        given["sample_data_exclude_tables"] = ["*"]
    settings = replace(settings, **given, storage_options={**settings.storage_options, **storage_options})
    if "keys" in given and not settings.relations:
        raise InputError("A key file has no effect without relations. Leave out one of the two.")
    return settings


def read_part(path: PathOrUri, sections: Sequence[str], locator: Locator) -> Settings:
    """Reads a key file or a thresholds file, of which only these sections count."""
    settings = _read(locator.locate(path), may_be_empty=False)
    if settings != Settings() and not _has_any(settings, sections):
        raise InputError(f"In {path}: the file has other settings, but none of {', '.join(sections)}.")
    return settings


@contextmanager
def mistakes_at(file: PathOrUri, *path: str | int) -> Iterator[None]:
    """Adds the place to an error about a setting that is well formed, but does not suit the lake."""
    try:
        yield
    except LakeloreError as error:
        raise InputError(f"In {file}, {Problem(path, str(error)).in_words()}") from None


def _usual_file() -> str | None:
    found = [name for name in USUAL_NAMES if os.path.lexists(name)]
    if len(found) > 1:
        raise InputError(f"The working directory has both {' and '.join(found)}. Keep one, or choose with --config.")
    return found[0] if found else None


def _read_whole(file: Location) -> Settings:
    from lakelore.config.loader import beside

    settings, usual = _read(file, may_be_empty=True), Settings()
    paths = {name: path for name in PATH_SETTINGS if (path := getattr(settings, name)) is not getattr(usual, name)}
    paths = {name: path and beside(file, path) for name, path in paths.items()}
    for name, sections in _PARTS.items():
        if _has_any(settings, sections):
            if name in paths:
                raise InputError(f"In {file.uri}: give either {name} or {', '.join(sections)}, and not both.")
            paths[name] = file.uri
    lists = {name: [path and beside(file, path) for path in getattr(settings, name)] for name in PATH_LIST_SETTINGS}
    return replace(settings, **paths, **lists)


def _read(file: Location, may_be_empty: bool) -> Settings:
    from lakelore.config.loader import load  # Most runs have no file.

    try:
        loaded = load(file, Settings, "json" if file.name.lower().endswith(".json") else "yaml", may_be_empty)
    except StorageError as error:
        raise InputError(f"The settings cannot be read: {error}") from None
    except InputError as error:
        raise InputError(scrub(f"In {file.uri}: {error}")) from None
    if problems := loaded.problems[:_MAX_PROBLEMS]:
        raise InputError(scrub("\n".join(f"In {file.uri}, {problem.in_words()}" for problem in problems)))
    return loaded.record


def _has_any(settings: Settings, sections: Sequence[str]) -> bool:
    usual = Settings()
    return any(getattr(settings, name) != getattr(usual, name) for name in sections)
