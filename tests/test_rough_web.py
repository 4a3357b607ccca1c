"""Awkward but ordinary sites, through the installed server."""

import sys

import pytest

from benchmarks import roughweb
from benchmarks.driver import WEBSUM, Product, Server
from benchmarks.faults import rough_problems

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the driver reads /proc")


@pytest.fixture(scope="module")
def rough_site():
    with roughweb.RoughWeb(roughweb.ROUTES) as running:
        yield running


@pytest.fixture(scope="module")
def server():
    with Server(Product(WEBSUM, {"REQUEST_TIMEOUT": "5", "WEBSUM_BROWSER": "never"})) as running:
        yield running


@pytest.mark.parametrize("case", roughweb.CASES, ids=lambda case: case.path)
def test_rough_site(server, rough_site, case):
    assert rough_problems(server, rough_site, case, seconds=120, budget=4096) == []
