"""Equations for Matplotlib's mathtext, which typesets without TeX. The figure and the report both use them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from . import display
from .formula import Formula, levels, text
from .inference.outcome import Outcome
from .nodes import Variable

FONTS = "stix"
#: The size of type at which pieces are laid out.
SIZE = 100
_LONGEST = 2500  # characters of LaTeX. No page has room for more
_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.| [-+] |\^\{|.", re.DOTALL)
_OPENING, _CLOSING = ("{", "^{", r"\left"), ("}", r"\right")


class Setting(NamedTuple):
    """A piece of mathtext, laid out."""

    #: In units of the size of type. The height includes the depth below the baseline.
    width: float
    height: float
    depth: float
    #: Each letter's name, x, y and scale, for type of size `SIZE`.
    glyphs: Sequence[tuple[str, float, float, float]]
    #: Matplotlib's vertices and codes: of each letter by its name, and of the fractions' bars.
    outlines: Mapping[str, Any]
    rules: Sequence[Any]


class Equation(NamedTuple):
    plain: str
    #: In mathtext, cut where a line may break. There are none if it cannot be typeset.
    pieces: tuple[str, ...]

    @classmethod
    def of(cls, plain: str, latex: str) -> Equation:
        if len(latex) > _LONGEST or r"\begin{" in latex:
            return cls(plain, ())
        try:
            return cls(plain, tuple(piece for piece in _pieces(latex) if laid_out(piece)))
        except (ValueError, RecursionError):
            return cls(plain, ())


def equation(result: Outcome, target: str, formula: Formula | None = None) -> Equation:
    """Of the pick, or of another of the result's formulas. A constant that varies is named, as in the text."""
    formula = formula or result.formula
    constants = result.constants if formula is result.formula else ()
    left = symbol(target)
    if result.loss_name == "logistic":
        left, target = rf"\text{{log-odds of }}{left}", f"log-odds of {target}"
    return named(target, left, formula, display.varying_names(formula, constants))


def named(plain: str, left: str, formula: Formula, labels: dict[int, str]) -> Equation:
    """From the left side as text and as mathtext, and the names of the constants that vary, by their positions."""
    nodes, used = list(formula.nodes), set(formula.variables)
    symbols = [symbol(name) if name in used else "" for name in formula.names]
    for position, node in levels.varying(nodes).items():
        nodes[position] = Variable(len(symbols))
        symbols.append(f"{{{symbol(labels[position])}[{symbols[node.column]}]}}")
    right = text.text(formula.nodes, formula.names, labels)
    return Equation.of(f"{plain} = {right}", f"{left} = {text.latex(nodes, formula.names, symbols)}")


def symbol(name: str) -> str:
    """A letter as in the LaTeX export, and any other name as upright text."""
    if re.fullmatch("[A-Za-z]+[0-9]*", name):
        return Formula([Variable(0)], [name]).latex()
    return r"{\text{" + re.sub(r"[\\{}$]", r"\\\g<0>", display.printable(name)) + "}}"


def font(size: float) -> Any:
    from matplotlib.font_manager import FontProperties

    return FontProperties(size=size, math_fontfamily=FONTS)


@lru_cache(maxsize=1024)
def laid_out(piece: str) -> Setting:
    """Raises ValueError if mathtext cannot set the piece, or lacks one of its letters."""
    from matplotlib.font_manager import findfont, get_font
    from matplotlib.textpath import text_to_path

    letters = get_font(findfont("STIXGeneral"))
    if not all(letters.get_char_index(ord(letter)) for letter in piece):
        raise ValueError("the font lacks a letter")
    width, height, depth = text_to_path.get_text_width_height_descent(f"${piece}$", font(SIZE), ismath=True)
    glyphs: Any = text_to_path.get_glyphs_mathtext(font(SIZE), f"${piece}$")
    return Setting(width / SIZE, height / SIZE, depth / SIZE, *glyphs)


def lines(pieces: Sequence[str], room: float) -> list[list[str]]:
    """The pieces in lines of at most this width, in units of the font's size, unless one alone is wider."""
    found: list[list[str]] = [[]]
    for piece in pieces:
        if found[-1] and sum(laid_out(one).width for one in (*found[-1], piece)) > room:
            found.append([])
        found[-1].append(piece)
    return found


def _pieces(latex: str) -> Iterator[str]:
    """Cut before each outermost sign. Fractions keep their full size, but for those in exponents."""
    piece, opened = "", list[str]()
    for token in _TOKEN.findall(latex):
        if token in _OPENING:
            opened.append(token)
        elif token in _CLOSING and opened:
            opened.pop()
        elif token in (" + ", " - ") and not opened:
            yield piece
            piece = "{}"  # so that the sign is spaced as one between two terms
        piece += r"\dfrac" if token == r"\frac" and "^{" not in opened else token
    yield piece
