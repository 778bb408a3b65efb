import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import sngp
from sngp.cli import main

QUICK = {"max_evals": 600_000, "random_state": 0}
DECAY = "a*exp(-k*t) + c"


def decays(count=4, rows=12, seed=0, noise=0.02):
    rng = np.random.default_rng(seed)
    keys, t = np.repeat(np.arange(count), rows), rng.uniform(0, 5, count * rows)
    y = rng.uniform(2, 6, count)[keys] * np.exp(-0.7 * t) + 1 + rng.normal(0, noise, len(t))
    return t, y, keys


@pytest.fixture(scope="module")
def fitted():
    t, y, keys = decays()
    return sngp.fit(t, y, names=["t"], groups=np.array(list("pqrs"))[keys], **QUICK)


@pytest.mark.parametrize("seed", range(3))
def test_constants_errors_and_intervals_are_those_of_a_dense_fit(seed):
    t, y, keys = decays(seed=seed)

    def model(_, *p):
        return np.array(p[:4])[keys] * np.exp(-np.array(p[4:8])[keys] * t) + p[8]

    best, covariance = curve_fit(model, t, y, np.ones(9), np.full(len(t), 0.02), True, ftol=1e-14)
    result = sngp.fit(t, y, names=["t"], groups=keys, template=DECAY, shared="c", sigma=0.02, random_state=0)
    assert result.formula.constants == pytest.approx(best, rel=1e-4)
    assert [one.standard_error for one in result.constants] == pytest.approx(np.diag(covariance) ** 0.5, rel=1e-3)
    slopes = np.array([(model(t, *(best + step)) - model(t, *best)) / 1e-7 for step in 1e-7 * np.eye(9)])
    lower, upper = result.interval(t, sigma=0, groups=keys)
    ratios = (upper - lower) / np.einsum("in,ij,jn->n", slopes, covariance, slopes) ** 0.5
    assert ratios == pytest.approx(2 * 2.0227, rel=2e-3)  # Student's quantile, with 39 degrees of freedom


def test_two_categories_are_a_regression_with_dummies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=90), "a": rng.choice(list("uvw"), 90), "b": rng.choice(["no", "yes"], 90)})
    y = 2.3 * X.x + X.a.map({"u": 1.3, "v": 4.1, "w": -2.2}) + 1.7 * (X.b == "yes") + rng.normal(0, 0.1, 90)
    dummies = pd.get_dummies(X).to_numpy(float)
    result = sngp.fit(X, y, **QUICK)
    assert result.predict(X) == pytest.approx(dummies @ np.linalg.lstsq(dummies, y)[0], abs=1e-3)
    assert all(one.standard_error is None or one.standard_error < 0.1 for one in result.constants)
    assert sngp.SNGPRegressor(**QUICK).fit(X, y).predict(X) == pytest.approx(result.predict(X), abs=1e-3)
    assert sngp.SNGPClassifier(**QUICK).fit(X, y > 2).score(X, y > 2) > 0.93


def test_the_evidence_lets_only_the_amplitude_vary(fitted):
    t, y, keys = decays()
    template = sngp.fit(t, y, names=["t"], groups=keys, template=DECAY, random_state=0)
    assert [(one.name, one.level) for one in template.constants][3:] == [("a", 3), ("k", None), ("c", None)]
    assert fitted.formula_for("r")(t) == pytest.approx(template.formula_for(2)(t), abs=0.02)
    assert sum(one.category == "group" for one in fitted.constants) == 4


def test_labels_that_mean_nothing_are_seldom_used():
    tables = [decays(1, 60, seed)[:2] for seed in range(5)]
    results = [sngp.fit(t, y, groups=np.arange(60) % 6, **QUICK) for t, y in tables]
    result, *others = (one for one in results if not one.formula.varies)
    assert len(others) >= 3 and len(result.predict(t := tables[0][0])) == 60
    with pytest.raises(ValueError, match="holds 9, which the fit has not seen"):
        result.predict(t, groups=9)


def test_a_thousand_groups_of_any_size():
    rng = np.random.default_rng(0)
    keys = np.repeat(np.arange(1000), rng.integers(1, 6, 1000))
    t, sizes = rng.uniform(0, 2, len(keys)), rng.uniform(2, 6, 1000)
    y = sizes[keys] * np.exp(-0.7 * t) + 1 + rng.normal(0, 0.01, len(t))
    result = sngp.fit(t, y, names=["t"], groups=keys, template=DECAY, random_state=0)
    assert result.formula.constants == pytest.approx([*sizes, 0.7, 1], abs=0.2)
    assert "970 more levels" in str(result)


