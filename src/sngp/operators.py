"""The operator table: all that is known about an operator, apart from its kernel."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeGuard

#: How tightly a piece of text holds together, loosest first.
SUM, PRODUCT, SIGN, POWER, ATOM = range(5)


class Form(NamedTuple):
    """How one language writes an operator. In the template, ``$a`` and ``$b`` stand for the operands."""

    template: str
    level: int = ATOM
    #: For each operand, the loosest level that needs no parentheses.
    needs: tuple[int, ...] = (SUM, SUM)

    def repeats(self, slot: int) -> int:
        """How often the template writes this operand."""
        return self.template.count("$" + "ab"[slot])


class Forms(NamedTuple):
    """An operator in each language. A bare string is a template that neither needs nor wants parentheses."""

    text: Form | str | None = None
    latex: Form | str | None = None
    python: Form | str | None = None
    c: Form | str | None = None
    spreadsheet: Form | str | None = None
    sympy: Form | str | None = None
    #: The nodes that the text shows besides the operands: two in ``a**2``.
    size: int = 1


class Breaks(NamedTuple):
    """The values of an operand at which an operator turns, or has poles."""

    first: float = 0.0
    period: float = math.inf
    poles: bool = False
    operand: int = 0


@dataclass(frozen=True)
class Operator:
    """A function of one or two numbers that a formula may use. Make your own with `Operator.of`.

    Parameters
    ----------
    name : str
    arity : int
        The operands: 1 or 2.
    cost : float, default 1
        What one use adds to a formula's complexity in the default search.
    domain : pair of float, optional
        Bounds of the first operand. Outside them the operator gives NaN.
    inverse : str, optional
        The operator that undoes this one.
    parity : int, default 0
        1 if f(-a) = f(a), -1 if f(-a) = -f(a), otherwise 0.
    scaled : bool, default True
        Whether a factor on the last operand can change the result by more than a factor or a shift.
    reach : pair of float, optional
        The search tries the operator only on operands within these bounds.
    odds : float, default 0.25
        How often the search tries the operator, against the others.
    function : callable, optional
        A user's own implementation. Built-in operators have a kernel of their name instead.
    forms : Forms, optional
        How the operator is printed and exported.
    slopes : tuple of str, optional
        The derivative by each operand, as a formula of a and b. Without it no shape can be proved.
    breaks : Breaks, optional
        Between these the operator is monotone in each operand.
    degrees : tuple of float, optional
        The result's unit, as an exponent for each operand's. With one for two operands, their units must be alike;
        with none, the operands must be pure numbers.
    by_default : bool, default True
        Whether the search has a built-in operator unless `operators` says otherwise.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> softplus = sngp.Operator.of(lambda a: np.logaddexp(0, a), "softplus", cost=2)
    >>> sngp.Formula.parse("softplus(x)", operators=[softplus])([0.0]).round(3).tolist()
    [0.693]
    """

    name: str
    arity: int
    cost: float = 1.0
    domain: tuple[float, float] = (-math.inf, math.inf)
    inverse: str | None = None
    parity: int = 0
    scaled: bool = True
    reach: tuple[float, float] = (-math.inf, math.inf)
    odds: float = 0.25
    function: Any = None
    forms: Forms = field(default=Forms(), compare=False, repr=False)
    slopes: tuple[str, ...] = field(default=(), repr=False)
    breaks: Breaks | None = field(default=None, repr=False)
    degrees: tuple[float, ...] = field(default=(), repr=False)
    by_default: bool = field(default=True, repr=False)

    @classmethod
    def of(
        cls, function: Any, name: str | None = None, *, arity: int | None = None, cost: float = 1.0, **forms: Any
    ) -> Operator:
        """A user's own operator.

        Parameters
        ----------
        function : callable or scipy.LowLevelCallable
            A function of one or two arrays, or a compiled one.
        name : str, optional
            By default the function's.
        arity : int, optional
            By default it is read from the function's signature.
        cost : float, default 1
            What one use adds to a formula's complexity.
        **forms : str
            Templates for the exports, such as ``c="erf($a)"``.
        """
        label = name or str(getattr(getattr(function, "function", function), "__name__", ""))
        return cls(label, arity or _arity(function), cost, odds=1, function=function, forms=Forms(**forms))


def _arity(function: Any) -> int:
    if isinstance(function, tuple):  # a LowLevelCallable
        return getattr(function, "signature", "").count(",") + 1
    try:
        return getattr(function, "nin", 0) or sum(
            parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
            for parameter in inspect.signature(function).parameters.values()
        )
    except (TypeError, ValueError):
        raise ValueError(f"cannot tell how many operands {function!r} takes; use Operator.of(..., arity=)") from None


def _sign(template: str, level: int, *needs: int, latex: Form | None = None) -> Forms:
    """A sign of arithmetic, which all programming languages write alike."""
    form = Form(template, level, needs)
    return Forms(form, latex or form, form, form, form, form)


def _call(name: str, latex: str = "", arguments: str = "$a", **others: Form | str) -> Forms:
    """A function that has one name in all languages, except in those given."""
    call = f"{name}({arguments})"
    typeset = latex or rf"\{name}"
    if "$" not in typeset:
        typeset += rf"\left({arguments}\right)"
    usual = {"python": f"xp.{call}", "c": call, "spreadsheet": f"{name.upper()}({arguments})", "sympy": call}
    return Forms(call, typeset, **usual | others)  # type: ignore[arg-type]


def _power(exponent: str) -> Forms:
    """A power whose exponent is a number, or else the second operand."""
    form = Form(f"$a**{exponent}", POWER, (ATOM, SIGN))
    latex = Form(f"$a^{{{exponent}}}", POWER, (ATOM, SUM))
    return Forms(form, latex, form, f"pow($a, {exponent})", f"POWER($a,{exponent})", form, 1 + exponent.isdigit())


def _extreme(name: str, beats: str) -> Forms:
    """min or max. C's fmin and fmax would drop a NaN."""
    c = f"($a {beats} $b || isnan($a) ? $a : $b)"
    return _call(name, "", "$a, $b", python=f"xp.{name}imum($a, $b)", c=c, sympy=f"{name.title()}($a, $b)")


