"""What a fit returns."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from . import display, frames, records, storage
from .categories import CategoryName
from .checks import error_bars, positive_number, row_values, whole_number
from .formula import Formula, graph, inputs, levels
from .inference.dataset import Dataset
from .inference.digits import Rounded, rounded
from .inference.losses import LOSSES
from .inference.outcome import Outcome
from .inference.transfer import for_new_level
from .inference.uncertainty import Alternative


@dataclass(frozen=True, repr=False)
class Result(Outcome):
    """A front of formulas from short to accurate, the pick among them, and how the search went.

    Attributes
    ----------
    front : tuple of Entry
        By rising size and strictly falling loss.
    pick : int
        The place of the pick in the front. `formula` and `loss` are the pick's.
    algorithm : str
    stop_reason : str
        "exact", "settled", "budget", "max_time", "target", "callback", "interrupted" or "converged"; "running" in a
        checkpoint.
    loss_name : str
        The loss that the front lists. "weighted" is the mean squared error under `weights`.
    r2 : float
        The pick's R² on the fitted rows.
    rows : int
        The rows fitted: those with a weight above zero.
    evaluations : int
        The work done, as `max_evals` counts it. For the paper's algorithms: nodes evaluated.
    seconds : float
    history : tuple of (int, float)
        The work so far and the lowest loss, at each improvement. For the paper's algorithms: fitness evaluations and
        fitness.
    paper_size : int
        The pick's size as the paper counts it: tree nodes for tree GP, otherwise distinct nodes.
    uncertainty : Uncertainty or None
        None for the paper's algorithms, the logistic loss, and where no rows are left to judge by.
    chi2 : float or None
        The pick's Σ((y - predicted)/sigma)², if `sigma` was given.
    constants : tuple of NamedConstant
        The pick's free constants in the formula's order, and then its fixed numbers that carry units.
    notes : tuple of str
        What you should know, such as that a guess was left out.
    rivals : tuple of Rival
        The distinct formulas that the data cannot rule out. The pick is the first.
    next_measurement : tuple of (str, float)
        The inputs at which a new measurement would best tell the rivals apart; empty if the pick has none.
    noise : tuple of str
        What was found of it: "rounding", "constant" or "proportional"; and any of "heavy tails", "correlated" and
        "outliers". Empty if a loss, weights or `sigma` were given.
    outliers : tuple of int
        The rows that lie far from the others' law, counting from 0.
    holdout : Holdout or None
        The pick's error on the rows that `holdout` kept back.
    noise_model : Noise
        What `weights` computes with.
    task : Task or None
        In a checkpoint: what a search that goes on from it must keep to.
    group : str or None
        The name under which the groups are a category of the formulas.
    parts : tuple of Part
        What was found for each unknown function of a template.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> result = sngp.fit(x, 3 * x**2, names=["x"], random_state=0)
    >>> result.formula, result.stop_reason
    (<Formula 3*x**2>, 'exact')
    >>> result.predict([2.0]).tolist()
    [12.0]
    """

    def formula_at(self, index: int | None = None) -> Formula:
        """A formula of the front.

        Parameters
        ----------
        index : int, optional
            Its place. By default it is the pick.
        """
        count = len(self.front)
        return self.front[self.pick if index is None else whole_number("index", index, -count, count - 1)].formula

    def predict(self, X: Any, index: int | None = None, *, groups: Any = None) -> np.ndarray:
        """A formula's value for each row.

        Parameters
        ----------
        X : array, list of rows, data frame or dict of columns
        index : int, optional
            The formula's place in the front. By default it is the pick.
        groups : array or label, optional
            Each row's group, unless X has that column. A label that the fit has not seen is refused.
        """
        return self.formula_at(index)(self._with_groups(X, groups, self.formula_at(index)))

    def formula_for(self, label: Any) -> Formula:
        """The pick with one group's constants, as a formula of the other columns.

        Parameters
        ----------
        label : str or number
            A group; or without groups, a level of the only category.
        """
        column, name = self._groups()
        key = name.coded(np.array([label], object))[0]
        if math.isnan(key):
            raise ValueError(f"{label!r} is no label of a group")
        return _without(
            Formula(levels.at(self.formula.nodes, {column: name.keys.index(key)}), self.formula.names), column
        )

    def refit(self, X: Any, y: Any, sigma: Any = None) -> Formula:
        """The pick for a new group. The constants that vary by group are fitted to its rows, and the others stay.

        Parameters
        ----------
        X : array, list of rows, data frame or dict of columns
            The new group's rows, without the column of the groups. They may be few.
        y : array
        sigma : float or array, optional
            Their error bars.
        """
        (column, name), names = self._groups(), self.formula.names
        X = inputs.with_groups(X, names, name, name.levels[0])
        table = np.concatenate(
            [np.pad(block, [(0, 0), (0, len(names) - block.shape[1])]) for _, block in _tables(X, [self.formula])]
        )
        loss = self.loss_name if self.loss_name in LOSSES else None
        data = Dataset(table, y, sigma=sigma, loss=loss)
        rows = data.take(slice(None))
        if self.noise_model.weighs and sigma is None:
            rows = rows.weighted(self.noise_model.growth(rows.y, rows.y) ** -2.0)
        return _without(for_new_level(self.formula, column, rows, data.loss.compiled()), column)

    def _groups(self) -> tuple[int, CategoryName]:
        names = self.formula.names
        found = [self.group] if self.group else list(self.formula.categories)
        if len(found) != 1:
            raise ValueError("this result has no groups; give them to the fit as groups=")
        name = names[column := names.index(found[0])]
        assert isinstance(name, CategoryName)
        return column, name

    def _with_groups(self, X: Any, groups: Any, formula: Formula) -> Any:
        names = formula.names
        if groups is None and self.group is not None and not _has_column(X, names, self.group):
            if self.group in formula.variables:
                raise ValueError(f"the constants vary by {self.group!r}: give each row's label as groups=")
            groups = formula.categories[self.group][0]
        return inputs.with_groups(X, names, self.group, groups)

    def interval(
        self, X: Any, level: float = 0.95, sigma: Any = None, *, groups: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Bounds that hold a new observation at each row. They allow for the noise, the constants and the rivals.

        Parameters
        ----------
        X : array, list of rows, data frame or dict of columns
            Rivals that use a column which it lacks are left out.
        level : float, default 0.95
            The probability.
        sigma : float or array, optional
            The new rows' own error bars. Without it they are taken to be as noisy as the training rows.
        groups : array or label, optional
            As for `predict`.

        Returns
        -------
        lower, upper : array
        """
        if self.uncertainty is None:
            raise ValueError(
                "this result has no uncertainty: that takes the default search, more rows than constants, "
                "and another loss than the logistic"
            )
        if positive_number("level", level) >= 1:
            raise ValueError(f"level must lie between 0 and 1, not {level!r}")
        X = self._with_groups(X, groups, self.formula)
        known, predicted = self.uncertainty, self.formula(X)
        forms = [Alternative(self.formula, 1.0, known.covariance_root)]
        forms += [form for form in known.alternatives if _has_columns(X, form.formula)]
        bars = None if sigma is None else _error_bars(sigma, len(predicted))
        half = np.empty(len(predicted))
        for span, table in _tables(X, [form.formula for form in forms]):
            half[span] = known.half_width(forms, table, level, None if bars is None else bars[span])
        return predicted - half, predicted + half

    def rounded(self, digits: int | None = None) -> Rounded:
        """The pick with short numbers. As each constant is rounded, the others are refitted to make up for it.

        Shapes that the fit was given are not checked again.

        Parameters
        ----------
        digits : int, optional
            The significant digits of each constant. By default each ends where two digits of its standard error do.

        Returns
        -------
        Rounded
            A new formula, and the error to expect of it.
        """
        digits = None if digits is None else whole_number("digits", digits, 1)
        if self.uncertainty is not None:
            return rounded(self.formula, self.uncertainty, digits)
        if digits is None:
            raise ValueError("this result has no standard errors to round by; give digits")
        return Rounded(self.formula.rounded(digits), math.nan)

    def weights(self, X: Any, y: Any, *, groups: Any = None) -> np.ndarray:
        """What each row counts for under the noise that was found: all 1 unless `loss_name` is "weighted".

        That loss is ``np.average((result.predict(X) - y)**2, weights=result.weights(X, y))``.

        Parameters
        ----------
        X : array, list of rows, data frame or dict of columns
        y : array
        groups : array or label, optional
            As for `predict`.
        """
        reference = self.noise_model.reference or self.formula
        X = self._with_groups(X, groups, reference)
        y = row_values("y", y, len(reference(X))).astype(float)
        return np.concatenate([self.noise_model.weights(table, y[span]) for span, table in _tables(X, [reference])])

    def to_frame(self) -> Any:
        """The front as a pandas frame, with PySR's columns complexity, loss, score and equation, and with pick."""
        import pandas

        rows = [
            (formula.size, loss, score, str(formula), index == self.pick)
            for index, ((formula, loss), score) in enumerate(zip(self.front, self.scores, strict=True))
        ]
        return pandas.DataFrame(rows, columns=["complexity", "loss", "score", "equation", "pick"])

    def plot(
        self,
        X: Any = None,
        y: Any = None,
        *,
        path: str | os.PathLike[str] | None = None,
        target: str | None = None,
        sigma: Any = None,
        groups: Any = None,
        tree: bool = False,
    ) -> Any:
        """A Matplotlib figure of the equation, the rows, the curve with its band, and the residuals.

        With several inputs it shows the effect of each. Without rows it shows the equation and the front.

        Parameters
        ----------
        X, y : optional
            The rows, as `fit` takes them.
        path : path, optional
            The figure is saved to this file, and not shown.
        target : str, optional
            y's name in the equation and on the axes.
        sigma : float or array, optional
            The rows' error bars.
        groups : array or label, optional
            As for `predict`.
        tree : bool, default False
            Draw the front and the pick's nodes instead.
        """
        from . import plots, views

        if tree:
            return plots.tree(self, path)
        if X is None and y is None:
            return plots.figure(self, None, target or "y", path)
        sample = views.Sample.of(self, X, y, target=target, sigma=sigma, groups=groups)
        return plots.figure(self, sample, sample.target, path)

    def report(
        self,
        path: str | os.PathLike[str],
        X: Any = None,
        y: Any = None,
        *,
        target: str | None = None,
        sigma: Any = None,
        groups: Any = None,
        command: str | None = None,
        left_out: Sequence[str] | None = None,
    ) -> None:
        """Write one HTML file that shows the result and works offline. It holds up to 5,000 of the rows.

        Parameters
        ----------
        path : path
        X, y : optional
            The rows, as `fit` takes them. A result keeps none, so without these the report has no plots of them.
        target, sigma, groups : optional
            As for `plot`.
        command : str, optional
            The command or the code that repeats the work, for the reader to copy.
        left_out : list of str, optional
            What was left out of the table, such as the `notes` of `sngp.read_table`.
        """
        from .report import fit, page
        from .views import Sample

        sample = None
        if X is not None or y is not None:
            sample = Sample.of(self, X, y, target=target, sigma=sigma, groups=groups, wanted=fit.columns(self))
        name = sample.target if sample else target or "y"
        page.write(path, lambda points: fit.content(self, sample and sample.thinned(points), name), command, left_out)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON values. It holds no training rows."""
        return records.encode(self) | {key: value for key, value in self.formula.to_dict().items() if key != "nodes"}

    @classmethod
    def from_dict(cls, payload: object) -> Result:
        """The inverse of `to_dict`.

        Parameters
        ----------
        payload : dict
            What `to_dict` gave, in this version or an earlier one. Anything else raises ValueError.
        """
        try:
            if not isinstance(payload, dict):
                raise ValueError("it needs names and a front")
            result = records.decode(cls, _migrated(payload), "the payload", payload)
            _check_consistent(result)
        except ValueError as error:
            raise ValueError(f"the saved result is damaged: {error}") from None
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result to a JSON file, atomically.

        Parameters
        ----------
        path : path
        """
        storage.write(path, "result", self.to_dict())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Result:
        """Read a saved result or a checkpoint.

        Parameters
        ----------
        path : path
        """
        return storage.load(path, {"result": cls.from_dict})

    def __str__(self) -> str:
        return display.text(self)

    def __repr__(self) -> str:
        return f"<Result {self.formula}; {display.quality(self)}, stopped by {self.stop_reason}>"

    def _repr_latex_(self) -> str:
        return display.latex(self)


