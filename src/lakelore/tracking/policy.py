"""The values policy for what tracking stores besides measured statistics: paths, errors and stated figures."""

import os
import re
from collections.abc import Collection

from msgspec.structs import replace

from lakelore.model.documents import ValuesPolicy
from lakelore.model.schema import Column
from lakelore.model.statistics import ColumnProfile
from lakelore.model.tracking import Contents
from lakelore.privacy.masking import publishable_error
from lakelore.privacy.personal_names import personal_reason
from lakelore.privacy.personal_values import MASK, mask_personal
from lakelore.storage.dataset_names import split_name
from lakelore.storage.secrets import HIDDEN, is_secret_name

_STRICTNESS = ("all", "safe", "none")
_LONGEST_ERROR = 500
_QUOTED = re.compile(r"""(?<!\w)b?(['"`])(.*?)(?:\1(?!\w)|$)|(?<=\)=)(\()(.*)\)""")
_PATH = re.compile(r"(?:\.{0,2}/|\w+://|[A-Z]:\\).*|[\w./-]+\.(?:csv|json|parquet|xlsx|ya?ml|gz)")
_QUOTES_CODE = re.compile(r"(?:Attribute|Import|ModuleNotFound|Name|UnboundLocal)Error: ")
_COUNTS = (
    *("values_count", "null_count", "distinct_count", "unique_count", "nan_count", "infinite_count", "empty_count"),
    *("min_length", "max_length", "pattern", "freq", "personal", "unavailable"),
)


def is_looser(policy: ValuesPolicy, than: ValuesPolicy) -> bool:
    return _STRICTNESS.index(policy) < _STRICTNESS.index(than)


def publishable_name(name: str, policy: ValuesPolicy) -> str:
    """A partition, a web address or a name with an @ may spell out a value. Other folders must match the catalog's."""
    if policy == "all":
        return name
    head, path = split_name(name)
    parts = path.split("/")
    for at, part in enumerate(parts):
        key, is_partition, value = part.partition("=")
        if is_partition:
            is_time = re.fullmatch(r"(?:19|20)\d\d[\d:T. -]*|\d\d?", value)
            personal = personal_reason([Column(key, "STRING", "string", True, 1)], parts[at - 1])
            parts[at] = f"{key}={MASK if personal or (policy == 'none' and not is_time) else mask_personal(value)}"
        elif head.startswith("http") or "@" in part:
            parts[at] = mask_personal(part)
    return head + "/".join(parts)


def describe_error(error: BaseException | str, policy: ValuesPolicy, harmless: Collection[str] = ()) -> str:
    if isinstance(error, str):
        return publishable_message(error, policy, harmless)
    kind = type(error).__name__
    try:
        text = str(error).strip()
    except Exception:
        text = ""
    return publishable_message(f"{kind}: {text}" if text else kind, policy, harmless)


def publishable_message(message: str, policy: ValuesPolicy, harmless: Collection[str] = ()) -> str:
    """Errors quote the values that they stumble over, and list rows below their first line."""
    if policy == "none":
        kind = re.match(r"[A-Z]\w*(?=: |$)", message)
        return kind[0] if kind else "The message is not shown."
    for name, value in os.environ.items():
        if len(value) > 7 and value in message and is_secret_name(name) and not os.path.isabs(value):
            message = message.replace(value, HIDDEN)
    message = message[: 20 * _LONGEST_ERROR].encode(errors="backslashreplace").decode()
    if policy == "safe":
        message = message.strip().partition("\n")[0]
        if not _QUOTES_CODE.match(message):
            message = _QUOTED.sub(lambda found: _quotation(found, harmless), message)
    return publishable_error(message, policy)[:_LONGEST_ERROR]


def _quotation(found: re.Match[str], harmless: Collection[str]) -> str:
    text = found[2] or ""
    if text not in harmless and not _PATH.fullmatch(text):
        return MASK
    return found[0].replace(text, publishable_name(text.partition("?")[0], "safe"))


def counts_only(profile: ColumnProfile, reason: str) -> ColumnProfile:
    counts = {field: getattr(profile, field) for field in _COUNTS}
    return ColumnProfile(profile.name, profile.path, profile.timestamp, **counts, withheld=reason)


def publishable_contents(contents: Contents, policy: ValuesPolicy) -> Contents:
    """The data is gone, so what was logged under a looser policy cannot be sifted again: it keeps only its counts."""
    if not is_looser(contents.values, policy):
        return contents
    reason = f"Values are not shown: they were logged with values={contents.values}."
    profiles = [counts_only(profile, reason) for profile in contents.column_profile]
    return replace(contents, values=policy, column_profile=profiles, preview=None)
