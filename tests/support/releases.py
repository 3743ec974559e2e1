"""What each release stored, and its manual. `tests/released/write.py` made the archives."""

import tarfile
from pathlib import Path

ARCHIVES = sorted((Path(__file__).parents[1] / "released").glob("*.tar.xz"))


def release_of(archive):
    return archive.name.removesuffix(".tar.xz")


def unpack(archive, folder):
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder


def manual_of(archive):
    """The text of each page, by its file name."""
    with tarfile.open(archive) as files:
        pages = (member for member in files if member.isfile() and member.name.startswith("./manual/"))
        return {Path(page.name).name: files.extractfile(page).read().decode() for page in pages}
