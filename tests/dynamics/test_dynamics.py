"""Against SciPy's integrator and optimiser, and systems whose laws are known."""

import ctypes
import json
import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

import sngp
from sngp.cli import main

T = np.linspace(0, 10, 120)
QUICK = {"max_evals": 3_000_000, "random_state": 0}
PREDATORS = {"x": "a*x - b*x*y", "y": "b*x*y - c*y"}


def solved(rates, start, t=T):
    return solve_ivp(rates, (t[0], t[-1]), start, "DOP853", t, rtol=1e-11, atol=1e-13).y.T


def noisy(X, share, seed=0):
    return X + share * X.std(axis=0) * np.random.default_rng(seed).normal(size=X.shape)


def predators(t, z, a=1.2, b=0.45, c=0.8):
    return [a * z[0] - b * z[0] * z[1], b * z[0] * z[1] - c * z[1]]


def r2(found, true):
    return 1 - np.sum((found - true) ** 2) / np.sum((true - true.mean(axis=0)) ** 2)


@pytest.fixture(scope="module")
def driven():
    """Of second order, with an input, and with names that are no code."""
    u = np.sin(1.7 * T) + np.cos(0.6 * T)
    x = solved(lambda t, z: [z[1], 1.5 * np.interp(t, T, u) - 2.3 * z[0] - 0.4 * z[1]], [1, 0])[:, :1]
    return sngp.fit_dynamics(T, noisy(x, 0.01), inputs=u, order=2, names=["x"], input_names=["*/ u\n$"], **QUICK), u, x


def test_an_exact_run_gives_its_law_with_short_numbers():
    result = sngp.fit_dynamics(T, solved(predators, [4, 1]), names=["x", "y"], random_state=0)
    assert result.export("text") == "x' = 1.2*x - 0.45*x*y\ny' = 0.45*x*y - 0.8*y"
    assert result.stop_reason == "exact" and not result.notes


@pytest.mark.parametrize("seed", range(3))
def test_noise_uneven_times_and_gaps(seed):
    rng = np.random.default_rng(seed)
    t = np.sort(rng.uniform(0, 14, 200))
    t = t[(t < 5) | (t > 6)]
    X = noisy(solved(predators, [4, 1], t), 0.02, seed)
    X[rng.random(X.shape) < 0.1] = np.nan
    result = sngp.fit_dynamics(t, X, **QUICK)
    assert r2(result.simulate([1, 4], T), solved(predators, [1, 4])) > 0.95


def test_an_exact_imitation_gives_way_to_the_law():
    x = solved(lambda t, x: 0.04 * x * np.log(1.9 * x), [1.6])
    assert "log" in str(sngp.fit_dynamics(T, x, random_state=0).formulas[0])


def test_a_state_that_is_too_fast_to_smooth():
    t = np.linspace(0, 12, 160)
    X = solved(lambda t, z: [-4 * (z[1] + z[2]), 4 * z[0] + 0.8 * z[1], 1.1 + 4 * z[2] * (z[0] - 5.5)], [3, 1, 0.5], t)
    result = sngp.fit_dynamics(t, X, random_state=0)
    assert sorted(result.formulas[2].constants) == pytest.approx([-22, 1.1, 4], rel=1e-5)


def test_units_change_nothing():
    X = noisy(solved(predators, [4, 1]), 0.01)
    result = sngp.fit_dynamics(1e9 + 3600 * T, X * [1e-7, 1e6], **QUICK)
    assert r2(result.simulate([1e-7, 4e6], 3600 * T) / [1e-7, 1e6], solved(predators, [1, 4])) > 0.95


def test_runs_may_be_interleaved():
    t = np.linspace(0, 3, 15)
    runs = np.stack([solved(lambda t, x: 1.4 * x - 0.2 * x**2, [start], t) for start in (0.3, 3, 12)], axis=1)
    result = sngp.fit_dynamics(t.repeat(3), noisy(runs.reshape(-1, 1), 0.005), groups=list("abc") * 15, **QUICK)
    assert result.formulas[0].constants == pytest.approx([1.4, -0.2], rel=0.03)


def test_second_order_with_an_input(driven):
    result, u, x = driven
    assert sorted(result.formulas[0].constants) == pytest.approx([-2.3, -0.4, 1.5], rel=0.03)
    error = np.sqrt(np.mean((result.simulate(result.start, T, u) - noisy(x, 0.01)) ** 2))
    assert error == pytest.approx(result.errors[0], rel=1e-3)


