import numpy as np
import pint
import pytest

import sngp
from sngp import Formula
from sngp.constraints.dimensions import carried, made_consistent
from sngp.constraints.units import Units
from sngp.search.buckingham import monomials

NAMES = ("m", "v", "t")
UNITS = {"m": "kg", "v": "m/s", "t": "s", "y": "J"}
RNG = np.random.default_rng(0)
X = RNG.uniform(1, 5, (100, 3))
ENERGY = X[:, 0] * X[:, 1] ** 2 / 2


def needs(text, **given):
    names = [name for name in given if name != "y"]
    units = Units(given, names)
    found = carried(Formula.parse(text, names).nodes, units)
    return None if found is None else [units.text(row) for _, row in found]


@pytest.mark.parametrize(
    ("text", "units", "expected"),
    [
        ("m*v**2/2", UNITS, []),
        ("m*v**2 + 3*t", UNITS, ["J/s"]),
        ("m*v**2*exp(-2*t) + 2", UNITS, ["1/s", "J"]),
        ("m*v**2 + t", UNITS, None),
        ("3*(m + v)", UNITS, None),
        ("3*max(m, v)", UNITS, None),
        ("3*sin(t)", UNITS, None),
        ("3*2**t", UNITS, None),
        ("pi*m", UNITS, None),
        ("2*x**(3/2)", {"x": "au", "y": "day"}, ["d/au^(3/2)"]),
        ("2*x**1.37", {"x": "m", "y": "1"}, ["1/m^1.37"]),
        ("sqrt(a*b) + abs(a)", {"a": "m", "b": "meter", "y": "m"}, []),
        ("a + b", {"a": "m", "b": "km", "y": "m"}, None),
        ("a + 1000*b", {"a": "m", "b": "km", "y": "m"}, ["m/km"]),
        ("sin(a)", {"a": "rad", "y": ""}, []),
        ("sin(a)", {"a": "degree", "y": ""}, None),
        ("2*a", {"a": "°C", "y": pint.UnitRegistry().Unit("m²")}, ["m^2/K"]),
    ],
)
def test_the_units_that_numbers_must_carry(text, units, expected):
    assert needs(text, **units) == expected


def test_every_formula_is_consistent_and_units_are_shown():
    y = ENERGY + 3.3 * X[:, 2] + 0.1 * RNG.standard_normal(100)
    result = sngp.fit(X, y, names=NAMES, units=UNITS, max_evals=500_000, random_state=0)
    assert all(carried(formula.nodes, Units(UNITS, NAMES)) is not None for formula, _ in result.front)
    (constant,) = result.constants
    assert constant.value == pytest.approx(3.3, rel=0.01) and pint.Unit(constant.unit) == pint.Unit("J/s")
    assert "J/s" in str(result)


def test_the_monomial_is_tried_before_any_search():
    assert str(sngp.fit(X, ENERGY, names=NAMES, units=UNITS, max_evals=1).formula) == "m*v**2/2"


def test_a_simple_number_may_carry_units():
    result = sngp.fit(X, 5 * X[:, 2] ** 2, names=NAMES, units=UNITS | {"y": "m"}, max_evals=500_000, random_state=0)
    assert [(one.value, one.unit) for one in result.constants] == [(5, "m/s^2")]


@pytest.mark.parametrize(
    ("law", "text", "units"),
    [
        (lambda m, t: 3 * np.exp(-t), "3*exp(-1*t)", ["1/s", "kg"]),
        (lambda m, t: m * np.sin(t), "m*sin(1*t)", ["1/s"]),
        (lambda m, t: m * np.log(t), "m*log(1*t)", ["1/s"]),
        (lambda m, t: m + t, "m + 1*t", ["kg/s"]),
    ],
)
def test_a_constant_with_units_may_be_one(law, text, units):
    given = {"m": "kg", "t": "s", "y": "kg"}
    options = {"units": given, "bans": {"cos": "*"}, "max_evals": 500_000, "random_state": 0}
    result = sngp.fit(X[:, :2], law(*X.T[:2]), names=["m", "t"], **options)
    assert str(result.formula) == text and [one.unit for one in result.constants] == units


