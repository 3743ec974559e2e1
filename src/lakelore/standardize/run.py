"""The second half of a run: from the source's rows to the commit."""

import uuid
from collections.abc import Collection
from functools import cached_property

import pyarrow as pa
from msgspec.structs import replace

from lakelore.facts.samples import read_samples
from lakelore.model.schema import Column
from lakelore.model.standardization import SourceVersion
from lakelore.model.statistics import SampleData
from lakelore.privacy.gate import Gate
from lakelore.privacy.verdicts import Judge
from lakelore.sources.changes import UnknownChangeError
from lakelore.sources.columns import columns_of, with_description
from lakelore.sources.frames import FrameTable
from lakelore.standardize.checks import Outcome, bound_outcomes, refuse_failures
from lakelore.standardize.errors import (
    CheckFailedError,
    CopyToStandardizedDataProductError,
    FullRunNeededError,
    SqlError,
    StandardizationError,
)
from lakelore.standardize.execution import Execution
from lakelore.standardize.increments import source_warnings
from lakelore.standardize.loading import Load, Loader, within
from lakelore.standardize.plan import Step
from lakelore.standardize.preparation import Preparation
from lakelore.standardize.quarantine import Sorted, refuse_large_share, sort_rows
from lakelore.standardize.result import StandardizationResult
from lakelore.standardize.sql.references import STAGING
from lakelore.standardize.sql.text import listed, sentence
from lakelore.standardize.stale_lookups import checksum, comparable_columns, refuse_rebuild
from lakelore.standardize.state import PRODUCT_KEY, RunState, recipe_of
from lakelore.standardize.tables.access import Annotations, Input, Layout, SourceChange, Target
from lakelore.standardize.tables.schemas import losses
from lakelore.tracking.restrictions import Restrictions, restrictions_on
from lakelore.version import __version__

_ROWS_SHOWN = 5
_COMMIT_METADATA_FORMAT = 1


