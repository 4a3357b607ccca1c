"""The ways a model endpoint misbehaves, through the installed server."""

import sys

import pytest

from benchmarks import roughllm
from benchmarks.driver import WEBSUM, Product
from benchmarks.faults import llm_problems

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the driver reads /proc")


@pytest.mark.parametrize("scenario", roughllm.scenarios(), ids=lambda scenario: scenario.name)
def test_rough_model(scenario):
    # The benchmark holds the times. Here the wait only has to end before a hung endpoint gives up, at 60 s.
    seconds = 55 if scenario.fault == "hangs" else 120
    assert llm_problems(Product(WEBSUM, {}), scenario, seconds) == []
