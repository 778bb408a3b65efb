"""Each export is run, and compared with predict."""

import csv
import ctypes
import itertools
import os
import pickle
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from sngp.dates import DateName, TimeScale
from sngp.formula import FORMATS, Formula
from sngp.nodes import Apply, Constant, Variable
from sngp.operators import OPERATORS, Forms

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
ORDINARY = np.array([[0.3, 0.7], [-0.6, 2.0], [1.7, -0.4], [-2.5, -3.0]])
EDGES = np.array([*ORDINARY, [0, 1.5], [1.5, 0], [0, 0], [np.nan, 2], [2, np.nan]])


def table():
    """Every operator on columns, on sums, and on numbers of either sign."""
    leaves = [Variable(0), Variable(1), Apply(OPERATORS["sub"], (0, 1)), Constant(-2), Constant(0.5)]
    for operator in OPERATORS.values():
        choices = [(0,), (2,), (3,), (4,)] if operator.arity == 1 else [(0, 1), (2, 2), (0, 3), (3, 1), (2, 3), (4, 3)]
        for operands in choices:
            if operator.name != "powi" or operands[1] == 3:
                yield Formula([*leaves, Apply(operator, operands)], ["x0", "x1"])


@pytest.fixture(scope="module")
def formulas(grow):
    texts = ["7.25", "-x0**2", "(-x0)**2", "-(-x0)", "x0 - -x1", "1/3*x0 + 1e-30*pi", "x0/(1/x1)", "x0/cbrt(x1)"]
    texts += ["2*pi", "sin(2*pi + 1)/(2 - 2)", "tan(sin(-1*(x0 + 2.5)) - 3)", "abs(-2*(x1 - 82.5))"]
    return [*table(), *(Formula.parse(text, ["x0", "x1"]) for text in texts), *(grow(seed, 8) for seed in range(50))]


def agree(values, formula, X):
    np.testing.assert_allclose(np.broadcast_to(values, len(X)), formula(X), 1e-10, 1e-13, err_msg=str(formula))


def finite_throughout(formula, X):
    """The rows on which no node is NaN or infinite. SymPy and spreadsheets have their own ways with the others."""
    parts = [Formula(formula.nodes[: end + 1], formula.names) for end in range(formula.distinct_nodes)]
    return np.isfinite([part(X) for part in parts]).all(axis=0)


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def run_python(formula, *arguments):
    namespace = {}
    exec(formula.python(), namespace)
    return namespace["formula"](*arguments)


def run_c(formulas, X, folder):
    source = "".join(formula.c().replace("double formula(", f"double f{i}(") for i, formula in enumerate(formulas))
    (folder / "f.c").write_text(source, encoding="utf-8")
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run([tool("gcc"), *flags, "f.c", "-o", "f.so", "-lm"], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "f.so"))
    signature = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)
    return [[signature((f"f{i}", library))(row.ctypes.data) for row in X] for i in range(len(formulas))]


def run_sympy(expression, names, X):
    return sympy.lambdify([sympy.Symbol(name) for name in names], expression, ["scipy", "numpy"])(*X.T)


def test_python(formulas):
    for formula in formulas:
        values = run_python(formula, EDGES)
        assert values.shape == (len(EDGES),)
        agree(values, formula, EDGES)


def test_python_keeps_to_the_array_api(formulas):
    xp = pytest.importorskip("array_api_strict")
    for formula in formulas:
        agree(np.from_dlpack(run_python(formula, xp.asarray(EDGES), xp)), formula, EDGES)


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 12))
def test_python_on_any_graph(grow, seed, length):
    formula = grow(seed, length)
    agree(run_python(formula, ORDINARY), formula, ORDINARY)


def test_c(formulas, tmp_path):
    for formula, values in zip(formulas, run_c(formulas, EDGES, tmp_path), strict=True):
        agree(values, formula, EDGES)


def run_spreadsheet(cases, folder, program="ssconvert"):
    """The cell that each formula gives on its row."""
    with open(folder / "in.csv", "w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [*map(float, row), formula.spreadsheet({formula.names[0]: f"A{line}", formula.names[1]: f"B{line}"})]
            for line, (formula, row) in enumerate(cases, 1)
        )
    (folder / "out").mkdir()
    office = [f"-env:UserInstallation={folder.as_uri()}", "--convert-to", "csv", "--outdir", "out", "in.csv"]
    command = [tool(program), *(office if program == "soffice" else ["--recalc", "in.csv", "out/in.csv"])]
    plain = os.environ | {"LD_PRELOAD": ""}  # it hangs under the sanitizers' runtime
    subprocess.run(command, cwd=folder, env=plain, check=True, capture_output=True, timeout=60)
    return [line.split(",")[2] for line in (folder / "out" / "in.csv").read_text().splitlines()]


