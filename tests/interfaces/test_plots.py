from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from matplotlib.mathtext import MathTextParser

import sngp
from sngp import Entry, Formula, typeset
from sngp.nodes import Apply, Constant, Variable
from sngp.operators import OPERATORS
from sngp.studies import Problem
from sngp.views import Sample, View

matplotlib.use("agg")

X = pd.DataFrame({"$x^$": np.linspace(1, 3, 20), "b": np.linspace(5, 4, 20)})
Y = pd.Series(np.arange(20.0), name="$y_$")


def result_of(text, **changes):
    front = (Entry(Formula.parse(text, X.columns), 0.5),)
    return replace(sngp.fit(X, Y, max_evals=1), front=front, pick=0, uncertainty=None, **changes)


def drawn(axes, marker="None", style=None):
    """The x and y of each line, or of each set of dots."""
    lines = [line for line in axes.lines if line.get_marker() == marker and style in (None, line.get_linestyle())]
    return [line.get_xydata().T for line in lines]


def labels(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_one_column_gets_a_curve_and_residuals_against_it(tmp_path):
    figure = result_of("2*'$x^$'").plot(X, Y, path=tmp_path / "fit.png")
    fit, residuals = figure.axes
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    ((x, y),) = drawn(fit)
    assert y == pytest.approx(2 * x) and (x[0], x[-1]) == (1, 3)
    assert (fit.get_ylabel(), residuals.get_xlabel()) == (r"\$y_\$", r"\$x^\$")
    assert drawn(residuals, "o")[0] == pytest.approx(np.array([X["$x^$"], Y - 2 * X["$x^$"]]))
    assert figure.texts[0].get_text() == r"${\text{\$y_\$}} = 2 \cdot {\text{\$x^\$}}$"


def test_the_band_is_the_interval_and_each_group_has_its_curve(tmp_path):
    dose, groups = np.tile(np.geomspace(0.01, 100, 15), 2), np.repeat(["_a", "$b$"], 15)
    y = 100 * dose / (np.repeat([0.3, 5], 15) + dose) + np.random.default_rng(0).normal(0, 2, 30)
    result = sngp.fit({"d": dose}, y, groups=groups, template="top*d/(half + d)", random_state=0)
    figure = result.plot({"d": dose}, y, groups=groups, path=tmp_path / "fit.pdf")
    fit = figure.axes[0]
    assert labels(figure) == [r"group = \$b\$", "group = _a", "95% prediction band"] and fit.get_xscale() == "log"
    for label, (x, curve), band in zip(["$b$", "_a"], drawn(fit), fit.collections, strict=True):
        assert curve == pytest.approx(result.predict({"d": x}, groups=label))
        edges = np.concatenate(result.interval({"d": x}, groups=label))
        assert np.unique(band.get_paths()[0].vertices[:, 1]) == pytest.approx(np.unique(edges))


def test_many_groups_have_smooth_curves_and_a_word_on_their_colours():
    t, groups = np.tile([0, 0.25, 0.5, 1, 2, 5, 12, 24], 12), np.repeat(range(12), 8)
    y = (8 + groups) * (np.exp(-0.1 * t) - np.exp(-6 * t)) + np.random.default_rng(0).normal(0, 0.05, 96)
    template = "dose*(exp(-0.1*t) - exp(-6*t))"
    result = sngp.fit({"t": t}, y, groups=groups, template=template, random_state=0)
    figure, dense = result.plot({"t": t}, y, groups=groups), np.linspace(0, 24, 5000)
    for label, (x, curve) in zip(range(12), drawn(figure.axes[0]), strict=True):
        exact = result.predict({"t": dense}, groups=label)
        assert np.interp(dense, x, curve) == pytest.approx(exact, abs=0.01 * exact.max())
    assert "The colours follow 'group'" in figure.texts[-1].get_text()
    assert str(result).count("dose[group]") == 2  # in the front, and below it
    with pytest.raises(ValueError, match="give each row's label as groups="):
        result.plot({"t": t}, y)


def test_each_peak_is_drawn_on_the_baseline(tmp_path):
    figure = result_of("3 + 2*exp(-30*(b - 4.3)**2) - 1/(1 + 90*(b - 4.7)**2)").plot(X, Y, path=tmp_path / "fit.svg")
    (b, first), (_, second), (_, baseline) = drawn(figure.axes[0], style="--")
    assert first == pytest.approx(3 + 2 * np.exp(-30 * (b - 4.3) ** 2)) and baseline == pytest.approx(3)
    assert second == pytest.approx(3 - 1 / (1 + 90 * (b - 4.7) ** 2))


def test_each_input_has_its_effect_with_the_others_at_their_median(tmp_path):
    first, _, agreement, *_ = result_of("b*'$x^$'").plot(X, Y, path=tmp_path / "fit.svg").axes
    ((x, curve),), ((at, points),) = drawn(first), drawn(first, "o")
    assert curve == pytest.approx(4.5 * x) and points - 4.5 * at == pytest.approx(Y - X.prod(axis=1))
    assert drawn(agreement, "o")[0] == pytest.approx(np.array([X.prod(axis=1), Y]))


def test_of_many_inputs_the_strongest_are_shown():
    table = np.random.default_rng(0).uniform(1, 2, (50, 10))
    formula = Formula.parse(" + ".join(f"{column + 2}*x{column}" for column in range(10)))
    result = replace(result_of("b"), front=(Entry(formula, 0.5),), rivals=())
    view = View(result, Sample.of(result, table, formula(table)))
    assert {pair.fit.x.label for pair in view.pairs()} == {*(f"x{column}" for column in range(2, 10)), "predicted y"}
    assert "These are the 8 strongest of 10 inputs." in view.remarks()


def test_dates_stay_dates_and_an_outlier_does_not_set_the_scale(tmp_path):
    days = {"day": np.arange("2024-01-01", "2024-03-01", dtype="datetime64[D]")}
    y = np.arange(60) + np.random.default_rng(0).normal(0, 0.5, 60) + 1e4 * (np.arange(60) == 7)
    figure = sngp.fit(days, y, max_evals=100_000, random_state=0).plot(days, y, path=tmp_path / "fit.svg")
    assert drawn(figure.axes[0], "o")[0][0] == pytest.approx(np.delete(date2num(days["day"]), 7))
    assert figure.axes[0].get_ylim()[1] < 70 and "outlier, off the scale" in labels(figure)


def test_log_odds_are_drawn_as_probabilities(tmp_path):
    fit = result_of("9 - 2*b", loss_name="logistic").plot(X, Y > 9, path=tmp_path / "fit.svg", target="ill").axes[0]
    ((b, curve),), ((_, shares),) = drawn(fit), drawn(fit, "o")
    assert fit.get_ylabel() == "probability of ill" and shares.tolist() == [1, 0]
    assert curve == pytest.approx(1 / (1 + np.exp(2 * b - 9)))


@pytest.mark.parametrize("text", ["2", "log(b - 4.5)", "1/(b - 4)", "sqrt(-b)", "exp(150*b)"])
def test_a_formula_without_a_value_is_still_drawn(text, tmp_path):
    assert result_of(text).plot(X, Y, path=tmp_path / "fit.svg").axes


@pytest.mark.parametrize("name", ["a\\", "\\frac{", "}$", "a + b", "50% & #", "\\t\n", "</script>", "λ_max"])
def test_a_name_is_typeset_letter_for_letter(name):
    shown = "".join(chr(glyph[2]) for glyph in MathTextParser("path").parse(f"${typeset.symbol(name)}$").glyphs)
    assert shown.replace(" ", "") == (name if name.isprintable() else repr(name)).replace(" ", "")


@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_is_typeset(name):
    operator = OPERATORS[name]
    formula = Formula([Variable(0), Constant(3.0), Apply(operator, (0, 1)[: operator.arity])], ["x"])
    assert typeset.named("y", "y", formula, {}).pieces


def test_the_tree_is_drawn_on_request(tmp_path):
    front, graph = result_of("2*'$x^$'").plot(path=tmp_path / "tree.svg", tree=True).axes
    assert drawn(front, "D")[0].tolist() == [[3], [0.5]]
    assert [text.get_text() for text in graph.texts] == ["2", r"\$x^\$", "×"]


def test_a_shared_operation_is_drawn_once(tmp_path):
    chain = "t0 = b + b; " + "".join(f"t{i + 1} = t{i}*t{i}; " for i in range(39)) + "sin(t39)"
    _, graph = result_of(chain).plot(path=tmp_path / "graph.svg", tree=True).axes
    assert len(graph.texts) == 43


def test_rows_need_their_target():
    with pytest.raises(ValueError, match="both X and y"):
        result_of("b").plot(X)


def test_a_studys_names_stay_text(tmp_path):
    study = sngp.study(Problem("$x^$", X, Y), {"$a^$": sngp.GP(population=10, generations=2)}, runs=2, n_jobs=1)
    _, spread = study.plot(tmp_path / "study.svg").axes
    assert spread.get_title().startswith(r"\$x^\$") and spread.get_yticklabels()[0].get_text() == r"\$a^\$"
