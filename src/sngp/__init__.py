"""Symbolic regression by Single Node Genetic Programming."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._core import Graph
    from ._kernels import instruction_set, instruction_sets, use_instruction_set
    from .dates import TimeScale
    from .estimators import SNGPClassifier, SNGPRegressor, SNGPTransformer
    from .fitting import Progress, fit
    from .formula import Formula
    from .knowledge.shapes import Shape
    from .loading import load
    from .operators import Operator
    from .paper import GP, SNGP
    from .result import Entry, NamedConstant, Result
    from .search.uncertainty import Uncertainty
    from .studies import study
    from .tracking import Tracker

__version__ = "0.1.0"

# Each name is imported when it is first used, so that a program pays only for what it needs.
_HOMES = {
    "Entry": "result",
    "Formula": "formula",
    "GP": "paper",
    "Graph": "_core",
    "NamedConstant": "result",
    "Operator": "operators",
    "Progress": "fitting",
    "Result": "result",
    "SNGP": "paper",
    "SNGPClassifier": "estimators",
    "SNGPRegressor": "estimators",
    "SNGPTransformer": "estimators",
    "Shape": "knowledge.shapes",
    "TimeScale": "dates",
    "Tracker": "tracking",
    "Uncertainty": "search.uncertainty",
    "fit": "fitting",
    "instruction_set": "_kernels",
    "instruction_sets": "_kernels",
    "load": "loading",
    "study": "studies",
    "use_instruction_set": "_kernels",
}

__all__ = [
    "GP",
    "SNGP",
    "Entry",
    "Formula",
    "Graph",
    "NamedConstant",
    "Operator",
    "Progress",
    "Result",
    "SNGPClassifier",
    "SNGPRegressor",
    "SNGPTransformer",
    "Shape",
    "TimeScale",
    "Tracker",
    "Uncertainty",
    "fit",
    "instruction_set",
    "instruction_sets",
    "load",
    "study",
    "use_instruction_set",
]


if not TYPE_CHECKING:  # a type checker would take any misspelt name for one of these

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'sngp' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__
