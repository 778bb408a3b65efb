"""Budgets, workers, interruptions and large tables."""

import _thread
import pickle
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import sngp
from sngp.inference.dataset import Dataset
from sngp.search import hybrid
from sngp.search.rules import Rules


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(3)
    X = rng.uniform(1, 4, (300, 4))
    return X, np.sin(X[:, 0] * X[:, 1]) + X[:, 2] / X[:, 3] + 0.3 * rng.normal(size=300)


def fit(table, **options):
    return sngp.fit(*table, **{"random_state": 0, "max_evals": 600_000} | options)


def test_an_exact_fit_ends_the_search(table):
    X, _ = table
    result = sngp.fit(X, X[:, 0] + X[:, 1], max_time=60)
    assert result.stop_reason == "exact" and result.evaluations < 1_000_000


def test_the_work_budget_is_kept(table):
    result = fit(table)
    assert result.stop_reason == "budget" and 600_000 <= result.evaluations < 700_000


def test_a_time_limit_stops_it(table):
    assert sngp.fit(*table, max_time=0.05).stop_reason == "max_time"


def test_any_number_of_threads_gives_the_same_front(table):
    state = np.random.get_state()[1].copy()
    one, two, four = (fit(table, n_jobs=n_jobs) for n_jobs in (1, 2, 4))
    assert one.front == two.front == four.front
    assert one.history == two.history == four.history != fit(table, random_state=1).history
    assert (np.random.get_state()[1] == state).all()


def test_a_pickled_search_goes_on_as_it_would_have(table):
    search = hybrid.start(Dataset(*table), 0, Rules.of())
    for _ in range(5):
        search.advance()
    twin = pickle.loads(pickle.dumps(search))
    for _ in range(5):
        search.advance()
        twin.advance()
    assert [kept[:3] for kept in twin.ranked()] == [kept[:3] for kept in search.ranked()]


def test_a_cluster_that_loses_a_worker_gives_the_same_front(table):
    joblib, distributed = pytest.importorskip("joblib"), pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(processes=True, **options) as cluster, distributed.Client(cluster):
        victim, calls = cluster.workers[0].process.process, []

        def kill_one(progress):
            calls.append(progress)
            if len(calls) == 2:
                victim.kill()

        with joblib.parallel_config(backend="dask"):
            result = fit(table, n_jobs=-1, max_evals=300_000, callback=kill_one)
    assert len(calls) > 2
    assert result.front == fit(table, max_evals=300_000).front


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_leaves_a_usable_result(n_jobs, table):
    timer = threading.Timer(0.05, _thread.interrupt_main)
    result = fit(table, max_evals=10**10, n_jobs=n_jobs, callback=lambda _: None if timer.ident else timer.start())
    assert result.stop_reason == "interrupted" and result.r2 > 0.2
    assert fit(table).stop_reason == "budget"


def test_a_callback_sees_progress_and_can_stop(table):
    seen = []
    result = fit(table, max_evals=10**10, callback=lambda progress: seen.append(progress) or len(seen) == 2)
    assert result.stop_reason == "callback" and seen[0].evaluations < seen[1].evaluations
    assert seen[1].loss == pytest.approx(np.mean((seen[1].formula(table[0]) - table[1]) ** 2))


def test_a_warm_start_spends_its_own_budget_on_the_new_rows(table):
    X, y = table
    first = fit(table, max_evals=2_000_000)
    second = fit((X, 3 * y), warm_start=first, max_evals=20_000)
    assert second.evaluations >= 20_000
    assert second.loss == pytest.approx(np.mean((second.predict(X) - 3 * y) ** 2))
    assert second.r2 > first.r2 - 0.005


def test_a_warm_start_refits_simple_numbers_too(table):
    X, _ = table
    first = sngp.fit(X, X[:, 0] + X[:, 1] / X[:, 2], random_state=0)
    second = sngp.fit(X, 3.3 * X[:, 0] - 1.7 * X[:, 1] / X[:, 2], warm_start=first, max_evals=1)
    assert (str(first.formula), str(second.formula)) == ("x0 + x1/x2", "3.3*x0 - 1.7*x1/x2")


def test_a_process_killed_while_it_saves_leaves_the_last_checkpoint(table, tmp_path):
    path = tmp_path / "run.json"
    first = fit(table, checkpoint=path)
    (tmp_path / "table.pickle").write_bytes(pickle.dumps(table))
    script = (
        "import os, pickle, sys, sngp; os.fsync = lambda _: os._exit(9);"
        "sngp.fit(*pickle.load(open(sys.argv[1], 'rb')), checkpoint=sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "table.pickle", path]).returncode == 9
    assert sngp.load(path).front == first.front
    resumed = fit(table, checkpoint=path, max_evals=10_000)
    assert resumed.loss <= first.loss * (1 + 1e-6)


def test_an_empty_file_starts_a_checkpoint(table, tmp_path):
    (path := tmp_path / "run.json").touch()
    assert fit(table, checkpoint=path).front == sngp.load(path).front


def test_a_pickled_result_predicts_the_same_in_a_new_process(table):
    result = fit(table)
    script = "import pickle, sys; r, X = pickle.load(sys.stdin.buffer); sys.stdout.buffer.write(r.predict(X))"
    run = subprocess.run([sys.executable, "-c", script], input=pickle.dumps((result, table[0])), capture_output=True)
    assert run.stdout == result.predict(table[0]).tobytes()


def test_a_fit_writes_nothing(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit(table)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_mapped_table_is_fitted_whole_and_not_copied(dtype, tmp_path, rng):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", dtype, (1_000_000, 10))
    X[:] = rng.random(X.shape, np.float32)
    y = 2.371 * X[:, 0].astype(float) + 11.317 + 0.5 * rng.normal(size=len(X))
    tracemalloc.start()
    result = sngp.fit(X, y, max_evals=300_000, max_size=5, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 35e6
    np.testing.assert_allclose(result.formula.constants, np.polyfit(X[:, 0].astype(float), y, 1), rtol=1e-5)
    assert result.loss == pytest.approx(np.mean((result.predict(X) - y) ** 2), rel=1e-9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"y": X[:, 0]}, "another target"),
        (lambda X, y: {"X": X[:50], "y": y[:50]}, "other rows"),
        (lambda X, y: {"max_size": 10}, "max_size must be at least 80"),
        (lambda X, y: {"operators": "+ -"}, "operators must include the checkpoint's 'mul'"),
    ],
)
def test_a_checkpoint_is_not_overwritten_by_another_search(table, tmp_path, change, message):
    (X, y), path = table, tmp_path / "run.json"
    sngp.fit(X[:100], y[:100], max_evals=10_000, checkpoint=path)
    saved = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        sngp.fit(**{"X": X, "y": y} | change(X, y), max_evals=10_000, checkpoint=path)
    assert path.read_bytes() == saved
    assert sngp.fit(X, y, max_evals=10_000, max_size=90, checkpoint=path).rows == len(y)


def test_a_very_wide_table_takes_less_than_three_times_its_memory():
    X = np.random.default_rng(0).uniform(1, 3, (200, 30_000))
    tracemalloc.start()
    result = sngp.fit(X, X[:, 20_000] ** 1.7 + 0.01 * np.sin(1e3 * X[:, 0]), max_evals=100_000, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "x20000" in result.formula.variables and peak < 3 * X.nbytes
