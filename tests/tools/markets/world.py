"""Every market source, played by one site on loopback."""

from datetime import datetime, timedelta
from urllib.parse import unquote, urlsplit

import httpx

from tests.mcp_client import connect, text_of
from tests.site import Response
from tests.tools.markets import samples
from tests.tools.markets.samples import item, rss
from websum.core.render import render_text
from websum.services import Services
from websum.tools import load_tool
from websum.tools.base import Call
from websum.tools.markets import calendar, edgar, feeds, pulse, sentiment
from websum.tools.markets.trading_days import DAY, EASTERN, eastern_date

CONTACT = "operator@example.org"
HOUR = timedelta(hours=1)
YAHOO, BING, GOOGLE = feeds.yahoo_url("ACME"), feeds.bing_url("ACME"), feeds.google_url("ACME", 1)
SEEKING_ALPHA, FRED = feeds.seeking_alpha_url("ACME"), pulse.fred_url("DFF", None)
NASDAQ, SEARCH = "https://api.nasdaq.com/api/calendar/earnings", "https://efts.sec.gov/LATEST/search-index"
WEB = "https://engine.example/search"
RATES = {"DGS2": ("3.50", "3.47"), "DGS10": ("4.10", "4.16"), "DGS30": ("4.80", "4.80"), "DFF": ("3.88", "3.63")}


def eastern(text):
    return datetime.fromisoformat(text).replace(tzinfo=EASTERN)


WEDNESDAY = eastern("2026-10-14 11:00")


def _route(url):
    parts = urlsplit(url)
    return f"/{parts.netloc}{parts.path}"


class ToLoopback(httpx.AsyncHTTPTransport):
    """Sends https://host/path to the site as /host/path, whatever the host."""

    def __init__(self, site):
        super().__init__(verify=False)  # Plain HTTP, so loading certificates would only cost time.
        self.origin = site.origin

    async def handle_async_request(self, request):
        url = f"{self.origin}/{request.url.host}{request.url.raw_path.decode()}"
        return await super().handle_async_request(httpx.Request("GET", url, headers=request.headers))


