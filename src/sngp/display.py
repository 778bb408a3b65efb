"""A result for people to read. Formulas keep all their digits, so that what is shown is the model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .result import Result

_STOPS = {
    "exact": "the fit is exact",
    "budget": "the budget of work is spent",
    "max_time": "the time is up",
    "target": "the target fitness is reached",
    "callback": "the callback asked for it",
    "interrupted": "it was interrupted",
    "running": "this is a checkpoint of a longer search",
}


def probability(log_odds: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def quality(result: Result) -> str:
    """R² says nothing about a formula for the log-odds."""
    return f"logistic loss {result.loss:.6g}" if result.loss_name == "logistic" else f"R² {result.r2:.6g}"


def text(result: Result, target: str = "y") -> str:
    """The front with the pick marked, and then what is known about the pick."""
    lines = [f"{'index':>7}{'size':>6}{result.loss_name + ' loss':>15}  formula"]
    for index, (formula, loss) in enumerate(result.front):
        lines.append(f"{'>' if index == result.pick else ' '}{index:6}{formula.size:6}{loss:15.5g}  {formula}")
    left = f"log-odds of {target}" if result.loss_name == "logistic" else target
    lines += ["", f"{left} = {result.formula}", f"On the {result.rows:,} fitted rows: {quality(result)}"]
    if result.chi2 is not None:
        lines[-1] += f", chi-square {result.chi2:.4g}"
    if (known := result.uncertainty) is not None:
        lines.append(f"Expected error on new rows: {known.expected_error:.3g} (root mean square)")
        if pairs := list(zip(result.formula.constants, known.standard_errors, strict=True)):
            lines.append("Constants: " + ", ".join(f"{value!r} ± {error:.2g}" for value, error in pairs))
    lines.append(f"Stopped after {result.seconds:.2f} s: {_STOPS.get(result.stop_reason, result.stop_reason)}")
    return "\n".join(lines)


def latex(result: Result) -> str:
    """The front as a typeset table, for notebooks."""
    rows = [r"& \text{index} & \text{size} & \text{loss} & \text{formula} \\ \hline"]
    for index, (formula, loss) in enumerate(result.front):
        mark = r"\blacktriangleright" * (index == result.pick)
        rows.append(rf"{mark} & {index} & {formula.size} & \text{{{loss:.5g}}} & \displaystyle {formula.latex()} \\")
    return " ".join([r"$$\begin{array}{rrrrl}", *rows, r"\end{array}$$"])
