import json
import re

import jsonschema
import pytest

from tests.excerpt.pages import survey
from tests.llm.chat_server import Stream, refusal
from tests.mcp_client import connect, fenced, text_of
from websum.client import Websum
from websum.core.render import render_text
from websum.text.tokens import count_tokens

PAGE = """<title>Tern Kettle - Shop</title><meta name="author" content="user_a"><main>
<h1>Tern Kettle</h1>
<p>Rated by 5 owners. Released on 3 March 2024.</p>
<p>Price: <b>€1.299,50</b> with tax.</p>
<p>Currently sold out. The body is brushed steel.</p>
<p>It must not be put in a dishwasher, as the base holds the heater. Read <a href="/manual.pdf">the manual</a>.</p>
<h2>Sizes</h2>
<table><tr><th>Size</th><th>Litres</th></tr><tr><td>Small</td><td>1</td></tr><tr><td>Large</td><td>2</td></tr></table>
</main>"""
STRING, NUMBER = {"type": "string"}, {"type": "number"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def many(item, **limits):
    return {"type": "array", "items": item, **limits}


def quoted(quote, value):
    return {"quote": quote, "value": value}


SIZES = many(record(size=STRING, litres=NUMBER))


@pytest.fixture
def extract(chat, site, make_settings):
    async def run(schema, said=None, page=PAGE, settings=None, **arguments):
        if said is not None:
            chat.reply_in_turn(json.dumps(said) if isinstance(said, dict | list) else said)
        url = site.add("/page", page, "text/html" if page.startswith("<") else "text/markdown")
        async with Websum(make_settings(base_url=chat.url, **settings or {})) as web:
            return await web.call("extract", {"url": url, "schema": schema, **arguments})

    return run


async def test_through_mcp_each_value_has_a_ref_that_shows_it(chat, site, make_settings):
    schema = record(
        name=STRING,
        price=NUMBER,
        released={"type": "string", "format": "date"},
        in_stock={"type": "boolean"},
        material={"enum": ["metal", "glass"]},
        manual_url=STRING,
        warranty=STRING,
        sizes=SIZES,
    )
    said = {
        "name": "tern kettle",
        "price": quoted("Price: €1.299,50", 1299.5),
        "released": quoted("Released on 3 March 2024", "2024-03-03"),
        "in_stock": quoted("Currently sold out", False),
        "material": quoted("brushed steel", "metal"),
        "manual_url": f"{site.origin}/manual.pdf",
        "warranty": "Two years",
        "sizes": [{"size": "Small", "litres": 1}, {"size": "Large", "litres": 2}],
    }
    chat.reply_in_turn(json.dumps(said))
    async with connect(make_settings(base_url=chat.url, tools="all")) as client:
        reply = await client.call_tool("extract", {"url": site.add("/page", PAGE), "schema": json.dumps(schema)})
        data, *ref_lines = fenced(text_of(reply)).splitlines()
        assert json.loads(data) == said | {
            "name": "Tern Kettle",
            "price": 1299.5,
            "released": "2024-03-03",
            "in_stock": False,
            "material": "metal",
            "warranty": None,
        }
        refs = {pointer: line.split()[0] for line in ref_lines for pointer in line.split()[1:]}
        assert "/warranty" not in refs
        for pointer, shown in {"/price": "1.299,50", "/in_stock": "sold out", "/sizes": "Large"}.items():
            assert shown in fenced(text_of(await client.call_tool("fetch_url", {"url": refs[pointer]})))
    assert "not on the page: 1" in text_of(reply)
    jsonschema.validate(said, chat.asked[0].body["response_format"]["json_schema"]["schema"])


async def test_without_a_model_the_error_says_what_to_set(site, make_settings):
    async with connect(make_settings(tools="extract")) as client:
        reply = await client.call_tool("extract", {"url": site.add("/page", PAGE), "schema": record(name=STRING)})
    assert reply.is_error
    assert "BASE_URL" in text_of(reply)
    assert not site.requests


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        (STRING, "Gull Kettle"),
        (STRING, "Ket"),
        (STRING, "299"),
        (STRING, "https://example.com/manual.pdf"),
        (STRING, {"nested": "Tern Kettle"}),
        (NUMBER, 1300),
        (NUMBER, quoted("Price: €1.299,50", 1199.5)),
        (NUMBER, quoted("Weight: 5 kg", 5)),
        (NUMBER, quoted("5", 5)),
        (NUMBER, float("nan")),
        ({"type": "boolean"}, quoted("It is cordless and quiet", True)),
        ({"enum": ["metal", "glass"]}, quoted("brushed steel", "wood")),
        ({"type": "string", "format": "date"}, quoted("Released on 3 March 2024", "2024-05-03")),
        ({"type": "string", "pattern": "^[0-9]+$"}, "Tern Kettle"),
        ({"type": "integer"}, quoted("Price: €1.299,50", 1299.5)),
        ({"anyOf": [{"type": "number", "maximum": 100}, {"type": "null"}]}, 1299.5),
    ],
)
async def test_a_value_that_is_invented_or_invalid_is_null(extract, schema, said):
    result = await extract(record(weight=schema), {"weight": said})
    assert (result.status, result.data) == ("success", {"value": {"weight": None}, "refs": {}})


