"""A dataset's name as the store keeps it: masked, and still fit to be joined to a catalog's table.

A table may lie under a folder such as `tenant=acme`. Masking would make all tenants' tables one, so the store keeps a
short digest in place of such a value. Digests are never shown or sent.
"""

import hashlib
import re

from lakelore.privacy.gate import Gate
from lakelore.privacy.personal_names import personal_reason, text_column
from lakelore.privacy.personal_values import MASK, mask_personal

_DIGITS = 6


def stored_name(name: str, gate: Gate) -> str:
    parts, shown = name.split("/"), gate.path(name).split("/")
    if len(parts) == len(shown):
        is_above_a_table = False
        for at in reversed(range(len(parts))):
            key, is_partition, value = parts[at].partition("=")
            if not is_partition:
                is_file = at == len(parts) - 1 and re.search(r"\.|^part-", key)
                is_above_a_table = is_above_a_table or not is_file
            elif is_above_a_table and shown[at].endswith(MASK) and not _is_personal(key, value):
                shown[at] += "#" + hashlib.sha256("/".join(parts[: at + 1]).encode()).hexdigest()[:_DIGITS]
    return "/".join(shown)


def without_digests(name: str) -> str:
    return re.sub(rf"(?<={re.escape(MASK)})#[0-9a-f]{{{_DIGITS}}}", "", name)


def own_name(dataset: str) -> str:
    """Returns the name of the dataset's last folder or file, which tells whether its rows are people."""
    return re.sub(r"(?:/[^/=]*+=.*|\.(?:[ct]sv|json|parquet).*)", "", dataset, flags=re.DOTALL).rpartition("/")[2]


def _is_personal(key: str, value: str) -> bool:
    return bool(personal_reason([text_column(key)], "")) or mask_personal(value) != value
