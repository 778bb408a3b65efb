"""Reads a formula's text by the shunting-yard method: no recursion, and nothing is run."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..categories import CategoryName, checked_levels
from ..checks import default_names
from ..nodes import Apply, Constant, Node, Variable, Varying
from ..operators import OPEN_NAMES, OPERATORS, POWER, PRODUCT, SIGN, SPELLINGS, SUM, Operator
from .graph import is_signed_number, is_whole_exponent
from .text import IDENTIFIER

MAX_LENGTH, MAX_NODES, MAX_NESTING = 1_000_000, 100_000, 1000

_ESCAPE = r"""\\(?:[\\'"nrt]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})"""
_QUOTED = rf"""'(?:[^'\\]|{_ESCAPE})*+'|"(?:[^"\\]|{_ESCAPE})*+\""""
_NAME = rf"{IDENTIFIER}|{_QUOTED}"
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LEVEL = rf"\s*+({_QUOTED}|-?(?>{_NUMBER}))\s*+:\s*+(-?(?>{_NUMBER}))\s*+,?"
_TOKEN = (
    rf"(?P<number>{_NUMBER})"
    rf"|\{{(?P<levels>(?:{_LEVEL})++)\}}\s*+\[\s*+(?P<category>{_NAME})\s*+\]"
    rf"|(?P<name>{_NAME})(?:\s*+(?P<use>[(=]))?"
    r"|\*\*|[<>]=?|\S"
)
_LEVELS = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "**": POWER, "^": POWER}
_GROUP = -1
_WHERE, _WHERE_USE, _ZERO = OPERATORS["where"], "where(x < c, a, b)", Constant(0.0)


class _Value(NamedTuple):
    position: int
    #: A number as typed, which a minus sign joins.
    bare: bool = False


class _Pending(NamedTuple):
    """An operator that waits for operands, or at level ``_GROUP`` an open parenthesis, perhaps of a call."""

    operator: Operator | None
    level: int
    #: How many values there were before its operands.
    start: int
    #: Of a where(...), once it has been read.
    comparison: str = ""


def parse(text: str, names: Sequence[str] | None, operators: Iterable[Operator]) -> tuple[list[Node], Sequence[str]]:
    """The nodes of the text, and the names of their columns."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"cannot read the formula: it is longer than {MAX_LENGTH:,} characters")
    parser = _Parser(names, operators)
    where = ""
    try:
        for token in re.finditer(_TOKEN, text):
            where = f"character {token.start() + 1}"
            (parser.read_sign if parser.complete else parser.read_operand)(token)
        where = "its end"
        return parser.finish()
    except ValueError as error:
        raise ValueError(f"cannot read the formula at {where}: {error}") from None


def unknown_parts(text: str, names: Sequence[str], operators: Iterable[Operator]) -> dict[str, int]:
    """The functions that a template leaves to the search, each with the number of its arguments. Their names are one
    letter, with or without digits."""
    taken, found, calls = {*names, *(operator.name for operator in operators)}, dict[str, int](), list[str]()
    counts = []
    for token in re.finditer(_TOKEN, text[:MAX_LENGTH]):
        if token[0] == "(" or token["use"] == "(":
            calls.append(token["name"] or "")
            counts.append(1)
        elif token[0] == "," and calls:
            counts[-1] += 1
        elif token[0] == ")" and calls:
            name, count = calls.pop(), counts.pop()
            if re.fullmatch(r"[^\W\d_][0-9]*", name) and name not in taken:
                found.setdefault(name, count)
    return found


def _shown(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "...")


def _unquoted(name: str) -> str:
    return name[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape") if name[0] in "'\"" else name


class _Parser:
    def __init__(self, names: Sequence[str] | None, operators: Iterable[Operator]) -> None:
        self.names = names
        self.known = set(names or ())
        self.functions = SPELLINGS | {operator.name: operator for operator in operators}
        self.nodes: list[Node] = []
        self.values: list[_Value] = []
        self.pending: list[_Pending] = []
        #: Whether an operand has just ended, so that a sign must follow.
        self.complete = False
        #: The positions of columns and of named subexpressions, and the name that this statement defines.
        self.variables: dict[str, int] = {}
        self.definitions: dict[str, int] = {}
        self.target: str | None = None
        #: The category of each constant that varies, by its position.
        self.varying: dict[int, CategoryName] = {}

    def read_operand(self, token: re.Match[str]) -> None:
        if token["number"]:
            if math.isinf(value := float(token[0])):
                raise ValueError(f"the number {_shown(token[0])} is too large")
            self.values.append(_Value(self.add(Constant(value)), bare=True))
            self.complete = True
        elif token["levels"]:
            self.read_varying(_unquoted(token["category"]), re.findall(_LEVEL, token["levels"]))
        elif token["name"]:
            self.read_name(token["name"], token["use"])
        elif token[0] == "(":
            self.wait(None, _GROUP, len(self.values))
        elif token[0] == "-":
            self.wait(OPERATORS["neg"], SIGN, len(self.values))
        elif token[0] in "'\"":
            raise ValueError("a quoted name is not closed, or has an unknown escape")
        elif token[0] != "+":
            raise ValueError(f"expected a number, a name or '(', not {_shown(token[0])}")

    def read_varying(self, name: str, pairs: list[tuple[str, str]]) -> None:
        if self.names is not None and name not in self.known:
            raise ValueError(f"unknown name {_shown(name)}")
        values = {_unquoted(label) if label[0] in "'\"" else float(label): float(value) for label, value in pairs}
        levels = checked_levels(sorted(values, key=lambda label: (isinstance(label, str), label)))
        category = CategoryName(name, [int(one) if isinstance(one, float) and one % 1 == 0 else one for one in levels])
        others = [*self.varying.values(), *(self.names or ())]
        if len(values) < len(pairs) or any(
            isinstance(other, CategoryName) and other == name and other.levels != category.levels for other in others
        ):
            raise ValueError(f"each level of {_shown(name)} needs one value")
        position = self.add(Varying(-1, category.keys, tuple(values[level] for level in levels)))
        self.varying[position], self.complete = category, True
        self.values.append(_Value(position))

    def read_name(self, name: str, use: str | None) -> None:
        quoted, name = name[0] in "'\"", _unquoted(name)
        if use == "(":
            if name not in self.functions:
                raise ValueError(f"unknown function {_shown(name)}; choose from {', '.join(OPERATORS)}")
            self.wait(self.functions[name], _GROUP, len(self.values))
        elif use == "=":
            if self.pending or self.target is not None:
                raise ValueError("'=' belongs only after the first name of a statement")
            if name == "pi" or name in self.known or name in self.variables or name in self.definitions:
                raise ValueError(f"the name {_shown(name)} is already taken")
            self.target = name
        else:
            self.values.append(_Value(self.look_up(name, quoted)))
            self.complete = True

    def look_up(self, name: str, quoted: bool) -> int:
        if name in self.definitions:
            return self.definitions[name]
        if name == "pi" and not quoted:
            return self.add(Constant(math.pi))
        if name not in self.known:
            if name in self.functions and not (quoted or name in OPEN_NAMES):
                raise ValueError(f"the function {_shown(name)} needs parentheses")
            if self.names is not None or name == self.target:
                raise ValueError(f"unknown name {_shown(name)}")
        if name not in self.variables:
            self.variables[name] = self.add(Variable(-1))  # finish() sets the column
        return self.variables[name]

    def read_sign(self, token: re.Match[str]) -> None:
        sign = token[0]
        self.complete = sign == ")"
        if sign in _LEVELS:
            level = _LEVELS[sign]
            self.reduce(level + (level == POWER))  # powers group to the right
            self.wait(SPELLINGS[sign], level, len(self.values) - 1)
        elif sign[0] in "<>":
            self.reduce(SUM)
            call = self.pending[-1] if self.pending else _Pending(None, _GROUP, 0)
            if call.operator is not _WHERE or call.comparison or len(self.values) != call.start + 1:
                raise ValueError(f"a comparison belongs only at the start of {_WHERE_USE}")
            self.pending[-1] = call._replace(comparison=sign)
        elif sign == ",":
            self.reduce(SUM)
            if not self.pending or self.pending[-1].operator is None:
                raise ValueError("a comma belongs only between a function's arguments")
        elif sign == ")":
            self.reduce(SUM)
            if not self.pending:
                raise ValueError("')' has no '('")
            self.apply(self.pending.pop())
        elif sign == ";" and self.target is not None:
            self.definitions[self.target], self.target = self.end_statement(), None
        else:
            raise ValueError(f"expected an operator, not {_shown(sign)}")

    def wait(self, operator: Operator | None, level: int, start: int) -> None:
        if len(self.pending) >= MAX_NESTING:
            raise ValueError(f"it nests deeper than {MAX_NESTING:,} levels")
        self.pending.append(_Pending(operator, level, start))

    def reduce(self, level: int) -> None:
        while self.pending and self.pending[-1].level >= level:
            self.apply(self.pending.pop())

    def apply(self, pending: _Pending) -> None:
        operator, level, start, comparison = pending
        operands, last = tuple(value.position for value in self.values[start:]), self.values[-1]
        number = self.nodes[last.position]
        if operator is None:
            result = _Value(last.position)
        elif operator is _WHERE:
            result = _Value(self.choice(comparison, operands))
        elif len(operands) != operator.arity:
            raise ValueError(f"{operator.name!r} takes {operator.arity} argument(s), not {len(operands)}")
        elif level == SIGN and last.bare and isinstance(number, Constant):
            self.nodes[last.position] = Constant(-number.value)
            result = _Value(last.position)
        elif level == SIGN and isinstance(number, Apply) and is_signed_number(number, self.nodes):
            result = _Value(number.operands[0])  # two signs on a number cancel; kept, they would not read back
        else:
            if level == POWER and is_whole_exponent(number):
                operator = OPERATORS[{2.0: "square", 3.0: "cube"}.get(number.value, "powi")]
            result = _Value(self.add(Apply(operator, operands[: operator.arity])))
        self.values[start:] = [result]

    def choice(self, comparison: str, operands: tuple[int, ...]) -> int:
        """An operator has at most two operands, so each branch is a term of its own. One that is 0 needs none."""
        if not comparison or len(operands) != 4:
            raise ValueError(f"where is written as {_WHERE_USE}, with <, <=, > or >=")
        larger, smaller = operands[:2] if comparison in (">", "<=") else operands[1::-1]
        tested = larger if self.nodes[smaller] == _ZERO else self.add(Apply(OPERATORS["sub"], (larger, smaller)))
        branches = zip(
            (_WHERE, OPERATORS["where_not"]), operands[:1:-1] if "=" in comparison else operands[2:], strict=True
        )
        calls = [Apply(operator, (tested, branch)) for operator, branch in branches]
        terms = [self.add(call) for call in calls if self.nodes[call.operands[1]] != _ZERO] or [self.add(calls[0])]
        return terms[0] if len(terms) == 1 else self.add(Apply(OPERATORS["add"], tuple(terms)))

    def add(self, node: Node) -> int:
        if len(self.nodes) >= MAX_NODES:
            raise ValueError(f"it has more than {MAX_NODES:,} nodes")
        self.nodes.append(node)
        return len(self.nodes) - 1

    def end_statement(self) -> int:
        self.reduce(SUM)
        if self.pending:
            raise ValueError("a '(' is not closed")
        return self.values.pop().position

    def finish(self) -> tuple[list[Node], Sequence[str]]:
        if not self.complete:
            raise ValueError("an operand is missing")
        if self.target is not None:
            raise ValueError(
                f"it only defines {_shown(self.target)}; give the right-hand side alone, without a name and ="
            )
        root = self.end_statement()
        names = self.names
        if names is None:
            numbered = [int(name[1:]) for name in self.variables if re.fullmatch("x(0|[1-9][0-9]{0,4})", name)]
            names = [
                *dict.fromkeys([*default_names(max(numbered, default=-1) + 1), *self.variables, *self.varying.values()])
            ]
        for position, category in self.varying.items():
            names = [category if name == category else name for name in names]
            self.nodes[position] = self.nodes[position]._replace(column=names.index(category))  # type: ignore[call-arg]
        for column, name in enumerate(names):
            if name in self.variables:
                self.nodes[self.variables[name]] = Variable(column)
        return self.nodes[: root + 1], names
