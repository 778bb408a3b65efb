import gc
import os
import subprocess
import sys
import threading
import time

import joblib
import pytest

from sngp.workers import job_count, workers


@pytest.mark.parametrize(("n_jobs", "inline"), [(None, True), (1, True), (3, False)])
def test_results_come_in_order(n_jobs, inline):
    with workers(n_jobs) as spread:
        assert list(spread(pow, range(50), [2] * 50)) == [i**2 for i in range(50)]
        assert (set(spread(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}) == inline
        with pytest.raises(ZeroDivisionError):
            list(spread(divmod, [1], [0]))


def test_unordered_results_do_not_wait_for_a_slow_call():
    release = threading.Event()
    with workers(2, ordered=False) as spread:
        results = spread(lambda slow: release.wait(10) if slow else "quick", [True, False])
        assert next(results) == "quick"
        release.set()
        assert list(results) == [True]


def test_a_chosen_backend_takes_the_calls():
    with joblib.parallel_config(backend="sequential"), workers(4) as spread:
        assert set(spread(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}


def test_joblib_is_not_imported_unasked():
    code = "import sys, sngp.workers as w\nwith w.workers(2) as m: print(*m(abs, [-1]), 'joblib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 False\n"


def test_job_count():
    assert 1 <= job_count(-2) <= job_count(-1) <= os.cpu_count()
    for wrong in (0, 1.5, "2"):
        with pytest.raises(ValueError, match="n_jobs"):
            job_count(wrong)


def test_all_cores_are_those_that_joblib_finds_within_a_quota(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert job_count(-1) == 1


def test_none_follows_joblibs_configuration():
    with joblib.parallel_config(n_jobs=3):
        assert (job_count(None), job_count(2)) == (3, 2)


def test_dropped_calls_give_no_warning(recwarn):
    with joblib.parallel_config(backend="threading"), workers(2) as spread:
        next(spread(time.sleep, [0.01] * 50))
    del spread
    gc.collect()
    assert not recwarn


@pytest.mark.skipif(sys.platform != "linux", reason="cgroups")
@pytest.mark.parametrize(("quota", "asked"), [("max 100000", False), ("-1", False), ("50000 100000", True)])
def test_joblib_is_imported_only_under_a_quota(tmp_path, monkeypatch, quota, asked):
    (tmp_path / "quota").write_text(quota)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    code = (
        "import pathlib, sys; from sngp import workers; workers._QUOTAS = [pathlib.Path(sys.argv[1])]; "
        "workers.job_count(-1); print('joblib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "quota"], text=True) == f"{asked}\n"