_MUL = _sign("$a*$b", PRODUCT, PRODUCT, SIGN, latex=Form(r"$a \cdot $b", PRODUCT, (PRODUCT, POWER)))
_DIV = _sign("$a/$b", PRODUCT, PRODUCT, SIGN, latex=Form(r"\frac{$a}{$b}", POWER))
_PDIV = Forms(
    text="pdiv($a, $b)",
    latex=r"\operatorname{pdiv}\left($a, $b\right)",
    python=Form("xp.where($b == 0, 1.0, $a/xp.where($b == 0, 1.0, $b))", ATOM, (PRODUCT, SUM)),
    c=Form("($b == 0 ? 1.0 : $a/$b)", ATOM, (PRODUCT, SIGN)),
    spreadsheet=Form("IF($b=0,1,$a/$b)", ATOM, (PRODUCT, SIGN)),
    sympy="Piecewise((1, Eq($b, 0)), ($a/$b, True))",
)
_CBRT = _call(
    "cbrt",
    r"\sqrt[3]{$a}",
    python=Form("xp.sign($a)*xp.abs($a)**(1/3)", PRODUCT),
    spreadsheet=Form("SIGN($a)*POWER(ABS($a),1/3)", PRODUCT),
    sympy="sign($a)*Abs($a)**Rational(1, 3)",
)
_ABS = _call("abs", r"\left|$a\right|", c="fabs($a)", sympy="Abs($a)")

_SIGN = _call("sign", r"\operatorname{sgn}", c="($a > 0 ? 1.0 : $a < 0 ? -1.0 : $a)")
_STEP = _call(
    "step",
    r"\operatorname{step}",
    python=Form("1 + xp.floor(xp.sign($a)/2)", SUM),
    c="($a >= 0 ? 1.0 : $a < 0 ? 0.0 : $a)",
    spreadsheet="IF($a>=0,1,0)",
    sympy="Heaviside($a, 1)",
)
# The array API has no erf.
_ERF = _call("erf", r"\operatorname{erf}", python="xp.asarray([math.erf(float(v)) for v in $a], dtype=X.dtype)")
_LOG10 = _call("log10", r"\log_{10}", sympy="log($a)/log(10)")


def _branch(is_first: bool) -> Forms:
    """One branch of where(...), and 0 for the other."""

    def branches(zero: str = "0") -> tuple[str, str]:
        return ("$b", zero) if is_first else (zero, "$b")

    return Forms(
        text="where($a > 0, {}, {})".format(*branches()),
        latex=Form(r"\left[$a " + ("{>}" if is_first else r"\leq") + r" 0\right] \cdot $b", PRODUCT, (SUM, POWER)),
        python="xp.where(xp.isnan($a), $a, xp.where($a > 0, {}, {}))".format(*branches("xp.zeros_like($a)")),
        c="(isnan($a) ? $a : $a > 0 ? {} : {})".format(*branches()),
        spreadsheet="IF($a>0,{},{})".format(*branches()),
        sympy="Piecewise(({}, $a > 0), ({}, True))".format(*branches()),
    )


