"""The built wheel, in an environment that has only its base dependencies."""

import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support.output import read_json

ROOT = Path(__file__).parents[1]
ENTRY_POINT = "from importlib.metadata import distribution; distribution('lakelore').entry_points['lakelore'].load()()"

pytestmark = pytest.mark.xdist_group("wheel")


def needed_by(distribution):
    for requirement in map(Requirement, distribution.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield (found := metadata.distribution(requirement.name))
            yield from needed_by(found)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Its libraries are links to the installed ones, so nothing is downloaded."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    (wheel,) = folder.glob("*-py3-none-any.whl")
    venv.create(folder, symlinks=True)
    libraries = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(libraries)
    (own,) = metadata.distributions(name="lakelore", path=[str(libraries)])
    tops = {file.parts[0]: each.locate_file(file.parts[0]) for each in needed_by(own) for file in each.files}
    for name in tops.keys() - {"..", "__pycache__"}:
        (libraries / name).symlink_to(tops[name])
    return folder / "bin/python", libraries


@pytest.fixture
def command(environment, tmp_path):
    def command(line):
        arguments = [environment[0], "-I", "-c", ENTRY_POINT, *line.split()]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)

    return command


def test_the_wheel_holds_every_file_of_the_package(environment):
    def files(folder):
        return {file.relative_to(folder) for file in folder.rglob("*.*") if "__pycache__" not in file.parts}

    assert Path("py.typed") in files(environment[1] / "lakelore") == files(ROOT / "src/lakelore")


def test_the_base_install_runs_every_command_that_needs_no_extra(command, tmp_path):
    for line in (
        "demo -o .",
        "generate lake/gold --sample-data-count 2",
        "publish",
        "check",
        "export dbt datalake-docs -o dbt",
        "relations lake/gold",
        "runs --store runs",
        "search orders",
        "analyze lake/silver/orders --key order_id",
        *(f"{name} lake/silver/orders" for name in ("profile", "inspect", "history")),
        "standardize template --from lake/silver/orders --format yaml",
    ):
        process = command(line)
        assert process.returncode == 0, (line, process.stderr)
    assert len(read_json(tmp_path / "catalog/catalog.json")["tables"]) == 10


@pytest.mark.parametrize(
    ("extra", "line"),
    [
        ("iceberg", "generate iceberg://shop"),
        ("hudi", "profile hudi"),
        ("mcp", "mcp"),
        ("spark", "profile suppliers.csv --engine spark"),
        ("standardize", "standardize validate suppliers.yaml --source suppliers.csv"),
        ("standardize", "standardize run suppliers.yaml --source suppliers.csv --dry-run"),
    ],
)
def test_a_missing_extra_gives_its_install_command(command, tmp_path, extra, line):
    (tmp_path / "hudi/.hoodie").mkdir(parents=True)
    (tmp_path / "hudi/.hoodie/hoodie.properties").write_text("hoodie.table.name=t\n")
    for file in (ROOT / "examples/standardize").iterdir():
        (tmp_path / file.name).symlink_to(file)
    process = command(line)
    assert process.returncode == 2
    assert process.stderr.endswith(f"Install it with: pip install 'lakelore[{extra}]'\n")
