"""Tree GP: the baseline of Kubalík and Babuška (2015), and the example in A Field Guide to Genetic Programming."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..checks import one_of, positive_number, probability, seed_words, whole_number
from ..nodes import Node
from ..operators import Operator, resolve
from ._breeder import Breeder
from ._forest import LIMITS, Forest
from .run import Run, deadline_after

_MAX_INITIAL_DEPTH = int(math.log2(LIMITS[1]))


@dataclass(frozen=True)
class GP:
    """Generational tree GP. The defaults are the paper's baseline. Depths count levels: a lone leaf has depth 1.

    Parameters
    ----------
    population : int, default 500
    generations : int, default 55
        Counting the first.
    initialisation : {"half_and_half", "full", "grow"}, default "half_and_half"
    initial_depth : pair of int, default (2, 6)
        Each first-generation tree draws its depth from this range. Mutation grows subtrees up to its upper end.
    max_depth : int or None, default 17
        A child deeper than this gives way to its first parent.
    selection : {"tournament", "roulette"}, default "tournament"
        The roulette is on 1 / (1 + fitness).
    tournament : int, default 5
        The individuals in a tournament.
    crossover, mutation : float, default 0.9 and 0
        The chance that a child comes from subtree crossover, and from subtree mutation. The rest are copies.
    internal_bias : float, default 0.9
        The chance that a crossover or mutation point is a function node.
    operators : str or list, default "+ - * pdiv"
    constants : tuple of float, default (1.0,)
        The terminals besides the columns.
    random_constants : pair of float, optional
        The range of random constants.
    constant_share : float, default 0.5
        Their share of new terminals.
    stop_below : float, optional
        Stop after the first generation with a fitness below this.
    cache : int, default 64 MiB
        The most bytes of subtree outputs to keep. It changes the speed, never the result.
    name : str, default "GP"
        Its label in results and studies.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> sngp.fit(x, x**2 + x, algorithm=sngp.GP(generations=10), random_state=0).r2 > 0.999
    True
    """

    population: int = 500
    generations: int = 55
    initialisation: str = "half_and_half"
    initial_depth: tuple[int, int] = (2, 6)
    max_depth: int | None = 17
    selection: str = "tournament"
    tournament: int = 5
    crossover: float = 0.9
    mutation: float = 0.0
    internal_bias: float = 0.9
    operators: str | Iterable[str | Operator] = ("add", "sub", "mul", "pdiv")
    constants: tuple[float, ...] = (1.0,)
    random_constants: tuple[float, float] | None = None
    constant_share: float = 0.5
    stop_below: float | None = None
    cache: int = 64 << 20
    name: str = "GP"

    def __post_init__(self) -> None:
        whole_number("population", self.population, 1, 10**7)
        whole_number("generations", self.generations, 1)
        one_of("initialisation", self.initialisation, ("half_and_half", "full", "grow"))
        least, most = _pair("initial_depth", self.initial_depth)
        whole_number("the least initial_depth", least, 1, _MAX_INITIAL_DEPTH)
        whole_number("the greatest initial_depth", most, least, _MAX_INITIAL_DEPTH)
        if self.max_depth is not None:
            whole_number("max_depth", self.max_depth, most, LIMITS[0])
        one_of("selection", self.selection, ("tournament", "roulette"))
        whole_number("tournament", self.tournament, 1, 10**7)
        if probability("crossover", self.crossover) + probability("mutation", self.mutation) > 1:
            raise ValueError("crossover and mutation must add up to at most 1")
        probability("internal_bias", self.internal_bias)
        probability("constant_share", self.constant_share)
        if self.stop_below is not None:
            positive_number("stop_below", self.stop_below)
        whole_number("cache", self.cache, 0, 2**62)
        if self.random_constants is not None:
            object.__setattr__(self, "random_constants", _pair("random_constants", self.random_constants))
        object.__setattr__(self, "initial_depth", (least, most))
        object.__setattr__(self, "operators", resolve(self.operators))
        object.__setattr__(self, "constants", tuple(self.constants))
        if not all(map(math.isfinite, self.constants + (self.random_constants or ()))):
            raise ValueError("constants must be finite")

    @classmethod
    def field_guide(cls) -> GP:
        """The set-up of the Field Guide's Table 4.1. Its depths of 1 to 2 count links, and so are 2 to 3 here."""
        return cls(
            population=4,
            generations=1000,
            initial_depth=(2, 3),
            max_depth=None,
            selection="roulette",
            crossover=0.5,
            mutation=0.25,
            constants=(),
            random_constants=(-5.0, 5.0),
            stop_below=0.1,
            name="GP_field_guide",
        )

    @classmethod
    def named(cls, name: str) -> GP | None:
        """The preset of this name, in any letter case, if there is one.

        Parameters
        ----------
        name : str
            "GP" or "GP_field_guide".
        """
        return next((preset for preset in (cls(), cls.field_guide()) if preset.name.lower() == name.lower()), None)

    def start(
        self, X: Any, y: Any, sample_weight: Any = None, *, programs: Sequence[Any] = (), random_state: Any = None
    ) -> Evolution:
        """A scored first generation, to advance one at a time.

        Parameters
        ----------
        X : array
            A table of numbers.
        y : array
            One number for each row.
        sample_weight : array, optional
            How much each row counts.
        programs : list, optional
            Formulas, or their nodes, with which the generation opens.
        random_state : int, SeedSequence, Generator or RandomState, optional
            A seed.
        """
        evolution = Evolution(self, X, y, sample_weight, programs, random_state)
        if not evolution.generations:
            evolution.advance()
        return evolution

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
        evolution = Evolution(self, X, y, sample_weight, (), random_state)
        try:
            while evolution.generations < self.generations and not evolution.solved:
                if not evolution.advance(deadline):
                    return evolution.outcome("max_time")
        except KeyboardInterrupt:
            return evolution.outcome("interrupted")
        return evolution.outcome()


