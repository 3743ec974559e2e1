import os
import warnings
from pathlib import Path

import pytest

import lakelore
from lakelore.run_store.reading import read_runs
from lakelore.run_store.store import find_store
from lakelore.storage.locator import Locator


@pytest.fixture(autouse=True)
def _no_unexpected_fault():
    """Tracking only warns, which would hide a bug from a test."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    assert [str(each.message) for each in caught if each.category is lakelore.TrackingWarning] == []


@pytest.fixture
def store():
    return Path(os.environ["LAKELORE_STORE"])


@pytest.fixture
def runs():
    """Oldest first."""

    def runs(place=None):
        found = find_store(place, Locator())
        return read_runs(found, with_contents=True)[0][::-1] if found else []

    return runs


@pytest.fixture
def logged(runs):
    """Logs a read of the data, and returns the operation as it was stored."""

    def logged(data, path="s3://b/things", **options):
        with lakelore.tracked_run("job"):
            lakelore.log_dataset_op(path, "read", data, **options)
        return runs()[-1].operations[0]

    return logged


@pytest.fixture
def last(runs):
    """Opens a run, and returns its latest operation when called."""
    with lakelore.tracked_run("job"):
        yield lambda: runs()[-1].operations[-1]
