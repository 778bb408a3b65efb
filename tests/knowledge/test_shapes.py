import pickle

import numpy as np
import pytest
from scipy.optimize import curve_fit

import sngp
from sngp import Formula, Shape
from sngp._program import Program
from sngp.constraints import intervals, shapes
from sngp.constraints.kinds import ShapeConstraint
from sngp.constraints.quotients import divided_out
from sngp.inference.dataset import Dataset
from sngp.nodes import Apply, Constant, Variable
from sngp.operators import OPERATORS

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 3, 15)
Y = np.exp(-X) + 0.03 * RNG.standard_normal(15)
GRID = np.linspace(0, 10, 10_000)


def objection(text, shape, operators=()):
    constraints = ShapeConstraint(shape, Dataset([[0, 1], [1, 2]], [0, 1], names=("x", "z")))
    return pickle.loads(pickle.dumps(constraints)).objection(Formula.parse(text, ("x", "z"), operators).nodes)


@pytest.mark.parametrize("operator", [one for one in OPERATORS.values() if one.slopes], ids=lambda one: one.name)
def test_intervals_hold_every_value_and_slope(operator):
    rng = np.random.default_rng(1)
    for second in [Constant(-3), Constant(-2), Constant(4)] if operator.name == "powi" else [Variable(1)]:
        nodes = [Variable(0), second, Apply(operator, (0, 1)[: operator.arity])]
        low = rng.normal(0, 2, (2, 300))
        boxes = np.stack([low, low + 10 ** rng.uniform(-2, 1, low.shape)], axis=1)
        points = boxes[:, 0] + rng.uniform(0.001, 0.999, (50, 2, 300)) * np.ptp(boxes, axis=1)

        def at(points, nodes=nodes):
            return Program(nodes)(points.swapaxes(1, 2).reshape(-1, 2)).reshape(50, 300)

        with np.errstate(all="ignore"):
            bounds = intervals.values(nodes, list(boxes))
            checks = [(bounds[-1], at(points))]
            for column, step in enumerate(1e-7 * np.eye(2)[:, :, None]):
                checks.append((intervals.slope(nodes, bounds, column), (at(points + step) - at(points - step)) / 2e-7))
        known = np.isfinite(bounds[-1]).all(0)
        assert known.sum() > 30
        for (least, most), found in checks:
            slack = 1e-5 * (1 + abs(found))
            assert ((least - slack <= found) & (found <= most + slack))[:, known].all()


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("x/(0.5 + x)", "rising in x on 0..100; between 0 and 1"),
        ("x**2/(1 + x**2)", "rising in x on 0..10"),
        ("x - sin(x)", "rising in x on -20..20"),
        ("sqrt(x)*z", "rising in x; rising in z; positive"),
        ("x - x**2", "positive; rising in x on 0..0.5; falling in x on 0.5..1"),
        ("x*z/(x + z)", "rising in x on x 0..10, z 1..5"),
        ("max(x, 0.5) + abs(x)", "rising in x on 0..1"),
        ("z", "falling in x"),
        ("7/(2/x + 1)", "rising in x on 0..25; between 0 and 7"),
        ("1/(3/x**2.7 + 1)", "rising in x on 0..25"),
        ("z*exp(-1/x)", "rising in x; positive"),
    ],
)
def test_true_shapes_are_proved(text, shape):
    assert objection(text, shape) is None


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("1 - 2*exp(-1e8*(x - 0.3333)**2)", "positive"),
        ("x - 1e-3*tanh(1e6*(x - 0.3333))*1e-2", "rising in x"),
        ("1/(x - 0.3333)**2", "positive"),
        ("1e-9*atan(1/(x - 0.5)) - x", "falling in x"),
        ("x + 1e-12*tan(3*x)", "rising in x"),
        ("sqrt(abs(x - 0.3333) - 1e-7)", "positive"),
    ],
)
def test_faults_between_the_grid_points_are_caught(text, shape):
    assert "cannot be shown" in objection(text, shape)


