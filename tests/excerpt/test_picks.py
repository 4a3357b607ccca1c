"""A model's quotes become picks, and picks become a reply."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.excerpt.pages import survey
from websum.convert import markdown_document
from websum.core.budget import Budget
from websum.core.document import Passage
from websum.excerpt.choice import Choice
from websum.excerpt.entries import entry_around
from websum.excerpt.model.quotes import locate_picks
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


def picked(said, document=DOCUMENT):
    return locate_picks(said, [document.whole()], [document.whole()])


def choice_of(picks, question="sluice heron", **options):
    entries = tuple(map(entry_around, picks))
    return Choice(rank([picks[0].document.whole()], question), "", picks=tuple(picks), entries=entries, **options)


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("use a heater", ["Do not, even\nin winter, use a heater near it."]),
        ("the whistle", ["> **Deprecated**\n>\n> Use the whistle."]),
        ("cable and plug", ["| Part | Safe |\n| --- | --- |\n| cable and plug | no |"]),
        ("dry) {\n    power_on", ["```c\nif (!dry) {\n    power_on(kettle);\n}\n```"]),
        ("把水壶放进", ["不要把水壶放进洗碗机。"]),
        ("# Care\n\nDry it well.", ["Dry it well."]),
        ("Never do these ... in the sun", ["Never do these:", "- wash it in the machine\n- leave it in the sun"]),
    ],
)
def test_a_quote_becomes_whole_sentences_rows_or_lines(said, shown):
    assert [pick.text for pick in picked(said)] == shown


def test_a_pick_comes_with_its_whole_entry_if_there_is_room():
    entry = "It overwrites the file. No copy is kept.\n\nIt needs root."
    document = markdown_document(
        "https://example.com", f"{survey(3, None)}\n\n## --force\n\n{entry}\n\n## --dry\n\nNo."
    )
    choice = choice_of(picked("No copy is kept.", document), "paperwork", ranker_part="adds")
    (whole,), (bare,) = (choice.pack(room, lambda passage: len(passage.text)) for room in (2000, 20))
    assert (whole.text, bare.text) == (f"## --force\n\n{entry}", "No copy is kept.")


def quotes_in(document):
    letters = [at for at, character in enumerate(document.markdown) if character.isalnum()]
    starts = st.sampled_from(letters[:-200])
    return starts.map(lambda start: entry_around(Passage(document, start, start + 40), 0).passage)


@settings(max_examples=40)
@given(st.lists(quotes_in(SURVEY), min_size=1, max_size=4), st.integers(0, 1500), st.sampled_from(["adds", "fills"]))
def test_nothing_that_is_added_pushes_a_pick_out_or_overlaps(picks, room, part):
    cost = Budget(2000).cost
    passages = sorted(choice_of(picks, ranker_part=part).pack(room, cost), key=lambda passage: passage.start)
    assert sum(map(cost, passages)) <= room
    assert all(before.end <= after.start for before, after in pairwise(passages))
    if sum(map(cost, picks)) <= room:
        assert all(any(one.start <= pick.start and pick.end <= one.end for one in passages) for pick in picks)
