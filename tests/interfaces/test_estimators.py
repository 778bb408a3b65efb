import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import sngp
from sngp import Entry, Formula, SNGPClassifier, SNGPRegressor, SNGPTransformer
from sngp.checks import seed_words
from sngp.estimators import base, features

QUICK = {"max_evals": 100_000, "random_state": 0}
X = pd.DataFrame(np.random.default_rng(0).uniform(1, 4, (80, 3)), columns=["a", "b", "c"])
Y = X.a * X.b
ESTIMATORS = [kind(max_evals=20_000, max_size=15) for kind in (SNGPRegressor, SNGPClassifier, SNGPTransformer)]
WEIGHTS = {"check_sample_weight_equivalence_on_dense_data": "repeated rows are more evidence than weighted ones"}


@pytest.fixture
def calls(monkeypatch):
    """The options of each search. The searches themselves are the shortest possible."""
    seen = []

    def fit(X, y, **options):
        seen.append(options)
        return replace(sngp.fit(X, y, max_evals=1), stop_reason="interrupted" if y[0] < 0 else "budget")

    monkeypatch.setattr(base, "fit", fit)
    return seen


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda _: WEIGHTS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_scikit_learns_checks_of_names(estimator):
    estimator_checks.check_dataframe_column_names_consistency("sngp", estimator)
    if isinstance(estimator, SNGPTransformer):
        estimator_checks.check_transformer_get_feature_names_out_pandas("sngp", estimator)
        estimator_checks.check_set_output_transform_pandas("sngp", estimator)


def test_the_regressor_is_sngp_fit_under_pysrs_names():
    model = SNGPRegressor(**QUICK).fit(X, Y)
    assert model.result_.front == sngp.fit(X, Y, **QUICK).front
    assert model.sympy() == sympy.Symbol("a") * sympy.Symbol("b") and model.latex() == model.formula_.latex()
    assert list(model.equations_) == ["complexity", "loss", "score", "equation", "pick"]
    assert np.mean((model.predict(X, index=0) - Y) ** 2) == pytest.approx(model.equations_.loss[0])
    assert pickle.loads(pickle.dumps(model)).predict(X) == pytest.approx(Y.to_numpy())


