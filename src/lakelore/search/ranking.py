"""The numbers by which matches are ranked. The pages are given the same ones."""

from typing import NamedTuple

from lakelore.model.record import Record


class WordScores(NamedTuple):
    """What a word earns in one field, by how well it matches there. Zero is no match."""

    inside: float
    start: float
    stem: float
    exact: float


class Ranking(Record, frozen=True):
    """A word scores by where it is found, and not by how rare it is: a lake's central table has its commonest word."""

    name: WordScores = WordScores(2, 4, 8, 8.25)
    values: WordScores = WordScores(1, 1.5, 5, 5.25)
    notes: WordScores = WordScores(0, 1, 3, 3.25)
    """The description and the labels."""
    parent: WordScores = WordScores(0, 1, 4, 4.25)
    whole_name: float = 16
    table: float = 0.5
    rephrased: float = 0.9
    """The factor for a query with a synonym, or with its words joined."""
    max_words: int = 16
    max_phrasings: int = 8
    shortest_part: int = 3
    shortest_typo: int = 4
    shortest_two_typos: int = 8
    stop_words: tuple[str, ...] = (
        *("a", "an", "and", "are", "as", "at", "be", "by", "for", "from", "how", "in", "is", "it", "of", "on", "or"),
        *("per", "that", "the", "this", "to", "was", "what", "where", "which", "who", "with"),
    )
    """Left out when nothing has every word."""


RANKING = Ranking()