def test_held_inputs_and_time():
    u, x = np.random.default_rng(0).normal(size=len(T)), [0.0]
    for value, fading in zip(u[:-1], np.exp(-0.6 * np.diff(T)), strict=True):
        x.append(x[-1] * fading + 1.5 * value / 0.6 * (1 - fading))
    held = sngp.fit_dynamics(T, x, inputs=u, hold=True, template="a*u0 - b*x0", **QUICK)
    assert [one.value for one in held.constants] == [1.5, 0.6]
    timed = sngp.fit_dynamics(T, np.exp(-0.035 * T**2), use_time=True, **QUICK)
    assert str(timed.formulas[0]) == "-0.07*x0*t"


def test_chaos_is_fitted_in_segments():
    t = np.linspace(0, 12, 300)
    X = solved(lambda t, z: [9 * (z[1] - z[0]), z[0] * (31 - z[2]) - z[1], z[0] * z[1] - 2.5 * z[2]], [1, 3, 20], t)
    template = {"x0": "s*(x1 - x0)", "x1": "x0*(r - x2) - x1", "x2": "x0*x1 - b*x2"}
    result = sngp.fit_dynamics(t, noisy(X, 0.03), template=template, random_state=0)
    assert [one.value for one in result.constants] == pytest.approx([9, 31, 2.5], rel=0.02)
    assert result.horizon < len(t) and "anew" in result.notes[-1]


def test_discrete_time_chooses_lags_and_is_not_biased_by_noise():
    rng = np.random.default_rng(0)
    u, y = rng.normal(size=400), np.zeros(400)
    for k in range(2, 399):
        y[k + 1] = 1.5 * y[k] - 0.7 * y[k - 1] + 0.5 * u[k - 2]
    result = sngp.fit_dynamics(range(400), noisy(y, 0.1), inputs=u, discrete=True, names=["y"], **QUICK)
    assert result.formulas[0].variables == ("y", "y_lag1", "u0_lag2")
    assert sorted(result.formulas[0].constants) == pytest.approx([-0.7, 0.5, 1.5], abs=0.02)
    run = result.simulate(y[100:104], range(300), u[100:])[:, 0]
    assert (run[:4] == y[100:104]).all() and r2(run, y[100:]) > 0.998


def test_a_store_that_fills_and_empties():
    u, y = np.convolve(np.random.default_rng(0).normal(size=304), np.ones(5), "valid"), np.zeros(300)
    for k in range(299):
        y[k + 1] = np.clip(0.9 * y[k] + 0.2 * u[k], 0, 2)
    result = sngp.fit_dynamics(range(300), y, inputs=u, discrete=True, names=["y"], input_names=["u"], **QUICK)
    assert result.export("text") == "next y = min(max(0.9*y + 0.2*u, 0), 2)"
    assert result.simulate(y[:4], range(300), u)[:, 0] == pytest.approx(y)
    plain = sngp.fit_dynamics(range(300), y, inputs=u, discrete=True, operators="+ * max", **QUICK)
    assert "min" not in plain.export("text")


def test_coming_to_rest_is_no_limit():
    y = np.round(3 - 2 * 0.8 ** np.arange(60), 4)
    formula = sngp.fit_dynamics(range(60), y, discrete=True, lags=0, **QUICK).formulas[0]
    assert formula({"x0": [0, 10]}) == pytest.approx([0.6, 8.6], rel=1e-3)


def test_forces_act_throughout_a_step():
    """A pendulum with dry friction, whose velocity often changes its sign between two readings."""
    rng = np.random.default_rng(0)
    before = np.column_stack([rng.uniform(-4, 4, 900), rng.normal(size=900) * rng.choice([1, 6], 900)])
    (x, v), u = before.T, rng.uniform(-2, 2, 900)
    for _ in range(200):
        x, v = x + 4e-4 * v, v + 4e-4 * (14 * u - 30 * np.sin(x) - 0.8 * v - 6 * np.sign(v))
    after = np.column_stack([x, v])
    X = np.hstack([before, after + [0.003, 0.08] * rng.normal(size=after.shape)])[:250].reshape(-1, 2)
    options = {"inputs": u[:250].repeat(2), "groups": np.arange(250).repeat(2), "discrete": True, "random_state": 0}
    formula = sngp.fit_dynamics(np.tile([0, 1], 250), X, max_evals=6_000_000, **options).formulas[1]
    assert np.std((formula(np.column_stack([before, u])) - v)[250:]) < 0.1 and formula.size < 45


