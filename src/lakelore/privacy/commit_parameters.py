"""Masks the literals in a commit's parameters, where a predicate quotes the rows that it chose."""

import re
from collections.abc import Iterable

import msgspec

from lakelore.privacy.personal_values import mask_personal
from lakelore.storage.secrets import HIDDEN, is_secret_name, scrub

# Parameters that describe the operation. Any other may quote rows, so its literals are masked.
_HARMLESS = frozenset(
    """mode partitionby partitionedby clusterby zorderby outputmode queryid epochid batchid auto ismanaged
    statsonload version timestamp targetsize retentioncheckenabled defaultretentionmillis specifiedretentionmillis
    status numfiles collectstats sourceformat sourceversion source location actiontype description comment name type
    instant action snapshotid sparkappid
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
# Spark writes text literals without quotes, so this lists what may stay, and the rest is masked.
_TOKEN = re.compile(
    r"""(?P<literal>'(?:[^'\\]|\\.?|'')*+'?)
      | (?P<quote>["`])(?P<quoted>.*?)(?P=quote)
      | (?P<attribute>\w+)\#\d+L?(?![^\s(),=<>!\[\].])
      | (?P<bare>[^\s(),=<>!\[\]]+)""",
    re.VERBOSE | re.DOTALL,
)


class ParameterMasker:
    """Credentials are masked even where values are kept."""

    def __init__(self, column_names: Iterable[str], keeps_values: bool) -> None:
        self._columns, self._hides = {name.lower() for name in column_names}, not keeps_values
        self._done: dict[tuple[str, bool], str] = {}

    def message(self, text: str) -> str:
        return mask_personal(scrub(text)) if self._hides else scrub(text)

    def mask(self, value: object, harmless: bool = False, settings: bool = False) -> object:
        if isinstance(value, dict):
            return {
                scrub(key): HIDDEN
                if is_secret_name(key)
                else self.mask(item, self._is_harmless(key, harmless, settings), settings or key in _SETTINGS)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.mask(item, harmless, settings) for item in value]
        if not isinstance(value, str):
            return value if harmless or not self._hides or value is None or isinstance(value, bool) else "?"
        if value.startswith(("{", "[")) and (nested := _json(value)) is not None:
            masked = self.mask(nested, harmless, settings)
            return value if masked == nested else msgspec.json.encode(masked).decode()
        if (value, harmless) not in self._done:
            plain = harmless or not self._hides or value in ("true", "false")
            self._done[value, harmless] = self.message(value) if plain else self._without_literals(value)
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


def _json(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None
