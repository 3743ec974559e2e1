"""What `search` prints."""

from lakelore.model.search import Match, Matches
from lakelore.render.terminal.text_report import Block, TextReport
from lakelore.render.wording.figures import count, shortened

_LONGEST_NOTE = 160


def search_report(found: Matches) -> TextReport:
    if not found.matches:
        return TextReport(f"Nothing matches {found.query}.", [])
    rows = [(match.kind, match.name, match.column or "", _note(match)) for match in found.matches]
    notes = [] if found.has_every_word else ["Nothing has every word. These have some of them."]
    if found.total > len(rows):
        notes.append(f"These are the best {len(rows)}. Add a word to narrow them down.")
    title = f"{count(found.total)} {'match' if found.total == 1 else 'matches'} for {found.corrected or found.query}"
    return TextReport(title, [Block("", rows, ("Kind", "Name", "Column", "About"))], notes)


def _note(match: Match) -> str:
    values = ", ".join(repr(shortened(value, 60)) for value in match.values)
    parts = (
        "deprecated" if match.deprecated else "",
        match.error and f"could not be read: {match.error}",
        shortened(match.type or "", 40),
        values and f"has {values}",
        *match.labels,
        " ".join((match.description or "").split()),
    )
    return shortened("; ".join(filter(None, parts)), _LONGEST_NOTE)
