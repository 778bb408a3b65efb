"""The pick, its rivals, and how far it can be trusted."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import expit, j0
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import sngp
from sngp.inference.prior import form_length


def fit(X, y, **options):
    return sngp.fit(X, y, **{"random_state": 0, "max_evals": 500_000} | options)


def test_six_rising_points_are_a_curve():
    assert (np.diff(fit([1, 2, 3, 5, 7, 10], [52, 71, 75, 96, 103, 112]).predict([1, 3, 6, 10])) > 0).all()


@pytest.mark.parametrize("shape", [(30, 50), (30, 1000), (100, 1000)])
def test_pure_noise_is_a_constant(shape, rng):
    picks = [fit(rng.normal(size=shape), rng.normal(size=shape[0]), random_state=seed).formula for seed in range(10)]
    assert sum(not pick.variables for pick in picks) >= 9


def test_an_exact_law_that_is_wild_between_its_rows(rng):
    a, b, c, d = rng.uniform(-50, 50, (4, 100))
    y = np.sqrt(abs(a)) * np.exp(c) / (d**2 * np.log(abs(b)))
    result = fit(np.column_stack([a, b, c, d]), y, max_evals=20_000_000)
    assert result.stop_reason == "exact" and result.predict(np.column_stack([a, b, c, d])) == pytest.approx(
        y, rel=1e-9, abs=0
    )


def test_error_bars_count_in_the_pick(rng):
    x = rng.uniform(1, 5, 50)
    result = fit(x, 2.37 * x + 0.013 * x**2, sigma=1)
    assert result.formula.size == 3 and result.stop_reason == "settled"


def test_a_high_cost_is_no_ban(rng):
    X = rng.uniform(1, 5, (100, 4))
    assert str(fit(X[:, 0], np.sin(X[:, 0]), costs={"sin": 40, "cos": 40}).formula) == "sin(x0)"
    assert str(fit(X, X.prod(axis=1), operators="*", costs={"*": 90}).formula) == "x0*x1*x2*x3"


def test_many_weak_columns_are_a_linear_regression(rng):
    X, slopes = rng.normal(size=(1040, 6)), np.array([0.7, -0.6, 0.55, 0.8, -0.65, 0.75])
    y = X @ slopes + 0.5 * rng.normal(size=1040)
    assert np.std(fit(X[:40], y[:40]).predict(X[40:]) - y[40:]) < 0.62


def test_idle_columns_stay_out_of_a_linear_law(rng):
    for seed in range(5):
        X = rng.normal(size=(200, 5))
        assert fit(
            X, 2.3 * X[:, 0] + 3.4 * X[:, 1] + 1.5 + 2 * rng.normal(size=200), random_state=seed
        ).formula.variables == ("x0", "x1")


@pytest.mark.parametrize("noise", [0, 0.1])
def test_twin_columns_are_rivals(noise, rng):
    a, b = rng.uniform(1, 5, (2, 100))
    X = np.column_stack([a, b, 2.54 * a])
    result = fit(X, 1.37 * a * b + noise * rng.normal(size=100))
    first, second = result.rivals[:2]
    assert (first.formula, first.loss) == (result.formula, result.loss) and second.weight > 0.1
    assert {first.formula.variables, second.formula.variables} == {("x0", "x1"), ("x1", "x2")}
    assert sum(rival.weight for rival in result.rivals) == pytest.approx(1)
    where = dict(result.next_measurement)
    assert abs(where["x2"] - 2.54 * where["x0"]) > 5 and "tell them apart at x0 = " in str(result)
    low, high = result.interval([[2, 3, 5.08], [2, 3, 10]])
    assert high[1] - low[1] > 5 * (high[0] - low[0])
    assert np.isfinite(result.interval({name: [2.0] for name in result.formula.variables})).all()


def test_a_clear_law_has_no_rival_to_speak_of(rng):
    X = rng.uniform(1, 5, (300, 2))
    result = fit(X, 1.37 * X[:, 0] / X[:, 1] + 0.02 * rng.normal(size=300))
    assert result.rivals[0].weight > 0.9 and "doubt" not in str(result)


def test_a_snapped_exponent_shows_its_estimate_and_widens_the_other_errors():
    snapped = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.uniform(1, 5, 50)
        y = 2.37 * x**1.97 + 0.5 * rng.normal(size=50)
        result = fit(x, y, max_size=5)
        factor, exponent = sngp.fit(x, y, template="a*x0**b").constants
        assert abs(result.formula.constants[0] - factor.value) <= result.uncertainty.standard_errors[0]
        for number in result.uncertainty.snapped:
            snapped += 1
            assert (number.estimate, number.standard_error) == pytest.approx(
                (exponent.value, exponent.standard_error), rel=0.05
            )
            assert abs(number.estimate - 2) < 3.2 * number.standard_error and "exponent 2 → " in str(result)
    assert snapped >= 3


def test_many_rows_refute_an_exponent(rng):
    x = rng.uniform(1, 5, 400_000)
    assert fit(x, 2.37 * x**1.99 + 0.5 * rng.normal(size=len(x))).formula.constants == pytest.approx(
        [2.37, 1.99], abs=2e-3
    )


def test_a_robust_losss_errors_follow_sigma(rng):
    x = rng.uniform(1, 5, 50)
    y = 2.37 * x + 0.01 * rng.normal(size=50)
    small, large = (sngp.fit(x, y, template="a*x0", loss="huber", sigma=s).constants[0] for s in (0.01, 1))
    assert large.standard_error == pytest.approx(100 * small.standard_error)
    assert 1 <= large.standard_error * np.linalg.norm(x) < 1.3


@pytest.mark.parametrize("where", ["random", "end"])
def test_held_out_rows_are_not_seen(where, rng):
    x = np.linspace(1, 5, 100)
    y = 2.37 * x + 0.1 * rng.normal(size=100)
    held = np.arange(100) >= 80
    if where == "random":
        np.random.default_rng(0).shuffle(held)
    result, spoilt = (fit(x, z, holdout=0.2, holdout_from=where) for z in (y, y + 50 * held))
    assert result.front == spoilt.front and (result.rows, result.holdout.rows) == (80, 20)
    assert result.holdout.error == pytest.approx(np.sqrt(np.mean((result.predict(x) - y)[held] ** 2)))
    assert spoilt.holdout.error > 49 and "On the 20 held-out rows" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": 1}, "^holdout must"),
        ({"holdout": 0.001}, "^holdout must"),
        ({"holdout": 0.2, "holdout_from": "start"}, "holdout_from"),
        ({"tolerance": 1, "sigma": 0.1}, "every row alike"),
        ({"tolerance": 0}, "^tolerance must"),
        ({"tolerance": 1, "validation": ([1], [1])}, "give one of them"),
        ({"tolerance": 1, "algorithm": "sngp"}, "published"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sngp.fit(np.arange(20), np.arange(20), **options)


def test_a_tolerance_picks_the_shortest_formula_within_it():
    x = np.linspace(0, 2, 200)
    result = fit(x, j0(x), tolerance=1e-3)
    errors = [np.abs(formula(x) - j0(x)).max() for formula, _ in result.front]
    assert errors == pytest.approx([loss for _, loss in result.front], rel=1e-6)
    assert errors[result.pick] <= 1e-3 < errors[result.pick - 1] and result.notes == ()
    assert "No formula was found within the tolerance" in fit(x, j0(x), tolerance=1e-9, max_size=6).notes[0]


def test_random_rare_labels_give_the_base_rate(rng):
    for seed in range(5):
        y = rng.random(500) < 0.03
        formula = fit(rng.normal(size=(500, 5)), y, loss="logistic", random_state=seed).formula
        assert formula.variables == () and expit(formula(np.zeros((1, 5)))) == pytest.approx(y.mean(), abs=0.003)


def test_a_rare_class_in_a_large_table(rng):
    X = rng.normal(size=(300_000, 2))
    y = rng.random(len(X)) < expit(-11 + 2 * X[:, 0] + 1.5 * X[:, 1])
    result = fit(X, y, loss="logistic")
    assert result.loss == pytest.approx(log_loss(y, expit(result.predict(X))))
    assert result.loss < 1.015 * log_loss(y, LogisticRegression(C=1e9, tol=1e-10).fit(X, y).predict_proba(X))


def test_classes_that_a_formula_separates_do_not_make_it_certain(rng):
    x = np.append(rng.uniform(0, 1, 10), rng.uniform(1.5, 2.5, 10))
    low, high = expit(fit(x, x > 1.2, loss="logistic").predict([x[:10].max(), x[10:].min()]))
    assert 0.01 < low < 0.5 < high < 0.99


def test_all_that_a_result_says_is_saved(rng, tmp_path):
    a, b = rng.uniform(1, 50, (2, 100))
    X, y = np.column_stack([a, b, 2.54 * a]), 1.37 * a**2 * b * (1 + 0.01 * rng.normal(size=100))
    y[3] = -999
    for result in fit(X, y, holdout=0.1, holdout_from="end"), fit(np.float32(X), np.float32(1.37 * a * b)):
        result.save(tmp_path / "result.json")
        loaded = sngp.load(tmp_path / "result.json")
        assert loaded == result and loaded.loss_name == "weighted" and str(loaded) == str(result)
        assert np.array_equal(loaded.interval(X), result.interval(X))
        assert np.array_equal(loaded.weights(X, y), result.weights(X, y))


def test_the_error_of_differencing_is_not_modelled():
    def rates(t, state):
        m, f = state
        return 2 * f**2 / (4 + f**2) - 0.1 * m, 1 - 0.3 * m * f / (1 + f)

    t = np.linspace(0, 30, 300)
    X = solve_ivp(rates, (0, 30), [1, 5], t_eval=t, rtol=1e-11, atol=1e-11).y.T
    formula = fit(X[1:-1], (X[2:, 0] - X[:-2, 0]) / (t[2] - t[0]), max_evals=5_000_000).formula
    assert formula.size <= 20 and formula([[2.0, 2.0]]) == pytest.approx(rates(0, (2, 2))[0], rel=0.02)


def test_one_bad_row_does_not_decide_a_validation(rng):
    x, other = rng.uniform(1, 5, (2, 100))
    y, others = 2.37 * np.array([x, other]) + 0.1 * rng.normal(size=(2, 100))
    others[5] = -999
    assert fit(x, y, validation=(other, others)).r2 > 0.99


def test_sigma_does_not_rescale_the_errors_of_a_relative_loss(rng):
    x = rng.uniform(1, 5, 100)
    y = 2.37 * x + 0.1 * rng.normal(size=100)
    small, large = (sngp.fit(x, s * y, loss="relative", sigma=0.1 * s, template="a*x0").constants[0] for s in (1, 1e3))
    assert large.standard_error == pytest.approx(1e3 * small.standard_error)


def test_a_checkpoint_never_tests_on_rows_that_it_saw(rng, tmp_path):
    x, path = rng.uniform(1, 5, 110), tmp_path / "run.json"
    for _ in range(2):
        fit(x[:100], 2 * x[:100], holdout=0.2, checkpoint=path)
    with pytest.raises(ValueError, match="^holdout must keep back the same rows"):
        fit(x, 2 * x, holdout=0.2, checkpoint=path)


@pytest.mark.parametrize("seed", [2, 3, 4, 6, 11, 13, 17, 20])
def test_a_mix_of_roots_does_not_pass_for_a_power_law(seed):
    x = np.arange(1.0, 9 + seed % 8)
    y = 1.9 * x**1.37 + 0.3 * np.random.default_rng(seed).normal(size=len(x))
    result = sngp.fit(x, y, max_evals=600_000, random_state=0)
    at_one, at_e = result.formula([[1], [np.e]])  # the exponent may have been snapped
    assert result.formula.size == 5 and (at_one, np.log(at_e / at_one)) == pytest.approx((1.9, 1.37), rel=0.1)


def test_a_ratio_of_powers_is_no_mix_of_roots():
    ratio, mix = (form_length(sngp.Formula.parse(f"2.1*x**1.5{sign}(x + 110.4)")) for sign in "/*")
    assert ratio < mix - 5
