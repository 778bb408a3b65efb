import numpy as np
import pytest
from scipy.optimize import curve_fit, root
from scipy.special import expit
from scipy.stats import linregress

import sngp

RNG = np.random.default_rng(0)
X = RNG.uniform(0.1, 5, 60)
Y = 2 * X / (0.5 + X) + 0.02 * RNG.standard_normal(60)


def fit(x=X, y=Y, **options):
    return sngp.fit(x, y, names=["x"], random_state=0, **options)


def values(result):
    return {constant.name: constant.value for constant in result.constants}


@pytest.mark.parametrize("sigma", [None, np.linspace(0.01, 0.05, 60)])
def test_constants_and_errors_agree_with_curve_fit(sigma):
    best, covariance = curve_fit(lambda x, a, b: a * x / (b + x), X, Y, sigma=sigma, absolute_sigma=sigma is not None)
    result = fit(template="a*x/(b + x)", sigma=sigma)
    assert values(result) == pytest.approx(dict(zip("ab", best, strict=True)), rel=1e-5)
    assert [one.standard_error for one in result.constants] == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-3)
    assert result.notes == ()


@pytest.mark.parametrize(
    ("template", "truth", "low", "high"),
    [
        ("a*exp(-b/x)", {"a": 4.6e10, "b": 4890}, 275, 420),
        ("a*exp(-b*x)*cos(w*x)", {"a": 2.4, "b": 0.31, "w": 2.7}, 0, 6),
        ("a*x**n", {"a": 1e-30, "n": -1.7}, 1e3, 1e5),
        ("k*x + k**2", {"k": -3}, 0, 1),
    ],
)
def test_no_starting_values_are_needed(template, truth, low, high):
    x = np.linspace(low, high, 80)
    y = sngp.Formula.parse(template)(truth | {"x": x})
    assert values(fit(x, y, template=template)) == pytest.approx(truth, rel=1e-6, abs=0)


def test_a_long_table_is_fitted_on_all_rows():
    x = np.linspace(0, 1, 10_000)
    y = 3 * x + 1 + np.random.default_rng(1).standard_normal(len(x))
    assert list(values(fit(x, y, template="a*x + b")).values()) == pytest.approx(np.polyfit(x, y, 1), rel=1e-5)


def test_a_constant_stays_within_its_bounds_and_the_others_make_up_for_it():
    result = fit(template="a*x/(b + x)", bounds={"b": (0.6, None)})
    (a,), _ = curve_fit(lambda x, a: a * x / (0.6 + x), X, Y)
    assert values(result) == pytest.approx({"a": a, "b": 0.6}, rel=1e-5)
    assert "'b' is at its bound" in result.notes[0]


def test_a_template_without_constants_is_only_measured():
    result = fit(template="2*x/(0.5 + x)")
    assert result.constants == () and result.loss == pytest.approx(np.mean((Y - 2 * X / (0.5 + X)) ** 2))


@pytest.mark.parametrize("loss", ["absolute", "huber", lambda y, predicted: np.abs(y - predicted)])
def test_robust_losses_ignore_outliers(loss):
    y = 2 * X + 500 * (np.arange(60) < 3)
    assert values(fit(y=y, template="a*x", loss=loss))["a"] == pytest.approx(2, rel=0.02)


