"""The optimiser against SciPy's, and the search's compiled fitter against the optimiser."""

import numpy as np
import pytest
from scipy.optimize import least_squares, linprog

import sngp
from sngp.inference.dataset import Dataset
from sngp.inference.model import ParametricModel
from sngp.inference.optimiser import minimax, minimise, refitted
from sngp.search import hybrid
from sngp.search.rules import Rules
from sngp.templates import starts
from sngp.templates.template import Template

X = np.random.default_rng(0).uniform(0.5, 4, (300, 2))
NOISE = np.random.default_rng(1).normal(size=300)
FORMS = {
    "a*x0/(b + x0)": [2.1, 0.6],
    "a*exp(-b*x0) + c*x1": [3.3, 0.7, 0.4],
    "a*x0**b*x1**c": [1.3, 1.7, 0.6],
    "a*sin(b*x0 + c) + d": [0.9, 2.2, 0.4, 2.5],
}


def problem(text, loss="squared", bounds=None):
    template = Template(text, ("x0", "x1"), (), bounds)
    y = template.formula(FORMS[text])(X) * (1 + 0.02 * NOISE)
    return template, Dataset(X, y, loss=loss), 1.03 * np.array(FORMS[text])


@pytest.mark.parametrize("text", FORMS)
@pytest.mark.parametrize("bounded", [False, True])
def test_the_optimum_is_scipys(text, bounded):
    template, data, start = problem(text, bounds={"b": (1.02 * FORMS[text][1], None)} if bounded else None)
    model = template.model
    theirs = least_squares(
        lambda c: template.formula(c)(X) - data.y, start, bounds=model.bounds, xtol=1e-14, ftol=1e-14, gtol=1e-14
    )
    halves = [data.take(slice(100)), data.take(slice(100, None))]
    ours = minimise(model, lambda: halves, data.loss.compiled(), start[None], 100)
    assert ours.converged.all() and ours.losses[0] == pytest.approx(2 * theirs.cost, rel=1e-9)
    np.testing.assert_allclose(ours.constants[0], theirs.x, rtol=1e-5)


@pytest.mark.parametrize("text", FORMS)
@pytest.mark.parametrize("loss", ["squared", "huber", "absolute", "relative", "poisson"])
def test_the_compiled_fitter_finds_the_same_optimum(text, loss):
    template, data, start = problem(text, loss)
    formula = template.formula(start)
    search = hybrid.start(data, 0, Rules.of())
    best = refitted(ParametricModel(formula), data.blocks, data.loss.compiled(), 200, 1e-12)
    (entry,) = search.tuned([formula.nodes])
    expected = search.likelihood.measure(best).loss
    assert entry.loss * search.problem.sample.unit == pytest.approx(expected, rel=1e-3 if loss == "absolute" else 1e-5)


def test_minimax_is_the_linear_programmes():
    x = np.linspace(0, 2, 200)
    data, powers = Dataset(x, np.exp(x)), np.vander(x, 3)
    sides = np.block([[powers, -np.ones((200, 1))], [-powers, -np.ones((200, 1))]])
    least = linprog([0, 0, 0, 1], sides, np.append(data.y, -data.y), bounds=(None, None)).fun
    start = Template("a*x0**2 + b*x0 + c", ("x0",), ()).formula(np.polyfit(x, data.y, 2))
    assert np.abs(minimax(ParametricModel(start), data.blocks)(x) - data.y).max() == pytest.approx(least, rel=2e-3)


def test_a_template_whose_steps_run_out_says_so(monkeypatch):
    _, data, _ = problem("a*sin(b*x0 + c) + d")
    assert sngp.fit(X, data.y, template="a*sin(b*x0 + c) + d", random_state=0).stop_reason == "converged"
    monkeypatch.setattr(starts, "minimise", lambda *given, **options: minimise(*given[:4], 0, **options))
    assert sngp.fit(X, data.y, template="a*sin(b*x0 + c) + d", random_state=0).stop_reason == "budget"


def test_minimax_finds_the_few_rows_that_decide_it_among_many(rng):
    X = rng.uniform(0, 2, (20_000, 2))
    y = np.exp(X[:, 0]) + np.sin(3 * X[:, 1])
    basis, ones = np.column_stack([X, X[:, 0] ** 2, X[:, 1] ** 2, np.ones(len(y))]), np.ones((len(y), 1))
    least = linprog([0] * 5 + [1], np.block([[basis, -ones], [-basis, -ones]]), [*y, *-y], bounds=(None, None)).fun
    result = sngp.fit(X, y, template="a*x0 + b*x1 + c*x0**2 + d*x1**2 + e", loss="max", random_state=0)
    assert np.abs(result.predict(X) - y).max() == pytest.approx(least, rel=2e-3)
