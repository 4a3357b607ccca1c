import json

import pytest
import yaml

from tests.convert.structure.reading import read
from websum.core.document import Passage
from websum.excerpt.lookup import companions, look_up


def body(name):
    return {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}}


def operation(identifier, summary, **more):
    responses = {"200": body("Receipt"), "404": {"description": "<not found>"}}
    return {
        "operationId": identifier,
        "summary": summary,
        "description": f"<{identifier}>",
        **more,
        "responses": responses,
    }


NEW_MILL = body("Mill")
NEW_MILL["content"]["application/json"]["example"] = {"note": "<example> " * 60}
API = {
    "openapi": "3.1.0",
    "servers": [{"url": "<server>"}],
    "security": [{"key": []}],
    "paths": {
        "/mills": {
            "get": operation("listMills", "List mills"),
            "post": operation("createMill", "Create a mill", requestBody=NEW_MILL, security=[{"oauth": []}]),
        },
        "/mills/{id}": {
            "parameters": [{"name": "id", "description": "<id>"}],
            "delete": operation("deleteMill", "Demolish a mill"),
        },
    },
    "components": {
        "schemas": {
            "Mill": {"description": "<mill>", "properties": {"wheel": {"$ref": "#/components/schemas/Wheel"}}},
            "Wheel": {"description": "<wheel>", "properties": {"mill": {"$ref": "#/components/schemas/Mill"}}},
            "Receipt": {"description": "<receipt>"},
        },
        "securitySchemes": {"key": {"description": "<key>"}, "oauth": {"description": "<oauth>"}},
    },
}
REGISTRY = {
    "dist-tags": {"latest": "1.2.0"},
    "versions": {f"1.{n}.0": {"dependencies": {"stone": f"<stone{n}>"}, "readme": f"<readme{n}>"} for n in range(60)},
    "people": [{"name": f"miller_{n}", "shift": f"<shift{n}>", "town": f"<town{n}>"} for n in range(60)],
}


@pytest.fixture(params=["a.json", "a.yaml"])
def marks(request):
    def marks(value, question):
        text = (
            json.dumps(value)
            if request.param == "a.json"
            else yaml.safe_dump(json.loads(json.dumps(value)), sort_keys=False)
        )
        found = look_up(read(request.param, text).whole(), question)
        return (
            [mark.partition(">")[0] for passage in found.passages for mark in passage.text.split("<")[1:]]
            if found
            else []
        )

    return marks


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What body does POST /mills take?", "createMill,mill,wheel,server,oauth"),
        ("How do I call createMill?", "createMill,mill,wheel,server,oauth,receipt"),
        ("the request body to create a mill", "createMill,mill,wheel,server,oauth"),
        ("parameters of DELETE https://api.example.com/v1/mills/42", "deleteMill,id,server,key"),
        ("parameters of `/mills/:mill`", "deleteMill,id,server,key"),
        ("What does GET /mills return?", "listMills,receipt,not found,server,key"),
        ("the fields of the Wheel schema", "wheel,mill"),
        ("How do I authenticate?", "server,key,oauth"),
        ("Which endpoint registers a webhook?", ""),
    ],
)
def test_an_operation_comes_with_all_that_is_needed_to_call_it(marks, question, expected):
    assert ",".join(marks(API, question)) == expected


def test_an_operation_is_labelled_with_its_path_and_method():
    whole = read("a.json", json.dumps(API)).whole()
    assert look_up(whole, "POST /mills").passages[0].headings == ("paths", "/mills", "post")
    listed = [passage.headings for passage in look_up(whole, "List all endpoints").passages]
    assert listed == [("/mills", "get"), ("/mills", "post"), ("/mills/{id}", "delete")]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Get the dependencies of version 1.41.0", "stone41"),
        ("versions.1.7.0.readme", "readme7"),
        ("What is at /people/52/town?", "town52"),
        ("Which shift does miller_12 have?", "shift12"),
        ("Who likes rye?", ""),
    ],
)
def test_a_value_is_found_by_the_keys_on_its_path(marks, question, expected):
    assert marks(REGISTRY, question) == expected.split()


def test_a_hit_brings_what_it_refers_to():
    text = "base: &usual\n  retries: 3\nother: 1\njob:\n  <<: *usual\n"
    hit = Passage(read("a.yaml", text), text.index("job"), len(text) - 1)
    assert [passage.text for passage in companions(hit)] == ["base: &usual\n  retries: 3"]


def test_a_path_whose_operations_stand_behind_a_reference_is_listed_and_found():
    item = {"parameters": [{"name": "<shared>", "in": "query"}], "post": {"summary": "Return a sack"}}
    paths = {"/returns": {"$ref": "#/components/pathItems/Returns"}, "/sacks": {"get": {"summary": "List sacks"}}}
    described = {"openapi": "3.1.0", "paths": paths, "components": {"pathItems": {"Returns": item}}}
    whole = read("api.json", json.dumps(described, indent=1)).whole()
    listed = look_up(whole, "list all endpoints").passages
    assert [passage.headings for passage in listed] == [("/returns", "post"), ("/sacks", "get")]
    text = "".join(passage.text for passage in look_up(whole, "POST /returns").passages)
    assert "Return a sack" in text and "<shared>" in text
