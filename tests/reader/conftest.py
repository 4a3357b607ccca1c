import contextlib

import pytest

from websum.convert import formats
from websum.core.document import View
from websum.services import Services


class InProcessConverter:
    """The real conversion without a worker, whose start would be most of each test's time."""

    def warm(self):
        pass

    async def convert(self, download, view=View()):  # noqa: B008
        return formats.convert(download, view)

    async def links(self, download):
        return formats.links(download)


@pytest.fixture
async def open_reader(make_settings):
    """Each call gives another Reader on the same folder, as another process would have."""
    async with contextlib.AsyncExitStack() as stack:

        def make(transport=None, **changes):
            services = Services(make_settings(**changes), transport)
            services.converter = InProcessConverter()
            stack.push_async_callback(services.aclose)
            return services.reader

        yield make


@pytest.fixture
def reader(open_reader):
    return open_reader()