def _error_bars(sigma: Any, rows: int) -> np.ndarray:
    bars = error_bars(sigma, rows)
    if (bars < 0).any():
        raise ValueError(f"sigma is negative in row {bars.argmin()}")
    return bars.astype(float)  # a narrow type could overflow when squared


def _without(formula: Formula, column: int) -> Formula:
    """Over the other columns."""
    others = [other for other in range(len(formula.names)) if other != column]
    return Formula(graph.narrowed(formula.nodes, others), [formula.names[other] for other in others])


def _has_column(X: Any, names: tuple[str, ...], name: str) -> bool:
    table = frames.labelled(X)
    return name in map(str, table.labels) if table else np.shape(X)[1:] == (len(names),)


def _has_columns(X: Any, formula: Formula) -> bool:
    try:
        inputs.select(X, formula.names, graph.columns(formula.nodes))
    except ValueError:
        return False
    return True


def _tables(X: Any, formulas: list[Formula]) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of rows, in which the columns that these formulas use are at their places."""
    used = sorted({column for formula in formulas for column in graph.columns(formula.nodes)})
    for span, block in inputs.blocks(*inputs.select(X, formulas[0].names, used)):
        table = np.zeros((len(block), max(used, default=0) + 1), order="F")
        table[:, used] = block
        yield span, table


def _migrated(payload: dict[str, Any]) -> dict[str, Any]:
    """A payload of format 1 as one of format 2, whose entries are pairs and whose pick is its own first rival."""
    match payload:
        case {"front": [{"nodes": _}, *_] as front, "pick": pick} if all(isinstance(entry, dict) for entry in front):
            pairs = [[entry.get("nodes"), entry.get("loss")] for entry in front]
            rivals = [
                {"formula": nodes, "loss": loss, "weight": 1} for i, (nodes, loss) in enumerate(pairs) if i == pick
            ]
            return payload | {"front": pairs, "rivals": rivals}
    return payload


def _lists_each_level(result: Result) -> bool:
    """Whether the named constants are the pick's, with one name for all the levels of each that varies."""
    formula, named = result.formula, [one for one in result.constants if one.name]
    by_level = [one for one in result.constants if one.category is not None]
    if not formula.varies:
        return not by_level
    runs = [(name, [one.category for one in same]) for name, same in groupby(by_level, lambda one: one.name)]
    expected = [[formula.names[node.column]] * len(node.values) for node in levels.varying(formula.nodes).values()]
    return (
        [one.value for one in named] == list(formula.constants)
        and [categories for _, categories in runs] == expected
        and len(dict(runs)) == len(runs)
    )


