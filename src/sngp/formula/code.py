"""A formula for machines to run: Python, C and a spreadsheet cell.

Columns go by position. Their names appear only in line comments, quoted and escaped by ``repr``.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from datetime import datetime, time
from itertools import accumulate

from ..categories import CategoryName
from ..dates import MIDNIGHT, UNITS, TimeScale, scale_of
from ..nodes import Apply, Constant, Node, Varying
from .graph import builtin, columns, line_breaks
from .levels import varying
from .writer import Term, Writer

#: Excel's limits on a cell formula.
MAX_CELL_LENGTH, MAX_CELL_NESTING = 8192, 64
_LARGEST_EXPONENT = 709.78  # whose exponential is finite

_PYTHON_LOOK_UP = """def by_level(x, keys, values, xp):
    keys, values = (xp.asarray(numbers, dtype=x.dtype, device=x.device) for numbers in (keys, values))
    places = xp.searchsorted(keys[:-1], x)
    return xp.where(xp.take(keys, places) == x, xp.take(values, places), xp.full_like(x, xp.nan))


"""
_C_LOOK_UP = """static double by_level(double x, int count, const double *keys, const double *values)
{
    for (int i = 0; i < count; i++)
        if (keys[i] == x) return values[i];
    return NAN;
}

"""


class _Code(Writer):
    def number(self, magnitude: float) -> Term:
        return Term(repr(magnitude))

    def variable(self, column: int) -> str:
        return f"x{column}"

    def statements(self) -> tuple[list[tuple[str, str]], str]:
        return self.lines(line_breaks(self.nodes, self.repeats))


class _C(_Code):
    language = "c"

    def varying(self, node: Varying) -> str:
        keys, values = (f"(const double[]){{{', '.join(map(repr, part))}}}" for part in (node.keys, node.values))
        return f"by_level(x{node.column}, {len(node.keys)}, {keys}, {values})"


class _Python(_Code):
    language = "python"
    pi = "xp.pi"

    def __init__(self, nodes: Sequence[Node], names: Sequence[str]) -> None:
        super().__init__(nodes, names)
        #: For each node, whether it is a Python number and not an array.
        self.numbers: list[bool] = []
        for node in nodes:
            self.numbers.append(self.stays_number(node) if isinstance(node, Apply) else isinstance(node, Constant))

    def varying(self, node: Varying) -> str:
        return f"by_level(x{node.column}, {list(node.keys)}, {list(node.values)}, xp)"

    def stays_number(self, node: Apply) -> bool:
        """Whether Python itself can work this out, with no risk of an exception or a complex result."""
        return builtin(node.operator) in ("add", "sub", "mul") and all(self.numbers[i] for i in node.operands)

    @staticmethod
    def array(number: str) -> str:
        return f"xp.full(X.shape[0], {number}, dtype=X.dtype, device=X.device)"

    def apply(self, node: Apply, operands: list[Term]) -> Term:
        # The array API takes a Python number only beside an array, and never as a condition. An operand that a
        # template repeats is one that it tests.
        numbers = [self.numbers[operand] for operand in node.operands]
        alone = all(numbers) and not self.stays_number(node)
        for slot, term in enumerate(operands):
            if numbers[slot] and ((alone and slot == 0) or self.repeats(node.operator, slot) > 1):
                operands[slot] = Term(self.array(self.enclose(term)))
        return super().apply(node, operands)


class _Spreadsheet(Writer):
    """Its names are the cells that hold the columns."""

    language = "spreadsheet"
    pi = "PI()"

    def __init__(self, nodes: Sequence[Node], names: Sequence[str]) -> None:
        super().__init__(nodes, names)
        #: For each operation so far, the exponents whose overflow would make it infinite.
        self.exponents: dict[Node, list[str]] = {}

    def variable(self, column: int) -> str:
        return self.names[column]

    def varying(self, node: Varying) -> str:
        cell = self.names[node.column]
        tests = (
            f"IF(EXACT({cell},{_cell_text(label)}),{value},"
            if isinstance(label, str)
            else f"IF({cell}={label},{value},"
            for label, value in self.by_level(node)
        )
        return "".join(tests) + "NA()" + ")" * len(node.keys)

    def apply(self, node: Apply, operands: list[Term]) -> Term:
        term, name, parts = (
            super().apply(node, operands),
            builtin(node.operator),
            [self.nodes[i] for i in node.operands],
        )
        a, b = self.enclose(operands[0]), self.enclose(operands[-1])
        if name == "exp":
            self.exponents[node] = [a]
        elif name in ("add", "sub", "mul", "neg", "square", "cube", "sqrt"):
            self.exponents[node] = [*dict.fromkeys(text for part in parts for text in self.exponents.get(part, ()))]
        elif name == "div" and (exponents := self.exponents.get(parts[1])):  # 1/inf is 0, but a sheet has no infinity
            zero = "0" if isinstance(parts[0], Constant) else f"0*({a})"
            term = Term(f"IF(MAX({','.join(exponents)})>{_LARGEST_EXPONENT},{zero},{self.enclose(term)})")
        elif name == "pow" and _may_be_odd_root(*parts):  # a sheet gives -2 for POWER(-8,1/3)
            term = Term(f"IF(AND({a}<0,{b}<>INT({b})),NA(),{term.text})")
        if len(term.text) + len("=-") > MAX_CELL_LENGTH:
            raise ValueError(f"cannot export to spreadsheet: a cell holds at most {MAX_CELL_LENGTH} characters")
        return term


def _cell_text(label: str) -> str:
    """Quotation marks, parentheses and control characters go by their codes, so that a label stays text."""
    parts = [f'"&UNICHAR({ord(sign)})&"' if sign in '"()' or not sign.isprintable() else sign for sign in label]
    return f'"{"".join(parts)}"'


def _may_be_odd_root(base: Node, exponent: Node) -> bool:
    if isinstance(exponent, Constant):
        return 0 < abs(exponent.value) < 1 and math.isclose(abs(1 / exponent.value) % 2, 1)
    return not (isinstance(base, Constant) and base.value >= 0)


def python(nodes: Sequence[Node], names: Sequence[str]) -> str:
    writer = _Python(nodes, names)
    definitions, result = writer.statements()
    body = [
        "X = xp.asarray(X, dtype=xp.float64)",
        *(f"x{column} = X[:, {column}]  # {_described(names[column])}" for column in columns(nodes)),
        *(f"{name} = {value}" for name, value in definitions),
        f"return {writer.array(result) if writer.numbers[-1] else result}",
    ]
    imports = "import math\n\n" * any(isinstance(node, Apply) and builtin(node.operator) == "erf" for node in nodes)
    helpers = _PYTHON_LOOK_UP * bool(varying(nodes))
    return f"{imports}import numpy\n\n\n{helpers}def formula(X, xp=numpy):\n{_indented(body)}"


def c(nodes: Sequence[Node], names: Sequence[str]) -> str:
    definitions, result = _C(nodes, names).statements()
    inputs = [f"const double x{column} = x[{column}];  // {_described(names[column])}" for column in columns(nodes)]
    body = [
        *(inputs or ["(void)x;"]),
        *(f"const double {name} = {value};" for name, value in definitions),
        f"return {result};",
    ]
    start = "#include <math.h>\n\n" + _C_LOOK_UP * bool(varying(nodes))
    return start + "double formula(const double *x)\n{\n" + _indented(body) + "}\n"


def spreadsheet(nodes: Sequence[Node], names: Sequence[str], cells: Mapping[str, str]) -> str:
    places = references(names, cells)
    inputs = [
        CategoryName(cell, name.levels) if isinstance(name, CategoryName) else _counted(cell, scale_of(name))
        for cell, name in zip(places, names, strict=True)
    ]
    _, result = _Spreadsheet(nodes, inputs).lines()
    if max(accumulate((character == "(") - (character == ")") for character in result)) > MAX_CELL_NESTING:
        raise ValueError(f"cannot export to spreadsheet: a cell nests at most {MAX_CELL_NESTING} levels")
    return "=" + result


def _described(name: str) -> str:
    if isinstance(name, CategoryName):
        return f"{name!r}: {name.legend}"
    return f"{name!r}, in {scale}" if (scale := scale_of(name)) else repr(name)


def _counted(cell: str, scale: TimeScale | None) -> str:
    """A spreadsheet counts dates and times in days."""
    if scale is None:
        return cell
    if scale.origin != MIDNIGHT:
        origin = datetime.fromisoformat(scale.origin)
        clock = f"-TIME({origin.hour},{origin.minute},{origin.second})" if origin.time() != time() else ""
        cell = f"({cell}-DATE({origin.year},{origin.month},{origin.day}){clock})"
    days = UNITS[scale.unit][0] / UNITS["days"][0]
    return cell if days == 1 else f"({cell}/{days:g})" if days > 1 else f"({cell}*{1 / days:.0f})"


def references(names: Sequence[str], cells: Mapping[str, str]) -> list[str]:
    """The cell of each column."""
    if unknown := set(cells).difference(names):
        raise ValueError(f"cells names {min(unknown)!r}, which is not a column of the formula")
    return [cells.get(name) or f"{_letters(column)}2" for column, name in enumerate(names)]


def _letters(column: int) -> str:
    """A, B, ... Z, AA, AB, ..."""
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _indented(lines: list[str]) -> str:
    return "".join(f"    {line}\n" for line in lines)
