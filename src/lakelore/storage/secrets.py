"""Keeps credentials out of every output and message."""

import re

HIDDEN = "***"

_SECRET_WORDS = (
    r"secret|passw(?:or)?d|pwd|token|credential|(?:access|account|api|private|sas)[._-]?key|connection.?string"
)
_SECRET_NAME = re.compile(rf"{_SECRET_WORDS}|(?:^|[._-])sas(?:$|[._-])", re.IGNORECASE)
_IN_TEXT = rf"""(?ix)(?P<user>://)[^/\s:@]*:[^\s@]*(?=@)
       | (?P<setting>(?:(?:{_SECRET_WORDS})[\w.-]{{0,80}}|\bsig|signature)(?:\s?=\s?|:|["']:\s)["']?)
         (?:(?<=["'])[^"']+|[^\s&;,"')]+)
       | (?P<bearer>\bBearer\ )[\w.~+/=-]{{8,}}
       | \b(?:AKIA|ASIA)[A-Z0-9]{{16}}\b"""
_SHORTEST_SECRET = 6

_in_use: set[str] = set()


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def remember(*values: str | None) -> None:
    """Registers secrets, so that `scrub` hides them from now on."""
    _in_use.update([value for value in values if value and len(value) >= _SHORTEST_SECRET])


def scrub(text: str) -> str:
    """Returns the text with the credentials in use hidden, along with anything that looks like one."""
    for secret in _in_use.copy():  # Another thread may be adding one.
        text = text.replace(secret, HIDDEN)
    return re.sub(_IN_TEXT, lambda found: (found["user"] or found["setting"] or found["bearer"] or "") + HIDDEN, text)
