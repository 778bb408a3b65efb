"""What a study returns."""

from __future__ import annotations

import csv
import os
from dataclasses import dataclass, fields
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..checks import one_of
from . import plots, statistics, tables
from .published import Measures
from .trial import Trial

MEASURES = (*Measures._fields, "seconds", "evaluations")
_RUN_COLUMNS = [field.name for field in fields(Trial) if field.name != "history"]


@dataclass(frozen=True)
class Cell:
    """The runs of one algorithm on one problem.

    Attributes
    ----------
    problem, algorithm : str
        Their names in the study.
    trials : tuple of Trial
    published : Measures or None
        The paper's figures, where it ran this very problem and configuration.
    """

    problem: str
    algorithm: str
    trials: tuple[Trial, ...]
    published: Measures | None

    def values(self, measure: str = "fitness") -> np.ndarray:
        """A measure of each run.

        Parameters
        ----------
        measure : str, default "fitness"
            Or "sample_rate", "solution_rate", "size", "seconds" or "evaluations".
        """
        one_of("measure", measure, MEASURES)
        return np.array([getattr(trial, measure) for trial in self.trials], float)

    def mean(self, measure: str = "fitness") -> float:
        """The mean of ``values``.

        Parameters
        ----------
        measure : str, default "fitness"
            As in `values`.
        """
        return float(self.values(measure).mean())

    def interval(self, measure: str = "fitness") -> tuple[float, float]:
        """The 95% confidence interval of the mean.

        Parameters
        ----------
        measure : str, default "fitness"
            As in `values`.
        """
        values = self.values(measure)
        if measure == "solution_rate":
            return statistics.rate_interval(int(np.count_nonzero(values)), len(values))
        return statistics.mean_interval(values)

    def __repr__(self) -> str:
        return f"<Cell {self.problem}, {self.algorithm}: {len(self.trials)} runs, mean fitness {self.mean():.3g}>"


class Comparison(NamedTuple):
    """A test of whether two algorithms differ on a problem.

    Attributes
    ----------
    problem : str
    first, second : str
        The algorithms.
    first_mean, second_mean : float
        Their means of the measure.
    p_value : float
        Two-sided; NaN where the test is undefined.
    """

    problem: str
    first: str
    second: str
    first_mean: float
    second_mean: float
    p_value: float

    @property
    def significant(self) -> bool:
        """At the paper's level of 5%."""
        return self.p_value < statistics.LEVEL


@dataclass(frozen=True, repr=False)
class Study:
    """The cells of a study. ``study["f1", "GP"]`` is one of them.

    Attributes
    ----------
    cells : tuple of Cell
    interrupted : bool
        Whether Ctrl-C cut it short.
    """

    cells: tuple[Cell, ...]
    interrupted: bool = False

    def __getitem__(self, key: tuple[str, str]) -> Cell:
        return {(cell.problem, cell.algorithm): cell for cell in self.cells}[key]

    def by_problem(self) -> dict[str, list[Cell]]:
        """The cells under their problem's name."""
        groups: dict[str, list[Cell]] = {}
        for cell in self.cells:
            groups.setdefault(cell.problem, []).append(cell)
        return groups

    def summary(self) -> list[dict[str, Any]]:
        """For each cell, plain values: its means, their intervals and the published figures. None is not finite."""
        return [
            {
                "problem": cell.problem,
                "algorithm": cell.algorithm,
                "runs": len(cell.trials),
                **{measure: _finite(cell.mean(measure)) for measure in MEASURES},
                "intervals": {measure: list(map(_finite, cell.interval(measure))) for measure in MEASURES},
                "published": cell.published._asdict() if cell.published else None,
            }
            for cell in self.cells
        ]

    def to_frame(self) -> Any:
        """A pandas frame with a row for each run, and its formula as text."""
        import pandas

        return pandas.DataFrame(self._runs(), columns=_RUN_COLUMNS)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write a row for each run, with its formula as text.

        Parameters
        ----------
        path : path
        """
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, _RUN_COLUMNS, extrasaction="ignore", lineterminator="\n")
            writer.writeheader()
            writer.writerows(self._runs())

    def _runs(self) -> list[dict[str, Any]]:
        return [vars(trial) | {"formula": str(trial.formula)} for cell in self.cells for trial in cell.trials]

    def table(self, format: str = "text") -> str:
        """A table for each problem.

        Parameters
        ----------
        format : {"text", "markdown", "latex"}, default "text"
        """
        one_of("format", format, tables.FORMATS)
        return "\n\n".join(tables.of_cells(problem, cells, format) for problem, cells in self.by_problem().items())

    def compare(
        self, *algorithms: str, measure: str = "fitness", test: str = "t", holm: bool = False
    ) -> list[Comparison]:
        """Test, on each problem, whether algorithms differ.

        Parameters
        ----------
        *algorithms : str
            The pairs among these are tested: one against all others if only one is named, and all pairs if none is.
        measure : str, default "fitness"
            As in `Cell.values`.
        test : {"t", "rank"}, default "t"
            Student's t-test, as in the paper, or Mann and Whitney's rank test.
        holm : bool, default False
            Correct for the number of tests.
        """
        one_of("test", test, statistics.TESTS)
        labels = list(dict.fromkeys(cell.algorithm for cell in self.cells))
        named = [one_of("algorithm", algorithm, labels) for algorithm in dict.fromkeys(algorithms)]
        pairs = list(combinations(named or labels, 2)) or [(a, b) for a in named for b in labels if a != b]
        found = []
        for problem, cells in self.by_problem().items():
            values = {cell.algorithm: cell.values(measure) for cell in cells}
            for a, b in pairs:
                if a in values and b in values:
                    p = statistics.p_value(values[a], values[b], test)
                    found.append(Comparison(problem, a, b, float(values[a].mean()), float(values[b].mean()), p))
        if holm:
            corrected = statistics.holm([comparison.p_value for comparison in found])
            found = [comparison._replace(p_value=p) for comparison, p in zip(found, corrected, strict=True)]
        return found

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """A Matplotlib figure of convergence and of the spread of fitness.

        Parameters
        ----------
        path : path, optional
            The figure is saved to this file.
        """
        if not self.cells:
            raise ValueError("the study has no finished run to plot")
        return plots.figure(self.by_problem(), path)

    def __repr__(self) -> str:
        return self.table() + ("\n\nInterrupted: only the finished runs are counted." if self.interrupted else "")


def _finite(value: float) -> float | None:
    return value if np.isfinite(value) else None
