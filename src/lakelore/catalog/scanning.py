"""Reads one table for the catalog, in whichever process it has been given to."""

from functools import partial

from msgspec.structs import replace

from lakelore.engines.workers import Workers
from lakelore.facts.document import read_document
from lakelore.model.documents import Scan, TableDoc
from lakelore.relations.known_values import KnownValues
from lakelore.relations.profiled_table import ProfiledTable
from lakelore.sources.table import Table


def scan_table(
    name: str, qualified_name: str, scan: Scan, table: Table, workers: Workers
) -> tuple[TableDoc, KnownValues]:
    known = KnownValues(workers)
    observe = partial(known.offer, qualified_name) if scan.options.relations else None
    doc = read_document(table, name, qualified_name, scan, workers, observe)
    if scan.options.relations:
        from lakelore.relations.primary import find_primary_key

        doc = replace(doc, found_primary_key=find_primary_key(subject_of(doc, table), workers))
    return doc, known


def subject_of(doc: TableDoc, table: Table) -> ProfiledTable:
    keys = (doc.found_primary_key, doc.declared_primary_key, doc.declared_foreign_keys)
    return ProfiledTable(
        doc.fully_qualified_name, doc.name, doc.scan.snapshot, table, doc.columns, doc.table_profile, *keys
    )
