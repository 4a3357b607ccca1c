import pytest

from tests.site import Response
from tests.tools.markets import samples
from tests.tools.markets.world import CONTACT, SEARCH, WEDNESDAY
from websum.core.errors import WebsumError
from websum.tools.markets import edgar
from websum.tools.markets.trading_days import DAY

SUBMISSIONS, TODAY = edgar.submissions_url(1001), WEDNESDAY.date()


def forms(data):
    return [filing["form"] for filing in data["filings"]]


async def test_forms_and_items_are_spelled_out(world):
    text, reply = await world.ask("filings", {"symbol": "acme"})
    assert reply["status"] == "success"
    assert forms(reply["data"]) == ["8-K", "4"]
    url = "https://www.sec.gov/Archives/edgar/data/1001/000000100126000000/doc0.htm"
    assert f"form 8-K (current report) 2.02 results of operations {url}" in text
    assert "form 4 (insider transaction)" in text
    assert reply["data"]["filings"][0]["items"] == {"2.02": "results of operations", "9.01": "exhibits"}


async def test_without_a_contact_the_sec_is_not_called(world):
    text, reply = await world.ask("filings", {"symbol": "ACME"}, contact_email=None)
    assert reply["error"]["code"] == "contact_missing"
    assert "WEBSUM_CONTACT_EMAIL" in text
    assert not world.asked()


async def test_the_contact_goes_to_the_sec_alone(world):
    world.serve(SEARCH, Response(status=302, headers={"Location": "https://elsewhere.example/"}))
    calls = {"news": {"symbols": "ACME"}, "filings": {"symbol": "ACME", "query": "x"}, "sentiment": {"symbol": "ACME"}}
    async with world.connect(market_gray=True) as client:
        for tool, arguments in [*calls.items(), ("filings", {"cik": 1001}), ("calendar", {"days": 1}), ("pulse", {})]:
            assert CONTACT not in (await client.call_tool(f"market_{tool}", arguments)).model_dump_json()
    told = {r.path.split("/")[1] for r in world.site.requests if CONTACT in f"{r.headers}{r.query}"}
    assert told == {"www.sec.gov", "data.sec.gov", "efts.sec.gov"}
    assert "/elsewhere.example/" in world.asked()


@pytest.mark.parametrize(
    "subject", [{"symbol": "glx.b"}, {"symbol": "GLX B"}, {"cik": 1002}, {"cik": "CIK 0000001002"}]
)
async def test_a_filer_as_people_name_it(wednesday, subject):
    wednesday.serve(edgar.submissions_url(1002), samples.submissions([(TODAY, "10-Q", "")], "Globex"))
    _, result = await wednesday.ask_at(WEDNESDAY, "filings", subject)
    assert (result.data["cik"], forms(result.data)) == (1002, ["10-Q"])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "Give a symbol, a cik or a query"),
        ({"symbol": "ZZZZ"}, "has no ZZZZ"),
        ({"symbol": "globex"}, "Did you mean GLX-B or GLX-A"),
        ({"symbol": "GLXB"}, "Did you mean GLX-B"),
        ({"cik": 999}, "no filer with CIK 999"),
        ({"cik": "ACME"}, "a ticker goes in symbol"),
        ({"symbol": "ACME", "cik": 1002}, "ACME is CIK 1001, not 1002"),
        ({"symbol": "ACME", "forms": "8-K&x=1"}, "expected a form type"),
    ],
)
async def test_a_wrong_subject_is_explained(wednesday, arguments, said):
    with pytest.raises(WebsumError, match=said):
        await wednesday.ask_at(WEDNESDAY, "filings", arguments)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("8k", ["8-K/A", "8-K"]),
        ("8-K/A", ["8-K/A"]),
        ("10-k, def 14a", ["DEF 14A", "10-K"]),
        ("10K 4", ["4", "10-K"]),
        ([4], ["4"]),
        (["13D"], ["SCHEDULE 13D", "SC 13D/A"]),
        ("424B", ["424B5"]),
    ],
)
async def test_forms_as_people_type_them(wednesday, typed, expected):
    filed = ["8-K/A", "8-K", "4", "424B5", "DEF 14A", "SCHEDULE 13D", "SC 13D/A", "10-K"]
    wednesday.serve(SUBMISSIONS, samples.submissions([(TODAY - 40 * n * DAY, f, "") for n, f in enumerate(filed)]))
    _, result = await wednesday.ask_at(WEDNESDAY, "filings", {"cik": 1001, "forms": typed})
    assert forms(result.data) == expected


async def test_unknown_forms_and_items_are_shown_without_a_guess(wednesday):
    wednesday.serve(SUBMISSIONS, samples.submissions([(TODAY, "8-K/A", "9.99"), (TODAY, "ZZ-1", "1.01")]))
    text, _ = await wednesday.ask_at(WEDNESDAY, "filings", {"cik": 1001})
    assert "form 8-K/A (amended current report) 9.99 https" in text
    assert "form ZZ-1 https" in text


