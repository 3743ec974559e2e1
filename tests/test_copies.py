"""A catalog that was copied without its dotfiles."""

import shutil

import pytest

import lakelore

from support.lakes import write
from support.output import contents, read_docs
from support.preview import get, served, without_dotfiles
from support.releases import ARCHIVES, unpack

OTHERS = {"secret.txt": b"mine", "annotations.json": b"{}", "tables/notes.html": b"mine", "jobs/plan.md": b"mine"}


def add_others(folder):
    for path, data in OTHERS.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_bytes(data)


@pytest.fixture
def copy(lake, out):
    for name in ("orders", "returns"):
        write(lake / name, {"id": [1, 2]})
    with lakelore.tracked_run("load"):
        pass
    lakelore.generate(lake, out)
    return without_dotfiles(out)


@pytest.mark.parametrize("is_first_release", [False, True])
def test_it_is_served_whole_and_nothing_else_is(request, tmp_path, is_first_release):
    if is_first_release:
        copy = without_dotfiles(unpack(ARCHIVES[0], tmp_path) / "catalog")
    else:
        copy = request.getfixturevalue("copy")
    files = {path: data for path, data in contents(copy).items() if path != "lakelore-files.json"}
    assert any(path.startswith("jobs/") for path in files)
    add_others(copy)
    before = contents(copy)
    with served(copy) as url:
        assert {path: get(url, path) for path in files} == {path: (200, data) for path, data in files.items()}
        assert {get(url, path)[0] for path in OTHERS} == {404}
    assert contents(copy) == before
    lakelore.publish(copy)
    assert OTHERS.items() <= contents(copy).items()


def test_it_is_checked_searched_and_updated_as_the_original_is(lake, out, copy):
    add_others(copy)
    assert lakelore.check(copy).to_dict() == lakelore.check(out).to_dict()
    found = [lakelore.open_catalog(each).search("orders").to_dict() for each in (copy, out)]
    assert (found[0], "orders" in str(found[0])) == (found[1], True)
    shutil.rmtree(lake / "returns")
    assert lakelore.generate(lake, copy).unchanged == ["orders"]
    assert (list(read_docs(copy)), list(copy.glob("tables/returns.*"))) == (["orders"], [])
    assert OTHERS.items() <= contents(copy).items()
    assert [finding.table for finding in lakelore.check(copy).findings] == ["returns"]


def test_within_a_lake_it_is_taken_for_no_table(lake, copy):
    copy.rename(lake / "site")
    found = lakelore.Lake(lake)
    assert (found.list_tables(), found.list_skipped()) == (["orders", "returns"], [])


def test_a_file_of_another_program_makes_no_catalog(lake, out):
    write(lake / "t", {"id": [1]})
    out.mkdir()
    (out / "catalog.json").write_text('{"nodes": {}}')
    with pytest.raises(lakelore.OutputError, match="did not write"):
        lakelore.generate(lake, out)
