"""The methods under comparison. Each fits rows within a time limit and returns its formula as text in x0, x1, ..."""

import contextlib
import re
import warnings
from collections.abc import Callable
from importlib.metadata import version

import numpy as np

Method = Callable[[np.ndarray, np.ndarray, float, int], str]


def sngp(X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> str:
    from sngp import fit

    return str(fit(X, y, max_time=seconds, random_state=seed).formula)


def operon(X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> str:
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,square,sqrt,exp,log,sin,cos,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=10,
        population_size=500,
        max_length=40,
        model_selection_criterion="bayesian_information_criterion",
        generations=10**9,
        max_evaluations=10**15,
        max_time=int(seconds),
        n_threads=1,
        random_state=seed,
    ).fit(np.asfortranarray(X), y)
    text = model.get_model_string(model.model_, 17)
    return re.sub(r"X(\d+)", lambda match: f"x{int(match[1]) - 1}", text).replace("^", "**")


def hroch(X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> str:
    from HROCH import SymbolicRegressor
    from sklearn.utils.validation import validate_data

    SymbolicRegressor._validate_data = validate_data  # both are gone from scikit-learn's base class
    SymbolicRegressor._estimator_type = "regressor"
    model = SymbolicRegressor(num_threads=1, time_limit=seconds, precision="f64", random_state=seed + 1).fit(X, y)
    return str(model.sexpr_)


def rils_rols(X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> str:
    from rils_rols.rils_rols import RILSROLSRegressor

    model = RILSROLSRegressor(max_time=int(seconds), max_fit_calls=10**9, random_state=seed, verbose=False)
    model.fit(X, y)
    return str(model.model_string())


def linear(X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> str:
    *slopes, intercept = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0].tolist()
    return " + ".join([repr(intercept), *(f"{slope!r}*x{j}" for j, slope in enumerate(slopes))])


METHODS: dict[str, Method] = {method.__name__: method for method in (sngp, operon, hroch, rils_rols, linear)}
_DISTRIBUTIONS = {"sngp": "single-node-gp", "operon": "pyoperon", "hroch": "HROCH", "rils_rols": "rils-rols"}


def release(method: str) -> str:
    """The installed version of a method's package."""
    return version(_DISTRIBUTIONS.get(method, "scikit-learn"))


def run(method: str, X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> str:
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(None):
        return METHODS[method](X, y, seconds, seed)
