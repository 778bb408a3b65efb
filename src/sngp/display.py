"""A result for people to read. Formulas keep all their digits, so that what is shown is the model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .result import NamedConstant, Result

_STOPS = {
    "exact": "the fit is exact",
    "budget": "the budget of work is spent",
    "max_time": "the time is up",
    "target": "the target fitness is reached",
    "callback": "the callback asked for it",
    "converged": "the template is fitted",
    "interrupted": "it was interrupted",
    "running": "this is a checkpoint of a longer search",
}


def probability(log_odds: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def quality(result: Result) -> str:
    """R² says nothing about a formula for the log-odds."""
    if result.loss_name == "logistic":
        return f"logistic loss {result.loss:.6g}"
    return f"R² {result.r2:.{12 if result.r2 > 0.99999 else 6}g}"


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
        if not result.constants and (pairs := list(zip(result.formula.constants, known.standard_errors, strict=True))):
            lines.append("Constants: " + ", ".join(f"{value!r} ± {error:.2g}" for value, error in pairs))
    if result.constants:
        lines.append("Constants: " + ", ".join(map(_constant, result.constants)))
    lines += result.notes
    lines.append(f"Stopped after {result.seconds:.2f} s: {_STOPS.get(result.stop_reason, result.stop_reason)}")
    return "\n".join(lines)


def _constant(constant: NamedConstant) -> str:
    name = f"{constant.name} = " if constant.name else ""
    error = "" if constant.standard_error is None else f" ± {constant.standard_error:.2g}"
    return f"{name}{constant.value!r}{error} {constant.unit or ''}".rstrip()


def latex(result: Result) -> str:
    """The front as a typeset table, for notebooks."""
    rows = [r"& \text{index} & \text{size} & \text{loss} & \text{formula} \\ \hline"]
    for index, (formula, loss) in enumerate(result.front):
        mark = r"\blacktriangleright" * (index == result.pick)
        rows.append(rf"{mark} & {index} & {formula.size} & \text{{{loss:.5g}}} & \displaystyle {formula.latex()} \\")
    return " ".join([r"$$\begin{array}{rrrrl}", *rows, r"\end{array}$$"])
