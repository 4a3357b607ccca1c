import re

import pytest

from tests.mcp_client import fenced
from tests.tools.research.searchable_web import FERRY, TIDES, filler
from websum.text.tokens import count_tokens


async def test_grades_each_sentence_against_given_passages(web):
    answer = (
        f"{TIDES} [1] Every 40 minutes the island ferry leaves the pier [2]. "
        "The harbour tide peaks at 5.1 metres [1]. The island ferry leaves the north pier [1]."
    )
    async with web.client(structured="full") as call:
        reply = await call("verify", answer=answer, passages=[TIDES, FERRY])
        rows = call.envelope["data"]["sentences"]
        numbered = await call("verify", answer=f"{FERRY} [7]", passages=[{"text": FERRY, "citation": 7}])
    assert reply.startswith("1 verbatim, 1 paraphrase, 2 unsupported.")
    assert [row["grade"] for row in rows] == ["verbatim", "paraphrase", "unsupported", "unsupported"]
    assert (rows[2]["missing_numbers"], rows[3]["supported_by"]) == (["5.1 metres"], 2)
    assert "has 4.2 metres where this has 5.1 metres" in fenced(reply) and "Cite [2]" in fenced(reply)
    assert numbered.startswith("1 verbatim")
    assert web.site.requests == []


async def test_refs_are_checked_to_the_block_with_no_network(web):
    url = web.page("port", TIDES, FERRY)
    async with web.client() as call:
        ref = re.search(r'ref="(.*?)"', await call("fetch_url", url=url))[1]
        requests = len(web.site.requests)
        reply = await call("verify", answer=f"{TIDES} [{ref}#b2] {FERRY} ({ref}#b2) {FERRY} {ref} {FERRY} {ref}#b9")
        assert re.findall(r"(?m)^\d\. (\w+)", reply) == ["verbatim", "unsupported", "verbatim", "unsupported"]
        assert "has no block 9" in reply
        assert (await call("verify", answer=f"{FERRY} [1]", passages=f"{ref}#b3")).startswith("1 verbatim")
        await call("verify", answer=f"{FERRY} ws:0123456789@1", fails=True)
    assert len(web.site.requests) == requests


async def test_a_small_budget_keeps_the_counts_and_the_worst_sentences(web):
    source = " ".join(filler(40))
    async with web.client() as call:
        reply = await call("verify", answer=f"{source} Penguins eat krill.", passages=[source], max_tokens=200)
        assert "pass passages" in await call("verify", answer=f"{TIDES} [1]", fails=True)
    assert reply.startswith("120 verbatim, 0 paraphrase, 1 unsupported.") and "121. unsupported" in reply


async def test_an_unclear_sentence_comes_with_its_quotes_and_the_words_that_they_lack(web):
    source = "## Kestrel\n\nThe [boat](https://example.com) was built of oak.\n\nIn 1990 she sank off Oslo."
    answer = "Kestrel, an old oak boat, went down off Oslo in 1990 [1]."
    async with web.client(structured="full") as call:
        reply = await call("verify", answer=answer, passages=[source])
        (row,) = call.envelope["data"]["sentences"]
    assert reply.startswith("0 verbatim, 0 paraphrase, 1 unclear, 0 unsupported.")
    assert {quote["text"] for quote in row["quotes"]} >= {"The boat was built of oak.", "In 1990 she sank off Oslo."}
    assert (
        "Not in the quotes: old, went, down." in reply and '[1] "The boat was built of oak." under "Kestrel"' in reply
    )


@pytest.mark.parametrize("max_tokens", [100, 250, 600])
async def test_quotes_give_way_before_sentences(web, max_tokens):
    answer = " ".join(f"The harbour tide peaks at {height} metres [1]." for height in range(5, 10))
    async with web.client() as call:
        reply = await call("verify", answer=answer, passages=[TIDES], max_tokens=max_tokens)
    assert count_tokens(reply) <= max_tokens and reply.startswith("0 verbatim, 0 paraphrase, 5 unsupported.")
    assert ("5. unsupported" in reply) == (max_tokens > 100)
    assert (reply.count(TIDES) == 5) == ("max_tokens" not in reply) == (max_tokens == 600)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"answer": "a" * 50_001, "passages": [TIDES]}, "50000"),
        ({"answer": "Tea is hot. " * 501, "passages": [TIDES]}, "501 sentences"),
        ({"answer": TIDES, "passages": ["tide " * 100_001] * 2}, "over 1,000,000 characters"),
        ({"answer": TIDES, "passages": [TIDES] * 501}, "500"),
    ],
)
async def test_what_is_too_large_is_refused(web, arguments, said):
    async with web.client() as call:
        assert said in await call("verify", **arguments, fails=True)


async def test_a_url_without_its_scheme_names_the_saved_page(web):
    url = web.page("port", TIDES, FERRY)
    async with web.client() as call:
        await call("fetch_url", url=url)
        reply = await call("verify", answer=f"{FERRY} [1]", passages=url.partition("//")[2])
    assert reply.startswith("1 verbatim")
