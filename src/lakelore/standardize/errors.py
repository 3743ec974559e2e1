"""What can go wrong in a standardization, by the stage at which it happens."""

from collections.abc import Sequence

from lakelore.errors import InputError, LakeloreError


class ConfigError(InputError):
    """A config cannot be used. `problems` lists every problem that was found."""

    def __init__(self, summary: str, problems: Sequence[str] = ()) -> None:
        super().__init__("\n".join([summary, *(f"  - {problem}" for problem in problems)]))
        self.problems = list(problems) or [summary]


class ConfigTypeOrVersionError(ConfigError):
    """The config's type or version is not supported."""


class ColumnDescriptionUpdateError(ConfigError):
    """A description names a column that the result does not have."""


class ConfigTemplateGenerationError(LakeloreError):
    """A template cannot be drafted."""


class StandardizationError(LakeloreError):
    """A run failed. Unless the message says otherwise, the target is as it was."""

    exit_status = 1


class DependencyError(StandardizationError):
    """A table that the config depends on is missing, or lacks a column."""


class SourceColumnsAdditionError(StandardizationError):
    """A source column cannot be computed."""


class NewColumnAdditionError(StandardizationError):
    """A new column cannot be computed."""


class CheckFailedError(StandardizationError):
    """The result did not pass the config's checks."""


class FullRunNeededError(StandardizationError):
    """The target cannot be brought up to date without rebuilding it."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause}. Run with --full (full=True in Python) to rebuild the target from what the source now holds. "
            "Rows that have left the source then leave the target too."
        )


class CopyToStandardizedDataProductError(StandardizationError):
    """The target cannot be written."""


class TemporaryStandardizedDataProductDropError(StandardizationError):
    """The staging area cannot be removed."""


class SqlError(StandardizationError):
    """A piece of SQL is wrong, or failed on the data."""


class SqlSyntaxError(SqlError):
    """lakelore's parser cannot read a piece of SQL. Spark's may."""


class UnsupportedSqlError(SqlError):
    """The embedded engine cannot be relied on for Spark's answer."""
