"""Columns' names and containers, from the fit to each output."""

import ast
import re

import astropy.table
import astropy.units
import dask.array
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as arrow
import pytest
import sympy
import xarray
from astropy.utils.masked import Masked

import sngp
from sngp import Formula, SNGPClassifier, SNGPRegressor, SNGPTransformer, Tracker

QUICK = {"max_evals": 500_000, "random_state": 0}


def frame(*names):
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (60, len(names))), columns=names)


def test_names_that_sympy_knows_stay_plain_symbols():
    X = frame("N", "S", "I", "E", "beta", "gamma", "lambda")
    y = X.beta * X.S * X.I / X.N
    model = SNGPRegressor(**QUICK).fit(X, y)
    beta, S, I, N = sympy.symbols("beta S I N")  # noqa: E741
    assert model.sympy() == sympy.sympify(model.formula_.export("sympy")) == beta * S * I / N
    exported = {}
    exec(model.formula_.python(), exported)
    assert exported["formula"](X.to_numpy()) == pytest.approx(y.to_numpy())


def test_similar_names_stay_distinct_and_are_matched():
    X = frame("mass (kg)", "a b", "a_b", "T [°C]")
    y = X["mass (kg)"] * X["a b"] / X["a_b"] * X["T [°C]"]
    model, reordered = SNGPRegressor(**QUICK).fit(X, y), X.iloc[:, ::-1]
    assert {symbol.name for symbol in model.sympy().free_symbols} == set(X)
    assert model.result_.predict(reordered) == pytest.approx(y.to_numpy())
    with pytest.raises(ValueError, match="same order"):
        model.predict(reordered)
    for predict in model.predict, model.result_.predict:
        with pytest.raises(ValueError, match="a_b"):
            predict(X.drop(columns="a_b"))


@pytest.mark.parametrize("name", ['it\'s "q"', "a\nb", "*/ c", "$x^$", "=1+1", "<b>x", "\x1b[2J"])
def test_a_name_stays_text(name, tmp_path):
    X = frame(name)
    result = sngp.fit(X, 2 * X[name], **QUICK)
    formula, plain = result.formula, Formula(result.formula.nodes, ["x"])
    assert Formula.parse(str(formula)).variables == (name,)
    assert ast.dump(ast.parse(formula.python())) == ast.dump(ast.parse(plain.python()))
    assert re.sub("//.*", "", formula.c()) == re.sub("//.*", "", plain.c())
    assert formula.spreadsheet() == plain.spreadsheet()
    assert all(map(str.isprintable, str(result).split("\n"))) and repr(name) in str(result)
    assert "<b>" not in result.to_frame().to_html() + result._repr_latex_()
    assert result._repr_latex_().replace(r"\$", "").count("$") == 4


def test_every_container_gives_the_same_model():
    X = np.random.default_rng(0).integers(1, 9, (40, 2))
    y = 1.7 * X[:, 0] / X[:, 1] + np.random.default_rng(1).normal(0, 0.05, 40)
    frozen = X.astype(float)
    frozen.flags.writeable = False
    tables = [X, X.tolist(), frozen, np.repeat(frozen, 2, axis=1)[:, ::2], pl.DataFrame(X, ["x0", "x1"], orient="row")]
    targets = [y.tolist(), pd.Series(y), pd.DataFrame({"y": y}), y[:, None], pl.Series(y)]
    options = QUICK | {"max_evals": 30_000}
    expected = sngp.fit(frozen, y, **options)
    for table, target in zip(tables, targets, strict=True):
        model = SNGPRegressor(**options).fit(table, target)
        assert model.result_.front == sngp.fit(table, target, **options).front == expected.front
        assert model.predict(table).tolist() == expected.predict(X).tolist()


@pytest.mark.parametrize(
    "values",
    [["1.5", "2.5", "text"] * 20, 1j, np.nan, np.inf, pd.array([1, None] * 30, dtype="Int64")],
    ids=type,
)
def test_every_front_names_the_column_that_it_refuses(values):
    X = frame("a", "b")
    y, bad = (X.a > 2).astype(int), X.assign(b=values)
    regressor, classifier, transformer = (
        kind(max_evals=1).fit(X, y) for kind in (SNGPRegressor, SNGPClassifier, SNGPTransformer)
    )
    for use in regressor.predict, classifier.predict, transformer.transform:
        with pytest.raises(ValueError, match="column 'b'"):
            use(bad)
    trackers = Tracker(), Tracker(names=["b", "a"])
    fits = sngp.fit, regressor.fit, regressor.partial_fit, classifier.fit, transformer.fit
    for fit in *fits, *(tracker.update for tracker in trackers):
        with pytest.raises(ValueError, match="column 'b'"):
            fit(bad, y)


