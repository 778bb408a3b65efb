"""Symbolic regression by Single Node Genetic Programming."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._core import Graph
    from ._kernels import instruction_set, instruction_sets, use_instruction_set
    from .constraints.shapes import Shape
    from .dates import TimeScale
    from .dynamics.fitting import fit_dynamics
    from .dynamics.result import Dynamics, RivalSystem
    from .estimators import SNGPClassifier, SNGPRegressor, SNGPTransformer
    from .fitting import fit
    from .formula import Formula
    from .inference.digits import Rounded
    from .inference.outcome import DerivedFigure, Entry, Holdout, NamedConstant, Part, Rival
    from .inference.uncertainty import Uncertainty
    from .loading import load
    from .operators import Operator
    from .paper import GP, SNGP
    from .progress import Progress
    from .result import Result
    from .studies import study
    from .tracking import Tracker

__version__ = "0.2.0"

# Each name is imported when it is first used, so that a program pays only for what it needs.
_HOMES = {
    "Dynamics": "dynamics.result",
    "RivalSystem": "dynamics.result",
    "fit_dynamics": "dynamics.fitting",
    "Entry": "inference.outcome",
    "Formula": "formula",
    "GP": "paper",
    "Graph": "_core",
    "Holdout": "inference.outcome",
    "Part": "inference.outcome",
    "DerivedFigure": "inference.outcome",
    "Rounded": "inference.digits",
    "NamedConstant": "inference.outcome",
    "Operator": "operators",
    "Progress": "progress",
    "Result": "result",
    "Rival": "inference.outcome",
    "SNGP": "paper",
    "SNGPClassifier": "estimators",
    "SNGPRegressor": "estimators",
    "SNGPTransformer": "estimators",
    "Shape": "constraints.shapes",
    "TimeScale": "dates",
    "Tracker": "tracking",
    "Uncertainty": "inference.uncertainty",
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
    "Dynamics",
    "Entry",
    "Formula",
    "Graph",
    "Holdout",
    "DerivedFigure",
    "Rounded",
    "NamedConstant",
    "Operator",
    "Part",
    "Progress",
    "Result",
    "Rival",
    "RivalSystem",
    "SNGPClassifier",
    "SNGPRegressor",
    "SNGPTransformer",
    "Shape",
    "TimeScale",
    "Tracker",
    "Uncertainty",
    "fit",
    "fit_dynamics",
    "instruction_set",
    "instruction_sets",
    "load",
    "study",
    "use_instruction_set",
]


if not TYPE_CHECKING:  # a type checker would take any misspelt name for one of these

    def __getattr__(name: str) -> Any:
        if name in _HOMES.values():
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module 'sngp' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__
