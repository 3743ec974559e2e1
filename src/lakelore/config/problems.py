"""What is wrong in a hand-written file, and where.

A place is given in one of two ways. `dotted` suits a file whose keys are all lakelore's. `in_words` suits one whose
keys include the names of tables, which have dots of their own.
"""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

KeyPath = tuple[str | int, ...]

# Two swapped letters in a word of four leave it this much alike.
_TYPO_LIKENESS = 0.75


class Problem:
    def __init__(self, path: KeyPath, cause: str) -> None:
        self.path, self.cause = path, cause

    def dotted(self) -> str:
        return f"{_dotted(self.path)}: {self.cause}"

    def in_words(self) -> str:
        steps = (f"entry {step + 1}" if isinstance(step, int) else step for step in self.path)
        return f"at {', '.join(steps) or 'the top'}: {self.cause}"


class UnknownKey(Problem):
    def __init__(self, path: KeyPath, key: str, known: Sequence[str], advice: str | None = None) -> None:
        listed = f"{key} is not known. {advice} The settings here are: {', '.join(known)}."
        super().__init__(path, listed if advice else not_known(key, known))
        self._key, self._known = key, known

    def dotted(self) -> str:
        return f"{_dotted((*self.path, self._key))}: unknown key. {_remedy(self._key, self._known)}"


class MissingKey(Problem):
    def __init__(self, path: KeyPath, key: str) -> None:
        super().__init__(path, f"{key} is missing. Add it.")
        self._key = key

    def dotted(self) -> str:
        return f"{_dotted((*self.path, self._key))}: it is missing. Add it."


def not_known(word: str, known: Sequence[str]) -> str:
    return f"{word} is not known. {_remedy(word, known)}"


def misspelt(word: str, known: Iterable[str]) -> str | None:
    """Returns the name that the word is most likely a slip for, if any is as close as a typo would leave it."""
    names = {name.lower(): name for name in known}
    return next((names[near] for near in get_close_matches(word.strip().lower(), names, 1, _TYPO_LIKENESS)), None)


def nearest(word: str, known: Iterable[str]) -> str:
    """Returns a sentence to add to a message, with a space before it, or nothing."""
    names = {name.lower(): name for name in known}
    return "".join(f" Did you mean {names[near]}?" for near in get_close_matches(word.lower(), names, 1))


def _remedy(word: str, known: Sequence[str]) -> str:
    return f"{nearest(word, known)} Choose from: {', '.join(known)}.".lstrip()


def _dotted(path: KeyPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".") or "the top level"
