import ast

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sngp.formula import Formula
from sngp.nodes import Apply, Constant, Variable
from sngp.operators import OPERATORS

pytestmark = pytest.mark.filterwarnings("ignore:the formula is NaN")
quick = settings(max_examples=100, derandomize=True, database=None, deadline=None)
X = np.random.default_rng(0).normal(size=(16, 2))


@pytest.mark.parametrize(
    "text",
    [
        "2.5*x0**2 - sin(x1)/(2*pi)", "a + (b + c)", "a - b - c", "a/(b/c)", "a*-b", "-(a*b)", "-(-a)", "-a**2",
        "(-a)**2", "(-2)**a", "-2**a", "(a**b)**c", "a**b**c", "a**-1", "a**2.5", "-pi", "a/(-2*b)",
        "-82.5*a + 1e-30", "1e22*a", "0.30000000000000004", "pdiv(a, b)", "asin(a + b)",
    ],
)  # fmt: skip
def test_canonical_text_is_kept(text):
    assert str(Formula.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("((a))^(2) + +b", "a**2 + b"),
        ("a + -2*b/c - -3.0", "a - 2*b/c + 3"),
        ("ln (a)*arctan(.5E1)", "log(a)*atan(5)"),
        ('u = "a b" + 1;\n u*u', "('a b' + 1)*('a b' + 1)"),
        ("u = a; v = b; u", "a"),
    ],
)
def test_other_spellings(text, printed):
    assert str(Formula.parse(text)) == printed


def test_only_a_whole_exponent_takes_a_negative_base():
    values = [Formula.parse(text)([-2])[0] for text in ("a**2", "a^3", "a**(-1)", "a**2.5")]
    np.testing.assert_equal(values, [4, -8, -0.5, np.nan])


def test_names_are_inferred():
    assert Formula.parse("a*x/(b + x)").names == ("a", "x", "b")
    assert Formula.parse("k*x2 + x0").names == ("x0", "x1", "x2", "k")


@quick
@given(st.integers(0, 10**6), st.integers(1, 60))
def test_the_text_is_the_model(grow, seed, length):
    formula = grow(seed, length)
    again = Formula.parse(str(formula), formula.names)
    np.testing.assert_array_equal(again(X), formula(X))
    assert again.size <= formula.size  # lines that differed only in being free constants now merge


@quick
@given(st.integers(0, 10**6), st.integers(1, 10))
def test_size_counts_what_python_sees(grow, seed, length):
    formula = grow(seed, length)
    assume("where" not in str(formula))  # each branch is one node, whatever its text
    parts = [part for part in ast.walk(ast.parse(str(formula))) if isinstance(part, ast.expr)]
    calls = sum(isinstance(part, ast.Call) for part in parts)  # each also holds its function's name
    signs = sum(
        isinstance(part, ast.UnaryOp)
        and isinstance(part.operand, ast.Constant)
        and part.operand.col_offset == part.col_offset + 1
        for part in parts
    )
    assert formula.size == len(parts) - calls - signs


@quick
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_reads_back(value):
    formula = Formula([Constant(value)], [])
    assert Formula.parse(str(formula)) == formula


@quick
@given(data=st.data())
def test_any_name_reads_back(awkward_names, data):
    names = data.draw(st.lists(st.sampled_from(awkward_names) | st.text(), min_size=2, max_size=2, unique=True))
    formula = Formula([Variable(0), Variable(1), Apply(OPERATORS["sub"], (0, 1))], names)
    assert str(formula).isprintable()
    assert Formula.parse(str(formula), names) == formula


def test_sharing_is_named_only_when_the_text_would_explode(chain):
    assert ";" not in str(chain("add", 7))
    formula = chain("add", 40, ["t1"])
    assert str(formula).startswith("tt1 = t1 + t1; tt2 = tt1 + tt1; ")
    assert formula.size == 120
    assert Formula.parse(str(formula)) == formula
    assert formula.latex().count("\\\\") == 39


@pytest.mark.parametrize("depth", [499, 5000])
def test_depth_costs_no_stack(chain, depth):
    formula = chain("sin", depth)
    assert Formula.parse(str(formula)) == formula


def test_a_users_operator_is_a_call(hypot):
    formula = Formula.parse("hypot(a, 'hypot')", operators=[hypot])
    assert str(formula) == "hypot(a, 'hypot')"
    assert formula.latex() == r"{\text{hypot}}\left(a, {\text{hypot}}\right)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "operand is missing"),
        ("a +", "operand is missing"),
        ("2a", "character 2: expected an operator"),
        ("(a", "not closed"),
        ("a)", r"has no '\('"),
        ("(a, a)", "comma"),
        ("sin(a, a)", "takes 1"),
        ("sin()", "expected a number"),
        ("sin", "needs parentheses"),
        ("b", "unknown name 'b'"),
        ("open('a')", "unknown function 'open'"),
        ("a.real", "expected an operator"),
        ("'a", "quoted name"),
        ("a = 1; a", "already taken"),
        ("u = 1", "only defines"),
        ("1 + u = 1", "first name"),
        ("1e999", "too large"),
        pytest.param("(" * 1001, "deeper", id="nesting"),
        pytest.param("1+" * 50_001, "nodes", id="nodes"),
        pytest.param(" " * 1_000_001, "longer", id="length"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(ValueError, match=message):
        Formula.parse(text, ["a"])


@quick
@given(st.lists(st.sampled_from([*"ab2()-+*^,;=' ", "sin(", "min(", "pi", "1.5"]), max_size=9).map("".join))
def test_any_text_parses_or_is_refused(text):
    try:
        formula = Formula.parse(text)
    except ValueError as error:
        assert str(error).startswith("cannot read the formula")
    else:
        assert Formula.parse(str(formula)).size == formula.size


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("2.5*x0**2 - sin(x1)/(2*pi)", r"2.5 \cdot x_{0}^{2} - \frac{\sin\left(x_{1}\right)}{2 \cdot \pi}"),
        ("(a/b)**3 + -2e-30/beta", r"\left(\frac{a}{b}\right)^{3} - \frac{2 \cdot 10^{-30}}{\beta}"),
        ("a*-2*1e30**b", r"a \cdot \left(-2\right) \cdot \left(10^{30}\right)^{b}"),
        ("'<b>$_' + 'pi'", r"{{<}\text{b}{>}\$\_} + {\text{pi}}"),
    ],
)
def test_latex(text, latex):
    formula = Formula.parse(text)
    assert formula.latex() == latex
    assert formula._repr_latex_() == rf"$\displaystyle {latex}$"


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
def test_matplotlib_typesets_every_operator(operator):
    mathtext = pytest.importorskip("matplotlib.mathtext")
    formula = Formula([Constant(-2), Variable(0), Apply(operator, (1, 0)[: operator.arity])], ["mass (kg)"])
    assert mathtext.MathTextParser("path").parse(f"${formula.latex()}$").width > 0
