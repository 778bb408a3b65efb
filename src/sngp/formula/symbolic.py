"""A formula as a SymPy expression."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from .._program import Program
from ..nodes import Apply, Constant, Node, Variable, Varying
from ..operators import Operator
from . import graph
from .levels import varying
from .writer import fill, form_in

#: SymPy walks an expression as a tree, and by recursion.
MAX_SIZE, MAX_DEPTH = 5000, 100
#: Past these, SymPy's automatic rewriting can be very slow. Sums and products add no depth here.
MAX_EVALUATED_SIZE, MAX_EVALUATED_DEPTH = 200, 8
#: SymPy's numbers have any range. Its rewriting must keep them well within that of a float.
_LEAST, _MOST = 1e-150, 1e150
_LARGEST_SHIFT = 20  # that may leave an exponent and become a factor


def expression(nodes: Sequence[Node], names: Sequence[str]) -> Any:
    import sympy

    size = graph.tree_size(nodes)
    if size > MAX_SIZE or graph.depth(nodes) > MAX_DEPTH:
        raise ValueError(
            f"cannot export to sympy: written out, the formula has over {MAX_SIZE} nodes or {MAX_DEPTH} levels; "
            "the text, Python and C forms have no such limit"
        )
    small = size <= MAX_EVALUATED_SIZE and graph.depth(nodes, flat=("add", "sub", "mul")) <= MAX_EVALUATED_DEPTH
    if small and not varying(nodes) and _real_somewhere(nodes, len(names)):
        with contextlib.suppress(ArithmeticError, LookupError, RecursionError):  # SymPy's rewriting can fail
            built = _build(nodes, names, evaluate=True)
            if all(_LEAST < abs(number) < _MOST for number in built.atoms(sympy.Float)):
                return built
    return _build(nodes, names, evaluate=False)


def _build(nodes: Sequence[Node], names: Sequence[str], evaluate: bool) -> Any:
    import sympy
    from sympy.core.parameters import distribute

    from . import real_functions

    namespace = vars(sympy) | {"Abs": real_functions.Abs, "sign": real_functions.sign}
    parts: list[Any] = []
    doubling: set[int] = set()  # the parts that hold a template that writes an operand twice
    for position, node in enumerate(nodes):
        if isinstance(node, Varying):
            symbol, pairs = sympy.Symbol(names[node.column]), zip(node.keys, node.values, strict=True)
            cases = [(_number(Constant(value, True)), sympy.Eq(symbol, _number(Constant(key)))) for key, value in pairs]
            parts.append(sympy.Piecewise(*cases, (sympy.nan, True), evaluate=False))
            continue
        if not isinstance(node, Apply):
            parts.append(sympy.Symbol(names[node.column]) if isinstance(node, Variable) else _number(node))
            continue
        form, operands = form_in("sympy", node.operator), [parts[operand] for operand in node.operands]
        repeated = {operand for slot, operand in enumerate(node.operands) if form.repeats(slot) > 1}
        if repeated or doubling.intersection(node.operands):
            doubling.add(position)
        if repeated & doubling:  # nested, such templates grow exponentially
            parts.append(_opaque(node.operator)(*operands, evaluate=False))
            continue
        if evaluate and graph.builtin(node.operator) == "exp" and abs(_shift(operands[0])) > _LARGEST_SHIFT:
            # SymPy makes 3.7e651*exp(-t) of exp(1500.3 - t), and so does sympify. Fractions stay where they are.
            with distribute(False):
                operands = [operands[0].xreplace({x: sympy.Rational(str(x)) for x in operands[0].atoms(sympy.Float)})]
        # Multiplying out 0.3*(t - 1.7e9) would lose digits, but SymPy's functions rely on it to move signs.
        with sympy.evaluate(evaluate), distribute(evaluate and node.operator.name not in ("mul", "div")):
            # SymPy reads only the table's template; names and numbers reach it as objects.
            slots = dict(zip("ab", operands, strict=False))
            parts.append(sympy.parse_expr(fill(form.template, "ab"), slots, global_dict=namespace))
    return parts[-1]


def _shift(expression: Any) -> Any:
    """The constant term, once factors are multiplied out."""
    factor, rest = expression.as_coeff_Mul()
    return factor * (sum(map(_shift, rest.args)) if rest.is_Add else int(rest == 1))


@cache
def _opaque(operator: Operator) -> Any:
    """A SymPy function that ``lambdify`` and ``evalf`` work out by the operator's kernel."""
    from sympy.utilities.lambdify import implemented_function

    return implemented_function(f"sngp_{operator.name}", partial(_kernel, operator))


def _kernel(operator: Operator, *operands: Any) -> Any:
    slots = tuple(range(operator.arity))
    table = np.stack(np.broadcast_arrays(*operands), axis=-1).astype(float)
    program = Program([*map(Variable, slots), Apply(operator, slots)])
    return program(table.reshape(-1, operator.arity)).reshape(table.shape[:-1])[()]


def source(expression: Any) -> str:
    """Text that ``sympy.sympify`` reads back. A name is spelt ``Symbol('I')`` unless it is x0, x1 and so on."""
    from sympy import StrPrinter

    class Printer(StrPrinter):
        def _print_Symbol(self, symbol: Any) -> str:
            return symbol.name if re.fullmatch("x[0-9]+", symbol.name) else f"Symbol({symbol.name!r})"

    return Printer({"full_prec": False}).doprint(expression)


def _number(constant: Constant) -> Any:
    import sympy

    value, free = constant
    if value == math.pi and not free:
        return sympy.pi
    if value.is_integer() and abs(value) < 2**53:
        return sympy.Integer(int(value))
    return sympy.Float(repr(value))  # as precise as its digits, where a float would be cut to 15


def _real_somewhere(nodes: Sequence[Node], width: int) -> bool:
    """Whether each node is finite on some trial row. SymPy would make any other complex, or work out 9**9**9."""
    random = np.random.default_rng(0)
    trials = random.choice([1, 1, 1, -1], (256, width)) * 10 ** random.normal(0, 2, (256, width))
    return all(np.isfinite(Program(nodes[:end])(trials)).any() for end in range(1, len(nodes) + 1))
