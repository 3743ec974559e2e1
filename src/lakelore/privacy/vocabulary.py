"""Reads a name as the concepts that its words stand for. The words themselves are data, in `words/`."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

FOLDER = os.path.join(os.path.dirname(__file__), "words")

# What a column holds.
PERSONAL = frozenset(
    ("own_name", "login", "email", "phone", "document", "device", "secret", "birth", "pay", "special", "address")
)
CONCEPTS = PERSONAL | {
    "coordinate",
    "weak",  # Personal only as a name's main word: `mobile`, but not `mobile_app`.
    "trait",  # Personal only when said of people: `gender`, `weight`.
    "postal",  # Also personal beside a personal address.
    "role",  # A column of this name holds people.
    "person",  # People, but a column of this name may hold something else: `client`, `agent`.
    "by",
    "name",
    "name_part",
    # What a table holds, if not people.
    "place",
    "thing",
    # What is said about a value.
    "key",
    "code",
    "number",
    "kind",
    "count",
    "amount",
    "about",
    "prefix",
    "time",
    "record_time",
    "version",
    "qualifier",  # Leaves the meaning as it is.
    "filler",
    "ordinary",  # Looks like a personal word, and is none.
}
# These are looked for in values and tags, not in names.
WORD_LISTS = {"title", "honorific", "not_a_person", "special_value", "tag", "tag_level", "harmless_level", "false"}

_FOUND_IN_COMPOUNDS = PERSONAL | {
    "coordinate",
    "role",
    "kind",
    "count",
    "amount",
    "record_time",
    "version",
    "thing",
    "ordinary",
}
_MIN_STEM = 5
_MIN_INNER_STEM = 7
_MAX_COMPOUND = 48
_SHORT_PARTS = ("id", "ip", "no", "nr", "nm", "dt", "ts", "cc", "sv", "by", "of", "de", "di")
_JOINTS = ("", "s", "n", "en", "e")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


class Term(NamedTuple):
    """A word or a phrase."""

    text: str
    concepts: frozenset[str]
    leads: bool = False
    """Whether its language puts the main word first."""

    def means(self, *concepts: str) -> bool:
        return not self.concepts.isdisjoint(concepts)


class _Vocabulary:
    def __init__(self) -> None:
        self.concepts: dict[str, set[str]] = defaultdict(set)
        self.phrases: dict[tuple[str, str], set[str]] = defaultdict(set)
        self.lists: dict[str, set[str]] = defaultdict(set)
        self.leading: set[str] = set()
        self.stems: set[str] = set()
        """The words that are recognised within a compound whose other part is unknown."""

    def add(self, text: str) -> None:
        sections = re.split(r"\[(\w+)\]", re.sub("#.*", "", text))
        for concept, listed in zip(sections[1::2], sections[2::2], strict=True):
            entries = folded(listed).split()
            if "ä" in listed or "ö" in listed or "ü" in listed:
                entries += folded(listed.translate(_UMLAUTS)).split()
            if concept in WORD_LISTS:
                self.lists[concept].update(entries)
                continue
            if "head_first" in sections:
                self.leading.update(entries)
            for entry in entries:
                first, _, second = entry.partition("+")
                if second:
                    self.phrases[first, second].add(concept)
                    self.concepts.setdefault(first, set())
                    self.concepts.setdefault(second, set())
                    continue
                self.concepts[entry.removesuffix(".")].add(concept)
                if concept in _FOUND_IN_COMPOUNDS:
                    self.stems.add(entry)


@cache
def _vocabulary() -> _Vocabulary:
    vocabulary = _Vocabulary()
    for name in sorted(name for name in os.listdir(FOLDER) if name.endswith(".txt")):
        with open(os.path.join(FOLDER, name), encoding="utf-8") as file:
            vocabulary.add(file.read())
    return vocabulary


def word_list(name: str) -> set[str]:
    return _vocabulary().lists[name]


def folded(text: str) -> str:
    """Returns the text without accents."""
    if text.isascii():
        return text
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.replace("ß", "ss")))


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """Returns a name's words in lower case, however they were joined. Digits only separate words."""
    name = re.sub(r"(?i)ipv[46]", "_ipv_", name)
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))


