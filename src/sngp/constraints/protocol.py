"""What every constraint offers, and several of them taken together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Protocol

from ..nodes import Node


class Constraint(Protocol):
    @property
    def steers(self) -> bool:
        """Whether the search must keep it at every step, and not only in the models that it keeps."""

    def amended(self, nodes: Sequence[Node]) -> Sequence[Node] | None:
        """The same nodes, or with the small changes that they need; None if they are refused.

        The search asks this many times, so it must be quick. It may let a formula pass that `objection` refuses.
        """

    def objection(self, nodes: Sequence[Node]) -> str | None:
        """Why the formula may not be returned as it is. This is the proof, and may take its time."""


def amended(constraints: Iterable[Constraint], nodes: Sequence[Node]) -> Sequence[Node] | None:
    for constraint in constraints:
        if (changed := constraint.amended(nodes)) is None:
            return None
        nodes = changed
    return nodes


def objection(constraints: Iterable[Constraint], nodes: Sequence[Node]) -> str | None:
    return next(filter(None, (constraint.objection(nodes) for constraint in constraints)), None)


def with_constants_moved(constraints: Iterable[Constraint], nodes: Sequence[Node]) -> Sequence[Node]:
    """A user's own formula keeps its form, so it takes only those amendments that add no node."""
    for constraint in constraints:
        if (changed := constraint.amended(nodes)) is not None and len(changed) == len(nodes):
            nodes = changed
    return nodes
