"""A table's loads as its page draws them."""

from typing import NamedTuple

from lakelore.model.loads import Load, Rule


class Series(NamedTuple):
    """One figure of one column, load by load."""

    column: str
    rule: Rule
    """`old` stands for the rules on old and future dates. Its figure is the days from the rows' date to the write."""
    subject: str | None
    """The value or the trait whose share this is."""
    values: list[float | None]
    """None for a load that lacks the figure, or is of another mode than most."""
    usual: tuple[float, float] | None
    """The range of the earlier loads with which the last one was compared."""
    unusual: list[int]
    """The positions of the loads in which a rule found it unusual."""


class Timeline(NamedTuple):
    loads: tuple[Load, ...]
    series: list[Series]
