"""A formula against the user's rows, as panels. The figure and the report both show these."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .categories import CategoryName
from .checks import error_bars, row_values
from .dates import MIDNIGHT, UNITS, scale_of
from .display import probability
from .formula import Formula, graph, inputs
from .inference.outcome import Outcome
from .nodes import Constant
from .panels import COLOURS, GREY, INK, LARGEST, Axis, Layer, Panel, colour

if TYPE_CHECKING:
    from .result import Result

MAX_POINTS = 5000
MAX_EFFECTS = 8
_LEVEL = 0.95
_STEPS, _LEAST_STEPS = 1200, 60  # along all the curves of a view together, and along each
_FINER = 8  # times as many steps, at which a curve is tried for bends
_MOST_CURVES = 30
_BINS, _LEAST_IN_A_BIN = 12, 10  # of outcomes that are 0 or 1
_JITTER, _DODGE = 0.3, 0.6  # of the distance between two levels
_PEAK_FLANK = 0.5  # of its height: a peak falls below this on both sides
_PRECISE_SHARE = 0.95  # of the rows must be off by less than half their value, for a logarithmic y axis
_LOG_LOSS_RATIO = 10  # the least that the losses of a front span on a logarithmic axis
_ROW = "row"

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Sample:
    """As many of the user's rows as a picture can show, drawn at random."""

    columns: Columns
    y: np.ndarray
    sigma: np.ndarray | None
    #: The rows' places among all `total`.
    numbers: np.ndarray
    total: int
    target: str

    @classmethod
    def of(
        cls,
        result: Result,
        X: Any,
        y: Any,
        *,
        target: str | None = None,
        sigma: Any = None,
        groups: Any = None,
        wanted: Sequence[str] = (),
        size: int = MAX_POINTS,
    ) -> Sample:
        """It has the pick's columns; and those of the wanted ones, and of the rivals', that X has."""
        if X is None or y is None:
            raise ValueError("pass both X and y, or neither")
        names, target = result.formula.names, target or str(getattr(y, "name", None) or "y")
        if groups is not None or result.group in result.formula.variables:
            X = result._with_groups(X, groups, result.formula)
        columns, total = inputs.select(X, names, graph.columns(result.formula.nodes))
        if not total:
            raise ValueError("X has no rows to show")
        numbers = drawn_rows(total, size)
        others = [rival.formula for rival in result.rivals] + [result.noise_model.reference or result.formula]
        extra = {*wanted, result.group, *names[:1], *(name for formula in others for name in formula.variables)}
        shown = {}
        for column, name in enumerate(names):
            if name in columns or (name in extra and getattr(name, "levels", True)):
                try:
                    values = columns[name] if name in columns else inputs.select(X, names, [column])[0][name]
                    shown[name] = row_values(f"column {name!r}", values, total)[numbers].astype(float)
                except ValueError:
                    if name in columns:  # the pick needs it
                        raise
        bars = None if sigma is None else error_bars(sigma, total)[numbers].astype(float)
        observed = row_values("y", y, total)[numbers].astype(float)
        return cls(shown, observed, bars, numbers, total, target)

    def thinned(self, size: int) -> Sample:
        rows = drawn_rows(len(self.y), size)
        columns = {name: values[rows] for name, values in self.columns.items()}
        sigma = None if self.sigma is None else self.sigma[rows]
        return replace(self, columns=columns, y=self.y[rows], sigma=sigma, numbers=self.numbers[rows])


def drawn_rows(total: int, size: int) -> np.ndarray:
    """At most so many, at random and in order. They are the same each time."""
    return np.sort(np.random.default_rng(0).choice(total, min(total, size), replace=False))


class Pair(NamedTuple):
    """Two panels with one x axis."""

    fit: Panel
    residuals: Panel


