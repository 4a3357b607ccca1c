"""One server on loopback plays every site, with answers in the shapes that their documentation gives."""

import pytest

from tests.site import Response
from tests.tools.markets.world import ToLoopback
from websum.core.errors import WebsumError


class Web(ToLoopback):
    """The transport to the local server, with a Reader that uses it."""

    def __init__(self, site, open_reader):
        super().__init__(site)
        self._site, self._open_reader = site, open_reader
        self.configure()

    def configure(self, **settings):
        self.reader = self._open_reader(self, **{"max_payload_size": 1, "store": False, **settings})

    def add(self, url, body, content_type="text/plain", **options):
        """`body` may be a function of the request, which returns JSON or a whole Response."""

        def answer(request):
            found = body(request) if callable(body) else body
            return found if isinstance(found, Response) else Response(found, content_type, **options)

        self._site.add(url.removeprefix("https:/"), answer)

    @property
    def requests(self):
        return self._site.requests

    def asked(self, host=""):
        return [f"https:/{request.path}" for request in self.requests if request.path.startswith(f"/{host}")]

    async def read(self, url):
        return await self.reader.read(url, max_age=0)

    async def text(self, url):
        return (await self.read(url)).document.markdown.strip()

    async def blocks(self, url):
        document = (await self.read(url)).document
        return [document.block_text(block).replace("\\", "") for block in document.blocks]

    async def failure(self, url):
        with pytest.raises(WebsumError) as caught:
            await self.read(url)
        return caught.value


@pytest.fixture
async def web(site, open_reader):
    return Web(site, open_reader)


CHALLENGE = Response("<p>Just a moment…</p>", status=403, headers={"cf-mitigated": "challenge"})
