"""SymPy's functions for real operands. Its own take a plain symbol for complex, and then write re() and im()."""

from typing import Any

import sympy


class Abs(sympy.Function):
    """It has SymPy's name, by which every printer knows it."""

    is_extended_nonnegative = True

    @classmethod
    def eval(cls, operand: Any) -> Any:
        real = operand.xreplace({symbol: sympy.Dummy(real=True) for symbol in operand.free_symbols})
        return sympy.Abs(operand) if operand.is_number else operand if real.is_nonnegative else None

    def fdiff(self, argindex: int = 1) -> Any:
        return sign(self.args[0])

    def _eval_evalf(self, precision: int) -> Any:
        return sympy.Abs(self.args[0])._eval_evalf(precision) if self.args[0].is_number else None


class sign(sympy.Function):
    """Its slope is 0, as it is everywhere but at the step."""

    is_extended_real = True

    @classmethod
    def eval(cls, operand: Any) -> Any:
        return sympy.sign(operand) if operand.is_number else None

    def fdiff(self, argindex: int = 1) -> Any:
        return sympy.S.Zero
