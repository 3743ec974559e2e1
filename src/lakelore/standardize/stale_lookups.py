"""What an incremental run does about a dependency that has changed since the target's earlier rows were loaded."""

import re
from collections.abc import Collection, Sequence

from lakelore.sources.catalogs.spark import quoted
from lakelore.standardize.config.model import Config
from lakelore.standardize.engines.engine import SqlEngine
from lakelore.standardize.errors import FullRunNeededError
from lakelore.standardize.sql.references import mentioned_names
from lakelore.standardize.sql.text import listed
from lakelore.standardize.sql.types import STRING

# Functions that give other values in each run.
_VOLATILE = re.compile(
    r"\b(?:curdate|monotonically_increasing_id|now|rand|randn|random|randstr|shuffle|uniform|uuid)\s*\("
    r"|\b(?:current_date|current_time|current_timestamp|localtimestamp)\b|\bunix_timestamp\s*\(\s*\)",
    re.IGNORECASE,
)
_READS_A_TABLE = re.compile(r"\b(?:select|using)\b", re.IGNORECASE)


def comparable_columns(config: Config) -> list[str]:
    """Returns the result's columns without those, such as a load's time, that are volatile and look nothing up."""
    passed_over = _made_with(_VOLATILE, config) - _made_with(_READS_A_TABLE, config)
    return [name for name in config.result_columns if name not in passed_over]


def checksum(view: str, columns: Sequence[str], partition_columns: Collection[str], engine: SqlEngine) -> object:
    """Returns what is equal for two views with the same rows, in any order."""
    # Delta has one partition for an empty text and for null.
    texts = {field.name for field in engine.schema(view) if field.type == STRING and field.name in partition_columns}
    selected = (f"nullif({quoted(name)}, '') AS {quoted(name)}" if name in texts else quoted(name) for name in columns)
    return engine.checksum(engine.define(f"SELECT {', '.join(selected) or '1 AS one'} FROM {view}"))


def refuse_rebuild(config: Config, changed: Sequence[str], reads_target: bool) -> None:
    """Raises unless rebuilding the target is within the mode's promise, and would lose nothing."""
    if config.mode == "append":
        obstacle = "An append changes no row"
    elif volatile := sorted(_made_with(_VOLATILE, config)):
        obstacle = f"Rebuilding would also give every row a new {volatile[0]}"
    elif reads_target or _VOLATILE.search(" ".join([config.filter, *(each.condition or "" for each in config.checks)])):
        obstacle = "The config's rows also depend on the target or on the time of the run, so a rebuild could lose some"
    else:
        return
    raise FullRunNeededError(
        f"{' and '.join(changed)} changed, so rows that are already loaded may have out-of-date values. {obstacle}. "
        "If they are meant to keep those values, give the dependency keep_earlier_values: true"
    )


def _made_with(pattern: re.Pattern[str], config: Config) -> set[str]:
    """Returns the columns whose SQL has the pattern, and those that are computed from them."""
    found = {each.standardized_name for each in config.schema.source_columns if pattern.search(each.sql_transformation)}
    for column in config.schema.new_columns:
        sql = column.sql_transformation
        if lookup := column.lookup:
            sql = f"SELECT {quoted(lookup.value)}, {listed(lookup.pairs)}, {lookup.default or 'NULL'}"
        if pattern.search(sql) or not {name.lower() for name in found}.isdisjoint(mentioned_names(sql)):
            found.add(column.name)
    return found