@pytest.mark.parametrize("text", ["log(x)", "1/x", "x/(x + z)", "x*log(x)"])
def test_a_formula_must_be_finite_where_a_range_ends_at_zero(text):
    assert objection(text, "below 1e99 on x 0..1, z 0..1") is not None


def test_a_saturating_law_is_found_on_a_range_from_zero():
    x = np.linspace(0.2, 20, 200)
    result = sngp.fit(x, 100 * x**2 / (4 + x**2), shape="rising on 0..25", max_evals=1_000_000, random_state=0)
    assert result.stop_reason == "exact" and result.predict([0, 2]) == pytest.approx([0, 50])


def test_a_users_operator_is_checked_on_a_dense_grid():
    dip = sngp.Operator.of(lambda a: 1 - 2 * np.exp(-1e7 * (a - 0.3353) ** 2), "dip")
    assert objection("dip(x)", "positive", [dip]) is not None
    assert objection("dip(x)", "positive on x 0.5..9", [dip]) is None


@pytest.mark.parametrize("options", [{"random_state": 0}, {"random_state": 1, "n_jobs": 2}])
def test_every_formula_keeps_its_shape_past_the_data(options):
    result = sngp.fit(X, Y, names=["x"], shape="falling in x on 0..10; positive", max_evals=1_000_000, **options)
    assert result.r2 > 0.95
    for formula, _ in result.front:
        assert formula(GRID).min() >= 0 and np.diff(formula(GRID)).max() <= 1e-15


def test_a_shape_lowers_the_error_past_the_data():
    errors = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 3, 15)
        y = 4 * np.exp(-0.4 * x) + 0.12 * rng.standard_normal(15)
        shapes = "falling on 0..10; positive", None
        fits = [sngp.fit(x, y, shape=shape, max_evals=300_000, random_state=0) for shape in shapes]
        errors.append([np.abs(fit.formula(GRID) - 4 * np.exp(-0.4 * GRID)).mean() for fit in fits])
    declared, plain = np.nanmean(errors, axis=0)
    assert declared < plain / 2


def test_the_pick_past_the_data_still_fits_them():
    x = np.linspace(0.5, 5, 6)
    for seed in range(8):
        y = 2.3 * x + 1.4 + 0.35 * np.random.default_rng(seed).normal(size=6)
        assert sngp.fit(x, y, shape="rising on 0..20", max_evals=200_000, random_state=seed).r2 > 0.85


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_a_law_that_levels_off_at_its_bound_keeps_its_form(noise, seed):
    x = np.linspace(0.1, 8, 40)
    y = 83.7 * (1 - np.exp(-0.4 * x)) + noise * np.random.default_rng(seed).normal(size=40)
    guess = ["a - b*exp(-c*x0)"]
    result = sngp.fit(x, y, shape="rising on 0..100; below 83.7", guesses=guess, max_evals=300_000, random_state=0)
    assert 82 < result.predict([100])[0] <= 83.7 and result.notes == ()
    assert result.loss == pytest.approx(np.mean((result.predict(x) - y) ** 2), rel=1e-9, abs=1e-18)


def test_constants_are_moved_to_where_a_constrained_fit_puts_them():
    x = np.linspace(0.1, 8, 40)
    y = 5.05 - 4 * np.exp(-0.4 * x) + 0.1 * np.random.default_rng(0).normal(size=40)
    free = curve_fit(lambda x, a, b, c: a - b * np.exp(-c * x), x, y, [5, 4, 0.4])[0]
    bound = free[0] - 0.03
    held = curve_fit(lambda x, b, c: bound - b * np.exp(-c * x), x, y, [4, 0.4])[0]
    formula = sngp.fit(x, y, names=["x"], template="a - b*exp(-c*x)", random_state=0).formula
    shape = ShapeConstraint(f"below {bound} on 0..100", Dataset(x, y, names=["x"]))
    assert Formula(shape.amended(formula.nodes), ["x"]).constants == pytest.approx([bound, *held], rel=2e-3)