def test_a_chaotic_map():
    x = [0.3]
    for _ in range(99):
        x.append(3.8 * x[-1] * (1 - x[-1]))
    formula = sngp.fit_dynamics(range(100), x, discrete=True, **QUICK).formulas[0]
    assert formula({"x0": [0.5]}) == pytest.approx(0.95) and formula.size <= 9


def test_a_template_agrees_with_least_squares():
    X = solved(predators, [4, 1]) + 0.05 * np.random.default_rng(1).normal(size=(len(T), 2))
    result = sngp.fit_dynamics(T, X, names=["x", "y"], template=PREDATORS, random_state=0)

    def model(_, a, b, c, *start):
        return solved(lambda t, z: predators(t, z, a, b, c), start).ravel()

    values, covariance = curve_fit(model, T, X.ravel(), [1.2, 0.45, 0.8, 4, 1], sigma=np.tile(result.errors, len(T)))
    assert [one.name for one in result.constants] == ["a", "b", "c"]
    assert [one.value for one in result.constants] == pytest.approx(values[:3], rel=5e-4)
    assert [one.standard_error for one in result.constants] == pytest.approx(np.sqrt(np.diag(covariance))[:3], rel=0.05)


def test_partly_known_equations():
    X = noisy(solved(predators, [4, 1]), 0.01)
    result = sngp.fit_dynamics(T, X, names=["x", "y"], template={"x": "a*x + f(x, y)"}, **QUICK)
    assert result.constants[0].value == pytest.approx(1.2, rel=0.02) and result.formulas[0].size == 9
    assert r2(result.simulate([1, 4], T), solved(predators, [1, 4])) > 0.99
    blind = sngp.fit_dynamics(T, X, names=["x", "y"], template={"x": "f(y)"}, **QUICK)
    assert "x" not in blind.formulas[0].variables


def test_notes_on_constants():
    x = noisy(np.exp(-0.5 * T), 0.01)
    assert "do not determine 'a', 'b'" in sngp.fit_dynamics(T, x, template="-a*b*x0").notes[0]
    bounded = sngp.fit_dynamics(T, x, template="-k*x0", bounds={"k": (0, 0.4)})
    assert bounded.constants[0].value == 0.4 and "at its bound" in bounded.notes[0]


def test_one_short_run_cannot_settle_the_law():
    result = sngp.fit_dynamics(T, noisy(solved(lambda t, x: 0.05 * x - 0.002 * x**2, [5]), 0.1), **QUICK)
    assert "cannot settle" in result.notes[0] and len(result.rivals) > 1
    assert sum(rival.probability for rival in result.rivals) == pytest.approx(1)


def test_a_run_that_blows_up_or_is_stiff_ends():
    t = np.linspace(0, 0.8, 40)
    result = sngp.fit_dynamics(t, 1 / (1 - t), **QUICK)
    with pytest.warns(RuntimeWarning, match="blows up"):
        run = result.simulate([1], [0, 0.5, 2, 3])
    assert run[1, 0] == pytest.approx(2) and np.isnan(run[2:]).all()
    with pytest.raises(ValueError, match="too stiff"):
        sngp.fit_dynamics(T, np.sin(T), use_time=True, template="1e9*(sin(t) - x0)")


def test_a_seed_fixes_the_result_for_any_workers():
    X = noisy(solved(predators, [4, 1]), 0.05)
    one, two = (sngp.fit_dynamics(T, X, n_jobs=jobs, **QUICK) for jobs in (1, 2))
    assert one.rivals == two.rivals and one.evaluations == two.evaluations


def test_operators_are_obeyed():
    result = sngp.fit_dynamics(T, solved(lambda t, x: 0.3 - np.sin(x), [3]), operators="+ *", **QUICK)
    assert {node.operator.name for node in result.formulas[0].nodes if hasattr(node, "operator")} <= {"add", "mul"}


@pytest.mark.parametrize("X", [np.zeros(120), np.full((120, 2), 3.0), np.random.default_rng(0).normal(size=120)])
@pytest.mark.parametrize("kind", [{}, {"order": 2}, {"discrete": True}])
def test_readings_without_dynamics_give_a_finite_run(X, kind):
    result = sngp.fit_dynamics(T, X, max_evals=300_000, random_state=0, **kind)
    assert np.isfinite(result.errors).all() and str(result)


