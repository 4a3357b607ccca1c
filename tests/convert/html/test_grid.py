import random

import pytest

from websum.convert.html import fragment_to_markdown
from websum.convert.html.tables import Cell, lay_out


@pytest.mark.parametrize("seed", range(30))
def test_cells_stand_where_the_html_standard_puts_them(seed):
    rng = random.Random(seed)
    rows = [
        [Cell(f"{y}.{x}", rng.randint(1, 3), rng.randint(1, 3)) for x in range(rng.randint(1, 4))] for y in range(6)
    ]
    header = [Cell(f"h{column}") for column in range(60)]
    grid, taken = lay_out([[header], rows])[1:], set()
    for y, row in enumerate(rows):
        x = 0
        for cell in row:
            while (x, y) in taken:
                x += 1
            assert grid[y][x] == cell.text
            taken |= {(x + right, y + down) for right in range(cell.columns) for down in range(cell.rows)}
            x += cell.columns


def chart(tasks):
    header = "".join(f"<th>D{day}" for day in range(1, 401))
    rows = "".join(f"<tr><td>task{number}<td colspan=399><td>due" for number in range(tasks))
    return fragment_to_markdown(f"<table><tr><th>Task{header}{rows}</table>", "").split("\n")


def test_a_wide_span_leaves_every_cell_under_its_header():
    header, _, *rows = (line.split("|") for line in chart(100))
    assert {header[row.index(" due ")] for row in rows} == {" D400 "}


def test_a_table_too_sparse_for_a_grid_names_each_cells_header():
    assert chart(1000)[1:] == [f"- Task: task{number}; D400: due" for number in range(1000)]


def test_a_long_cell_leaves_a_table_a_table():
    long = f"<h2>Note</h2><p>{'Slow water. ' * 200}<table><tr><th>a<th>b<tr><td>c<td>d</table>"
    assert "| wait | 3 |" in fragment_to_markdown(f"<table><tr><th>Name<th>Use<tr><td>wait<td>3<tr><td>x<td>{long}", "")
