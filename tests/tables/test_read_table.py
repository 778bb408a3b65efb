import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sngp.tables import limits, read_columns, read_table

quick = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)

CLEAN = "a,b,y\n0.5,1234.5,-2\n1.25,3,4.75\n2,5,6\n"
VALUES = [[0.5, 1234.5, -2], [1.25, 3, 4.75], [2, 5, 6]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
UNTIDY = {
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "   a       b     y\n 0.5  1234.5    -2\n1.25       3  4.75\n   2       5     6\n",
    "savetxt": "# made today\n# " + CLEAN.replace(",", " "),
    "commented header": "# " + CLEAN,
    "decimal commas": GERMAN,
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": 'a,b,y\n"0,5","1234,5",-2\n"1,25",3,"4,75"\n2,5,6\n',
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "title": "Results; run 3, Monday\n\n" + CLEAN,
    "padded title": "Results,,\nRows,3,\n,,\n" + CLEAN + ",,\n,,\n",
    "separator line": "sep=;\n" + GERMAN,
    "groups and units": "in,in,out\n" + CLEAN.replace("y\n", "y\nkg,m/s,J\n"),
    "comment among rows": CLEAN.replace("\n2,", "\n# 9,9,9\n2,"),
    "repeated header": CLEAN.replace("\n2,", "\na,b,y\n2,"),
    "footer": CLEAN + "Total,1242.5,8.75\n\nSource: the lab\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces around quotes": CLEAN.replace("a,b,y", '"a" , "b" , "y" '),
    "units in words": CLEAN.replace("y\n", "y\nkilograms,meters per second,joules\n"),
    "units as dashes": CLEAN.replace("y\n", "y\n-,-,-\n"),
    "tags": "tag,a,b,y\n" + "".join(f"#{i},{line}\n" for i, line in enumerate(CLEAN.split()[1:])),
    "row commented out": CLEAN.replace("\n2,", "\n#9,9,9\n2,"),
    "markdown": "| a | b | y |\n|---|---|---|\n| 0.5 | 1234.5 | -2 |\n| 1.25 | 3 | 4.75 |\n| 2 | 5 | 6 |\n",
    "pandas index": ",a,b,y\n0,0.5,1234.5,-2\n4,1.25,3,4.75\n2,2,5,6\n",
    "R row names": '"a" "b" "y"\n"1" 0.5 1234.5 -2\n"2" 1.25 3 4.75\n"3" 2 5 6\n',
    "text": 'who,a,b,y\n"x;\ny",0.5,1234.5,-2\nO\'Neil,1.25,3,4.75\n,2,5,6\nTotal,3.75,1242.5,8.75\n',
}


def values(table):
    return np.column_stack([table.X, table.y]).tolist()


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_files_give_the_clean_table(file, form):
    table = read_table(file(UNTIDY[form]))
    assert (table.names, table.target, values(table)) == (["a", "b"], "y", VALUES)
    assert table.report.incomplete.count == 0


def test_a_clean_file_has_no_notes(file):
    assert read_table(file(CLEAN)).notes == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(file, encoding):
    table = read_table(file("Länge,T [°C]\n1,\u20132\n3,4\n", encoding))
    assert (table.names, table.target, values(table)) == (["Länge"], "T [°C]", [[1, -2], [3, 4]])


def test_no_header(file):
    table = read_table(file(CLEAN.partition("\n")[2]), "X1")
    assert (table.names, table.target, table.y.tolist()) == (["x0", "x2"], "x1", [1234.5, 3, 5])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a,a,,a_2,y\n1,2,3,4,5\n", ["a", "a_3", "x2", "a_2"]),
        ("m (kg) v [m/s] E\n1 2 3\n", ["m (kg)", "v [m/s]"]),
        ("# of items,Na,y\n1,2,3\n", ["# of items", "Na"]),
        (",0,1,2\n0,.5,.6,.7\n1,.1,.2,.3\n", ["0", "1"]),
    ],
)
def test_names(file, text, names):
    assert read_table(file(text)).names == names


def test_the_exact_name_wins_over_another_case(file):
    path = file("t,T,y\n1,2,3\n")
    assert [read_table(path, name).y[0] for name in "tTY"] == [1, 2, 3]


