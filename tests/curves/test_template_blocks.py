"""Templates start where the data point, and return the canonical optimum."""

import numpy as np
import pytest

import sngp

X = np.random.default_rng(0).uniform(0, 100, 400)
NOISE = np.random.default_rng(1).standard_normal(400)


def bell(centre, width):
    return np.exp(-((X - centre) ** 2) / 2 / width**2)


def fit(y, template, x=X, seed=0, **options):
    return sngp.fit(x, y, names=["x"], template=template, random_state=seed, **options)


def constants(*args, **options):
    return {constant.name: constant.value for constant in fit(*args, **options).constants}


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_peaks_come_in_rising_order(seed):
    y = 9 * np.exp(-0.03 * X) + 7 * bell(45, 6.5) + 5 * bell(59, 5.5) + 0.1 * NOISE
    found = constants(y, "h*exp(-k*x) + a*exp(-(x - m)**2/(2*s**2)) + b*exp(-(x - n)**2/(2*w**2))", seed=seed)
    assert [found[name] for name in "msnw"] == pytest.approx([45, 6.5, 59, 5.5], abs=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_even_rows_give_the_lowest_frequency(seed):
    t = np.linspace(0, 6.5, 14)
    y = 1 + 2 * np.exp(-0.3 * t) * np.sin(2.2 * t + 0.4) + 0.01 * NOISE[:14]
    found = constants(y, "h + a*exp(-k*x)*sin(w*x + p)", x=t, seed=seed)
    assert [found[name] for name in "awp"] == pytest.approx([2, 2.2, 0.4], abs=0.05)


def test_a_fast_wave_in_the_users_own_terms():
    result = fit(3 * np.sin(41.3 * X - 2) + NOISE, "a*sin(2*pi*x/T + p)")
    assert result.formula.constants == pytest.approx((3, 2 * np.pi / 41.3, -2), rel=0.1)


def test_a_start_chooses_among_optima_that_a_note_tells_of():
    template = "a*exp(-(x - m)**2/s)"
    x = np.linspace(0, 90, 361)
    y = 3 * np.exp(-((x - 20) ** 2) / 8) + 2.99 * np.exp(-((x - 70) ** 2) / 8)
    assert any("restarts disagree" in note and "m = 70" in note for note in fit(y, template, x=x).notes)
    assert constants(y, template, x=x, start={"m": 68})["m"] == pytest.approx(70)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": {"q": 1}}, "start names 'q'"),
        ({"start": [1]}, "must map constants to numbers"),
        ({"start": {"a": np.nan}}, "finite number"),
        ({"start": {"a": 3}, "bounds": {"a": (0, 1)}}, "within its bounds"),
    ],
)
def test_a_bad_start_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fit(X, "a*x", **options)


def test_no_sign_is_left_over():
    assert str(fit(3 * np.exp(-2.4 * X / 50), "a*exp(-k*x)").formula) == "3*exp(-0.048*x)"


def test_a_branch_may_be_undefined_where_it_is_not_taken():
    result = fit(np.where(X < 63, 1, 4 + np.sqrt(abs(X - 50))) + 0.05 * NOISE, "where(x < c, a, b + sqrt(x - 50))")
    assert X[X < 63].max() < result.constants[0].value <= X[X >= 63].min()
    assert str(result.formula).startswith("where(x < 6") and result.r2 > 0.999


@pytest.mark.parametrize("sign", ["<", "<=", ">", ">="])
def test_where_compares_as_python_does(sign):
    x, formula = np.arange(5.0), sngp.Formula.parse(f"where(x {sign} 2, x + 1, -x)")
    expected = np.where(eval(f"x {sign} 2"), x + 1, -x).tolist()
    assert formula(x).tolist() == sngp.Formula.parse(str(formula))(x).tolist() == expected


@pytest.mark.parametrize("text", ["x < 2", "where(x, 1, 2)", "where(x < 1, 2)", "where(1 < x < 2, 1, 2)", "sin(x < 1)"])
def test_a_comparison_belongs_in_where(text):
    with pytest.raises(ValueError, match=r"where\(x < c, a, b\)"):
        sngp.Formula.parse(text)


def test_a_column_may_be_named_step():
    result = sngp.fit(X, 2.5 * X + 1, names=["step"], template="sign*step + 1")
    assert str(result.formula) == "2.5*step + 1"
