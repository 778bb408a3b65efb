"""What a study returns."""

from __future__ import annotations

import csv
import os
from dataclasses import dataclass, fields
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..checks import one_of
from . import plots, statistics, tables
from .published import Measures
from .trial import Trial

if TYPE_CHECKING:
    import pandas as pd

MEASURES = (*Measures._fields, "seconds", "evaluations")
_RUN_COLUMNS = [field.name for field in fields(Trial) if field.name != "history"]


@dataclass(frozen=True)
class Cell:
    """The runs of one algorithm on one problem."""

    problem: str
    algorithm: str
    trials: tuple[Trial, ...]
    #: The paper's figures, where it ran this very problem and configuration.
    published: Measures | None

    def values(self, measure: str = "fitness") -> np.ndarray:
        """For each run: fitness, sample_rate, solution_rate, size, seconds or evaluations."""
        one_of("measure", measure, MEASURES)
        return np.array([getattr(trial, measure) for trial in self.trials], float)

    def mean(self, measure: str = "fitness") -> float:
        """The mean of ``values``."""
        return float(self.values(measure).mean())

    def interval(self, measure: str = "fitness") -> tuple[float, float]:
        """The 95% confidence interval of the mean."""
        values = self.values(measure)
        if measure == "solution_rate":
            return statistics.rate_interval(int(np.count_nonzero(values)), len(values))
        return statistics.mean_interval(values)

    def __repr__(self) -> str:
        return f"<Cell {self.problem}, {self.algorithm}: {len(self.trials)} runs, mean fitness {self.mean():.3g}>"


class Comparison(NamedTuple):
    """A test of whether two algorithms differ on a problem."""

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
    """The cells of a study. ``study["f1", "GP"]`` is one of them."""

    cells: tuple[Cell, ...]
    #: Whether Ctrl-C cut it short.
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

    def to_frame(self) -> pd.DataFrame:
        """A row for each run, with its formula as text."""
        import pandas

        return pandas.DataFrame(self._runs(), columns=_RUN_COLUMNS)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write a row for each run, with its formula as text."""
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, _RUN_COLUMNS, extrasaction="ignore", lineterminator="\n")
            writer.writeheader()
            writer.writerows(self._runs())

    def _runs(self) -> list[dict[str, Any]]:
        return [vars(trial) | {"formula": str(trial.formula)} for cell in self.cells for trial in cell.trials]

    def table(self, format: str = "text") -> str:
        """A table for each problem, as "text", "markdown" or "latex"."""
        one_of("format", format, tables.FORMATS)
        return "\n\n".join(tables.of_cells(problem, cells, format) for problem, cells in self.by_problem().items())

    def compare(
        self, *algorithms: str, measure: str = "fitness", test: str = "t", holm: bool = False
    ) -> list[Comparison]:
        """Test, on each problem, the pairs among the named algorithms: one against all others if only one is named,
        and all pairs if none is. ``test`` is the paper's "t" or "rank"; ``holm`` corrects for the number of tests."""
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
        """A Matplotlib figure of convergence and of the spread of fitness, saved if a path is given."""
        if not self.cells:
            raise ValueError("the study has no finished run to plot")
        return plots.figure(self.by_problem(), path)

    def __repr__(self) -> str:
        return self.table() + ("\n\nInterrupted: only the finished runs are counted." if self.interrupted else "")


def _finite(value: float) -> float | None:
    return value if np.isfinite(value) else None