def test_left_out_columns_are_named(file):
    table = read_table(file("id,day,a,gap,y,who\n7,2024-01-02,1,,2,Ann\n9,2024-01-03,3,,4,Bo\n"))
    assert (table.names, table.target) == (["a"], "y")
    assert table.report.columns == {
        "id": "row numbers", "day": "dates or times", "gap": "empty", "who": "text, such as 'Ann'"
    }  # fmt: skip
    assert "The target is 'y', the last column of numbers" in table.notes


@pytest.mark.parametrize(("name", "kept"), [("t", 1), ("x", 1), ("n", 1), ("index", 0), ("No.", 0), ("#", 0), ("", 0)])
def test_a_counting_column_is_judged_by_its_name(file, name, kept):
    assert len(read_table(file(f"{name},a,y\n0,5,1\n1,3,2\n2,4,3\n")).names) == 1 + kept


@pytest.mark.parametrize("text", ["index,y\n0,1\n1,2\n", "index,a,y\n1.3,1,2\n1.5,2,3\n", "0,5,1\n1,3,2\n"])
def test_variables_that_resemble_row_numbers_stay(file, text):
    assert read_table(file(text)).report.columns == {}


@pytest.mark.parametrize("row", [0, 150, 19_999])
@pytest.mark.parametrize(
    ("bad", "note"),
    [("oops,1", "column 'x': 'oops' is not a number"), (",1", "no value for 'x'"), ("1,2,3", "has 3 cells, not 2")],
)
def test_one_bad_row_is_named_and_the_rest_kept(file, row, bad, note):
    rows = [f"{i},{2 * i}" for i in range(20_000)]
    rows[row] = bad
    table = read_table(file("x,y\n" + "\n".join(rows)))
    assert table.X[:, 0].tolist() == [i for i in range(20_000) if i != row]
    assert table.report.incomplete.count == 1
    assert any(f"line {row + 2}" in line and note in line for line in table.notes)


def test_quoted_line_breaks_cross_blocks(file, small_blocks):
    table = read_table(file("x,y,note\n" + "".join(f'{i},1,"a\nb\nc"\n' for i in range(400)) + "?,1,d\n"))
    assert table.X[:, 0].tolist() == list(range(400))
    assert table.report.incomplete.examples == ["line 1202 has no value for 'x'"]


def test_other_cells_settle_an_ambiguous_number(file):
    assert values(read_table(file("x;y\n1.234;0,5\n"))) == [[1234, 0.5]]
    assert values(read_table(file("x\ty\n1,234\t0.5\n"))) == [[1234, 0.5]]
    assert "decimal mark" in read_table(file("x;y\n1.234;5\n")).notes[0]


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        ("", None, "empty"),
        ("x,y\n", None, "no rows of numbers"),
        ("x\ty\n1,234\t5\n", None, "line 2, column 'x': '1,234' could mean 1234 or 1.234; save"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", None, "line 1.* has 2 names but line 2 has 4 cells"),
        ('x,y,n\n1,2,"a\n3,4,b\n', None, "line 2 has an unmatched quotation mark"),
        ("x,y\n1,2\n\nu,v\n3,4\n", None, "line 4 'u v' seems to start a second table"),
        ("x,y\n1,2\nu,v\n3,4\n", None, "line 3 'u v' seems to start a second table"),
        ("x;y\n3;900\n4;1,600\n", None, "line 3, column 'y': '1,600' could mean 1600 or 1.6"),
        ("x\ty\n3\t900\n4\t1.600\n", None, "line 3, column 'y': '1.600' could mean 1.6 or 1600"),
        ("n,y\na,1\n", None, "two columns of numbers.*'n': text"),
        ("n,x,y\na,1,2\n", "n", "'n' does not hold numbers"),
        ("x,y\n1,\n,2\n", None, "no row is complete"),
        (CLEAN, "z", "no column 'z'; the columns are 'a', 'b', 'y'"),
        (b"\x81\x8d\xff\n", None, "not text in the encoding .utf_8.; give --encoding"),
        (b"PK\x03\x04 cut short", None, "cannot read the workbook"),
    ],
)
def test_refusals_name_the_cause(file, text, target, message):
    with pytest.raises(ValueError, match=message):
        read_table(file(text), target)


