"""Comparisons of algorithms over many runs, as in Kubalík and Babuška (2015)."""

from .problems import PROBLEMS, Problem
from .published import ALGORITHMS, PUBLISHED, Measures
from .results import Cell, Comparison, Study
from .running import study
from .trial import Trial

__all__ = [
    "ALGORITHMS",
    "PROBLEMS",
    "PUBLISHED",
    "Cell",
    "Comparison",
    "Measures",
    "Problem",
    "Study",
    "Trial",
    "study",
]
