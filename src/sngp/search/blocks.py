"""The building blocks: curves that the data can point to, and random constants would not find.

A block is a function of z, which is linear in an axis. The axis is a column or a part of a model, or the logarithm of
either. A scan (_scan.pyx) finds z's slope and shift.
"""

from typing import NamedTuple

from ..operators import OPERATORS


class Block(NamedTuple):
    #: (operator, k) pairs, applied to z in turn: f(k·v) for an operator of one operand, and f(v, k) for one of two.
    stages: tuple[tuple[str, float], ...]
    #: How often the search tries it, against the others.
    odds: float
    #: The chance that the axis is a logarithm, where it can be.
    logarithmic: float = 0.0
    #: False if z's slope changes no more than the block's height.
    has_width: bool = True

    @property
    def is_wave(self) -> bool:
        breaks = OPERATORS[self.stages[0][0]].breaks
        return breaks is not None and breaks.period < float("inf")


_ONE_OVER_ONE_PLUS = (("add", 1), ("powi", -1))
_RAMP = (("max", 0),)

# The comments name the curve that a logarithmic axis gives.
BLOCKS = {
    "sine": Block((("sin", 1),), odds=2, logarithmic=0.03),
    "cosine": Block((("cos", 1),), odds=1, logarithmic=0.03),
    "gaussian": Block((("square", 1), ("exp", -1)), odds=2, logarithmic=0.2),  # log-normal
    "lorentzian": Block((("square", 1), *_ONE_OVER_ONE_PLUS), odds=1.2),
    "logistic": Block((("exp", 1), *_ONE_OVER_ONE_PLUS), odds=1.5, logarithmic=0.5),  # Hill, saturation
    "gompertz": Block((("exp", 1), ("exp", -1)), odds=0.7, logarithmic=0.6),  # Weibull, stretched decay
    "decay": Block((("exp", 1),), odds=1.5, logarithmic=0.2),  # power law
    "bend": Block(_RAMP, odds=1.2, has_width=False),
    "step": Block((("step", 1),), odds=0.5, has_width=False),
    "probit": Block((("erf", 1),), odds=1),
}