def test_named_constants_and_notes_are_saved_and_shown(tmp_path):
    result = fit(template="a*x/(b + x)", bounds={"b": (0.6, 1)}, units={"x": "mol/m^3", "y": "mol/s"})
    result.save(tmp_path / "result.json")
    loaded = sngp.load(tmp_path / "result.json")
    assert (loaded.constants, loaded.notes) == (result.constants, result.notes)
    assert [one.unit for one in loaded.constants] == ["mol/s", "mol/m^3"]
    assert "b = 0.6 ± " in str(loaded) and result.notes[0] in str(loaded)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "a*t"}, "uses no column"),
        ({"template": "a*x +"}, "cannot read"),
        ({"template": 3}, "must be text"),
        ({"template": "a*log(-x)"}, "finite on all rows"),
        ({"template": "a*x", "bounds": {"b": (0, 1)}}, "constants are a"),
        ({"template": "a*x", "bounds": {"a": (1, 0)}}, "rising order"),
        ({"template": "a*x", "bounds": {"a": 1}}, "rising order"),
        ({"bounds": {"a": (0, 1)}}, "there is none"),
        ({"template": "a*x", "guesses": ["x"]}, "a template does not take it"),
        ({"template": "a*x", "algorithm": "sngp"}, "published"),
        ({"template": "a*x", "shape": "falling"}, "is not falling"),
        ({"template": "a*sin(x)", "units": {"x": "m", "y": "m"}}, "not consistent"),
        ({"guesses": [3]}, "text or a Formula"),
        ({"guesses": [sngp.Formula.parse("2*t")]}, "column 't'"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit(**options)


@pytest.mark.parametrize("guess", ["a*x/(b + x)", "x/(1 + x)*3", sngp.Formula.parse("3*x/(1 + x)")])
def test_a_guess_is_tuned_and_the_search_does_no_worse(guess):
    result = fit(guesses=[guess], max_evals=1)
    assert result.loss <= 1.02 * fit(template="a*x/(b + x)").loss and result.notes == ()


@pytest.mark.parametrize(
    ("guess", "options", "reason"),
    [
        ("sin(3*x)", {"shape": "rising"}, "not rising"),
        ("x + exp(x)", {"units": {"x": "m", "y": "m"}}, "not consistent"),
        ("exp(exp(x/9))", {"bans": {"exp": "exp"}}, "exp is banned inside exp"),
        ("sin(x)", {"operators": "+ *"}, "sin is not among"),
        ("sin(x) + cos(x)", {"max_size": 3}, "max_size is 3"),
        ("log(-x)", {}, "not finite"),
    ],
)
def test_a_guess_that_breaks_a_rule_is_reported(guess, options, reason):
    note = fit(guesses=[guess], max_evals=1, **options).notes[0]
    assert guess in note and reason in note


@pytest.mark.parametrize("seed", range(10))
def test_a_logistic_template_is_logistic_regression(seed):
    table = np.random.default_rng(0).uniform(1, 4, (120, 3))
    y = table[:, 0] * table[:, 1] + np.sin(table[:, 2]) > 6
    columns = np.c_[table[:, :2], np.ones(120)]
    theirs = root(lambda constants: (y - expit(columns @ constants)) @ columns, np.zeros(3)).x
    result = sngp.fit(table, y, loss="logistic", template="p*x0 + q*x1 + r", random_state=seed)
    assert result.formula.constants == pytest.approx(theirs, rel=1e-3)


@pytest.mark.parametrize("span", [100, 3600])
def test_a_line_through_timestamps(span):
    t = 1.7e9 + np.linspace(0, span, 60)
    y = 20 + 0.05 * (t - t[0]) + np.random.default_rng(0).normal(0, 0.05, 60)
    theirs, result = linregress(t - t[0], y), fit(t, y, template="a*x + b")
    assert (result.constants[0].value, result.notes) == (pytest.approx(theirs.slope, rel=1e-5), ())
    assert result.constants[0].standard_error == pytest.approx(theirs.stderr, rel=1e-3)
    centred = fit(t - t[0], y, template="a*x + b")
    assert np.array(result.interval(t)) == pytest.approx(np.array(centred.interval(t - t[0])), abs=1e-4)


def test_a_cubic_through_years():
    year = np.arange(2000, 2021.0)
    assert fit(year, ((year - 2010) / 10) ** 3, template="a*x**3 + b*x**2 + c*x + d").loss < 1e-12


@pytest.mark.parametrize("text", ["a*b*x/(c + x)", "a*x + b*x + c", "a*exp(b + x/9) + c"])
def test_constants_that_stand_in_for_each_other_have_no_standard_error(text):
    result = fit(template=text)
    assert [one.standard_error == np.inf for one in result.constants] == [True, True, False]
    assert result.notes[0] == "The data do not determine 'a', 'b'."


def test_a_loss_that_is_undefined_at_zero():
    result = fit(template="a*x/(b + x)", loss=lambda y, predicted: np.log(y / predicted) ** 2)
    best, _ = curve_fit(lambda x, a, b: np.log(a * x / (b + x)), X, np.log(Y))
    assert result.formula.constants == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("loss", ["huber", "absolute"])
@pytest.mark.parametrize("seed", range(4))
def test_a_robust_loss_finds_a_step_among_years(loss, seed):
    year = np.arange(1990, 2021.0)
    y = 1e6 / (1 + np.exp(-0.4 * (year - 2005))) + np.random.default_rng(0).normal(0, 4000, 31)
    assert sngp.fit(year, y, template="L/(1 + exp(-k*(x0 - m)))", loss=loss, random_state=seed).r2 > 0.999


def test_a_column_in_another_case_is_pointed_out():
    assert "the column is spelled 'T'" in sngp.fit(np.c_[X, Y], Y, names=["x", "T"], template="t*x").notes[0]


@pytest.mark.parametrize("text", ["a*x/sqrt(b + x**2)", "a*x/(b + x**3)**(1/3)"])
def test_a_direction_that_resists_proof_is_checked_on_a_grid(text):
    assert "at 10,000 points" in fit(template=text, shape="rising on 0..10000").notes[0]
    assert not fit(template=text, shape="rising on 0..5", loss="squared").notes


def test_a_constant_that_noise_puts_past_a_shapes_bound_is_moved_back():
    y, text = np.exp(-X) - 0.002 + 0.02 * np.random.default_rng(3).normal(size=60), "a*exp(-b*x) + c"
    free, kept = fit(y=y, template=text), fit(y=y, template=text, shape="positive on 0..50")
    assert free.predict([50]) < 0 <= kept.predict([50]) and kept.loss < 1.1 * free.loss


@pytest.mark.parametrize("seed", range(10))
def test_proportional_noise_over_two_decades_is_weighted(seed):
    x = np.geomspace(1, 30, 40)
    y = 2.3 * x**1.4 * np.random.default_rng(seed).normal(1, 0.05, 40)
    (exponent, _), covariance = np.polyfit(np.log(x), np.log(y), 1, cov=True)
    result = sngp.fit(x, y, template="a*x0**b", random_state=0)
    assert result.formula.constants[1] == pytest.approx(exponent, abs=0.01)
    assert result.uncertainty.standard_errors[1] == pytest.approx(covariance[0, 0] ** 0.5, rel=0.3)
