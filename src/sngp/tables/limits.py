"""The largest input that is read."""

FILE_BYTES = 4_000_000_000
WORKBOOK_BYTES = 500_000_000  # unpacked
WORKBOOK_CELLS = 10_000_000  # from the first to the last, since the reader stores the empty ones too
TEXT_BYTES = 200_000_000  # a workbook or a Parquet file stores a repeated text once, and the reader each time
LINE_BYTES = 1_000_000
COLUMNS = 10_000
CELLS = 200_000_000


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise ValueError(f"the limit of {limit:,} {what} is exceeded; read a smaller part of the table")
