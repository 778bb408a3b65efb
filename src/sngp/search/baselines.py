"""Formulas that every pick is held against, whether or not the search met them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ..checks import row_blocks
from ..formula import graph
from ..inference.dataset import Rows
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS

_TWIN_ROWS = 256
_TWIN_CORRELATION = 0.97
_MOST_TWINS = 4
_NODES_OF_A_TERM = 4
_SPARE_ROWS = 3
_LINEAR_ROWS, _LINEAR_COLUMNS = 2048, 2000
_DEPENDENT = 1e-10  # of a column's square, which the chosen ones leave


@np.errstate(all="ignore")
def twins(nodes: Sequence[Node], X: np.ndarray) -> list[list[Node]]:
    """The formula with one of its columns replaced by a line in another, which follows it closely."""
    X, used = X[:_TWIN_ROWS], sorted(set(graph.columns(nodes)))
    means, lengths = X.mean(axis=0), _lengths(X)
    correlations = np.nan_to_num(_correlations(X[:, used], X, lengths))
    correlations[:, used] = 0
    pairs = np.argwhere(abs(correlations) > _TWIN_CORRELATION).tolist()
    found = []
    for place, other in sorted(pairs, key=lambda pair: -abs(correlations[*pair]))[:_MOST_TWINS]:
        column = used[place]
        slope = correlations[place, other] * lengths[column] / lengths[other]
        twin = _line([other], [slope], means[column] - slope * means[other])
        moved: list[int] = []
        root = len(twin) - 1
        for node in nodes:
            moved.append(root if isinstance(node, Variable) and node.column == column else len(twin))
            twin.append(
                Apply(node.operator, tuple(moved[i] for i in node.operands)) if isinstance(node, Apply) else node
            )
        found.append(twin[: moved[-1] + 1])
    return found


@np.errstate(all="ignore")
def linear_path(rows: Rows, max_size: int) -> list[list[Node]]:
    """Linear regressions on ever more columns, each the one that gains most."""
    X, y, weights, *_ = rows.take(slice(_LINEAR_ROWS))
    columns = np.arange(X.shape[1])
    if len(columns) > _LINEAR_COLUMNS:  # those that follow y most closely
        columns = np.argsort(-abs(_correlations(y[:, None], X, _lengths(X))[0]))[:_LINEAR_COLUMNS]
        X = X[:, columns]
    table = np.column_stack([np.ones(len(y)), X, y]) * (weights / weights.max())[:, None]
    scales = np.linalg.norm(table, axis=0)
    table = np.nan_to_num(table / scales)
    rest, chosen, path = table.copy(), [0], []
    for _ in range(min(X.shape[1], (max_size - 1) // _NODES_OF_A_TERM, len(y) - _SPARE_ROWS)):
        newest = rest[:, chosen[-1]] / np.linalg.norm(rest[:, chosen[-1]])
        rest -= np.outer(newest, newest @ rest)
        squares = np.einsum("ij,ij->j", rest, rest)[:-1]
        gains = np.where(squares > _DEPENDENT, (rest[:, -1] @ rest[:, :-1]) ** 2 / squares, 0)
        if not gains.max() > 0:
            break
        chosen.append(int(gains.argmax()))
        intercept, *slopes = np.linalg.lstsq(table[:, chosen], table[:, -1])[0] * scales[-1] / scales[chosen]
        path.append(_line([int(columns[place - 1]) for place in chosen[1:]], slopes, intercept))
    return path


def _lengths(X: np.ndarray) -> np.ndarray:
    """Of the centred columns, without a copy of a wide table."""
    return np.concatenate([X[:, columns].std(axis=0) for columns in row_blocks(X.T)]) * len(X) ** 0.5


def _correlations(few: np.ndarray, X: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    units = (few - few.mean(axis=0)) / _lengths(few) if few.size else few
    return (units.T @ X - np.outer(units.sum(axis=0), X.mean(axis=0))) / np.where(lengths > 0, lengths, np.inf)


def without_a_part(nodes: Sequence[Node]) -> list[list[Node]]:
    """The formula with each operation of two operands replaced, in turn, by each of those."""
    return [
        [*nodes[:position], nodes[operand], *nodes[position + 1 :]]
        for position, node in enumerate(nodes)
        if isinstance(node, Apply) and len(node.operands) == 2
        for operand in node.operands
    ]


def with_a_column(nodes: Sequence[Node], columns: Iterable[int]) -> list[list[Node]]:
    """The formula plus a multiple of each column in turn."""
    terms = (graph.applied(OPERATORS["mul"], [Constant(1.0, True)], [Variable(column)]) for column in columns)
    return [graph.applied(OPERATORS["add"], nodes, term) for term in terms]


def _line(columns: Sequence[int], slopes: Sequence[float], intercept: float) -> list[Node]:
    nodes: list[Node] = [Constant(float(intercept), True)]
    for column, slope in zip(columns, slopes, strict=True):
        total = len(nodes) - 1
        nodes += [Constant(float(slope), True), Variable(column), Apply(OPERATORS["mul"], (total + 1, total + 2))]
        nodes.append(Apply(OPERATORS["add"], (total, total + 3)))
    return nodes
