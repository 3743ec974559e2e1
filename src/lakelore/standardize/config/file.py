"""Reads a config from its file."""

import hashlib
import os
import re
from dataclasses import dataclass

from lakelore.config.parsing import LARGEST_FILE, parse
from lakelore.errors import InputError, StorageError
from lakelore.sources.resolve import catalog_name
from lakelore.standardize.config import formats
from lakelore.standardize.config.model import Config
from lakelore.standardize.config.rules import broken_rules
from lakelore.standardize.config.shape import fit
from lakelore.standardize.errors import ColumnDescriptionUpdateError, ConfigError
from lakelore.storage.location import Location, PathOrUri
from lakelore.storage.locator import Locator
from lakelore.storage.secrets import scrub

_MOST_PROBLEMS = 100


@dataclass(frozen=True)
class ConfigFile:
    config: Config
    location: Location
    sha256: str

    def resolve(self, place: str) -> str:
        """A relative path starts at the config's folder, wherever the command is run."""
        folder = self.location.parent
        if folder is None or os.path.isabs(place) or re.match(r"~|[A-Za-z][A-Za-z0-9+.-]*:", place):
            return place
        beside = folder.uri
        for part in place.replace("\\", "/").split("/"):
            beside = (
                re.sub(r"[/\\][^/\\]*$", "", beside)
                if part == ".."
                else beside
                if part in (".", "")
                else f"{beside}/{part}"
            )
        return place if catalog_name(place) and not os.path.lexists(beside) else beside


def read_config(path: PathOrUri, locator: Locator, config_type: str = "json", config_version: str = "v0") -> ConfigFile:
    """Raises `ConfigError`, with every problem that was found."""
    location = locator.locate(path)
    kind = formats.config_format(config_type, config_version, location.name)
    problems: list[str] = []
    try:
        if location.stat().size > LARGEST_FILE:
            raise ConfigError(f"It is larger than {LARGEST_FILE >> 20} MiB.")
        content = location.read()
        config = fit(parse(content, kind), problems)
        problems += broken_rules(config)
    except StorageError as error:
        raise ConfigError(f"The config cannot be read: {error}") from None
    except ConfigError as error:
        problems += error.problems
    except InputError as error:
        problems.append(str(error))
    if problems:
        more = [f"... and {len(problems) - _MOST_PROBLEMS:,} more."] * (len(problems) > _MOST_PROBLEMS)
        descriptions = all(problem.startswith("metadata.column_descriptions") for problem in problems)
        raise (ColumnDescriptionUpdateError if descriptions else ConfigError)(
            f"{location.uri} is not a valid config:", [*map(scrub, problems[:_MOST_PROBLEMS]), *more]
        )
    return ConfigFile(config, location, hashlib.sha256(content).hexdigest())
