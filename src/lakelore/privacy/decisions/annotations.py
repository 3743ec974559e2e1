"""What the fields of annotations hold."""

from lakelore.model import annotations
from lakelore.privacy.decisions.content import ADMITTED, COMMENT, METADATA, RECORDS, TAGS, Decisions

DECISIONS: Decisions = {
    annotations.Annotations: {
        METADATA: "format_version personal",
        RECORDS: "glossary unmatched",
        ADMITTED: "contracts",
    },
    annotations.Annotation: {
        METADATA: "owners tags terms deprecated personal",
        COMMENT: "description deprecation_note",
        RECORDS: "links",
    },
    annotations.TableAnnotation: {
        METADATA: "primary_key unique_keys origins",
        RECORDS: "columns foreign_keys contracts",
    },
    annotations.Link: {COMMENT: "url title"},
    annotations.ContractUse: {METADATA: "name columns owner"},
    annotations.OwnMetadata: {
        METADATA: "owner primary_key inputs",
        COMMENT: "description",
        RECORDS: "foreign_keys columns",
    },
    annotations.OwnColumn: {COMMENT: "description", TAGS: "tags"},
    annotations.Term: {METADATA: "name synonyms", COMMENT: "description"},
    annotations.Unmatched: {METADATA: "origin", COMMENT: "name reason"},
}