async def test_routine_filings_do_not_bury_the_rest(wednesday):
    wednesday.serve(SUBMISSIONS, samples.submissions([(TODAY, "4", "")] * 30 + [(TODAY - DAY, "8-K", "5.02")]))
    text, result = await wednesday.ask_at(WEDNESDAY, "filings", {"cik": 1001})
    assert forms(result.data) == ["8-K"]
    assert "30 of form 4 (insider transaction)" in text
    text, result = await wednesday.ask_at(WEDNESDAY, "filings", {"cik": 1001, "forms": "4"})
    assert text.startswith("6 of 30 filings")
    assert result.next.arguments["limit"] == 18


async def test_older_pages_are_read_as_far_as_the_period_goes(wednesday):
    older = "https://data.sec.gov/submissions/CIK0000001001-submissions-00{}.json".format
    wednesday.serve(SUBMISSIONS, samples.submissions([(TODAY, "10-K", "")], older=["2025-10-01", "2019-01-01"]))
    wednesday.serve(older(1), samples.filing_columns([("2025-09-30", "10-K", ""), ("2020-09-30", "10-K", "")]))
    arguments = {"cik": 1001, "forms": "10-K", "days": 800}
    _, result = await wednesday.ask_at(WEDNESDAY, "filings", arguments)
    assert [filing["filed"] for filing in result.data["filings"]] == ["2026-10-14", "2025-09-30"]
    assert result.status == "success"
    assert not wednesday.requests(older(2))

    wednesday.fail(older(1))
    text, result = await wednesday.ask_at(WEDNESDAY, "filings", arguments)
    assert result.status == "partial"
    assert "Filings up to 2025-10-01 were not looked at" in text


async def test_nothing_in_the_period_offers_a_longer_one(wednesday):
    text, result = await wednesday.ask_at(WEDNESDAY, "filings", {"cik": 1001, "forms": "10-K", "days": 60})
    assert text.startswith("No filings by CIK 1001 since 2026-08-15.")
    _, result = await wednesday.ask_at(WEDNESDAY, "filings", result.next.arguments)
    assert forms(result.data) == ["10-K"]


async def test_full_text_search_through_mcp(world):
    text, reply = await world.ask("filings", {"query": "cyber"})
    assert "Acme Widgets Inc. (ACME) form 8-K (current report) 1.05 material cybersecurity incident" in text
    assert reply["data"]["filings"][0]["url"].endswith("/1001/000000100126000007/main.htm")


async def test_search_sends_its_filters_and_shows_each_filing_once(wednesday):
    hits = [samples.search_hit(1, TODAY, document="ex99.htm"), samples.search_hit(1, TODAY), {"_id": "changed"}]
    wednesday.serve(SEARCH, samples.search_answer(*hits, total=250))
    arguments = {"query": "“going concern” & more", "symbol": "ACME", "forms": "8k, 13d", "days": 10}
    text, result = await wednesday.ask_at(WEDNESDAY, "filings", arguments)
    assert wednesday.requests(SEARCH)[0].query == {
        "q": '"going concern" & more',
        "forms": "8-K,SCHEDULE 13D,SC 13D",
        "ciks": "0000001001",
        "dateRange": "custom",
        "startdt": "2026-10-04",
        "enddt": "2026-10-18",
    }
    assert text.startswith("1 of 1 or more filings by ACME")
    assert result.data["filings"][0]["url"].endswith("/ex99.htm")
    assert "1 from SEC EDGAR" in text


async def test_a_reorganised_company_has_the_filings_of_its_earlier_cik(wednesday):
    today = WEDNESDAY.date()
    wednesday.serve(edgar.submissions_url(1001), samples.submissions([(today - 30 * DAY, "8-K12B", "")], "AcmeWidgets"))
    wednesday.serve(edgar.submissions_url(900), samples.submissions([(today - 200 * DAY, "10-K", "")], "ACME CORP"))
    customer, predecessor = samples.search_hit(1, today - 90 * DAY, "10-Q"), samples.search_hit(2, today - DAY, "10-Q")
    customer["_source"] |= {"ciks": ["0000000800"], "display_names": ["Initech  (INIT)  (CIK 0000000800)"]}
    predecessor["_source"] |= {"ciks": ["0000000900"], "display_names": ["ACME CORP  (CIK 0000000900)"]}
    arguments = {"symbol": "ACME", "forms": "10-K"}

    wednesday.serve(SEARCH, samples.search_answer(customer))
    text, result = await wednesday.ask_at(WEDNESDAY, "filings", arguments)
    assert result.status == "partial" and "reorganised on 2026-09-14" in text and "No filings" not in text

    wednesday.serve(SEARCH, samples.search_answer(customer, predecessor))
    text, result = await wednesday.ask_at(WEDNESDAY, "filings", arguments)
    assert result.status == "success" and "earlier CIK, 900" in text
    assert "ACME CORP form 10-K (annual report) https://www.sec.gov/Archives/edgar/data/900/" in text
