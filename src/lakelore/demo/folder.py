"""The demo's folder, in which a second demo replaces the first and nothing else."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lakelore.errors import InputError, OutputError
from lakelore.output.catalog_files import CatalogReader
from lakelore.output.folder import MANIFEST, OutputFolder

_ELSEWHERE = "Choose another folder with -o."


class DemoFolder:
    """Takes paths such as `lake/silver/orders/part.parquet`. Each of its folders records the files that are its own."""

    def __init__(self, path: str) -> None:
        if "://" in path:
            raise InputError("The demo writes to a local folder, not to a URI.")
        self.path = Path(OutputFolder(path).path)
        self.lake, self.store, self.catalog = (self.path / name for name in ("lake", "runs", "catalog"))
        self._folders = {name: OutputFolder(self.path / name) for name in ("lake", "runs", "openlineage", "config")}
        self._added: set[str] = set()

    @contextmanager
    def emptied(self) -> Iterator[None]:
        """Removes an earlier demo, apart from its settings, and keeps other runs out."""
        catalog = OutputFolder(self.catalog)
        self._check_is_demo(catalog)
        with ExitStack() as locks:
            for folder in self._folders.values():
                locks.enter_context(folder.locked())
            with catalog.locked():
                catalog.keep_only(())
            for name in ("lake", "runs", "openlineage"):
                self._folders[name].keep_only(())
            yield

    def add(self, files: Mapping[str, bytes]) -> None:
        """Writes those that it has not written before."""
        for name, folder in self._folders.items():
            new = {
                path.removeprefix(f"{name}/"): data
                for path, data in files.items()
                if path.startswith(f"{name}/") and path not in self._added
            }
            folder.claim(new)
            for path, data in new.items():
                folder.write(path, data)
        self._added.update(files)

    def add_missing(self, files: Mapping[str, bytes]) -> None:
        """Leaves alone an earlier demo's copies, which the user may have edited."""
        owned = {f"{name}/{path}" for name, folder in self._folders.items() for path in folder.read_owned()}
        self.add({path: data for path, data in files.items() if path not in owned or not (self.path / path).exists()})

    def _check_is_demo(self, catalog: OutputFolder) -> None:
        for name in ("lake", "runs"):
            folder = self.path / name
            owned = {folder / path for path in self._folders[name].read_owned()}
            if any(folder.glob("[!.]*/*")) and not (folder / MANIFEST).exists():
                raise OutputError(f"{folder} is not a demo's, and the demo would write into it. {_ELSEWHERE}")
            for log in sorted({path.parent for path in owned if path.parent.name == "_delta_log"}):
                if not owned.issuperset(log.glob("*.json")):
                    raise OutputError(f"{log.parent} has been written since the last demo. {_ELSEWHERE}")
        earlier = CatalogReader(catalog).read_catalog()
        if earlier and (list(earlier.sources) != [str(self.lake)] or not (self.lake / MANIFEST).exists()):
            raise OutputError(f"{self.catalog} is the catalog of another lake, and would be erased. {_ELSEWHERE}")
