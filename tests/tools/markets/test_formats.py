"""Each parser gives back what was written, counts what was damaged, and refuses what is not its format."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tools.markets import samples
from tests.tools.markets.world import WEDNESDAY
from websum.tools.markets import calendar, edgar, feeds, pulse, sentiment
from websum.tools.markets.parsing import MALFORMED

TODAY = WEDNESDAY.date()
words = st.lists(st.text("abcXYZ019&'%$é株", min_size=1, max_size=6), min_size=1, max_size=6).map(" ".join)
days = st.dates(date(2000, 1, 1), date(2099, 1, 1))
times = st.integers(10**9, 4 * 10**9).map(lambda seconds: datetime.fromtimestamp(seconds, UTC))
amounts = st.decimals(-1000, 100_000, places=2)
not_numbers = st.sampled_from(["NaN", "inf", "1e9", "n/a", "1_000", "٣", "4.1%", "--1"])


def encoded(body):
    return (body if isinstance(body, str) else json.dumps(body)).encode()


def marked(rows):
    """Rows with a flag for those to damage. The first is always sound."""
    return st.lists(st.tuples(rows, st.booleans()), min_size=1, max_size=6).map(lambda r: [(r[0][0], False), *r[1:]])


def check(parsed, values, rows):
    assert values == [row for row, damaged in rows if not damaged]
    assert parsed.unreadable == sum(damaged for _, damaged in rows)


@settings(max_examples=25)
@given(marked(st.tuples(words, times)))
def test_feeds(rows):
    items = (samples.item(title, "https://a.example/", "soon" if damaged else when) for (title, when), damaged in rows)
    parsed = feeds.parse_feed(encoded(samples.rss(*items)))
    check(parsed, [(entry.title, entry.published) for entry in parsed.value.entries], rows)


@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("A&amp;B up &lt;5% &gt; 2%", "A&B up <5% > 2%"),
        ("A&amp;amp;B&amp;#39;s", "A&B's"),
        ("<![CDATA[<b>Acme</b> &amp; Co]]>", "Acme & Co"),
        ("R&D rises", "R&D rises"),
        ("<![CDATA[S&P 500]]>", "S&P 500"),
        ("S&amp;P&nbsp;500 &#8217;26", "S&P 500 ’26"),
        ("Acme&amp;notes", "Acme&notes"),
    ],
)
def test_titles_keep_their_own_characters(written, title):
    feed = samples.rss(samples.item("TITLE", "https://a.example/", WEDNESDAY)).replace("TITLE", written)
    assert feeds.parse_feed(encoded(feed)).value.entries[0].title == title


def test_links_lose_only_their_tracking():
    link = "https://a.example/a b?utm_source=x&id=7&.tsrc=rss&model=2"
    (entry,) = feeds.parse_feed(encoded(samples.rss(samples.bing_item("T", link, WEDNESDAY)))).value.entries
    assert (entry.url, entry.publisher) == ("https://a.example/a%20b?id=7&model=2", "Example Times")


@given(marked(st.tuples(days, st.sampled_from(["8-K", "10-Q", "SC 13D/A"]))))
def test_submissions_and_search(rows):
    filings = [("2026-13-01" if damaged else day, form, "") for (day, form), damaged in rows]
    parsed = edgar.parse_submissions(encoded(samples.submissions(filings)))
    check(parsed, [(filing.filed, filing.form) for filing in parsed.value.filings], rows)
    hits = (samples.search_hit(n, day, form) for n, (day, form, _) in enumerate(filings))
    parsed = edgar.parse_search(encoded(samples.search_answer(*hits)))
    check(parsed, [(filing.filed, filing.form) for filing in parsed.value.filings], rows)


@given(marked(st.integers(1, 10**9)))
def test_tickers(rows):
    table = {n: {"cik_str": None if bad else cik, "ticker": f"T{n}", "title": "A"} for n, (cik, bad) in enumerate(rows)}
    parsed = edgar.parse_tickers(encoded(table))
    check(parsed, [listing.cik for listing in parsed.value.values()], rows)


@given(marked(st.tuples(words, times)))
def test_releases(rows):
    week = [samples.release(title, f"{when:%Y-%m-%dT%H:%M}" if no_zone else when) for (title, when), no_zone in rows]
    parsed = calendar.parse_releases(encoded(week))
    check(parsed, [(release.title, release.time.astimezone(UTC)) for release in parsed.value], rows)


@given(marked(st.tuples(words, st.integers(0, 10**13))))
def test_earnings(rows):
    listed = (samples.reporter(None if damaged else "A", name, cap=f"${cap:,}") for (name, cap), damaged in rows)
    parsed = calendar.parse_earnings(encoded(samples.earnings(*listed)))
    check(parsed, [(row.company, row.market_cap) for row in parsed.value], rows)


@given(marked(st.tuples(words, times, st.sampled_from(["", "bullish", "bearish"]), st.integers(0, 999))))
def test_stream(rows):
    posts = (
        samples.post(body.replace("&", "&amp;"), when, "Sideways" if damaged else stance.title() or None, likes)
        for (body, when, stance, likes), damaged in rows
    )
    parsed = sentiment.parse_stream(encoded(samples.stream(*posts)))
    check(parsed, [(post.text, post.time, post.stance, post.likes) for post in parsed.value], rows)


@given(st.dictionaries(st.text("AB", min_size=1, max_size=3), st.decimals(0, 100, places=6), min_size=1))
def test_short_volume(shorts):
    file = sentiment.parse_short_volume(
        encoded(samples.short_volume(TODAY, *((s, f"{v:f}", 100) for s, v in shorts.items())))
    ).value
    assert {symbol: sentiment.volume_in(file, symbol).short for symbol in shorts} == shorts
    assert sentiment.volume_in(file, "ABBA") is None


@given(st.dictionaries(days, amounts | st.sampled_from(["", "."]) | not_numbers), amounts)
def test_fred(values, known):
    values[date(1999, 1, 1)] = known
    parsed = pulse.parse_fred("X", encoded(samples.fred("X", *values.items())))
    real = sorted((day, value) for day, value in values.items() if isinstance(value, Decimal))
    assert [(row.day, row.value) for row in parsed.value] == real[-2:]
    assert parsed.unreadable == sum(isinstance(value, str) and len(value.strip(".")) > 0 for value in values.values())


@given(st.dictionaries(days, amounts, min_size=1))
def test_vix_with_a_bom_and_crlf(closes):
    parsed = pulse.parse_vix(encoded("\ufeff" + samples.vix(*closes.items()).replace("\n", "\r\n")))
    assert [(row.day, row.value) for row in parsed.value] == sorted(closes.items())[-2:]


@given(amounts, times, st.none() | st.booleans() | st.just(float("nan")) | not_numbers)
def test_quote(price, when, wrong):
    quote = pulse.parse_quote(encoded(samples.chart("A", float(price), 2.5, when))).value
    assert (quote.price, quote.previous_close, quote.time) == (price, 2.5, when)
    with pytest.raises(MALFORMED):
        pulse.parse_quote(encoded(samples.chart("A", wrong, 2.5, when)))


WHOLE_OR_NOTHING = [
    (feeds.parse_feed, samples.rss(*[samples.item("T", "https://a.example/", WEDNESDAY)] * 3)),
    (sentiment.parse_short_volume, samples.short_volume(TODAY, ("A", 1, 2), ("B", 1, 2)).strip()),
    (edgar.parse_submissions, samples.submissions([(TODAY, "4", "")])),
]


@given(st.sampled_from(WHOLE_OR_NOTHING), st.floats(0, 0.999))
def test_a_cut_off_answer_is_refused(case, share):
    parse, body = case
    with pytest.raises(MALFORMED):
        parse(encoded(body)[: int(len(encoded(body)) * share)])


@pytest.mark.parametrize(
    ("parse", "body"),
    [
        (partial(pulse.parse_fred, "X"), samples.fred("OTHER", (TODAY, 1))),
        (partial(pulse.parse_fred, "X"), samples.fred("X", (TODAY, "."))),
        (pulse.parse_vix, samples.vix((TODAY, 1)).replace("CLOSE", "LAST")),
        (sentiment.parse_short_volume, samples.short_volume(TODAY, ("A", 1, 2)).replace("Date|Symbol", "Symbol|Date")),
        (edgar.parse_older_page, samples.filing_columns([(TODAY, "4", "")] * 2) | {"form": ["4"]}),
        (edgar.parse_search, samples.search_answer() | {"timed_out": True}),
        (calendar.parse_releases, []),
        (calendar.parse_earnings, {"data": None, "status": {"rCode": 400, "bCodeMessage": [{"code": 1011}]}}),
        (sentiment.parse_stream, samples.stream(samples.post("Hi", WEDNESDAY) | {"entities": None})),
        (sentiment.parse_stream, "[" * 100_000),
        (partial(feeds.parse_feed, standing=True), samples.rss()),
        (feeds.parse_feed, samples.rss(title="x" * 1_000_000)),
    ],
    ids=lambda value: getattr(value, "__name__", "-"),
)
def test_a_changed_format_is_refused(parse, body):
    with pytest.raises(MALFORMED):
        parse(encoded(body))
