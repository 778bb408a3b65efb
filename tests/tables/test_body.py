import tracemalloc
from random import Random

import numpy as np
import pytest

from sngp.tables import read_columns, read_table
from sngp.tables.body import Body
from sngp.tables.sources import SAMPLE_ROWS

STYLES = [",.", ";,", "\t.", " .", " ,"]
CELLS = ["", "TRUE", "7%", "NA", " n/a", '""', "nan", "-", ".", "inf", "x", "1_2", "$5", "(2)", "#DIV/0!", "\u2013"]
LABELS = ["Total", " MEAN:", "#", "%x", "station", "#1", "# x", "", '"a\nb"', '"a\n\n1,2,3\n"', '"a,,b"', "ü"]
LINES = ["", "  ", ",,", ",,,", "# note", "The end", "u,v,w", "1,2,3,4,5", "3", "NA,NA,NA", "-----,-----"]


def untidy(random):
    delimiter, mark = random.choice(STYLES)
    place, share = random.choice([None, 0, 1]), random.choice([0.005, 0.05, 0.4])
    cells, labels, others = random.sample(CELLS, 3), random.sample(LABELS, 2), random.sample(LINES, 2)

    def line(row, label):
        return delimiter.join(row if place is None else [*row[:place], label, *row[place:]])

    lines = [line(list("aby"), "who")]
    for i in range(300):
        row = [f"{random.gauss(0, 9):.2f}".replace(".", mark) for _ in range(3)]
        if random.random() < share:
            row[random.randrange(3)] = random.choice(cells)
        if random.random() < share / 2:
            lines.append(random.choice(others).replace(",", delimiter))
        lines.append(line(row, random.choice(labels) if random.random() < share / 2 else f"n{i}"))
    return "\n".join(lines)


def outcome(path):
    try:
        table, columns = read_table(path), read_columns(path, ["b"], text=True)
        return (
            table.notes,
            table.X.tolist(),
            table.y.tolist(),
            repr(columns.X.tolist()),
            repr(list(map(list, columns.text.values()))),
        )
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(60))
def test_arrow_gives_the_result_of_reading_cell_by_cell(file, monkeypatch, small_blocks, seed):
    path = file(untidy(Random(seed)))
    found = outcome(path)
    monkeypatch.setattr(Body, "_from_plain", lambda *_: None)
    assert found == outcome(path)


@pytest.mark.parametrize("style", STYLES[:3])
@pytest.mark.parametrize("missing", ["", "NA", '""', "?"])
def test_only_lines_near_an_odd_one_are_read_cell_by_cell(file, monkeypatch, small_blocks, style, missing):
    rows = [f"n{i},{i}.5,{missing if i % 3 else 1},{i}" + "\n" * (i % 7 == 0) for i in range(1000)]
    rows[700] = "n,oops,2,3"
    text = "\n".join(["who,a,b,y", *rows]).translate(str.maketrans(",.", style))
    read, seen = Body._kind, []
    monkeypatch.setattr(Body, "_kind", lambda self, row: seen.append(row.cells) or read(self, row))
    assert len(read_columns(file(text), ["a", "b"]).X) == 1000
    assert ["n", "oops", "2", "3"] in seen and sum(map(bool, seen)) < SAMPLE_ROWS + 12


@pytest.mark.parametrize("seed", range(10))
def test_windows_line_ends_change_nothing(file, small_blocks, seed):
    text = untidy(Random(seed))
    assert outcome(file(text.replace("\n", "\r\n"))) == outcome(file(text))


def test_a_repeated_header_of_numbers_is_no_row(file):
    table = read_table(file(",0,1\na,.5,.6\nb,.1,.2\n,0,1\nc,.3,.4\n"))
    assert table.y.tolist() == [0.6, 0.2, 0.4]


def test_the_numbers_are_held_once(file, monkeypatch):
    monkeypatch.setattr("sngp.tables.layout._BLOCK_CELLS", 50_000)
    path = file("a,b,c,d,e,f,g,h,i,y\n" + ("1,2,3,4,5,6,7,8,9,0\n" * 999 + ",2,3,4,5,6,7,8,9,0\n") * 300)
    tracemalloc.start()
    table = read_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.X.shape == (299_700, 9) and (np.arange(1, 10) == table.X).all() and not table.y.any()
    assert peak < 1.7 * (table.X.nbytes + table.y.nbytes)


@pytest.mark.parametrize(
    ("cell", "value"), [("$1234.50", 1234.5), ('"1,234.5"', 1234.5), ("12%", 0.12), ("WAHR", 1), ('"0,5"', 0.5)]
)
def test_a_formatted_column_does_not_send_its_rows_cell_by_cell(file, monkeypatch, small_blocks, cell, value):
    read, seen = Body._kind, []
    monkeypatch.setattr(Body, "_kind", lambda self, row: seen.append(row) or read(self, row))
    table = read_table(file("x,a,y\n" + "".join(f"{i}.5,{cell},{i}\n" for i in range(1000))))
    assert table.X.tolist() == [[i + 0.5, value] for i in range(1000)]
    assert len(seen) < SAMPLE_ROWS + 12


@pytest.mark.parametrize("delimiter", ";\t")
@pytest.mark.parametrize("cell", ["1.600", "1,600"])
def test_thousands_far_below_whole_numbers_are_refused_unless_a_cell_settles_them(file, small_blocks, delimiter, cell):
    text = "x;y\n" + "3;900\n" * 3000 + "{}\n" + "3;900\n" * 100 + f"4;{cell}\n"
    with pytest.raises(ValueError, match=f"line 3103, column 'y': '{cell}' could mean"):
        read_table(file(text.format("3;900").replace(";", delimiter)))
    for mark in ".,":
        assert read_table(file(text.format(f"0{mark}5;900").replace(";", delimiter))).y[-1] == (
            1.6 if mark in cell else 1600
        )


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_line_ends_may_change_far_down(file, small_blocks, end):
    table = read_table(file("x,y\n" + "1,2\n" * 2000 + f"3,4{end}" * 50 + f",{end}5,{end}"))
    assert table.y.tolist() == [2] * 2000 + [4] * 50
    assert table.report.incomplete.examples == ["line 2053 has no value for 'y'"]