def test_a_frames_row_is_matched_by_name():
    X, tracker = frame("a", "b"), Tracker(**QUICK)
    tracker.update(X.iloc[0], X.a[0] / X.b[0])
    assert tracker.names == ("a", "b")
    for row in range(1, 20):
        tracker.update(X.iloc[row, ::-1], X.a[row] / X.b[row])
    assert str(tracker.formula) == "a/b"
    assert tracker.predict(pd.Series({"b": 2, "a": 6})) == tracker.predict(pd.Series([6, 2])) == 3


def test_one_row_of_one_column_may_be_a_number():
    tracker = Tracker()
    tracker.update(2.0, 5.0)
    assert tracker.predict(2.0).tolist() == [5]


def test_what_is_masked_is_not_predicted():
    masked = np.ma.masked_less([[1.0], [-999.0]], 0)
    for X in masked, {"x0": masked[:, 0]}:
        with pytest.warns(RuntimeWarning, match="1 of 2 rows"):
            assert Formula.parse("2*x0")(X) == pytest.approx([2, np.nan], nan_ok=True)


def test_weights():
    x = np.linspace(1, 4, 35)[:, None]
    weights = np.arange(35) < 30
    y = np.where(weights, 2 * x[:, 0], 1e6)
    assert str(SNGPRegressor(**QUICK).fit(x, y, weights).formula_) == "2*x0"
    with pytest.raises(ValueError, match="negative in row 30"):
        SNGPRegressor(**QUICK).fit(x, y, weights - 0.5)


def test_the_listed_loss_is_weighted():
    X, weights = frame("a", "b"), np.arange(60) % 4
    model = SNGPRegressor(max_size=3, **QUICK).fit(X[["a"]], X.a + X.b, weights)
    assert model.result_.loss == pytest.approx(np.average((model.predict(X[["a"]]) - X.a - X.b) ** 2, weights=weights))


def fronts():
    estimators = (kind(max_evals=1) for kind in (SNGPRegressor, SNGPClassifier, SNGPTransformer))
    return sngp.fit, Tracker().update, SNGPRegressor().partial_fit, *(estimator.fit for estimator in estimators)


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda values: np.ma.masked_equal(values, 0), "masked values"),
        (lambda values: Masked(values, values == 0), "masked values"),
        (lambda values: list(np.ma.masked_equal(values, 0)), "masked values|NaN"),
        (lambda values: values * astropy.units.deg, "quantity with a unit"),
        (lambda values: astropy.table.Column(values, unit="deg"), "quantity with a unit"),
        (lambda values: pint.Quantity(values, "deg"), "quantity with a unit"),
        (lambda values: list(pint.Quantity(values, "deg")), "quantity with a unit"),
    ],
)
def test_no_front_drops_a_mask_or_a_unit(wrap, message):
    X, y = np.arange(60.0).reshape(30, 2), (np.arange(30.0) + 1) % 2
    for fit in fronts():
        for arguments in (wrap(X), y), (X, wrap(y)):
            with pytest.raises(ValueError, match=message):
                fit(*arguments)
    with pytest.raises(ValueError, match=message):
        SNGPRegressor(max_evals=1).fit(X, y).predict(wrap(X))


def test_a_quantity_is_not_predicted_as_a_bare_number():
    angles = [90.0] * astropy.units.deg
    for X in angles, {"a": angles}, astropy.table.QTable({"a": angles}), {"a": pint.Quantity(90, "deg")}:
        with pytest.raises(ValueError, match="quantity with a unit"):
            Formula.parse("sin(a)")(X)


@pytest.mark.parametrize(
    "convert",
    [
        arrow.table,
        lambda X: pl.from_pandas(X).lazy(),
        lambda X: X.convert_dtypes(),
        lambda X: X.to_records(index=False),
        lambda X: X.to_dict("list"),
        astropy.table.Table.from_pandas,
        xarray.Dataset,
    ],
)
def test_tables_of_other_libraries_keep_their_names(convert):
    X = frame("a", "b").assign(on=np.arange(60) % 2 > 0)
    y, table, reordered = X.a / X.b + X.on, convert(X), convert(X.iloc[:, ::-1])
    expected, tracker = sngp.fit(X, y, **QUICK), Tracker()
    assert sngp.fit(table, y, **QUICK).front == expected.front
    assert expected.predict(reordered).tolist() == expected.predict(X).tolist()
    tracker.update(table, y)
    assert tracker.names == SNGPRegressor(max_evals=1).fit(table, y).formula_.names == ("a", "b", "on")


def test_an_arrays_own_name_is_no_columns():
    X = frame("a", "b").to_numpy()
    for table in xarray.DataArray(X, name="readings"), dask.array.from_array(X), dask.array.from_array(X[:, 0]):
        assert sngp.fit(table, X[:, 0], max_evals=1).formula.names[0] == "x0"
