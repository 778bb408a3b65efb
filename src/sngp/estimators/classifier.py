"""SNGPClassifier."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from .base import Index, SymbolicEstimator, all_or_nothing
from .docstrings import documented


@documented
class SNGPClassifier(ClassifierMixin, SymbolicEstimator):
    """Finds a formula for the log-odds of ``classes_[1]``; with more classes, of each against the rest.

    With more than two classes, ``formula_``, ``equations_`` and ``result_`` are lists.

    Parameters
    ----------
    {shared}
    classes_ : array
        The labels, sorted.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> X = np.random.default_rng(0).uniform(1, 5, (100, 2))
    >>> model = sngp.SNGPClassifier(max_evals=20_000, random_state=0).fit(X, X[:, 0] > X[:, 1])
    >>> model.predict([[4, 2], [2, 4]]).tolist()
    [True, False]
    """

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search, with the logistic loss.

        Parameters
        ----------
        X : array, list of rows or data frame
        y : array
            Each row's class.
        sample_weight : array, optional
            How much each row counts.
        """
        X, y = self._validated(X, y)
        check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) < 2:
            raise ValueError("y has only one class; a classifier needs two or more")
        if self.warm_start and not np.array_equal(classes, getattr(self, "classes_", classes)):
            raise ValueError(f"warm_start needs the classes of the last fit: {self.classes_.tolist()}")
        targets = [y == label for label in (classes[1:] if len(classes) == 2 else classes)]
        self._search(X, targets, sample_weight=sample_weight, loss="logistic")
        self.classes_: np.ndarray = classes
        return self

    def decision_function(self, X: Any, index: Index = None) -> np.ndarray:
        """The log-odds; with more than two classes, a column for each.

        Parameters
        ----------
        X : array, list of rows or data frame
        index : int or list of int, optional
            The formula's row of ``equations_``, or one for each front. By default it is the pick.
        """
        return self._values(X, index)

    def predict_proba(self, X: Any, index: Index = None) -> np.ndarray:
        """Each class's probability, scaled to a sum of 1. Outside a formula's domain the row is NaN.

        Parameters
        ----------
        X, index
            As in `decision_function`.
        """
        return softmax(log_expit(self._log_odds(X, index)), axis=1)

    def predict(self, X: Any, index: Index = None) -> np.ndarray:
        """The likeliest class. A row outside a formula's domain has none, and raises ValueError.

        Parameters
        ----------
        X, index
            As in `decision_function`.
        """
        log_odds = self._log_odds(X, index)
        if len(undefined := np.flatnonzero(np.isnan(log_odds).any(axis=1))):
            raise ValueError(
                f"row {undefined[0]} lies outside the formula's domain, so it has no class; "
                "predict_proba gives NaN for such rows"
            )
        return self.classes_[log_odds.argmax(axis=1)]

    def _log_odds(self, X: Any, index: Index) -> np.ndarray:
        """A column for each class."""
        values = self.decision_function(X, index)
        return np.column_stack([-values, values]) if values.ndim == 1 else values
