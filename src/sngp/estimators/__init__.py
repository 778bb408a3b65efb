"""scikit-learn estimators, each a thin front on sngp.fit."""

from .classifier import SNGPClassifier
from .regressor import SNGPRegressor
from .transformer import SNGPTransformer

__all__ = ["SNGPClassifier", "SNGPRegressor", "SNGPTransformer"]