async def test_a_figure_from_another_row_and_an_invented_row_are_dropped(extract):
    result = await extract(SIZES, {"result": [{"size": "Small", "litres": 2}, {"size": "Huge", "litres": 9}]})
    assert result.data["value"] == [{"size": "Small", "litres": None}]


async def test_an_invented_row_cannot_borrow_a_figure(extract):
    assert (await extract(SIZES, {"result": [{"size": "Huge", "litres": 2}]})).data["value"] == []


async def test_a_long_value_with_a_slip_is_given_in_the_pages_words(extract):
    result = await extract(
        record(care=STRING), {"care": "It must be put in a dishwasher, as the base holds the heater"}
    )
    assert result.data["value"] == {"care": "It must not be put in a dishwasher, as the base holds the heater."}


async def test_metadata_counts_as_the_page(extract):
    result = await extract(record(author=STRING), {"author": "user_a"})
    assert result.data == {"value": {"author": "user_a"}, "refs": {"/author": result.sources[0].ref}}


@pytest.mark.parametrize(
    "said",
    [
        'The form {as asked}: {"name": "Tern Kettle", "price": 1299.5}',
        'Here it is [as asked]:\n```json\n{"Name": "**Tern Kettle**", "price": "1,299.50", "extra": 1}\n```\nDone.',
        '<think>{"name": "Small"}</think>[{"name": "Tern Kettle", "price": 1299.5}]',
        '{"name": "Tern Kettle", "price": 1299.5, "more": "cut of',
    ],
)
async def test_a_server_without_response_formats_still_serves(extract, chat, said):
    chat.script = lambda asked: refusal(400, "No response_format") if "response_format" in asked.body else said
    assert (await extract(record(name=STRING, price=NUMBER))).data["value"] == {"name": "Tern Kettle", "price": 1299.5}


@pytest.mark.parametrize("said", [refusal(401, ""), "I cannot do that."])
async def test_a_failing_model_costs_no_page(extract, said):
    result = await extract(record(price=NUMBER), said)
    assert (result.status, result.data["value"]) == ("partial", None)
    assert "1.299,50" in render_text(result)
    assert "Nothing was extracted" in result.notes[0]


async def test_rules_for_lists_are_kept_or_reported(extract):
    schema = record(one=many(STRING, maxItems=1), once=many(STRING, uniqueItems=True), five=many(STRING, minItems=5))
    result = await extract(schema, {name: ["Small", "Large", "Small"] for name in schema["properties"]})
    assert (result.data["value"]["one"], result.data["value"]["once"]) == (["Small"], ["Small", "Large"])
    assert result.status == "partial"
    assert "minItems" in render_text(result)