@lru_cache(maxsize=4096)
def terms_of(name: str) -> tuple[Term, ...]:
    """Returns a name's terms, with its compounds split and its phrases joined."""
    terms = [_term(part) for word in words_of(folded(name)) for part in _parts(word)]
    while joined := next(_with_a_phrase(terms), None):
        terms = joined
    return tuple(terms)


def concepts_of(terms: Iterable[Term]) -> set[str]:
    return {concept for term in terms for concept in term.concepts}


def heads_of(terms: tuple[Term, ...]) -> list[Term]:
    """Returns what may be a name's main term: the last that says something, and the first if its language leads."""
    telling = [term for term in terms if not is_padding(term)]
    return telling[-1:] + [term for term in telling[:1] if term.leads]


def is_padding(term: Term) -> bool:
    """A letter or two of no meaning are a table's prefix, as in `c_name`."""
    return term.means("qualifier", "filler", "number") or (not term.concepts and len(term.text) <= 2)


def _term(word: str) -> Term:
    vocabulary = _vocabulary()
    return Term(word, frozenset(vocabulary.concepts.get(word, ())), word in vocabulary.leading)


def _with_a_phrase(terms: list[Term]) -> Iterator[list[Term]]:
    """Yields the terms with two of them joined. Only padding may lie between the two."""
    phrases, leading = _vocabulary().phrases, _vocabulary().leading
    spellings = [(term.text, *(f"@{concept}" for concept in term.concepts)) for term in terms]
    # Words that are spelt out go first, so that `product_family_name` is the name of a product's family.
    for depth in (1, None):
        for start in range(len(terms)):
            for end in range(start + 1, min(start + 4, len(terms))):
                pairs = [(a, b) for a in spellings[start][:depth] for b in spellings[end][:depth]]
                if found := [pair for a, b in pairs for pair in ((a, b), (b, a)) if pair in phrases]:
                    concepts = frozenset(concept for pair in found for concept in phrases[pair])
                    phrase = Term(f"{terms[start].text}+{terms[end].text}", concepts, "+".join(found[0]) in leading)
                    yield [*terms[:start], phrase, *terms[end + 1 :]]
                if not is_padding(terms[end]):
                    break


def _singular(word: str) -> str | None:
    """Returns the word as the vocabulary lists it."""
    known = _vocabulary().concepts
    if word in known:
        return word
    for ending, stem_ending, shortest in (("s", "", 3), ("ies", "y", 4), ("es", "", 4), ("n", "", 5), ("en", "", 5)):
        if word.endswith(ending) and (stem := word[: -len(ending)] + stem_ending) in known and len(stem) >= shortest:
            return stem
    return None


@lru_cache(maxsize=4096)
def _parts(word: str) -> tuple[str, ...]:
    """Splits a compound, as German and Dutch write them and as `CUSTOMEREMAIL` does."""
    if len(word) > _MAX_COMPOUND:
        return (word,)
    if whole := _known_parts(word):
        return whole
    stems = _vocabulary().stems
    for size in range(len(word) - 1, _MIN_STEM - 1, -1):
        if (end := _singular(word[-size:])) and end in stems:
            return (*_parts(word[:-size]), end)
        for start in range(len(word) - size - 2 if size >= _MIN_INNER_STEM else min(1, len(word) - size - 2)):
            if (stem := word[start : start + size]) in stems:
                return (*(_parts(word[:start]) if start else ()), stem, *_parts(word[start + size :]))
    if len(after_prefix := _known_parts(word[1:]) or ()) > 1:
        return (word[0], *after_prefix)
    return (word[:-3], "key") if word.endswith("key") and len(word) > 6 else (word,)


@lru_cache(maxsize=4096)
def _known_parts(word: str) -> tuple[str, ...] | None:
    """Returns the known words that make up all of a word. Most short ones would fit by chance."""
    if single := _singular(word):
        return (single,)
    known = _vocabulary().concepts
    for size in range(len(word) - 2, 1, -1):
        if (first := word[:size]) in known and (size > 2 or first in _SHORT_PARTS):
            for joint in _JOINTS:
                rest = word[size + len(joint) :]
                is_word = len(rest) > 2 or (not joint and rest in _SHORT_PARTS)
                if is_word and word.startswith(joint, size) and (others := _known_parts(rest)):
                    return (first, *others)
    return None
