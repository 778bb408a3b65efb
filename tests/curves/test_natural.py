"""Formulas are rewritten with their natural parameters, and keep their values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sngp import Formula
from sngp.curves.names import roles
from sngp.curves.natural import natural
from sngp.curves.waves import spacing_of
from sngp.nodes import Constant
from sngp.operators import OPERATORS


def fitted(text):
    """Numbers that are not whole or a half are free, as the search would have them."""
    nodes = Formula.parse(text, ["x", "z"]).nodes
    return Formula(
        [
            Constant(n.value, bool(2 * n.value % 1) and n.value != np.pi) if isinstance(n, Constant) else n
            for n in nodes
        ],
        ["x", "z"],
    )


def rows(low=0.1, high=10):
    return np.random.default_rng(0).uniform(low, high, (50, 2))


# The right-hand sides were worked out by algebra, not taken from the code.
@pytest.mark.parametrize(
    ("met", "written", "names"),
    [
        ("3316.9/(1/x + 15.6)", "212.6*x/(0.0641 + x)", "level midpoint"),
        ("2.2*x/(0.4*x + 1.2)", "5.5*x/(3 + x)", "level midpoint"),
        ("9.1 - 6.3/(x + 0.7)", "9*x/(0.7 + x) + 0.1", "level midpoint offset"),
        ("7.2/(x**1.7 + 0.8)", "9/(1 + (x/0.877)**1.7)", "level midpoint exponent"),
        ("9.3 - 7.2/(x**1.7 + 0.8)", "9/(1 + (0.877/x)**1.7) + 0.3", "level midpoint exponent offset"),
        ("0.3/(0.04 + exp(-0.8*x))", "7.5/(1 + exp(-0.8*(x - 4.024)))", "level rate midpoint"),
        ("2.2 - 0.3/(0.2 + exp(-0.8*x))", "1.5/(1 + exp(0.8*(x - 2.012))) + 0.7", "level rate midpoint offset"),
        ("0.1*exp(0.3*x*(8.2 - x))", "15.49*exp(-0.5*((x - 4.1)/1.291)**2)", "height centre width"),
        ("6.3/((4.1 - x)**2 + 0.7)", "9/(1 + ((x - 4.1)/0.8367)**2)", "height centre width"),
        ("1.3*exp(-0.3*x**1.7)", "1.3*exp(-(x/2.03)**1.7)", "amplitude scale exponent"),
        ("1.3*exp(-4.6*exp(-0.3*x))", "1.3*exp(-exp(-0.3*(x - 5.087)))", "level rate midpoint"),
        ("-1.3*cos(20.1 - 2.3*x)", "1.3*sin(2.3*x - 2.821)", "amplitude frequency phase"),
        ("-(x*cos(2.3*x + pi/2))", "x*sin(2.3*x)", "frequency"),
        ("0.3*sin(2*pi*x) + 0.4*cos(2*pi*x)", "0.5*sin(2*pi*x + 0.9273)", "amplitude phase"),
        ("0.3*(7*sin(2.3*x + 1.1) + 1)", "2.1*sin(2.3*x + 1.1) + 0.3", "amplitude frequency phase offset"),
        ("max(2.6*x - 12.2, 0.6*x + 0.4)", "0.6*x + 2*max(0, x - 6.3) + 0.4", "slope_1 slope_2 break offset"),
        ("min(0.4*x + 2.1, 3.7)", "3.7 - 0.4*max(0, 4 - x)", "offset slope break"),
        ("1.2*tanh(2.4 - 0.8*x)", "-1.2*tanh((x - 3)/1.25)", "height midpoint width"),
        (
            "2.2*exp(-0.3*x)*(exp(-0.4*x) + 0.7)",
            "1.54*exp(-0.3*x) + 2.2*exp(-0.7*x)",
            "amplitude_1 rate_1 amplitude_2 rate_2",
        ),
    ],
)
def test_a_block_shows_its_parameters(met, written, names):
    found = natural(fitted(met), rows(), OPERATORS)
    assert str(found.rounded(4)) == written
    assert [role.name for role in roles(found.nodes).values()] == names.split()


@pytest.mark.parametrize(
    "text", ["2.7*x*z**2", "x/(x + 1)", "1/(exp(x) - 1)", "2*sin((x - 4)*(z - 4))", "1.3*z/(x + 2.2)", "max(x, 2.3)"]
)
def test_a_law_without_a_fitted_block_stays(text):
    assert natural(fitted(text), rows(), OPERATORS) == fitted(text)


def test_an_exponential_far_from_zero_counts_from_the_rows():
    found = natural(fitted("1.1e-25*exp(0.03*x)"), np.linspace([1950, 0], [2020, 1], 30), OPERATORS)
    assert str(found.rounded(3)) == "2.8*exp(0.03*(x - 1950))"


def test_a_noisy_wave_in_calendar_years_gets_a_phase():
    X, formula = np.random.default_rng(0).uniform(1950, 2000, (50, 2)), fitted("2.8*sin(6.2861*x)")
    assert natural(formula, X, OPERATORS, is_noisy=True).constants == (2.8, 6.2861, 0)
    assert len(natural(formula, X, OPERATORS).constants) == 2


def test_even_rows_give_the_lowest_alias():
    X = np.linspace([3, 0], [9.5, 1], 14)
    found = natural(fitted(f"1.3*sin({8 * np.pi - 2.2}*x + 825106.3)"), X, OPERATORS)
    assert found.constants[:2] == pytest.approx((1.3, 2.2)) and abs(found.constants[2]) <= np.pi
    assert spacing_of(np.delete(X[:, 0], [2, 3, 7])) == pytest.approx(0.5) and not spacing_of(rows()[:, 0])


NUMBER = st.floats(-4, 4).filter(lambda value: abs(value) > 0.05).map("({:.3f})".format)
TEXTS = st.recursive(
    st.sampled_from(["x", "z"]) | NUMBER,
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from("+-*/"), inner)
        | st.builds(
            "{}({}*{} + {})".format, st.sampled_from(["exp", "sin", "cos", "tanh", "abs"]), NUMBER, inner, NUMBER
        )
        | st.builds("{}/({} + {})".format, NUMBER, NUMBER, inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["max", "min"]), inner, inner)
        | st.builds("({})**{}".format, inner, st.sampled_from(["2", "3", "1.7"]))
    ),
    max_leaves=6,
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(TEXTS)
@pytest.mark.filterwarnings("ignore:the formula is NaN")
def test_the_values_stay_on_other_rows_too(text):
    formula, fresh = fitted(text), np.random.default_rng(1).uniform(0.1, 10, (40, 2))
    found, expected = natural(formula, rows(), OPERATORS), formula(fresh)
    if np.isfinite(expected).all():
        np.testing.assert_allclose(found(fresh), expected, rtol=1e-5, atol=1e-7 * abs(expected).max())
    assert len(roles(found.nodes)) == len(found.constants)
