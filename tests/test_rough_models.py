"""A few ways in which a model endpoint behaves, through the installed server. The `faults` benchmark runs them all."""

import sys

import pytest

from benchmarks import roughllm
from benchmarks.driver import WEBSUM, Product
from benchmarks.faults import llm_problems

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the driver reads /proc")


@pytest.mark.parametrize("name", ["invents", "window-smaller-than-configured", "401"])
def test_rough_model(name):
    (scenario,) = (scenario for scenario in roughllm.scenarios() if scenario.name == name)
    # The benchmark holds the times, so this wait is only an upper bound.
    assert llm_problems(Product(WEBSUM, {}), scenario, 120) == []
