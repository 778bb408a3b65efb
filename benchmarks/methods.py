"""The methods under comparison. Each fits rows within a time limit and returns its formula as text in x0, x1, ..."""

import contextlib
import functools
import json
import os
import re
import shlex
import subprocess
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np

Method = Callable[[np.ndarray, np.ndarray, float, int], str]

#: conda-forge's build of this version brings its Julia packages along. Later ones download theirs.
PYSR_VERSION = "0.16.8"


def sngp(X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> str:
    from sngp import fit

    return str(fit(X, y, max_time=seconds or None, random_state=seed).formula)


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


@functools.cache
def _pysr_worker() -> subprocess.Popen:
    """One process for all fits, since PySR's first takes minutes to compile. It ends when its input closes."""
    if "PYSR_PYTHON" not in os.environ:
        raise SystemExit('Set PYSR_PYTHON to a command for the Python that has PySR: "micromamba run -p DIR python"')
    command = [*shlex.split(os.environ["PYSR_PYTHON"]), str(Path(__file__).with_name("pysr_worker.py"))]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    if (found := _answer(worker)) != PYSR_VERSION:
        raise SystemExit(f"PYSR_PYTHON has PySR {found}, but runs are kept as those of {PYSR_VERSION}")
    return worker


def _answer(worker: subprocess.Popen) -> str:
    if not (line := worker.stdout.readline()):
        raise SystemExit(f"PySR's process ended with status {worker.wait()}")
    return line.strip()


def pysr(X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> str:
    worker = _pysr_worker()
    request = {"X": X.tolist(), "y": y.tolist(), "seconds": seconds, "seed": seed}
    print(json.dumps(request), file=worker.stdin, flush=True)
    return _answer(worker)


def linear(X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> str:
    *slopes, intercept = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0].tolist()
    return " + ".join([repr(intercept), *(f"{slope!r}*x{j}" for j, slope in enumerate(slopes))])


METHODS: dict[str, Method] = {method.__name__: method for method in (sngp, operon, hroch, rils_rols, pysr, linear)}
_DISTRIBUTIONS = {"sngp": "single-node-gp", "operon": "pyoperon", "hroch": "HROCH", "rils_rols": "rils-rols"}


def release(method: str) -> str:
    """The installed version of a method's package."""
    return PYSR_VERSION if method == "pysr" else version(_DISTRIBUTIONS.get(method, "scikit-learn"))


def warm_up(method: str) -> None:
    """Do what a method needs once, so that no fit is timed with it."""
    if method == "pysr":
        _pysr_worker()


def run(method: str, X: np.ndarray, y: np.ndarray, seconds: float, seed: int) -> str:
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(None):
        return METHODS[method](X, y, seconds, seed)