class Evolution:
    """A run of tree GP, under way.

    Parameters
    ----------
    gp : GP
    X, y, sample_weight, programs, random_state
        As in `GP.start`.
    """

    def __init__(self, gp: GP, X: Any, y: Any, sample_weight: Any, programs: Sequence[Any], random_state: Any) -> None:
        self.gp = gp
        forest = Forest(X, y, sample_weight, gp.operators, gp.cache)
        trees = [getattr(program, "nodes", program) for program in programs]
        self._breeder = Breeder(forest, gp, trees, seed_words(random_state, 1)[0])
        self._bred = 0
        #: (individuals scored so far, best fitness) at the first individual and at each improvement.
        self.history: list[tuple[int, float]] = []
        self._score()

    @property
    def generations(self) -> int:
        """How many generations have been scored in full."""
        return self._bred + (self._breeder.scored == self.gp.population)

    @property
    def best_fitness(self) -> float:
        """The lowest sum of absolute errors so far."""
        return self._breeder.best_fitness

    @property
    def solved(self) -> bool:
        """Whether a generation has ended with the best fitness below ``stop_below``."""
        return self.generations > self._bred and self.best_fitness < (self.gp.stop_below or 0)

    def advance(self, deadline: float = math.inf) -> bool:
        """Complete the next generation. False if the deadline passes first.

        Parameters
        ----------
        deadline : float, optional
            A reading of time.perf_counter().
        """
        goal = self.generations + 1
        while self.generations < goal:
            if time.perf_counter() >= deadline:
                return False
            if self.generations > self._bred:
                self._breeder.breed()
                self._bred += 1
            self._score()
        return True

    def population(self) -> list[tuple[tuple[Node, ...], float]]:
        """Each individual of the latest generation, as Formula takes it, with its fitness."""
        return self._breeder.individuals()

    def outcome(self, stop_reason: str | None = None) -> Run:
        """The run as it stands, with the best individual so far.

        Parameters
        ----------
        stop_reason : str, optional
            By default "target" if the run is `solved`, or else "budget".
        """
        nodes, size = self._breeder.best_tree()
        stop_reason = stop_reason or ("target" if self.solved else "budget")
        return Run(nodes, self.best_fitness, size, tuple(self.history), self._breeder.evaluations, stop_reason)

    def _score(self) -> None:
        self._breeder.score()
        if not self.history or self.best_fitness < self.history[-1][1]:
            self.history.append((self._bred * self.gp.population + self._breeder.scored, self.best_fitness))


def _pair(name: str, value: Any) -> tuple[Any, Any]:
    if not isinstance(value, Sequence) or len(value) != 2 or value[0] > value[1]:
        raise ValueError(f"{name} must be a pair (least, greatest), not {value!r}")
    return value[0], value[1]