@pytest.mark.parametrize("program", ["ssconvert", "soffice"])
def test_a_spreadsheet_keeps_to_the_engine_at_its_edges(tmp_path, program):
    texts = ["a**(1/3)", "a**0.2", "a**(1/b)", "a**b", "1/(1 + exp(-100*a))", "b/(2*exp(a) + exp(-100*a))**2"]
    cases = [(Formula.parse(text, ["a", "b"]), row) for text in texts for row in ([-8, 3], [0.02, 3])]
    expected = [formula([row])[0] for formula, row in cases]
    for scale, count in (
        [("2024-01-02", "days"), 1.75],
        [("2024-01-03T17:30:00", "minutes"), 30],
        [("2023-01-01", "years"), 367.75 / 365.25],
    ):
        cases.append((Formula.parse("t", [DateName("t", TimeScale(*scale)), "b"]), [45294.75, 0]))  # 2024-01-03 18:00
        expected.append(count)
    found = [np.nan if cell.startswith("#") else float(cell) for cell in run_spreadsheet(cases, tmp_path, program)]
    np.testing.assert_allclose(found, expected, 1e-8)


def test_spreadsheet(formulas, tmp_path):
    X = np.array([*ORDINARY, [1.5, 0]])
    cases = [(formula, row) for formula in formulas for row in X]
    cells = run_spreadsheet(cases, tmp_path)
    for (formula, row), cell in zip(cases, cells, strict=True):
        if cell.startswith("#"):
            if finite_throughout(formula, [row])[0]:  # a sheet also refuses 0**0
                powers = [node for node in formula.nodes if isinstance(node, Apply) and node.operator.name == "pow"]
                parts = [[Formula(formula.nodes[: i + 1], formula.names) for i in node.operands] for node in powers]
                assert any(base([row]) == exponent([row]) == 0 for base, exponent in parts), formula
        else:
            agree(float(cell), formula, [row])


def test_spreadsheet_cells():
    assert Formula.parse("x0 + x26*pi").spreadsheet() == "=A2 + AA2*PI()"
    with pytest.raises(ValueError, match="'b'"):
        Formula.parse("a").spreadsheet({"b": "A1"})


def test_sympy(formulas):
    for formula in formulas:
        X = ORDINARY[finite_throughout(formula, ORDINARY)]
        if len(X):
            agree(run_sympy(formula.sympy(), formula.names, X), formula, X)


@pytest.mark.parametrize(
    "text",
    [
        "1/(1 + exp(1500.3 - 0.75*t))",
        "3*exp(-0.75*(2000.4 - t))*exp(1.5 - t/2000)",
        "exp(700.5 - 0.375*t)",
        "2**(t - 2000.5)",
    ],
)
def test_sympy_keeps_a_large_shift_in_the_exponent(text):
    formula, X = Formula.parse(text), np.array([[1995.0], [2000], [2005]])
    for expression in formula.sympy(), sympy.sympify(formula.export("sympy")):
        np.testing.assert_allclose(run_sympy(expression, ["t"], X), formula(X), 1e-10)


def test_sympy_takes_no_factor_out_of_a_floats_range():
    formula, X = Formula.parse("(1.5e-30*t)**12"), np.array([[1e30]])
    agree(run_sympy(formula.sympy(), ["t"], X), formula, X)


@pytest.mark.parametrize(
    "text", ["abs(exp(a))", "abs(a)", "cbrt(a)", "abs(sin(a) - a)*cbrt(1 - a**3)", "abs(a*exp(a))"]
)
def test_sympy_stays_real_and_has_slopes(text):
    formula, a, X = Formula.parse(text), sympy.Symbol("a"), ORDINARY[:, :1]
    expression = pickle.loads(pickle.dumps(formula.sympy()))
    assert not expression.has(sympy.re, sympy.im) and "Abs" not in sympy.latex(expression) + sympy.ccode(expression)
    slopes = (formula(X + 1e-6) - formula(X - 1e-6)) / 2e-6
    np.testing.assert_allclose(run_sympy(expression.diff(a), ["a"], X), slopes, 1e-7)
    agree(float(expression.subs(a, -0.6)), formula, X[1:2])
    agree(float(expression.evalf(subs={a: -0.6})), formula, X[1:2])


def test_pdflatex_compiles_the_names_of_science(tmp_path):
    greek = [chr(code) for code in (*range(0x391, 0x3A2), *range(0x3A3, 0x3AA), *range(0x3B1, 0x3CA))]
    names = [*greek, "Δt", "R (\u2126)", "T₁", "m·s⁻²", "µm", "T [°C]", "℃", "∂p/∂x", "Länge (Å)", "ϕ", "x′", "a_{b}^%"]
    assert Formula.parse("'Δt'*'T₁'").latex() == r"{{\Delta}\text{t}} \cdot {\text{T}{}_{\text{1}}}"
    body = "\n\n".join(f"${Formula.parse(f'{name!r}**2').latex()}$" for name in names)
    document = rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    assert document.replace("ä", "").replace("Å", "").isascii()
    (tmp_path / "t.tex").write_text(document, encoding="utf-8")
    subprocess.run([tool("pdflatex"), "-interaction=batchmode", "t.tex"], cwd=tmp_path, check=True, timeout=60)