def _check_consistent(result: Result) -> None:
    if result.pick >= len(result.front):
        raise ValueError("its pick is not in its front")
    if not all(a.formula.size < b.formula.size and a.loss >= b.loss for a, b in pairwise(result.front)):
        raise ValueError("its front is out of order")
    labels = [text or "" for constant in result.constants for text in (constant.name, constant.unit)]
    labels += [text for part in result.parts for text in (part.name, part.text)]
    labels += [figure.name for constant in result.constants for figure in constant.derived]
    if not "".join(
        [result.algorithm, result.stop_reason, result.loss_name, *labels, *result.notes, *result.noise]
    ).isprintable():
        raise ValueError("it has control characters in a name")
    if result.group not in (None, *result.formula.categories) or not _lists_each_level(result):
        raise ValueError("its groups or its constants do not belong to its pick")
    if (known := result.uncertainty) is not None:
        forms = [Alternative(result.formula, 1.0, known.covariance_root), *known.alternatives]
        square = all(
            {
                len(form.formula.constants if form.formula.varies else form.covariance_root),
                *map(len, form.covariance_root),
            }
            == {len(form.formula.constants)}
            for form in forms
        )
        if (
            not square
            or len(known.standard_errors) != len(result.formula.constants)
            or known.degrees_of_freedom < 1
            or known.noise < 0
        ):
            raise ValueError("its uncertainty does not belong to its pick")
    reference, rounding = result.noise_model.reference, result.noise_model.rounding
    if rounding is not None and (reference is None or len(rounding.inputs) != len(reference.variables)):
        raise ValueError("its noise model does not belong to a formula")
