"""The Formula class."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import categories, storage
from .._program import Program
from ..checks import Names, distinct_names, one_of, whole_number
from ..dates import TimeScale, scales
from ..nodes import Constant, Node, Varying
from ..operators import Operator, resolve
from . import code, graph, inputs, levels, parser, records, symbolic, text

_FLOAT64 = np.dtype(np.float64)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Formula:
    """An immutable function of named columns, kept as a graph.

    Nodes that the root does not need are dropped, and equal ones are merged, except free constants.

    Parameters
    ----------
    nodes : sequence of Node
        Operands are earlier positions, and the last node is the root.
    names : list of str
        The name of every input column, used or not.

    Examples
    --------
    >>> import sngp
    >>> formula = sngp.Formula.parse("m*v**2/2")
    >>> formula.names, formula({"m": [2.0], "v": [3.0]}).tolist()
    (('m', 'v'), [9.0])
    """

    nodes: tuple[Node, ...]
    names: tuple[str, ...]

    def __init__(self, nodes: Sequence[Node], names: Iterable[str]) -> None:
        names = _checked(names)
        vars(self).update(nodes=graph.tidy(nodes, len(names)), names=names)
        for node in levels.varying(self.nodes).values():
            if getattr(names[node.column], "keys", None) != node.keys:
                raise ValueError(f"a constant varies with column {names[node.column]!r}, which has not those levels")

    @classmethod
    def parse(cls, text: str, names: Iterable[str] | None = None, operators: Iterable[str | Operator] = ()) -> Formula:
        """Read a formula's text, without running it. Its numbers become fixed constants.

        Parameters
        ----------
        text : str
            Such as ``"a*sin(b) + 2"``.
        names : list of str, optional
            By default x0, x1 and so on are those columns, and other names follow them in order of appearance.
        operators : list of Operator, optional
            Your own, which the text may call.
        """
        known = None if names is None else _checked(names)
        return cls(*parser.parse(text, known, resolve(operators) if operators else ()))

    @cached_property
    def size(self) -> int:
        """The number of nodes in the text. ``-2`` has one, and ``x**2`` three."""
        return graph.tree_size(self.nodes, graph.text_breaks(self.nodes))

    @property
    def distinct_nodes(self) -> int:
        """The number of nodes in the graph, where a shared one counts once."""
        return len(self.nodes)

    @property
    def variables(self) -> tuple[str, ...]:
        """The names that the formula uses, in the order of the columns."""
        return tuple(self.names[column] for column in self._columns)

    @property
    def dates(self) -> dict[str, TimeScale]:
        """For each column of dates or times, the origin and the unit in which the formula counts them."""
        return scales(self.names)

    @property
    def categories(self) -> dict[str, tuple[str | int | float, ...]]:
        """For each category among the columns, its levels. In a table of numbers, text is its level's place here."""
        return {str(name): name.levels for name in categories.places(self.names).values() if name.levels}

    @cached_property
    def varies(self) -> bool:
        """Whether any constant depends on a category's level."""
        return bool(levels.varying(self.nodes))

    @cached_property
    def constants(self) -> tuple[float, ...]:
        """The values of the free constants, in the order of the nodes. One that varies has a value for each level."""
        return tuple([value for values in graph.parameters(self.nodes).values() for value in values])

    def with_constants(self, values: Iterable[float]) -> Formula:
        """The same formula with other values for its free constants.

        Parameters
        ----------
        values : list of float
            One for each of `constants`, in their order.
        """
        values, nodes, start = list(values), list(self.nodes), 0
        if len(values) != len(self.constants):
            raise ValueError(f"the formula has {len(self.constants)} free constant(s), not {len(values)}")
        for position, old in graph.parameters(self.nodes).items():
            new, node, start = tuple(values[start : start + len(old)]), nodes[position], start + len(old)
            nodes[position] = node._replace(values=new) if isinstance(node, Varying) else Constant(new[0], free=True)
        return Formula(nodes, self.names)

    def rounded(self, digits: int) -> Formula:
        """A new formula whose numbers have so many significant digits. Fixed whole numbers and pi stay.

        Parameters
        ----------
        digits : int
            At least 1.
        """
        digits = whole_number("digits", digits, 1)
        nodes = [
            Constant(float(f"{node.value:.{digits}g}"), node.free)
            if isinstance(node, Constant) and (node.free or not (node.value.is_integer() or node.value == math.pi))
            else node
            for node in self.nodes
        ]
        return Formula(nodes, self.names).with_constants(float(f"{value:.{digits}g}") for value in self.constants)

    def predict(self, X: Any) -> np.ndarray:
        """The formula's value for each row. Outside its domain the value is NaN, with a RuntimeWarning.

        Parameters
        ----------
        X : array, list of rows, data frame or dict of columns
            Frames and dicts are matched by name, and dates are counted as `dates` says.
        """
        if type(X) is np.ndarray and X.dtype is _FLOAT64 and X.ndim == 2 and X.shape[1] == len(self.names):
            y, finite = self._program.checked(X)
        else:
            columns, rows = inputs.select(X, self.names, self._columns)
            y = np.empty(rows)
            for span, block in inputs.blocks(columns, rows):
                y[span] = self._narrow_program(block)
            finite = bool(np.isfinite(y).all())
        if not finite:
            count = np.count_nonzero(~np.isfinite(y))
            warnings.warn(f"the formula is NaN or infinite on {count} of {len(y)} rows", RuntimeWarning, stacklevel=2)
        return y

    __call__ = predict

    @cached_property
    def _columns(self) -> list[int]:
        return graph.columns(self.nodes)

    @cached_property
    def _program(self) -> Program:
        return Program(self.nodes)

    @cached_property
    def _narrow_program(self) -> Program:
        """The program for a table of the used columns alone."""
        return Program(graph.narrowed(self.nodes, self._columns))

    def sympy(self) -> Any:
        """A SymPy expression over plain symbols. Raises ValueError if it would be too large for SymPy."""
        return symbolic.expression(self.nodes, self.names)

    def latex(self) -> str:
        """LaTeX for math mode, without the dollar signs."""
        return text.latex(self.nodes, self.names)

    def python(self) -> str:
        """The source of ``formula(X, xp=numpy)``, for a table of rows and any array-API namespace."""
        return code.python(self.nodes, self.names)

    def c(self) -> str:
        """The C99 source of ``double formula(const double *x)``, for one row."""
        return code.c(self.nodes, self.names)

    def spreadsheet(self, cells: Mapping[str, str] | None = None) -> str:
        """A cell formula.

        Parameters
        ----------
        cells : mapping, optional
            Columns' cells by name, such as ``{"x": "D5"}``. By default the columns are in A2, B2 and so on.
        """
        return code.spreadsheet(self.nodes, self.names, cells or {})

    def export(self, format: str) -> str:
        """The formula in one of ``FORMATS``.

        Parameters
        ----------
        format : {"text", "latex", "sympy", "python", "c", "spreadsheet"}
        """
        return FORMATS[one_of("format", str(format).lower(), tuple(FORMATS))](self)

    def to_dict(self) -> dict[str, Any]:
        """The formula as plain JSON values."""
        return records.encode(self.nodes, self.names)

    @classmethod
    def from_dict(cls, payload: object) -> Formula:
        """The inverse of `to_dict`.

        Parameters
        ----------
        payload : dict
            What `to_dict` gave. Anything else raises ValueError.
        """
        try:
            return cls(*records.decode(payload))
        except (ValueError, TypeError, OverflowError) as error:
            raise ValueError(f"the saved formula is damaged: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the formula to a JSON file, atomically.

        Parameters
        ----------
        path : path
        """
        storage.write(path, "formula", self.to_dict())

    def __str__(self) -> str:
        return text.text(self.nodes, self.names)

    def __repr__(self) -> str:
        return f"<Formula {self}>"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"

    @cached_property
    def _identity(self) -> Hashable:
        return (
            self.names,
            tuple(self.dates.items()),
            tuple(self.categories.items()),
            tuple(map(graph.identity, self.nodes)),
        )

    def __eq__(self, other: object) -> bool:
        return self._identity == other._identity if isinstance(other, Formula) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return Formula, (self.nodes, self.names)


def _checked(names: Iterable[str]) -> tuple[str, ...]:
    if isinstance(names, Names):
        return names
    listed = tuple(names)
    if isinstance(names, str) or not all(isinstance(name, str) for name in listed):
        raise TypeError("names must be a sequence of strings, one for each column")
    return distinct_names(listed)


#: The exports by name, each a function from a formula to text.
FORMATS: Mapping[str, Callable[[Formula], str]] = {
    "text": str,
    "latex": Formula.latex,
    "sympy": lambda formula: symbolic.source(formula.sympy()),
    "python": Formula.python,
    "c": Formula.c,
    "spreadsheet": Formula.spreadsheet,
}
