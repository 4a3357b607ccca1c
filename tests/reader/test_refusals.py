"""What a caller is told when a site refuses, and where else to look."""

import httpx
import pytest

from tests.reader.test_walls import WALLS
from tests.reader.web import Web, article
from websum.core.errors import DownloadError

URL = "https://example.com/tides?port=1"
ARCHIVED = f"https://web.archive.org/web/{URL}"


async def failure(reader, url, **options):
    with pytest.raises(DownloadError) as raised:
        await reader.read(url, **options)
    return raised.value


@pytest.mark.parametrize(
    ("page", "said"),
    [
        (
            "<title>No</title><style>p{}</style><nav>Home</nav><h1>Closed</h1><p>Ask <a href=/x>R&amp;D</a>.<footer>©",
            "Closed Ask R&D.",
        ),
        ("<title>403</title><center><h1>403 Forbidden</h1></center><hr><center>nginx/1.26</center>", ""),
        ("<h1>Forbidden</h1><address>Apache Server at example.com Port 443</address>", ""),
        ("<p>" + "Tides. " * 500, "Tides. " * 85 + "…"),
    ],
)
async def test_a_403_that_explains_itself_shows_its_words(open_reader, page, said):
    reader = open_reader(web := Web())
    assert (await failure(reader, web.add(URL, page, 403))).body == said


@pytest.mark.parametrize(
    ("status", "headers", "body"),
    [
        (202, {"x-amzn-waf-action": "challenge"}, ""),
        (405, {"x-amzn-waf-action": "captcha"}, "<title>Human Verification</title>"),
        (429, {"x-vercel-mitigated": "challenge", "retry-after": "1"}, ""),
        (429, {}, "<title>Vercel Security Checkpoint</title>"),
    ],
)
async def test_a_check_for_bots_is_no_reason_to_wait(open_reader, status, headers, body):
    reader = open_reader(web := Web())
    error = await failure(reader, web.add(URL, body, status, **headers))
    assert "check for bots" in error.message and error.hint.startswith("Use another source.")
    assert not error.retryable and error.retry_after is None and error.hint.endswith(ARCHIVED)
    assert len(web.asked) == 2  # The second is under websum's plain name.
    saved = await reader.read(web.add(URL, article("High at noon.")))
    reading = await reader.read(web.add(URL, body, status, **headers), max_age=0)
    assert reading.document is saved.document and reading.partial


@pytest.mark.parametrize(("status", "is_offered"), [(404, True), (410, True), (403, True), (500, True), (401, False)])
async def test_a_page_that_cannot_be_had_may_be_in_the_archive(open_reader, status, is_offered):
    reader = open_reader(web := Web())
    assert (await failure(reader, web.add(URL, status=status))).hint.endswith(ARCHIVED) == is_offered


async def test_so_may_one_behind_a_wall(open_reader):
    reader = open_reader(web := Web())
    assert (await failure(reader, web.add(URL, WALLS["bot_check"]))).hint.endswith(ARCHIVED)
    assert (await reader.read(URL, show_wall=True)).notes[-1].endswith(ARCHIVED)
    assert "archive" not in (await failure(reader, web.add(URL, WALLS["sign_in"]))).hint


@pytest.mark.parametrize(
    ("url", "settings"),
    [
        (f"{URL}&token=hunter2", {}),
        ("https://user_a:hunter2@example.com/", {}),
        (URL, {"host_headers": {"example.com": {"X-Key": "hunter2"}}}),
        (URL, {"allow_private": "example.com"}),
        (URL, {"allow_private": "10.0.0.0/8"}),
        (URL, {"allowed_domains": "example.com"}),
        ("http://127.0.0.1/", {}),
        ("http://wiki.internal/", {}),
        (ARCHIVED, {}),
    ],
)
async def test_the_archive_is_never_told_of_a_private_page(open_reader, url, settings):
    assert "archive" not in (await failure(open_reader(Web(), **settings), url)).hint


async def test_wikipedia_gets_the_contact_address_and_a_refusal_names_the_setting(open_reader):
    agents = []

    def answer(request):
        agents.append(request.headers["User-Agent"])
        if "@" in agents[-1]:
            return httpx.Response(200, html=article("High at noon."))
        return httpx.Response(403, text="Please set a user-agent and respect our robot policy.")

    transport, url = httpx.MockTransport(answer), "https://de.wikipedia.org/wiki/Gezeiten"
    error = await failure(open_reader(transport), url)
    assert error.hint.startswith("Wikimedia asks for a contact: set WEBSUM_CONTACT_EMAIL.")
    reader = open_reader(transport, contact_email="user_a@example.com")
    assert await reader.read(url) and agents[-1].endswith(" (user_a@example.com)")
    assert "CONTACT" not in (await failure(reader, URL)).hint
