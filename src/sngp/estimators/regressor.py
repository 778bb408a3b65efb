"""SNGPRegressor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from ..paper import Algorithm
from . import online
from .base import Index, SymbolicEstimator, all_or_nothing


@dataclass(kw_only=True, repr=False, eq=False)
class SNGPRegressor(MultiOutputMixin, RegressorMixin, SymbolicEstimator):
    """Finds a short formula for each target. The parameters are those of ``sngp.fit``, except for two.

    With ``warm_start``, a fit goes on from the last one's front. ``verbose`` shows progress and then the front.
    After a fit, ``formula_`` is the pick, ``equations_`` the front and ``result_`` the whole result. With several
    targets each is a list, and the targets share ``max_time``.
    """

    algorithm: str | Algorithm = "hybrid"
    loss: str | Callable[..., Any] | None = None
    tolerance: float | None = None

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sigma: Any = None,
        variable_names: Sequence[str] | None = None,
    ) -> Self:
        """Search. `sigma` is each row's error bar, and `variable_names` names the columns of an array."""
        self._search(*self._targets(X, y), sample_weight=sample_weight, sigma=sigma, names=variable_names)
        if hasattr(self, "trackers_"):
            delattr(self, "trackers_")
        return self

    @available_if(online.possible)
    def partial_fit(self, X: Any, y: Any) -> Self:
        """Follow a moving target: update ``trackers_``, an ``sngp.Tracker`` for each. The budget is for one update."""
        X, targets = self._targets(X, y, reset=not self.__sklearn_is_fitted__())
        self.trackers_, self.results_ = online.updated(self, X, targets)
        return self

    def _targets(self, X: Any, y: Any, reset: bool = True) -> tuple[np.ndarray, list[np.ndarray]]:
        X, y = self._validated(X, y, multi_output=True, y_numeric=True, reset=reset)
        if not isinstance(y, np.ndarray):
            raise ValueError("y is sparse; pass y.toarray()")
        return X, list(y.reshape(len(y), -1).T)

    def predict(self, X: Any, index: Index = None) -> np.ndarray:
        """The values of the pick, or of the formula at this index of ``equations_``."""
        return self._values(X, index)
