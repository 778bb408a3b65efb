"""The largest input that is read."""

FILE_BYTES = 4_000_000_000
WORKBOOK_BYTES = 500_000_000  # unpacked
LINE_CHARACTERS = 1_000_000
COLUMNS = 10_000
CELLS = 200_000_000


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise ValueError(f"the limit of {limit:,} {what} is exceeded; read a smaller part of the table")
