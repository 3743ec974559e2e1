"""Masks values and credentials within errors, paths and tags. The gate decides which mask applies."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote

from lakelore.privacy.personal_names import personal_reason, text_column
from lakelore.privacy.personal_values import MASK, mask_personal
from lakelore.storage.secrets import HIDDEN, is_secret_name, scrub

_LONGEST_ERROR = 500
_EQUALS = r"(?:=|%3[Dd])"
# A partition's value may hold spaces. In a path's last part, it ends only where lakelore's sentence goes on.
_PARTITION = re.compile(
    rf"""(?x)((?<=[/\\])(?:\w{{1,40}}+\ ){{0,2}}[^/\\=:\s]{{1,128}}?{_EQUALS})
            (?: [^/\n]*+(?<!\s)(?=/(?!/))
              | [^/\n]*?(?=:\ |\ (?:does\ not\ exist|is\ not\ a\ |holds\ no\ |has\ no\ )|\ (?:\w{{1,9}}:/)?/|\n|\Z))
       | ((?<![^\s'"(])\w{{1,128}}?{_EQUALS})[^/=:\n]*+(?<!\s)
         (?=/\S{{0,200}}?(?:=|\.(?:parquet|csv|json|orc))|/part-)"""
)
# How Arrow and delta-rs quote a value that does not fit its type, or a row that does not fit its file.
_END_OF_QUOTATION = r"""['"`](?= (?:as|to|into|with) )"""
_UNFIT_QUOTATION = re.compile(r"""(?is)\b((?:parse|cast|convert)(?: \w{1,40}){0,2}:? )['"`].*""")
_UNFIT_VALUE = re.compile(
    r"(?is)\b(value )-?\d[\d.e+-]*|\b(invalid value (?=')|expected \d{1,9} columns, got \d{1,9}: ).*"
)
_TIME_OF_DAY = r"[T _-][0-2]\d(?::[0-5]\d){0,2}(?:\.\d{1,9})?Z?"
_DATE = rf"(?:19|20)\d\d(?:([-_.]?)(?:0[1-9]|1[0-2])(?:\1[0-3]\d(?:{_TIME_OF_DAY})?)?|-?[QW]\d\d?)?"
_NO_VALUE = ("", "__HIVE_DEFAULT_PARTITION__", "null", "NULL", "*", HIDDEN)
# Folders with these keys say where a table lies, and nothing about its rows.
_LAYOUT_KEYS = ("env", "environment", "layer", "db", "database", "schema", "table", "dataset")
_EXTENSION = re.compile(r"(?:\.(?:[ct]sv|txt|jsonl?|parquet|avro|orc|snappy|gz|zst|zip)){1,2}\Z")
# It is written like an e-mail address.
_AZURE_CONTAINER = re.compile(r"(\b(?:abfss?|wasbs?|az)://[\w$-]++@[\w.-]+)")


def table_error(message: str) -> str:
    """Masks one of lakelore's own messages, in which a data file's path spells out its partition's values."""
    message = _PARTITION.sub(r"\1\2?", scrub(message))
    # A value may itself hold quotes, so it reaches to the last one that could end it.
    end = max((found.end() for found in re.finditer(_END_OF_QUOTATION, message)), default=0)
    message = _UNFIT_QUOTATION.sub(r"\1?", message[:end]) + message[end:]
    parts = _AZURE_CONTAINER.split(_UNFIT_VALUE.sub(r"\1\2?", message))
    parts[::2] = map(mask_personal, parts[::2])
    return "".join(parts)


def without_credentials(message: str) -> str:
    return scrub(_without_environment_secrets(message))[:_LONGEST_ERROR]


@lru_cache(maxsize=1 << 12)  # A store names the same few datasets in all its operations.
def path(name: str, only_times: bool = False) -> str:
    """Masks partitions' values, and personal values in a web address or a name with an @.

    A date or a number of up to four digits stays, unless its column is personal. With `only_times`, the number must be
    a part of a date. Other folders stay, since they must match the catalog's.
    """
    from lakelore.storage.dataset_names import split_name

    if "/" not in name and re.search(r"[;(]", name):  # A connection string.
        return mask_personal(scrub(name))
    head, rest = split_name(scrub(name) if name.startswith("http") else name)
    parts, owner = [], ""
    for part in rest.split("/"):
        key, *value = re.split(f"({_EQUALS})", part, maxsplit=1)
        shown = mask_personal(key) if head.startswith("http") or "@" in unquote(key) else key
        if value and re.search(r"[<>\"]", key):  # No column is called so.
            shown = mask_personal(part)
        elif value:
            shown += value[0] + _partition_value(unquote(key), value[1], owner, only_times)
        else:
            owner = part
        parts.append(shown)
    return head + "/".join(parts)


def _partition_value(key: str, value: str, table: str, only_times: bool) -> str:
    extension = found[0] if (found := _EXTENSION.search(value[-20:])) else ""
    plain = unquote(value.removesuffix(extension))
    if plain in _NO_VALUE or (key.lower() in _LAYOUT_KEYS and re.fullmatch(r"[A-Za-z]\w{0,63}", plain)):
        return value
    is_plain = re.fullmatch(_DATE, plain) or re.fullmatch(r"\d\d?" if only_times else r"\d{1,4}", plain)
    return value if is_plain and not personal_reason([text_column(key)], table) else MASK + extension


def tags(given: Mapping[str, object]) -> dict[str, object]:
    """A tag may hold a credential, unless it only says yes or no."""

    def masked(key: str, value: object) -> object:
        if isinstance(value, Mapping):
            return HIDDEN if is_secret_name(key) else tags(value)
        if isinstance(value, list):
            return [masked(key, item) for item in value]
        if not isinstance(value, str) or value.lower() in ("true", "false", "yes", "no"):
            return value
        return HIDDEN if is_secret_name(key) else scrub(value)

    return {scrub(key): masked(key, value) for key, value in given.items()}


def _without_environment_secrets(message: str) -> str:
    for name, value in os.environ.items():
        if len(value) > 7 and value in message and is_secret_name(name) and not os.path.isabs(value):
            message = message.replace(value, HIDDEN)
    return message[: 20 * _LONGEST_ERROR].encode(errors="backslashreplace").decode()