def test_the_history_forgets_formulas_that_could_not_be_proved():
    x = np.linspace(0.4, 1, 200)
    result = sngp.fit(x, 1 / (x - 0.3333) ** 2, shape="positive on 0.1..1", max_evals=300_000, random_state=0)
    assert min(loss for _, loss in result.history) == result.front[-1].loss
    assert np.isfinite(result.front[-1].formula([0.3333])).all()


def test_the_pick_past_the_data_does_not_depend_on_the_threads():
    options = {"shape": "falling on 0..10; positive", "max_evals": 300_000, "random_state": 0}
    assert sngp.fit(X, Y, **options).front == sngp.fit(X, Y, n_jobs=2, **options).front


def test_bounds_that_exclude_the_data_give_the_nearest_constant_and_a_note():
    told = []
    result = sngp.fit(X, Y, shape=Shape(low=5, high=6), max_size=1, max_evals=50_000, callback=told.append)
    assert str(result.formula) == "5" == str(told[0].formula) and "found no formula that complies" in result.notes[0]


def test_it_says_so_when_nothing_complies():
    with pytest.raises(ValueError, match="no formula that complies"):
        sngp.fit(X, Y, shape="above 2; below 1", max_evals=50_000, callback=lambda progress: False)


def test_text_reads_as_objects():
    read = shapes.read(
        ["Increasing in 'a b' on -1..1e3; negative", "between .5 and 2 on t 0..1, 'a b' 2..3"], ["a b", "t"]
    )
    assert read == [
        Shape(rising="a b", on={"a b": (-1, 1000)}),
        Shape(high=0),
        Shape(low=0.5, high=2, on={"t": (0, 1), "a b": (2, 3)}),
    ]
    assert shapes.read(str(read[0]), ["a b", "t"]) == read[:1]


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("wiggly", "cannot read the shape"),
        ("rising in x on 0..", "cannot read the shape"),
        ("rising in t", "column 't'"),
        ("rising", "which column"),
        ("positive on 0..1", "which column"),
        ("rising in x on 3..1", "rising order"),
        ("rising in x on 0..1e999", "finite"),
        ("between 1 and 0", "rising order"),
        ({"x": 1}, "must be a Shape"),
    ],
)
def test_mistakes_are_named(shape, message):
    with pytest.raises(ValueError, match=message):
        shapes.read(shape, ["x", "z"])


@pytest.mark.parametrize(
    "text", ["x/(1 + x)", "0.9*x**4/(3 + x**4)", "(2*x + 1)/(3*(x + 4))", "x/(x + z)", "sqrt(x/(2 + x))/z"]
)
def test_saturation_is_proved_on_a_wide_range(text):
    assert objection(text, "rising in x on 0..1e6; below 1") is None
    assert objection(text, "falling in x on 0..1e6") is not None


@pytest.mark.parametrize(
    "text", ["(2*x - z)/(3 - x/z)", "-(x*z)/(z*(x + 2) + x)", "x**2/(x**2 + x)", "x/(1 + x)/(2 + x/(1 + x))", "x/x"]
)
def test_dividing_out_keeps_the_function(text, rng):
    formula, X = Formula.parse(text, ("x", "z")), rng.uniform(1, 2, (20, 2))
    forms = [divided_out(formula.nodes, column, 2) for column in (0, 1)]
    assert forms[0] != formula.nodes
    for form in forms:
        assert Program(form)(X) == pytest.approx(formula(X))


def test_a_true_shape_does_not_hide_the_law():
    x = np.geomspace(0.01, 1e4, 60)
    result = sngp.fit(x, x / (1 + x), shape="rising on 0..10000", max_evals=500_000, random_state=0)
    assert str(result.formula) == "x0/(x0 + 1)"
