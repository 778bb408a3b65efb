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


class Varying(NamedTuple):
    """A free constant with a value for each level of a category. It is NaN for any other key."""

    column: int
    #: What the column holds for each level, in rising order.
    keys: tuple[float, ...]
    values: tuple[float, ...]
    #: Whether the first value is fixed, since another constant stands for that level.
    anchored: bool = False


Node = Variable | Constant | Apply | Varying
