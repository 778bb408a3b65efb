import datetime
import io
import os
import zipfile

import openpyxl
import pandas as pd
import pyarrow as arrow
import pytest
from pyarrow import parquet

from sngp.tables import limits, read_columns, read_table


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", 2024])
    sheet = book.create_sheet("Data")
    day = datetime.date(2024, 1, 2)
    for row in [[], ["Title"], ["day", "x", "y"], [day, 1.234, 2], [day, "0,5", 1e-20], [day, "#DIV/0!", 3]]:
        sheet.append([None, *row])
    book.create_sheet("Empty")
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_workbook(workbook):
    table = read_table(workbook)
    assert (table.names, table.X.tolist(), table.y.tolist()) == (["x"], [[1.234], [0.5]], [2, 1e-20])
    assert table.report.columns == {"day": "dates or times"}
    assert table.report.incomplete.examples == ["line 6 has no value for 'x'"]
    assert "'Data'" in table.notes[0]


def test_workbook_limit(workbook, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 100)
    with pytest.raises(ValueError, match="limit of 100 bytes"):
        read_table(workbook)


def test_parquet(tmp_path):
    columns = {"who": list("abc"), "x": [1, None, 3], "y": [0.1, 0.2, 0.3], "__index_level_0__": [4, 9, 2]}
    parquet.write_table(arrow.table(columns), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert (table.names, table.X.tolist(), table.y.tolist()) == (["x"], [[1], [3]], [0.1, 0.3])
    assert (list(table.report.columns), table.report.incomplete.count) == (["x0", "who"], 1)


@pytest.mark.parametrize(
    "index", [pd.Index([7, 3, 5]), pd.Index([0.5, 0.7, 2], name="t"), pd.RangeIndex(2, 8, 2, name="t")]
)
def test_pandas_parquet_gives_the_result_of_its_csv(tmp_path, index):
    frame = pd.DataFrame({"on": [True, False, True], "who": list("abc"), "y": [0.1, 0.2, 0.4]}, index)
    frame.to_parquet(tmp_path / "a")
    frame.to_csv(tmp_path / "b")
    a, b = ((t.names, t.X.tolist(), t.target, t.y.tolist()) for t in map(read_table, tmp_path.iterdir()))
    assert a == b and a[2] == "y"


def test_parquet_is_refused_by_its_metadata_and_its_text_is_read_only_if_asked(tmp_path, monkeypatch):
    parquet.write_table(arrow.table({"x": range(500), "y": range(500), "s": ["a" * 100] * 500}), tmp_path / "t")
    monkeypatch.setattr(limits, "TEXT_BYTES", 10_000)
    assert len(read_table(tmp_path / "t").y) == 500
    with pytest.raises(ValueError, match="10,000 bytes of text"):
        read_columns(tmp_path / "t", ["x"], text=True)
    monkeypatch.setattr(limits, "CELLS", 999)
    monkeypatch.delattr(parquet.ParquetFile, "iter_batches")
    with pytest.raises(ValueError, match="999 numbers"):
        read_table(tmp_path / "t")


def test_a_named_sheet(workbook, file):
    with pytest.raises(ValueError, match="no rows of numbers"):
        read_table(workbook, sheet="empty")
    with pytest.raises(ValueError, match="no sheet 'Dat'; the sheets are 'Sheet', 'Data', 'Empty'"):
        read_table(workbook, sheet="Dat")
    with pytest.raises(ValueError, match="sheet is for a workbook"):
        read_table(file("x,y\n1,2\n"), sheet="Data")
    assert read_table(workbook, sheet="Data", inputs=["day"]).X.tolist() == [[0]] * 3


@pytest.mark.parametrize("left", [0, 2])
def test_a_hidden_column_is_used_only_by_name(tmp_path, left):
    book = openpyxl.Workbook()
    for row in ["x", "y", "check"], [1, 2, 3], [4, 5, 6]:
        book.active.append([None] * left + row)
    book.active.column_dimensions["CDE"[left]].hidden = True
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert (table.names, table.target, table.report.columns) == (["x"], "y", {"check": "hidden in the workbook"})
    assert read_table(tmp_path / "t.xlsx", "check").y.tolist() == [3, 6]


def test_a_stray_cell_is_refused_before_the_sheet_is_filled(workbook):
    book = openpyxl.load_workbook(workbook)
    book["Sheet"]["K1048576"] = "note"
    book["Data"]["ZZ1048576"].number_format = "0.0"  # which holds nothing
    book.save(workbook)
    with pytest.raises(ValueError, match="10,000,000 cells from the first to the last in sheet 'Sheet'"):
        read_table(workbook)
    assert read_table(workbook, sheet="Data").target == "y"


def test_a_shared_string_counts_each_time_it_is_used(workbook, file, monkeypatch):
    rows = "".join(f'<row r="{i}"><c r="A{i}" t="s"><v>0</v></c></row>' for i in range(1, 101))
    parts = {"xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>"}
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>{'a' * 1000}</t></si></sst>"
    with zipfile.ZipFile(workbook) as old, zipfile.ZipFile(content := io.BytesIO(), "w") as new:
        for name in {*old.namelist(), *parts}:
            new.writestr(name, parts.get(name) or old.read(name))
    monkeypatch.setattr(limits, "TEXT_BYTES", 99_000)
    with pytest.raises(ValueError, match="99,000 bytes of text in sheet"):
        read_table(file(content.getvalue()))


def test_a_pipe_that_claims_to_be_seekable_as_on_windows(workbook, monkeypatch):
    class Pipe(io.FileIO):
        def seekable(self):
            return True

    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        pipe.write(workbook.read_bytes())
    monkeypatch.setattr("sngp.tables.sources.open", lambda *_, **__: io.BufferedReader(Pipe(reading)), raising=False)
    assert read_table("pipe").target == "y"
