import json

import numpy as np
import pandas as pd
import pytest

import sngp
from sngp.cli import main

A, B = "0.37*a*b**2/c", "4.6*c + 1.3*a"


@pytest.fixture
def table(source, tmp_path):
    def write(name, *laws, rows=50):
        values = np.vstack([np.column_stack(source.batch(law, rows)) for law in laws])
        np.savetxt(tmp_path / name, values, delimiter=",", header="a,b,c,y", comments="")
        return str(tmp_path / name)

    return write


def test_the_command_prints_changes_plots_and_resumes(table, tmp_path, capsys):
    saved, plot = str(tmp_path / "tracker.json"), tmp_path / "course.svg"
    first = table("first.csv", *[A] * 4, *[B] * 4)
    assert main(["track", first, "--seed", "0", "--checkpoint", saved, "--plot", str(plot)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("row 50: first law: ") and lines[-1].startswith("row 400: at the end: ")
    assert any(line.startswith("row 250: new law: ") for line in lines)
    assert "new law" in plot.read_text()

    assert main(["track", table("second.csv", A), "--checkpoint", saved, "--json"]) == 0
    records = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [(record["row"], record["kind"]) for record in records] == [(450, "return"), (450, "end")]
    assert main(["export", saved]) == 0
    assert capsys.readouterr().out.strip() == records[-1]["formula"]


def test_standard_input_with_a_bad_row(table, capsys, monkeypatch):
    with open(table("t.csv", A), "a+") as file:
        file.write("1,2,3,ERR\n")
        file.seek(0)
        monkeypatch.setattr("sys.stdin", file)
        assert main(["track", "-"]) == 0
    printed = capsys.readouterr()
    assert "row 50: first law" in printed.out and "Left out a row: line 52" in printed.err


def test_ctrl_c_saves_and_prints_the_last_formula(table, tmp_path, capsys, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr("sngp.tracking.Trace.record", interrupt)
    assert main(["track", table("t.csv", A, A), "--checkpoint", str(tmp_path / "tracker.json")]) == 130
    assert "row 50: at the end" in capsys.readouterr().out
    assert sngp.load(tmp_path / "tracker.json").rows == 50


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "at least 20 complete rows"), (["--batch", "5"], "--batch must be"), (["--target", "z"], "'z'")],
)
def test_mistakes(table, capsys, options, message):
    assert main(["track", table("short.csv", A, rows=10), *options]) == 1
    assert message in capsys.readouterr().err


def test_partial_fit_is_the_tracker(source):
    model = sngp.SNGPRegressor(max_evals=60_000, random_state=0)
    for X, y in (source.batch(law) for law in (A, A, A, B)):
        frame = pd.DataFrame(X, columns=["a", "b", "c"])
        model.partial_fit(frame, y)
        source.tracker.update(X, y)
    assert model.formula_ == source.tracker.formula
    assert model.trackers_[0].changes == source.tracker.changes
    np.testing.assert_array_equal(model.predict(frame), source.tracker.predict(X))
    assert model.result_.r2 == pytest.approx(model.score(frame, y))
    assert not hasattr(model.fit(frame, y), "trackers_")


def test_partial_fit_with_several_targets(source):
    X, y = source.batch(B)
    model = sngp.SNGPRegressor(random_state=0).partial_fit(X, np.column_stack([y, X[:, 1]]))
    np.testing.assert_allclose(model.predict(X)[:, 1], X[:, 1])
    with pytest.raises(ValueError, match="as many targets"):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match="too large"):
        model.partial_fit(X, np.column_stack([y, 1e200 * y]))
    assert [tracker.rows for tracker in model.trackers_] == [50, 50]


@pytest.mark.parametrize("options", [{"loss": "huber"}, {"algorithm": "GP"}, {"template": "k*x0"}])
def test_no_partial_fit_with_options_that_the_tracker_lacks(options):
    assert not hasattr(sngp.SNGPRegressor(**options), "partial_fit")
