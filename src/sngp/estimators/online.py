"""What ``partial_fit`` does with trackers."""

from __future__ import annotations

import copy
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import categories
from ..inference.conclusion import conclude
from ..inference.dataset import Dataset
from ..inference.likelihood import Likelihood
from ..inference.refinement import Proposer
from ..result import Result
from ..tracking import Tracker

_TAKEN = ("max_evals", "max_time", "operators", "max_size", "random_state")
_IGNORED = ("n_jobs", "verbose", "warm_start")


def possible(estimator: Any) -> bool:
    """Raises AttributeError if the estimator has an option that a tracker lacks."""
    for name, value in estimator.get_params(deep=False).items():
        usual = value is None or (isinstance(value, str) and value.lower() in ("hybrid", "squared"))
        if name not in _TAKEN + _IGNORED and not usual:
            raise AttributeError(f"partial_fit cannot go with the option {name}")
    return True


def updated(estimator: Any, X: np.ndarray, targets: Sequence[np.ndarray]) -> tuple[list[Tracker], list[Result]]:
    """The estimator's trackers after these rows, and their formulas as results. Its own are left as they were."""
    for name in categories.places(estimator._names).values():
        raise ValueError(f"column {name!r} holds labels, which partial_fit does not take")
    options = {name: getattr(estimator, name) for name in _TAKEN} | {"random_state": estimator._random_state()}
    trackers = [copy.copy(tracker) for tracker in getattr(estimator, "trackers_", ())]
    trackers = trackers or [Tracker(names=estimator._names, **options) for _ in targets]
    if len(trackers) != len(targets):
        raise ValueError(f"partial_fit needs as many targets as before, {len(trackers)}, not {len(targets)}")
    return trackers, [_update(tracker, X, y) for tracker, y in zip(trackers, targets, strict=True)]


def _update(tracker: Tracker, X: np.ndarray, y: np.ndarray) -> Result:
    started, data = time.perf_counter(), Dataset(X, y, loss="squared")
    tracker.update(X, y)
    fields = {"algorithm": "tracker", "stop_reason": "running", "evaluations": 0, "history": ()}
    return Result(**conclude(Proposer(Likelihood.of(data, 0), [tracker.formula], **fields), started))
