"""Panels on Matplotlib's axes, and a page of them beneath an equation."""

from __future__ import annotations

import math
import os
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import panels, typeset
from .canvas import canvas, literal
from .panels import GREY, INK, LONGEST_LABEL, LONGEST_LEVEL, MOST_LEVELS, Axis, Layer, Panel, short
from .typeset import Equation

#: In inches. The width is that of a journal's page.
_WIDTH, _GAP = 7.0, 0.12
#: Of a panel, by the number of columns.
_HEIGHTS = {1: 3.3, 2: 2.1, 3: 1.9}
_TEXT, _SMALL_TEXT, _EQUATION, _SMALLEST_EQUATION = 9, 8, 12, 6  # points
_POINTS_AN_INCH = 72
_LETTERS_A_LINE = 110
_KEY_LETTERS = 7  # the room for a key in the legend, beside its label
_MOST_LINES = 8
_BAND_OPACITY = 0.22
_MARKERS = {"points": "o", "marks": "D", "crosses": "x", "beyond": "d"}


class _Line(NamedTuple):
    text: str
    font: Any
    #: In inches: in all, and below the baseline.
    height: float
    depth: float


def page(
    stacks: Sequence[Sequence[Panel]],
    heights: Sequence[float],
    equations: Sequence[Equation],
    remarks: Sequence[str],
    path: str | os.PathLike[str] | None,
    columns: int | None = None,
) -> Any:
    """A grid of stacks. The panels of a stack share their x axis, and have these relative heights."""
    columns = columns or min(len(stacks), 2 if len(stacks) == 4 else 3)
    rows, title = math.ceil(len(stacks) / columns), _title(equations)
    title_height = sum(line.height for line in title) + _GAP
    caption = textwrap.wrap(" ".join(map(literal, remarks)), _LETTERS_A_LINE)
    height = rows * (_HEIGHTS[columns] * sum(heights) + 0.5) + title_height + 0.15 * len(caption) + 0.3
    options = {"figsize": (_WIDTH, height), "height_ratios": [*heights] * rows}
    with canvas(path, rows * len(heights), columns, **options) as (figure, grid):
        places = grid.reshape(rows, len(heights), columns).swapaxes(1, 2).reshape(-1, len(heights))
        for stack, place in zip(stacks, places, strict=False):
            for panel, axes in zip(stack, place, strict=True):
                draw(axes, panel._replace(x=stack[0].x), ticks=12 // (columns + 1))
            for axes in place[:-1]:
                axes.sharex(place[-1])
                axes.set_xlabel("")
                axes.tick_params(labelbottom=False)
                axes.xaxis.get_offset_text().set_visible(False)
        for axes in places[len(stacks) :].flat:
            axes.remove()
        figure.align_ylabels()
        shown = [panel for stack in stacks for panel in stack]
        top = 1 - _GAP / 2 / height
        for line in title:
            top -= line.height / height
            figure.text(0.5, top + line.depth / height, line.text, ha="center", fontproperties=line.font)
        bottom = _footer(figure, _keys(shown), "\n".join(caption), height)
        figure.get_layout_engine().set(rect=(0, bottom, 1, top - bottom))
    return figure


def draw(axes: Any, panel: Panel, legend: bool = False, ticks: int = 6) -> None:
    for layer in panel.layers:
        _layer(axes, layer, *panel.dot)
    for letter, axis in (("x", panel.x), ("y", panel.y)):
        _axis(axes, letter, axis, ticks)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(which="both", labelsize=_SMALL_TEXT)
    if legend and (keys := _keys([panel])):
        axes.legend(keys.values(), keys, frameon=False, fontsize=_SMALL_TEXT)


def _layer(axes: Any, layer: Layer, diameter: float, opacity: float) -> None:
    kind, x, y, colour, _, bounds = layer
    if kind == "band":
        axes.fill_between(x, *bounds, color=colour, alpha=_BAND_OPACITY, linewidth=0, zorder=1)
    elif kind == "rules":
        axes.vlines(x, 0, 1, colour, "--", linewidth=0.8, transform=axes.get_xaxis_transform(), zorder=1)
    elif kind in _MARKERS:
        opacity = opacity if kind == "points" else 1
        if bounds:
            axes.vlines(x, *bounds, colour, linewidth=0.8, alpha=opacity)
        axes.plot(x, y, alpha=opacity, **_style(layer, diameter))
    else:
        axes.plot(x, y, **_style(layer, diameter))


def _style(layer: Layer, diameter: float) -> dict[str, Any]:
    if layer.kind == "points":
        return {"color": layer.colour, "linestyle": "", "marker": "o", "markersize": diameter, "markeredgewidth": 0}
    if layer.kind in _MARKERS:
        face = "white" if layer.kind == "beyond" else layer.colour
        edge = "white" if layer.kind == "marks" else layer.colour
        dot = {"markersize": 6 if layer.kind == "marks" else 4.5, "markerfacecolor": face, "markeredgecolor": edge}
        return {"linestyle": "", "marker": _MARKERS[layer.kind], "markeredgewidth": 0.8, **dot}
    is_thin = layer.kind != "line" or layer.colour == GREY
    return {"color": layer.colour, "linestyle": "-" if layer.kind == "line" else "--", "linewidth": 1.3 - is_thin / 3}


def _axis(axes: Any, letter: str, axis: Axis, ticks: int) -> None:
    from matplotlib import dates, ticker

    own = getattr(axes, f"{letter}axis")
    if axis.scale in ("log", "symlog"):
        # With this `linscale` the linear part is as long as a decade, as in `Axis.forward`.
        options = {"linthresh": axis.threshold, "linscale": 0.9} if axis.scale == "symlog" else {}
        getattr(axes, f"set_{letter}scale")(axis.scale, **options)
    elif axis.scale == "date":
        own.set_major_locator(locator := dates.AutoDateLocator(minticks=ticks // 2, maxticks=2 * ticks))
        own.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif axis.levels:
        labels = [literal(short(level, LONGEST_LEVEL)) for level in axis.levels[: MOST_LEVELS + 1]]
        labels = labels if len(labels) <= MOST_LEVELS else []
        is_crowded = max(map(len, labels), default=0) * len(labels) > 7 * ticks
        own.set_ticks(range(len(labels)), labels, **{"rotation": 45, "ha": "right"} if is_crowded else {})
    else:
        own.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3))
        axes.ticklabel_format(axis=letter, scilimits=(-3, 5), useMathText=True)
    own.get_offset_text().set_fontsize(_SMALL_TEXT)
    own.set_label_text(literal(short(axis.label, LONGEST_LABEL)), fontsize=_TEXT)
    axes.set(**{f"{letter}lim": axis.limits})


def _keys(shown: Sequence[Panel]) -> dict[str, Any]:
    """The legend's handles, by their labels."""
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    return {
        literal(short(label, LONGEST_LABEL)): Patch(color=GREY, alpha=_BAND_OPACITY, linewidth=0)
        if layer.kind == "band"
        else Line2D([], [], **_style(layer, 5))
        for label, layer in panels.legend(shown).items()
    }


def _footer(figure: Any, keys: dict[str, Any], caption: str, height: float) -> float:
    """Draw the legend, and the caption beneath it. Returns their share of the figure's height."""
    line = 1.5 * _SMALL_TEXT / _POINTS_AN_INCH / height
    bottom = line * len(caption.splitlines())
    if caption:
        figure.text(0.5, line / 3, caption, ha="center", va="bottom", fontsize=_SMALL_TEXT, color=INK, alpha=0.75)
    if keys:
        widths = [len(label) + _KEY_LETTERS for label in keys]
        columns = len(keys) if sum(widths) <= _LETTERS_A_LINE else _LETTERS_A_LINE // max(widths) or 1
        options = {"loc": "lower center", "bbox_to_anchor": (0.5, bottom), "frameon": False, "ncols": columns}
        figure.legend(keys.values(), keys, fontsize=_SMALL_TEXT, **options)
        bottom += line * (math.ceil(len(keys) / columns) + 0.8)
    return bottom


def _title(equations: Sequence[Equation]) -> list[_Line]:
    """The equations, typeset at a size at which they fit; or else as plain text."""
    room = (_WIDTH - 2 * _GAP) * _POINTS_AN_INCH
    widest = max((typeset.laid_out(piece).width for one in equations for piece in one.pieces), default=1)
    size = min(room / widest, _EQUATION)
    if size < _SMALLEST_EQUATION or not all(one.pieces for one in equations):
        options: dict[str, Any] = {"max_lines": _MOST_LINES, "placeholder": " …"}
        lines = [line for one in equations for line in textwrap.wrap(one.plain, _LETTERS_A_LINE, **options)]
        return [_Line(literal(line), typeset.font(_SMALL_TEXT), 1.5 * _GAP, _GAP / 2) for line in lines]
    found, inches = [], size / _POINTS_AN_INCH
    for line in (line for one in equations for line in typeset.lines(one.pieces, room / size)):
        _, heights, depths = np.array([typeset.laid_out(piece)[:3] for piece in line]).T * inches
        depth = depths.max() + _GAP / 2
        found.append(_Line(f"${''.join(line)}$", typeset.font(size), (heights - depths).max() + depth, depth))
    return found
