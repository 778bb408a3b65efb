"""A formula for people to read: plain text and LaTeX."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby

from ..nodes import Apply, Constant, Node, Varying
from ..operators import OPEN_NAMES, POWER, PRODUCT, SPELLINGS, SUM, Form, Operator
from .graph import builtin, is_signed_number, text_breaks
from .writer import Term, Writer, digits

IDENTIFIER = r"[^\W\d]\w*"

_GREEK = (
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|rho|sigma|tau|upsilon|phi|chi|psi|omega|"
    "Gamma|Delta|Theta|Lambda|Xi|Sigma|Phi|Psi|Omega"
)
# Written in math mode, where both TeX and MathJax know them. The braces also keep "<" from opening an HTML tag.
_SPECIAL = {"\\": r"\backslash{}", "^": r"\hat{\ }", "~": r"{\sim}", "<": "{<}", ">": "{>}", "|": "{|}"} | {
    character: "\\" + character for character in "_$%&#{}"
}
_SIGNS = "∘circ ×times ·cdot ⋅cdot ±pm ∂partial ∇nabla ∆Delta ∞infty √surd ≤leq ≥geq ≈approx ′prime →to ℏhbar ℓell"
_SPECIAL |= {sign[0]: rf"{{\{sign[1:]}}}" for sign in _SIGNS.split()}
_SPECIAL |= {"°": r"{}^{\circ}", "\u2212": "{-}"}


def _quoted(name: str) -> str:
    return name if name.isidentifier() and re.fullmatch(IDENTIFIER, name) else repr(name)


def _in_math(character: str) -> str | None:
    """What stands for a character that text mode, or pdfLaTeX, does not take."""
    if character in _SPECIAL:
        return _SPECIAL[character]
    kind, _, _ = unicodedata.decomposition(character).partition(" ")
    plain = unicodedata.normalize("NFKC", character)  # the micro and ohm signs are Greek letters
    if kind in ("<sub>", "<super>"):
        return "{}" + "_^"[kind == "<super>"] + _typeset(plain)
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (?:FINAL )?(\w+)", unicodedata.name(plain[0], "")):
        letter = greek[2].lower().replace("lamda", "lambda")
        letter = letter.title() if greek[1] == "CAPITAL" else letter
        if re.fullmatch(f"{_GREEK}|pi|Pi|Upsilon", letter):
            return rf"{{\{letter}}}"
        return rf"\text{{{ {'Eta': 'H', 'Rho': 'P', 'Chi': 'X'}.get(letter, letter[0]) }}}"  # it looks like a Latin one
    return _typeset(plain) if plain != character else None


def _typeset(name: str) -> str:
    """Any name as upright text."""
    characters = unicodedata.normalize("NFC", name if name.isprintable() and name else repr(name))
    runs = groupby(characters, lambda character: _in_math(character) is None)
    pieces = (
        rf"\text{{{''.join(run)}}}" if plain else "".join(filter(None, map(_in_math, run))) for plain, run in runs
    )
    return "{" + "".join(pieces) + "}"


class _Readable(Writer):
    """Shows the user's own names, and writes the user's own operators as calls."""

    def symbol(self, name: str) -> str:
        raise NotImplementedError

    def call(self, name: str, arguments: str) -> str:
        raise NotImplementedError

    def variable(self, column: int) -> str:
        return self.symbol(self.names[column])

    def temporary(self, number: int) -> str:
        return self.symbol(f"{self._prefix}{number}")

    @cached_property
    def _prefix(self) -> str:
        taken = {name.rstrip("0123456789") for name in self.names if name[-1:].isdigit()}
        prefix = "t"
        while prefix in taken:
            prefix += "t"
        return prefix

    def form(self, operator: Operator) -> Form:
        if getattr(operator.forms, self.language) is None:
            return Form(self.call(operator.name, "$a" if operator.arity == 1 else "$a, $b"))
        return super().form(operator)


class _Text(_Readable):
    language = "text"
    pi = "pi"

    @cached_property
    def _reserved(self) -> set[str]:
        return {"pi", *SPELLINGS, *(node.operator.name for node in self.nodes if isinstance(node, Apply))} - OPEN_NAMES

    def symbol(self, name: str) -> str:
        return repr(name) if name in self._reserved else _quoted(name)

    def varying(self, node: Varying) -> str:
        values = ", ".join(f"{label!r}: {value}" for label, value in self.by_level(node))
        return f"{{{values}}}[{self.variable(node.column)}]"

    def call(self, name: str, arguments: str) -> str:
        return _quoted(name).replace("$", r"\x24") + f"({arguments})"

    @cached_property
    def _operands(self) -> dict[int, list[str]]:
        """Of each operation so far, by its id."""
        return {}

    def apply(self, node: Apply, operands: list[Term]) -> Term:
        """The two branches of a where(...) are written as one, and a difference that it tests as a comparison."""
        self._operands[id(node)] = [self.enclose(term) for term in operands]
        first, last = self.nodes[node.operands[0]], self.nodes[node.operands[-1]]
        if _name(node) == "neg" and is_signed_number(first, self.nodes):  # this sign is a node of its own
            operands = [operands[0]._replace(level=SUM)]
        if _name(node) == "add" and (_name(first), _name(last)) == ("where", "where_not"):
            assert isinstance(first, Apply) and isinstance(last, Apply)
            if first.operands[0] == last.operands[0]:
                return Term(
                    f"where({self._test(first)}, {self._operands[id(first)][1]}, {self._operands[id(last)][1]})"
                )
        return super().apply(node, operands)

    def _test(self, branch: Apply) -> str:
        if _name(tested := self.nodes[branch.operands[0]]) != "sub":
            return f"{self._operands[id(branch)][0]} > 0"
        assert isinstance(tested, Apply)
        larger, smaller = self._operands[id(tested)]
        return (
            f"{smaller} < {larger}" if isinstance(self.nodes[tested.operands[0]], Constant) else f"{larger} > {smaller}"
        )


def _name(node: Node) -> str | None:
    return builtin(node.operator) if isinstance(node, Apply) else None


class _Form(_Text):
    """Names the constants that vary, and leaves their values to a table."""

    def __init__(self, nodes: Sequence[Node], names: Sequence[str], labels: Mapping[int, str]) -> None:
        super().__init__(nodes, names)
        self.labels = {id(nodes[position]): label for position, label in labels.items()}

    def varying(self, node: Varying) -> str:
        return f"{_quoted(self.labels[id(node)])}[{self.variable(node.column)}]"


class _Latex(_Readable):
    language = "latex"
    pi = r"\pi"
    parentheses = r"\left(", r"\right)"
    symbols: Sequence[str] = ()

    def variable(self, column: int) -> str:
        return self.symbols[column] if self.symbols else super().variable(column)

    def number(self, magnitude: float) -> Term:
        mantissa, _, exponent = digits(magnitude).partition("e")
        if not exponent:
            return Term(mantissa)
        power = f"10^{{{exponent}}}"
        return Term(power, POWER) if mantissa == "1" else Term(rf"{mantissa} \cdot {power}", PRODUCT)

    def symbol(self, name: str) -> str:
        if not (match := re.fullmatch(f"([A-Za-z]|{_GREEK})([0-9]*)", name)):
            return _typeset(name)
        letter, index = match.groups()
        return (letter if len(letter) == 1 else "\\" + letter) + (index and f"_{{{index}}}")

    def varying(self, node: Varying) -> str:
        name = self.variable(node.column)
        cases = r" \\ ".join(f"{value} & {name} = {_typeset(str(label))}" for label, value in self.by_level(node))
        return rf"\left.\begin{{cases}} {cases} \end{{cases}}\right\}}"

    def call(self, name: str, arguments: str) -> str:
        return rf"{_typeset(name)}\left({arguments}\right)"


def text(nodes: Sequence[Node], names: Sequence[str], labels: Mapping[int, str] | None = None) -> str:
    """With `labels` for their positions, the constants that vary are named and not written out."""
    writer = _Form(nodes, names, labels) if labels else _Text(nodes, names)
    definitions, result = writer.lines(text_breaks(nodes))
    return "".join(f"{name} = {value}; " for name, value in definitions) + result


def latex(nodes: Sequence[Node], names: Sequence[str], symbols: Sequence[str] = ()) -> str:
    """`symbols` are LaTeX for each column, in place of its name."""
    writer = _Latex(nodes, names)
    writer.symbols = symbols
    definitions, result = writer.lines(text_breaks(nodes))
    if not definitions:
        return result
    rows = [rf"& {name} = {value} \\" for name, value in definitions]
    return "\n".join([r"\begin{aligned}", *rows, f"& {result}", r"\end{aligned}"])
