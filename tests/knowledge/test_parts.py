import json
import re

import numpy as np
import pytest
import sympy

import sngp
from sngp.cli import main

QUICK = {"max_evals": 3_000_000, "random_state": 0}
X = np.random.default_rng(0).uniform(0.5, 3, (150, 3))
s, t, u = X.T
NAMES = ["s", "t", "u"]


@pytest.mark.parametrize(
    ("template", "y"),
    [
        ("f(s)*g(t) + a*u", s / (0.7 + s) * np.exp(-0.4 * t) + 1.3 * u),
        ("f(s) - f(t)", np.sin(1.3 * s) - np.sin(1.3 * t)),
        ("a*s/(b + s) + f1(s, t)", 2.1 * s / (0.6 + s) + 0.3 * s * t),
        ("exp(-h(s/t))*u", np.exp(-0.3 * (s / t) ** 2) * u),
    ],
)
def test_the_whole_is_the_template_with_its_parts(template, y, tmp_path):
    result = sngp.fit(X, y, names=NAMES, template=template, **QUICK)
    assert result.stop_reason == "exact" and result.formula.size < 22
    result.save(tmp_path / "r.json")
    scope = {
        part.name: lambda *a, part=part: part.formula(np.transpose(a)) for part in sngp.load(tmp_path / "r.json").parts
    }
    scope |= {one.name: one.value for one in result.constants} | {"s": s, "t": t, "u": u, "exp": np.exp}
    assert eval(template, scope) == pytest.approx(y, abs=1e-8) == result.predict(X)
    assert f"  {result.parts[0].name}(" in str(result)


@pytest.mark.parametrize("template", ["f(s)*g(t)", "a*f(s) + g(t)"])
def test_no_formula_of_the_front_has_a_number_to_spare(template):
    y = 1.3 * np.exp(-s) * (t**2 + 1) + 0.01 * np.random.default_rng(1).normal(size=len(s))
    front = sngp.fit(X, y, names=NAMES, template=template, max_evals=1_000_000, random_state=0).front
    assert front[0].formula.size == 1
    for formula in (one.formula for one in front):
        values = np.array(formula.constants)
        moves = [formula.with_constants(values + step)(X) - formula(X) for step in 1e-6 * np.eye(len(values))]
        assert np.linalg.matrix_rank(moves, 1e-10) == len(values)


def test_parts_with_noise_bounds_units_and_threads():
    y = s**2 * np.log(t) + 1.3 * u + np.random.default_rng(1).normal(0, 0.02, 150)
    options = {"names": NAMES, "template": "f(s)*g(t) + a*u", "sigma": 0.02, "max_evals": 600_000, "random_state": 0}
    result = sngp.fit(X, y, **options)
    assert 100 < result.chi2 < 200 and result.formula == sngp.fit(X, y, n_jobs=2, **options).formula
    assert all(one.standard_error < 0.1 for one in result.constants)
    bounded = sngp.fit(X, y, bounds={"a": (0, 1)}, **options)
    assert {one.name: one.value for one in bounded.constants}["a"] == 1
    measured = sngp.fit(X, y, units={"s": "m", "t": "1", "u": "s", "y": "m**2"}, shape="rising in u", **options)
    assert "m**2/s" in {one.unit.replace("^", "**") for one in measured.constants}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "foo(s)"}, "unknown function 'foo'"),
        ({"template": "s(t)"}, "unknown function 's'"),
        ({"template": "f(z)"}, "'z' as an argument of f"),
        ({"template": "f(g(s))"}, "a part inside the part f"),
        ({"template": "f(s) + f(s, t)"}, "takes 1 argument"),
        ({"template": "f(s)", "groups": np.arange(150) % 3}, "cannot go with groups"),
        ({"template": "f(s)", "checkpoint": "c.json"}, "a template with parts does not take it"),
        ({"template": "a*s", "require": "t"}, "a template does not take it"),
        ({"require": "z"}, "require uses the column 'z'"),
        ({"exponents": (2, 1)}, "exponents must be"),
        ({"max_constants": -1}, "max_constants must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        sngp.fit(X, s, names=NAMES, **options)


def front(y, **options):
    result = sngp.fit(X, y, names=NAMES, **{"max_evals": 150_000, "random_state": 0} | options)
    return [entry.formula for entry in result.front]


@pytest.mark.parametrize("groups", [None, np.arange(150) % 2])
def test_required_columns(groups):
    noisy = 2.2 * s + np.random.default_rng(1).normal(0, 0.1, 150)
    assert all({"t", "u"} <= set(formula.variables) for formula in front(noisy, require=["t", "u"], groups=groups))
    assert all(0 not in formula.constants for formula in front(noisy, require="u", groups=groups))


@pytest.mark.parametrize("most", [0, 2])
def test_a_cap_on_constants(most):
    formulas = front(1.37 * s + 0.713 * t**2 + 2.19 * u + 0.377, max_constants=most)
    assert max(len(formula.constants) for formula in formulas) == most and formulas[-1].variables


def test_a_range_for_exponents():
    powers = [power for formula in front(s**3.7 * t**2, exponents=(0, 2)) for power in str(formula).split("**")[1:]]
    assert powers and all(0 <= float(re.match(r"[-\d.]+", power)[0]) <= 2 for power in powers)


def test_operators_banned_for_one_column():
    formulas = front(np.sin(s) + np.sin(t), bans={"s": "sin cos"})
    inside = {
        str(name) for one in formulas for wave in one.sympy().atoms(sympy.sin, sympy.cos) for name in wave.free_symbols
    }
    assert "t" in inside and "s" not in inside


def test_the_command_line(tmp_path, capsys):
    np.savetxt(path := tmp_path / "t.csv", np.c_[X, s**2 * t], delimiter=",", header="s,t,u,y", comments="")
    common = ["fit", str(path), "--json", "--seed", "0", "--max-evals", "200000"]
    assert not main([*common, "--template", "f(s)*t"])
    assert json.loads(capsys.readouterr().out)["parts"] == [{"name": "f", "arguments": ["s"], "text": "s**2"}]
    assert not main([*common, "--require", "u", "--max-constants", "2", "--exponents", "..1", "--ban", "t=exp"])
    formula = json.loads(capsys.readouterr().out)["formula"]
    assert "u" in formula and "**2" not in formula