@pytest.mark.parametrize("limit", ["FILE_BYTES", "LINE_BYTES", "COLUMNS", "CELLS"])
def test_limits(file, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(ValueError, match="the limit of 2 "):
        read_table(file(CLEAN))


def test_the_example_obeys_keplers_law():
    table = read_table(files("sngp") / "examples" / "planets.csv")
    assert (table.names, table.target, len(table.y)) == (["distance"], "period", 10)
    np.testing.assert_allclose(table.y, table.X[:, 0] ** 1.5, rtol=1e-3)


def test_standard_input_needs_no_heavy_import():
    code = (
        "import sys; from sngp.tables import read_table; "
        "print(read_table('-').y.tolist(), {'pandas', 'pyarrow', 'python_calamine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], input=CLEAN, text=True) == "[-2.0, 4.75, 6.0] set()\n"


@quick
@given(
    arrays(float, st.tuples(st.integers(1, 3), st.integers(2, 4)), elements=st.floats(-1e300, 1e300)),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    st.booleans(),
)
def test_numbers_read_back_exactly(file, numbers, style, header):
    delimiter, mark = style
    rows = [list("abcd"[: numbers.shape[1]])] * header + [[f"{v:.17e}".replace(".", mark) for v in r] for r in numbers]
    assert values(read_table(file("\n".join(map(delimiter.join, rows))))) == numbers.tolist()


@settings(quick, max_examples=300)
@given(st.lists(st.sampled_from([*'12a,,;. \t"#\n\n\x1b\x9b\0', "1,2\n", "x,y\n"]), max_size=25).map("".join))
def test_any_text_gives_a_table_or_a_printable_refusal(file, text):
    try:
        table = read_table(file(text))
    except ValueError as error:
        messages = [str(error)]
    else:
        messages = table.notes
        assert np.isfinite(values(table)).all()
    assert all(message.isprintable() for message in messages)


def test_a_long_line_far_down_meets_the_limit(file, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 50)
    with pytest.raises(ValueError, match="50 bytes in a line"):
        read_table(file("x,y\n" + "1,2\n" * 500 + "1," + "2" * 60 + "\n1,2\n"))


@pytest.mark.parametrize(("encoding", "names"), [("cp1251", ["Масса", "Вес"]), ("cp932", ["時間", "温度"])])
def test_other_scripts_need_their_encoding(file, encoding, names):
    path = file(",".join(names) + "\n1,2\n", encoding)
    assert "if the names look wrong, give --encoding" in read_table(path).notes[0]
    for wrong in "utf-8", "klingon", "hex":
        with pytest.raises(ValueError, match="not text in the encoding"):
            read_table(path, encoding=wrong)
    table = read_table(path, encoding=encoding)
    assert [*table.names, table.target] == names


@pytest.mark.parametrize("rows", [2, 2000])
def test_true_and_false_are_one_and_zero(file, rows):
    table = read_table(file("x,true,y\n" + "1,TRUE,2\n3,false,4\n" * rows))
    assert (table.names, table.X[:, 1].tolist()) == (["x", "true"], [1, 0] * rows)


@pytest.mark.parametrize(("cell", "rows"), [("<0.1", 900), ("too low", 150)])
def test_a_column_that_starts_with_words_stays(file, cell, rows):
    table = read_table(file("x,dose,y\n" + "".join(f"{i},{cell if i < rows else i},1\n" for i in range(1000))))
    assert (table.names, table.report.unreadable.count, len(table.y)) == (["x", "dose"], rows, 1000 - rows)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"inputs": ["B,id"]}, (["b", "id"], "y")),
        ({"inputs": ["y", "a, mm"]}, (["y", "a, mm"], "b")),
        ({"ignore": ["y"]}, (["a, mm"], "b")),
        ({"ignore": ["b"], "include": {"id", "k"}}, (["id", "a, mm"], "y")),
        ({"sigma": "y"}, (["a, mm"], "b")),
    ],
)
def test_chosen_columns(file, options, expected):
    table = read_table(file('id,who,"a, mm",b,y\n1,Ann,2,3,4\n2,Bo,5,6,7\n'), **options)
    row = {"id": 1, "a, mm": 2, "b": 3, "y": 4}
    assert (table.names, table.target) == expected
    assert values(table)[0] == [row[name] for name in (*table.names, table.target)]


def test_an_ignored_column_costs_no_row(file):
    table = read_table(file("a\tb\ty\n1\t\t2\n3\t1,234\t4\n5\toops\t6\n"), ignore=["b"])
    assert (table.y.tolist(), table.notes) == ([2, 4, 6], [])


