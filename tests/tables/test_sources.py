import datetime
import sys

import pytest

from sngp.tables import limits, read_table


@pytest.fixture
def workbook(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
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
    assert table.report.incomplete.examples == ["line 6 has no number for 'x'"]
    assert "'Data'" in table.notes[0]


def test_workbook_limit(workbook, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 100)
    with pytest.raises(ValueError, match="limit of 100 bytes"):
        read_table(workbook)


def test_parquet(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {"who": list("abc"), "x": [1, None, 3], "y": [0.1, 0.2, 0.3], "__index_level_0__": [4, 9, 2]}
    parquet.write_table(arrow.table(columns), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert (table.names, table.X.tolist(), table.y.tolist()) == (["x"], [[1], [3]], [0.1, 0.3])
    assert (list(table.report.columns), table.report.incomplete.count) == (["who", "__index_level_0__"], 1)


def test_parquet_names_its_extra(file, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[parquet\]"'):
        read_table(file(b"PAR1\x15"))
