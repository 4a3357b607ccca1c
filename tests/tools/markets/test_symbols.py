import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.tools.markets.news import NewsArguments
from websum.tools.markets.symbols import for_stocktwits, for_yahoo, mention_pattern, parse_symbol, with_separator


@given(
    st.from_regex(r"[A-Z]{1,5}", fullmatch=True),
    st.sampled_from("ABC"),
    st.sampled_from(".-/ –"),
    st.sampled_from(["", "$", "\ufeff", " ", "nyse:", "NASDAQ: "]),
    st.sampled_from([str.lower, str.upper, str.title]),
)
def test_every_spelling_of_a_share_class_is_one_symbol(root, share_class, separator, prefix, case):
    symbol = parse_symbol(case(f"{prefix}{root}{separator}{share_class}\r\n"))
    assert symbol == parse_symbol(symbol) == f"{root}-{share_class}"
    assert with_separator(symbol, "/") == f"{root}/{share_class}"


@pytest.mark.parametrize(
    ("typed", "yahoo", "stocktwits"),
    [
        ("brk.b", "BRK-B", "BRK.B"),
        ("vod.l", "VOD.L", "VOD.L"),
        ("7203.t", "7203.T", "7203.T"),
        ("btc-usd", "BTC-USD", "BTC.X"),
        ("btc.x", "BTC-USD", "BTC.X"),
        ("^vix", "^VIX", "VIX"),
        ("spx", "^GSPC", "SPX"),
        ("ＡＣＭＥ", "ACME", "ACME"),
    ],
)
def test_each_sources_spelling(typed, yahoo, stocktwits):
    assert (for_yahoo(parse_symbol(typed)), for_stocktwits(parse_symbol(typed))) == (yahoo, stocktwits)


@pytest.mark.parametrize("typed", ["", "Acme Widgets", "../x", "A?b=1", "A" * 40])
def test_what_is_no_ticker_is_refused(typed):
    with pytest.raises(ValueError, match="expected a ticker"):
        parse_symbol(typed)


@pytest.mark.parametrize("typed", ["aaa, brk.b", ["aaa,BRK-B", "brk/b"], '["AAA", "BRK B"]', "NYSE: AAA BRK.B;"])
def test_lists_as_people_type_them(typed):
    assert NewsArguments.parse({"symbols": typed}).symbols == ["AAA", "BRK-B"]


@pytest.mark.parametrize(
    ("symbol", "words", "loosely", "tagged"),
    [
        ("ACME", "Widgets (Nasdaq: ACME) said", True, True),
        ("ACME", "Why ACME fell.", True, False),
        ("ACME", "the acme of ACMEX", False, False),
        ("A", "A big day for Series A", False, False),
        ("A", "Apex (A) rose", True, False),
        ("GLX-B", "$GLX.B is up", True, True),
        ("GLX", "(NYSE: GLX.B)", False, False),
    ],
)
def test_mentions(symbol, words, loosely, tagged):
    found = [bool(mention_pattern(symbol, tagged_only=only).search(words)) for only in (False, True)]
    assert found == [loosely, tagged]
