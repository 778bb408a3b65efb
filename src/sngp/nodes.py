"""The nodes in which formulas pass between Python and the compiled modules.

A sequence of nodes is a graph: operands are earlier positions, and the last node is the root.
"""

from typing import NamedTuple

from .operators import Operator


class Variable(NamedTuple):
    """A column of the input."""

    column: int


class Constant(NamedTuple):
    """A number. It is free if it was fitted to data, and so has a standard error."""

    value: float
    free: bool = False


class Apply(NamedTuple):
    """An operator applied to earlier nodes."""

    operator: Operator
    operands: tuple[int, ...]


Node = Variable | Constant | Apply
