"""The rows of a workbook's sheet. Its size is checked first, since calamine aborts when it runs out of memory."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO
from xml.etree import ElementTree

import numpy as np
import python_calamine as calamine

from . import limits
from .cells import is_ambiguous, is_number
from .columns import place_of
from .report import Report, quote
from .text import HEAD_LINES, Row

_PART_BYTES = 1 << 22


def read_sheet(file: IO[bytes], name: str | None, report: Report) -> tuple[Iterator[Row], set[int]]:
    """The rows and the hidden columns. By default, of the visible sheet with the most numbers near its top."""

    def read(name: str) -> tuple[Iterator[Row], set[int]]:
        hidden = _inspect(archive, name) if archive and "xl/workbook.xml" in archive.namelist() else set()
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = enumerate(sheet.iter_rows() if sheet.height else (), 1)
        left = sheet.start[1] if sheet.start else 0
        return (Row(line, list(map(_written, values))) for line, values in rows), {j - left for j in hidden}

    def numbers(name: str) -> int:
        return sum(is_number(cell) for row in islice(read(name)[0], HEAD_LINES) for cell in row.cells)

    try:
        archive = zipfile.ZipFile(file) if zipfile.is_zipfile(file) else None
        unpacked = sum(member.file_size for member in archive.infolist()) if archive else 0
        limits.check(unpacked, limits.WORKBOOK_BYTES, "bytes in an unpacked workbook")
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        if name is not None:
            return read(book.sheet_names[place_of(name, book.sheet_names, kind="sheet")])
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        name = max(names, key=numbers) if len(names) > 1 else (names or book.sheet_names)[0]
        report.remarks += [f"Read sheet {quote(name)}, which has the most numbers"] * (len(names) > 1)
        return read(name)
    except (calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"cannot read the workbook ({quote(str(error))}); save just the table again") from error


def _written(value: object) -> str:
    """A cell as text. A number that could be taken for thousands gets an exponent."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else repr(value) + "e0" * is_ambiguous(repr(value))
    return str(value).strip()


def _inspect(archive: zipfile.ZipFile, name: str) -> set[int]:
    """Refuse a sheet of an XLSX file that is too large. Returns its hidden columns."""

    def elements(member: str, tag: str) -> Iterator[dict[str, str]]:
        for element in ElementTree.fromstring(archive.read(member)).iterfind(f".//{{*}}{tag}"):
            yield {key.rpartition("}")[2]: value for key, value in element.items()}

    def parts(member: str, end: bytes) -> Iterator[bytes]:
        with archive.open(member) as file:
            rest = b""
            while part := file.read(_PART_BYTES):
                whole, _, rest = (rest + part).rpartition(end)
                yield whole + end

    targets = {link["Id"]: link["Target"] for link in elements("xl/_rels/workbook.xml.rels", "Relationship")}
    target = {sheet["name"]: targets[sheet["id"]] for sheet in elements("xl/workbook.xml", "sheet")}[name]
    shared = [part for member in archive.namelist() if "sharedStrings" in member for part in parts(member, b"si>")]
    lengths = np.array([len(item) for item in re.split(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>", b"".join(shared))])
    hidden, columns, rows, text = set[int](), set[bytes](), [], 0
    for part in parts(target[1:] if target.startswith("/") else f"xl/{target}", b"row>"):
        for column in re.findall(rb'<(?:\w+:)?col [^>]*hidden="(?:1|true)"[^>]*>', part):
            ends = {key: min(int(end), limits.COLUMNS) for key, end in re.findall(rb'(min|max)="(\d+)"', column)}
            hidden.update(range(ends[b"min"] - 1, ends[b"max"]))
        filled = re.findall(rb' r="([A-Z]+)(\d+)"[^>]*(?<!/)>', part)
        columns.update(letters for letters, _ in filled)
        rows += [int(row) for _, row in filled[:1] + filled[-1:]]
        text += lengths.take(list(map(int, re.findall(rb' t="s"[^>]*>\s*<[\w:]+>(\d{1,9})', part))), mode="clip").sum()
        places = [sum((code - ord("@")) * 26**i for i, code in enumerate(reversed(column))) for column in columns]
        span = (np.ptp(rows) + 1) * (np.ptp(places) + 1) if rows else 0
        limits.check(span, limits.WORKBOOK_CELLS, f"cells from the first to the last in sheet {quote(name)}")
        limits.check(text, limits.TEXT_BYTES, f"bytes of text in sheet {quote(name)}")
    return hidden
