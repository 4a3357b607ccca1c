"""Small answers in each source's format. The companies, handles and figures are invented."""

from datetime import UTC
from email.utils import format_datetime
from urllib.parse import quote
from xml.sax.saxutils import escape
from zoneinfo import ZoneInfo

from websum.tools.markets.trading_days import EASTERN

CHALLENGE = "<!DOCTYPE html><html><head><title>Just a moment</title></head><body>Checking your browser</body></html>"


def item(title, link, when, extra=""):
    published = when if isinstance(when, str) else format_datetime(when)
    return (
        f"<item><title>{escape(title)}</title><link>{escape(link)}</link><pubDate>{published}</pubDate>{extra}</item>"
    )


def rss(*items, title="Feed"):
    return (
        '<?xml version="1.0" encoding="utf-8"?><rss version="2.0" xmlns:sa="https://seekingalpha.com/api/1.0" '
        'xmlns:News="https://www.bing.com/news/search?q=x&amp;format=rss">'
        f"<channel><title>{escape(title)}</title>{''.join(items)}</channel></rss>"
    )


def seeking_alpha_item(title, number, when, symbol="ACME"):
    guid = f'<guid isPermaLink="false">https://seekingalpha.com/MarketCurrent:{number}</guid>'
    return item(title, f"https://seekingalpha.com/symbol/{symbol}/news?source=feed_symbol_{symbol}", when, guid)


def bing_item(title, link, when):
    counter = f"http://www.bing.com/news/apiclick.aspx?ref=FexRss&aid=&tid=1f&url={quote(link, safe='')}&c=1&mkt=en-us"
    pacific = when.astimezone(ZoneInfo("America/Los_Angeles")).replace(tzinfo=UTC)
    return item(title, counter, format_datetime(pacific, usegmt=True), "<News:Source>Example Times</News:Source>")


def google_item(title, when):
    link = f"https://news.google.com/rss/articles/CBMi{title.encode().hex() * 3}?oc=5"
    return item(f"{title} - Example Post", link, when, '<source url="https://post.example">Example Post</source>')


def tickers():
    rows = [(1001, "ACME", "Acme Widgets Inc."), (1002, "GLX-B", "GLOBEX HOLDINGS CORP"), (1002, "GLX-A", "GLOBEX")]
    return {str(n): {"cik_str": cik, "ticker": ticker, "title": title} for n, (cik, ticker, title) in enumerate(rows)}


def filing_columns(filings):
    """From (date, form, items)."""
    return {
        "accessionNumber": [f"0000001001-26-{n:06}" for n in range(len(filings))],
        "filingDate": [str(day) for day, _, _ in filings],
        "acceptanceDateTime": [f"{day}T16:05:00.000Z" for day, _, _ in filings],
        "form": [form for _, form, _ in filings],
        "items": [items for _, _, items in filings],
        "primaryDocument": [f"doc{n}.htm" for n in range(len(filings))],
    }


def submissions(filings, name="Acme Widgets Inc.", older=()):
    files = [
        {"name": f"CIK0000001001-submissions-{n:03}.json", "filingCount": 1, "filingFrom": "2001-01-02", "filingTo": to}
        for n, to in enumerate(older, 1)
    ]
    return {"cik": "0000001001", "name": name, "filings": {"recent": filing_columns(filings), "files": files}}


def search_hit(number, day, form="8-K", document="main.htm", items=()):
    accession = f"0000001001-26-{number:06}"
    source = {
        "ciks": ["0000001001"],
        "display_names": ["Acme Widgets Inc.  (ACME)  (CIK 0000001001)"],
        "file_date": str(day),
        "form": form,
        "root_forms": [form.removesuffix("/A")],
        "adsh": accession,
        "items": list(items),
    }
    return {"_id": f"{accession}:{document}", "_score": 5.0, "_source": source}


def search_answer(*hits, total=None):
    return {"timed_out": False, "hits": {"total": {"value": total or len(hits), "relation": "eq"}, "hits": list(hits)}}


def release(title, when, impact="High", country="USD", forecast="", previous=""):
    date = when if isinstance(when, str) else when.astimezone(EASTERN).isoformat(timespec="seconds")
    return {
        "title": title,
        "country": country,
        "date": date,
        "impact": impact,
        "forecast": forecast,
        "previous": previous,
    }


def reporter(symbol, name, time="time-after-hours", eps="$1.20", cap="$5,000,000,000"):
    return {"symbol": symbol, "name": name, "time": time, "epsForecast": eps, "marketCap": cap, "noOfEsts": "4"}


def earnings(*rows):
    if rows:
        return {"data": {"rows": list(rows)}, "message": None, "status": {"rCode": 200, "bCodeMessage": None}}
    no_record = [{"code": 1002, "errorMessage": "Earnings Calendar: No record found."}]
    return {"data": None, "message": None, "status": {"rCode": 200, "bCodeMessage": no_record}}


def post(body, when, stance=None, likes=0, user="user_a"):
    message = {
        "id": 1,
        "body": body,
        "created_at": f"{when.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "user": {"id": 1, "username": user},
        "entities": {"sentiment": stance and {"basic": stance}},
    }
    return message | ({"likes": {"total": likes}} if likes else {})


def stream(*posts):
    return {"response": {"status": 200}, "symbol": {"symbol": "ACME"}, "messages": list(posts)}


def short_volume(day, *rows):
    """From (symbol, short, total)."""
    lines = [f"{day:%Y%m%d}|{symbol}|{short}|0|{total}|B,Q,N" for symbol, short, total in rows]
    return "\r\n".join(["Date|Symbol|ShortVolume|ShortExemptVolume|TotalVolume|Market", *lines, str(len(lines)), ""])


def fred(name, *rows):
    return "\n".join([f"observation_date,{name}", *(f"{day},{value}" for day, value in rows), ""])


def vix(*rows):
    lines = (f"{day:%m/%d/%Y},15.000000,19.000000,14.000000,{close:.6f}" for day, close in rows)
    return "\n".join(["DATE,OPEN,HIGH,LOW,CLOSE", *lines, ""])


def chart(name, price, previous, when, kind="ETF"):
    meta = {
        "currency": "USD",
        "instrumentType": kind,
        "shortName": name,
        "regularMarketPrice": price,
        "chartPreviousClose": previous,
        "regularMarketTime": int(when.timestamp()),
    }
    return {"chart": {"result": [{"meta": meta}], "error": None}}
