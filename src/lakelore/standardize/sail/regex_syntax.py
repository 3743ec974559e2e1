"""Translates a Java regular expression into one that Sail's library reads the same way."""

import re
from dataclasses import dataclass

from lakelore.standardize.errors import SqlError
from lakelore.standardize.sail.steps import RefusalError

LINE_ENDS = r"\n\r\x{85}\x{2028}\x{2029}"

# These classes are spelled out because Java's \d, \w and \s match only ASCII.
_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": r"\x20\t\n\x0B\f\r", "h": r"\t\x{180E}\p{Zs}"}
_POSIX = {
    "Lower",
    "Upper",
    "ASCII",
    "Alpha",
    "Digit",
    "Alnum",
    "Punct",
    "Graph",
    "Print",
    "Blank",
    "Cntrl",
    "XDigit",
    "Space",
}
_CATEGORY = re.compile(r"L[ultmo]?|M[nce]?|N[dlo]?|P[cdseifo]?|S[mcko]?|Z[slp]?|C[cf]")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}


@dataclass(frozen=True)
class Pattern:
    text: str
    groups: int
    may_be_empty: bool
    """Whether it can match empty text after the start. Java and Sail continue differently after such a match."""
    ends_at_line_end: bool
    """Whether it has a `$`, which in Java also matches before a final line break."""


def translate(java: str, *, take_line_end: bool = False) -> Pattern:
    """With `take_line_end`, a closing `$` includes a final line break in the match."""
    return _Reader(java, take_line_end).pattern()


def _escaped(character: str) -> str:
    return character if character.isalnum() else f"\\x{{{ord(character):X}}}"


class _Reader:
    def __init__(self, java: str, take_line_end: bool) -> None:
        self._rest = java
        self._take_line_end = take_line_end
        self._groups = 0
        self._dollar = False
        flags = self._take(r"\(\?[is]+\)")
        self._fold, self._dot_all = "i" in flags, "s" in flags

    def pattern(self) -> Pattern:
        text, empty = self._alternatives(top=True)
        if self._rest:
            raise SqlError("the regular expression closes a group that is not open")
        return Pattern(text, self._groups, empty, self._dollar)

    def _take(self, pattern: str) -> str:
        found = re.match(pattern, self._rest, re.DOTALL)
        taken = found[0] if found else ""
        self._rest = self._rest[len(taken) :]
        return taken

    def _alternatives(self, top: bool = False) -> tuple[str, bool]:
        branches = [self._sequence(top)]
        while self._take(r"\|"):
            branches.append(self._sequence(top))
        return "|".join(text for text, _ in branches), any(empty for _, empty in branches)

    def _sequence(self, top: bool) -> tuple[str, bool]:
        text, empty, anchored = "", True, top and self._rest.startswith("^")
        while self._rest and self._rest[0] not in "|)":
            atom, atom_empty = self._atom(
                top, after_blanks=bool(re.search(re.escape(f"[{_CLASSES['s']}]") + "[+*]$", text))
            )
            repeat = self._take(r"(?:[*+?]|\{\d+(?:,\d*)?\})\??")
            if repeat and (atom_empty and repeat[0] != "?"):
                raise RefusalError("its regular expression repeats something that may be empty")
            if repeat and self._rest.startswith("+"):
                raise RefusalError("its regular expression has a possessive quantifier")
            text += atom + repeat
            empty &= atom_empty or bool(re.match(r"[*?]|\{0+[,}]", repeat))
        return text, empty and not anchored

    def _atom(self, top: bool, after_blanks: bool) -> tuple[str, bool]:
        if self._take(r"\^|\\A"):
            return "^", True
        if self._take(r"\\z"):
            return r"\z", True
        if self._take(r"\$|\\Z"):
            if self._take_line_end and top and self._rest[:1] in ("", "|"):
                return rf"(?:\r\n|[{LINE_ENDS}])?\z", True
            # A preceding \s+ consumes any final line break, so this `$` means the same in both libraries.
            self._dollar |= not after_blanks
            return r"\z", True
        if boundary := self._take(r"\\[bB]"):
            return boundary, True
        if self._take(r"\("):
            return self._group()
        if self._take(r"\."):
            return "(?s:.)" if self._dot_all else f"[^{LINE_ENDS}]", False
        if self._take(r"\["):
            return self._class(), False
        if self._take(r"[*+?{]"):
            raise SqlError("the regular expression has a quantifier with nothing to repeat")
        if members := self._named_class():
            return members, False
        character = self._character()
        other = self._other_case(character, character)
        return f"[{_escaped(character)}{other}]" if other else _escaped(character), False

    def _group(self) -> tuple[str, bool]:
        opening = "(?:" if self._take(r"\?:") else "("
        if opening == "(":
            self._groups += 1
            if not self._take(r"\?<[A-Za-z][A-Za-z0-9]*>") and self._rest.startswith("?"):
                raise RefusalError(
                    "its regular expression has a look-around, an atomic group, or flags but a leading (?is)"
                )
        text, empty = self._alternatives()
        if not self._take(r"\)"):
            raise SqlError("the regular expression has a group that is not closed")
        return f"{opening}{text})", empty

    def _class(self) -> str:
        negation, members = self._take(r"\^"), ""
        while not (members and self._take(r"\]")):
            if self._take(r"\[|&&"):
                raise RefusalError("its regular expression nests or intersects character classes")
            if named := self._named_class():
                members += named
                continue
            first = self._character()
            last = self._character() if self._take(r"-(?![\]\[])") else first
            if last < first:
                raise SqlError(f"the regular expression has the backward range {first}-{last}")
            members += f"{_escaped(first)}-{_escaped(last)}{self._other_case(first, last)}"
        return f"[{negation}{members}]"

    def _named_class(self) -> str:
        taken = self._take(r"\\[dwshDWSH]|\\[pP](?:\{\w+\}|[A-Z])")
        if not taken:
            return ""
        negation, name = "^" if taken[1].isupper() else "", taken[2:].strip("{}")
        if self._fold and name in ("Lower", "Upper", "Ll", "Lu", "Lt"):
            raise RefusalError(f"its regular expression ignores case in {taken}")
        if not name:
            return f"[{negation}{_CLASSES[taken[1].lower()]}]"
        if name in _POSIX:
            return f"[{negation}[:{name.lower()}:]]"
        if _CATEGORY.fullmatch(name):
            return f"[{negation}\\p{{{name}}}]"
        raise RefusalError(f"its regular expression uses {taken}")

    def _character(self) -> str:
        if code := self._take(r"\\(?:x[0-9A-Fa-f]{2}|u(?![dD][89a-fA-F])[0-9A-Fa-f]{4}|x\{[0-9A-Fa-f]{1,5}\})"):
            return chr(int(code[2:].strip("{}"), 16))
        taken = self._take(r"\\.|[^\\]")
        if not taken:
            raise SqlError("the regular expression ends too early")
        if len(taken) == 2 and taken[1].isascii() and taken[1].isalnum():
            if taken[1] not in _CONTROLS:
                raise RefusalError(f"its regular expression uses {taken}")
            return _CONTROLS[taken[1]]
        return taken[-1]

    def _other_case(self, first: str, last: str) -> str:
        """Java ignores case only in ASCII."""
        letters = (chr(code) for code in range(ord(first), min(ord(last), 127) + 1) if chr(code).isalpha())
        return "".join(letters).swapcase() if self._fold else ""
