from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest

import sngp
from sngp import Entry, Formula
from sngp.studies import Problem

matplotlib.use("agg")

X = pd.DataFrame({"$x^$": np.linspace(1, 3, 20), "b": np.linspace(5, 4, 20)})
Y = pd.Series(np.arange(20.0), name="$y_$")


def result_of(text, **changes):
    front = (Entry(Formula.parse(text, X.columns), 0.5),)
    return replace(sngp.fit(X, Y, max_evals=1), front=front, pick=0, uncertainty=None, **changes)


def test_one_column_gets_a_curve(tmp_path):
    front, graph, fit, residuals = result_of("2*'$x^$'").plot(X, Y, path=tmp_path / "fit.png").axes
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert front.lines[1].get_xydata().tolist() == [[3, 0.5]]
    assert [text.get_text() for text in graph.texts] == ["2", r"\$x^\$", "×"]
    assert fit.lines[0].get_ydata() == pytest.approx(2 * fit.lines[0].get_xdata())
    assert fit.get_ylabel() == r"\$y_\$"
    assert sorted(residuals.collections[0].get_offsets()[:, 1]) == pytest.approx(sorted(Y - 2 * X["$x^$"]))


def test_log_odds_are_drawn_as_probabilities(tmp_path):
    fit = result_of("b - '$x^$'", loss_name="logistic").plot(X, Y > 9, path=tmp_path / "fit.svg", target="ill").axes[2]
    assert fit.get_xlabel() == "observed ill"
    assert fit.collections[0].get_offsets()[:, 1].max() == pytest.approx(1 / (1 + np.exp(-4)))


def test_a_shared_operation_is_drawn_once(tmp_path):
    chain = "t0 = b + b; " + "".join(f"t{i + 1} = t{i}*t{i}; " for i in range(39)) + "sin(t39)"
    _, graph = result_of(chain).plot(path=tmp_path / "graph.svg").axes
    assert len(graph.texts) == 43


def test_rows_need_their_target():
    with pytest.raises(ValueError, match="both X and y"):
        result_of("b").plot(X)


def test_a_studys_names_stay_text(tmp_path):
    study = sngp.study(Problem("$x^$", X, Y), {"$a^$": sngp.GP(population=10, generations=2)}, runs=2, n_jobs=1)
    _, spread = study.plot(tmp_path / "study.svg").axes
    assert spread.get_title().startswith(r"\$x^\$") and spread.get_yticklabels()[0].get_text() == r"\$a^\$"
