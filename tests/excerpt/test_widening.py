from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.excerpt.pages import survey
from websum.convert import markdown_document
from websum.core.budget import Budget
from websum.core.document import Passage
from websum.excerpt.choice import Choice
from websum.excerpt.model.widening import widen
from websum.excerpt.rank import rank

FILLER = "\n".join(f"step_{number}();" for number in range(9))
PAGE = f"""# Care

Dry it well. Do not, even
in winter, use a heater near it. See [Fig. A. The stand](https://example.com) for more. Store it upright.

> **Deprecated**
>
> Use the whistle.

It is old. Never do these:

- wash it in the machine
- leave it in the sun

| Part | Safe |
| --- | --- |
| lid | yes |
| cable and plug | no |

```c
{FILLER}
if (!dry) {{
    power_on(kettle);
}}
done();
```

先擦干。不要把水壶放进洗碗机。直立存放。
"""
DOCUMENT = markdown_document("https://example.com", PAGE)
SURVEY = markdown_document("https://example.com", survey(8, 3))


@pytest.mark.parametrize(
    ("quote", "shown"),
    [
        ("use a heater", ["Do not, even\nin winter, use a heater near it."]),
        ("The stand", ["See [Fig. A. The stand](https://example.com) for more."]),
        ("in the sun", ["- leave it in the sun", "Never do these:"]),
        ("the whistle", ["> **Deprecated**\n>\n> Use the whistle."]),
        ("cable", ["| Part | Safe |\n| --- | --- |\n| cable and plug | no |"]),
        ("dry) {\n    power_on", ["```c\nif (!dry) {\n    power_on(kettle);\n}\n```"]),
        ("把水壶放进", ["不要把水壶放进洗碗机。"]),
    ],
)
def test_a_fragment_becomes_whole_sentences_rows_or_lines(quote, shown):
    start = DOCUMENT.markdown.index(quote)
    assert [piece.text for piece in widen(Passage(DOCUMENT, start, start + len(quote)))] == shown


def test_a_sentence_longer_than_a_block_is_followed_into_the_next():
    document = markdown_document("https://example.com", f"Fine. Never {'ever ' * 300}open it. Fine.")
    start = document.markdown.index("open it")
    (piece,) = widen(Passage(document, start, start + 7))
    assert piece.text.startswith("Never ever")


def quotes_in(document):
    letters = [at for at, character in enumerate(document.markdown) if character.isalnum()]
    ends = st.lists(st.sampled_from(letters), min_size=2, max_size=2).map(sorted)
    return ends.map(lambda pair: Passage(document, pair[0], pair[1] + 1))


@given(quotes_in(DOCUMENT))
def test_widening_loses_no_word_of_the_quote(quote):
    covered = {at for piece in widen(quote) for at in range(piece.start, piece.end)}
    assert all(at in covered for at in range(quote.start, quote.end) if DOCUMENT.markdown[at].isalnum())


@given(st.lists(quotes_in(SURVEY), min_size=1, max_size=3), st.integers(0, 1500), st.booleans())
def test_packed_picks_fit_and_do_not_overlap(quotes, room, read_all):
    picks = tuple(piece for quote in quotes for piece in widen(quote))
    choice, cost = Choice(rank([SURVEY.whole()], "sluice heron"), "", (), False, picks, read_all), Budget(2000).cost
    passages = sorted(choice.pack(room, cost), key=lambda passage: passage.start)
    assert sum(map(cost, passages)) <= room
    assert all(before.end <= after.start for before, after in pairwise(passages))
    assert passages or room < 100
