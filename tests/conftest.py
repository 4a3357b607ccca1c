import gc
import os
import shutil

import hypothesis
import pytest

from tests.site import Site
from tests.vocabulary import install_vocabulary
from tests.workers import LentWorker, stop_spare_workers
from websum.settings import Settings, variable_names

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    """The user's own settings and proxies must not reach the tests."""
    variables = [variable for name in Settings.model_fields for variable in variable_names(name)]
    for variable in [*variables, *(name for name in os.environ if name.lower().endswith("_proxy"))]:
        os.environ.pop(variable, None)
    install_vocabulary()


def pytest_collection_finish():
    """What the imports made lives to the end, so no collection of garbage need look at it again."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


def pytest_unconfigure():
    stop_spare_workers()


def pytest_runtest_setup(item):
    if item.get_closest_marker("browser") and not shutil.which("chromium"):
        pytest.skip("needs Chromium on PATH")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("WEBSUM_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture(autouse=True)
def lent_workers(request, monkeypatch):
    """Converters reuse the workers of earlier tests, except in the tests of how workers start and end."""
    if request.path.name != "test_converter.py":
        monkeypatch.setattr("websum.convert.converter.WorkerProcess", LentWorker)


@pytest.fixture
def site():
    with Site() as running:
        yield running


@pytest.fixture
def make_settings(tmp_path):
    """Settings that may read loopback, with a store of their own and no browser."""

    def make(**changes):
        return Settings(**{"allow_private": "127.0.0.1", "data_dir": tmp_path / "data", "browser": "never", **changes})

    return make
