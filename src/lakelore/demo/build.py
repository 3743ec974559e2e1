"""Writes the demo's lake and catalogs it."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pyarrow as pa
from deltalake import write_deltalake

from lakelore.catalog.api import CatalogResult, generate
from lakelore.catalog.progress import Progress
from lakelore.demo.pipeline import copy_backdated, track_jobs
from lakelore.demo.shop import DemoTable, shop_tables
from lakelore.demo.standardizing import add_standardized_table
from lakelore.errors import InputError
from lakelore.output.folder import OutputFolder


def build_demo(folder: str, progress: Progress) -> CatalogResult:
    if "://" in folder:
        raise InputError("The demo writes to a local folder, not to a URI.")
    lake, store = OutputFolder(f"{folder}/lake"), OutputFolder(f"{folder}/runs")
    with TemporaryDirectory(prefix="lakelore-") as scratch, lake.locked(), store.locked():
        draft, tracked, backdated = (Path(scratch, name) for name in ("lake", "tracked", "retold"))
        tables = shop_tables(datetime.now(UTC))
        for table in tables:
            _write(table, draft / table.path)
        with patch.dict(os.environ, OPENLINEAGE_URL=""):  # Made-up runs do not belong in anyone's lineage service.
            ends = track_jobs(tables, draft, tracked)
            add_standardized_table(draft, tracked, datetime.now(UTC))
        copy_backdated(tracked, backdated, ends, draft, Path(lake.path))
        _publish(draft, lake)
        _publish(backdated, store)
    return generate(
        lake.path, f"{folder}/catalog", config=False, sample_data_count=5, store=store.path, progress=progress
    )


def _publish(draft: Path, output: OutputFolder) -> None:
    """Copies the files through `OutputFolder`, so that a second demo replaces the first and nothing else."""
    files = {file.relative_to(draft).as_posix(): file for file in draft.rglob("*") if file.is_file()}
    output.claim(files)
    for name, file in files.items():
        output.write(name, file.read_bytes())
    output.keep_only(files)


def _write(table: DemoTable, path: Path) -> None:
    for version, write in enumerate(table.writes):
        rows = write.rows.to_arrow()
        schema = pa.schema(field.with_metadata(table.field_metadata.get(field.name, {})) for field in rows.schema)
        write_deltalake(
            path,
            rows.cast(schema),
            mode="overwrite" if write.replaces else "append",
            partition_by=table.partition_by,
            description=table.description,
        )
        _backdate(path / "_delta_log" / f"{version:020}.json", write.at)


def _backdate(commit: Path, at: datetime) -> None:
    actions = [json.loads(line) for line in commit.read_text(encoding="utf-8").splitlines()]
    for action in actions:
        if "commitInfo" in action:
            action["commitInfo"]["timestamp"] = int(at.timestamp() * 1000)
    commit.write_text("".join(json.dumps(action) + "\n" for action in actions), encoding="utf-8")
