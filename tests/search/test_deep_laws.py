"""Laws that no sequence of good steps leads to: the screen, phases, polynomial equations and peeling."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sngp
from sngp._program import Program
from sngp.formula import Formula
from sngp.search.layers import FUNCTIONS, Consensus, Layer
from sngp.search.relations import quotient, relation

NAMES = ["a", "b", "c", "d"]
X = np.random.default_rng(0).uniform(-8, 8, (4000, 4))


def nodes(text):
    return Formula.parse(text, NAMES).nodes


def rows(text):
    y = Program(nodes(text))(X)
    usual = abs(y) < 300
    return X[usual], y[usual]


@pytest.mark.parametrize(
    "law",
    [
        "a*b + c*sin(b*d)",
        "d + cos(a*b + c - a + 0.4)",
        "(3.1*a + b**2)/(c**3 + 1.7*d**2)",
        "1.9*a*b + 0.3 - sqrt(c*d - 2.4*a + b)",
        "a + d + log(b*c + a**2/d)",
        "1.5 + sin(4.3*a)*cos(6.1*c)",
    ],
)
def test_the_fit_is_exact_on_new_rows(law):
    table, y = rows(law)
    result = sngp.fit(table[:600], y[:600], names=NAMES, max_evals=20_000_000, random_state=0)
    np.testing.assert_allclose(result.predict(table[600:]), y[600:], rtol=1e-6, atol=1e-8)
    assert result.formula.size <= 2 * Formula.parse(law, NAMES).size + 2


def test_peeling_gives_one_result_for_any_number_of_workers():
    table, y = rows("a*b + sqrt(c + sin(d*a + b**3)/b)")
    first, second = (sngp.fit(table, y, max_evals=1_000_000, random_state=3, n_jobs=jobs) for jobs in (1, 2))
    assert (first.front, first.evaluations) == (second.front, second.evaluations)


def test_peeling_keeps_to_the_chosen_operators():
    table, y = rows("a + sqrt(b*c + d)")
    result = sngp.fit(table, y, operators="+ - * / log", max_evals=1_000_000, random_state=0)
    assert not any(name in str(entry.formula) for entry in result.front for name in ("sqrt", "abs", "**"))


monomials = st.builds(
    "{}*{}".format,
    st.sampled_from([-2.5, -1, 0.7, 3]),
    st.lists(st.sampled_from(NAMES[:3]), min_size=1, max_size=3).map("*".join),
)
polynomials = st.lists(monomials, min_size=1, max_size=3).map(" + ".join)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(polynomials, polynomials)
def test_a_ratio_is_read_off_its_rows(above, below):
    y = Program(nodes(f"({above} + 0.3)/({below} + 1.1)"))(X)
    found = relation(X[:, :3], y, 1, 80)
    np.testing.assert_allclose(Program(quotient(*found, -1))(X[200:400]), y[200:400], rtol=1e-5)


@pytest.mark.parametrize("law", ["exp(a/4)", "sin(a/3)*b", "log(9 + a)"])
def test_a_smooth_curve_obeys_no_equation(law):
    assert relation(X[:, :2], Program(nodes(law))(X), 1, 300) is None
    assert relation(X[:, :1], Program(nodes(law))(X), 2, 60) is None


@pytest.mark.parametrize("layers", [*FUNCTIONS[1:], [Layer("add", nodes("a*b"))], [Layer("mul", nodes("c"))]])
def test_layers_come_off_as_they_go_on(layers):
    inside = whole = nodes("0.7 + d/20")
    for layer in reversed(layers):
        whole = layer.around(whole)
    y = Program(whole)(X)
    for layer in layers:
        y = layer.undone(y, X)
    np.testing.assert_allclose(y, Program(inside)(X))


def test_certain_terms_are_those_that_the_front_agrees_on():
    front = [nodes(text) for text in ("1.03*a*b", "a*(0.98*b + 0.21*c)", "a*b + 0.37*a*c + 0.1*d")]
    rng, parts = np.random.default_rng(0), Consensus(front, X[:, 0])
    drawn = [str(Formula(parts.a_sum(rng).known, NAMES)) for _ in range(50)]
    assert max(drawn, key=drawn.count) == "a*b"


@pytest.mark.parametrize("seed", range(6))
def test_peeling_keeps_to_the_budget(seed):
    X = np.random.default_rng(1).uniform(1, 3, (200, 3))
    a, b, c = X.T
    y = a + np.sqrt(b * b * c + np.sin(a * c * b) + 1.3) + np.tan(a * b / 7)
    assert sngp.fit(X, y, max_evals=300_000, random_state=seed).evaluations < 1.1 * 300_000
