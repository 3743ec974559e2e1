"""What `lakelore.yaml` says about tables and about the team's words."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import asdict

from lakelore.annotations.names import TableNames, Warn
from lakelore.annotations.statements import Statement, is_personal_mark
from lakelore.config.annotations import AnnotationSettings, LinkSettings, TermSettings
from lakelore.config.problems import nearest
from lakelore.config.section import BOOLEANS
from lakelore.config.settings import ColumnSettings, TableSettings
from lakelore.model.annotations import Annotation, Link, TableAnnotation, Term
from lakelore.model.documents import ColumnRule
from lakelore.sources.folders.globs import is_glob

Sections = Iterable[tuple[str, TableSettings]]


def glossary_of(entries: Mapping[str, str | TermSettings]) -> tuple[Term, ...]:
    given = (
        (name, TermSettings(description=each) if isinstance(each, str) else each) for name, each in entries.items()
    )
    return tuple(Term(name.strip(), _text(each.description), tuple(each.synonyms)) for name, each in given)


def settings_statements(
    sections: Sections, names: TableNames, glossary: Iterable[Term], warn: Warn
) -> Iterator[Statement]:
    """`sections` has the weakest first."""
    terms = {word.lower(): term.name for term in glossary for word in term.synonyms}
    terms |= {term.name.lower(): term.name for term in glossary}

    def known_terms(words: Iterable[str]) -> Iterator[str]:
        for word in words:
            if word.lower() in terms:
                yield terms[word.lower()]
            else:
                warn(f"The glossary has no term {word}.{nearest(word, terms.values())}")

    def annotation(said: AnnotationSettings, can_be_marked: bool) -> Annotation:
        note = _text(said.deprecated)
        return Annotation(
            description=_text(said.description),
            owners=tuple(filter(None, map(_text, said.owner))),
            tags=tuple(said.tags),
            links=tuple(_links(said)),
            terms=tuple(known_terms(said.terms)),
            deprecated=None if note is None else BOOLEANS.get(note.lower(), True),
            deprecation_note=None if note is None or note.lower() in BOOLEANS else note,
            personal=(can_be_marked and _is_mark(said)) or None,
        )

    for key, section in sections:
        if section.has_annotations:
            columns = {name: annotation(each, True) for name, each in _globs_first(section) if each.has_annotations}
            whole = TableAnnotation(**asdict(annotation(section, False)), columns=columns)
            yield Statement("settings", key, names.matching(key), whole)


def rules_of(section: TableSettings) -> Iterator[ColumnRule]:
    """Yields the weakest first. The table's own `values` is no rule, but its policy."""
    if section.personal is not None:
        yield ColumnRule("*", section.personal)
    for name, column in _globs_first(section):
        if column.is_on_privacy:
            yield ColumnRule(name, column.personal, column.values)


def marked_columns(section: TableSettings) -> list[str]:
    """Returns the columns that a tag or a description calls personal."""
    return [name for name, said in section.columns.items() if said.has_annotations and _is_mark(said)]


def _globs_first(section: TableSettings) -> list[tuple[str, ColumnSettings]]:
    """A column's own entry comes later, and so wins."""
    return sorted(section.columns.items(), key=lambda item: not is_glob(item[0]))


def _is_mark(said: AnnotationSettings) -> bool:
    return is_personal_mark(_text(said.description), dict.fromkeys(said.tags, True))


def _links(said: AnnotationSettings) -> Iterator[Link]:
    if isinstance(said.links, dict):
        return (Link(url, title) for title, url in said.links.items())
    return (Link(each.url, each.title) if isinstance(each, LinkSettings) else Link(each) for each in said.links)


def _text(written: str | None) -> str | None:
    return (written or "").strip() or None
