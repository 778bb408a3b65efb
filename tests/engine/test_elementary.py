"""The elementary functions: their error in units of the last place against mpmath, and their special values."""

from functools import cache

import mpmath
import numpy as np
import pytest

from sngp._program import Program
from sngp.nodes import Apply, Variable
from sngp.operators import OPERATORS

COUNT = 1000  # arguments of each kind
#: The largest errors allowed, as docs/development.md states them.
ULPS = {
    "exp": 1.5, "log": 1.5, "pow": 2, "cbrt": 1, "sin": 3, "cos": 3, "tan": 4, "tanh": 3,
    "arcsin": 3, "arccos": 2, "arctan": 2,
}  # fmt: skip
EXACT = {
    "pow": mpmath.power,
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "arcsin": mpmath.asin,
    "arccos": mpmath.acos,
    "arctan": mpmath.atan,
}
TINY, NORMAL, HUGE = 5e-324, np.finfo(float).tiny, np.finfo(float).max
SIZES = [0, TINY, 1e-310, NORMAL, 1e-20, 0.5, 1 - 2**-53, 1, 1 + 2**-52, 2, 2.5, 3, 709.78, 709.79, 745.1, 745.2]
SIZES += [1e7, 1.0000001e7, 2.0**52 - 0.5, 2.0**52 + 1, 2.0**53 - 1, 2.0**53 + 2, 1e22, 1e300, HUGE, np.inf, np.nan]
SPECIAL = np.array([*SIZES, *np.negative(SIZES)])


def evaluate(name, *operands):
    columns = range(len(operands))
    return Program([*map(Variable, columns), Apply(OPERATORS[name], tuple(columns))])(np.column_stack(operands) * 1.0)


def arguments(name):
    """Over the whole domain, and where the reduction is hardest."""
    random = np.random.default_rng(0)

    def even(low, high):
        return random.uniform(low, high, COUNT)

    def sizes(low, high):
        return np.exp(even(np.log(low), np.log(high)))

    def signed(*parts):
        return np.concatenate(parts) * random.choice([-1, 1], COUNT * len(parts))

    near_one = 1 + signed(sizes(1e-15, 0.5))
    if name == "pow":
        bases = np.concatenate([sizes(TINY, HUGE), even(0.5, 2), near_one])
        exponents = random.uniform(-745, 709, len(bases)) / np.log(bases)
        return np.r_[bases, even(0, 10), even(-10, 0)], np.r_[exponents, even(-5, 5), even(-99, 99).round()]
    if name in ("sin", "cos", "tan"):
        quarter_turns = sizes(1, 6e6).round() * (np.pi / 2)
        return (signed(even(0, 7), even(0, 1e7), sizes(TINY, HUGE), sizes(1e-3, 1e8), quarter_turns),)
    if name in ("arcsin", "arccos"):
        return (signed(even(0, 1), even(0.45, 0.55), sizes(TINY, 1), 1 - sizes(1e-16, 1)),)
    if name == "exp":
        return (np.r_[even(-745, 709.7), even(-745, -708), signed(even(0, 2), sizes(1e-20, 1))],)
    positive = (even(0, 3), sizes(TINY, HUGE), sizes(TINY, NORMAL), sizes(1e-3, 30), near_one)
    return (np.concatenate(positive) if name == "log" else signed(*positive),)


@cache
def exact(name):
    """The arguments, the nearest doubles to the true values, and by how many last places the truth lies above them."""
    operands, function = arguments(name), EXACT.get(name) or getattr(mpmath, name)
    with mpmath.workprec(120):
        values = [function(*map(mpmath.mpf, row)) for row in zip(*operands, strict=True)]
        nearest = np.array(values, float)
        places = np.spacing(np.abs(nearest))
        return operands, nearest, np.array((np.array(values) - nearest) / places, float)


def worst_error(name):
    operands, nearest, rest = exact(name)
    return np.abs((evaluate(name, *operands) - nearest) / np.spacing(np.abs(nearest)) - rest).max()


@pytest.mark.parametrize("name", ULPS)
def test_error_in_the_last_place(instruction_set, name):
    assert worst_error(name) <= ULPS[name]


@pytest.mark.parametrize("name", ULPS)
def test_special_values(instruction_set, name):
    operands = [grid.ravel() for grid in np.meshgrid(*[SPECIAL] * OPERATORS[name].arity, indexing="ij")]
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*operands)
    values, is_number = evaluate(name, *operands), ~np.isnan(expected)
    np.testing.assert_allclose(values, expected, rtol=1e-15, atol=TINY)
    np.testing.assert_array_equal(np.signbit(values[is_number]), np.signbit(expected[is_number]))


@pytest.mark.parametrize(
    ("name", "x", "value"),
    [
        ("exp", 0, 1), ("log", 1, 0), ("log", np.e, 1), ("sin", 0, 0), ("sin", np.pi / 2, 1), ("cos", 0, 1),
        ("cos", np.pi, -1), ("tanh", 30, 1), ("arcsin", 1, np.pi / 2), ("arccos", 1, 0), ("arccos", -1, np.pi),
        ("arctan", 1, np.pi / 4),
    ],
)  # fmt: skip
def test_values_that_everyone_knows_are_exact(instruction_set, name, x, value):
    assert evaluate(name, [x]) == value


def test_whole_powers_and_roots_are_exact(instruction_set):
    bases, exponents = (grid.ravel() for grid in np.meshgrid(np.arange(-20, 21), np.arange(11), indexing="ij"))
    np.testing.assert_array_equal(evaluate("pow", bases, exponents), bases**exponents)
    roots = np.arange(-1000, 1001)
    np.testing.assert_array_equal(evaluate("cbrt", roots**3), roots)


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_a_huge_angle_leaves_its_neighbours_alone(instruction_set, name):
    x = np.random.default_rng(0).uniform(-50, 50, 200)
    np.testing.assert_array_equal(evaluate(name, np.r_[1e22, x])[1:], evaluate(name, x))
