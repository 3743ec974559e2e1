"""The folder in which rows wait until they have passed the checks."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock, Timeout

from lakelore.errors import InputError, NotFoundError
from lakelore.standardize.errors import StandardizationError, TemporaryStandardizedDataProductDropError
from lakelore.storage.location import Location

_MARKER = ".lakelore-staging-v1"
_WORK = "lakelore-rows"
_OWN_ENDINGS = (".arrow", ".parquet", ".crc", "_SUCCESS")


def refuse_foreign(location: Location) -> None:
    """Raises `InputError` if the folder has files that lakelore did not write. A killed run's leftovers are fine."""
    try:
        names = {name for names in location.list() for name in names}
    except NotFoundError:
        return
    if not location.remote and not os.path.islink(Path(location.uri, _WORK)):
        names -= {_MARKER, _WORK}
        within = (file for _, _, files in os.walk(Path(location.uri, _WORK)) for file in files)
        names |= {file for file in within if not file.partition("#")[0].endswith(_OWN_ENDINGS)}
    if names:
        raise InputError(
            f"The staging path {location.uri} holds {min(names)}, which lakelore did not put there. "
            "Give an empty or new folder, or leave the staging path out."
        )


class Staging:
    """The staging folder. It touches the disk only when the first subfolder is asked for."""

    def __init__(self, cleanup: ExitStack) -> None:
        self.root: Path | None = None
        self._cleanup = cleanup
        self._work: Path | None = None
        self._numbers = count()

    def new_folder(self) -> Path:
        """Returns the path of a folder that does not exist yet."""
        if self._work is None:
            self._work = self._cleanup.enter_context(_locked_work_folder(self.root))
        return self._work / str(next(self._numbers))


@contextmanager
def _locked_work_folder(given: Path | None) -> Iterator[Path]:
    root = given or Path(mkdtemp(prefix="lakelore-"))
    work, marker = root / _WORK, root / _MARKER
    created = [folder for folder in (root, *root.parents) if not folder.exists()]
    if not created and (marker.exists() or work.exists() or not given):
        created = [root]  # A killed run or `mkdtemp` made it, so it is removed too.
    lock = FileLock(marker, timeout=0)
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is using the staging path {root}. Wait for it, or give another.") from None
    except OSError as error:
        raise InputError(f"The staging path {root} cannot be written: {error.strerror}.") from None
    failed = False
    try:
        _clear(work)
        work.mkdir()
        yield work
    except BaseException as error:
        failed = True
        if isinstance(error, OSError):
            raise StandardizationError(f"Cannot write to the staging folder {root}: {error}") from None
        raise
    finally:
        try:
            _clear(work)
            lock.release()
            marker.unlink(missing_ok=True)
        except OSError as error:
            lock.release()
            if not failed:  # Otherwise the first failure is the one to report.
                raise TemporaryStandardizedDataProductDropError(
                    f"The run is complete, but its staging folder {root} cannot be removed: {error}"
                ) from None
        with suppress(OSError):
            for folder in created:
                folder.rmdir()


def _clear(work: Path) -> None:
    if work.exists():
        shutil.rmtree(work)
