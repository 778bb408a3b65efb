"""Pictures of a result. Each function but `figure` draws on the Matplotlib axes that it is given."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from .canvas import canvas, literal
from .checks import row_values
from .display import probability
from .formula import Formula, inputs
from .inference.outcome import Outcome
from .nodes import Apply, Constant, Node, Variable, Varying

_MAX_POINTS = 5000
_SIGNS = {
    "add": "+", "sub": "−", "neg": "−", "mul": "×", "div": "÷", "pow": "^", "powi": "^", "square": "^2", "cube": "^3",
}  # fmt: skip


def figure(result: Outcome, X: Any, y: Any, path: str | os.PathLike[str] | None, target: str | None) -> Any:
    """The front and the pick's graph; given rows, also the fit and the residuals."""
    if (X is None) != (y is None):
        raise ValueError("pass both X and y, or neither")
    rows = 1 if X is None else 2
    with canvas(path, rows, 2, figsize=(12, 4.5 * rows)) as (drawing, axes):
        front(axes[0, 0], result)
        graph(axes[0, 1], result.formula)
        if X is not None:
            target = target or str(getattr(y, "name", None) or "y")
            fit(axes[1, 0], result, X, y, target)
            residuals(axes[1, 1], result, X, y)
    return drawing


def front(axes: Any, result: Outcome) -> None:
    """Loss against size, with the pick marked."""
    sizes, losses = np.array([(entry.formula.size, entry.loss) for entry in result.front]).T
    axes.step(sizes, losses, "o-", where="post")
    axes.plot(result.formula.size, result.loss, "*", color="C3", markersize=16)
    axes.annotate("pick", (result.formula.size, result.loss), (6, 8), textcoords="offset points", color="C3")
    if losses[-1] > 0:
        axes.set_yscale("log" if losses[0] > 10 * losses[-1] else "linear")
    axes.set(title="Front", xlabel="size", ylabel=literal(f"{result.loss_name} loss"))
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.margins(0.08)


def fit(axes: Any, result: Outcome, X: Any, y: Any, target: str = "y") -> None:
    """The data and the curve if the pick uses one column, otherwise predicted against observed."""
    formula, (observed, predicted, shown) = result.formula, _points(result, X, y)
    if len(formula.variables) == 1 and not formula.varies:
        name = formula.variables[0]
        x = inputs.select(X, formula.names, [formula.names.index(name)])[0][name].astype(float)
        grid = np.union1d(np.linspace(x.min(), x.max(), 400), x[shown])
        _scatter(axes, x[shown], observed, label="data")
        axes.plot(grid, _expected(result, {name: grid}), color="C3", label="formula")
        axes.set(title="Fit", xlabel=literal(name), ylabel=literal(target))
        axes.legend()
    else:
        _scatter(axes, observed, predicted)
        axes.axline((observed[0], observed[0]), slope=1, color="C3")
        axes.set(title="Fit", xlabel=literal(f"observed {target}"), ylabel=literal(f"predicted {target}"))


def residuals(axes: Any, result: Outcome, X: Any, y: Any) -> None:
    """What the pick misses, against what it predicts."""
    observed, predicted, _ = _points(result, X, y)
    _scatter(axes, predicted, observed - predicted)
    axes.axhline(0, color="C3")
    axes.set(title="Residuals", xlabel="predicted", ylabel="observed − predicted")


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


def _expected(result: Outcome, X: Any) -> np.ndarray:
    """The pick in y's units: as a probability, where it gives the log-odds."""
    values = result.formula(X)
    return probability(values) if result.loss_name == "logistic" else values


def _points(result: Outcome, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Observed and predicted values in as many rows as a picture can show, and those rows."""
    predicted = _expected(result, X)
    observed = row_values("y", y, len(predicted))
    shown = np.random.default_rng(0).choice(len(observed), min(len(observed), _MAX_POINTS), replace=False)
    return observed[shown].astype(float), predicted[shown], shown


def _scatter(axes: Any, x: np.ndarray, y: np.ndarray, label: str | None = None) -> None:
    few = len(x) <= 200
    axes.scatter(x, y, s=24 if few else 8, alpha=0.9 if few else 0.4, linewidths=0, label=label)