@pytest.mark.parametrize(
    ("text", "ones"),
    [("m*v**2", 0), ("m*v**2 + t", 1), ("m*v**2*sin(t + t*t/t)", 1), ("m", 1), ("max(m, v)*t**v", 4), ("pi", 1)],
)
def test_factors_of_one_make_any_formula_consistent_and_keep_its_value(text, ones):
    units, formula = Units(UNITS, NAMES), Formula.parse(text, NAMES)
    amended = Formula(made_consistent(formula.nodes, units), NAMES)
    assert carried(amended.nodes, units) is not None and amended.size == formula.size + 2 * ones
    assert amended(X) == pytest.approx(formula(X))


@pytest.mark.parametrize("rules", [{"max_size": 4}, {"operators": "+ - sin exp"}, {"bans": {"sin": "*"}}])
def test_a_factor_of_one_breaks_no_other_rule(rules):
    options = {"names": NAMES, "units": UNITS, "max_evals": 100_000, "random_state": 0}
    for formula, _ in sngp.fit(X, 3 * np.sin(X[:, 2]), **options, **rules).front:
        assert "sin(1*" not in str(formula) and carried(formula.nodes, Units(UNITS, NAMES)) is not None


def test_a_factor_of_one_hides_no_feature():
    transformer = sngp.SNGPTransformer(units={"x0": "m", "x1": "m", "y": "kg"}, max_evals=100_000, random_state=0)
    assert sorted(transformer.fit(X[:, :2], X[:, :2].sum(1)).get_feature_names_out()) == ["x0", "x1"]


def test_groups_are_pure_numbers_and_the_monomial_has_the_targets_units():
    units = Units({"l": "m", "g": "m/s^2", "v": "km/h", "k": "1", "y": "s"}, ["l", "g", "v", "k"])
    dimensions = units.rows[:, : units.rank]
    assert monomials(units) @ dimensions[:-1] == pytest.approx(np.vstack([0 * dimensions[:2], dimensions[-1]]))
    assert monomials(Units({"l": "m", "y": "s"}, ["l"])) is None


def test_the_search_on_groups_feeds_the_result():
    table = np.random.default_rng(1).uniform(1, 2, (100, 6))
    a, b, c, d, e, f = table.T
    units = dict(zip("abcdefy", ["m", "s", "kg", "A", "K", "m*s*A/kg/K", "kg*K/m"], strict=True))
    y = c * e / a * np.tanh(f * c * e / (a * b * d))
    result = sngp.fit(table, y, names=list("abcdef"), units=units, max_evals=200_000, random_state=0)
    assert result.stop_reason == "exact" and result.constants == ()


def test_a_column_named_y_leaves_the_target_another_key():
    assert Units({"y": "m", "target": "s"}, ["y"]).rank == 2


@pytest.mark.parametrize(
    "unit",
    ["furlongs_of_fun", "m**9**9**9", "m^(9)^(9)", "9**9", "m²²²", "m^9 9", "m squared^99", "((m^99)^99)^99", "m" * 200]
    + ["1000*m", "(m", "m/", "m + s", "__import__('os')", 3, None],
)
def test_bad_units_are_refused(unit):
    with pytest.raises(ValueError, match="cannot read the unit of 'x'"):
        Units({"x": unit, "y": "m"}, ["x"])


@pytest.mark.parametrize(
    ("units", "message"),
    [
        ({"x": "m"}, "no unit for the target, 'y'"),
        ({"y": "m"}, "no unit for 'x'"),
        ({"t": "s"}, "column 't'"),
        ("m", "must map"),
    ],
)
def test_mistakes_are_named(units, message):
    with pytest.raises(ValueError, match=message):
        Units(units, ["x"])


def test_a_count_is_a_pure_number_and_a_level_is_refused():
    units = Units({"a": "Bq", "b": "count/s", "y": "1/s"}, ["a", "b"])
    assert (units.rows[:, : units.rank + 1] == units.rows[-1, : units.rank + 1]).all()
    for level in "dBm", "dB", "dBm/Hz", "Np":
        with pytest.raises(ValueError, match="unit of 'a'"):
            Units({"a": level, "y": "mW"}, ["a"])
