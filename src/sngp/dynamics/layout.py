"""The columns that a system's equations are written in, and the equations that its kind implies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..checks import distinct_names
from ..formula import Formula
from ..nodes import Variable

MAX_STATES, MAX_INPUTS, MAX_LAGS = 12, 12, 20


@dataclass(frozen=True)
class Layout:
    """The columns are the measured states, the hidden ones, the inputs, their lags, and the time.

    Hidden states make every system one of first order: they are the velocities, or the states' earlier values.
    """

    states: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    #: The name of the times, and whether the equations may use them.
    time: str = "t"
    uses_time: bool = False
    order: int = 1
    discrete: bool = False
    lags: int = 0
    #: Whether an input keeps its value until the next reading. Otherwise it moves there in a straight line.
    hold: bool = False

    def __post_init__(self) -> None:
        for name, count, most in (("X", len(self.states), MAX_STATES), ("inputs", len(self.inputs), MAX_INPUTS)):
            if count > most:
                raise ValueError(f"{name} has {count:,} columns; the limit for dynamics is {most}")
        if not self.states or self.order not in (1, 2) or self.lags > MAX_LAGS:
            raise ValueError(f"a system has a state, is of order 1 or 2, and has at most {MAX_LAGS} lags")
        if self.discrete and self.order != 1:
            raise ValueError("order is for continuous time; in discrete time, lags take its place")
        if self.lags and not self.discrete:
            raise ValueError("lags is for discrete time")
        distinct_names(self.names)

    @cached_property
    def all_states(self) -> tuple[str, ...]:
        velocities = [f"{name}_dot" for name in self.states if self.order == 2]
        return (*self.states, *velocities, *self._lagged(self.states))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return distinct_names(
            [*self.all_states, *self.inputs, *self._lagged(self.inputs), *[self.time] * self.uses_time]
        )

    @property
    def size(self) -> int:
        return len(self.all_states)

    def subject(self, state: int) -> int:
        """The column whose rate, or next value, the equation of a measured state gives."""
        return state + len(self.states) * (self.order - 1)

    def label(self, state: int) -> str:
        """The left side of that equation."""
        name = str(Formula([Variable(state)], self.names))
        return f"next {name}" if self.discrete else name + "'" * self.order

    def completed(self, formulas: Sequence[Formula]) -> list[Formula]:
        """An equation for each of `all_states`, from those of the measured ones."""
        if self.order == 2:
            return [*(Formula([Variable(self.subject(i))], self.names) for i in range(len(formulas))), *formulas]
        return [*formulas, *(Formula([Variable(i)], self.names) for i in range(self.size - len(formulas)))]

    def _lagged(self, names: Sequence[str]) -> list[str]:
        return [f"{name}_lag{lag}" for lag in range(1, self.lags + 1) for name in names]
