"""Starting a worker for each test would take most of the time of tests that are not about conversion."""

import pytest

from websum.convert import Converter, convert
from websum.runtime.deadline import in_thread


@pytest.fixture(autouse=True)
def converting_in_process(monkeypatch):
    monkeypatch.setattr(Converter, "convert", lambda converter, *arguments: in_thread(convert, *arguments))
    monkeypatch.setattr(Converter, "warm", lambda converter: None)
