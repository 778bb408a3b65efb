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
from .docstrings import documented


@documented
@dataclass(kw_only=True, repr=False, eq=False)
class SNGPRegressor(MultiOutputMixin, RegressorMixin, SymbolicEstimator):
    """Finds a short formula for each target.

    With several targets, ``formula_``, ``equations_`` and ``result_`` are lists.

    Parameters
    ----------
    algorithm : str, SNGP or GP, default "hybrid"
        The default search; or a published algorithm, by name or as a configuration.
    loss : str or callable, optional
        A loss of `sngp.fit`, or a function of (y, predicted). Without one, the noise is fitted.
    tolerance : float, optional
        Pick the shortest formula whose largest error is within this.
    {shared}

    Examples
    --------
    >>> import numpy as np, sngp
    >>> X = np.random.default_rng(0).uniform(1, 5, (100, 2))
    >>> sngp.SNGPRegressor(random_state=0).fit(X, X[:, 0] / X[:, 1]).formula_
    <Formula x0/x1>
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
        """Search.

        Parameters
        ----------
        X : array, list of rows or data frame
        y : array
            One number for each row, or a column for each target.
        sample_weight : array, optional
            How much each row counts.
        sigma : float or array, optional
            Each row's error bar.
        variable_names : list of str, optional
            The columns' names. By default a frame's own, or else x0, x1 and so on.
        """
        self._search(*self._targets(X, y), sample_weight=sample_weight, sigma=sigma, names=variable_names)
        if hasattr(self, "trackers_"):
            delattr(self, "trackers_")
        return self

    @available_if(online.possible)
    def partial_fit(self, X: Any, y: Any) -> Self:
        """Follow a moving target: update ``trackers_``, an ``sngp.Tracker`` for each. The budget is for one update.

        Parameters
        ----------
        X : array, list of rows or data frame
            The new rows.
        y : array
            One number for each row, or a column for each target.
        """
        X, targets = self._targets(X, y, reset=not self.__sklearn_is_fitted__())
        self.trackers_, self.results_ = online.updated(self, X, targets)
        return self

    def _targets(self, X: Any, y: Any, reset: bool = True) -> tuple[np.ndarray, list[np.ndarray]]:
        X, y = self._validated(X, y, multi_output=True, y_numeric=True, reset=reset)
        if not isinstance(y, np.ndarray):
            raise ValueError("y is sparse; pass y.toarray()")
        return X, list(y.reshape(len(y), -1).T)

    def predict(self, X: Any, index: Index = None) -> np.ndarray:
        """A formula's value for each row; with several targets, a column for each.

        Parameters
        ----------
        X : array, list of rows or data frame
        index : int or list of int, optional
            The formula's row of ``equations_``, or one for each target. By default it is the pick.
        """
        return self._values(X, index)
