"""The values policy for what is not a column: commit parameters, commit messages and error messages."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from lakelore.errors import StorageError, TableError
from lakelore.model.commits import Commit
from lakelore.model.documents import ValuesPolicy
from lakelore.privacy.personal_values import mask_personal
from lakelore.storage.secrets import HIDDEN, is_secret_name, scrub

# Parameters that describe the operation. Any other may quote rows, so its literals are masked.
_HARMLESS = frozenset(
    """mode partitionby partitionedby clusterby zorderby outputmode queryid epochid batchid auto ismanaged
    statsonload version timestamp targetsize retentioncheckenabled defaultretentionmillis specifiedretentionmillis
    status numfiles collectstats sourceformat sourceversion source location actiontype description comment name type
    instant action snapshotid
    oldcolumnpath newcolumnpath column columns protocol newprotocol ifexists applypurge isfull""".split()  # noqa: SIM905
)
_SETTINGS = ("properties", "metadata")
_SQL_WORDS = frozenset(
    """and or not in is null like rlike ilike between cast as case when then else end exists distinct from
    isnull isnotnull coalesce lower upper trim length concat substring startswith endswith contains abs year month
    to_date date_trunc current_date current_timestamp
    interval date timestamp string int bigint double decimal""".split()  # noqa: SIM905
)
_ALIASES = ("source", "target", "src", "tgt", "dst", "old", "new", "updates")
# Spark writes text literals without quotes, so what stays is listed and all else is masked.
_TOKEN = re.compile(
    r"""(?P<literal>'(?:[^'\\]|\\.|'')*')
      | (?P<quote>["`])(?P<quoted>.*?)(?P=quote)
      | (?P<attribute>\w+)\#\d+L?(?![^\s(),=<>!\[\].])
      | (?P<bare>[^\s(),=<>!\[\]]+)""",
    re.VERBOSE | re.DOTALL,
)
_PARTITION_FOLDER = re.compile(r"(?<=/)([^/=\s]+)=[^/]*(?=/)")
# How Arrow and delta-rs quote a value that does not fit its type.
_UNFIT_VALUE = re.compile(
    r"""(?is)\b((?:parse|cast|convert)(?: \w+){0,2}:? )(['"]).*\2(?= (?:as|to|into|with) )|\b(value )-?\d[\d.e+-]*"""
)


def publishable_commits(commits: Iterable[Commit], column_names: Iterable[str], policy: ValuesPolicy) -> list[Commit]:
    """Credentials are removed under every policy."""
    masker = _Masker(frozenset(name.lower() for name in column_names), policy)
    return [
        replace(
            commit,
            parameters=masker.parameter(commit.parameters, harmless=False),
            description=commit.description and masker.prose(commit.description),
            engine_info=commit.engine_info and masker.prose(commit.engine_info),
        )
        for commit in commits
    ]


def publishable_error(message: str, policy: ValuesPolicy) -> str:
    """A data file's path spells out its partition's values."""
    message = scrub(message)
    if policy == "all":
        return message
    return mask_personal(_UNFIT_VALUE.sub(r"\1\3?", _PARTITION_FOLDER.sub(r"\1=?", message)))


@contextmanager
def publishable_errors(policy: ValuesPolicy) -> Iterator[None]:
    """Wraps the reading of a table, for errors that are raised to the user."""
    try:
        yield
    except (TableError, StorageError) as error:
        if (message := publishable_error(str(error), policy)) == str(error):
            raise
        error.args = (message,)
        raise error from None


class _Masker:
    def __init__(self, columns: frozenset[str], policy: ValuesPolicy) -> None:
        self._columns, self._hides = columns, policy != "all"
        self._done: dict[tuple[str, bool], str] = {}

    def prose(self, text: str) -> str:
        return mask_personal(scrub(text)) if self._hides else scrub(text)

    def parameter(self, value: Any, harmless: bool, settings: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                key: HIDDEN
                if is_secret_name(key)
                else self.parameter(item, self._is_harmless(key, harmless, settings), settings or key in _SETTINGS)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.parameter(item, harmless, settings) for item in value]
        if not isinstance(value, str):
            return value if harmless or not self._hides or value is None or isinstance(value, bool) else "?"
        if value.startswith(("{", "[")) and (nested := _json(value)) is not None:
            masked = self.parameter(nested, harmless, settings)
            return value if masked == nested else msgspec.json.encode(masked).decode()
        if (value, harmless) not in self._done:
            plain = harmless or not self._hides or value in ("true", "false")
            self._done[value, harmless] = self.prose(value) if plain else self._without_literals(value)
        return self._done[value, harmless]

    @staticmethod
    def _is_harmless(key: str, parent_is: bool, in_settings: bool) -> bool:
        if re.search(r"constraints\.|invariants|expression|default$", key, re.IGNORECASE):
            return False
        return parent_is or in_settings or key in _SETTINGS or key.lower() in _HARMLESS

    def _without_literals(self, sql: str) -> str:
        return re.sub(r"\?(?:\s+\?)+", "?", _TOKEN.sub(self._token, sql))

    def _token(self, token: re.Match[str]) -> str:
        if token["literal"]:
            return "?"
        word = re.sub(r'["`]', "", token["quoted"] or token["attribute"] or token["bare"] or "").lower()
        qualifier, _, column = word.rpartition(".")
        qualified = column in self._columns and (
            qualifier in self._columns or qualifier in _ALIASES or len(qualifier) == 1
        )
        operator = word in ("+", "-", "*", "/", "%", "||")
        keep = word in self._columns or word in _SQL_WORDS or qualified or operator
        return token[0] if keep else "?"


def _json(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return None
