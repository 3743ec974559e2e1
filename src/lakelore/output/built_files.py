"""Remembers what each costly file was built from, so that a run builds only those that would come out otherwise."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from lakelore.model.documents import FORMAT_VERSION
from lakelore.model.record import Record, from_json
from lakelore.output.folder import OutputFolder
from lakelore.version import __version__

BUILT = ".lakelore-built.json"

_ENCODER = msgspec.json.Encoder(decimal_format="number")


class _Built(Record, frozen=True):
    format_version: int
    lakelore_version: str
    files: dict[str, tuple[str, str]]
    """The digests of each file's inputs and of its contents."""
    policy: str = ""


def digest(*inputs: object) -> str:
    """Takes records, and whatever else can be written as JSON."""
    return _digest(_ENCODER.encode(inputs))


class BuiltFiles:
    """A file is current if its inputs and its contents are both as recorded. So the record can be lost, or be old."""

    def __init__(self, folder: OutputFolder, reuses: bool) -> None:
        self._folder = folder
        self._files: dict[str, tuple[str, str]] = {}
        self._earlier: dict[str, tuple[str, str]] = {}
        self.policy = ""
        """A digest of what the last finished run of this version was allowed to show."""
        with suppress(ValueError):
            stored = from_json(folder.read(BUILT) or b"", _Built)
            if stored.lakelore_version == __version__:
                self._earlier, self.policy = stored.files if reuses else {}, stored.policy
        self._earlier_policy = self.policy

    def current(self, inputs: Mapping[str, str]) -> set[str]:
        """Returns the paths that need not be built, given the digest of each one's inputs."""
        alike = [path for path, digest in inputs.items() if path in self._earlier and self._earlier[path][0] == digest]
        contents = zip(alike, self._folder.read_each(self._folder.read_bytes, alike), strict=True)
        current = {path for path, data in contents if data and _digest(data) == self._earlier[path][1]}
        self._files |= {path: self._earlier[path] for path in current}
        return current

    def write(self, path: str, data: bytes, inputs: str = "") -> None:
        self._folder.write_soon(path, data)
        self._files[path] = inputs, _digest(data)

    def set_inputs(self, path: str, inputs: str) -> None:
        """For a file that was written before its inputs were all known."""
        self._files[path] = inputs, self._files[path][1]

    def save(self) -> None:
        if self._files != self._earlier or not self._files or self.policy != self._earlier_policy:
            files = dict(sorted(self._files.items()))
            self._folder.write(BUILT, _ENCODER.encode(_Built(FORMAT_VERSION, __version__, files, self.policy)))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]