def test_the_exports_are_the_model(driven, tmp_path):
    result, u, _ = driven
    expected, scope = result.simulate([0.5, -1], T, u)[:, 0], {}
    exec(result.python(), scope)

    def drive(t):
        return np.interp(t, T, u)

    for rates in (result.function(drive), lambda t, y: scope["rates"](t, y, drive)):
        run = solve_ivp(rates, (0, 10), [0.5, -1], t_eval=T, rtol=1e-7, atol=1e-9).y[0]
        assert run == pytest.approx(expected, abs=1e-4)
    assert r"\ddot{x} &=" in result.latex() and r"\dot{x}" in result.latex() and r"\$" in result.latex()
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    (tmp_path / "system.c").write_text(result.c())
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "system.c", "-o", "system.so"],
        cwd=tmp_path,
        check=True,
    )
    y, now, out = (ctypes.c_double * 2)(0.5, -1), (ctypes.c_double * 1)(0.7), (ctypes.c_double * 2)()
    ctypes.CDLL(str(tmp_path / "system.so")).rates(ctypes.c_double(0), y, now, out)
    assert list(out) == pytest.approx(result.function(0.7)(0, [0.5, -1]))


def test_it_saves_pickles_and_plots(driven, tmp_path):
    result, u, x = driven
    result.save(path := tmp_path / "system.json")
    assert sngp.load(path) == result == pickle.loads(pickle.dumps(result))
    readings, run = result.plot(T, x, u, path=tmp_path / "run.png").axes[0].lines
    assert run.get_ydata() == pytest.approx(readings.get_ydata(), abs=0.02)
    for key, value in (("formulas", []), ("scales", [1]), ("interval", 0), ("layout", {"states": ["x"], "order": 3})):
        document = json.loads(path.read_text())
        document["payload"][key] = value
        (tmp_path / "damaged.json").write_text(json.dumps(document))
        with pytest.raises(ValueError, match="cannot load"):
            sngp.load(tmp_path / "damaged.json")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"t": np.r_[T[:5], T[4:-1]]}, "repeat .* in row 5"),
        ({"t": pd.date_range("2020", periods=120)}, "holds dates"),
        ({"t": T[::-1]}, "run backwards"),
        ({"t": np.r_[np.nan, T[1:]]}, "t is missing"),
        ({"t": T[:5], "X": T[:5]}, "too few readings"),
        ({"X": np.full(120, np.nan)}, "too few readings"),
        ({"X": T[:50]}, "a row for each"),
        ({"X": np.full(120, np.inf)}, "infinity"),
        ({"X": np.ones((120, 13))}, "limit"),
        ({"groups": [0] * 119 + [1]}, "starts in row 119"),
        ({"groups": [0] * 119 + [np.nan]}, "no label"),
        ({"order": 3}, "order must"),
        ({"lags": 2}, "discrete time"),
        ({"discrete": True, "t": T**3}, "even steps"),
        ({"inputs": T, "input_names": ["x0"]}, "two columns"),
        ({"template": {"y": "a*y"}}, "the states are 'x0'"),
        ({"template": "a*x0*t"}, "use_time"),
        ({"template": "x0*f(x0)"}, "which is added"),
        ({"template": "f(x0) + x0*f(x0)"}, "which is added"),
        ({"template": "a + f(2*x0)"}, "arguments are columns"),
        ({"template": "a*x0", "bounds": {"b": (0, 1)}}, "bounds names 'b'"),
        ({"operators": "sin"}, "must include"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        sngp.fit_dynamics(**{"t": T, "X": np.exp(-T)} | changes)


def test_the_command(tmp_path, capsys):
    runs = [pd.DataFrame(solved(predators, start), columns=["x", "y"]).assign(t=T) for start in ([4, 1], [1, 2])]
    table = pd.concat([run.assign(site=site) for run, site in zip(runs, ("north", "south"), strict=True)])
    table.iloc[7, 0] = np.nan
    table.to_csv(path := tmp_path / "runs.csv", index=False)
    command, model = ["dynamics", str(path), "--time", "t", "--seed", "0"], str(tmp_path / "model.json")
    assert main([*command, "--group", "site", "--save", model, "--plot", str(tmp_path / "run.png")]) == 0
    assert capsys.readouterr().out.startswith("x' = 1.2*x - 0.45*x*y\n")
    assert main(["export", model, "--to", "latex"]) == 0 and r"\dot{y} &=" in capsys.readouterr().out
    assert (
        main([*command, "--group", "site", "--json", "--states", "y", "--inputs", "x", "--template", "y=b*x*y-c*y"])
        == 0
    )
    assert json.loads(capsys.readouterr().out)["constants"][1]["value"] == pytest.approx(0.8, rel=0.01)
    assert main(command) == 1 and "run backwards" in capsys.readouterr().err
    assert main(["predict", model, str(path)]) == 1 and "simulate" in capsys.readouterr().err
