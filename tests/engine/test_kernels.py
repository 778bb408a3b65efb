"""Each operator of the table against NumPy, on each instruction set."""

import ctypes
import ctypes.util

import numpy as np
import pytest
from scipy import LowLevelCallable, special

from sngp import _kernels
from sngp._program import Program
from sngp.nodes import Apply, Constant, Variable
from sngp.operators import OPERATORS, Operator

# An operator that is not listed has NumPy's name.
NUMPY = {
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pdiv": lambda a, b: np.where(b == 0, 1, a / b),
    "neg": np.negative,
    "cube": lambda a: a**3,
    "pow": np.power,
    "powi": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "step": lambda a: np.heaviside(a, 1),
    "erf": special.erf,
    "where": lambda a, b: np.where(np.isnan(a), a, np.where(a > 0, b, 0)),
    "where_not": lambda a, b: np.where(np.isnan(a), a, np.where(a > 0, 0, b)),
}
SPECIAL = [0.0, 1.0, -1.0, 0.5, -2.0, 1e-300, 1e300, np.inf, -np.inf, np.nan]


def evaluate(operator, X):
    return Program([Variable(0), Variable(1), Apply(operator, (0, 1)[: operator.arity])])(X)


@pytest.mark.parametrize("name", OPERATORS)
def test_kernel_matches_numpy(instruction_set, name):
    operator, random = OPERATORS[name], np.random.default_rng(0)
    X = np.vstack([random.normal(size=(301, 2)) * scale for scale in (0.5, 20)])
    X = np.vstack([X, [(a, b) for a in SPECIAL for b in SPECIAL]])
    with np.errstate(all="ignore"):
        expected = (NUMPY.get(name) or getattr(np, name))(*X.T[: operator.arity])
    np.testing.assert_allclose(evaluate(operator, X), expected, rtol=2e-15)


@pytest.mark.parametrize("name", ["sin", "cos", "tanh"])
def test_no_wave_exceeds_one(instruction_set, name):
    near = np.append(np.geomspace(1e-14, 1e-7, 5000), 5.308219272119295e-12)
    x = (np.arange(-16, 17)[:, None] * np.pi / 2 + near).ravel()
    assert np.abs(evaluate(OPERATORS[name], np.column_stack([x, x]))).max() <= 1


@pytest.mark.parametrize("exponent", [-8, -2.5, -1, -0.5, 0, 0.3, 0.5, 1, 2, 3.5, 8, 9])
def test_constant_powers(instruction_set, exponent):
    x = np.linspace(-3, 3, 61)
    program = Program([Variable(0), Constant(exponent), Apply(OPERATORS["pow"], (0, 1))])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(program(x[:, None]), x ** float(exponent), rtol=4e-15)


@pytest.mark.parametrize("name", ["sin", "exp", "log", "tanh"])
def test_a_row_has_one_value_wherever_it_stands(instruction_set, name):
    X = np.random.default_rng(0).uniform(0.1, 5, (21, 2))
    assert evaluate(OPERATORS[name], X).tolist() == [evaluate(OPERATORS[name], row[None])[0] for row in X]


def test_choosing_an_instruction_set(instruction_set):
    assert _kernels.instruction_set() == instruction_set
    assert _kernels.instruction_sets()[-1] == "baseline"
    with pytest.raises(ValueError, match="choose from .*baseline"):
        _kernels.use_instruction_set("mmx")


def test_a_users_python_function():
    X = np.random.default_rng(0).normal(size=(300, 2))
    np.testing.assert_array_equal(evaluate(Operator("hypot", 2, function=np.hypot), X), np.hypot(*X.T))
    with pytest.raises(ZeroDivisionError):
        evaluate(Operator("broken", 1, function=lambda a: 1 / 0), X)


@pytest.mark.skipif(not ctypes.util.find_library("m"), reason="needs libm")
def test_a_users_compiled_function():
    sinh = ctypes.CDLL(ctypes.util.find_library("m")).sinh
    sinh.restype, sinh.argtypes = ctypes.c_double, [ctypes.c_double]
    X = np.random.default_rng(0).normal(size=(11, 2))
    np.testing.assert_allclose(evaluate(Operator("sinh", 1, function=LowLevelCallable(sinh)), X), np.sinh(X[:, 0]))
    with pytest.raises(ValueError, match="signature"):
        evaluate(Operator("sinh", 2, function=LowLevelCallable(sinh)), X)


@pytest.mark.parametrize(
    ("operator", "message"), [(Operator("mystery", 1), "needs a function"), (Operator("add", 3), "one or two")]
)
def test_bad_operators(operator, message):
    with pytest.raises(ValueError, match=message):
        _kernels.OperatorSet([operator])


@pytest.mark.parametrize(
    "nodes",
    [[], [Variable(-1)], [Variable(0), Apply(OPERATORS["add"], (0,))], [Variable(0), Apply(OPERATORS["neg"], (1,))]],
)
def test_bad_programs(nodes):
    with pytest.raises(ValueError, match="node"):
        Program(nodes)


@pytest.mark.parametrize("X", [np.ones(3), np.ones((3, 1)), np.ones((3, 2), np.float32), np.ones((3, 2), ">f8")])
def test_bad_rows_for_a_program(X):
    with pytest.raises(ValueError, match="float64 array of at least 2 columns"):
        Program([Variable(1)])(X)
