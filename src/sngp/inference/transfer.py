"""A form with its shared constants, fitted to the rows of a group that it has not seen."""

from __future__ import annotations

import numpy as np

from .._program import Program
from ..formula import Formula, graph, levels
from . import _losses
from .dataset import Dataset, Rows
from .likelihood import Fit, measure
from .model import ParametricModel
from .optimiser import minimise

_STARTS, _STEPS = 32, 100
_EQUAL_LOSS = 1e-6  # of the loss at the typical start


def for_new_level(formula: Formula, column: int, rows: Rows, loss: _losses.Loss) -> Formula:
    """The constants that vary with this column are fitted, from the typical values and from those of other levels. Of
    fits that are equally good, as on a single row, the one from the typical values is taken."""
    own = {position: node for position, node in levels.varying(formula.nodes).items() if node.column == column}
    nodes = list(formula.nodes)
    for position, node in zip(own, levels.typical(list(own.values())), strict=True):
        nodes[position] = node
    model = ParametricModel(Formula(nodes, formula.names))
    if not own or not len(rows.y):
        return model.formula
    parameters = list(graph.parameters(nodes))
    free = model.offsets[[parameters.index(position) for position in own]]
    fixed = np.setdiff1d(np.arange(model.count), free)
    model.bounds[:, fixed] = model.constants[0, fixed]
    others = np.transpose([node.values for node in own.values()])
    starts = np.tile(model.constants, (1 + min(len(others), _STARTS), 1))
    starts[1:, free] = others[np.linspace(0, len(others) - 1, len(starts) - 1).astype(int)]
    slack = _EQUAL_LOSS * np.nan_to_num(loss.rows(Program(nodes)(rows.X), rows.y, rows.sqrt_weights)[0], posinf=0)
    optima = minimise(model, lambda: [rows], loss, starts, _STEPS)
    return model.formula.with_constants(optima.constants[np.argmax(optima.losses <= optima.losses.min() + slack)])


def on_new_levels(formula: Formula, column: int, data: Dataset) -> Fit:
    """The fit on whole groups that were held out. Each row is predicted by the constants that the other half of its
    group gives."""
    rows, loss = data.take(slice(None)), data.loss.compiled()
    order, predicted = np.argsort(rows.X[:, column], kind="stable"), np.empty(len(rows.y))
    for group in np.split(order, np.flatnonzero(np.diff(rows.X[order, column])) + 1):
        for fitted, judged in ((group[::2], group[1::2]), (group[1::2], group[::2])):
            predicted[judged] = Program(for_new_level(formula, column, rows.take(fitted), loss).nodes)(rows.X[judged])
    itself = Formula.parse("x0")
    return measure(itself, [(rows._replace(X=predicted[:, None]), np.ones(len(predicted)))], data.loss)
