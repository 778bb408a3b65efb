"""The variants of Single Node GP in Kubalík and Babuška (2015)."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .._core import Graph
from ..checks import one_of, probability, whole_number
from ..operators import Operator, resolve
from ._climber import PaperClimber
from .run import Run, deadline_after

_SELECTIONS = ("random", "depthwise")
_MOVES = ("noMove", "moveLeft", "moveRight")
_NODE_ROWS_BETWEEN_CHECKS = 30_000_000  # a few milliseconds


@dataclass(frozen=True)
class SNGP:
    """A variant of Single Node GP. The defaults are the paper's SNGP_5_depthwise_noMove.

    Parameters
    ----------
    up_to_n : int, default 5
        The most mutations in an iteration.
    selection : {"random", "depthwise"}, default "depthwise"
        How the nodes to mutate are chosen.
    move : {"noMove", "moveLeft", "moveRight"}, default "noMove"
        Where in the population the best tree is copied to.
    move_when : {"improved", "kept"}, default "improved"
        "improved": move when the best fitness has improved and, for moveRight, the best root lies in the left half.
        "kept": move after every kept iteration, as Figure 1 reads literally.
    acceptance : {"best", "sum"}, default "best"
        Keep an iteration if the best fitness is no worse, or if the sum of all is (Jackson's rule).
    population : int, default 400
        The nodes of the graph.
    iterations : int, default 25000
    operators : str or list, default "+ - * pdiv"
    constants : tuple of float, default (1.0,)
        The terminals besides the columns.
    function_mutation : float, default 0
        The share of mutations that change a node's function instead of an operand.
    restart_after : int, optional
        Perturb the population after this many iterations without a better best so far.
    perturbation : int, default 20
        How many mutations a restart applies, whatever they do to the fitness.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> sngp.fit(x, x**2 + x, algorithm=sngp.SNGP(iterations=1000), random_state=0).r2 > 0.999
    True
    """

    up_to_n: int = 5
    selection: str = "depthwise"
    move: str = "noMove"
    move_when: str = "improved"
    acceptance: str = "best"
    population: int = 400
    iterations: int = 25_000
    operators: str | Iterable[str | Operator] = ("add", "sub", "mul", "pdiv")
    constants: tuple[float, ...] = (1.0,)
    function_mutation: float = 0.0
    restart_after: int | None = None
    perturbation: int = 20

    def __post_init__(self) -> None:
        whole_number("up_to_n", self.up_to_n, 1, 10**6)
        one_of("selection", self.selection, _SELECTIONS)
        one_of("move", self.move, _MOVES)
        one_of("move_when", self.move_when, ("improved", "kept"))
        one_of("acceptance", self.acceptance, ("best", "sum"))
        whole_number("population", self.population, 2)
        whole_number("iterations", self.iterations, 0)
        probability("function_mutation", self.function_mutation)
        whole_number("perturbation", self.perturbation, 1, 10**6)
        if self.restart_after is not None:
            whole_number("restart_after", self.restart_after, 1)
        object.__setattr__(self, "operators", resolve(self.operators))
        object.__setattr__(self, "constants", tuple(self.constants))

    @property
    def name(self) -> str:
        """As in the paper's tables: SNGP_<upToN>_<selection>_<move>."""
        return f"SNGP_{self.up_to_n}_{self.selection}_{self.move}"

    @classmethod
    def named(cls, name: str) -> SNGP | None:
        """The variant called SNGP_<upToN>_<selection>_<move>, in any letter case, if the name has that form.

        Parameters
        ----------
        name : str
            Such as "SNGP_5_depthwise_moveLeft".
        """
        match = re.fullmatch(rf"SNGP_(\d+)_({'|'.join(_SELECTIONS)})_({'|'.join(_MOVES)})", name, re.IGNORECASE)
        moves = {move.lower(): move for move in _MOVES}
        return cls(int(match[1]), match[2].lower(), moves[match[3].lower()]) if match else None

    def start(self, X: Any, y: Any, sample_weight: Any = None, *, random_state: Any = None) -> Climb:
        """A run to advance step by step, whose data can be replaced on the way.

        Parameters
        ----------
        X : array
            A table of numbers.
        y : array
            One number for each row.
        sample_weight : array, optional
            How much each row counts.
        random_state : int, SeedSequence, Generator or RandomState, optional
            A seed.
        """
        return Climb(self, X, y, sample_weight, random_state)

    def run(
        self, X: Any, y: Any, sample_weight: Any = None, *, max_time: float | None = None, random_state: Any = None
    ) -> Run:
        """Run to the end of the budget, or for max_time if that comes first. Ctrl-C ends it with the best so far.

        Parameters
        ----------
        X, y, sample_weight, max_time, random_state
            As in `sngp.fit`.
        """
        deadline = deadline_after(max_time)
        climb = self.start(X, y, sample_weight, random_state=random_state)
        try:
            climb.advance(self.iterations, deadline)
        except KeyboardInterrupt:
            return climb.outcome("interrupted")
        return climb.outcome("budget" if climb.iterations == self.iterations else "max_time")


class Climb:
    """A run of a variant, under way.

    Parameters
    ----------
    variant : SNGP
    X, y, sample_weight, random_state
        As in `SNGP.start`.
    """

    def __init__(self, variant: SNGP, X: Any, y: Any, sample_weight: Any, random_state: Any) -> None:
        self.variant = variant
        self.graph = Graph(
            X,
            y,
            size=variant.population,
            operators=variant.operators,
            constants=variant.constants,
            sample_weight=sample_weight,
            random_state=random_state,
        )
        self._climber = PaperClimber(self.graph, variant)
        self._calm_since = 0
        #: (iteration, best fitness so far) at the start, at each improvement and at each change of data.
        self.history = [(0, self.best_fitness)]

    @property
    def iterations(self) -> int:
        """How many iterations have been run."""
        return self._climber.iterations

    @property
    def best_fitness(self) -> float:
        """The lowest sum of absolute errors so far on the present rows."""
        return self._climber.best_fitness

    def advance(self, iterations: int, deadline: float = math.inf) -> None:
        """Climb on.

        Parameters
        ----------
        iterations : int
            How many more.
        deadline : float, optional
            Stop sooner if time.perf_counter() passes this.
        """
        last = self.iterations + whole_number("iterations", iterations, 0)
        patience = self.variant.restart_after or last
        stretch = 1 + _NODE_ROWS_BETWEEN_CHECKS // (len(self.graph) * max(self.graph.rows, 100))
        while self.iterations < last and time.perf_counter() < deadline:
            self._climber.run(min(stretch, last - self.iterations, self._calm_since + patience - self.iterations))
            stalled = self.iterations - self._calm_since >= patience and self.best_fitness == self.history[-1][1]
            if self.variant.restart_after and stalled:
                self._climber.perturb(self.variant.perturbation)
                self._calm_since = self.iterations
            if self.best_fitness < self.history[-1][1]:
                self._record()

    def set_data(self, X: Any, y: Any, sample_weight: Any = None) -> None:
        """Go on with other rows. The graph stays as it is, and the best so far is judged anew.

        Parameters
        ----------
        X, y, sample_weight
            As in `SNGP.start`, with as many columns as before.
        """
        self.graph.set_data(X, y, sample_weight)
        self._climber.forget_best()
        self._record()

    def outcome(self, stop_reason: str = "budget") -> Run:
        """The run as it stands, with the best individual so far.

        Parameters
        ----------
        stop_reason : str, default "budget"
            The reason that the `Run` gives.
        """
        nodes = self._climber.best_tree()
        return Run(nodes, self.best_fitness, len(nodes), tuple(self.history), self.graph.evaluations, stop_reason)

    def _record(self) -> None:
        self.history.append((self.iterations, self.best_fitness))
        self._calm_since = self.iterations
