"""PySR as a process of its own, which `methods.py` starts with the Python of PySR's environment.

It compiles the search on a small table, prints PySR's version, and then answers each line of JSON on its input with a
line that holds the formula.
"""

import json
import os
import sys

import numpy as np

#: The first warm-up spends its time compiling, and may end before it has reached every part of the search.
WARM_UPS = 2
WARM_UP_SECONDS = 5


def fit(X: list, y: list, seconds: float, seed: int) -> str:
    from pysr import PySRRegressor

    model = PySRRegressor(
        binary_operators=["+", "-", "*", "/"],
        unary_operators=["square", "sqrt", "exp", "log", "sin", "cos"],
        maxsize=30,
        precision=64,
        niterations=10**6,
        timeout_in_seconds=seconds,
        procs=0,
        multithreading=False,
        deterministic=True,
        random_state=seed,
        update=False,
        temp_equation_file=True,
        progress=False,
        verbosity=0,
    )
    return str(model.fit(np.array(X), np.array(y)).sympy())


def main() -> None:
    # Julia prints to standard output and watches standard input, so the requests and answers move elsewhere.
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(sys.stderr.fileno(), 1)
    import pysr

    X = np.random.default_rng(0).uniform(1, 2, (500, 3))
    for seed in range(WARM_UPS):
        fit(X.tolist(), (X[:, 0] * np.sin(X[:, 1]) / X[:, 2]).tolist(), WARM_UP_SECONDS, seed)
    print(pysr.__version__, file=answers, flush=True)
    for request in requests:
        print(fit(**json.loads(request)), file=answers, flush=True)


if __name__ == "__main__":
    main()
