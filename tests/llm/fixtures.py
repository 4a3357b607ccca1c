from collections import Counter

import pytest

from tests.llm.chat_server import serving_chat
from websum.llm import Model


@pytest.fixture
def chat(monkeypatch):
    """Its clients hardly pause between tries."""
    monkeypatch.setattr("websum.net.pacing.FIRST_PAUSE", 0.001)
    monkeypatch.setattr("websum.llm.server.POLL_SECONDS", 0.01)
    monkeypatch.setattr("websum.llm.capacity.OVERDUE_SECONDS", 0.1)
    with serving_chat() as server:
        yield server


@pytest.fixture
async def make_model(chat, make_settings):
    """Models of `chat`, closed after the test."""
    made = []

    def make(usage=None, **changes):
        made.append(Model(make_settings(**{"base_url": chat.url, **changes}), Counter() if usage is None else usage))
        return made[-1]

    yield make
    for model in made:
        await model.aclose()
