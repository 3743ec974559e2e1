"""What a run leaves in the target's commit for the next one. It holds no value and no path."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from lakelore.model.record import Record
from lakelore.standardize.config.model import Config
from lakelore.standardize.errors import CopyToStandardizedDataProductError

STATE_KEY = "lakeloreState"
PRODUCT_KEY = "dataProduct"
_FORMAT_VERSION = 1


class Position(Record, frozen=True):
    """How far the source has been read."""

    marker: str | None
    files: bytes | None = None
    """The identities of its files. A large table leaves them out, and is opened at the marker instead."""
    digest: str = ""
    """Tells the table at the marker from one that was made anew."""
    columns: dict[str, str] = msgspec.field(default_factory=dict)
    """What decides the values of each column that was read."""


class RunState(Record, frozen=True):
    run_id: str
    previous: int | None
    """The version of the run that this one built on. None if it replaced the target."""
    source_columns: list[str]
    position: Position | None = None
    recipe: str = ""
    dependencies: dict[str, str] = msgspec.field(default_factory=dict)
    """A fingerprint of each."""
    format_version: int = _FORMAT_VERSION


class TargetCommit(NamedTuple):
    version: int
    operation: str | None
    changes_rows: bool
    state: object
    """What it has under `STATE_KEY`, if anything."""
    description: str | None
    """Its `userMetadata`."""


class LastRun(NamedTuple):
    version: int
    state: RunState
    changed_by: TargetCommit | None
    """A later commit by someone else that changed rows."""


def last_run(newest_first: Iterable[TargetCommit]) -> LastRun | None:
    changed_by = None
    for commit in newest_first:
        if isinstance(commit.state, dict):
            if commit.state.get("formatVersion") != _FORMAT_VERSION:
                raise CopyToStandardizedDataProductError("A newer lakelore wrote the target. Upgrade this one.")
            return LastRun(commit.version, msgspec.convert(commit.state, RunState), changed_by)
        if commit.changes_rows:
            changed_by = commit
    return None


def last_product(newest_first: Iterable[TargetCommit]) -> object:
    """Returns the name of the data product whose run was the last to change rows. None if something else was."""
    description = next((commit.description for commit in newest_first if commit.changes_rows), None)
    try:
        return msgspec.json.decode(description or "{}", type=dict).get(PRODUCT_KEY)
    except msgspec.DecodeError:
        return None


def recipe_of(config: Config) -> str:
    """Returns a digest of what decides the target's rows. Comments, descriptions and bounds are no part of it."""
    sorting = [each for each in config.checks if each.severity == "error" and not (each.bounds_rows or each.unique)]
    parts = (
        *(config.schema, config.result_columns, config.settings, config.exploded, config.filter, config.deduplicate),
        *(
            config.mode,
            config.key_columns,
            [(each.data_product_name, each.location) for each in config.dependency_data_products],
        ),
        sorting if config.quarantine else None,
    )
    return digest(msgspec.json.encode(parts))


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