class Standardization:
    def __init__(self, run: Preparation) -> None:
        self._run, self._config = run, run.config
        self._materialize = run.storage.materializer(run.target)
        self._loader = Loader(run.config, run.schema, run.target, run.engine, self._materialize)
        self._sources = [SourceVersion(name, table.uri, table.version) for table, name in run.tables().items()]
        self._state = self._next_state()

    def _next_state(self) -> RunState:
        run, state = self._run, RunState(uuid.uuid4().hex, None, self._run.source.columns)
        if run.target and not run.rebuilds:
            state = replace(state, previous=run.last.version if run.last else run.target.version)
        if not run.config.incremental:
            return state
        position = run.source.position(run.mentioned)
        return replace(state, position=position, recipe=recipe_of(run.config), dependencies=run.fingerprints)

    @cached_property
    def change(self) -> SourceChange | None:
        """The source's rows that this run takes. None if there are no new ones."""
        run = self._run
        if not run.since:
            return SourceChange(run.source, None)
        with run.gate.errors():
            try:
                return run.source.change_since(run.since, run.mentioned)
            except UnknownChangeError as cause:
                raise FullRunNeededError(
                    f"The source's change since the last run cannot be followed: {cause}"
                ) from None

    @property
    def rows_read(self) -> Input | None:
        """The part of the source that this run reads. None if it has nothing to do."""
        added = self.change.added if self.change else None
        return self._run.source if self._run.changed_dependencies else added

    @cached_property
    def _personal(self) -> set[str]:
        return self._run.personal_columns(self.rows_read)

    def finish(self) -> StandardizationResult:
        run = self._run
        if run.quarantine and run.target and run.last and not run.request.dry_run:
            run.quarantine.settle(
                run.target, run.last.version, run.last.state
            )  # That run may have died before it could.
        if not self.rows_read:
            return self._result(None, run.target.version if run.target else None)
        execution = run.execution(self.rows_read)
        try:
            rows, load = self._after_changed_dependencies() if run.changed_dependencies else self._take_change()
            bad_count = self._count_bad(rows)
            outcomes = self._check(load, execution)
            personal = self._personal
        except SqlError as error:
            raise StandardizationError(f"The engine failed: {execution.admitted(error)}") from None
        if not run.target or run.request.dry_run:
            return self._result(load, None, bad_count, outcomes)
        try:
            version = self._commit(run.target, load, rows.bad, bad_count, personal)
        except SqlError as error:  # Spark quotes the row that breaks a constraint.
            raise CopyToStandardizedDataProductError(
                f"Cannot write to {run.target.uri}: {execution.admitted(error)}"
            ) from None
        except CopyToStandardizedDataProductError as error:
            raise run.gate.error(error) from None
        return self._result(load, version, bad_count, outcomes)

    def _compute(self, raw: Input, touched: str | None = None) -> Sorted:
        """With `touched`, gives only the rows of those keys or partitions."""
        run = self._run
        only = [Step(within(STAGING, touched, self._loader.groups), StandardizationError)] if touched else []
        rows = run.execution(raw).compute([*run.steps, *only], self._materialize)
        return sort_rows(rows, listed(run.carried), run.engine) if run.quarantine else Sorted(rows, "")

    def _count_bad(self, rows: Sorted) -> int:
        if not self._config.quarantine:
            return 0
        bad, good = self._loader.count(rows.bad), self._loader.count(rows.good)
        refuse_large_share(rows.bad, bad, good, self._config.quarantine.max_share, self._run.engine)
        return bad

    def _take_change(self) -> tuple[Sorted, Load]:
        assert self.change
        run, rows = self._run, self._compute(self.change.added)
        if run.rebuilds:
            return rows, self._loader.rebuild(rows.good)
        gone = self._compute(self.change.removed).good if self.change.removed else None
        return rows, self._loader.follow(rows.good, gone, lambda touched: self._compute(run.source, touched).good)

    def _after_changed_dependencies(self) -> tuple[Sorted, Load]:
        """Takes only the source's change if that leaves the target as a rebuild would. Otherwise it rebuilds."""
        run, loader = self._run, self._loader
        assert run.target
        everything = self._compute(run.source)
        rebuilt = loader.rebuild(everything.good)
        if self.change:
            rows, load = self._take_change()
        else:  # A commit of no rows records that the dependencies were checked.
            rows = Sorted(*(view and run.engine.define(f"SELECT * FROM {view} WHERE false") for view in everything))
            load = Load("append", loader.rebuild(rows.good).rows)
        columns, partitions = comparable_columns(run.config), run.target.partition_columns
        wanted, left = (
            checksum(view, columns, partitions, run.engine)
            for view in (rebuilt.rows, loader.table_after(load, columns))
        )
        if wanted == left:
            return rows, load
        refuse_rebuild(run.config, run.changed_dependencies, run.reads_target)
        run.target.refuse_incompatible(run.schema, run.descriptions, "replace")
        self._state = replace(self._state, previous=None)
        return everything, rebuilt

    def _check(self, load: Load, execution: Execution) -> list[Outcome]:
        run, loader = self._run, self._loader
        made = [check for check in run.checks if not (run.quarantine and check.sorts_rows)]
        # A value must be unique among the rows that stay, too. A merge sees to that for its key.
        key = set(loader.groups) if load.mode == "merge" else None
        wide = [
            each
            for each in made
            if each.rule == "unique" and load.mode != "replace" and set(run.config.spelled(list(each.columns))) != key
        ]
        own = [check for check in made if check not in wide]
        outcomes = execution.verify(own, load.rows, run.storage.staged_table(load.rows)) if own else []
        for check in wide:
            outcomes += execution.verify(
                [check], loader.table_after(load, run.config.spelled(list(check.columns))), None
            )
        if bounds := [check for check in run.config.checks if check.bounds_rows]:
            outcomes += bound_outcomes(bounds, loader.rows_before(), loader.rows_after(load))
        refuse_failures(outcomes, run.gate.shows_personal)
        if load.mode != "append" and not run.config.allow_empty and not loader.count(load.rows):
            before = loader.rows_before()
            if before and not loader.rows_after(load):
                raise CheckFailedError(
                    f"The run would leave the target empty, so it was left as it was, with its {before:,} rows. "
                    "If that is meant, add allow_empty: true to the config."
                )
        return outcomes

    def _commit(self, target: Target, load: Load, bad: str, bad_count: int, personal: set[str]) -> int:
        run, config = self._run, self._config
        user_metadata = {
            "formatVersion": _COMMIT_METADATA_FORMAT,
            "producer": f"lakelore {__version__}",
            PRODUCT_KEY: config.data_product_name,
            "configSha256": run.request.file.sha256,
            "engine": run.engine.name,
            "sources": [source.to_dict() for source in self._sources],
        }
        annotations = Annotations(run.descriptions, personal, user_metadata, self._state.to_dict())
        layout = Layout(config.spelled(config.partition_by), config.table_properties, config.metadata.description)
        write = self._loader.write_for(load)
        if run.quarantine:
            run.quarantine.add(bad, bad_count, target, self._state.run_id)
        version = target.write(write, annotations, layout)
        if run.quarantine:
            run.quarantine.settle(target, version, self._state)
        return version

    def _result(
        self, load: Load | None, version: int | None, bad_count: int = 0, outcomes: Collection[Outcome] = ()
    ) -> StandardizationResult:
        run = self._run
        columns, sample = self._describe(load.rows if load else None)
        result = StandardizationResult(
            data_product_name=self._config.data_product_name,
            target=run.target.uri if run.target else None,
            version=None if run.request.dry_run else version,
            dry_run=run.request.dry_run,
            engine=run.engine.name,
            row_count=self._loader.count(load.rows) if load else 0,
            columns=columns,
            checks=[each.claim for each in outcomes if not each.failure],
            config_sha256=run.request.file.sha256,
            sources=self._sources,
            sample_data=sample,
            write=load.mode if load else None,
            quarantined_count=bad_count,
            warnings=(*(sentence(each.failure) for each in outcomes if each.failure), *self._warnings(load)),
        )
        return run.gate.admit(result)

    def _warnings(self, load: Load | None) -> list[str]:
        run = self._run
        warnings: list[str] = []
        if run.target and run.target.version is not None:
            warnings += losses(run.target.schema, run.schema)
            wanted = self._config.spelled(self._config.partition_by)
            if wanted and wanted != run.target.partition_columns:
                warnings.append("The target keeps its own partitioning: partition_by is only for a new one.")
        if run.last:
            warnings += source_warnings(run.last, run.source.columns)
        if load and load.mode == "replace" and run.changed_dependencies:
            warnings.append(f"{' and '.join(run.changed_dependencies)} changed, so the whole target was rebuilt.")
        return warnings

    def _describe(self, rows: str | None) -> tuple[list[Column], SampleData | None]:
        run = self._run
        shown = _ROWS_SHOWN if rows and run.request.preview else 0
        schema = pa.schema(with_description(field, run.descriptions.get(field.name, "")) for field in run.schema)
        no_rows = pa.Table.from_batches([], schema)  # `empty_table` would import pandas.
        head = FrameTable(run.engine.fetch(rows, shown).cast(schema) if rows and shown else no_rows)
        columns = [
            replace(column, tags={"pii": "true"}) if column.name in self._personal else column
            for column in columns_of(head.read_snapshot())
        ]
        return columns, read_samples(head, columns, [], shown, self._preview_gate())

    def _preview_gate(self) -> Gate:
        run = self._run
        if run.gate.shows_personal:
            return run.gate
        own = restrictions_on(run.target.identity) if run.target else Restrictions()
        hides_values = any(each.hides_values for each in (own, *run.restrictions.values()))
        name = self._config.data_product_name
        return Gate("none" if hides_values else run.gate.policy, name, judge=Judge.of(name, rules=own.personal))
