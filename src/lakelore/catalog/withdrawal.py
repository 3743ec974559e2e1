"""Takes out of a catalog what a stricter run withholds, before that run reads a table. It may never finish."""

from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from lakelore.catalog.roster import Roster
from lakelore.catalog.table_options import TableOptions
from lakelore.catalog.writer import CatalogWriter, files_for
from lakelore.facts.document import held_to_policy
from lakelore.model.checks import Finding, Findings
from lakelore.model.documents import Catalog, ScanOptions, TableDoc
from lakelore.model.record import to_json
from lakelore.monitoring.findings import stored_findings
from lakelore.monitoring.judging import LakeState
from lakelore.monitoring.loads.store import LoadStore
from lakelore.output.built_files import digest
from lakelore.output.catalog_files import ANNOTATIONS, DBT_TRACES, read_trends
from lakelore.output.finding_files import FINDINGS
from lakelore.output.folder import OutputFolder
from lakelore.privacy.gate import Gate


class WithdrawingWriter(CatalogWriter):
    """The run itself still gets each document as it was, since its checks compare the new rows with that."""

    def __init__(self, folder: OutputFolder, reuses: bool) -> None:
        super().__init__(folder, reuses)
        self._as_they_were: dict[str, TableDoc] = {}

    def read_doc(self, doc_path: str) -> TableDoc | None:
        return self._as_they_were.pop(doc_path, None) or super().read_doc(doc_path)

    def withdraw(self, earlier: Catalog, roster: Roster, options: TableOptions) -> None:
        """Removes the tables that are now left out, and the values of those whose policy has changed."""
        by_name = {table.qualified_name: options.of(table) for table in roster.tables}
        policy = _policy_digest(options.usual, by_name)
        is_same_policy, self.built.policy = earlier.complete and self.built.policy == policy, policy
        kept = {entry.doc_path: by_name[name] for name, entry in roster.earlier.items() if name in by_name}
        leaves_out = len(kept) < len(roster.earlier)
        if is_same_policy and not leaves_out:
            return
        read = zip(kept, self.folder.read_each(self.read_doc, kept), strict=True)
        stored = {path: doc for path, doc in read if doc}
        held = {path: held_to_policy(doc, kept[path]) for path, doc in stored.items()}
        withdrawn = {path: doc for path, doc in stored.items() if held[path] is not doc}
        if not withdrawn and not leaves_out:
            return
        # Validate first: locking creates a file.
        self.folder.check(files_for(roster.doc_paths[name] for name in by_name))
        entries = [Gate(kept[e.doc_path].values).admit(e) for e in earlier.tables if e.doc_path in held]
        catalog = replace(earlier, complete=False, tables=entries, failures=[], skipped=())
        _rewrite(self.folder, Gate(options.usual.values).admit(catalog), held, withdrawn, kept)
        self._as_they_were = withdrawn


def _policy_digest(usual: ScanOptions, by_name: Mapping[str, ScanOptions]) -> str:
    """A table with the usual options is not in it, so that a new table is no new policy."""
    return digest(usual, {name: options for name, options in by_name.items() if options != usual})


def _rewrite(
    folder: OutputFolder,
    catalog: Catalog,
    docs: Mapping[str, TableDoc],
    withdrawn: Mapping[str, TableDoc],
    options: Mapping[str, ScanOptions],
) -> None:
    """The mappings are by path. Lineage and the contracts' results may quote values, so they wait for the run's end."""
    by_name = {doc.fully_qualified_name: doc for doc in docs.values()}
    unchanged = {doc.fully_qualified_name for path, doc in docs.items() if path not in withdrawn}
    trends = {name: trend for name, trend in read_trends(folder).items() if name in unchanged}
    writer = CatalogWriter(folder, reuses=True)
    with folder.locked():
        folder.claim([*files_for(docs), FINDINGS])
        loads = LoadStore(folder)
        for entry in (entry for entry in catalog.tables if entry.doc_path in withdrawn):
            path, doc = entry.doc_path, withdrawn[entry.doc_path]
            # The loads cannot be measured again, so they lose only what the new options forbid.
            loads.keep_unread(path, path, replace(doc, scan=replace(doc.scan, options=options[path])))
            writer.write_doc(entry, docs[path])
        writer.write_catalog(catalog)
        if findings := stored_findings(folder):
            findings = _without_details(findings, by_name, unchanged)
            folder.write(FINDINGS, to_json(findings))
        writer.prepare_site()
        state = LakeState(catalog, by_name, trends, writer.read_relations())
        writer.write_pages(state, findings, annotations=writer.read_annotations())
        writer.keep_only([*files_for(docs, with_relations=True), ANNOTATIONS, DBT_TRACES])


def _without_details(findings: Findings, tables: Collection[str], unchanged: Collection[str]) -> Findings:
    def held(listed: Iterable[Finding]) -> list[Finding]:
        return [
            each if each.table in unchanged else replace(each, message=_bare_message(each))
            for each in listed
            if each.table in tables or each.job
        ]

    return replace(findings, open=held(findings.open), past=held(findings.past))


def _bare_message(finding: Finding) -> str:
    if finding.kind in ("run", "table"):  # The cause follows a colon.
        return finding.message.partition(": ")[0].removesuffix(".") + "."
    return "The details are withheld until `generate` has finished."
