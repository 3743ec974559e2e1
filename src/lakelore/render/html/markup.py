"""Builds HTML. Every string is escaped, unless it is `Html` that was built here."""

from collections.abc import Iterable
from functools import cache
from typing import TypeAlias


class Html(str):
    """Markup that needs no escaping. Any `str` operation on it gives plain text again."""

    __slots__ = ()


# Empty, None and False children are left out, so that `condition and tag(...)` can be used as a child.
Content: TypeAlias = "str | Iterable[Content] | bool | None"

_VOID = ("input", "link", "meta")


def escape(text: str) -> str:
    if "&" in text or "<" in text or ">" in text or '"' in text:
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")
    return text


def tag(selector: str, /, *children: Content, **attributes: object) -> Html:
    """Builds an element: `tag("td.num", "7", data_value=7)`. An attribute that is None or False is left out."""
    start, end = _parsed(selector)
    for name, value in attributes.items():
        if value is not None and value is not False:
            start += f' {name.replace("_", "-")}="{"" if value is True else escape(str(value))}"'
    if len(children) == 1 and isinstance(only := children[0], str):  # The common case, twice as fast.
        return Html("".join((start, ">", only if type(only) is Html else escape(only), end)))
    parts = [start, ">"]
    _gather(children, parts)
    parts.append(end)
    return Html("".join(parts))


def joined(children: Iterable[Content], separator: str = "") -> Html:
    parts: list[str] = []
    _gather([piece for child in children if child for piece in (separator, child)][1:], parts)
    return Html("".join(parts))


def pairs(selector: str, facts: Iterable[tuple[str, Content]]) -> Html:
    """Builds a description list."""
    items = [
        f"<dt>{escape(name)}</dt><dd>{escape(fact) if type(fact) is str else joined([fact])}</dd>"
        for name, fact in facts
    ]
    return tag(selector, Html("".join(items)))


def deferred(content: Html) -> Html:
    """Wraps the content of a closed `details`, so that a browser with scripts builds it only when it is opened."""
    return tag("noscript", content)


def _gather(children: Iterable[Content], parts: list[str]) -> None:
    for child in children:
        if type(child) is Html:
            parts.append(child)
        elif not child or child is True:
            continue
        elif isinstance(child, str):
            parts.append(escape(child))
        else:
            _gather(child, parts)


@cache
def _parsed(selector: str) -> tuple[str, str]:
    name, *classes = selector.split(".")
    start = f'<{name} class="{" ".join(classes)}"' if classes else f"<{name}"
    return start, "" if name in _VOID else f"</{name}>"