async def test_a_limit_on_items_may_be_written_as_a_float(extract):
    assert (await extract(many(STRING, maxItems=1.0), {"result": ["Small", "Large"]})).data["value"] == ["Small"]


async def test_a_map_keeps_only_keys_that_are_on_the_page(extract):
    result = await extract({"type": "object", "additionalProperties": NUMBER}, {"result": {"Large": 2, "Huge": 1}})
    assert result.data["value"] == {"Large": 2}


async def test_a_map_that_outgrows_the_budget_keeps_its_first_entries(extract):
    depths = {f"Station {number}": 1000 + number for number in range(40)}
    page = "| Station | Depth |\n|---|---|\n" + "\n".join(f"| {name} | {depth} |" for name, depth in depths.items())
    result = await extract({"type": "object", "additionalProperties": NUMBER}, {"result": depths}, page, max_tokens=250)
    shown = list(result.data.get("value", {}).items())
    assert 5 < len(shown) < 40 and shown == list(depths.items())[: len(shown)]


def list_stations(asked):
    return json.dumps({"result": [{"name": name} for name in re.findall(r"Station \d+", asked.document)]})


async def test_a_list_on_a_long_page_is_gathered_once_and_in_order(extract, chat):
    chat.script = list_stations
    result = await extract(many(record(name=STRING)), page=survey(), settings={"max_context_length": 4096})
    assert len(chat.asked) > 3
    assert result.data["value"] == [{"name": f"Station {number}"} for number in range(40)]
    assert (result.status, result.truncated) == ("success", False)


async def test_single_values_on_a_long_page_take_one_small_request(extract, chat):
    result = await extract(record(renewal_day=NUMBER), {"renewal_day": quoted("before day 47", 47)}, page=survey())
    assert (result.status, result.data["value"], len(chat.asked)) == ("success", {"renewal_day": 47}, 1)


async def test_keywords_lead_to_a_value_that_the_schema_names_in_other_words(extract, chat):
    result = await extract(record(cutoff=NUMBER), {"cutoff": quoted("before day 47", 47)}, survey(), keywords=["renew"])
    assert (result.data["value"], len(chat.asked)) == ({"cutoff": 47}, 1)


async def test_a_chunk_whose_answer_outgrows_the_window_is_read_again_in_halves(extract, chat):
    def script(asked):
        said = list_stations(asked)
        return said if said.count("Station") <= 4 else Stream([said[:60]], finish="length")

    chat.script = script
    result = await extract(many(record(name=STRING)), page=survey(12))
    assert (result.status, len(result.data["value"])) == ("success", 12)


@pytest.mark.parametrize("max_tokens", [100, 200, 400])
async def test_the_reply_keeps_to_max_tokens_and_says_what_was_cut(extract, chat, max_tokens):
    chat.script = list_stations
    result = await extract(many(record(name=STRING)), page=survey(), max_tokens=max_tokens)
    assert count_tokens(render_text(result)) <= max_tokens
    assert (result.status, result.truncated) == ("partial", True)
    assert "max_tokens" in result.notes[0]
    assert result.data["value"] or max_tokens == 100


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("{'type': 'object'}", "not JSON"),
        ("[1]", "dictionary"),
        ({"name": "string"}, "no type or properties"),
        (record(name={"type": "text"}), "properties.name.type"),
        (record(name={"$ref": "#/$defs/absent"}), "leads nowhere"),
        (record(**{f"field_{number}": STRING for number in range(400)}), "300 fields"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda case: str(case)[:20],
)
async def test_a_bad_schema_is_refused_before_any_download(extract, site, schema, cause):
    assert cause in (await extract(schema)).error.message
    assert not site.requests


@pytest.mark.parametrize("keyword", ["$ref", "not"])
async def test_a_remote_ref_is_never_fetched(extract, site, keyword):
    url = site.add("/remote.json", STRING)
    name = {"type": "string", keyword: url if keyword == "$ref" else {"$ref": url}}
    assert (await extract(record(name=name), {"name": "Tern Kettle"})).error.code == "bad_schema"
    assert site.hits("/remote.json") == 0
