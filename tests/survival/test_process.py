"""Fits in a process that lives long, has threads, or runs out of disk."""

import errno
import gc
import os
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import sngp

X = np.random.default_rng(0).uniform(1, 2, (40, 2))
Y = np.sin(3 * X[:, 0]) / X[:, 1] + np.random.default_rng(1).normal(0, 0.01, 40)


def test_threads_find_what_each_would_alone():
    def front(seed):
        options = [
            {"max_evals": 100_000},
            {"max_evals": 100_000, "n_jobs": 2},
            {"algorithm": sngp.SNGP(iterations=500)},
        ]
        return sngp.fit(X, Y, random_state=seed, **options[seed % 3]).front

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            together = list(pool.map(front, range(12)))
    finally:
        sys.setswitchinterval(interval)
    assert together == list(map(front, range(12)))


@contextmanager
def little_room():
    """The system ends every file at 100 bytes, as a full disk would at some point."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("kind", ["formula", "result", "tracker", "checkpoint"])
def test_a_save_that_runs_out_of_room_leaves_the_old_file(kind, tmp_path):
    path = tmp_path / "saved.json"

    def checkpoint(path):
        sngp.fit(X, Y, max_evals=5000, random_state=0, checkpoint=path)

    save = checkpoint if kind == "checkpoint" else sngp.load(Path(__file__).parents[1] / f"formats/{kind}-1.json").save
    save(path)
    before = path.read_bytes()
    with pytest.raises(OSError, match="saved.json") as raised, little_room():
        save(path)
    assert raised.value.errno == errno.EFBIG
    assert path.read_bytes() == before
    assert os.listdir(tmp_path) == ["saved.json"]


def test_memory_stays_level_over_a_thousand_fits():
    def fits(seeds):
        for seed in seeds:
            sngp.fit(X, Y, max_evals=2000, random_state=seed)
        gc.collect()
        return sys.getallocatedblocks(), tracemalloc.get_traced_memory()[0]

    blocks, _ = fits(range(300))  # by then the interpreter's own caches are nearly full
    assert fits(range(300, 900))[0] - blocks < 450  # less than an object a fit
    tracemalloc.start()  # it sees arrays too, but is slow
    try:
        _, traced = fits(range(900, 950))
        assert fits(range(950, 1000))[1] - traced < 50_000
    finally:
        tracemalloc.stop()
