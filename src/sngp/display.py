"""A result for people to read. Formulas keep all their digits, so that what is shown is the model."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from .inference.outcome import NamedConstant, Outcome
from .inference.snapping import SnappedNumber
from .inference.uncertainty import Uncertainty

_STOPS = {
    "exact": "the fit is exact",
    "settled": "no formula could fit better",
    "budget": "the budget of work is spent",
    "max_time": "the time is up",
    "target": "the target fitness is reached",
    "callback": "the callback asked for it",
    "converged": "the template is fitted",
    "interrupted": "it was interrupted",
    "running": "this is a checkpoint of a longer search",
}
_SURE = 0.9  # the weight of a pick that is not in doubt
_SHOWN_RIVALS = 4


def probability(log_odds: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def quality(result: Outcome) -> str:
    """R² says nothing about a formula for the log-odds."""
    if result.loss_name == "logistic":
        return f"logistic loss {result.loss:.6g}"
    return f"R² {result.r2:.{12 if result.r2 > 0.99999 else 6}g}"


def text(result: Outcome, target: str = "y") -> str:
    """The front with the pick marked, and then what is known about the pick."""
    lines = [f"{'index':>7}{'size':>6}{result.loss_name + ' loss':>15}  formula"]
    for index, (formula, loss) in enumerate(result.front):
        lines.append(f"{'>' if index == result.pick else ' '}{index:6}{formula.size:6}{loss:15.5g}  {formula}")
    left = f"log-odds of {target}" if result.loss_name == "logistic" else target
    lines += ["", f"{left} = {result.formula}", f"On the {result.rows:,} fitted rows: {quality(result)}"]
    used = [name for name in result.formula.variables if name in result.formula.dates]
    lines[-1:-1] = [f"where {name!r} is in {result.formula.dates[name]}" for name in used]
    if result.chi2 is not None:
        lines[-1] += f", chi-square {result.chi2:.4g}"
    if result.loss_name == "max":
        lines[-1] += f", largest error {result.loss:.3g}"
    if (held := result.holdout) is not None:
        error = f"logistic loss {held.loss:.4g}" if math.isnan(held.r2) else f"R² {held.r2:.6g}, error {held.error:.3g}"
        lines.append(f"On the {held.rows:,} held-out rows: {error}")
    if (known := result.uncertainty) is not None:
        if result.noise:
            lines.append("Noise: " + "; ".join(_noise(result.noise, known)))
        lines.append(f"Expected error on new rows: {known.expected_error:.3g} (root mean square)")
        if not result.constants and (pairs := list(zip(result.formula.constants, known.standard_errors, strict=True))):
            lines.append("Constants: " + ", ".join(f"{value!r} ± {error:.2g}" for value, error in pairs))
    if result.constants:
        lines.append("Constants: " + ", ".join(map(_constant, result.constants)))
    if known is not None and known.snapped:
        lines.append("Simple numbers, if fitted: " + ", ".join(map(_snapped, known.snapped)))
    lines += [*result.notes, *_rivals(result)]
    lines.append(f"Stopped after {result.seconds:.2f} s: {_STOPS.get(result.stop_reason, result.stop_reason)}")
    return "\n".join(lines)


def _noise(kinds: tuple[str, ...], known: Uncertainty) -> Iterator[str]:
    floor = f", and no less than {known.noise:.2g}"
    words = {
        "rounding": "none beyond the rounding of the stored digits",
        "constant": f"of one size, {known.noise:.2g}",
        "proportional": f"proportional, {100 * known.relative_noise:.2g}% of the value{floor}",
        "heavy tails": f"heavy tails, as Student's with {known.tails:g} degrees of freedom",
        "correlated": "correlated between neighbours",
    }
    return (words.get(kind, kind) for kind in kinds)


def _snapped(number: SnappedNumber) -> str:
    error = number.standard_error
    digits = 2 + math.floor(math.log10(max(abs(number.estimate) / error, 1))) + 1 if 0 < error < math.inf else 3
    return f"{'exponent ' * number.is_exponent}{number.value:.6g} → {number.estimate:.{digits}g} ± {error:.2g}"


def _rivals(result: Outcome) -> Iterator[str]:
    if len(result.rivals) < 2 or result.rivals[0].weight >= _SURE:
        return
    yield "The pick is in doubt. The data cannot rule out:"
    yield from (f"{rival.weight:7.0%}  {rival.formula}" for rival in result.rivals[:_SHOWN_RIVALS])
    if result.next_measurement:
        named = ((name if name.isidentifier() else repr(name), value) for name, value in result.next_measurement)
        yield "A new measurement would best tell them apart at " + ", ".join(f"{n} = {value:.4g}" for n, value in named)


def _constant(constant: NamedConstant) -> str:
    name = f"{constant.name} = " if constant.name else ""
    error = "" if constant.standard_error is None else f" ± {constant.standard_error:.2g}"
    return f"{name}{constant.value!r}{error} {constant.unit or ''}".rstrip()


def latex(result: Outcome) -> str:
    """The front as a typeset table, for notebooks."""
    rows = [r"& \text{index} & \text{size} & \text{loss} & \text{formula} \\ \hline"]
    for index, (formula, loss) in enumerate(result.front):
        mark = r"\blacktriangleright" * (index == result.pick)
        rows.append(rf"{mark} & {index} & {formula.size} & \text{{{loss:.5g}}} & \displaystyle {formula.latex()} \\")
    return " ".join([r"$$\begin{array}{rrrrl}", *rows, r"\end{array}$$"])
