import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest

from sngp.tables import stream_rows


def test_rows_come_while_the_pipe_is_open(monkeypatch):
    reading, writing = os.pipe()
    notes = []
    with open(reading) as stdin, ThreadPoolExecutor(1) as pool, open(writing, "w", buffering=1) as pipe:
        monkeypatch.setattr("sys.stdin", stdin)
        pipe.write("Logger 7\nt;y\n" + "".join(f"{i};{i},5\n" for i in range(5)))
        stream = pool.submit(stream_rows, "-", None, notes.append).result(5)

        def take(count):
            return [(*x, y) for x, y in pool.submit(list, islice(stream, count)).result(5)]

        assert (stream.names, stream.target) == (["t"], "y")
        assert take(5) == [(i, i + 0.5) for i in range(5)]
        pipe.write("5;ERR\n\n6;6,5\n")
        assert take(1) == [(6, 6.5)]
        assert notes == ["Left out a row: line 8 has no value for 'y'"]
        pipe.close()
        assert take(1) == []
    assert "'ERR' is not a number" in stream.notes[-1]


def test_memory_does_not_grow_with_the_rows(file, small_blocks):
    def peak(pairs):
        stream = stream_rows(file("x,y\n" + "1,2\nbad,3\n1,2\n" * pairs))
        tracemalloc.start()
        count = sum(1 for _ in stream)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (count, stream.report.incomplete.count) == (2 * pairs, pairs)
        return size

    assert peak(3000) < peak(600) + 100_000


@pytest.mark.parametrize("form", ["2024-01-1{}", "2024-01-31T12:0{}:00", "12:0{}", "1{} Jan 2024"])
def test_a_date_and_one_number_start_an_open_pipe(monkeypatch, form):
    reading, writing = os.pipe()
    with open(reading) as stdin, ThreadPoolExecutor(1) as pool, open(writing, "w", buffering=1) as pipe:
        monkeypatch.setattr("sys.stdin", stdin)
        pipe.write("t,y\n" + "".join(f"{form.format(i)},{i}\n" for i in range(5)))
        rows = pool.submit(lambda: [(*x, y) for x, y in islice(stream_rows("-"), 5)]).result(5)
    assert [y for _, y in rows] == list(range(5)) and (np.diff(rows, axis=0) > 0).all()
