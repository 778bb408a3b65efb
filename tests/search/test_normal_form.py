"""Reading a formula into the search, simplifying it and writing it again never changes its values."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sngp import Formula, fit
from sngp._program import Program
from sngp.inference.dataset import Dataset
from sngp.search import hybrid
from sngp.search.rules import Rules

X = np.random.default_rng(0).uniform([0.5, 0.5, -2], [2, 2, 2], (64, 3))
NAMES = ("a", "b", "c")

texts = st.recursive(
    st.sampled_from([*NAMES, *NAMES, "1", "2", "(-1)", "0.5", "1.7", "pi"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/"), inner)
        | st.builds("({})**{}".format, inner, st.sampled_from(["2", "3", "-1", "0.5", "1.5", "0.37", "b"]))
        | st.builds("{}({})".format, st.sampled_from(["exp", "log", "sin", "cos", "abs", "cbrt", "tanh", "-"]), inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner)
    ),
    max_leaves=8,
)


def rewritten(text, polish=False):
    nodes = Formula.parse(text, NAMES).nodes
    y = Program(nodes)(X)
    search = hybrid.start(Dataset(X, y), 0, Rules.of(max_size=150), [nodes])
    worker, best = search.problem.worker(), min(search.front.values(), key=lambda kept: kept.loss)
    return y, Formula(worker.written(worker.polish(best.model, True)[0] if polish else best.model), NAMES)


@settings(max_examples=400, deadline=None, derandomize=True)
@given(texts, st.booleans())
def test_values_stay(text, polish):
    y = Program(Formula.parse(text, NAMES).nodes)(X)
    assume(np.abs(y).max() < 1e4 and y.std() > 1e-3)
    y, formula = rewritten(text, polish)
    np.testing.assert_allclose(formula(X), y, rtol=1e-7, atol=1e-7)


WORKER = hybrid.start(Dataset(X, X[:, 0]), 0, Rules.of(max_size=150)).problem.worker()


@settings(max_examples=1500, deadline=None, derandomize=True)
@given(texts)
def test_values_stay_with_no_constant_tuned(text):
    nodes = Formula.parse(text, NAMES).nodes
    # Every part must be finite and well conditioned: rewriting moves the rounding errors.
    parts = np.array([Program(nodes[:end])(X) for end in range(1, len(nodes) + 1)])
    assume(np.abs(parts).max() < 1e4)
    normal = WORKER.written(WORKER.normal_form(nodes))
    np.testing.assert_allclose(Program(normal)(X), parts[-1], rtol=1e-9, atol=1e-9)


def test_a_formula_too_large_for_a_model_is_refused():
    text = " + ".join(f"sin({k}.1*a)" for k in range(100))
    assert WORKER.normal_form(Formula.parse(text, NAMES).nodes) is None


def test_dead_parts_go():
    for text, simple in [
        ("a*b/a + c - c", "b"),
        ("exp(a)*exp(b)/exp(a)", "exp(b)"),
        ("log(exp(c))*abs(a)", "a*c"),
        ("sqrt(a**2)*(b + b)", "2*a*b"),
        ("cos(-c) - sin(-c)*0", "cos(c)"),
        ("log(c**2)/2", "log(abs(c))"),
        ("-a/(c - 3)", "a/(3 - c)"),
        ("-c*log(a/b)", "c*log(b/a)"),
        ("-sin(a - b)", "sin(b - a)"),
    ]:
        assert str(rewritten(text)[1]) == simple


def test_a_constant_that_two_terms_share_stays_one():
    x = np.linspace(0.1, 12, 60)
    assert str(fit(x, 83.4 * (1 - np.exp(-0.4 * x)), random_state=0).formula) == "83.4*(1 - exp(-0.4*x0))"


def test_common_factors_come_out():
    assert str(rewritten("a*b*c + a*b*sin(c)", polish=True)[1]) == "a*b*(c + sin(c))"


@pytest.mark.parametrize(
    "text",
    ["exp(-a)*exp(-3*a) + 2*exp(-a)*exp(-5*a)", "exp(-3*a)*exp(a) + 2*exp(-5*a)*exp(a)", "abs(a - 1)**2*abs(a - 1)"],
)
def test_factors_that_are_merged_do_not_make_unlike_terms_alike(text):
    nodes = Formula.parse(text, ["a", "b"]).nodes
    np.testing.assert_allclose(Program(WORKER.written(WORKER.normal_form(nodes)))(X), Program(nodes)(X), atol=1e-12)


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("a**2 - 2*a*b + b**2 + c", "(a - b)**2 + c"),
        ("c*a**2 + 4*c*a + 4*c", "c*(a + 2)**2"),
        ("c*(log(a) - log(b))", "c*log(a/b)"),
        ("exp(c*log(a))", "a**c"),
    ],
)
def test_regrouping_finds_the_short_form(text, short):
    y, formula = rewritten(text, polish=True)
    np.testing.assert_allclose(formula(X), y, atol=1e-12)
    assert formula.size == Formula.parse(short, NAMES).size
