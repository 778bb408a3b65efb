"""sngp.fit: checks its input, runs the chosen algorithm and presents what it found."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from . import paper
from .checks import column_names, training_arrays
from .formula import Formula
from .result import Entry, Result


def fit(X: Any, y: Any, *, algorithm: str | paper.Algorithm, max_time: float | None = None, max_evals: int | None = None,
        sample_weight: Any = None, names: Any = None, random_state: Any = None) -> Result:
    started = time.perf_counter()
    rows, y, sample_weight = training_arrays(X, y, sample_weight)
    algorithm = paper.named(algorithm) if isinstance(algorithm, str) else algorithm
    run = algorithm.run(rows, y, sample_weight, max_time=max_time, random_state=random_state)
    formula = Formula(run.nodes, column_names(X, rows.shape[1], names))
    r2 = 1 - float(np.mean((formula(rows) - y) ** 2) / y.var())
    return Result((Entry(formula, run.fitness / len(y)),), 0, algorithm.name, run.stop_reason, r2, len(y),
                  run.evaluations, time.perf_counter() - started, run.history, run.size)