def test_sympify_reads_the_text():
    X = ORDINARY[:1]
    for formula in table():
        if not re.search("pdiv|step|where|log10", str(formula)) and str(formula).count("-") == 0:
            agree(run_sympy(sympy.sympify(str(formula)), formula.names, X), formula, X)


def test_sympy_is_exact_and_in_its_usual_form():
    q, v, r = sympy.symbols("q v r")
    assert Formula.parse("q*v/(2*pi*r)").sympy() == q * v / (2 * sympy.pi * r)
    formula, X = Formula.parse("0.3*(t - 1700000000.1234567)"), np.array([[1.7e9 + 1]])
    agree(run_sympy(formula.sympy(), ["t"], X), formula, X)


@pytest.mark.parametrize("text", ["a + 9**9**9**9", "max(a, 1/(a - a))", "exp(1.5/" * 20 + "a" + ")" * 20])
def test_sympy_does_not_work_out_what_is_hard(text):
    assert Formula.parse(text).sympy().free_symbols == {sympy.Symbol("a")}


@pytest.mark.parametrize("opening", ["pdiv(1.5, a + ", "cbrt(a - "])
def test_sympy_does_not_double_at_each_level(opening):
    formula, X = Formula.parse(opening * 30 + "a" + ")" * 30), ORDINARY[:, :1]
    expression = formula.sympy()
    agree(run_sympy(expression, ["a"], X), formula, X)
    agree(float(expression.subs("a", 0.3).evalf()), formula, X[:1])


def test_names_stay_text(awkward_names, tmp_path):
    formula = Formula.parse(" + ".join(f"{i + 1}*{name!r}" for i, name in enumerate(awkward_names)), awkward_names)
    X = np.random.default_rng(0).normal(size=(3, len(awkward_names)))
    agree(run_python(formula, X), formula, X)
    agree(run_c([formula], X, tmp_path)[0], formula, X)
    assert {symbol.name for symbol in formula.sympy().free_symbols} == set(awkward_names)
    assert sympy.sympify(formula.export("sympy")) == formula.sympy()
    assert all(formula.export(name).replace("\n", "").isprintable() for name in FORMATS)


def test_code_stays_a_graph(chain, tmp_path):
    formulas = [chain("add", 40), chain("min", 40), chain("cbrt", 40), chain("sin", 600)]
    X = ORDINARY[:, :1]
    for formula, values in zip(formulas, run_c(formulas, X, tmp_path), strict=True):
        agree(values, formula, X)
        agree(run_python(formula, X), formula, X)


def test_trees_refuse_to_explode(chain):
    for formula, name in itertools.product([chain("add", 40), chain("sin", 101)], ["sympy", "spreadsheet"]):
        with pytest.raises(ValueError, match=f"cannot export to {name}"):
            formula.export(name)


@pytest.mark.parametrize("name", ["sympy", "python", "c", "spreadsheet"])
def test_a_users_operator_needs_a_form(hypot, name):
    with pytest.raises(ValueError, match=f"to {name}: the operator 'hypot'"):
        Formula.parse("hypot(a, b)", operators=[hypot]).export(name)
    taught = replace(hypot, forms=Forms(**{name: "norm($a, $b)"}))
    assert "norm(" in Formula.parse("hypot(a, b)", operators=[taught]).export(name)


def test_an_unknown_format_lists_the_known():
    with pytest.raises(ValueError, match="choose from text, latex"):
        Formula.parse("a").export("cobol")


@pytest.mark.parametrize("labels", [["*", "A", "a", "a\"),'(\n{"], [-3, 0.5, 4, 10**9]])
def test_every_export_carries_a_category(labels, tmp_path):
    values = dict(zip(labels, [1.5, -2.0, 1e-7, 4.0], strict=True))
    formula = Formula.parse(f"x1 - {values}[x0]**2*x1")
    expected = [3 - 3 * value**2 for value in values.values()]
    X = np.column_stack([[*formula.names[0].keys, 77], np.full(5, 3.0)])
    assert (
        formula({"x0": labels, "x1": 3}).tolist()
        == expected
        == [eval(str(formula), {"x0": x, "x1": 3}) for x in labels]
    )
    assert Formula.parse(str(formula)) == formula == Formula.from_dict(formula.to_dict())
    for found in run_python(formula, X), run_c([formula], X, tmp_path)[0], run_sympy(formula.sympy(), formula.names, X):
        assert list(found) == pytest.approx([*expected, np.nan], nan_ok=True)
    with open(tmp_path / "in.csv", "w", newline="") as file:
        cells = (formula.spreadsheet({"x0": f"A{line}", "x1": f"B{line}"}) for line in range(1, 5))
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(zip(labels, [3] * 4, cells, strict=True))
    plain = os.environ | {"LD_PRELOAD": ""}
    subprocess.run([tool("ssconvert"), "--recalc", "in.csv", "out.csv"], cwd=tmp_path, env=plain, check=True)
    with open(tmp_path / "out.csv", newline="") as file:
        assert [float(row[2]) for row in csv.reader(file)] == pytest.approx(expected)
