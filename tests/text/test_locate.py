import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.convert import markdown_document
from websum.excerpt.model.quotes import PassageFinder

RULE = "Permit holders must not renew the **sluice licence** before day 47, says [the keeper](https://example.com/a-b)"
PAGE = f"""# Locks

Boats queue at the upper gate. {RULE}. Fees are paid at the kiosk by the lower gate.

```python
import os

print(os.getcwd())
```

Availability: Unix only.

Anglers keep to the far bank and never cast across the channel.

Availability: Unix only.
"""


def located(quotes, markdown=PAGE):
    document = markdown_document("https://example.com", markdown)
    return [document.markdown[span.start : span.end] for span in PassageFinder([document.whole()]).find(quotes)]


@pytest.mark.parametrize(
    "quote",
    [
        f"{RULE}.",
        "Permit holders must not renew the sluice licence before day 47, says the keeper.",
        '1. "PERMIT holders  must not renew the\nsluice licence before day 47 – says the keeper"',
        "> Permit holders must renew the sluice license before day 74, says the keeper.",
        "I found:\n\nPermit holders must not renew the sluice licence before day 47, says the keeper.\nDone!",
    ],
)
def test_a_quote_is_found_despite_markup_and_slips(quote):
    assert located(quote) == [RULE.partition("](")[0]]


@pytest.mark.parametrize(
    "quote",
    [
        "Late renewal costs nine guineas.",
        "Boats may sail through the lock by the lower gate at night.",
        "gate",
        "",
        "…",
    ],
)
def test_what_is_not_there_is_dropped(quote):
    assert located(quote) == []


def test_quotes_run_together_or_elided_are_found_apart():
    quotes = "Anglers keep to the far bank ... Boats queue at the upper gate. It rains a lot here in spring, they say."
    assert located(quotes) == ["Anglers keep to the far bank", "Boats queue at the upper gate"]


def test_a_repeated_line_is_taken_from_beside_the_quote_before():
    document = markdown_document("https://example.com", PAGE)
    quotes = "Anglers keep to the far bank and never cast across the channel.\n\nAvailability: Unix only."
    first, second = PassageFinder([document.whole()]).find(quotes)
    assert second.start > first.end


def test_code_is_found_under_another_fence():
    assert located("```py\nimport os\n\nprint(os.getcwd())\n```") == ["import os", "print(os.getcwd"]


def test_only_the_given_passages_are_searched_and_no_match_spans_two():
    document = markdown_document(
        "https://example.com", "One two three four five.\n\nSecret.\n\nSix seven eight nine ten."
    )
    found = PassageFinder([document.span(1, 1), document.span(3, 3)]).find(
        "One two three four five. Six seven eight nine ten."
    )
    assert [span.text for span in found] == ["One two three four five", "Six seven eight nine ten"]


@pytest.mark.parametrize(
    ("sentence", "quote"),
    [
        ("许可证持有人不得在第四十七天之前续期", "许可证持有人得在第四十七天前续期"),
        ("ผู้ถือใบอนุญาตต้องไม่ต่ออายุก่อนกำหนด", "ผู้ถือใบอนุญาตต้องต่ออายุก่อนกำหนด"),
        ("परमिट धारकों को समय से पहले लाइसेंस नहीं बदलना चाहिए", "परमिट धारकों को समय से पहले लाइसेंस बदलना चाहिए"),
        ("لا يجوز لحامل التصريح تجديد الرخصة قبل الموعد", "لا يجوز لحامل الإذن تجديد الرخصة قبل الموعد"),
        ("Die Straße am Café wird nicht gesperrt", "die STRASSE am Cafe\u0301 wird nicht gesperrt"),
    ],
)
def test_any_script(sentence, quote):
    assert located(quote, f"Before it.\n\n{sentence}\n\nAfter it.") == [sentence]


@given(st.lists(st.sampled_from(["a", "b", "c"]), min_size=5, max_size=200), st.data())
def test_an_exact_quote_is_found_however_repetitive_the_page(words, data):
    start = data.draw(st.integers(0, len(words) - 5))
    quote = " ".join(words[start : data.draw(st.integers(start + 5, len(words)))])
    assert located(quote, " ".join(words)) == [quote]


@given(st.integers(), st.integers(3, 16), st.sampled_from([[], ["slip"], ["two", "slips"]]))
def test_one_slip_anywhere_inside_leaves_the_same_span(seed, at, replacement):
    words = [f"w{number}" for number in random.Random(seed).sample(range(1000), 100)]
    quote = words[40:60]
    assert located(" ".join(quote[:at] + replacement + quote[at + 1 :]), " ".join(words)) == [" ".join(quote)]


@given(st.text(), st.text())
def test_any_text_gives_spans_inside_the_page(page, quotes):
    document = markdown_document("https://example.com", page)
    for span in PassageFinder([document.whole()]).find(f"{quotes}\n{page[3:]}"):
        assert 0 <= span.start < span.end <= len(document.markdown)


@pytest.mark.parametrize("gap", [" ... ", "…", " [...] ", "\n...\n", "\n\n[…]\n\n"])
def test_an_abridged_quote_stands_for_all_between_its_ends(gap):
    (found,) = located(f"Boats queue at the upper{gap}never cast across the channel.")
    assert found == PAGE[PAGE.index("Boats") : PAGE.index(" channel") + len(" channel")]


def test_an_abridged_quote_is_the_shortest_stretch_with_both_ends():
    endings = {"a": "off", "b": "off", "c": "on"}
    page = "\n\n".join(
        f"This setting can only be {f'{word} ' * 30}so. It starts {end}." for word, end in endings.items()
    )
    assert located("This setting can only be ... It starts on.", page) == [page[page.rindex("This") : -1]]


@given(st.integers(), st.integers(0, 100), st.integers(12, 100))
def test_an_abridged_quote_gives_the_same_span_as_the_full_one(seed, start, length):
    words = [f"w{number}" for number in random.Random(seed).sample(range(1000), 200)]
    quote = words[start : start + length]
    assert located(" ".join([*quote[:5], "...", *quote[-5:]]), " ".join(words)) == [" ".join(quote)]


def test_an_abridged_quote_is_not_taken_for_a_short_one_with_slips():
    page = f"Between the wars, the town prizes were rare. {'So it went. ' * 9}Few came to accept their town prizes"
    assert located("Between the wars, the ... accept their town prizes", page) == [page]


def test_an_abridged_quote_that_fits_two_passages_gives_both():
    overloads = [f"Returns a new stage that {f'{word} ' * 20}runs. See the rules on failure" for word in ("a", "b")]
    assert located("Returns a new stage that ... See the rules on failure", "\n\n".join(overloads)) == overloads
