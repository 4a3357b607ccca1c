import asyncio
import re

from tests.tools.research.searchable_web import FERRY, LIGHT, TIDES, filler, number_of
from websum import Websum
from websum.convert import markdown_document
from websum.core.document import Passage
from websum.services import Services
from websum.tools.base import Call
from websum.tools.research.sessions import MAX_CITATIONS, MAX_SESSIONS, Session, Sessions


def three_pages(web):
    for name, sentence in (("tides", TIDES), ("ferry", FERRY), ("light", LIGHT)):
        web.page(name, sentence)


async def test_numbers_are_stable_and_never_shared_by_calls_at_once(web):
    three_pages(web)
    async with web.client() as call:
        first = await call("research", query="harbour tide")
        ferry, light = await asyncio.gather(
            call("answer", query="island ferry"), call("research", query="lighthouse lamp")
        )
        assert number_of(TIDES, first) == number_of(TIDES, await call("answer", query="spring tides")) == 1
        assert {number_of(FERRY, ferry), number_of(LIGHT, light)} == {2, 3}
        checked = await call("verify", answer=f"{TIDES} [1] {FERRY} [{number_of(FERRY, ferry)}] {LIGHT} [1]")
    assert checked.startswith("2 verbatim, 0 paraphrase, 1 unsupported") and "session_id" not in first


async def test_only_the_returned_reply_takes_numbers(web):
    for number in range(6):
        web.page(
            f"log{number}",
            *(f"Tide {'xyz'[n % 3] * (n + number + 1)}. {line}" for n, line in enumerate(filler(9, 10 * number))),
        )
    web.by_query["ferry"] = [web.page("ferry", FERRY, listed=False)]
    async with web.client() as call:
        numbers = re.findall(r"(?m)^\[(\d+)\] b", await call("research", query="tide", max_tokens=600))
        assert numbers == [str(number) for number in range(1, len(numbers) + 1)]
        assert number_of(FERRY, await call("answer", query="island ferry")) == len(numbers) + 1 > 1


async def test_over_http_a_session_is_only_for_who_holds_its_id(web):
    three_pages(web)
    async with web.client(shared=True) as call:
        first, other = await call("research", query="harbour tide"), await call("research", query="island ferry")
        own, others = (re.search(r"session_id=([0-9a-f]{32})", reply)[1] for reply in (first, other))
        assert own != others and number_of(FERRY, other) == 1
        assert number_of(FERRY, await call("answer", query="island ferry", session_id=own.upper())) == 2
        assert (await call("verify", answer=f"{TIDES} [1]", session_id=own)).startswith("1 verbatim")
        assert "harbour" not in await call("verify", answer="The tide peaks [1].", session_id=others)
        assert "session_id" in await call("verify", answer=f"{TIDES} [1]", fails=True)
        guessed = await call("research", query="harbour tide", session_id="a" * 32)
        assert "unknown" in guessed and "a" * 32 not in guessed


async def test_a_session_of_the_command_line_outlives_its_process(web):
    three_pages(web)

    async def run(tool, **arguments):
        async with Websum(web.settings()) as client:
            return await client.call(tool, arguments, interface="cli")

    session_id = (await run("answer", query="harbour tide")).data["session_id"]
    assert (await run("answer", query="island ferry", session_id=session_id)).passages[0].citation == 2
    assert (await run("verify", answer=f"{TIDES} [1] {FERRY} [2]", session_id=session_id)).data["counts"][
        "verbatim"
    ] == 2


async def test_sessions_can_be_turned_off(web):
    three_pages(web)
    async with web.client(sessions=False, shared=True) as call:
        await call("research", query="harbour tide")
        reply = await call("research", query="island ferry")
        assert number_of(FERRY, reply) == 1 and "session_id" not in reply
        assert "Sessions are off" in await call("verify", answer=f"{FERRY} [1]", fails=True)


async def test_sessions_and_their_numbers_are_bounded(make_settings):
    call = Call(Services(make_settings()), interface="http")
    sessions, made = Sessions(call.services), [Session() for _ in range(MAX_SESSIONS + 1)]
    for session in made:
        await sessions.keep(call, session)
    assert [await sessions.find(call, session.id) for session in made[:2]] == [None, made[1]]

    session, document = Session(), markdown_document("https://site.test/", "word " * 2000)
    for start in (0, 600, 0):
        session.record(session.numbered([Passage(document, at, at + 1) for at in range(start, start + 600)]))
    assert len(session.numbers) <= MAX_CITATIONS + 1
    assert session.next_number == 1401  # The 200 that were forgotten came back under new numbers.
