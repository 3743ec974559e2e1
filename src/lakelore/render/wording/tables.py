"""The wording about tables that HTML and Markdown share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import msgspec

from lakelore.model.commits import Commit, Freshness
from lakelore.model.documents import CatalogEntry, TableDoc
from lakelore.model.keys import ForeignKey, Links, PrimaryKeyCheck
from lakelore.model.profiles import Profile
from lakelore.model.schema import Column, column_paths
from lakelore.model.statistics import ColumnProfile, TableProfile, TopValue
from lakelore.render.wording.figures import UNKNOWN, count, counted, duration, moment, share


def grouped(entries: Iterable[CatalogEntry]) -> list[tuple[str, list[CatalogEntry]]]:
    ordered = sorted(entries, key=lambda entry: (entry.group, entry.fully_qualified_name))
    return [(group, list(members)) for group, members in groupby(ordered, key=lambda entry: entry.group)]


def profiled_columns(doc: TableDoc | Profile) -> Iterator[tuple[Column, ColumnProfile]]:
    """Pairs each column with its profile. A struct's fields follow the struct."""
    return zip((path[-1] for path in column_paths(doc.columns)), doc.table_profile.column_profile, strict=True)


def column_note(column: Column) -> str:
    """Returns the description and the tags, such as "Heart rate (unit: bpm)"."""
    if not column.tags:
        return column.description or ""
    tags = ", ".join(
        f"tag: {key}" if value is True else f"{key}: {as_text(value)}" for key, value in column.tags.items()
    )
    return f"{column.description} ({tags})" if column.description else tags


def as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def common_values(profile: ColumnProfile) -> list[TopValue]:
    """Returns the top values, unless they are only chance repeats among numbers or times."""
    top = profile.top_values or []
    notable = top and top[0].count > 1 and top[0].count * 100 >= (profile.values_count or 0)
    return top if notable or profile.top is not None else []


def withheld_columns(profiles: Iterable[ColumnProfile]) -> dict[str, list[str]]:
    """Returns the names of the withheld columns, by reason."""
    reasons: dict[str, list[str]] = {}
    for profile in profiles:
        if profile.withheld:
            reasons.setdefault(profile.withheld, []).append(profile.name)
    return reasons


def sample_notice(profile: TableProfile) -> str | None:
    if profile.sampled_rows is None:
        return None
    return f"Sampled: these figures describe {profile.sampled_rows:,} of the table's {count(profile.row_count)} rows."


def out_of_date_notice(doc: TableDoc) -> str | None:
    if not (mark := doc.out_of_date):
        return None
    since, profiled = moment(mark.since), moment(doc.table_profile.timestamp)
    return f"Out of date since {since}: the table could not be read, and is shown as of {profiled}. {mark.cause}"


def provenance(doc: TableDoc) -> list[tuple[str, str]]:
    """Returns the facts that only some sources provide, such as the owner."""
    keys = [f"{', '.join(key.columns)} to {key.parent_table}" for key in doc.declared_foreign_keys]
    facts = (
        ("Kind", (doc.object_type or "").lower().replace("_", " ")),
        ("Owner", doc.owner),
        ("Declared primary key", ", ".join(doc.declared_primary_key)),
        ("Declared foreign keys", "; ".join(keys)),
        ("Metadata file", doc.metadata_file),
    )
    return [(label, value) for label, value in facts if value]


def joins_of(links: Links) -> list[ForeignKey]:
    """Returns a table's own foreign keys, and then those of other tables to it."""
    return [*links.outgoing, *(key for key in links.incoming if key.table != key.parent_table)]


def key_label(table: str, columns: Sequence[str]) -> str:
    return f"{table}.{columns[0]}" if len(columns) == 1 else f"{table}.({', '.join(columns)})"


def overlap_text(key: ForeignKey) -> str:
    if key.overlap is None:
        return UNKNOWN
    return share(key.overlap, 1) + ("" if key.sampled_rows is None else " (sampled)")


def join_facts(key: ForeignKey) -> str:
    facts = [key.cardinality, "declared" if key.declared else "inferred"]
    if key.overlap is not None:
        facts += [f"overlap {overlap_text(key)}", counted(key.orphan_count, "orphan") if key.orphan_count else None]
    return ", ".join(filter(None, facts))


def column_pairs(key: ForeignKey) -> str:
    pairs = zip(key.columns, key.parent_columns, strict=True)
    return ", ".join(ours if ours == theirs else f"{ours} → {theirs}" for ours, theirs in pairs)


def edge_remark(key: ForeignKey) -> str:
    overlap = "not measured" if key.overlap is None else f"{overlap_text(key)} overlap"
    return f"{key.cardinality} · {overlap}" if key.cardinality else overlap


def key_verdict(check: PrimaryKeyCheck) -> str:
    if not check.declared:
        return check.reason
    if check.duplicate_rows is None:
        return "It is declared; the rows were not read."
    faults = (
        (check.duplicate_rows, "row repeats it", "rows repeat it"),
        (check.null_rows, "row has a null in it", "rows have a null in it"),
    )
    broken = " and ".join(f"{rows:,} {one if rows == 1 else several}" for rows, one, several in faults if rows)
    return f"It is declared, but {broken}." if broken else "It is declared, and the data bears it out."


def rhythm(fresh: Freshness) -> str:
    if fresh.typical_interval_seconds is None:
        return "written once"
    return f"usually {duration(fresh.typical_interval_seconds)} between writes"


def commit_details(commit: Commit) -> str:
    details = [f"{key}: {as_text(value)}" for key, value in commit.parameters.items() if value not in ("", "[]", "{}")]
    return "; ".join([commit.description, *details] if commit.description else details)


def commit_rows(commit: Commit) -> str:
    """Returns text such as "120 inserted, 3 deleted"."""
    stated = {kind: rows for kind, rows in (commit.rows or {}).items() if rows is not None}
    changed = ", ".join(f"{rows:,} {kind}" for kind, rows in stated.items() if rows)
    return changed or ("not stated" if commit.data_change and not stated else "none")
