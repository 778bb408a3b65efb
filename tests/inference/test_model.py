"""Exact derivatives, against SymPy's and against differences."""

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.special import erf

from sngp import Formula, Operator
from sngp.inference.model import ParametricModel
from sngp.operators import OPERATORS
from sngp.templates.template import Template

X = np.random.default_rng(0).uniform(0.2, 0.9, (9, 2))
CONSTANTS = np.array([[0.7, 1.05]])

texts = st.recursive(
    st.sampled_from(["x", "z", "a", "b", "2"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/"), inner)
        | st.builds("{}({})".format, st.sampled_from(["sin", "cos", "exp", "log", "sqrt", "tanh", "atan"]), inner)
        | st.builds("({})**{}".format, inner, st.sampled_from(["2", "3", "5", "b"]))
    ),
    max_leaves=7,
)


def model_of(text, operators=()):
    return Template(text, ("x", "z"), operators).model


@settings(max_examples=60, deadline=None, derandomize=True)
@given(texts)
def test_jacobians_are_sympys(text):
    model, symbols = model_of(text := f"a*x + b*z + {text}"), sympy.symbols("x z a b")
    law = sympy.sympify(text)
    assume(not law.has(sympy.zoo, sympy.nan, sympy.I))
    with np.errstate(all="ignore"):
        expected = [sympy.lambdify(symbols, law.diff(one))(*X.T, *CONSTANTS[0]) + np.zeros(9) for one in symbols]
    values, jacobian = model.jacobian(X, CONSTANTS)
    assume(np.abs([values, *expected]).max() < 1e6 and jacobian.all())
    np.testing.assert_allclose(jacobian, expected[2:], rtol=1e-9, atol=1e-9)
    slopes = ParametricModel(model.formula.with_constants(CONSTANTS[0])).slopes(X)[1]
    np.testing.assert_allclose(slopes, expected[:2], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("operator", [*OPERATORS.values(), Operator.of(erf, "own")], ids=lambda one: one.name)
def test_every_operators_slopes_are_its_differences(operator):
    from sngp.nodes import Apply, Constant, Variable

    second = Constant(3.0) if operator.name == "powi" else Apply(OPERATORS["mul"], (1, 3))
    nodes = [
        Variable(0),
        Variable(1),
        Constant(0.7, True),
        Constant(1.05, True),
        Apply(OPERATORS["mul"], (0, 2)),
        second,
    ]
    model = ParametricModel(Formula([*nodes, Apply(operator, (4, 5)[: operator.arity])], ["x", "z"]))
    steps = 1e-6 * np.eye(model.count)[:, None]
    differences = (model.values(X, model.constants + steps) - model.values(X, model.constants - steps)) / 2e-6
    np.testing.assert_allclose(model.jacobian(X, model.constants)[1], differences, rtol=1e-6, atol=1e-8)


def test_each_row_may_have_its_own_constants():
    own = np.random.default_rng(1).uniform(1, 2, (9, 2))
    values, jacobian = model_of("a*exp(b*x)").jacobian(X, own)
    np.testing.assert_allclose(values, own[:, 0] * np.exp(own[:, 1] * X[:, 0]))
    np.testing.assert_allclose(jacobian, [values / own[:, 0], values * X[:, 0]])