def test_too_many_numbers_are_refused_before_they_are_read(file, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 1999)
    monkeypatch.delattr("sngp.tables.body.Body.from_text")
    with pytest.raises(ValueError, match="limit of 1,999 numbers"):
        read_table(file("x,y\n" + "1,2\n" * 2000))


@pytest.mark.parametrize("cells", ["<0.1,<0.5", "ND,BDL", "-inf,inf"])
@pytest.mark.parametrize("row", [0, 1])
def test_a_row_beyond_the_range_is_no_header(file, cells, row):
    rows = ["b,1,2", "c,3,4"]
    rows.insert(row, f"a,{cells}")
    table = read_table(file("\n".join(["who,x,y", *rows])))
    assert (table.names, table.target, values(table)) == (["x"], "y", [[1, 2], [3, 4]])
    assert table.report.unreadable.count == 2


def test_thousands_that_only_another_column_shows_are_noted(file):
    assert "'1.234' for thousands" in read_table(file("x;y\n1.234;0,5\n")).notes[0]


def test_too_many_numbers_on_a_pipe_are_refused_before_they_are_held(monkeypatch):
    def write(pipe):
        with open(pipe, "wb") as file:
            file.writelines([b"x,y\n", *[b"1,2\n" * 1000] * 2001])

    monkeypatch.setattr(limits, "CELLS", 4_000_000)
    reading, writing = os.pipe()
    with open(reading) as stdin, ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr("sys.stdin", stdin)
        pool.submit(write, writing)
        tracemalloc.start()
        with pytest.raises(ValueError, match="limit of 4,000,000 numbers"):
            read_table("-")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 8 * limits.CELLS / 3


@pytest.mark.parametrize(
    ("header", "low", "high"),
    [
        ("name,2020,2021", 0, 1),
        ("name,2019,2020,2022", 1000, 3000),
        ("400,410,420,430", 100, 900),
        ("4000.3,3998.4,3996.1", 0, 1),
        ("1,2,5,dose", 20, 30),
    ],
)
def test_a_header_of_numbers(file, small_blocks, header, low, high):
    names = header.removeprefix("name,").split(",")
    numbers = np.random.default_rng(0).uniform(low, high, (400, len(names))).round(2)
    lines = [f"n{i}," * header.startswith("name") + ",".join(map(str, row)) for i, row in enumerate(numbers)]
    path = file("\n".join([header, *lines[:300], header, *lines[300:]]))
    table = read_table(path)
    assert ([*table.names, table.target], values(table)) == (names, numbers.tolist())
    assert "for the header, though it holds numbers" in table.notes[0]
    assert read_columns(path, table.names).X.tolist() == table.X.tolist()


@pytest.mark.parametrize("first", ["0,1,2", "1,2,3", "0,0,900", "1990,5,3", "100,250,300"])
def test_a_first_row_that_may_be_data_is_a_header_only_if_a_column_is_named_by_it(file, first):
    path, last = file(first + "\n0.5,1.5,2.6\n200,3.5,7\n3,700,4\n"), first.rpartition(",")[2]
    table = read_table(path)
    assert len(table.y) == 4 and "if line 1 is one, name its target with --target" in table.notes[0]
    assert read_table(path, last).y.tolist() == [2.6, 7, 4]


@pytest.mark.parametrize("row", [1, 350])
def test_a_whole_number_before_a_dash_is_named(file, small_blocks, row):
    rows = ["3,2.50-"] * 400
    rows[row] = "10-,1"
    table = read_table(file("age,y\n" + "\n".join(rows)))
    assert (table.X[row, 0], table.y[0]) == (-10, -2.5)
    assert table.report.doubtful.examples == [
        f"line {row + 2}, column 'age': '10-' is read as -10, but could be a range with no upper end"
    ]


def test_a_level_whose_rows_are_incomplete_is_none(file, small_blocks):
    table = read_table(file("x,site,y\n" + "1,b,2\n3,a,\n5, c,6\n7,NA,8\n9,c,0\n4,b,4\n" * 100))
    assert (table.names[1].levels, values(table)) == (("b", "c"), [[1, 0, 2], [5, 1, 6], [9, 1, 0], [4, 0, 4]] * 100)


def test_a_list_of_inputs_that_spells_the_header_does_not_join_the_columns(file):
    with pytest.raises(ValueError, match="a fit needs two columns of numbers"):
        read_table(file("a,b\n1.5,2.5\n"), inputs=["a,b"])
