"""The table of natural forms. Its texts both write a block and find it again in a formula."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..formula import parser
from ..nodes import Apply, Constant, Node, Variable

AXIS, NUMERATOR = "u", "n"
#: The constants that say where on its axis a block lies.
PLACES = frozenset(("centre", "midpoint", "break"))


class Figure(NamedTuple):
    """A figure that follows from one constant, in proportion to it or to its inverse."""

    name: str
    constant: str
    factor: float
    #: 1 or -1.
    power: int = 1
    #: The sign that the constant must have; 0 for either.
    sign: int = 0

    def of(self, constant: float) -> float:
        return self.factor * (abs(constant) if self.power > 0 else 1 / abs(constant))


class Form(NamedTuple):
    #: Any part of a formula may stand for the axis u and the numerator n. The other names are constants.
    text: str
    #: Its code length in the prior over forms, but for u and n. It is less than that of its nodes.
    length: float
    #: The name of the constant that multiplies it.
    height: str = "height"
    figures: tuple[Figure, ...] = ()


_PERIOD = (Figure("period", "frequency", 2 * math.pi, -1),)
_TIMES = (Figure("half-life", "rate", math.log(2), -1, -1), Figure("doubling time", "rate", math.log(2), -1, 1))
_GAUSSIAN_WIDTH = (Figure("full width", "width", math.sqrt(8 * math.log(2))),)

#: Where two would fit, the first counts.
FORMS = {
    "sine": Form("sin(frequency*u + phase)", 12, "amplitude", _PERIOD),
    "cosine": Form("cos(frequency*u + phase)", 12, "amplitude", _PERIOD),
    "plain sine": Form("sin(frequency*u)", 11, "amplitude", _PERIOD),
    "plain cosine": Form("cos(frequency*u)", 11, "amplitude", _PERIOD),
    "shifted sine": Form("sin(u + phase)", 11, "amplitude"),
    "shifted cosine": Form("cos(u + phase)", 11, "amplitude"),
    "gaussian": Form("exp(-0.5*((u - centre)/width)**2)", 6.7, figures=_GAUSSIAN_WIDTH),
    "lorentzian": Form("n/(1 + ((u - centre)/width)**2)", 8, figures=(Figure("full width", "width", 2),)),
    "logistic": Form("n/(1 + exp(-rate*(u - midpoint)))", 5, "level"),
    "gompertz": Form("exp(-exp(-rate*(u - midpoint)))", 11, "level"),
    "saturation": Form("n*u/(midpoint + u)", 3, "level"),
    "inhibition": Form("n/(1 + u/midpoint)", 6, "level"),
    "falling hill": Form("n/(1 + (u/midpoint)**exponent)", 6, "level"),
    "rising hill": Form("n/(1 + (midpoint/u)**exponent)", 6, "level"),
    "rising hill from zero": Form("n*u**exponent/(midpoint**exponent + u**exponent)", 6, "level"),
    "weibull": Form("exp(-(u/scale)**exponent)", 7, "amplitude"),
    "late exponential": Form("exp(rate*(u - origin))", 6, "amplitude", _TIMES),
    "exponential": Form("exp(rate*u)", 5, "amplitude", _TIMES),
    "decay": Form("exp(-rate*u)", 5, "amplitude", tuple(one._replace(sign=-one.sign) for one in _TIMES)),
    "tanh": Form("tanh((u - midpoint)/width)", 13),
    "arctan": Form("atan((u - midpoint)/width)", 14),
    "erf": Form("erf((u - midpoint)/width)", 9),
    "step up": Form("step(u - break)", 8, "jump"),
    "step down": Form("step(break - u)", 8, "jump"),
    "rising bend": Form("max(0, u - break)", 9, "slope"),
    "falling bend": Form("max(0, break - u)", 9, "slope"),
    "corner": Form("abs(u - break)", 10, "slope"),
}


class Match(NamedTuple):
    """A form in a formula."""

    form: Form
    position: int
    #: The position of what each of the form's names stands for.
    parts: dict[str, int]


@cache
def pattern(form: Form) -> tuple[Sequence[Node], Sequence[str]]:
    """The form's nodes, and the names of their variables."""
    return parser.parse(form.text, None, ())


def matches(nodes: Sequence[Node]) -> Iterator[Match]:
    """The inner ones first."""
    for position, node in enumerate(nodes):
        for form in _by_root().get(node.operator.name, ()) if isinstance(node, Apply) else ():
            parts: dict[str, int] = {}
            if _fits(form, len(pattern(form)[0]) - 1, nodes, position, parts):
                yield Match(form, position, parts)
                break


@cache
def _by_root() -> dict[str, list[Form]]:
    found: dict[str, list[Form]] = {}
    for form in FORMS.values():
        root = pattern(form)[0][-1]
        assert isinstance(root, Apply)
        found.setdefault(root.operator.name, []).append(form)
    return found


def _fits(form: Form, place: int, nodes: Sequence[Node], position: int, parts: dict[str, int]) -> bool:
    own, names = pattern(form)
    wanted, node = own[place], nodes[position]
    if isinstance(wanted, Variable):
        name = names[wanted.column]
        is_right_kind = name == NUMERATOR or isinstance(node, Constant) != (name == AXIS)
        return is_right_kind and parts.setdefault(name, position) == position
    if not isinstance(wanted, Apply) or not isinstance(node, Apply):
        return isinstance(node, Constant) and node == wanted
    pairs = zip(wanted.operands, node.operands, strict=False)
    return _kind(wanted) == _kind(node) and all(_fits(form, a, nodes, b, parts) for a, b in pairs)


def _kind(node: Apply) -> str:
    return "pow" if node.operator.name == "powi" else node.operator.name
