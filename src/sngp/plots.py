"""Pictures of a result. Each function but `figure` draws on the Matplotlib axes that it is given."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from . import display, drawing, typeset, views
from .canvas import canvas, literal
from .formula import Formula
from .inference.outcome import Outcome
from .nodes import Apply, Constant, Node, Variable, Varying
from .views import Sample, View

if TYPE_CHECKING:
    from .result import Result

_SIGNS = {
    "add": "+", "sub": "−", "neg": "−", "mul": "×", "div": "÷", "pow": "^", "powi": "^", "square": "^2", "cube": "^3",
}  # fmt: skip


def figure(result: Result, sample: Sample | None, target: str, path: str | os.PathLike[str] | None) -> Any:
    """The equation, above the fit and its residuals; without rows, above the front."""
    equations = [typeset.equation(result, target)]
    remarks = [f"{line}." for line in display.time_scales(result.formula)]
    if sample is None:
        return drawing.page([[views.front(result)]], [1.0], equations, remarks, path)
    view = View(result, sample)
    return drawing.page(view.pairs(), [1.0, 0.3], equations, [*remarks, *view.remarks()], path)


def tree(result: Outcome, path: str | os.PathLike[str] | None) -> Any:
    """The front, beside the pick's nodes."""
    with canvas(path, 1, 2, figsize=(12, 4.5)) as (page, axes):
        front(axes[0, 0], result)
        graph(axes[0, 1], result.formula)
    return page


def front(axes: Any, result: Outcome) -> None:
    """Loss against size, with the pick marked."""
    drawing.draw(axes, views.front(result), legend=True)
    axes.locator_params("x", integer=True, min_n_ticks=1)


def fit(axes: Any, result: Result, X: Any, y: Any, target: str = "y") -> None:
    """The data, the curve and its band if the pick has one input; otherwise observed against predicted."""
    drawing.draw(axes, View(result, Sample.of(result, X, y, target=target)).pairs()[-1].fit, legend=True)


def residuals(axes: Any, result: Result, X: Any, y: Any) -> None:
    """What the pick misses: against its input if it has one, and otherwise against what it predicts."""
    drawing.draw(axes, View(result, Sample.of(result, X, y)).pairs()[-1].residuals)


def graph(axes: Any, formula: Formula) -> None:
    """The nodes, from the root on the left. Each leaf has a row of its own, and a shared operation is drawn once."""
    nodes = _with_own_leaves(formula)
    rows, depths = _layout(nodes)
    font = np.clip(min(190 / (rows.max() + 1), 120 / (depths.max() + 1)), 3, 11)
    for node, x, y in zip(nodes, depths, rows, strict=True):
        for operand in node.operands if isinstance(node, Apply) else ():
            axes.plot([x, depths[operand]], [y, rows[operand]], color="0.6", linewidth=1)
        colour = {Apply: "white", Variable: "#cfe2f3", Constant: "#fce5cd"}[type(node)]
        box = {"boxstyle": "round,pad=0.2", "facecolor": colour, "edgecolor": "0.5"}
        anchor = "center" if isinstance(node, Apply) else "left"
        axes.text(x, y, _label(node, formula.names), ha=anchor, va="center", fontsize=font, bbox=box)
    axes.set(title="Formula (numbers rounded)", xlim=(-0.5, 1.2 * depths.max() + 0.7), ylim=(rows.max() + 0.6, -0.6))
    axes.set_axis_off()


def _with_own_leaves(formula: Formula) -> list[Node]:
    """The same graph, with each leaf just before each node that uses it."""
    nodes: list[Node] = []
    moved: dict[int, int] = {}

    def place(position: int) -> int:
        if position not in moved:
            nodes.append(formula.nodes[position])
        return moved.get(position, len(nodes) - 1)

    for position, node in enumerate(formula.nodes):
        if isinstance(node, Apply):
            nodes.append(Apply(node.operator, tuple(map(place, node.operands))))
            moved[position] = len(nodes) - 1
    return nodes or list(formula.nodes)


def _layout(nodes: list[Node]) -> tuple[np.ndarray, np.ndarray]:
    """Each node's row and depth. Leaves follow the order of the text, and an operation lies between its operands."""
    operands = [node.operands if isinstance(node, Apply) else () for node in nodes]
    rows, depths = np.full(len(nodes), -1.0), np.zeros(len(nodes))
    waiting, leaves = [len(nodes) - 1], 0
    while waiting:
        position = waiting[-1]
        if unplaced := [operand for operand in operands[position] if rows[operand] < 0]:
            waiting.append(unplaced[0])
        elif operands[waiting.pop()]:
            rows[position] = rows[list(operands[position])].mean()
        else:
            rows[position], leaves = leaves, leaves + 1
    for position in reversed(range(len(nodes))):
        for operand in operands[position]:
            depths[operand] = max(depths[operand], depths[position] + 1)
    return rows, depths


def _label(node: Node, names: tuple[str, ...]) -> str:
    if isinstance(node, Variable | Varying):
        name = names[node.column]
        short = name if len(name) <= 16 else name[:15] + "…"
        return literal(short if isinstance(node, Variable) else f"c[{short}]")
    if isinstance(node, Constant):
        return "π" if node.value == np.pi else f"{node.value:.4g}"
    return literal(_SIGNS.get(node.operator.name, node.operator.name))