def test_pipeline_and_grid_search():
    pipeline = make_pipeline(StandardScaler(with_mean=False), SNGPRegressor(**QUICK))
    search = GridSearchCV(pipeline, {"sngpregressor__max_size": [1, 9]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"sngpregressor__max_size": 9} and search.best_score_ > 0.999


def test_several_targets():
    both = np.column_stack([Y, 2 * X.c])
    model = SNGPRegressor(**QUICK).fit(X.to_numpy(), both, variable_names=["p", "q", "r"])
    assert [formula.variables for formula in model.formula_] == [("p", "q"), ("r",)]
    assert model.predict(X.to_numpy()) == pytest.approx(both)
    assert model.latex([0, -1]) == [
        model.result_[0].front[0].formula.latex(),
        model.result_[1].front[-1].formula.latex(),
    ]
    with pytest.raises(ValueError, match="each of the 2 fronts"):
        model.latex([0])


def test_a_published_algorithm():
    algorithm = sngp.SNGP(population=20, iterations=50)
    assert SNGPRegressor(algorithm=algorithm).fit(X, Y).result_.algorithm == algorithm.name


def test_only_given_options_are_passed(calls):
    known = {"guesses": ["a"], "shape": "positive", "units": {"y": "m"}, "costs": {"sin": 3}, "bans": {"exp": ["exp"]}}
    SNGPClassifier(**known).fit(X, Y > 5)
    SNGPTransformer(template="k*a", n_components=2).fit(X, Y)
    assert calls[0].items() >= known.items() and "template" not in calls[0]
    assert calls[1]["template"] == "k*a" and calls[1].keys().isdisjoint([*known, "n_components"])


def test_targets_share_the_time_and_ctrl_c_ends_all(calls):
    with pytest.raises(KeyboardInterrupt):
        SNGPRegressor(max_time=300).fit(X, np.column_stack([Y, -Y, Y]))
    assert [call["max_time"] for call in calls] == pytest.approx([100, 150, 0], abs=10)


def test_warm_start():
    model = SNGPRegressor(warm_start=True, **QUICK).fit(X, Y)
    assert model.set_params(max_evals=1).fit(X, 3 * Y).predict(X) == pytest.approx(3 * Y.to_numpy())
    with pytest.raises(ValueError, match="as many targets"):
        model.fit(X, X)
    with pytest.raises(ValueError, match="classes of the last fit"):
        SNGPClassifier(warm_start=True, max_evals=1).fit(X, Y > 5).fit(X, np.where(Y > 5, "p", "q"))


def test_verbose_writes_to_standard_error_only(capsys):
    model = SNGPRegressor(verbose=1, **QUICK).fit(X, Y)
    out, err = capsys.readouterr()
    assert not out and "%" in err.splitlines()[0] and str(model.result_) in err


def test_the_classifier_finds_the_log_odds():
    rng = np.random.default_rng(0)
    rows = rng.normal(0, 1.5, (600, 2))
    truth = 1 / (1 + np.exp(-2 * rows[:, 0] * rows[:, 1]))
    model = SNGPClassifier(**QUICK).fit(rows, np.where(rng.random(600) < truth, "yes", "no"))
    assert model.decision_function(rows).tolist() == model.formula_(rows).tolist()
    assert np.abs(model.predict_proba(rows)[:, 1] - truth).mean() < 0.05
    assert model.predict([[2, 2], [2, -2]]).tolist() == ["yes", "no"]


def test_three_classes_have_a_formula_each():
    labels = np.digitize(X.a, [2, 3])
    model = SNGPClassifier(**QUICK).fit(X, labels)
    assert len(model.formula_) == 3 and model.score(X, labels) > 0.9


@pytest.mark.filterwarnings("ignore:the formula is NaN")
def test_no_class_is_made_up_outside_the_domain():
    model = SNGPClassifier(max_evals=1).fit([[0.5], [2]], [0, 1])
    model.results_ = [replace(model.result_, front=(Entry(Formula.parse("log(x0)"), 0.1),), pick=0)]
    assert model.predict_proba([[3], [-1]]) == pytest.approx(np.array([[0.25, 0.75], [np.nan] * 2]), nan_ok=True)
    with pytest.raises(ValueError, match="row 1 lies outside"):
        model.predict([[3], [-1]])


def test_terms():
    terms = features.terms(Formula.parse("-a + 2*(b + c) - (sin(c + 1) - 3) + a"))
    assert list(map(str, terms)) == ["a", "2*(b + c)", "sin(c + 1)"]


@pytest.mark.parametrize(("asked", "count"), [(None, 2), (1, 1), (3, 3)])
def test_constructed_features(asked, count):
    y = Y + np.sin(X.c)
    model = SNGPTransformer(n_components=asked, max_evals=1_000_000, random_state=0).set_output(transform="pandas")
    made = model.fit_transform(X, y)
    assert made.shape[1] == count and np.abs(np.triu(made.corr(), 1)).max() <= 0.99
    assert LinearRegression().fit(made, y).score(made, y) > (0.99 if count > 1 else 0.9)
    assert all(Formula.parse(name)(X).tolist() == made[name].tolist() for name in made)


def test_a_constant_pick_still_gives_a_feature():
    assert SNGPTransformer(**QUICK).fit(X, np.ones(len(X))).get_feature_names_out().tolist() == ["a"]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_failed_fit_leaves_the_last_one_whole(estimator):
    fitted = clone(estimator).fit(X, Y > 5)
    with pytest.raises(ValueError, match="negative"):
        fitted.fit(X[["b", "a"]], Y > 5, sample_weight=-np.ones(len(X)))
    assert (list(fitted.feature_names_in_), fitted.n_features_in_) == (["a", "b", "c"], 3)


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"a": [1.0, 2.0], "odd": ["1.5", "v"]}),
        pd.DataFrame({"a": [1.0, 2.0], "odd": [1.5, "v"]}),
    ],
)
def test_a_column_of_no_numbers_is_named_even_after_another_fit(frame):
    with pytest.raises(ValueError, match="column 'odd'"):
        SNGPRegressor(**QUICK).fit(X, Y).fit(frame, [1, 2])


def test_ctrl_c_keeps_the_best_so_far_and_reaches_the_caller(calls):
    model = SNGPRegressor()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, -abs(Y))
    assert model.result_.stop_reason == "interrupted" and model.predict(X).shape == Y.shape
    with pytest.raises(KeyboardInterrupt):
        cross_val_score(model, X, -abs(Y))
    assert len(calls) == 2


def test_no_seed_means_numpys_global_generator(calls):
    def drawn(seed):
        np.random.seed(seed)
        SNGPRegressor().fit(X, Y)
        return seed_words(calls[-1]["random_state"], 1)

    assert drawn(0) == drawn(0) != drawn(1)