_JUMP = "1e100*(1 - tanh(1e300*a)**2)"  # nothing but at a = 0, where a proof must see it
_POSITIVE = (0.0, math.inf)
_AT_ZERO = Breaks()
_SIGN_OF_GAP = "tanh(1e300*(a - b))"
_IF_LESS, _IF_MORE = f"(1 - {_SIGN_OF_GAP})/2", f"(1 + {_SIGN_OF_GAP})/2"
_POWER_SLOPES = ("b*a**(b - 1)", "a**b*log(a)")

# A row's first line is for the search, and its second for shape proofs, units and printing.
OPERATORS: dict[str, Operator] = {operator.name: operator for operator in (
    Operator("add", 2, odds=5,
             slopes=("1", "1"), degrees=(1,), forms=_sign("$a + $b", SUM, SUM, PRODUCT)),
    Operator("sub", 2, odds=0,
             slopes=("1", "-1"), degrees=(1,), forms=_sign("$a - $b", SUM, SUM, PRODUCT)),
    Operator("mul", 2, scaled=False, odds=4,
             slopes=("b", "a"), degrees=(1, 1), forms=_MUL),
    Operator("div", 2, scaled=False, odds=3,
             slopes=("1/b", "-a/b**2"), breaks=Breaks(poles=True, operand=1), degrees=(1, -1), forms=_DIV),
    Operator("pdiv", 2, scaled=False, by_default=False,  # the paper's division: 1 where the divisor is 0
             degrees=(1, -1), forms=_PDIV),
    Operator("neg", 1, parity=-1, scaled=False, odds=0,
             slopes=("-1",), degrees=(1,), forms=_sign("-$a", SIGN, POWER)),
    Operator("square", 1, parity=1, scaled=False, odds=1.5,
             slopes=("2*a",), breaks=_AT_ZERO, degrees=(2,), forms=_power("2")),
    Operator("cube", 1, parity=-1, scaled=False,
             slopes=("3*a**2",), degrees=(3,), forms=_power("3")),
    Operator("sqrt", 1, 1.25, domain=_POSITIVE, scaled=False, odds=0.7,
             slopes=("0.5/sqrt(a)",), degrees=(1 / 2,), forms=_call("sqrt", r"\sqrt{$a}")),
    Operator("cbrt", 1, 2.5, parity=-1, scaled=False, odds=0.02,
             slopes=("1/3/cbrt(a)**2",), degrees=(1 / 3,), forms=_CBRT),
    Operator("pow", 2, 1.5, domain=_POSITIVE,
             slopes=_POWER_SLOPES, breaks=_AT_ZERO, forms=_power("$b")),  # a constant exponent is the degree
    Operator("powi", 2, odds=0,  # the exponent is a whole constant
             slopes=_POWER_SLOPES, breaks=_AT_ZERO, forms=_power("$b")),
    Operator("exp", 1, 2, inverse="log", reach=(-1e4, 60), odds=1,
             slopes=("exp(a)",), forms=_call("exp")),
    Operator("log", 1, 1.5, domain=_POSITIVE, inverse="exp", scaled=False, odds=0.5,
             slopes=("1/a",), forms=_call("log", r"\ln", spreadsheet="LN($a)")),
    Operator("sin", 1, 2.5, parity=-1, reach=(-60, 60), odds=1,
             slopes=("cos(a)",), breaks=Breaks(math.pi / 2, math.pi), forms=_call("sin")),
    Operator("cos", 1, 2.5, parity=1, reach=(-60, 60), odds=1,
             slopes=("-sin(a)",), breaks=Breaks(0, math.pi), forms=_call("cos")),
    Operator("tan", 1, 3.5, parity=-1, reach=(-10, 10), odds=0.1,
             slopes=("1 + tan(a)**2",), breaks=Breaks(math.pi / 2, math.pi, poles=True), forms=_call("tan")),
    Operator("tanh", 1, 3.5, parity=-1, reach=(-60, 60),
             slopes=("1 - tanh(a)**2",), forms=_call("tanh")),
    Operator("arcsin", 1, 3.5, domain=(-1, 1), inverse="sin", parity=-1, odds=0.05,
             slopes=("1/sqrt(1 - a**2)",), forms=_call("asin", r"\arcsin")),
    Operator("arccos", 1, 3.5, domain=(-1, 1), inverse="cos", odds=0.05,
             slopes=("-1/sqrt(1 - a**2)",), forms=_call("acos", r"\arccos")),
    Operator("arctan", 1, 3.5, inverse="tan", parity=-1, reach=(-60, 60), odds=0.05,
             slopes=("1/(1 + a**2)",), forms=_call("atan", r"\arctan")),
    Operator("abs", 1, 2, parity=1, scaled=False, odds=0.1,
             slopes=("tanh(1e300*a)",), breaks=_AT_ZERO, degrees=(1,), forms=_ABS),
    Operator("min", 2, 2.5, odds=0.1,
             slopes=(_IF_LESS, _IF_MORE), degrees=(1,), forms=_extreme("min", "<")),
    Operator("max", 2, 2.5, odds=0.1,
             slopes=(_IF_MORE, _IF_LESS), degrees=(1,), forms=_extreme("max", ">")),
    Operator("step", 1, 3.5, scaled=False, odds=0.02,  # 1 from 0 on, and 0 below
             slopes=(_JUMP,), degrees=(0,), forms=_STEP),
    Operator("sign", 1, 2.5, parity=-1, scaled=False, by_default=False,
             slopes=(_JUMP,), degrees=(0,), forms=_SIGN),
    Operator("erf", 1, 3.5, parity=-1, reach=(-60, 60), by_default=False,
             slopes=("2/sqrt(pi)*exp(-a**2)",), forms=_ERF),
    Operator("log10", 1, 1.5, domain=_POSITIVE, scaled=False, odds=0.5, by_default=False,
             slopes=("1/a/log(10)",), forms=_LOG10),
    Operator("sinh", 1, 3, parity=-1, reach=(-60, 60), by_default=False,
             slopes=("cosh(a)",), forms=_call("sinh")),
    Operator("cosh", 1, 3, parity=1, reach=(-60, 60), by_default=False,
             slopes=("sinh(a)",), breaks=_AT_ZERO, forms=_call("cosh")),
    Operator("where", 2, 3.5, scaled=False, by_default=False,  # b where a > 0; else 0, even if b is NaN
             slopes=(f"{_JUMP}*b", "where(a > 0, 1, 0)"), degrees=(0, 1), forms=_branch(True)),
    Operator("where_not", 2, 3.5, scaled=False, by_default=False,  # the other branch
             slopes=(f"-{_JUMP}*b", "where(a > 0, 0, 1)"), degrees=(0, 1), forms=_branch(False)),
)}  # fmt: skip

