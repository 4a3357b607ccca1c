import pytest

from websum import Websum


@pytest.fixture
async def web(make_settings):
    """A busy machine must not cut a search short."""
    async with Websum(make_settings(follow_seconds=120)) as client:
        yield client
