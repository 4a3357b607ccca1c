import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tools.markets.world import HOUR, WEDNESDAY
from websum.tools.markets.feeds import Headline
from websum.tools.markets.stories import event_tags, merge_copies, newest_by_turns

LONG = "Acme Widgets beats third-quarter estimates as demand for large widgets grows"


def seen(title, url, hours_ago=0, symbol="ACME"):
    return Headline(title, url, WEDNESDAY - hours_ago * HOUR, feed="A feed", symbols=(symbol,))


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (LONG.upper(), True),
        (f"UPDATE - {LONG}.", True),
        (LONG.replace("Widgets", "Widgets, Inc. (NASDAQ:ACME)"), True),
        (LONG.replace("Widgets", "Widgets (ACME)"), True),
        (f"{LONG} | ACME Stock News", True),
        (f"{LONG} By Example.com", True),
        (LONG[:55] + "...", True),
        (LONG.replace("beats", "misses"), False),
        (LONG.replace("third", "fourth"), False),
        (LONG.replace("Acme", "Globex"), False),
        (LONG.replace("beats", "never beats"), False),
        ("Acme Widgets ...", False),
    ],
)
def test_copies_merge_and_different_news_does_not(other, same):
    stories = merge_copies([seen(other, "https://b.example/2", 1), seen(LONG, "https://a.example/1")])
    assert len(stories) == (1 if same else 2)
    assert not same or not stories[0].shown_copy.title.endswith("...")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Acme sues Globex", "Globex sues Acme"),
        ("EPS of -0.12", "EPS of 0.12"),
        ("株価が上昇", "株価が下落"),
        ("!", "?"),
    ],
)
def test_order_signs_and_other_scripts_count(first, second):
    assert len(merge_copies([seen(first, "https://a.example/1"), seen(second, "https://a.example/2")])) == 2


def test_one_link_is_one_story_and_a_daily_column_is_not():
    assert len(merge_copies([seen("Draft", "http://www.a.example/1/"), seen("Final", "https://a.example/1")])) == 1
    assert (
        len(
            merge_copies(
                [seen("Markets today", "https://a.example/1", 24), seen("Markets today", "https://a.example/2")]
            )
        )
        == 2
    )


def test_a_busy_symbol_does_not_hide_a_quiet_one():
    busy = [seen(f"Story {n}", f"https://a.example/{n}", n) for n in range(9)]
    stories = merge_copies([*busy, seen("Quiet", "https://b.example/", 12, "GLX")])
    assert [story.shown_copy.title for story in newest_by_turns(stories, ["ACME", "GLX"], 3)] == [
        "Story 0",
        "Story 1",
        "Quiet",
    ]


@given(st.lists(st.tuples(st.text("ab .", max_size=20), st.integers(0, 9), st.integers(0, 60)), max_size=20))
def test_merging_loses_nothing_and_sorts(rows):
    stories = merge_copies(seen(title, f"https://a.example/{page}", hours) for title, page, hours in rows)
    assert sum(len(story.copies) for story in stories) == len(rows)
    assert [story.published for story in stories] == sorted((story.published for story in stories), reverse=True)
    assert len({story.shown_copy.url for story in stories}) == len(stories)


@pytest.mark.parametrize(
    ("headline", "tags"),
    [
        ("Acme Reports Third Quarter 2026 Financial Results", "earnings"),
        ("Acme GAAP EPS of $0.88 beats by $0.01", "earnings"),
        ("Acme Q3 revenue tops estimates, cuts annual forecast", "earnings guidance"),
        ("Acme issues profit warning", "guidance"),
        ("Globex to acquire Acme", "merger"),
        ("Globex to buy Acme Widgets for $2.5 billion", "merger"),
        ("Acme Announces Pricing of $50 Million Offering", "offering"),
        ("Acme files for $300M mixed shelf", "offering"),
        ("Example Bank downgrades Acme", "analyst"),
        ("Example Bank upgrades Acme to Overweight", "analyst"),
        ("Acme hit with class action", "legal"),
        ("FDA approves Acme's device", "regulatory"),
        ("FDA guidance on widgets is due", "regulatory"),
        ("FTC sues to block Acme merger", "merger legal regulatory"),
        ("3 stocks to buy now for $1 million portfolios", ""),
        ("Acme is offering free delivery", ""),
        ("Acme upgrades its widget software", ""),
        ("Acme posts trial results", ""),
        ("Initech Acquisition Corp names a director", ""),
        ("Widget does 0-60 in 3 sec", ""),
    ],
)
def test_event_tags(headline, tags):
    assert event_tags(headline) == tags.split()
