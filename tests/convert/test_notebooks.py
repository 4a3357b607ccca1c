import json

from tests.convert.invariants import pieces
from tests.convert.seeded import seeded
from tests.convert.test_formats import read


def notebook(*cells):
    body = {"cells": cells, "metadata": {"kernelspec": {"language": "python"}}, "nbformat": 4}
    return read(json.dumps(body), "text/plain", "a.ipynb")


def code(source, *outputs):
    return {"cell_type": "code", "source": source, "outputs": outputs}


def test_cells_and_their_outputs():
    table = "<table><tr><th>depth</th><th>flow</th></tr><tr><td>3</td><td>4</td></tr></table>"
    document = notebook(
        {"cell_type": "markdown", "source": ["# Survey\n", "\n", "![map](data:image/png;base64,QUJD)"]},
        code(["print('```')\n", "run()"], {"output_type": "stream", "text": ["10%\r100%\n", "done\n"]}),
        code("frame", {"output_type": "execute_result", "data": {"text/html": table, "text/plain": "depth 3"}}),
        code("", {"output_type": "display_data", "data": {"image/png": "QUJD", "text/plain": "<Figure>"}}),
        code("1/0", {"output_type": "error", "ename": "E", "traceback": ["\x1b[0;31mZeroDivisionError\x1b[0m"]}),
    )
    assert [text for _, text in pieces(document)] == [
        "# Survey",
        "[image: map]",
        "````python\nprint('```')\nrun()\n````",
        "```output\n100%\ndone\n```",
        "```python\nframe\n```",
        "| depth | flow |\n|---|---|\n| 3 | 4 |",
        "[image: output]",
        "```python\n1/0\n```",
        "```output\nZeroDivisionError\n```",
    ]
    assert document.metadata.title == "Survey"


def test_an_open_fence_ends_with_its_cell():
    document = notebook({"cell_type": "markdown", "source": "```\nopen"}, {"cell_type": "markdown", "source": "# Next"})
    assert pieces(document) == [("code", "```\nopen\n```"), ("heading", "# Next")]


def test_version_3():
    cells = [
        {"cell_type": "heading", "level": 2, "source": "Old"},
        {"cell_type": "code", "language": "python", "input": "1", "outputs": [{"output_type": "pyout", "text": "1"}]},
    ]
    document = read(json.dumps({"nbformat": 3, "worksheets": [{"cells": cells}]}))
    assert document.markdown == "## Old\n\n```python\n1\n```\n\n```output\n1\n```"


def test_a_broken_notebook_is_shown_as_it_is():
    assert read('{"cells": [{"cell_type"', name="a.ipynb").markdown == '{"cells": [{"cell_type"'


def test_data_that_has_cells_is_read_as_json():
    body = '{"cells": [{"cell_type": "neuron", "count": 5}]}'
    document = read(body, "application/json")
    assert (document.markdown, document.syntax) == (body, "json")


KEYS = ["cell_type", "source", "outputs", "data", "text", "text/html", "ename", "level", "language"]
VALUES = [None, 1, "code", "markdown", "heading", "```", "\ud800"]


@seeded(100)
def test_cells_of_any_shape_cost_no_other_cell(chance):
    cells = [chance.nested(KEYS, VALUES, depth=3) for _ in range(chance.randint(1, 3))]
    assert "kept()" in notebook(code("kept()"), *cells).markdown
