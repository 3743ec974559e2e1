"""Writes the demo's lake, and catalogs it as it grows."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from lakelore.catalog.api import CatalogResult, generate_catalog
from lakelore.catalog.progress import Progress
from lakelore.config.settings_file import load_settings
from lakelore.demo.delta_files import DatedFile, delta_files
from lakelore.demo.folder import DemoFolder
from lakelore.demo.pipeline import copy_backdated, track_jobs
from lakelore.demo.reported_jobs import open_lineage_events
from lakelore.demo.rows import DAYS
from lakelore.demo.shop import Shop
from lakelore.demo.standardizing import add_standardized_table

# After how many days of loads the earlier runs of `generate` took place.
_EARLIER_RUNS = (DAYS - 14, DAYS - 7)
_CONFIG = files("lakelore.demo") / "config"


class _Quiet(Progress):
    """The earlier runs have no store of runs yet, and would warn of that."""

    def warn(self, message: str) -> None: ...


def build_demo(path: str, progress: Progress) -> CatalogResult:
    folder, shop = DemoFolder(path), Shop(datetime.now(UTC))
    loaded = [file for table in shop.tables.values() for file in delta_files(table)]
    places = {"roots": folder.lake, "output": folder.catalog, "store": folder.store}
    settings = partial(load_settings, folder.path / "config/lakelore.yaml", cache=False, **places)
    with folder.emptied(), TemporaryDirectory(prefix="lakelore-") as scratch:
        folder.add_missing({f"config/{file.name}": file.read_bytes() for file in _CONFIG.iterdir()})
        for morning in map(shop.morning, _EARLIER_RUNS):
            folder.add({f"lake/{file.path}": file.data for file in loaded if file.at < morning})
            generate_catalog(settings(contracts=[], openlineage=[]), _Quiet(), as_of=morning)
        folder.add({f"lake/{file.path}": file.data for file in loaded})
        folder.add({"openlineage/events.jsonl": open_lineage_events(shop.tables, folder.lake)})
        folder.add(_run_jobs(shop, loaded, Path(scratch), folder.lake))
        _leave_stray_file(folder.lake)
        return generate_catalog(settings(), progress)


def _leave_stray_file(lake: Path) -> None:
    """The catalog lists it as skipped, which it would not do for a file that is recorded as lakelore's own."""
    with suppress(FileExistsError), (lake / "bronze/delivery_note.xml").open("x", encoding="utf-8") as file:
        file.write('<delivery pallets="4"/>\n')


def _run_jobs(shop: Shop, loaded: Collection[DatedFile], scratch: Path, lake: Path) -> Mapping[str, bytes]:
    """Runs the jobs on a draft of the lake, and returns the files that they wrote."""
    draft, tracked = scratch / "demo/lake", scratch / "tracked"
    for file in loaded:
        if file.path.startswith("silver/products/"):
            (draft / file.path).parent.mkdir(parents=True, exist_ok=True)
            (draft / file.path).write_bytes(file.data)
    with patch.dict(os.environ, OPENLINEAGE_URL=""):  # Made-up runs do not belong in anyone's lineage service.
        ends = track_jobs(shop.tables, draft, tracked)
        add_standardized_table(draft, tracked, datetime.now(UTC))
    copy_backdated(tracked, scratch / "demo/runs", ends, draft, lake)
    written = (file for file in draft.parent.rglob("*") if file.is_file())
    return {file.relative_to(draft.parent).as_posix(): file.read_bytes() for file in written}
