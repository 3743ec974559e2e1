"""Splits texts into words, and tells which words of a catalog a typed one stands for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from tantivy import Document, Filter, Index, Query, SchemaBuilder, Searcher, TextAnalyzerBuilder, Tokenizer

from lakelore.lazy import lazy
from lakelore.search.ranking import RANKING

Words = tuple[str, ...]

_CAMEL_HUMP = re.compile(r"(?=[A-Z])(?:(?<=[a-z\d])|(?<=[A-Z])(?=.[a-z]{2}))")
_ACCENT = re.compile("[\u0300-\u036f]")
# Numbers and codes have no plurals, and another digit is no typo.
_CODE = re.compile(r"^\d|\d\d|.{40}")
_MOST_SPLITS, _LONGEST_SPLIT = 8, 100


def _analyzer() -> TextAnalyzerBuilder:
    return TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase()).filter(Filter.ascii_fold())


SPELLINGS = _analyzer().build()
_STEMS = _analyzer().filter(Filter.stemmer("english")).build()
_DICTIONARY = (
    SchemaBuilder()
    .add_text_field("word", stored=True, tokenizer_name="raw")
    .add_text_field("stem", tokenizer_name="raw")
    .build()
)


def spaced(text: str) -> str:
    """Parts camelCase. Also removes the accents that tantivy keeps: those of other scripts, and combining ones."""
    parted = text if text[1:].islower() else _CAMEL_HUMP.sub(" ", text)
    if parted.isascii():
        return parted
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", parted))).casefold()


def words_of(text: str) -> Words:
    return tuple(SPELLINGS.analyze(spaced(text)))


def stems_of(*texts: str) -> Words:
    """The texts must be `spaced`, or be words."""
    return tuple(_STEMS.analyze(" ".join(texts)))


class WordMatches(NamedTuple):
    """The words of the catalog that match a typed one, in the order of `WordScores`."""

    inside: list[str]
    start: list[str]
    stem: list[str]
    exact: list[str]


class Vocabulary:
    def __init__(self, uses: Mapping[str, int]) -> None:
        """`uses` has every word of the catalog, with the number of entries that have it."""
        self._uses, self._all_words = uses, " ".join(("", *uses))
        self._by_stem: defaultdict[str, list[str]] = defaultdict(list)
        words = [word for word in uses if not _CODE.search(word)]
        for word, stem in zip(words, stems_of(*words), strict=True):
            self._by_stem[stem].append(word)

    def matches(self, word: str) -> WordMatches:
        same_stem = self._by_stem.get(stems_of(word)[0], [])
        if not is_searched_within_words(word):
            return WordMatches([], [], same_stem, [word])
        inside = [other for other in self._uses if word in other]
        # Chinese, Japanese and Thai have no spaces, so a word may start anywhere.
        start = [other for other in inside if other.startswith(word)] if word.isascii() else inside
        return WordMatches(inside, start, same_stem, [word])

    def has_part(self, word: str) -> bool:
        return _without_ending(word) in self._all_words

    def splits(self, word: str) -> list[Words]:
        """Returns the runs of words that spell this one, as `unit price` does `unitprices`, up to its ending."""

        @cache
        def splits_of(rest: str) -> list[Words]:
            firsts = [rest[:end] for end in range(len(rest) - 1, 0, -1) if rest[:end] in self._uses]
            longer = [(first, *others) for first in firsts for others in splits_of(rest.removeprefix(first))]
            whole: list[Words] = [(rest,)] if f" {rest}" in self._all_words else []
            return whole + sorted(longer, key=len)[:_MOST_SPLITS]

        if not is_searched_within_words(word) or len(word) > _LONGEST_SPLIT:
            return []
        return [split for split in splits_of(_without_ending(word)) if len(split) > 1]

    def nearest(self, word: str) -> str:
        """Returns the nearest word of the catalog, or else this one."""

        def likelihood(other: str) -> tuple[bool, bool, int]:
            # Letters are often swapped, and the first is seldom wrong.
            return sorted(other) == sorted(word), other[0] == word[0], self._uses[other]

        if len(word) < RANKING.shortest_typo or _CODE.search(word):
            return word
        for edits in (1, 2) if len(word) >= RANKING.shortest_two_typos else (1,):
            for field, text in (("word", word), ("stem", stems_of(word)[0])):
                found = self._dictionary.search(Query.fuzzy_term_query(_DICTIONARY, field, text, edits), 100)
                if near := [str(self._dictionary.doc(address).get_first("word")) for _, address in found.hits]:
                    return max(near, key=likelihood)
        return word

    @lazy
    def _dictionary(self) -> Searcher:
        documents = (Document(word=word, stem=stem) for stem, words in self._by_stem.items() for word in words)
        return searcher_of(Index(_DICTIONARY), documents)


def is_searched_within_words(word: str) -> bool:
    return len(word) >= RANKING.shortest_part or not word.isascii()


def searcher_of(index: Index, documents: Iterable[Document]) -> Searcher:
    # One thread keeps the documents' order, which breaks ties.
    with index.writer(num_threads=1) as writer:
        for document in documents:
            writer.add_document(document)
    index.reload()
    return index.searcher()


def _without_ending(word: str) -> str:
    """A stem may end in a letter that its word lacks there, as `countri` does."""
    stem = stems_of(word)[0]
    return stem if word.startswith(stem) else word[: len(stem) - 1]
