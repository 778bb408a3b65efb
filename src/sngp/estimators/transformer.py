"""SNGPTransformer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..checks import whole_number
from ..formula import Formula
from . import features
from .base import SymbolicEstimator, all_or_nothing, renamed
from .docstrings import documented

_JUDGED_ROWS = 20_000


@documented
@dataclass(kw_only=True, repr=False, eq=False)
class SNGPTransformer(TransformerMixin, SymbolicEstimator):
    """Finds a formula for y, and gives its additive terms as features.

    Parameters
    ----------
    n_components : int, optional
        The most features; no two then correlate above 0.99. If the pick has too few terms, the front supplies more.
    loss : str or callable, optional
        A loss of `sngp.fit`, or a function of (y, predicted). Without one, the noise is fitted.
    {shared}
    features_ : list of Formula
        The features.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> X = np.random.default_rng(0).uniform(1, 5, (100, 3))
    >>> model = sngp.SNGPTransformer(random_state=0).fit(X, X[:, 0] * X[:, 1] + np.sin(X[:, 2]))
    >>> sorted(model.get_feature_names_out())
    ['sin(x2)', 'x0*x1']
    """

    n_components: int | None = None
    loss: str | Callable[..., Any] | None = None

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search, and choose the features.

        Parameters
        ----------
        X : array, list of rows or data frame
        y : array
            One number for each row.
        sample_weight : array, optional
            How much each row counts.
        """
        count = None if self.n_components is None else whole_number("n_components", self.n_components, 1)
        X, y = self._validated(X, y, y_numeric=True)
        self._search(X, [y], sample_weight=sample_weight, n_components=None)
        result = self.results_[0]
        kept = np.arange(len(X)) if sample_weight is None else np.flatnonzero(np.asarray(sample_weight))
        rows = X[kept[:: 1 + len(kept) // _JUDGED_ROWS]].astype(float)
        own = features.terms(result.formula) if count is None else []
        self.features_ = own or features.distinct(result, rows, count or 1) or [result.formula]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """A column for each of ``features_``.

        Parameters
        ----------
        X : array, list of rows or data frame
        """
        rows = self._rows(X)
        return np.column_stack([feature(rows) for feature in self.features_])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each feature's text.

        Parameters
        ----------
        input_features : list of str, optional
            The columns' names. By default those of the fit.
        """
        check_is_fitted(self)
        if input_features is None:
            return np.array([str(feature) for feature in self.features_], dtype=object)
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # checks them against the fit's
        return np.array(
            [str(Formula(feature.nodes, map(renamed, self._names, names))) for feature in self.features_], dtype=object
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
