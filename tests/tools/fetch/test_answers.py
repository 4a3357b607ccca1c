"""A reply to a question is complete, short, and plain about what it lacks."""

import random
import re

import pytest

from tests.mcp_client import connect, fenced, text_of
from tests.tools.research.searchable_web import outside_fences
from websum.text.tokens import count_tokens

TOPICS = ["clay", "shelves", "wheel", "brushes", "sponges", "aprons", "buckets", "moulds", "sieves", "scales"]
PLAIN = "the studio keeps notes about each batch and every member tidies the bench before going home at night"
SOAK = "A soak holds the kiln at its top temperature for 25 minutes."
ALARMS = [f"ALM{number:02}" for number in range(40)]


def chapters(seed):
    rng = random.Random(seed)
    paragraphs = ("".join(f"<p>{' '.join(rng.choices(PLAIN.split(), k=70))}.</p>" for _ in range(4)) for _ in TOPICS)
    return "".join(f"<h2>The {topic}, part {seed}</h2>{text}" for topic, text in zip(TOPICS, paragraphs, strict=True))


def manual(*sections, menu=""):
    text = "".join([chapters(1), *sections, chapters(2)])
    return f"<title>Studio</title><nav>{menu}</nav><main><h1>Studio</h1>{text}</main>"


FIRING = f"<h2>Firing</h2><p>{SOAK}</p>"
ALARM_LIST = "<h2>Alarm codes</h2><ul>{}</ul>".format(
    "".join(f"<li>{code}: sensor {number} reads outside its range.</li>" for number, code in enumerate(ALARMS))
)


@pytest.fixture
def ask(site, make_settings):
    async def ask(html, context, *, then=False, **arguments):
        """With `then`, also the reply to the call on the first reply's last line."""
        async with connect(make_settings()) as client:
            asked = {"url": site.add("/manual", html), "context": context, **arguments}
            reply = text_of(await client.call_tool("fetch_url", asked))
            if not then:
                return reply
            following = dict(re.findall(r'(\w+)="?([^",)]+)', reply.splitlines()[-1]))
            return reply, text_of(await client.call_tool("fetch_url", following | {"max_tokens": 4000}))

    return ask


async def test_a_clear_hit_comes_without_its_neighbours(ask):
    clear = await ask(manual(FIRING), "how long does a soak hold the kiln in the studio?")
    assert SOAK in clear and "tidies" not in clear


async def test_one_clear_hit_makes_a_short_reply(ask):
    reply = await ask(manual(FIRING), "how long is a soak?")
    assert SOAK in reply and count_tokens(reply) < 500 and "Not on this page" not in reply


@pytest.mark.parametrize("keywords", ["soak, top temperature", ["soak", "top temperature"], " Soak ,"])
async def test_keywords_find_an_answer_in_other_words(ask, keywords):
    question = "when do members stop heating?"
    assert SOAK in await ask(manual(FIRING), question, keywords=keywords, max_tokens=300)


async def test_a_weak_match_suggests_keywords_unless_some_were_given(ask):
    question = "should members wait until things get really warm before they stop?"
    assert "keywords=" in (await ask(manual(FIRING), question, max_tokens=400)).splitlines()[-1]
    assert "keywords=" not in await ask(manual(FIRING), question, keywords="soak", max_tokens=400)


async def test_wrong_keywords_cost_nothing_and_are_never_called_missing(ask):
    reply = await ask(manual(FIRING), "how long is a soak?", keywords="Kubernetes, aprons, max_retries", max_tokens=300)
    assert SOAK in reply and "Kubernetes" not in outside_fences(reply)


async def test_a_list_comes_whole(ask):
    reply = await ask(manual(ALARM_LIST), "list every alarm code")
    assert re.findall(r"ALM\d\d", reply) == ALARMS and count_tokens(reply) < 1200


