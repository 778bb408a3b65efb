"""Decides, from the printed text alone, whether a formula recovers a law."""

from collections.abc import Callable, Sequence

import numpy as np
import sympy
from scipy.optimize import least_squares

_FUNCTIONS = {
    "arcsin": sympy.asin,
    "arccos": sympy.acos,
    "arctan": sympy.atan,
    "min": sympy.Function("minimum"),
    "max": sympy.Function("maximum"),
    "cbrt": sympy.Function("cbrt"),
}
_NUMERICAL = vars(np) | {"step": lambda values: np.heaviside(values, 1)}


def read(text: str, names: Sequence[str]) -> sympy.Expr:
    """A formula over the given names as a SymPy expression in x0, x1, ..."""
    return sympy.sympify(text, _FUNCTIONS | {name: sympy.Symbol(f"x{j}") for j, name in enumerate(names)})


def size(expression: sympy.Expr) -> int:
    return sum(1 for _ in sympy.preorder_traversal(expression))


def compiled(expression: sympy.Expr, X: np.ndarray, parameters: Sequence[sympy.Symbol] = ()) -> Callable:
    """The expression's values on the rows of X, as a function of its parameters."""
    function = sympy.lambdify([*sympy.symbols(f"x:{X.shape[1]}"), *parameters], expression, [_NUMERICAL, "numpy"])

    def values(*numbers: float) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.real(function(*X.T, *np.array(numbers))) + np.zeros(len(X))

    return values


def _loosen(expression: sympy.Expr, numbers: list, is_exponent: bool = False) -> sympy.Expr:
    """Put a parameter for each number but exponents and small numbers that are whole,
    and list (parameter, value, is_exponent) in `numbers`."""
    if expression.is_Number and (float(expression) % 1 or (abs(expression) > 12 and not is_exponent)):
        numbers.append((sympy.Symbol(f"p{len(numbers)}"), float(expression), is_exponent))
        return numbers[-1][0]
    if not expression.args:
        return expression
    parts = [_loosen(part, numbers, expression.is_Pow and i == 1) for i, part in enumerate(expression.args)]
    return expression.func(*parts, evaluate=False)


def judge(text: str, law: sympy.Expr, X: np.ndarray, y: np.ndarray, noisy: bool) -> tuple[bool, bool]:
    """Whether the formula is (recovered, clean), on fresh noise-free rows."""
    found = read(text, ())
    if size(found) > 2 * size(law) + 5 or found.has(sympy.zoo, sympy.nan):
        return False, False
    numbers: list = []
    loose = _loosen(found, numbers)
    predict = compiled(loose, X, [parameter for parameter, _, _ in numbers])
    printed = np.array([value for _, value, _ in numbers])

    def residuals(values: np.ndarray) -> np.ndarray:
        return np.nan_to_num((predict(*values) - y) / y.std(), nan=1e6, posinf=1e6, neginf=-1e6)

    def error(values: np.ndarray) -> float:
        return float(np.sqrt(np.mean(residuals(values) ** 2)))

    if not error(printed) < (0.1 if noisy else 1e-4):
        return False, False
    refitted = printed
    if len(printed) and error(printed) > 1e-13:
        ratios = least_squares(
            lambda r: residuals(r * printed), np.ones(len(printed)), method="lm", xtol=1e-15, ftol=1e-15, gtol=1e-15
        ).x
        refitted = ratios * printed
    if not error(refitted) < 1e-9:
        return False, False
    for i, (_, value, is_exponent) in enumerate(numbers):
        dead = error(np.where(np.arange(len(numbers)) == i, 0.0, refitted)) < 1e-7
        half = round(2 * refitted[i]) / 2
        if dead or (is_exponent and abs(refitted[i] - half) < 1e-6 and value != half):
            return True, False
    return True, True
