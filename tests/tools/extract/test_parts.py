import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from websum.convert import markdown_document
from websum.tools.extract.extraction import read_json
from websum.tools.extract.facts import Fact, facts, merge, values
from websum.tools.extract.grounding import Grounder, ValuePlace, ValuePlaces
from websum.tools.extract.schema import Schema


class Part(BaseModel):
    name: str
    weight: float | None = None
    parts: list["Part"] = []


class Product(BaseModel):
    main: Part | None
    code: int | str
    notes: dict


@pytest.mark.parametrize(
    ("text", "there", "absent"),
    [
        ("$1,299.50", 1299.5, 299.5),
        ("1.1 million", 1_100_000, 11),
        ("Die Stadt hat 3 Mio. Einwohner und zwei Häfen", 3_000_000, 30),
        ("8.2 %", 0.082, 82),
        ("four legs at first", 4, 1),
        ("id 9007199254740993", 9007199254740993, 9007199254740992),
    ],
)
def test_figures_in_any_spelling(text, there, absent):
    assert there in ValuePlace(text, "").numbers and absent not in ValuePlace(text, "").numbers


@pytest.mark.parametrize(
    "text", ["3 march 2024", "mar. 3rd, 2024", "03.03.2024", "3 de marzo de 2024", "2024年3月3日", "3-Mar-2024"]
)
def test_dates_in_any_spelling(text):
    place = ValuePlace(f"{text}, 5 pm", "")
    assert all(map(place.has_moment, ("2024-03-03", "2024-03-03T00:00:00Z", "2024-03-03 17:00")))
    assert not any(map(place.has_moment, ("2024-03-30", "2024-05-03", "2023-03-03", "2024-03-00", "2024-03-03T17:30")))


@pytest.mark.parametrize(
    ("clock", "there", "absent"),
    [
        ("5 pm", "T17:00:00.000Z", "T05:00"),
        ("5:30 a.m.", "T05:30:00+01:00", "T17:30"),
        ("12:15:00 AM", " 00:15", " 12:15"),
        ("17:30:05", "T17:30:05Z", "T17:30:50Z"),
        ("17:30", " 17:30", " 17:30, when the founder resigned"),
    ],
)
def test_a_time_needs_its_half_of_the_day_and_brings_no_other_words(clock, there, absent):
    place = ValuePlace(f"3 March 2024, {clock}", "")
    assert place.has_moment(f"2024-03-03{there}") and not place.has_moment(f"2024-03-03{absent}")


def test_a_value_that_may_be_an_object_or_a_string_is_no_list():
    assert Schema({"properties": {"author": {"type": ["object", "string"]}}}).shape.form() == '{"author": <any>}'


def test_a_pydantic_schema_with_recursion_and_unions_has_a_finite_shape():
    form = Schema(Product.model_json_schema()).shape.form()
    assert form.startswith('{"main": {"name": <string>, "weight": {"quote": <string>, "value": <number>}, "parts": [{')
    assert form.count('"name"') == 3
    assert '"code": <any>' in form


def test_a_pattern_that_backtracks_is_given_up():
    assert Schema({"type": "string", "pattern": "^(a|a)+$"}).violations("a" * 60 + "b")


@pytest.mark.parametrize(
    ("others", "broken"),
    [
        ({}, ["type"]),
        ({"additionalProperties": False}, ["type", "additionalProperties"]),
        ({"unevaluatedProperties": False}, ["type"]),
    ],
)
def test_a_pattern_for_keys_that_backtracks_is_given_up_too(others, broken):
    schema = Schema({"type": "object", "patternProperties": {"^(a|a)+$": {"type": "number"}}, **others})
    assert schema.violations({"aa": 1}) == []
    assert [error.validator for error in schema.violations({"aa": "one", "a" * 60 + "b": 2})] == broken


WORDS = ["Tern", "steel lid", "invented", 1250, 7, 3.5, True, None]
JSON = st.recursive(
    st.sampled_from(WORDS) | st.text(max_size=8) | st.floats() | st.integers(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["main", "code", "notes", "name", "parts", "quote", "value", "Tern"]), inner)
    ),
)
DOCUMENT = markdown_document("https://example.com", "# Tern\n\nThe steel lid has a weight of 1,250 g.")
SHAPE = Schema(Product.model_json_schema()).shape


@given(st.fixed_dictionaries(dict.fromkeys(["main", "code", "notes"], JSON)))
def test_whatever_the_model_says_only_the_pages_values_come_out(said):
    tree = Grounder(ValuePlaces(DOCUMENT, [DOCUMENT.whole()])).ground(SHAPE, said)
    assert values(tree).keys() == {"main", "code", "notes"}
    for fact in facts(tree):
        assert fact.value in DOCUMENT.markdown if isinstance(fact.value, str) else fact.value in (1250, 1.25, True)


@given(st.lists(st.integers(0, 10**6), min_size=1), st.data())
def test_json_cut_off_anywhere_gives_only_whole_values(numbers, data):
    text = json.dumps({"result": numbers})
    read = (read_json(text[: data.draw(st.integers(0, len(text)))]) or {}).get("result", [])
    assert read == numbers[: len(read)]


def test_an_item_from_two_chunks_is_joined_unless_its_values_differ():
    def item(position, **fields):
        return {name: value and Fact(value, "", position) for name, value in fields.items()}

    earlier = [item(5, name="Tern", price=None), item(6, name="Gull", price=7)]
    later = [item(9, name="Tern", price=12), item(1, name="Gull", price=8)]
    assert [tuple(one.values()) for one in values(merge(earlier, later))] == [("Gull", 8), ("Tern", 12), ("Gull", 7)]
