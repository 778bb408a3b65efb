"""CPU time of reading a CSV of 500,000 rows of 13 numbers, against pandas.

python benchmarks/reading.py
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sngp.tables import read_table

ROWS, COLUMNS, REPEATS = 500_000, 13, 9


def files() -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each file's title and text, and the options that pandas needs for it."""
    numbers = np.random.default_rng(0).uniform(1, 1000, (ROWS, COLUMNS))

    def written(values: np.ndarray, digits: int = 6) -> list[str]:
        row = ",".join([f"%.{digits}g"] * values.shape[1])
        return [",".join(f"c{j}" for j in range(values.shape[1])), *(row % tuple(cells) for cells in values.tolist())]

    lines = written(numbers)
    yield "Commas", "\n".join(lines), {}
    yield (
        "Semicolons and decimal commas",
        "\n".join(lines).replace(",", ";").replace(".", ","),
        {"sep": ";", "decimal": ","},
    )
    yield "A column of text as well", "\n".join(f"site {i % 97},{line}" for i, line in enumerate(lines)), {}
    missing = (line if i % 50 != 49 else "NA," + line.partition(",")[2] for i, line in enumerate(lines))
    yield "`NA` in 2% of the rows", "\n".join(missing), {}
    empty = (line if i % 1000 != 999 else "," * (COLUMNS - 1) for i, line in enumerate(lines))
    yield "An empty row in every 1,000", "\n".join(empty), {}
    yield "The same numbers in 1,000 columns", "\n".join(written(numbers.reshape(-1, 1000))), {}
    yield "Windows line ends", "\r\n".join(lines) + "\r", {}
    yield "17 digits", "\n".join(written(numbers, 17)), {}


def seconds(read: Callable[[], object]) -> float:
    started = time.process_time()
    read()
    return time.process_time() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for title, text, options in files():
            path.write_text(text + "\n", newline="")
            readers = partial(read_table, path), partial(pd.read_csv, path, **options)
            ours, theirs = np.min([list(map(seconds, readers)) for _ in range(REPEATS)], axis=0)
            print(f"| {title} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
