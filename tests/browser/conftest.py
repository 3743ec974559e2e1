"""The site in a real browser, opened from disk and over HTTP under a sub-path."""

import pytest

from lakelore.output.backend import content_type

from support.browser import CHROMIUM, chromium
from support.eventful import eventful_site
from support.output import run
from support.servers import answering
from support.sites import awkward_site


@pytest.fixture(scope="session")
def sites(tmp_path_factory):
    """The folder that `server` serves."""
    return tmp_path_factory.mktemp("sites")


@pytest.fixture(scope="session")
def demo_site(sites):
    assert run("demo", "-o", sites / "demo").returncode == 0
    return sites / "demo/catalog"


@pytest.fixture(scope="session")
def awkward_out(sites):
    return awkward_site(sites / "awkward")


# Not for the session: while Playwright runs, no other test can start an event loop.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH")
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def server(sites):
    def respond(request):
        file = sites / request.path.removeprefix("/some where/")
        if not file.is_file():
            return 404, b""
        return (
            200,
            file.read_bytes(),
            {"Content-Type": "image/svg+xml" if file.suffix == ".svg" else content_type(file.name)},
        )

    with answering(respond) as url:
        yield f"{url}/some%20where"


@pytest.fixture(params=["file", "http"])
def root(request, sites, server):
    return sites.as_uri() if request.param == "file" else server


@pytest.fixture
def page(browser, server):
    page, faults = browser.new_page(), []
    page.set_default_timeout(15_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith(("file:", "data:", server)) or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def demo(root, page, demo_site):
    return lambda path="index.html": page.goto(f"{root}/demo/catalog/{path}")


@pytest.fixture
def awkward(root, page, awkward_out):
    return lambda path="index.html": page.goto(f"{root}/awkward/out/{path}")


@pytest.fixture(scope="session")
def eventful_out(sites):
    return eventful_site(sites / "eventful")


@pytest.fixture
def eventful(page, eventful_out):
    return lambda path="index.html": page.goto(f"{eventful_out.as_uri()}/{path}")
