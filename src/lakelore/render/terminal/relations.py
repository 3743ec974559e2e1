"""A lake's keys as terminal text."""

from lakelore.model.keys import Relations
from lakelore.render.terminal.text_report import Block, TextReport
from lakelore.render.wording.figures import UNKNOWN, count, counted
from lakelore.render.wording.tables import key_label, key_verdict, overlap_text


def relations_report(relations: Relations) -> TextReport:
    primary = [
        (table, ", ".join(key), key_verdict(relations.primary_key_checks[table]))
        for table, key in relations.primary_keys.items()
    ]
    foreign = [
        (
            key_label(key.table, key.columns),
            key_label(key.parent_table, key.parent_columns),
            key.cardinality or UNKNOWN,
            overlap_text(key),
            count(key.orphan_count),
            key.reason.partition(";")[0],
        )
        for key in relations.foreign_keys
    ]
    overridden = [
        (
            key_label(item.table, item.columns),
            key_label(item.parent_table, item.parent_columns or ()) if item.parent_table else "primary key",
            item.reason,
        )
        for item in relations.overridden
    ]
    blocks = [
        Block("PRIMARY KEYS", primary, ("table", "columns", "why")),
        Block("FOREIGN KEYS", foreign, ("from", "to", "", "overlap", "orphans", "why"), right=(3, 4)),
        Block("OVERRIDDEN", overridden, ("columns", "found as", "why")),
    ]
    title = f"{counted(len(primary), 'primary key')}, {counted(len(foreign), 'foreign key')}"
    notes = [f"{table}: [error] {cause}" for table, cause in relations.unchecked.items()]
    return TextReport(title, [block for block in blocks if block.rows], notes)
