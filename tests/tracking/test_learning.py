import runpy
from pathlib import Path

import numpy as np
import pytest

from sngp.tracking import learning

pytestmark = pytest.mark.filterwarnings("error")
A, B = "0.37*a*b**2/c", "4.6*c + 1.3*a"


@pytest.fixture
def settled(source):
    assert source.feed(*[A] * 14)[0] == "first"
    return source


def test_a_still_law_makes_no_change(settled):
    assert settled.feed(*[A] * 40) == []
    assert settled.miss(A) < 0.2
    assert not settled.tracker.drifting


@pytest.mark.parametrize("noise", [0.01, 0])
def test_steady_drift_is_forecast(source, noise):
    laws = [f"{4.6 * 1.01**t}*c + {1.3 * 0.99**t}*a" for t in range(31)]
    source.feed(*laws[:8], noise=noise)
    assert source.feed(*laws[8:-1], noise=noise) == []
    assert source.tracker.drifting
    assert source.miss(laws[-1]) < 0.3  # the last batch's own law misses by 0.6


def test_a_fixed_number_that_begins_to_drift_is_freed(source):
    source.feed(*["a*b + 2*c"] * 14)
    assert source.tracker.formula.constants == ()
    laws = [f"{1.01**t}*a*b + 2*c" for t in range(15)]
    assert source.feed(*laws[:-1]) == ["refined"]
    assert source.miss(laws[-1]) < 0.4


def test_a_jump_keeps_the_form(settled):
    assert settled.feed("0.47*a*b**2/c") == ["jump"]
    assert settled.tracker.formula.constants == pytest.approx([0.47], rel=0.01)


def test_a_new_law_is_found_and_an_earlier_one_recognised(settled, monkeypatch):
    before = settled.tracker.formula
    assert settled.feed(B) == ["new"]
    assert settled.tracker.changes[-1] == (750, "new", before, settled.tracker.formula)
    settled.feed(B, B, B)
    assert settled.miss(B) < 0.5
    monkeypatch.delattr("sngp.search.hybrid.start")  # no search is needed from here on
    assert settled.feed(A, A, A, B) == ["return", "return"]
    assert settled.miss(B) < 0.5


@pytest.mark.parametrize("old_rows", [25, 41])
def test_a_change_within_a_batch(settled, old_rows):
    (X, y), (X2, y2) = settled.batch(A, old_rows), settled.batch(B, 50 - old_rows)
    settled.tracker.update(np.vstack([X, X2]), np.append(y, y2))
    settled.feed(B, B)
    assert [change.kind for change in settled.tracker.changes].count("new") == 1
    assert settled.miss(B) < 0.5


@pytest.mark.parametrize("rows", [slice(7, 8), slice(-9, None), slice(None)])
def test_outliers_make_no_change_and_hide_none(settled, rows):
    X, y = settled.batch(A)
    y[rows] = settled.rng.normal(0, 1e6, len(y[rows]))
    assert settled.tracker.update(X, y) is None
    assert settled.feed(A, A) == []
    assert settled.miss(A) < 0.3
    assert settled.feed(B) == ["new"]


def test_more_noise_makes_no_change(settled):
    assert settled.feed(*[A] * 18, noise=0.1) == []
    assert settled.tracker.noise > 0.5


def test_a_new_range_makes_no_change(settled):
    assert settled.feed(*[A] * 6, low=20, high=50) == []
    assert settled.miss(A, low=20, high=50) < 0.3


@pytest.mark.filterwarnings("ignore:the formula is NaN")
def test_a_form_that_fails_in_a_new_range_is_refined(source):
    law = "b*sqrt(abs(a))"
    source.feed(*[law] * 14)
    assert set(source.feed(*[law] * 4, low=-5)) == {"refined"}
    assert source.miss(law, low=-5) < 0.5


def test_a_new_law_in_a_new_range_is_found_late(settled):
    assert "new" in settled.feed(*[B] * 5, low=6, high=9)
    assert settled.miss(B, low=6, high=9) < 1


def test_memory_is_bounded(source, monkeypatch):
    monkeypatch.setattr(learning, "HISTORY", 3)
    monkeypatch.setattr(learning, "LIBRARY", 2)
    for law in ("a", "b", "c", "a*b"):
        source.feed(*[law] * 3)
    source.feed(*["b*c"] * 20, rows=1000)
    state = source.tracker.to_dict()["state"]
    assert (len(state["changes"]), len(state["library"])) == (3, 2)
    assert np.shape(state["batches"]) == (16, 200, 4)


def test_the_pendulum(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.argv", ["pendulum.py", str(tmp_path / "course.png")])
    tracker = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "pendulum.py"))["tracker"]
    changes = [(change.row, change.kind) for change in tracker.changes if change.kind != "refined"]
    assert changes == [(50, "first"), (3050, "new"), (4550, "return")]
    assert sorted(np.abs(tracker.formula.constants)) == pytest.approx([0.42, 7.3], rel=0.03)
    assert (tmp_path / "course.png").read_bytes().startswith(b"\x89PNG")


def test_a_logger_that_repeats_a_row_leaves_the_law(settled):
    X, y = settled.batch(A, rows=1)
    for _ in range(30):
        assert settled.tracker.update(X.repeat(50, axis=0), y.repeat(50)) is None
    assert settled.miss(A) < 0.5
