"""The operator table: all that is known about an operator, apart from its kernel."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Operator:
    """A function of one or two numbers that a formula may use."""

    name: str
    arity: int
    #: What one use adds to a formula's complexity in the default search.
    cost: float = 1.0
    #: Bounds of the first operand. Outside them the operator gives NaN.
    domain: tuple[float, float] = (-math.inf, math.inf)
    #: The operator that undoes this one, if there is any.
    inverse: str | None = None
    #: 1 if f(-a) = f(a), -1 if f(-a) = -f(a), otherwise 0.
    parity: int = 0
    #: Whether a factor on the last operand can change the result by more than a factor or a shift.
    scaled: bool = True
    #: The search tries the operator only on operands of at most this magnitude.
    reach: float = math.inf
    #: How often the search tries the operator, against the others.
    odds: float = 0.25
    #: A user's own implementation. Built-in operators have a kernel of their name instead.
    function: Any = None


_POSITIVE = (0.0, math.inf)

OPERATORS: dict[str, Operator] = {
    operator.name: operator
    for operator in (
        Operator("add", 2, odds=5),
        Operator("sub", 2, odds=0),
        Operator("mul", 2, scaled=False, odds=4),
        Operator("div", 2, scaled=False, odds=3),
        Operator("pdiv", 2, scaled=False),  # the paper's division: 1 where the divisor is 0
        Operator("neg", 1, parity=-1, scaled=False, odds=0),
        Operator("square", 1, parity=1, scaled=False, odds=1.5),
        Operator("cube", 1, parity=-1, scaled=False),
        Operator("sqrt", 1, domain=_POSITIVE, scaled=False, odds=0.7),
        Operator("cbrt", 1, parity=-1, scaled=False, odds=0.02),
        Operator("pow", 2, domain=_POSITIVE),
        Operator("powi", 2, odds=0),  # the exponent is a whole constant
        Operator("exp", 1, inverse="log", reach=60, odds=1),
        Operator("log", 1, domain=_POSITIVE, inverse="exp", scaled=False, odds=0.5),
        Operator("sin", 1, parity=-1, reach=60, odds=1),
        Operator("cos", 1, parity=1, reach=60, odds=1),
        Operator("tan", 1, parity=-1, reach=10, odds=0.1),
        Operator("tanh", 1, parity=-1, reach=60),
        Operator("arcsin", 1, domain=(-1, 1), inverse="sin", parity=-1, odds=0.05),
        Operator("arccos", 1, domain=(-1, 1), inverse="cos", odds=0.05),
        Operator("arctan", 1, inverse="tan", parity=-1, reach=60, odds=0.05),
        Operator("abs", 1, parity=1, scaled=False, odds=0.1),
        Operator("min", 2, odds=0.1),
        Operator("max", 2, odds=0.1),
    )
}

_ALIASES = {
    "+": "add", "-": "sub", "*": "mul", "/": "div", "^": "pow", "**": "pow",
    "asin": "arcsin", "acos": "arccos", "atan": "arctan", "ln": "log",
}  # fmt: skip


def resolve(operators: str | Iterable[str | Operator]) -> tuple[Operator, ...]:
    """The operators with these names or signs, each once. A string may list several."""
    if isinstance(operators, str):
        operators = operators.replace(",", " ").split()
    found = {}
    for operator in operators:
        if not isinstance(operator, Operator):
            name = str(operator).lower()
            if _ALIASES.get(name, name) not in OPERATORS:
                raise ValueError(f"unknown operator {operator!r}; choose from {', '.join(OPERATORS)}")
            operator = OPERATORS[_ALIASES.get(name, name)]
        found[operator.name] = operator
    if not found:
        raise ValueError("operators is empty; name at least one")
    return tuple(found.values())
