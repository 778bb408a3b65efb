"""Rewrites a formula so that its fitted constants are the natural parameters of its blocks, however it was met."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from .._program import Program
from ..formula import Formula
from ..nodes import Apply, Constant, Node, Variable, Varying
from ..operators import Operator
from . import rules, waves
from .forms import matches
from .pricing import offset_of
from .rules import Site
from .terms import (
    ONE,
    Block,
    Call,
    Factor,
    Sum,
    Term,
    as_term,
    count_free,
    polynomial,
    product,
    read,
    scaled,
    total,
    written,
)

_RULES = (
    waves.wave,
    rules.bells,
    rules.decay,
    rules.lorentzian,
    rules.sigmoid,
    rules.bend,
    rules.jump,
    rules.located,
    rules.even_power,
)
_LINEAR = ("add", "sub", "mul", "neg")
_IDLE = 3  # deviations of the residuals
_AGREEMENT = 1e-9  # of the largest value
_CHECKED_ROWS = 64
_ROUNDING = 1e-13


def natural(formula: Formula, X: np.ndarray, operators: Mapping[str, Operator], is_noisy: bool = False) -> Formula:
    """The same function on the rows X. A formula without a block, or a fitted number in one, stays as it is.

    `operators` are those that may be used. The caller checks that no other is, and refits any new constant.
    """
    if not _may_hold_block(formula.nodes) or any(isinstance(node, Varying) for node in formula.nodes):
        return formula
    rewriter = _Rewriter(X, operators, is_noisy)
    try:
        whole = rewriter.sum(read(formula.nodes))
        if not rewriter.changed:
            return formula
        rewritten = Formula(written(_settled(whole, formula.nodes), operators), formula.names)
    except (ArithmeticError, ValueError):  # a number has left the range of a float
        return formula
    before, after = (Program(one.nodes)(X[:_CHECKED_ROWS]) for one in (formula, rewritten))
    return rewritten if (abs(after - before) <= _AGREEMENT * abs(before).max()).all() else formula


def without_idle_offset(formula: Formula, X: np.ndarray, y: np.ndarray) -> Formula | None:
    """A sigmoid or a bend that has been turned round may leave a number that is smaller than the noise."""
    offset, root = offset_of(formula.nodes), formula.nodes[-1]
    if offset is None or not isinstance(root, Apply) or root.operator.name != "add" or not any(matches(formula.nodes)):
        return None
    is_idle = abs(offset[0]) < _IDLE * np.std(Program(formula.nodes)(X) - y)
    return Formula(formula.nodes[: offset[1] + 1], formula.names) if is_idle else None


def _may_hold_block(nodes: tuple[Node, ...]) -> bool:
    """Whether there is a wave, or a fitted number in a divisor, a base or a function. It is quick."""
    fitted: list[bool] = []
    for node in nodes:
        if not isinstance(node, Apply):
            fitted.append(isinstance(node, Constant) and node.free)
            continue
        name = node.operator.name
        inner = () if name in _LINEAR else node.operands[-1:] if name == "div" else node.operands
        if name in waves.WAVES or any(
            fitted[i] and (name in rules.BENDS or isinstance(nodes[i], Apply)) for i in inner
        ):
            return True
        fitted.append(any(fitted[i] for i in node.operands))
    return False


class _Rewriter:
    def __init__(self, X: np.ndarray, operators: Mapping[str, Operator], is_noisy: bool) -> None:
        self.X, self.operators, self.is_noisy, self.changed = X, operators, is_noisy, False

    def sum(self, whole: Sum, absorbs: bool = False) -> Sum:
        """`absorbs` says that a number which is added to the sum would make no new constant."""
        merged = waves.merged(total(part for term in whole.terms for part in _multiplied_out(term)))
        absorbs |= any(term.scale.free and not term.factors for term in merged.terms)
        changed, self.changed = self.changed, merged != whole
        terms = total(part for term in merged.terms for part in self.term(term, absorbs)).terms
        is_changed, self.changed = self.changed, self.changed or changed
        return Sum(tuple(sorted(terms, key=_rank))) if is_changed else whole

    def term(self, term: Term, absorbs: bool) -> tuple[Term, ...]:
        for factor in sorted(term.factors, key=lambda factor: isinstance(factor.base, Variable)):
            if factor not in term.factors:  # a block has taken it in
                continue
            place = term.factors.index(factor)
            before, after = Term(term.scale, term.factors[:place]), Term(ONE, term.factors[place + 1 :])
            site = Site(factor, product(before, after), absorbs, self.X, self.operators, self.is_noisy)
            parts = next(filter(None, (rule(site) for rule in _RULES)), None)
            if parts is None:
                parts = Sum((self.inside(factor, term.scale.free),))
            else:
                self.changed = True
                parts = Sum(tuple(Term(scale, tuple(map(self.axis, factors))) for scale, factors in parts.terms))
            if len(parts.terms) > 1 and len(term.factors) == 1:
                return scaled(parts, term.scale).terms
            term = product(before, as_term(parts), after)
        return (term,)

    def axis(self, factor: Factor) -> Factor:
        base = factor.base
        return Factor(base._replace(axis=self.sum(base.axis)), factor.exponent) if isinstance(base, Block) else factor

    def inside(self, factor: Factor, has_free_scale: bool) -> Term:
        """A factor that is no block, with its parts rewritten. A number that they leave in exp(...) moves out."""
        base, exponent = factor
        if isinstance(base, Sum):
            return Term(ONE, (Factor(self.sum(base), exponent),))
        if not isinstance(base, Call):
            return Term(ONE, (factor,))
        absorbs = base.name == "exp" and has_free_scale and exponent == ONE
        arguments, scale = tuple(self.sum(argument, absorbs) for argument in base.arguments), ONE
        if absorbs and arguments != base.arguments and len(terms := arguments[0].terms) > 1 and not terms[-1].factors:
            arguments, scale = (Sum(terms[:-1]),), Constant(math.exp(terms[-1].scale.value), True)
        return Term(scale, (Factor(Call(base.name, arguments), exponent),))


def _multiplied_out(term: Term) -> tuple[Term, ...]:
    """Each block of a·(7·f + g) gets a height of its own. Those of a·(f - g) share theirs, and stay together."""
    if not term.scale.free or not any(isinstance(base, Sum) for base, _ in term.factors):
        return (term,)
    inner, exponent = term.factors[0]
    if len(term.factors) == 1 and isinstance(inner, Sum) and exponent == ONE:
        are_added = all(part.factors and part.scale.value > 0 for part in inner.terms)  # then a tie is chance
        shares_height = not are_added and all(abs(part.scale.value) == 1 for part in inner.terms)
        if shares_height or not any(count_free(base) for part in inner.terms for base, _ in part.factors):
            return (term,)
        return scaled(inner, term.scale).terms
    expanded = polynomial(Sum((term,)))
    if not all(_is_exponential(factor) for key in expanded for factor in key):
        return (term,)
    decays = total(_one_exponential(Term(rules.number(scale), key)) for key, scale in expanded.items())
    return decays.terms if count_free(decays) <= count_free(term) else (term,)


def _is_exponential(factor: Factor) -> bool:
    return isinstance(factor.base, Call) and factor.base.name == "exp" and factor.exponent == ONE


def _one_exponential(term: Term) -> Term:
    if len(term.factors) < 2:
        return term
    exponent = total(part for base, _ in term.factors if isinstance(base, Call) for part in base.arguments[0].terms)
    return Term(term.scale, (Factor(Call("exp", (exponent,))),))


def _rank(term: Term) -> tuple[bool, bool, float]:
    """The background; then the blocks, by their place or their frequency; and the number last."""
    for base, _ in term.factors:
        if isinstance(base, Block):
            return False, True, base.constants[0][1].value
        if isinstance(base, Call) and base.name in waves.WAVES:
            return False, True, base.arguments[0].terms[0].scale.value
    rates = [base.arguments[0].terms[0].scale.value for base, _ in term.factors if isinstance(base, Call)]
    return not term.factors, False, abs(rates[0]) if rates and all(map(_is_exponential, term.factors)) else 0


def _settled(whole: Sum, before: tuple[Node, ...]) -> Sum:
    """A number that was simple before the rewriting, and is but for rounding, is fixed again."""
    known: dict[int, Constant] = {}
    fixed = {1.0, *(abs(node.value) for node in before if isinstance(node, Constant) and not node.free)}

    def settled(part: object) -> object:
        if isinstance(part, Constant):
            simple = [value for value in fixed if math.isclose(value, abs(part.value), rel_tol=_ROUNDING)]
            return known.setdefault(id(part), Constant(math.copysign(simple[0], part.value)) if simple else part)
        if not isinstance(part, tuple):
            return part
        parts = map(settled, part)
        return getattr(part, "_make", tuple)(parts)

    return settled(whole)  # type: ignore[return-value]
