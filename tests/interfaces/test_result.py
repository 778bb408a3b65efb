import copy
import json
import math
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sngp
from sngp import Entry, Formula, Result

FORMATS = Path(__file__).parents[1] / "formats"
X = np.random.default_rng(0).uniform(1, 3, (40, 2))
Y = 2.37 * X[:, 1] ** 2 + np.random.default_rng(1).normal(0, 0.1, 40)
QUICK = {"names": ["t", "mass (kg)"], "max_evals": 100_000, "random_state": 0}


@pytest.fixture(scope="module")
def result():
    return sngp.fit(X, Y, sigma=0.1, **QUICK)


def test_a_saved_result_is_the_same(result, tmp_path):
    published = sngp.fit(X, Y, algorithm=sngp.SNGP(population=20, iterations=50), random_state=0)
    for original in result, published, replace(result, r2=-math.inf):
        original.save(tmp_path / "result.json")
        assert sngp.load(tmp_path / "result.json") == Result.load(tmp_path / "result.json") == original
        assert "Infinity" not in (tmp_path / "result.json").read_text()  # which is not JSON
    assert pickle.loads(pickle.dumps(result)) == result


def test_format_1_stays_readable():
    saved = sngp.load(FORMATS / "result-1.json")
    assert str(saved.formula) == "2.372855*'mass (kg)'**2"
    assert np.ravel(saved.interval({"mass (kg)": [2.0]})) == pytest.approx([9.296, 9.687], abs=2e-3)
    assert str(sngp.load(FORMATS / "formula-1.json")) == "2.5*'mass (kg)'**2/pi"


def test_a_format_1_checkpoint_resumes(tmp_path):
    path = tmp_path / "checkpoint.json"
    path.write_bytes((FORMATS / "checkpoint-1.json").read_bytes())
    assert Result.load(path).stop_reason == "running"
    resumed = sngp.fit(X, Y, checkpoint=path, **QUICK | {"max_evals": 1})
    assert resumed.r2 > 0.999 and Result.load(path) == resumed


def test_another_kind_of_file_is_named():
    with pytest.raises(ValueError, match="formula-1.json' holds a saved 'formula', not a result"):
        Result.load(FORMATS / "formula-1.json")


@pytest.fixture
def payload():
    return json.loads((FORMATS / "result-1.json").read_text())["payload"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p.pop("rows"), "rows is missing"),
        (lambda p: p.update(pick=2), "pick is not in its front"),
        (lambda p: p.update(pick=-1), "pick is missing or"),
        (lambda p: p.update(front=[]), "pick is not in its front"),
        (lambda p: p.update(names=["t"]), "column 1"),
        (lambda p: p.update(stop_reason="\x1b[2J"), "control characters"),
        (lambda p: p.update(history=[[1, 2, 3]]), "history"),
        (lambda p: p["front"].reverse(), "out of order"),
        (lambda p: p["uncertainty"].update(covariance_root=[[1, 0]]), "uncertainty"),
    ],
)
def test_damage_is_named(payload, change, message):
    change(payload)
    with pytest.raises(ValueError, match=f"damaged.*{message}"):
        Result.from_dict(payload)


def test_no_field_takes_a_wrong_type(payload):
    for holder in lambda p: p, lambda p: p["uncertainty"], lambda p: p["front"][0]:
        for key in holder(payload):
            for wrong in [{}], {"a": 1}, 10**400:
                damaged = copy.deepcopy(payload)
                holder(damaged)[key] = wrong
                with pytest.raises(ValueError, match="damaged"):
                    Result.from_dict(damaged)


def test_the_text_marks_the_pick_and_is_the_model(result):
    rows = str(result).splitlines()[1 : 1 + len(result.front)]
    assert [row[0] == ">" for row in rows] == [index == result.pick for index in range(len(rows))]
    for index, row in enumerate(rows):
        shown = Formula.parse(row[1:].split(maxsplit=3)[3], result.formula.names)
        assert shown(X).tolist() == result.predict(X, index).tolist()
    assert "chi-square" in str(result) and "Expected error on new rows: 0." in str(result)


def test_frame_and_notebook(result):
    frame = result.to_frame()
    assert frame.loc[frame.pick, ["complexity", "loss", "equation"]].values.tolist() == [
        [result.formula.size, result.loss, str(result.formula)]
    ]
    assert frame.score.tolist() == list(result.scores)
    (marked,) = [row for row in result._repr_latex_().split(r"\\") if "blacktriangleright" in row]
    assert result.formula.latex() in marked


def test_an_index_outside_the_front_is_refused(result):
    assert result.formula_at(-1) is result.front[-1].formula
    with pytest.raises(ValueError, match="index must be a whole number from -"):
        result.predict(X, 99)


def test_log_odds_have_no_r2(result):
    odds = replace(result, loss_name="logistic", front=(Entry(Formula.parse("x0"), 0.25),), pick=0, uncertainty=None)
    assert "log-odds of y = x0" in str(odds) and "R²" not in str(odds) + repr(odds)


def test_an_intervals_options_are_checked():
    result, X = sngp.load(FORMATS / "result-1.json"), {"mass (kg)": [1, 2, 3]}
    expected = result.interval(X, sigma=100.0)
    assert np.array_equal(result.interval(X, sigma=np.full((3, 1), 100, np.int8)), expected)
    for name, value in ("sigma", [1, 2]), ("sigma", -1), ("level", 95), ("level", "high"):
        with pytest.raises(ValueError, match=f"^{name} "):
            result.interval(X, **{name: value})