class View:
    """One formula of a result. With one input it is a curve through the rows; with several, a curve for each."""

    def __init__(self, result: Result, sample: Sample, formula: Formula | None = None) -> None:
        self.result, self.sample, self.formula = result, sample, formula or result.formula
        self.is_logistic = result.loss_name == "logistic"
        self.predicted = self._values(self.formula, sample.columns)
        used = self.formula.variables or result.formula.variables[:1] or tuple(sample.columns)[:1]
        labelled = [name for name in used if isinstance(name, CategoryName)]
        group = [name for name in sample.columns if name == result.group and isinstance(name, CategoryName)]
        #: The category that gives the colours. If the formula has no other input, it is the x axis.
        self.group = next(iter(group + sorted(labelled, key=lambda name: len(name.levels))), None)
        self.inputs = [name for name in used if name != self.group] or list(used)

    @cached_property
    def shown_inputs(self) -> list[str]:
        """All, or the strongest."""
        if len(self.inputs) <= MAX_EFFECTS:
            return self.inputs
        return sorted(self.inputs, key=self._strength, reverse=True)[:MAX_EFFECTS]

    def pairs(self) -> list[Pair]:
        """Each input's effect; and with several, the agreement."""
        shown = self.shown_inputs
        fits = [self._effect(name) for name in shown]
        if not fits:  # a constant, and no column to draw it along
            return [self.agreement()]
        lows, highs = zip(*(fit.y.limits for fit in fits), strict=True)
        common = fits[0].y._replace(limits=(min(lows), max(highs)))  # so that the effects can be compared
        effects = [
            Pair(fit._replace(y=common), self._residuals(fit.x, self._scattered(name)))
            for name, fit in zip(shown, fits, strict=True)
        ]
        return effects if len(effects) == 1 else [*effects, self.agreement()]

    def remarks(self) -> Iterator[str]:
        """What a reader must know to read the panels."""
        sample, count = self.sample, len(self.inputs)
        if count > 1:
            level = " or commonest level" * any(isinstance(name, CategoryName) for name in self.inputs)
            yield f"Each curve holds the other inputs at their median{level}, and the data are adjusted to match."
        if count > MAX_EFFECTS:
            yield f"These are the {MAX_EFFECTS} strongest of {count} inputs."
        if self.is_logistic:
            yield "Each dot is the mean of neighbouring rows, with its standard error."
        if self.group and len(self.group.levels) > len(COLOURS) and self.inputs != [self.group]:
            yield f"The colours follow {str(self.group)!r}, and repeat after {len(COLOURS)} levels."
        if self.group and None not in self._curves and len(self._curves) < len(np.unique(self._places)):
            yield f"Of the {len(self.group.levels):,} groups, the {len(self._curves)} with most rows here have a curve."
        if lost := np.count_nonzero(~np.isfinite(self.predicted)):
            yield f"The formula has no value on {lost:,} of these rows."
        if len(sample.y) < sample.total:
            yield f"A random {len(sample.y):,} of the {sample.total:,} rows are shown."

    def agreement(self) -> Pair:
        """Observed against predicted, and the residuals against that too."""
        axis = self._y_axis._replace(label=f"predicted {self.sample.target}")
        ends = np.array(axis.holding([self.predicted, self.sample.y[~self._outliers]]).limits)
        dots = self._dots(self.predicted, self.sample.y, self.sample.sigma)
        fit = Panel.of(axis, self._y_axis._replace(label=f"observed {self.sample.target}"), dots)
        fit = fit._replace(layers=(*fit.layers, Layer("line", ends, ends, GREY)))
        return Pair(fit, self._residuals(fit.x, self.predicted))

    def residuals(self, name: str) -> Panel:
        """Against any column of the sample."""
        x = self._scattered(name)
        return self._residuals(self._x_axis(name).holding([x]), x)

    def _residuals(self, axis: Axis, x: np.ndarray) -> Panel:
        label = "residual" if self._noise is None else "residual / σ"
        errors = (self.sample.y - self.predicted) / (1 if self._noise is None else self._noise)
        return Panel.of(axis, Axis(label), self._dots(x, errors))._replace(x=axis).with_zero()

    def _effect(self, name: str) -> Panel:
        """The points are partial residuals: each row's own residual, about the curve that is drawn."""
        y, bars, axis = self.sample.y, self.sample.sigma, self._x_axis(name)
        if len(self.inputs) > 1:
            moved = self._values(self.formula, self._held(name))
            y = moved + (y - self.predicted) * self._growth(moved) / self._growth(self.predicted)
        curves = [layer for place in self._curves for layer in self._curve(name, axis, place)]
        bands = [layer for layer in curves if layer.kind == "band"]
        lines = [layer for layer in curves if layer.kind != "band"]
        return Panel.of(axis, self._y_axis, [*bands, *self._dots(self._scattered(name), y, bars), *lines])

    def _curve(self, name: str, axis: Axis, place: int | None) -> Iterator[Layer]:
        """Of the group at this place among the levels, over its own rows' range; or of all rows."""
        rows = slice(None) if place is None else self._places == place
        values = self.sample.columns[name][rows]
        grid = np.unique(values) if axis.levels else self._grid(name, axis, values, place)
        columns = self._section(name, grid, place)
        x, y, band = _along(name, grid), self._values(self.formula, columns), self._band(columns)
        tint = INK if self.group is None or place is None else colour(place)
        label = "formula" if place is None else ""
        what = "prediction" if self.sample.sigma is None else "confidence"
        if axis.levels:
            yield Layer("marks", x + self._offset(name, place), y, tint, "", band)
            return
        if band and len(self._curves) <= len(COLOURS):
            yield Layer("band", x, y, GREY if place is None else tint, f"{_LEVEL:.0%} {what} band", band)
        if len(self.inputs) == 1 and not self.is_logistic and (blocks := _blocks(self.formula, columns)):
            baseline, *peaks = blocks
            for number, peak in enumerate(peaks, 1):
                if place is None:
                    yield Layer("band", x, peak, colour(number), "", (baseline, peak))
                is_named = place is None and len(peaks) < len(COLOURS)
                yield Layer("dashes", x, peak, colour(number if place is None else place), f"peak {number}" * is_named)
            yield Layer("dashes", x, baseline, GREY, "baseline")
        yield Layer("line", x, y, tint, label)

    def _grid(self, name: str, axis: Axis, values: np.ndarray, place: int | None) -> np.ndarray:
        """Even steps over the values' range, and more of them where the curve bends."""
        steps = max(_STEPS // len(self._curves) // len(self.shown_inputs), _LEAST_STEPS)
        distances = axis.forward(values)
        fine = axis.inverse(np.linspace(distances.min(), distances.max(), steps * _FINER + 1))
        fine = fine.clip(values.min(), values.max())
        if steps == _STEPS:  # enough for a lone curve; and a report keeps equal steps once for all its formulas
            return fine[::_FINER]
        heights = self._y_axis.forward(self._values(self.formula, self._section(name, fine, place)))
        # A chord misses a curve by the curvature times the square of its step.
        bends = np.sqrt(np.abs(np.nan_to_num(np.diff(heights, 2)))).cumsum()
        extra = 1 + np.searchsorted(bends, np.linspace(0, bends[-1], steps // 2))
        return fine[np.union1d(np.arange(0, len(fine), _FINER), extra)]

    def _section(self, name: str, grid: np.ndarray, place: int | None) -> Columns:
        """Rows along one input, in the group at this place, with the other inputs at their typical values."""
        columns = {other: np.full(len(grid), value) for other, value in self._typical.items()} | {name: grid}
        if self.group is not None and place is not None:
            columns[self.group] = np.full(len(grid), self.group.keys[place])
        return columns

    def _band(self, columns: Columns) -> tuple[np.ndarray, ...]:
        """Where a new row would fall. Rows with error bars show their own noise, so then it is the curve's doubt."""
        if self.result.uncertainty is None or self.formula is not self.result.formula:
            return ()
        with warnings.catch_warnings(action="ignore"):
            return self.result.interval(columns, _LEVEL, None if self.sample.sigma is None else 0.0)

    def _dots(self, x: np.ndarray, y: np.ndarray, bars: np.ndarray | None = None) -> list[Layer]:
        """A layer for each colour."""
        named = self.group is not None and len(self.group.levels) <= len(COLOURS) and self.inputs != [self.group]
        shades, layers = self._places % len(COLOURS), []
        for place in np.unique(shades).tolist():
            label = f"{self.group} = {self.group.levels[place]}" if self.group and named else "data"
            rows = (shades == place) & ~self._outliers & np.isfinite(x) & np.isfinite(y)
            if self.is_logistic:
                layers.append(_binned(x[rows], y[rows])._replace(colour=colour(place), label=label))
            else:
                ends = () if bars is None else (y[rows] - bars[rows], y[rows] + bars[rows])
                layers.append(Layer("points", x[rows], y[rows], colour(place), label, ends))
        return [*layers, Layer("crosses", x[self._outliers], y[self._outliers], INK, "outlier")]

    def _scattered(self, name: str) -> np.ndarray:
        """The rows' places along an input. Those of one level are spread a little."""
        x = _along(name, self.sample.columns[name])
        if not isinstance(name, CategoryName):
            return x
        side_by_side = 1 if name == self.group else len(self._curves)
        width = 0 if self.is_logistic else _JITTER / side_by_side
        offsets = sum((self._places == place) * self._offset(name, place) for place in self._curves)
        return x + offsets + np.random.default_rng(0).uniform(-width / 2, width / 2, len(x))

    def _offset(self, name: str, place: int | None) -> float:
        """At a level of one category, the groups stand side by side."""
        if name == self.group or place is None:
            return 0.0
        return _DODGE * ((self._curves.index(place) + 0.5) / len(self._curves) - 0.5)

    def _strength(self, name: str) -> float:
        return float(np.std(np.nan_to_num(self._values(self.formula, self._held(name)), posinf=0, neginf=0)))

    def _held(self, name: str) -> Columns:
        """The rows, with every input at its typical value but this one and the group."""
        return {
            other: values if other in (name, self.group) else np.full(len(values), self._typical[other])
            for other, values in self.sample.columns.items()
        }

    def _values(self, formula: Formula, columns: Columns) -> np.ndarray:
        """In y's units: as a probability, where the formula gives the log-odds."""
        with warnings.catch_warnings(action="ignore"):
            values = formula(columns or {_ROW: self.sample.numbers})
        return np.where(np.abs(values) < LARGEST, probability(values) if self.is_logistic else values, np.nan)

    def _growth(self, predicted: np.ndarray) -> np.ndarray:
        """The size of the noise about these values, if it depends on them; and otherwise 1."""
        known = self.result.uncertainty
        if known is None or not (known.relative_noise or known.count_noise) or "rounding" in self.result.noise:
            return np.ones(len(predicted))
        variance = known.variance(predicted)
        return np.sqrt(np.where(variance > 0, variance, np.nan))

    def _x_axis(self, name: str) -> Axis:
        if isinstance(name, CategoryName):
            return Axis(name, levels=tuple(map(str, name.levels)))
        if (scale := scale_of(name)) is None:
            return Axis.suiting(name, self.sample.columns[name])
        return Axis(f"{name} ({scale})") if scale.origin == MIDNIGHT else Axis(name, "date")

    @cached_property
    def _y_axis(self) -> Axis:
        """Logarithmic only where the noise is as small as the small values."""
        sample = self.sample
        if self.is_logistic:
            return Axis(f"probability of {sample.target}")
        axis = Axis.suiting(sample.target, sample.y[~self._outliers])
        is_precise = np.abs(sample.y - self._picked) < np.abs(sample.y) / 2
        if axis.scale == "log" and np.mean(is_precise | self._outliers) > _PRECISE_SHARE:
            return axis
        return Axis(sample.target)

    @cached_property
    def _picked(self) -> np.ndarray:
        return self._values(self.result.formula, self.sample.columns)

    @cached_property
    def _noise(self) -> np.ndarray | None:
        """Each row's deviation, unless all have the same."""
        growth = self._growth(self._picked)
        return self.sample.sigma if self.sample.sigma is not None or (growth == 1).all() else growth

    @cached_property
    def _outliers(self) -> np.ndarray:
        """The rows that the fit's noise model gives no weight."""
        reference, columns = self.result.noise_model.reference, self.sample.columns
        if not (self.result.outliers and reference and columns and set(reference.variables) <= set(columns)):
            return np.zeros(len(self.sample.y), bool)
        with warnings.catch_warnings(action="ignore"):
            return self.result.weights(columns, self.sample.y) == 0

    @cached_property
    def _typical(self) -> dict[str, float]:
        found = {}
        for name, values in self.sample.columns.items():
            keys, counts = np.unique(values, return_counts=True)
            found[name] = float(keys[counts.argmax()] if isinstance(name, CategoryName) else np.median(values))
        return found

    @cached_property
    def _places(self) -> np.ndarray:
        """Of each row's group among the levels."""
        if self.group is None:
            return np.zeros(len(self.sample.y), int)
        return _along(self.group, self.sample.columns[self.group]).astype(int)

    @cached_property
    def _curves(self) -> Sequence[int | None]:
        """The groups that have a curve. None stands for all rows."""
        if self.group not in self.formula.variables or self.inputs == [self.group]:
            return [None]
        places, counts = np.unique(self._places, return_counts=True)
        return sorted(places[np.argsort(-counts, kind="stable")[:_MOST_CURVES]].tolist())


def front(result: Outcome, formula: Formula | None = None) -> Panel:
    """Loss against size, with the pick marked, or else this formula of the front."""
    sizes, losses = np.array([(entry.formula.size, entry.loss) for entry in result.front], float).T
    chosen = [[entry.formula for entry in result.front].index(formula or result.formula)]
    layers = [
        Layer("line", sizes.repeat(2)[1:], losses.repeat(2)[:-1], GREY),
        Layer("points", sizes, losses, colour(0)),
        Layer("marks", sizes[chosen], losses[chosen], colour(1), "pick" * (chosen == [result.pick])),
    ]
    is_wide = 0 < _LOG_LOSS_RATIO * losses[-1] < losses[0]
    return Panel.of(Axis("size"), Axis(f"{result.loss_name} loss", "log" if is_wide else "linear"), layers)


def _along(name: str, values: np.ndarray) -> np.ndarray:
    """A column's values as its axis counts them."""
    if isinstance(name, CategoryName):
        return np.searchsorted(name.keys, values).astype(float)
    if (scale := scale_of(name)) is None or scale.origin == MIDNIGHT:
        return values
    origin = (np.datetime64(scale.origin, "s") - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    return origin + values * UNITS[scale.unit][0] / UNITS["days"][0]


def _binned(x: np.ndarray, y: np.ndarray) -> Layer:
    """The means of equally full bins along x, with their standard errors. Equal values of x share a bin."""
    count, order = int(np.clip(len(x) // _LEAST_IN_A_BIN, 1, _BINS)), np.sort(x)
    keys = x if len(np.unique(x)) <= _BINS else np.searchsorted(order, x) * count // len(x)
    bins = [keys == key for key in np.unique(keys)]
    means = np.array([(x[rows].mean(), y[rows].mean(), y[rows].std() / rows.sum() ** 0.5) for rows in bins])
    centres, values, errors = means.reshape(-1, 3).T
    return Layer("points", centres, values, bounds=(values - errors, values + errors))


def _blocks(formula: Formula, columns: Columns) -> list[np.ndarray]:
    """Of a sum with peaks: its baseline, and each peak alone on that. Otherwise nothing."""

    def without(positions: set[int]) -> np.ndarray:
        nodes = [Constant(0.0) if position in positions else node for position, node in enumerate(formula.nodes)]
        with warnings.catch_warnings(action="ignore"):
            return Formula(nodes, formula.names)(columns)

    terms = graph.summands(formula.nodes)
    with warnings.catch_warnings(action="ignore"):
        peaks = [at for at in terms if _is_peak(Formula(formula.nodes[: at + 1], formula.names)(columns))]
    if len(peaks) < 2:
        return []
    return [without(set(peaks)), *(without(set(peaks) - {peak}) for peak in peaks)]


def _is_peak(values: np.ndarray) -> bool:
    """Whether they rise once and fall once, in whatever form the formula writes that."""
    sizes = np.abs(values)
    top, steps = int(sizes.argmax()), np.diff(sizes)
    is_single = (steps[:top] >= 0).all() and (steps[top:] <= 0).all()
    return bool(is_single and 0 < top < len(steps) and min(sizes[0], sizes[-1]) < _PEAK_FLANK * sizes[top])
