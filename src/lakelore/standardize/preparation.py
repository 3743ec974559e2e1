"""The first half of a run: everything that can be opened, planned and checked without reading a row."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import PurePath

import pyarrow as pa

from lakelore.model.documents import ValuesPolicy
from lakelore.model.schema import Column
from lakelore.model.statistics import ColumnProfile
from lakelore.model.tracking import ColumnSource
from lakelore.privacy.gate import Gate
from lakelore.sources.catalogs.spark import quoted
from lakelore.sources.table import SparkSession
from lakelore.standardize.checks import CheckQuery, check_queries
from lakelore.standardize.column_lineage import column_lineage
from lakelore.standardize.config.file import ConfigFile
from lakelore.standardize.engines.embedded import embedded_engine
from lakelore.standardize.engines.engine import SqlEngine
from lakelore.standardize.engines.spark import spark_engine
from lakelore.standardize.errors import (
    CopyToStandardizedDataProductError,
    FullRunNeededError,
    SourceColumnsAdditionError,
    SqlError,
    StandardizationError,
)
from lakelore.standardize.execution import Execution
from lakelore.standardize.increments import position_to_resume, refuse_other_columns, refuse_unfit_config
from lakelore.standardize.inputs import open_dependencies, open_references, refuse_overlap
from lakelore.standardize.loading import group_columns
from lakelore.standardize.personal import derived_personal_columns
from lakelore.standardize.personal_values import personal_profiles
from lakelore.standardize.plan import RAW, Step, plan
from lakelore.standardize.quarantine import QuarantineTable, sorting_columns
from lakelore.standardize.sql.file_names import FILE_METADATA, with_file_name_as
from lakelore.standardize.sql.parsing import tokenize
from lakelore.standardize.sql.references import STAGING, Reference, mentioned_names, references
from lakelore.standardize.sql.types import STRING, parse_type, type_name
from lakelore.standardize.state import Position, digest, last_product, last_run
from lakelore.standardize.tables.access import Input, Target
from lakelore.standardize.tables.lake_input import LakeInput
from lakelore.standardize.tables.staging import Staging
from lakelore.standardize.tables.storage import TableAccess
from lakelore.standardize.tables.text_input import TextInput
from lakelore.standardize.text.rewriting import with_wanted_forms
from lakelore.storage.dataset_names import dataset_name
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator
from lakelore.tracking.restrictions import restrictions_on

# How far back to look for the last run, where it only serves to tell which source columns are new.
_RECENT_COMMITS = 20


@dataclass(frozen=True)
class RunRequest:
    file: ConfigFile
    source: str
    target: str | None = None
    staging: str | None = None
    dry_run: bool = False
    preview: bool = False
    values: ValuesPolicy = "safe"
    store: PathOrUri | None = None
    full: bool = False


class Preparation:
    def __init__(self, request: RunRequest, spark: SparkSession, locator: Locator, cleanup: ExitStack) -> None:
        self.request, self.config = request, request.file.config
        config, settings = self.config, self.config.settings
        self.gate = Gate(request.values, config.data_product_name)
        after_engine = cleanup.enter_context(ExitStack())  # A cancelled query may write until its engine stops.
        staging = Staging(after_engine)
        self.engine: SqlEngine
        if spark is None:
            self.engine = cleanup.enter_context(embedded_engine(settings, staging.new_folder))
        else:
            self.engine = cleanup.enter_context(spark_engine(spark, settings))
        self.storage = TableAccess(self.engine, locator, staging)
        self._views: dict[Input, str] = {}
        self._open_target()
        needs_full = None
        try:
            self._resume()
        except FullRunNeededError as error:  # A mistake in the config comes first: a full run would not mend it.
            needs_full = error
        self._open_inputs(self.since)
        self._compare_dependencies()
        if self.changed_dependencies:  # The whole source is needed, and text files were opened only if they are new.
            self._open_inputs(None)
            self._compare_dependencies()
        self.restrictions = {table: restrictions_on(table.identity) for table in self.tables()}
        self._refuse_overlaps()
        refuse_unfit_config(config, self._plain_steps, self._inputs, group_columns(config, self.target))
        self._plan()
        described = {name.lower(): text for name, text in config.metadata.column_descriptions.items()}
        self.descriptions = {name: described[name.lower()] for name in self.schema.names if name.lower() in described}
        if self.target:
            self._refuse_unrelated(self.target)
            if needs_full:
                raise needs_full
            if not self.rebuilds:
                refuse_other_columns(self.target, self.schema)
            self.target.refuse_incompatible(self.schema, self.descriptions, "replace" if self.rebuilds else config.mode)

    def _open_target(self) -> None:
        request, config = self.request, self.config
        self.target = target = self.storage.target(request.target) if request.target else None
        self.quarantine = None
        if config.quarantine:
            self.quarantine = QuarantineTable(
                request.file.resolve(config.quarantine.location), self.storage, self.engine
            )
        depth = None if config.incremental or config.quarantine else _RECENT_COMMITS
        self.last = last_run(islice(target.read_commits(), depth)) if target else None
        self.rebuilds = request.full or config.mode == "replace" or not target or target.version is None
        self.since: Position | None = None

    def _resume(self) -> None:
        config, target = self.config, self.target
        if target and config.incremental and not self.rebuilds:
            self.rebuilds = not (self.last and self.last.state.position) and self._is_empty(target.as_input())
            self.since = None if self.rebuilds else position_to_resume(config, self.last)

    def _refuse_unrelated(self, target: Target) -> None:
        """A mistaken target must not cost another table its rows."""
        theirs, ours = ({name.lower() for name in schema.names} for schema in (target.schema, self.schema))
        if self.request.full or target.version is None or theirs & ours:
            return
        name = self.config.data_product_name
        if last_product(target.read_commits()) != name and not self._is_empty(target.as_input()):
            raise CopyToStandardizedDataProductError(
                f"{target.uri} seems to be another table: it has rows, shares no column with the result, and was not "
                f"last written by {name}. Give another target, or replace this one with --full (full=True in Python)."
            )

    def _is_empty(self, table: Input) -> bool:
        return not (self.engine.fetch(table.view(set()), 1).num_rows if table.rows is None else table.rows)

    def _open_inputs(self, since: Position | None) -> None:
        request, config = self.request, self.config

        @cache
        def open_once(path_or_name: str) -> Input:
            with self.gate.errors():
                return self.storage.open(path_or_name, since if path_or_name == request.source else None)

        self.source = open_once(request.source)
        self._dependencies = open_dependencies(request.file, open_once)
        self._dependency_columns = {name: table.columns for name, table in self._dependencies.items()}
        self._plain_steps = plan(config, self._dependency_columns)
        self.checks = check_queries(config, self.target.not_null if self.target else ())
        queries = [*(step.query for step in self._plain_steps), *(check.query for check in self.checks)]
        read = dict.fromkeys(each for query in queries for each in references(query) if each != Reference(STAGING))
        named = {config.raw_data_product_name.lower(): self.source, **self._dependencies, RAW: self.source}
        self._inputs = open_references(read, named, request.file, open_once)
        self.mentioned = set().union(*map(mentioned_names, queries))
        self._literals = {token.text for query in queries for token in tokenize(query)}

    def _compare_dependencies(self) -> None:
        """Finds the tables that have changed since the target's earlier rows looked up their values."""
        config, target = self.config, self.target.identity if self.target else None
        kept = [each.data_product_name for each in config.dependency_data_products if each.keep_earlier_values]
        read = {table: name for table, name in self.tables().items() if table in self._inputs.values()}
        self.reads_target = any(table.identity == target for table in read)
        self.fingerprints = {
            name: digest(table.read_fingerprint().encode())
            for table, name in read.items()
            if config.incremental and table is not self.source and table.identity != target and name not in kept
        }
        earlier = self.last.state.dependencies if self.last and self.since else self.fingerprints
        self.changed_dependencies = [name for name, now in self.fingerprints.items() if earlier.get(name) != now]

    def _refuse_overlaps(self) -> None:
        read = [("source" if table is self.source else "dependency", table.identity) for table in self.tables()]
        written: list[tuple[str, str]] = []
        for role, table in (("target", self.target), ("quarantine", self.quarantine)):
            if table:
                # A lookup may read the version that the run replaces.
                others = (each for each in read if each != ("dependency", table.identity))
                refuse_overlap(role, table.identity, [*others, *written])
                written.append((role, table.identity))
        if staging := self.request.staging:
            refuse_overlap("staging path", self.storage.staging_identity(staging), read + written)
            self.storage.stage_at(staging, write=not self.request.dry_run)

    def _plan(self) -> None:
        """Makes the steps that really run, and has the engine analyze them."""
        config = self.config
        steps = plan(config, self._dependency_columns, self._raw_row()) if self.quarantine else self._plain_steps
        self.steps = [*(step.rewritten(self._for_inputs) for step in steps), self._last_step()]
        self.checks = [replace(check, query=self._for_inputs(check.query)) for check in self.checks]
        rewritten: list[Step | CheckQuery] = [*self.steps, *self.checks]
        self._read = self.mentioned.union(*(mentioned_names(each.query) for each in rewritten))
        analysis = self._execution(lambda table: table.schema_view(self._read))
        computed = analysis.analyze(self.steps, self.checks)
        self.schema = pa.schema(computed.field(name) for name in config.result_columns)

    def _raw_row(self) -> dict[str, str]:
        """Returns the source columns that the config reads, each with its type in the quarantine."""
        stored = self.engine.schema(self.source.schema_view(set()))
        read = [field for field in stored if field.name.lower() in self.mentioned or "*" in self.mentioned]
        is_text = isinstance(self.source, TextInput)
        return {
            field.name: type_name(field.type) if pa.types.is_nested(field.type) and not is_text else "string"
            for field in read or [stored[0]]
        }

    def _for_inputs(self, query: str) -> str:
        """Adapts a query to how its tables reach the engine."""
        if isinstance(self.source, LakeInput):
            query = with_file_name_as(query, f"{FILE_METADATA}.file_path")
        forms = {name: table.forms for name, table in self._inputs.items() if isinstance(table, TextInput)}
        texts = {name.lower() for name, kind in self.config.types.items() if forms and parse_type(kind) == STRING}
        try:
            return with_wanted_forms(query, forms, texts)
        except SqlError as error:
            raise SourceColumnsAdditionError(str(self.gate.error(error))) from None

    def _last_step(self) -> Step:
        config = self.config
        self.carried = list(dict.fromkeys([*config.result_columns, *config.key_columns, *config.order_columns]))
        # Delta has one partition for an empty text and for null.
        partitions = group_columns(config, self.target) if config.mode == "replace_partitions" else ()
        texts = {name for name in partitions if parse_type(config.types.get(name, "int")) == STRING}
        columns = [
            f"nullif({quoted(name)}, '') AS {quoted(name)}" if name in texts else quoted(name) for name in self.carried
        ]
        if self.quarantine:
            columns.append(sorting_columns([check for check in self.checks if check.sorts_rows]))
        query = self._for_inputs(f"SELECT {', '.join(columns)} FROM {STAGING}")
        return Step(query, StandardizationError, rereads_staging=query.count(STAGING) > 1)

    def execution(self, raw: Input) -> Execution:
        """`raw` has some or all of the source's rows."""
        return self._execution(lambda table: self._view_of(raw if table is self.source else table))

    def _view_of(self, table: Input) -> str:
        if table not in self._views:
            self._views[table] = table.view(self._read)
        return self._views[table]

    def _execution(self, view_of: Callable[[Input], str]) -> Execution:
        with self.gate.errors():
            views = {reference: view_of(table) for reference, table in self._inputs.items()}
        return Execution(self.engine, views, self.gate, self._literals)

    def tables(self) -> dict[Input, str]:
        """Returns each table that the run depends on, with the name to show for it."""
        declared = zip(self._dependencies.values(), self.config.dependency_data_products, strict=True)
        names = {self.source: self.config.raw_data_product_name}
        for table, dependency in declared:
            names.setdefault(table, dependency.data_product_name)
        for reference, table in self._inputs.items():
            names.setdefault(table, reference.text)
        return names

    def lineage(self) -> list[ColumnSource]:
        tables = {reference: (dataset_name(each.identity), each.columns) for reference, each in self._inputs.items()}
        return column_lineage(self._plain_steps, tables, self.schema.names)

    def personal_columns(self, raw: Input | None) -> set[str]:
        """`raw` has the source's rows that the run takes. With None, no values are judged."""

        def by_values(table: Input, columns: Sequence[Column]) -> list[ColumnProfile]:
            if raw is None:
                return []
            with self.gate.errors():
                view = self._view_of(raw if table is self.source else table)
            return personal_profiles(view, columns, PurePath(table.uri).name, self.engine)

        steps, tables = self._plain_steps, self.tables()
        rules = {table: restrictions.personal for table, restrictions in self.restrictions.items()}
        return derived_personal_columns(self.config, steps, self._inputs, tables, self.mentioned, by_values, rules)
