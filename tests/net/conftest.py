import contextlib
import socket

import pytest

from websum.net.downloader import Downloader


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("websum.net.pacing.FIRST_PAUSE", 0.001)


@pytest.fixture
async def downloader(make_settings):
    """Makes a Downloader from settings, and closes it after the test."""
    async with contextlib.AsyncExitStack() as stack:

        def make(transport=None, **changes):
            made = Downloader(make_settings(**changes), transport)
            stack.push_async_callback(made.aclose)
            return made

        yield make


@pytest.fixture
def closed_origin():
    """A port that is ours and does not listen."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