def test_a_new_group_is_refitted_and_an_unknown_one_refused(fitted):
    t = np.array([0.5, 2.0])
    assert fitted.refit(t, 9 * np.exp(-0.7 * t) + 1)([0.0])[0] == pytest.approx(10, abs=0.15)
    for use in lambda: fitted.predict(t, groups=["p", "z"]), lambda: fitted.formula_for("z"):
        with pytest.raises(ValueError, match="'z'"):
            use()
    with pytest.raises(ValueError, match="groups="):
        fitted.predict(t)


def test_whole_groups_are_held_out():
    t, y, keys = decays(8)
    result = sngp.fit(t, y, names=["t"], groups=keys, template=DECAY, holdout=0.25, holdout_from="groups")
    assert (result.rows, result.holdout.rows) == (72, 24) and 0.01 < result.holdout.error < 0.05
    assert "No row was fitted" in result.notes[0]


def test_saving_threads_and_checkpoints(fitted, tmp_path):
    t, y, keys = decays()
    labels, path = np.array(list("pqrs"))[keys], tmp_path / "c.json"
    again = sngp.fit(t, y, names=["t"], groups=labels, n_jobs=2, checkpoint=path, **QUICK)
    assert again.formula == fitted.formula == sngp.load(path).formula == pickle.loads(pickle.dumps(fitted)).formula
    assert np.array_equal(sngp.load(path).interval(t, groups=labels), fitted.interval(t, groups=labels))
    resumed = sngp.fit(t, y, names=["t"], groups=labels, checkpoint=path, max_evals=1)
    assert resumed.loss == pytest.approx(fitted.loss, rel=0.2)


def test_shapes_and_units_hold_in_every_group():
    t, y, keys = decays()
    y = np.where(keys == 0, 2 - y, y)
    result = sngp.fit(t, y, names=["t"], groups=keys, shape="falling in t", units={"t": "s", "y": "m"}, **QUICK)
    for key in range(4):
        assert (np.diff(result.formula_for(key)(np.linspace(t.min(), t.max(), 200))) <= 1e-12).all()
    assert any(one.unit.endswith("m") for one in result.constants)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [1, 2]}, "a label for each of the 48 rows"),
        ({"groups": [None, *"a" * 47]}, "no label in row 0"),
        ({"categorical": "z"}, "categorical names 'z'"),
        ({"template": "a*t*kind"}, "uses the column 'kind'"),
        ({"template": "a*t", "shared": "b"}, "shared names 'b'"),
        ({"holdout": 0.5, "holdout_from": "groups"}, "only if groups are given"),
        ({"algorithm": "GP"}, "'kind' holds labels"),
    ],
)
def test_refusals(options, message):
    t, y, keys = decays()
    with pytest.raises(ValueError, match=message):
        sngp.fit({"t": t, "kind": np.array(list("pqrs"))[keys]}, y, **options)


def test_a_runs_number_is_a_label():
    t, y, keys = decays()
    result = sngp.fit({"t": t, "Run": keys + 1}, y, **QUICK)
    assert result.formula.categories == {"Run": (1, 2, 3, 4)} and "'Run' was taken for labels" in result.notes[0]
    assert not sngp.fit({"t": t, "Run": keys + 1}, y, categorical=[], max_evals=1).formula.categories


@pytest.mark.parametrize("seed", range(3))
def test_an_exact_law_ends_the_search(seed):
    t, _, keys = decays(8, 6, seed)
    result = sngp.fit(t, (keys + 1.5) * t**2 + 3.3, names=["t"], groups=keys, random_state=seed)
    assert result.stop_reason == "exact" and str(result.formula_for(1)) in ("2.5*t**2 + 3.3", "3.3 + 2.5*t**2")


def test_names_are_left_out_and_reported():
    X = {"name": [f"n{i}" for i in range(20)], "x": np.arange(20.0)}
    result = sngp.fit(X, 3 * X["x"], **QUICK)
    assert str(result.formula) == "3*x" and "'name' was left out" in result.notes[0]


def test_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    t, y, keys = decays()
    kinds = np.array(["none", "q", "r", "s"])[keys]
    table = pd.DataFrame({"id": [f"n{i}" for i in range(48)], "kind": kinds, "run": 10 * keys + 5, "t": t, "y": y})
    table.to_csv("t.csv", index=False)
    table.to_parquet("t.parquet")
    for file, *options in ("t.csv", "--ignore", "run"), ("t.parquet", "--group", "run", "--inputs", "t"):
        assert not main(["fit", file, *options, "--template", DECAY, "--shared", "k,c", "--save", "m.json"])
        assert "a[kind]" in (shown := capsys.readouterr().out) or "a[run]" in shown
        assert not main(["predict", "m.json", file, "--interval", "0.9"])
        assert np.loadtxt(capsys.readouterr().out.splitlines()[1:], delimiter=",")[:, 0] == pytest.approx(y, abs=0.07)
    Path("new.csv").write_text("run,t\n5,1\n7,1\n")
    assert main(["predict", "m.json", "new.csv"]) and "'7'" in capsys.readouterr().err
