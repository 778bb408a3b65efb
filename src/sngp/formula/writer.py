"""Fills the operator table's templates, adding only the parentheses that keep the order of evaluation."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..nodes import Apply, Constant, Node, Varying
from ..operators import ATOM, OPERATORS, SIGN, SUM, Form, Operator
from .graph import builtin, is_signed_number

_OPPOSITE = {"add": OPERATORS["sub"], "sub": OPERATORS["add"]}


class Term(NamedTuple):
    """A written expression. The sign of a leading number is kept apart, so that ``a + -2*b`` can be ``a - 2*b``."""

    text: str
    level: int = ATOM
    negative: bool = False

    def unsigned(self) -> Term:
        return Term(self.text, self.level)


def form_in(language: str, operator: Operator) -> Form:
    """How the language, a field of ``Forms``, writes the operator."""
    form = getattr(operator.forms, language)
    if form is None:
        raise ValueError(f"cannot export to {language}: the operator {operator.name!r} has no form in it")
    return Form(form) if isinstance(form, str) else form


def fill(template: str, operands: Sequence[str]) -> str:
    """The template with the operands in place of ``$a`` and ``$b``."""
    return re.sub(r"\$([ab])", lambda slot: operands["ab".index(slot[1])], template)


def digits(value: float) -> str:
    """The shortest text that reads back as this number."""
    mantissa, _, exponent = repr(value).partition("e")
    if abs(value) >= 1e6 and mantissa.endswith("00.0"):  # 4.6e10, not 46000000000
        mantissa, _, exponent = np.format_float_scientific(value, trim="-").partition("e")
    return mantissa.removesuffix(".0") + (f"e{int(exponent)}" if exponent else "")


class Writer:
    """Writes a formula in one language. A subclass says how that spells numbers and names."""

    language: str
    pi: str | None = None
    parentheses = "(", ")"

    def __init__(self, nodes: Sequence[Node], names: Sequence[str]) -> None:
        self.nodes, self.names = nodes, names

    def number(self, magnitude: float) -> Term:
        return Term(digits(magnitude))

    def variable(self, column: int) -> str:
        raise NotImplementedError

    def varying(self, node: Varying) -> str:
        raise NotImplementedError

    def by_level(self, node: Varying) -> list[tuple[Any, str]]:
        """Each level's label, and its value as text."""
        values = [self.enclose(self.number(abs(value))._replace(negative=value < 0)) for value in node.values]
        return list(zip(getattr(self.names[node.column], "levels", ()), values, strict=True))

    def temporary(self, number: int) -> str:
        return f"t{number}"

    def form(self, operator: Operator) -> Form:
        return form_in(self.language, operator)

    def repeats(self, operator: Operator, slot: int) -> int:
        return self.form(operator).repeats(slot)

    def lines(self, named: Container[int] = ()) -> tuple[list[tuple[str, str]], str]:
        """A name and an expression for each named position, and then the root's expression."""
        terms: list[Term] = []
        definitions: list[tuple[str, str]] = []
        for position, node in enumerate(self.nodes):
            if isinstance(node, Apply):
                term = self.apply(node, [terms[operand] for operand in node.operands])
            elif isinstance(node, Varying):
                term = Term(self.varying(node))
            elif not isinstance(node, Constant):
                term = Term(self.variable(node.column))
            elif self.pi and node.value == math.pi and not node.free:
                term = Term(self.pi)
            else:
                term = self.number(abs(node.value))._replace(negative=math.copysign(1, node.value) < 0)
            if position in named:
                definitions.append((self.temporary(len(definitions) + 1), self.enclose(term)))
                term = Term(definitions[-1][0])
            terms.append(term)
        return definitions, self.enclose(terms[-1])

    def apply(self, node: Apply, operands: list[Term]) -> Term:
        """One operation. Moving a number's sign as this does changes no bit of the result."""
        operator, negative = node.operator, False
        name = builtin(operator)
        if is_signed_number(node, self.nodes):
            return operands[0]._replace(negative=not operands[0].negative)
        if name in _OPPOSITE and operands[1].negative:
            operator, operands = _OPPOSITE[name], [operands[0], operands[1].unsigned()]
        elif name in ("mul", "div") and operands[0].negative:
            negative, operands = True, [operands[0].unsigned(), operands[1]]
        form = self.form(operator)
        texts = [self.enclose(term, level) for term, level in zip(operands, form.needs, strict=False)]
        return Term(fill(form.template, texts), form.level, negative)

    def enclose(self, term: Term, needed: int = SUM) -> str:
        """The term with its sign, in parentheses if it holds together less tightly than needed."""
        text, level = ("-" + term.text, min(term.level, SIGN)) if term.negative else (term.text, term.level)
        return text if level >= needed else text.join(self.parentheses)
