"""Read a user's file into numeric columns.

`sources` opens the file, `layout` finds the table in its first rows, `body` turns the rest into blocks of numbers,
`totals` finds those that are no data, `reader` gives the columns as numbers, `columns` picks among them and `reading`
joins the steps.
"""

from .reading import Columns, Stream, Table, read_columns, read_table, stream_rows
from .report import Report, Tally

__all__ = ["Columns", "Report", "Stream", "Table", "Tally", "read_columns", "read_table", "stream_rows"]
