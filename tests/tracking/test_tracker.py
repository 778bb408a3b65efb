import copy
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sngp
from sngp.tracking import Trace, Tracker

pytestmark = pytest.mark.filterwarnings("error")
ROOT = Path(__file__).parents[2]
A, B = "0.37*a*b**2/c", "4.6*c + 1.3*a"


def test_rows_dicts_and_frames_are_all_the_same_batch(source):
    trackers = [copy.deepcopy(source.tracker) for _ in range(4)]
    for X, y in (source.batch(B, 20) for _ in range(3)):
        frame = pd.DataFrame(X, columns=["a", "b", "c"])[["c", "a", "b"]]
        trackers[0].update(X, y)
        trackers[1].update(frame, y)
        for row, record, target in zip(X, frame.to_dict("records"), y, strict=True):
            trackers[2].update(row, target)
            trackers[3].update(record, target)
    assert all(tracker.to_dict() == trackers[0].to_dict() for tracker in trackers)
    for row in (X[0], frame[:1], frame.to_dict("records")[0]):
        assert trackers[0].predict(row) == trackers[0].predict(X)[:1]


def test_before_the_first_batch():
    tracker = Tracker()
    with pytest.raises(ValueError, match="no formula yet"):
        tracker.predict([[1.0]])
    assert Tracker.from_dict(tracker.to_dict()).rows == 0
    assert tracker.update([1, 2, 3], [5, 7, 100]) is None
    assert (tracker.predict([9]), tracker.names, tracker.rows, tracker.noise) == (7, ("x0",), 3, None)


def test_the_callers_arrays_are_not_kept(source):
    X, y = source.batch(A)
    source.tracker.update(X, y)
    before = source.tracker.to_dict()
    X[:] = y[:] = 0
    assert source.tracker.to_dict() == before


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2, np.nan]], [1], "NaN"),
        ([[1, 2, 3]], [np.inf], "infinity"),
        ([[1, 2]], [1], "2 columns, but the tracker has 3"),
        ([[1, 2, 3]], [1, 2], "one number for each"),
        (np.empty((0, 3)), [], "empty"),
        ({"a": 1, "b": 2}, 1, "no column 'c'"),
        ([1, 2, "three"], 1, "real numbers"),
        ([1, 2, 3], 1e200, "too large"),
    ],
)
def test_refused_rows_leave_the_state_untouched(source, X, y, message):
    source.feed(A)
    before = source.tracker.to_dict()
    with pytest.raises(ValueError, match=message):
        source.tracker.update(X, y)
    assert source.tracker.to_dict() == before


@pytest.mark.parametrize("where", ["sngp.search.state.Search.advance", "sngp.tracking.seeking.refine"])
def test_an_interrupt_is_raised_and_leaves_the_state_untouched(source, monkeypatch, where):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    source.feed(A)
    before = source.tracker.to_dict()
    monkeypatch.setattr(where, interrupt)
    with pytest.raises(KeyboardInterrupt):
        source.feed(B)
    assert source.tracker.to_dict() == before


@pytest.mark.parametrize("options", [{"max_evals": 0}, {"max_time": -1}, {"max_size": 999}, {"operators": "frob"}])
def test_bad_options(options):
    with pytest.raises(ValueError, match=r"must be|frob"):
        Tracker(**options)


def test_a_budget_of_time(source):
    source.tracker = Tracker(max_time=0.02)
    assert source.feed(A, A)[0] == "first"
    assert np.isfinite(source.tracker.error)


@pytest.mark.parametrize("law", ["0*a", "7 + 0*a", "3.7e-100*a", "3.7e100*a"])
def test_extreme_targets(source, law):
    assert source.feed(*[law] * 4, noise=0) == ["first"]
    X, y = source.batch(law, noise=0)
    np.testing.assert_allclose(source.tracker.predict(X), y, rtol=1e-6)


def test_a_saved_tracker_resumes_exactly(source, tmp_path):
    twin = pickle.loads(pickle.dumps(source.tracker))
    for t, law in enumerate([A] * 6 + [B] * 6 + [A] * 4):
        X, y = source.batch(law, 7 if t % 4 == 0 else 50)
        assert source.tracker.update(X, 1.01**t * y) == twin.update(X, 1.01**t * y)
        twin.save(tmp_path / "tracker.json")
        twin = sngp.load(tmp_path / "tracker.json")
    assert twin.to_dict() == source.tracker.to_dict()
    assert pickle.loads(pickle.dumps(twin)).to_dict() == twin.to_dict()


def test_the_first_format_still_loads(source):
    source.tracker = Tracker.load(ROOT / "tests" / "formats" / "tracker-1.json")
    assert source.miss(B) < 1
    assert source.feed(B, A) == ["return"]


@pytest.mark.parametrize("junk", [None, "text", [[1]], -1])
def test_a_damaged_file_is_refused_or_works(source, junk):
    payload = Tracker.load(ROOT / "tests" / "formats" / "tracker-1.json").to_dict()
    refused = 0
    for key in payload["state"]:
        try:
            tracker = Tracker.from_dict(payload | {"state": payload["state"] | {key: junk}})
        except ValueError as error:
            refused += "damaged" in str(error)
        else:
            tracker.update(*source.batch(B))
    assert refused >= len(payload["state"]) - 2


def test_own_operators_cannot_be_saved():
    with pytest.raises(ValueError, match="use pickle"):
        Tracker(operators=["+", sngp.Operator("soft", 1, function=np.tanh)]).to_dict()


def test_a_trace_is_thinned(source, monkeypatch):
    monkeypatch.setattr("sngp.tracking.trace._POINTS", 8)
    trace = Trace()
    with pytest.raises(ValueError, match="nothing to plot"):
        trace.plot()
    for _ in range(20):
        source.feed("a")
        trace.record(source.tracker)
    assert [point.row for point in trace.points] == [50, 250, 450, 650, 850]


def test_the_documented_example():
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "tracking.md").read_text(), re.DOTALL)[1], names)
    assert [change.row for change in names["tracker"].changes if change.kind == "new"] == [800]
    assert names["tracker"].predict([2, 3]) == pytest.approx(4.6 * 2 / 3, rel=0.01)


def test_an_own_operator_cannot_pose_as_a_built_in_one():
    with pytest.raises(ValueError, match="'exp' is built in"):
        Tracker(operators=["+", sngp.Operator.of(np.tanh, "exp")])
