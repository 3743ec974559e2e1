"""The README and the docs: their examples run, and their links lead somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from support.output import COMMAND, run
from support.releases import ARCHIVES, manual_of, release_of
from support.servers import free_port, serving

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"

# A line that starts like this is left out.
NOT_RUN = {
    "pip install ": "It needs a package index; test_wheel covers the install.",
    "python3 -m venv ": "The tests have their environment.",
    "%pip install ": "The same, in a notebook.",
    "make demo ": "It runs `lakelore demo`.",
    "make test ": "It is running.",
    "lakelore demo ": "The fixture has run it.",
    "cd lakelore-demo": "The fixture has done so.",
    "lakelore serve ": "It runs until it is stopped.",
    "claude mcp add ": "It needs that client; test_mcp starts the same command.",
    "lakelore generate s3://lake -o catalog --spark-master ": "It needs that cluster.",
    "lakelore profile s3://lake/events --spark-remote ": "It needs that server.",
    'lakelore.generate("/Volumes/': "It needs Databricks.",
    "lakelore.profile(spark.table(": "It needs Databricks.",
    "lakehouse = lakelore.LakehouseProfiler(": "It needs Fabric.",
}
# The `bucket` fixture sends s3:// to moto. Nothing else that names a host may run.
ELSEWHERE = re.compile(r"\b(?:abfss?|az|gs|uc|glue|r2|iceberg|sc|spark|https?)://(?!127\.0\.0\.1:)|LakehouseProfiler\(")

pytestmark = pytest.mark.xdist_group("manual")


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def examples_in(text):
    return [(token.info, token.content) for token in MarkdownIt().parse(text) if token.type == "fence"]


def examples(page):
    return examples_in(page.read_text())


def pages_with_examples():
    """Today's pages, and those of each release whose examples have changed since."""
    found = {page.name: examples(page) for page in PAGES if page != TUTORIAL}
    for archive in ARCHIVES:
        for name, text in sorted(manual_of(archive).items()):
            if examples_in(text) not in found.values():
                found[f"{release_of(archive)}/{name}"] = examples_in(text)
    return [pytest.param(listed, "/" not in name, id=name) for name, listed in found.items() if listed]


def anchors(page):
    found = tokens(page)
    titles = (found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    targets = (urlsplit(target) for child in inline if (target := child.attrs.get("href") or child.attrs.get("src")))
    return [((page.parent / unquote(to.path or page.name)).resolve(), to.fragment) for to in targets if not to.scheme]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert run("demo", "-o", folder).returncode == 0
    return folder


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """`lakelore` and its `python` on the PATH."""
    (tmp_path / "bin").mkdir()
    for name, command in {"lakelore": COMMAND, "python": [sys.executable]}.items():
        (tmp_path / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("LAKELORE_STORE")


@pytest.fixture
def newcomer(installed, demo, tmp_path, bucket, monkeypatch):
    """The demo's folder as the working directory, and the buckets that the docs name."""
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    for bucket.name in ("my-site", "my-lake"):
        bucket.client.create_bucket(Bucket=bucket.name)
    bucket.upload(demo / "lake/gold/customer_value", "gold/customer_value")


def execute(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def wording(text):
    """The demo's dates and figures depend on the day on which it is written."""
    return re.sub(r"\d+(?:[,.]\d+)*", "0", text)


def assert_shows(shown, printed):
    """Three dots stand for what is left out: of their line, or whole lines where they stand alone."""
    lines = wording(shown).splitlines(keepends=True)
    patterns = (r"(?:.*\n)+" if line == "...\n" else ".+".join(map(re.escape, line.split("..."))) for line in lines)
    assert re.fullmatch("".join(patterns), wording(printed)), f"{printed}\nis not\n{shown}"


def as_released(printed):
    """The demo of 0.1.0 had no payments, and a job's failure closed after a week even if its table stayed late."""
    return re.sub(r"(?m)^(?:bronze\.payments|job count_stock): .*\n", "", printed).replace("4 findings", "1 finding")


def follow(language, text, as_shown=str):
    """Does with an example what a reader would."""
    code = "".join(line for line in text.splitlines(keepends=True) if not line.startswith(tuple(NOT_RUN)))
    assert not ELSEWHERE.search(re.sub(r"# .*", "", code))
    if language == "yaml" or re.match(r"# \w+\.(?:py|sh)\n", code):  # Its first line names a file for later examples.
        Path(re.match(r"# (\S+)\n", code)[1]).write_text(code)
    elif language == "json":
        json.loads(code)
    elif language == "console":
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", code):
            process = execute("sh", "-c", command)
            assert_shows(shown, as_shown(process.stdout + process.stderr))
    else:
        process = execute(*{"sh": ("sh", "-ec"), "python": (sys.executable, "-c")}[language], code)
        assert process.returncode == 0, f"{code}\n{process.stdout}{process.stderr}"
        assert "Warning" not in process.stderr


@pytest.mark.usefixtures("newcomer")
@pytest.mark.parametrize(("listed", "is_current"), pages_with_examples())
def test_the_examples_of_a_page_run_in_their_order(listed, is_current):
    for language, text in listed:
        follow(language, text, str if is_current else as_released)


@pytest.mark.usefixtures("installed")
def test_the_tutorial_leads_from_an_empty_folder_to_one_alert(tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    port = free_port()
    with ExitStack() as terminals:
        for language, text in examples_in(TUTORIAL.read_text().replace("8765", str(port))):
            follow(language, text)
            if text.startswith("# webhook.py"):
                terminals.enter_context(serving(["sh", "-c", "exec python webhook.py > alerts"], port))
    title, finding, link = Path("alerts").read_text().splitlines()
    assert (title, "amount" in finding) == ("lakelore: 1 new finding", True)
    assert Path("site", link.removeprefix("http://127.0.0.1:8000/")).is_file()


def test_each_line_that_is_left_out_is_still_in_the_docs():
    lines = [line for page in PAGES for _, text in examples(page) for line in text.splitlines()]
    assert [start for start in NOT_RUN if not any(line.startswith(start) for line in lines)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [(to, part) for to, part in links(page) if not to.exists() or (part and part not in anchors(to))] == []


def test_the_readme_lists_every_page():
    assert {to for to, _ in links(PAGES[0])} >= {page.resolve() for page in PAGES[1:]}
