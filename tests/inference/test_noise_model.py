"""Data as they are measured and stored: the law is found, and the noise is named."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import sngp
from sngp.inference.rounding import Digits


def fit(X, y, **options):
    return sngp.fit(X, y, **{"random_state": 0, "max_evals": 1_000_000} | options)


def with_digits(values, digits):
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"))(values)


def test_relative_noise_with_both_signs(rng):
    X = 10 ** rng.uniform(-2, 2, (300, 2)) * rng.choice([-1, 1], (300, 2))
    y = X.prod(axis=1) * (1 + 0.01 * rng.normal(size=300))
    result = fit(X, y)
    assert (str(result.formula), result.noise, result.loss_name) == ("x0*x1", ("proportional",), "weighted")
    assert result.uncertainty.relative_noise == pytest.approx(0.01, rel=0.15)
    for formula, loss in result.front:
        assert loss == pytest.approx(np.average((formula(X) - y) ** 2, weights=result.weights(X, y)), rel=1e-9)
    assert result.history[-1][1] == result.front[-1].loss and "Noise: proportional" in str(result)
    plain = fit(X, y, loss="squared")
    assert plain.noise == () and plain.loss == pytest.approx(np.mean((plain.predict(X) - y) ** 2))


def test_a_diode(rng):
    voltage = np.linspace(-0.5, 0.6, 111)
    current = 1.8e-13 * np.expm1(voltage / 0.0297)
    formula = fit(voltage, current * (1 + 0.02 * rng.normal(size=111)), max_evals=3_000_000).formula
    assert formula.size <= 8 and formula(voltage[:40]) == pytest.approx(current[:40], rel=0.02, abs=0)


@pytest.mark.parametrize(
    "stored",
    [
        np.float32,
        lambda a: a.astype(np.float32).astype(str).astype(float),
        lambda a: with_digits(a, 6),
        lambda a: a.round(3),
    ],
    ids=["float32", "float32 as text", "6 digits", "3 decimals"],
)
def test_data_that_are_exact_to_their_last_digit_end_the_search(stored, rng):
    X = rng.uniform(1, 5, (300, 3))
    result = fit(stored(X), stored(9.80665 * X[:, 0] * X[:, 1]), max_evals=20_000_000)
    assert (result.stop_reason, result.noise, result.formula.size) == ("exact", ("rounding",), 5)
    assert result.formula.constants == pytest.approx([9.80665], rel=1e-4) and result.evaluations < 500_000


def test_noise_in_the_last_digits_is_no_rounding(rng):
    x = np.arange(1, 200) / 10
    result = fit(x, (2.37 * x + 0.003 * rng.normal(size=199)).round(3), max_evals=300_000)
    assert (result.stop_reason, result.noise) == ("budget", ("constant",))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(2, 11), st.integers(-30, 30), st.integers(0, 99))
def test_the_last_digit_bounds_the_rounding(digits, power, seed):
    values = 10 ** (power + np.random.default_rng(seed).uniform(0, 3, 100))
    stored = with_digits(values, digits)
    errors = abs(stored - values) / Digits.of(stored).steps(stored)
    assert Digits.of(values) is None and 0.3 < errors.max() <= 0.501


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("rows", [(4, 13), (18, 19), (7,)])
def test_no_term_rests_on_a_row_or_two(noise, rows, rng):
    x = np.arange(1, 21) / 4
    y = 3 * x**2 + noise * rng.normal(size=20)
    y[list(rows)] = -999 if len(rows) > 1 else y[rows] + 17.3
    result = fit(x, y, max_evals=2_000_000)
    assert result.formula.size == 5 and result.predict([3.0]) == pytest.approx(27, rel=0.01)
    assert (result.outliers, result.rows) == (rows, 20 - len(rows)) and f"{rows[0]} (y = " in result.notes[0]


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_last_row_of_sums(noise, rng):
    x = np.arange(1, 21) / 4
    y = 3 * x**2 + noise * rng.normal(size=20)
    result = fit(np.append(x, x.sum()), np.append(y, y.sum()), max_evals=2_000_000)
    assert result.formula.size == 5 and result.outliers == (20,)


def test_a_narrow_feature_is_no_outlier(rng):
    x = np.linspace(0, 5, 200)
    result = fit(x, 10 * np.maximum(x - 4.6, 0) + 0.02 * rng.normal(size=200), max_evals=3_000_000)
    assert result.outliers == () and result.r2 > 0.99


def test_heavy_tails(rng):
    X = rng.uniform(1, 5, (4300, 2))
    y = 2.37 * X[:, 0] / X[:, 1] + 0.1 * rng.standard_t(2, 4300)
    result = fit(X[:300], y[:300])
    low, high = result.interval(X[300:])
    assert result.formula.size == 5 and "heavy tails" in result.noise
    assert np.mean((low < y[300:]) & (y[300:] < high)) == pytest.approx(0.95, abs=0.025)


def test_plain_noise_is_seldom_taken_for_another():
    kinds = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.uniform(1, 5, 10 + 5 * seed)
        kinds.append(sngp.fit(x, 2 * x + 3 + 0.3 * rng.normal(size=len(x)), template="a*x0 + b").noise)
    assert kinds.count(("constant",)) >= 38


def test_residuals_that_run_together_widen_the_errors():
    x, misses = np.linspace(0, 10, 600), []
    for seed in range(30):
        noise = lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(size=700))[100:]
        result = sngp.fit(x, 2 * x + 3 + 0.1 * noise, template="a*x0 + b", random_state=0)
        misses.append((result.constants[0].value - 2) / result.constants[0].standard_error)
    assert "correlated" in result.noise and "the form misses something" in result.notes[0]
    assert 0.7 < np.std(misses) < 1.6  # independent noise would make it 4.4


def test_equal_rows_that_come_by_chance_all_count(rng):
    x = rng.integers(0, 2, 5000) * 1.0
    for y in np.round(10 + 1.3 * x + 2 * rng.normal(size=5000)), 1.0 * (rng.random(5000) < 0.3 + 0.2 * x):
        assert fit(x, y, max_evals=200_000).predict([0, 1]) == pytest.approx(
            [y[x == 0].mean(), y[x == 1].mean()], abs=0.03
        )
        base = sngp.fit(x, y, template="a + b*x0", loss="squared").constants[0]
        assert base.standard_error == pytest.approx(y[x == 0].std() / np.sqrt(np.sum(x == 0)), rel=0.06)


def test_a_curve_over_six_decades_is_right_on_every_row():
    celsius = np.arange(0, 361, 20.0)
    kelvin = celsius + 273.15
    pressure = with_digits(np.exp(24.3 - 7900 / kelvin - 0.78 * np.log(kelvin)), 2)
    assert fit(celsius, pressure, max_evals=25_000_000).predict(celsius) == pytest.approx(pressure, rel=0.2)


@pytest.mark.parametrize("kind", ["exponential", "lognormal"])
def test_wide_proportional_noise_is_fitted_by_its_mean(kind, rng):
    x = rng.uniform(1, 5, 400)
    y = 3 * x**2 * (rng.exponential(1, 400) if kind == "exponential" else rng.lognormal(-0.5, 1, 400))
    result = fit(x, y)
    low, high = result.interval(x)
    assert result.predict([2.0, 4.0]) == pytest.approx([12, 48], rel=0.3) and np.mean((low < y) & (y < high)) > 0.9


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_few_outliers_among_very_many_rows(noise, rng):
    x = rng.uniform(1, 5, 50_000)
    y = 2.37 * x + noise * rng.normal(size=len(x))
    y[[7, 20_000, 31_111]] = -9999
    result = fit(x, y, max_evals=400_000)
    assert result.outliers == (7, 20_000, 31_111) and result.formula.constants == pytest.approx([2.37], abs=1e-3)


@pytest.mark.parametrize("share", [0.03, 0.1])
def test_rare_events_among_zeros_are_no_spikes(share, rng):
    x = rng.uniform(1, 5, 100)
    y = (np.arange(100) < 100 * share) * rng.exponential(5, 100).round()
    result = fit(x, y, max_evals=2_000_000)
    assert result.formula.variables == () and result.predict([2.0]) == pytest.approx(y.mean(), rel=1e-3)


def test_a_tiny_y_is_not_exact_for_that(rng):
    x = rng.uniform(1, 5, 100)
    result = fit(x, 1e-120 * (2.37 * x + 0.1 * rng.normal(size=100)), max_evals=200_000)
    assert result.stop_reason == "budget" and result.r2 > 0.99
