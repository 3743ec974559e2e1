"""Every rule of what depends on what, as lists of steps. `impact` and the site's lineage view only walk along them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from lakelore.lineage.data_flow import DataFlow, Step, StepKind
from lakelore.model.annotations import ContractUse
from lakelore.model.impact import Direction
from lakelore.model.keys import Links
from lakelore.model.tracking import Exposure, Lineage
from lakelore.render.site_findings import meant_to_write


class Dependencies:
    def __init__(
        self,
        lineage: Lineage,
        links: Mapping[str, Links],
        contracts: Mapping[str, Sequence[ContractUse]],
        owners: Mapping[str, str | None],
        direction: Direction,
    ) -> None:
        """`links`, `contracts` and `owners` are by dataset."""
        self.flow, self._is_down = DataFlow(lineage, direction), direction == "downstream"
        self._links, self._contracts, self._owners = links, contracts, owners
        self._jobs = {job.name: job for job in lineage.jobs}
        self._sources = {exposure.name: exposure.sources for exposure in lineage.exposures}
        self._exposures: defaultdict[str, list[Exposure]] = defaultdict(list)
        for exposure in lineage.exposures if self._is_down else ():
            for source in exposure.sources:
                self._exposures[source].append(exposure)
        # By dataset, the jobs that are next to it, each with how.
        self._users: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for dataset in lineage.datasets:
            jobs, verb = (dataset.readers, "reads") if self._is_down else (dataset.writers, "writes")
            self._users[dataset.name] = dict.fromkeys(jobs, f"{verb} {dataset.name}")
        for job in () if self._is_down else lineage.jobs:
            for name in meant_to_write(job):
                self._users[name].setdefault(job.name, f"tried to write {name}")
        self.from_any_column = cache(self._from_any_column)
        self._jobs_by_target = cache(self._find_jobs_by_target)

    def steps_from(self, kind: StepKind, name: str, column: str | None = None) -> Sequence[Step]:
        if column is not None:
            return [*self.from_column(name, column), *self.from_any_column(name)]
        if kind == "dataset":
            return self._from_whole(name)
        if kind == "job":
            job = self._jobs[name]
            names, verb = (meant_to_write(job), "written") if self._is_down else (job.reads, "read")
        else:
            names, verb = [] if self._is_down else self._sources[name], "read"
        return [Step("dataset", each, None, f"{verb} by {name}") for each in names]

    def from_column(self, dataset: str, column: str) -> list[Step]:
        """Returns those that the column has beside `from_any_column`."""
        steps = self.flow.from_column(dataset, column)
        if self._is_down and (writers := self._jobs_by_target(dataset)):
            jobs = [job for step in steps if step.is_certain for job in writers.get(step.name, ())]
            steps += (self._job(dataset, job) for job in dict.fromkeys(jobs))
        if dataset in self._links:
            steps += self.joins(dataset, column)
        if dataset in self._contracts:
            steps += self._contracts_on(dataset, column)
        return steps

    def joins(self, dataset: str, column: str | None) -> Iterator[Step]:
        """A join breaks with its columns. One of a table whose rows merely change still works."""
        if not (links := self._links.get(dataset)):
            return
        sides = [(key, key.columns, key.parent_table) for key in links.outgoing]
        sides += [(key, key.parent_columns, key.table) for key in links.incoming if self._is_down]
        for key, own, other in sides:
            if column is None or column.lower() in map(str.lower, own):
                name = f"{key.table}.{'+'.join(key.columns)} = {key.parent_table}.{'+'.join(key.parent_columns)}"
                how, is_first = "declared" if key.declared else "inferred", column is None or not self._is_down
                yield Step("join", name, None, how, is_last=True, is_first=is_first, owner=self._owners.get(other))

    def _from_whole(self, dataset: str) -> list[Step]:
        return [
            *self.flow.from_whole(dataset),
            *(self._job(dataset, job) for job in self._users.get(dataset, ())),
            *self._dashboards(dataset, is_certain=True),
            *self.joins(dataset, None),
            *self._contracts_on(dataset, None),
        ]

    def _from_any_column(self, dataset: str) -> list[Step]:
        """Any column needs the jobs that write it. A reader may use it, unless all that it uses is known."""
        steps, jobs = self.flow.from_any_column(dataset), self._users.get(dataset, {})
        if not self._is_down:
            return [*steps, *(self._job(dataset, job) for job in jobs)]
        edges = self.flow.edges.get(dataset, ())
        traced = {edge.job for edge in edges} - {edge.job for edge in edges if not self.flow.is_traced(edge)}
        others = (self._job(dataset, job, is_certain=False) for job in jobs if job not in traced)
        return [*steps, *others, *self._dashboards(dataset, is_certain=False)]

    def _find_jobs_by_target(self, dataset: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for edge in self.flow.edges.get(dataset, ()):
            if edge.job and edge.job in self._users[dataset]:
                found.setdefault(edge.target, []).append(edge.job)
        return found

    def _job(self, dataset: str, job: str, is_certain: bool = True) -> Step:
        return Step("job", job, None, self._users[dataset][job], is_certain, is_last=True)

    def _dashboards(self, dataset: str, is_certain: bool) -> Iterator[Step]:
        for each in self._exposures.get(dataset, ()):
            yield Step("dashboard", each.name, None, f"{each.label or each.kind} reads {dataset}", is_certain, True)

    def _contracts_on(self, dataset: str, column: str | None) -> Iterator[Step]:
        for contract in self._contracts.get(dataset, ()):
            if column is None or any(f"{own.lower()}.".startswith(f"{column.lower()}.") for own in contract.columns):
                how = f"covers {dataset}" if column is None else f"covers {dataset}.{column}"
                yield Step("contract", contract.name, None, how, is_last=True, owner=contract.owner)