#: Operators whose names a column, a constant or a function of the user's may have too.
OPEN_NAMES = frozenset(("step", "sign", "erf", "log10", "sinh", "cosh", "where", "where_not"))

_ALIASES = {
    "+": "add", "-": "sub", "*": "mul", "/": "div", "^": "pow", "**": "pow",
    "asin": "arcsin", "acos": "arccos", "atan": "arctan", "ln": "log",
}  # fmt: skip

#: The built-in operators by every name and sign that they go by.
SPELLINGS = OPERATORS | {alias: OPERATORS[name] for alias, name in _ALIASES.items()}


def resolve(operators: str | Iterable[str | Operator | Callable[..., Any]]) -> tuple[Operator, ...]:
    """The operators with these names or signs, each once. A string may list several; a function is a user's own."""
    found: dict[str, Operator] = {}
    for item in operators if _is_collection(operators) else [operators]:
        for operator in map(_resolved, item.replace(",", " ").split() if isinstance(item, str) else [item]):
            if found.get(operator.name, operator).function is not operator.function:
                raise ValueError(f"two different operators are named {operator.name!r}")
            found[operator.name] = operator
    if not found:
        raise ValueError("operators is empty; name at least one")
    return tuple(found.values())


def _is_collection(operators: Any) -> TypeGuard[Iterable[Any]]:
    """A scipy.LowLevelCallable is a tuple."""
    return isinstance(operators, Iterable) and not (isinstance(operators, str) or hasattr(operators, "signature"))


def _resolved(operator: Any) -> Operator:
    if isinstance(operator, Operator):
        return operator
    if callable(operator) or hasattr(operator, "signature"):
        return Operator.of(operator)
    if str(operator).lower() not in SPELLINGS:
        raise ValueError(f"unknown operator {operator!r}; choose from {', '.join(OPERATORS)}")
    return SPELLINGS[operator.lower()]
