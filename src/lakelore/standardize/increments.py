"""Whether a run can build on the target as it is, or must ask for a full one."""

from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa

from lakelore.standardize.config.model import Config
from lakelore.standardize.errors import ConfigError, FullRunNeededError
from lakelore.standardize.plan import RAW, Step
from lakelore.standardize.sql.mentions import word
from lakelore.standardize.sql.parsing import tokenize
from lakelore.standardize.sql.references import Reference
from lakelore.standardize.sql.types import type_name
from lakelore.standardize.state import LastRun, Position, recipe_of
from lakelore.standardize.tables.access import Input, Target


def refuse_unfit_config(
    config: Config, steps: Sequence[Step], inputs: Mapping[Reference, Input], groups: Sequence[str]
) -> None:
    """`groups` are the columns by which the mode replaces rows."""
    if config.mode == "replace_partitions" and not groups:
        raise ConfigError("mode: replace_partitions needs a partitioned target. Give partition_by, and a new target.")
    wanted = config.spelled(config.partition_by)
    if config.mode == "replace_partitions" and wanted and set(wanted) != set(groups):
        raise ConfigError(
            f"The target is partitioned by {', '.join(groups)}, and not by {', '.join(wanted)} as partition_by says. "
            "So the wrong rows would be replaced. Correct partition_by, or write to a new table."
        )
    if not config.incremental:
        return
    source = inputs[Reference(RAW)]
    has_window = any(word(token) == "OVER" for step in steps for token in tokenize(step.query))
    rereads = any(table is source and name != Reference(RAW) for name, table in inputs.items())
    if has_window or rereads or any(step.rereads_staging for step in steps):
        raise ConfigError(
            "An incremental run sees only some of the source's rows, so it cannot use a window function, an INSERT, or "
            "a subquery on the source or on staging. Use deduplicate, or remove incremental."
        )
    if config.deduplicate and not set(groups) <= set(config.key_columns):
        raise ConfigError(
            "A key's rows may lie in several partitions. Add their columns to deduplicate.key, or use mode: merge."
        )


def position_to_resume(config: Config, last: LastRun | None) -> Position:
    """For an incremental run on a target that has rows, or a position."""
    if not last or not last.state.position:
        raise FullRunNeededError("The target has rows, but no record of how far the source has been read")
    if commit := last.changed_by:
        raise FullRunNeededError(
            f"Something else changed the target since the last run ({commit.operation} in version {commit.version})"
        )
    if last.state.recipe != recipe_of(config):
        raise FullRunNeededError(
            "The config has changed since the last run, so the target's rows were made in another way"
        )
    return last.state.position


def refuse_other_columns(target: Target, schema: pa.Schema) -> None:
    """The rows that stay need their columns as they are. New ones are null in them."""
    for field in target.schema:
        if field.name not in schema.names:
            raise FullRunNeededError(f"The target has the column {field.name}, which the config does not produce")
        if (kind := schema.field(field.name).type) != field.type:
            raise FullRunNeededError(
                f"The column {field.name} is {type_name(field.type)} in the target, but {type_name(kind)} in the config"
            )


def source_warnings(last: LastRun, columns: Iterable[str]) -> list[str]:
    known = {name.lower() for name in last.state.source_columns}
    return [f"The source has a new column, {name}." for name in columns if name.lower() not in known]