async def test_a_list_that_does_not_fit_says_so_and_the_next_call_continues_it(ask):
    first, rest = await ask(manual(ALARM_LIST), "list every alarm code", max_tokens=350, then=True)
    assert re.search(r"Not all of the answer fits: \d+ more tokens", outside_fences(first))
    assert sorted(set(re.findall(r"ALM\d\d", first + rest))) == ALARMS and "studio keeps" not in rest


async def test_a_signature_comes_with_its_parameters(ask):
    names = ["cone", "ramp", "hold", "vent"]
    entry = f"<h2>fire({', '.join(names)})</h2><p>Starts a programme.</p>" + "".join(
        f"<p>{name} is setting number {number}, which the controller checks first.</p>"
        for number, name in enumerate(names)
    )
    assert (await ask(manual(entry), "what is the signature of fire?")).count("setting number") == len(names)


async def test_the_full_documentation_of_a_name_is_its_entry_though_it_includes_all_of_something(ask):
    rules = "".join(f"<li>Rule {number} for the safety of the {topic}.</li>" for number, topic in enumerate(TOPICS))
    entry = "<h2>vent_open()</h2><p>Lifts the lid.</p><p>It waits for the fan.</p>"
    entries = entry + f"<h2>Safety rules</h2><ul>{rules * 4}</ul>"
    question = "the full documentation of vent_open, including all safety rules"
    assert "It waits for the fan." in await ask(manual(entries), question, max_tokens=300)


async def test_the_next_best_sections_are_named_with_their_blocks(ask):
    text = "The glaze is stirred well. " + " ".join([PLAIN] * 3)
    sections = [
        f"<h2>Recipe {name}</h2><p>{text} {name} {name}.</p>" for name in ("ash", "tin", "salt", "iron", "lime")
    ]
    reply = await ask(manual(*sections), "glaze", max_tokens=600)
    block, name = re.search(r"Next best: b(\d+) (Recipe \w+)", reply).groups()
    assert name in fenced(await ask(manual(*sections), "", start=int(block), max_tokens=200))


async def test_a_name_that_is_nowhere_is_said_outside_the_fence_in_a_short_reply(ask):
    reply = await ask(manual(FIRING), "does the studio keep notes in PostgreSQL?")
    assert re.search(r"(?m)^Not on this page: PostgreSQL\.$", outside_fences(reply)) and count_tokens(reply) < 1000


@pytest.mark.parametrize(
    "page",
    [
        manual("<p>We use postgresql.</p>"),
        manual("<pre>libPostgreSQLClient</pre>"),
        manual('<p>See <a href="/postgresql">the database</a>.</p>'),
        manual(menu='<a href="/db">PostgreSQL</a>'),
    ],
    ids=["in another case", "inside a name", "in a link's target", "in a menu"],
)
async def test_a_name_that_is_anywhere_is_not_called_missing(ask, page):
    assert "Not on this page" not in await ask(page, "does the studio keep notes in PostgreSQL?")


async def test_a_menus_link_that_matches_better_than_the_text_is_listed(ask, site):
    menu = '<a href="/prices">Prices</a> <a href="/raku">Raku safety</a>'
    reply = await ask(manual(FIRING, menu=menu), "raku safety")
    assert f"{site.origin}/raku" in reply and "/prices" not in reply


async def test_a_hit_in_an_index_keeps_its_link_and_one_in_a_table_of_properties_does_not(ask, site):
    index = '<h2>Guides</h2><ul><li><a href="/raku">Raku</a>, with sawdust</li><li><a href="/pit">Pits</a></li></ul>'
    assert f"{site.origin}/raku" in await ask(manual(index), "sawdust")
    rows = "".join(f'<tr><th><a href="/terms#{name}">{name}:</a><td>sawdust' for name in ("Fuel", "Cover", "Bed"))
    reply = await ask(manual(f"<h2>Pits</h2><table>{rows}</table>"), "sawdust")
    assert "sawdust" in fenced(reply) and "/terms" not in reply
