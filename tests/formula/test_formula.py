import math
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sngp.formula import Formula
from sngp.nodes import Apply, Constant, Variable
from sngp.operators import OPERATORS, Operator

ADD, MUL, SIN, POWI = (OPERATORS[name] for name in ("add", "mul", "sin", "powi"))
FREE = Constant(2.5, free=True)
LINE = Formula([Variable(0), FREE, Apply(MUL, (1, 0)), FREE, Apply(ADD, (2, 3))], ["a", "b"])
MIXED = Formula.parse("c - 2*a", ["a", "b", "c"])
ROWS = np.array([[1.0, 0, 5], [2, 0, 3]])
COLUMNS = {"c": [5, 3], "note": ["p", "q"], "a": [1, 2]}


def test_dead_nodes_are_dropped_and_equal_ones_merged():
    nodes = [Variable(0), Variable(1), Variable(1), Apply(SIN, (1,)), Apply(SIN, (2,)), Apply(ADD, (3, 4))]
    formula = Formula(nodes, ["a", "b"])
    assert formula.nodes == (Variable(1), Apply(SIN, (0,)), Apply(ADD, (1, 1)))
    assert (formula.size, formula.distinct_nodes, formula.variables) == (5, 3, ("b",))


def test_free_constants_stay_apart_and_can_be_replaced():
    assert LINE.constants == (2.5, 2.5)
    assert str(LINE.with_constants(np.array([3.0, -1.0]))) == "3*a - 1"
    with pytest.raises(ValueError, match="2 free constant"):
        LINE.with_constants([1])


def test_the_two_zeros_stay_apart():
    assert Formula.parse("min(0, -0)").distinct_nodes == 3


def test_rounding_spares_pi_and_exponents():
    formula = Formula.parse("1.23456*x0**123/pi")
    assert str(formula.rounded(2)) == "1.2*x0**123/pi"
    assert LINE.with_constants([1234, 0.5678]).rounded(2).constants == (1200, 0.57)
    with pytest.raises(ValueError, match="at least 1"):
        formula.rounded(0)


@pytest.mark.parametrize(
    ("nodes", "names", "message"),
    [
        ([], ["a"], "at least one node"),
        ([Variable(1)], ["a"], "column 1"),
        ([Variable(-1)], ["a"], "column -1"),
        ([Constant(math.nan)], [], "finite"),
        ([Apply(SIN, (0,))], [], "earlier"),
        ([Variable(0), Apply(ADD, (0,))], ["a"], "takes 2"),
        ([Variable(0), Constant(0.5), Apply(POWI, (0, 1))], ["a"], "whole"),
        ([Variable(0), Apply(Operator("mine", 1), (0,))], ["a"], "no function"),
        ([(0,)], ["a"], "not a Variable"),
        ([Variable(0)], ["a", "b", "b"], "named 'b'"),
        ([Variable(0)], "ab", "sequence of strings"),
    ],
)
def test_a_bad_graph_is_refused(nodes, names, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Formula(nodes, names)


def test_a_formula_is_an_immutable_value():
    expected = MIXED(ROWS)
    copy = pickle.loads(pickle.dumps(MIXED))
    assert len({MIXED, copy, LINE, Formula(MIXED.nodes, ["c", "b", "a"])}) == 3
    assert np.array_equal(copy(ROWS), expected)
    with pytest.raises(AttributeError):
        MIXED.names = ()


@pytest.mark.parametrize(
    "X",
    [
        ROWS,
        ROWS.tolist(),
        np.broadcast_to(ROWS.repeat(2, axis=1)[:, ::2], (2, 3)),
        ROWS.astype(np.int8),
        ROWS.astype(">f8"),
        COLUMNS,
        pd.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS),
    ],
)
def test_all_containers_agree(X):
    assert MIXED.predict(X).tolist() == [3, -1]


def test_loose_shapes():
    assert Formula.parse("2*x0")(np.array([1.0, 10.0])).tolist() == [2, 20]
    assert Formula.parse("x0 - x1")(pd.DataFrame({"p": [5], "q": [2]})).tolist() == [3]
    assert MIXED({"a": 1, "c": [5, 6]}).tolist() == [3, 4]
    assert MIXED({"a": 1, "c": 5}).tolist() == [3]
    assert MIXED(ROWS[:0]).shape == (0,)
    for X in ROWS, COLUMNS, pd.DataFrame(COLUMNS):
        assert Formula.parse("7.25")(X).tolist() == [7.25, 7.25]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (ROWS[:, :2], r"shape \(rows, 3\)"),
        (ROWS[0], r"shape \(rows, 3\)"),
        (ROWS * 1j, "real numbers"),
        (pd.DataFrame({"a": [1], "b": [1], "d": [1]}), "no column 'c'"),
        (pd.DataFrame(ROWS, columns=["a", "a", "c"]), "two columns are named 'a'"),
        ({"a": [1], "c": [1, 2]}, "differ in length"),
        ({"a": [[1]], "c": [1]}, "one-dimensional"),
        ({"a": ["one"], "c": [1]}, "'a' must hold real numbers"),
    ],
)
def test_bad_input_is_explained(X, message):
    with pytest.raises(ValueError, match=message):
        MIXED(X)


def test_a_large_table_is_converted_in_blocks():
    X = np.arange(900_000, dtype=np.int32).reshape(-1, 3)
    tracemalloc.start()
    y = MIXED(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(y, X[:, 2] - 2 * X[:, 0])
    assert peak < 1.5 * y.nbytes


@pytest.mark.parametrize("X", [[-1], [-1, 1]])
def test_outside_the_domain_is_nan_with_a_warning(X):
    with pytest.warns(RuntimeWarning, match=f"1 of {len(X)} rows"):
        assert np.isnan(Formula.parse("log(x0)")(X)[0])


def test_import_is_light():
    script = "import sys, sngp.formula; print(*{'sympy', 'scipy', 'pandas', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