class World:
    def __init__(self, site, make_settings):
        self.site, self.transport = site, ToLoopback(site)
        self._make_settings = make_settings

    def settings(self, **changes):
        return self._make_settings(**{"tools": "markets", "contact_email": CONTACT, "searxng_url": WEB, **changes})

    def serve(self, url, body, **options):
        """`body` may be a function of the query's fields that returns a body or a Response."""

        def respond(request):
            answer = body(request.query) if callable(body) else body
            return answer if isinstance(answer, Response) else Response(answer, **options)

        self.site.add(_route(url), respond)

    def fail(self, url, status=500):
        self.serve(url, "No", status=status)

    def requests(self, url):
        return [request for request in self.site.requests if request.path == _route(url)]

    def asked(self):
        return [unquote(request.path) for request in self.site.requests]

    def connect(self, **settings):
        return connect(self.settings(**settings), self.transport)

    async def ask(self, tool, arguments=None, **settings):
        """Through MCP, at the real time. Gives the text and the envelope."""
        async with self.connect(**{"structured": "full", **settings}) as client:
            result = await client.call_tool(f"market_{tool}", arguments or {})
        if envelope := result.structured_content:
            assert result.is_error == (envelope["status"] == "error")
        return text_of(result), envelope

    async def ask_at(self, now, tool, arguments=None, client_timeout=None, **settings):
        """At a chosen time. Gives the text and the Result."""
        services, definition = Services(self.settings(**settings), self.transport), load_tool(f"market_{tool}")
        try:
            call = Call(services, client_timeout=client_timeout)
            result = await definition.run(call, definition.arguments.parse(arguments or {}), now)
        finally:
            await services.aclose()
        return render_text(result), result

    def fill(self, now):
        """An ordinary day for Acme Widgets (ACME), as seen at `now`."""
        self._fill_news(now)
        self._fill_numbers(now)
        today = eastern_date(now)
        self.serve(edgar.TICKERS_URL, samples.tickers())
        filings = [(today - DAY, "8-K", "2.02,9.01"), (today - 9 * DAY, "4", ""), (today - 200 * DAY, "10-K", "")]
        self.serve(edgar.submissions_url(1001), samples.submissions(filings))
        self.serve(SEARCH, samples.search_answer(samples.search_hit(7, today - DAY, items=["1.05"])))
        week = [
            samples.release("CPI m/m", now.replace(minute=30), forecast="0.3%", previous="0.2%"),
            samples.release("Crude Oil Inventories", now, "Low"),
            samples.release("Main Refinancing Rate", now, country="EUR"),
        ]
        self.serve(calendar.RELEASES_URL, week)
        statement = "https://www.federalreserve.gov/newsevents/pressreleases/monetary1a.htm"
        self.serve(feeds.FED_POLICY_FEED, "\ufeff" + rss(item("FOMC statement", statement, now - 3 * DAY)))
        speech = "https://www.federalreserve.gov/newsevents/speech/chair1a.htm"
        self.serve(feeds.FED_SPEECH_FEED, rss(item("The Economic Outlook", speech, now - 20 * DAY)))
        self.serve(NASDAQ, samples.earnings())
        posts = [
            samples.post("$ACME margins look great &amp; rising", now - HOUR, "Bullish", 9),
            samples.post("$ACME adding here", now - 2 * HOUR, "Bullish", 0, "user_b"),
            samples.post("$ACME priced for perfection", now - 3 * HOUR, "Bearish", 4, "user_c"),
            samples.post("$ACME when is the call?", now - 4 * HOUR, None, 1, "user_d"),
        ]
        self.serve(sentiment.stream_url("ACME"), samples.stream(*posts))

    def _fill_news(self, now):
        results = "Acme Widgets beats estimates and raises full-year outlook"
        yahoo = rss(
            item(results, "https://news.example/results?.tsrc=rss", now - 3 * HOUR),
            item("Acme Widgets opens a plant", "https://news.example/plant", now - 20 * DAY),
        )
        self.serve(YAHOO, lambda query: yahoo if query["s"] == "ACME" else rss())
        flashes = (
            samples.seeking_alpha_item("Acme Widgets upgraded to Buy at Example Securities", 11, now - HOUR),
            samples.seeking_alpha_item(results.title(), 12, now - 2 * HOUR),
        )
        self.serve(SEEKING_ALPHA, rss(*flashes, title="Acme Widgets Inc. - News and Analysis on Seeking Alpha"))
        found = (
            samples.bing_item(results, "https://times.example/acme", now - 4 * HOUR),
            samples.bing_item("Ten soups for a cold night", "https://times.example/soup", now - HOUR),
        )
        self.serve(BING, rss(*found))
        self.serve(WEB, {"results": []})
        self.serve(GOOGLE, rss(samples.google_item("Acme Widgets sued over patents", now - 6 * HOUR)))
        tag = '<category domain="https://www.globenewswire.com/rss/stock">Nasdaq:ACME</category>'
        own = item("Company Announces Proposed Public Offering", "https://wire.example/1", now - 5 * HOUR, tag)
        self.serve(
            feeds.WIRE_FEEDS["globenewswire"],
            rss(own, item("Initech now sells through Acme Widgets (ACME)", "https://wire.example/2", now - HOUR)),
        )
        self.serve(
            feeds.MARKET_FEEDS["cnbc"], rss(item("Stocks rise as yields ease", "https://tv.example/1", now - HOUR))
        )
        oil = item("Oil slips on tariff worries", "https://watch.example/1?mod=mw_rss_topstories", now - 2 * HOUR)
        self.serve(feeds.MARKET_FEEDS["marketwatch"], rss(oil))

    def _fill_numbers(self, now):
        today = eastern_date(now)
        for back in range(12):
            day = today - back * DAY
            self.serve(
                sentiment.short_volume_url(day), samples.short_volume(day, ("ACME", 450.5, 1000), ("GLX/B", 10, 40))
            )
        self.serve(pulse.VIX_URL, samples.vix((today - 2 * DAY, 16.5), (today - DAY, 17.25)))
        known = RATES | {"VIXCLS": ("16.00", "16.50"), "UNRATE": ("4.3", "4.4")}

        def fred(query):
            if (name := query["id"]) not in known:
                return Response("Not found", status=404)
            return samples.fred(name, *zip((today - 3 * DAY, today - 2 * DAY), known[name], strict=True))

        self.serve(FRED, fred)
        for index in ("^GSPC", "^IXIC", "^DJI", "^RUT"):
            self.serve(pulse.quote_url(index), samples.chart("An index", 5050.0, 5000.0, now, "INDEX"))
        self.serve(pulse.quote_url("ACME"), samples.chart("Acme Widgets", 94.5, 100, now, "EQUITY"))
