"""Read a user's file into numeric columns.

`sources` opens the file, `layout` finds the table in its first rows, `body` and `bulk` turn the rest into blocks of
numbers, `columns` picks among the columns and `reading` joins the steps. What is left out goes into a `Report`.
"""

from .reading import Columns, Stream, Table, read_columns, read_table, stream_rows
from .report import Report, Tally

__all__ = ["Columns", "Report", "Stream", "Table", "Tally", "read_columns", "read_table", "stream_rows"]
