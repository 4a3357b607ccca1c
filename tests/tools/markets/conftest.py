from datetime import UTC, datetime

import pytest

from tests.tools.markets.world import WEDNESDAY, World


@pytest.fixture
async def empty_world(site, make_settings, monkeypatch):
    monkeypatch.setattr("websum.net.pacing.FIRST_PAUSE", 0.001)
    world = World(site, make_settings)
    async with world.transport:
        yield world


@pytest.fixture
def world(empty_world):
    """Its sources are up to date with the real clock, for calls through MCP."""
    empty_world.fill(datetime.now(UTC))
    return empty_world


@pytest.fixture
def wednesday(empty_world):
    """Its sources are as at WEDNESDAY, for `ask_at`."""
    empty_world.fill(WEDNESDAY)
    return empty_world
