"""`runs`: the runs that pipelines tracked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import get_args

from lakelore.config import units
from lakelore.config.settings_file import Config, load_settings
from lakelore.errors import InputError
from lakelore.facts.arguments import check_whole_number
from lakelore.model.record import Json
from lakelore.model.tracking import Run, RunStatus
from lakelore.render.terminal.runs import run_report, runs_report
from lakelore.render.terminal.text_report import Displayable, TextReport
from lakelore.run_store.store import find_store, store_path
from lakelore.storage.location import PathOrUri
from lakelore.storage.locator import Locator


@dataclass(frozen=True, repr=False)
class RunsResult(Displayable):
    """The runs that were found, newest first. It can be used as a list of them."""

    runs: list[Run]
    total: int
    """How many runs match, including those beyond the limit."""
    store: str
    store_exists: bool
    is_one_run: bool

    def __iter__(self) -> Iterator[Run]:
        return iter(self.runs)

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, index: int) -> Run:
        return self.runs[index]

    def __repr__(self) -> str:
        return str(self)

    def to_dict(self) -> Json:
        return {"store": self.store, "total": self.total, "runs": [run.to_dict() for run in self.runs]}

    def text_report(self) -> TextReport:
        return run_report(self.runs[0]) if self.is_one_run else runs_report(self.runs, self.total, self.store)


def runs(
    run_id: str | None = None,
    *,
    job: str | None = None,
    dataset: PathOrUri | None = None,
    status: RunStatus | None = None,
    since: str | datetime | timedelta | None = None,
    limit: int | None = None,
    with_contents: bool = True,
    store: PathOrUri | None = None,
    storage_options: Mapping[str, object] | None = None,
    config: Config = None,
) -> RunsResult:
    """Lists the runs that pass every filter. `run_id` may be a prefix, and `job` and `dataset` take globs.

    Without `with_contents`, operations come without their columns and statistics, which is faster.
    """
    check_whole_number("limit", limit, 1, optional=True)
    if status is not None and status not in get_args(RunStatus):
        raise InputError(f"status must be success, failed, unfinished or unknown, not {status!r}.")
    start = None if since is None else units.moment(since, datetime.now(UTC))
    settings = load_settings(config, store=store, storage_options=storage_options)
    locator = Locator(settings.storage_options)
    found: list[Run] = []
    total = 0
    uri = locator.locate(store_path(settings.store)).uri
    if opened := find_store(settings.store, locator):
        from lakelore.run_store.reading import read_runs

        found, total = read_runs(
            opened,
            run_id=run_id,
            job=job,
            dataset=None if dataset is None else str(dataset),
            status=status,
            since=start,
            limit=limit,
            with_contents=with_contents,
        )
    if run_id and not found:
        raise InputError(f"No run's id in {uri} starts with {run_id}. For the runs of a job, use --job.")
    return RunsResult(found, total, uri, opened is not None, bool(run_id) and total == 1)
