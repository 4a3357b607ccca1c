"""When the reader turns to the browser. The tests share one Chromium, since starting it is most of their time."""

import contextlib

import pytest
import pytest_asyncio

from tests.reader.web import SHELL, article
from tests.site import Response
from websum.core.document import View
from websum.core.errors import DownloadError
from websum.reader import notes
from websum.services import Services
from websum.settings import Settings

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="module")]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with contextlib.aclosing(Services(Settings(allow_private="127.0.0.1", request_timeout=60))) as services:
        yield services.browser


@pytest_asyncio.fixture(loop_scope="module")
async def open_reader(make_settings, browser):
    async with contextlib.AsyncExitStack() as stack:

        def make(**changes):
            services = Services(make_settings(**changes))
            if "browser" in changes:
                services.browser = browser
            stack.push_async_callback(services.aclose)
            return services.reader

        yield make


async def test_auto_escalates_only_for_shells_and_refusals(site, open_reader):
    app, reader = site.add("/app", SHELL), open_reader(browser="auto")
    assert (await open_reader().read(app)).partial
    rendered = await reader.read(app, max_age=60)  # The saved shell is fresh, but there is a browser now.
    assert "High water is at noon." in rendered.document.markdown and not rendered.partial
    assert (await reader.read(app, max_age=60)).attempts == 0

    part = await reader.read(site.add("/second", SHELL), view=View(selector=".lead"))
    assert part.document.markdown.strip() == "High water is at noon."

    answers = iter([Response("No", status=403)])
    wary = site.add("/wary", lambda request: next(answers, Response(article("Let in."))))
    assert "Let in." in (await reader.read(wary)).document.markdown

    await reader.read(site.add("/plain", article("High at noon.")))
    assert site.hits("/plain") == 1

    with pytest.raises(DownloadError):
        await reader.read(site.add("/closed", "No", status=403))
    assert site.hits("/closed") == 2  # The download, and the probe that spares the browser.


async def test_each_route_of_an_app_is_a_page_of_its_own(site, open_reader):
    script = "<script>app.innerHTML = `<p>This is the tide table for ${location.hash.slice(2)}.</p>`</script>"
    url, reader = site.add("/", f'<div id="app"></div>{script}'), open_reader(browser="auto")
    for route in ("north", "south", "north"):
        assert f"table for {route}." in (await reader.read(f"{url}#/{route}", max_age=60)).document.markdown


async def test_always_renders_even_a_page_that_looks_whole(site, open_reader):
    script = "<script>document.querySelector('.lead').append(' Low at', ' six.')</script>"
    url = site.add("/page", article("High at noon. " * 60) + script)
    assert "Low at six." not in (await open_reader().read(url)).document.markdown
    always = open_reader(browser="always")
    assert "Low at six." in (await always.read(url, max_age=60)).document.markdown


async def test_a_page_that_renders_empty_says_so_and_is_rendered_once(site, open_reader):
    url = site.add("/app", SHELL.replace("<title>App</title>", "") + "<script>document.body.remove()</script>")
    reader = open_reader(browser="auto")
    first, again = await reader.read(url), await reader.read(url, max_age=60)
    assert first.partial and first.notes == again.flaws == (notes.EMPTY_AFTER_SCRIPTS,) and again.attempts == 0


async def test_render_forces_the_browser_past_a_fresh_copy(site, open_reader):
    script = "<script>document.querySelector('.lead').append(' Low at', ' six.')</script>"
    url, reader = (
        site.add("/page", article("High at noon. " * 60) + script),
        open_reader(browser="auto"),
    )
    assert "Low at six." not in (await reader.read(url)).document.markdown
    rendered, again = [await reader.read(url, max_age=600, render=True) for _ in range(2)]
    assert "Low at six." in rendered.document.markdown and not rendered.partial and again.attempts == 0
