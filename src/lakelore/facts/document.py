"""Everything the catalog says about one table."""

from datetime import UTC, datetime

from msgspec.structs import replace

from lakelore.engines.engine import Engine
from lakelore.facts.profiling import Observer, measure_table
from lakelore.model.documents import ColumnRule, Extension, Scan, ScanOptions, TableDoc
from lakelore.model.record import iso_time
from lakelore.privacy.gate import Gate
from lakelore.sources.table import Table
from lakelore.stats.freshness import freshness
from lakelore.stats.periods import as_of
from lakelore.version import __version__


def read_document(
    table: Table, name: str, qualified_name: str, scan: Scan, engine: Engine, observe: Observer | None
) -> TableDoc:
    """Returns a document without the figures that depend on the current time. `with_current_ages` adds those."""
    # Imported here so that a run that finds nothing changed loads no engine.
    from lakelore.facts.libraries import libraries_for
    from lakelore.facts.samples import read_samples
    from lakelore.sources.columns import columns_of

    options, now = scan.options, datetime.now(UTC)
    commits = table.read_history(options.history_limit or None)
    snapshot = table.read_snapshot()
    columns = columns_of(snapshot)
    profile = measure_table(table, name, columns, options, engine, now, observe)
    gate = Gate.of_table(options, name, columns)
    shown = 0 if snapshot.unreadable else options.sample_data_count
    samples = read_samples(table, columns, profile.column_profile, shown, gate)
    modified = snapshot.modified_at if table.commit_count is None else None
    doc = TableDoc(
        name=name,
        fully_qualified_name=qualified_name,
        uri=table.uri,
        updated_at=iso_time(now),
        description=snapshot.description,
        format=table.format,
        version=table.version,
        size_bytes=snapshot.size_bytes,
        file_count=snapshot.file_count,
        object_type=snapshot.object_type,
        owner=snapshot.owner,
        metadata_file=snapshot.metadata_file,
        declared_primary_key=list(snapshot.primary_key),
        declared_foreign_keys=list(snapshot.foreign_keys),
        columns=columns,
        table_profile=profile,
        sample_data=samples,
        extension=Extension(commits) if commits else None,
        partition_columns=list(snapshot.partition_columns),
        commit_count=table.commit_count,
        freshness=None,
        files_modified_at=iso_time(min(modified, now)) if modified else None,
        notes=tuple(snapshot.notes),
        libraries=libraries_for(table, profile),
        scan=scan,
    )
    return gate.admit(doc)


def held_to_policy(doc: TableDoc, options: ScanOptions) -> TableDoc:
    """Returns a stored document, whose table cannot be read now, with only what today's rules and options show."""
    stored = doc.scan.options
    has_same_rules = (doc.scan.lakelore_version, stored.column_rules) == (__version__, options.column_rules)
    gate = Gate.of_table(options, doc.name, doc.columns)
    if has_same_rules and not gate.is_stricter_than(stored.values):
        if options.sample_data_count >= stored.sample_data_count:
            return doc
        return replace(doc, sample_data=None, scan=replace(doc.scan, options=replace(stored, sample_data_count=0)))
    profiles = list(map(gate.counts_of, doc.table_profile.column_profile))
    # No run asks for these options, so the document is never taken for a current one.
    scan = replace(doc.scan, options=replace(stored, values="none", column_rules=(ColumnRule("*", values="none"),)))
    table_profile = replace(doc.table_profile, column_profile=profiles)
    return gate.admit(replace(doc, table_profile=table_profile, sample_data=None, scan=scan))


def with_current_ages(doc: TableDoc, now: datetime) -> TableDoc:
    """Recomputes what depends on the current time: ages, and the day and month in progress."""
    profiles = [as_of(profile, now, doc.scan.options.timezone) for profile in doc.table_profile.column_profile]
    fresh = freshness(doc.commits, now)
    return replace(
        doc,
        table_profile=replace(doc.table_profile, column_profile=profiles),
        freshness=Gate().admit(fresh) if fresh else None,
    )
