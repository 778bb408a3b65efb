"""What a plot shows, as plain data. `plots` draws it with Matplotlib, and a report draws it in the browser."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

#: Okabe and Ito's colours, which colour-blind readers can tell apart, and then four of Tol's.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#999933", "#882255", "#777777")
INK, GREY = "#1a1a1a", "#8c8c8c"
#: The most letters of a label and of a level, and the most levels that an axis names.
LONGEST_LABEL, LONGEST_LEVEL, MOST_LEVELS = 40, 14, 20
_MARGIN = 0.05  # of an axis's range, at each end
_REACH = 0.5  # of the points' range: how far past them an axis follows a curve, which may have a pole
_LOG_RATIO = 100  # the least that a logarithmic axis spans
_CROWDED = 0.2  # of a linear axis: if half of the distinct values lie within it, a logarithmic one suits them better
_ROUNDING = 1e-12  # of the values: a smaller range is none
#: Up to so many points have this diameter and this opacity.
_DOTS = {150: (4.4, 0.85), 1500: (2.8, 0.6), np.inf: (1.9, 0.4)}
#: Beyond this a value is not drawn, since its distance from another could overflow.
LARGEST = 1e300

Kind = Literal["points", "marks", "crosses", "beyond", "line", "dashes", "band", "rules"]


class Axis(NamedTuple):
    label: str
    #: "symlog" is linear below `threshold`. "date" counts days from 1970.
    scale: Literal["linear", "log", "symlog", "date"] = "linear"
    threshold: float = 1.0
    #: Of a category: the labels at 0, 1 and so on.
    levels: tuple[str, ...] = ()
    limits: tuple[float, float] = (0.0, 1.0)

    @classmethod
    def suiting(cls, label: str, values: np.ndarray) -> Axis:
        """Logarithmic for values that spread over decades. A zero among them, as of a control's dose, keeps a place."""
        positive = np.unique(values[values > 0])
        if (values < 0).any() or not len(positive) or positive[-1] < _LOG_RATIO * positive[0]:
            return cls(label)
        if np.median(positive) > _CROWDED * positive[-1]:
            return cls(label)
        return cls(label, "symlog" if (values == 0).any() else "log", 10 ** np.floor(np.log10(positive[0])))

    @np.errstate(all="ignore")
    def forward(self, values: np.ndarray) -> np.ndarray:
        """Values as distances along the axis."""
        if self.scale == "symlog":
            sizes = np.abs(values) / self.threshold
            return np.sign(values) * np.where(sizes < 1, sizes, 1 + np.log10(sizes))
        return np.log10(np.maximum(values, 1 / LARGEST)) if self.scale == "log" else values

    @np.errstate(all="ignore")
    def inverse(self, distances: np.ndarray) -> np.ndarray:
        if self.scale == "symlog":
            sizes = np.abs(distances)
            return np.sign(distances) * self.threshold * np.where(sizes < 1, sizes, 10 ** (sizes - 1))
        return 10**distances if self.scale == "log" else distances

    def holding(self, points: Sequence[np.ndarray], curves: Sequence[np.ndarray] = ()) -> Axis:
        """With limits that hold all of the points, and the curves as far as they stay near those."""
        if self.levels:
            return self._replace(limits=(-0.5, len(self.levels) - 0.5))
        firm, loose = self._distances(points), self._distances(curves)
        if len(firm) and (reach := _REACH * np.ptp(firm)):
            loose = loose[(firm.min() - reach <= loose) & (loose <= firm.max() + reach)]
        both = np.concatenate([firm, loose])
        low, high = (both.min(), both.max()) if len(both) else (0.0, 0.0)
        margin = _MARGIN * (high - low if high - low > _ROUNDING * abs(high) else abs(high) or 1)
        low, high = self.inverse(np.array([low - margin, high + margin])).clip(-LARGEST, LARGEST).tolist()
        return self._replace(limits=(low, high))

    def _distances(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        values = np.concatenate([np.empty(0), *arrays])
        return self.forward(values[(np.abs(values) < LARGEST) & ((values > 0) | (self.scale != "log"))])


class Layer(NamedTuple):
    """Points, marks and crosses are dots of three kinds. "Beyond" are crosses past the axis, drawn at its end.

    Rules are upright lines at each x. A line breaks at NaN.
    """

    kind: Kind
    x: np.ndarray
    y: np.ndarray
    colour: str = INK
    #: In the legend, where layers of one label count once.
    label: str = ""
    #: The lower and upper edges of a band, or the ends of the dots' error bars.
    bounds: tuple[np.ndarray, ...] = ()


class Panel(NamedTuple):
    x: Axis
    y: Axis
    layers: tuple[Layer, ...]

    @classmethod
    def of(cls, x: Axis, y: Axis, layers: Sequence[Layer]) -> Panel:
        """With limits that suit the layers. Crosses do not stretch them far: those beyond are pinned."""
        dots = [layer for layer in layers if layer.kind in ("points", "marks")]
        curves = [values for layer in layers if layer.kind != "rules" for values in (layer.y, *layer.bounds)]
        x, y = x.holding([layer.x for layer in layers]), y.holding([layer.y for layer in dots], curves)
        ends = y.forward(np.array(y.limits))
        low, high = y.inverse(ends + np.array([1, -1]) * np.ptp(ends) * _MARGIN / 2)
        shown = []
        for layer in layers:
            if layer.kind == "crosses":
                far = (layer.y < low) | (layer.y > high)
                pinned = np.clip(layer.y[far], low, high)
                shown.append(Layer("beyond", layer.x[far], pinned, layer.colour, f"{layer.label}, off the scale"))
                layer = layer._replace(x=layer.x[~far], y=layer.y[~far])
            shown.append(layer)
        return cls(x, y, tuple(layer for layer in shown if len(layer.x)))

    def with_zero(self) -> Panel:
        """With a line along y = 0."""
        low, high = self.y.limits
        y = self.y._replace(limits=(min(low, -_MARGIN * high), max(high, -_MARGIN * low)))
        return Panel(self.x, y, (Layer("line", np.array(self.x.limits), np.zeros(2), GREY), *self.layers))

    @property
    def dot(self) -> tuple[float, float]:
        """The diameter of its points, in 72nds of an inch, and their opacity. Both fall as they crowd."""
        count = sum(len(layer.x) for layer in self.layers if layer.kind == "points")
        return next(dot for most, dot in _DOTS.items() if count <= most)


def legend(panels: Sequence[Panel]) -> dict[str, Layer]:
    """The first layer of each label: the data, then the curves, and then the bands."""
    found: dict[str, Layer] = {}
    for layer in (layer for panel in panels for layer in panel.layers if layer.label):
        found.setdefault(layer.label, layer)
    return dict(sorted(found.items(), key=lambda item: get_args(Kind).index(item[1].kind)))


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def short(text: str, letters: int) -> str:
    return text if len(text) <= letters else text[: letters - 1] + "…"
