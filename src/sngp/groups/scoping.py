"""Which constants of a form vary, and with which category. The evidence decides, a constant at a time."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import numpy as np

from .. import categories
from .._program import Program
from ..formula import Formula, graph
from ..formula.derivatives import with_derivatives
from ..inference.arrow import level_products
from ..inference.evidence import Candidate
from ..inference.likelihood import Likelihood
from ..inference.model import ParametricModel
from ..inference.optimiser import minimise
from ..nodes import Apply, Constant, Node, Variable, Varying
from ..operators import OPERATORS

_STEPS, _TOLERANCE = 25, 1e-4
_TRIES = 2  # of the sites that promise most
_SPARE_ROWS = 3
_MOST_SITES = 12
_HOPELESS = 40.0  # a form that trails the best by this, and by what its last site costs, is not worked on further
_NEW_NODES = 4.0  # about the length of a factor or a term that the form lacked
_SCALED_COLUMNS = 3  # with more columns than these, none is given a factor of its own
_EXPLAINED = 1e-9  # of a derivative's square, which the others leave
_RESTARTS, _RESTART_SPREAD, _RESTART_GAIN = 24, 0.6, 0.5
_RESTART_ROWS = 20_000


class Site(NamedTuple):
    """A node of a form that a category acts on."""

    position: int
    #: "own" for a number that becomes one for each level; "mul" or "add" for a new factor or term.
    kind: str
    column: int


class Scoped(NamedTuple):
    """A plain form, with its shared constants at their best, and what varies in it."""

    nodes: Sequence[Node]
    sites: Mapping[Site, Varying]
    candidate: Candidate

    @property
    def rank(self) -> tuple[bool, float]:
        """An exact fit with rows to spare comes first. The likelihood may still allow for another model's misfit."""
        candidate = self.candidate
        has_rows = len(candidate.likelihood.rows.y) > len(candidate.formula.constants) + _SPARE_ROWS
        return not (candidate.is_exact and has_rows), candidate.length


@dataclass
class Scoper:
    likelihood: Likelihood
    #: The columns of the categories that constants may depend on.
    columns: Sequence[int]
    allows: Callable[[Formula], bool]
    deadline: float
    rng: np.random.Generator
    costs: Mapping[str, float] | None = None
    #: Whether a form may gain factors and terms, and lose its simple numbers. A template may not.
    widens: bool = True
    #: A template's, for the free constants by their positions.
    bounds: Mapping[int, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.categories = categories.places(self.likelihood.data.names)

    def improved(self, best: Scoped, bar: float = math.inf) -> Scoped:
        """With more sites as long as they shorten the description, and then without those that do not."""
        while len(best.sites) < _MOST_SITES and not best.candidate.is_exact and self._has_time:
            trials = (self.fitted(best.nodes, {**best.sites, site: node}) for site, node in self._promising(best))
            if (better := next((one for one in trials if self._beats(one, best)), None)) is None:
                break
            best = better
        most = max((len(node.values) for node in best.sites.values()), default=0) * math.log(self.likelihood.count)
        return self.pruned(best, list(best.sites)[:-1]) if best.candidate.length < bar + _HOPELESS + most else best

    def pruned(self, best: Scoped, sites: Sequence[Site]) -> Scoped:
        for site in sites:
            if self._has_time:
                trial = self.fitted(best.nodes, {other: node for other, node in best.sites.items() if other != site})
                best = trial if self._beats(trial, best) else best
        return best

    def everywhere(self, nodes: Sequence[Node], positions: Sequence[int], column: int) -> Scoped:
        """With these free constants varying. Each level is started anew, since it may lie far from the others."""
        sites = [Site(position, "own", column) for position in positions]
        return self.restarted(self.fitted(nodes, {site: self._start(nodes, site) for site in sites}))

    def with_offsets(self, nodes: Sequence[Node]) -> Scoped:
        """A regression, whose first node is its intercept, with an offset for each level of every category."""
        first, *others = self.columns
        sites = [Site(0, "own", first), *(Site(0, "add", column) for column in others)]
        return self.fitted(nodes, {site: self._start(nodes, site, anchored=site.kind == "add") for site in sites})

    def fitted(self, nodes: Sequence[Node], sites: Mapping[Site, Varying]) -> Scoped:
        built, moved, places = _built(nodes, sites)
        model, rows = self._model(built, moved), self.likelihood.rows
        optimum = minimise(
            model, lambda: [rows], self.likelihood.objective, model.constants, _STEPS, _TOLERANCE, self.deadline
        )
        return self._read(model.formula.with_constants(optimum.constants[0]), nodes, moved, places)

    @np.errstate(all="ignore")
    def restarted(self, best: Scoped) -> Scoped:
        """Given the shared constants, the levels are independent. So each takes the best of many starts."""
        columns, rows = {site.column for site in best.sites}, self.likelihood.rows.take(slice(_RESTART_ROWS))
        if len(columns) != 1 or not self._has_time or best.candidate.is_exact:
            return best
        built, moved, places = _built(best.nodes, best.sites)
        model = self._model(built, moved)
        if len(model.linear) == model.count:
            return best
        own, count = model.constants[0], len(self.categories[min(columns)].keys)
        blocks = np.array([model.offsets[which] + np.arange(count) for which in model.scopes]).T
        shared = np.setdiff1d(np.arange(model.count), blocks)
        model.bounds[:, shared] = own[shared]
        starts = np.tile(own, (_RESTARTS, 1))
        others = own[blocks[self.rng.integers(count, size=(_RESTARTS - 1, count))]]
        spreads = _RESTART_SPREAD * (np.arange(_RESTARTS - 1) % 3)[:, None, None]
        starts[1:, blocks] = others * np.exp(spreads * self.rng.normal(size=others.shape))
        starts = np.clip(starts, model.low, model.high)
        starts = minimise(model, lambda: [rows], self.likelihood.objective, starts, 0, from_afar=True).constants
        squares = ((model.values(rows.X, starts[:, None]) - rows.y) * rows.sqrt_weights) ** 2
        losses = np.array([np.bincount(model.levels(rows.X)[min(columns)], row, count) for row in squares])
        losses[0] *= _RESTART_GAIN
        if not (chosen := np.nan_to_num(losses, nan=np.inf).argmin(axis=0)).any():
            return best
        own[blocks] = starts[chosen[:, None], blocks]
        trial = self.fitted(*self._read(model.formula.with_constants(own), best.nodes, moved, places)[:2])
        return trial if trial.candidate.mean_loss < best.candidate.mean_loss else best

    def bounded(self, scoped: Scoped) -> ParametricModel:
        return self._model(*_built(scoped.nodes, scoped.sites)[:2])

    @property
    def _has_time(self) -> bool:
        return time.perf_counter() < self.deadline

    def _beats(self, trial: Scoped, best: Scoped) -> bool:
        new = trial.candidate
        return new.mean_loss < math.inf and trial.rank < best.rank and self.allows(new.formula)

    def _model(self, built: list[Node], moved: list[int]) -> ParametricModel:
        formula, bounds = Formula(built, self.likelihood.data.names), None
        if self.bounds:
            sizes = graph.parameters(built)
            bounds = np.hstack([np.tile(ends[:, None], len(sizes[moved[i]])) for i, ends in self.bounds.items()])
        return ParametricModel(formula, bounds=bounds)

    def _read(self, formula: Formula, nodes: Sequence[Node], moved: list[int], places: dict[Site, int]) -> Scoped:
        """The inverse of `_built`. A level without rows takes the others' median."""
        built, X, sites = list(formula.nodes), self.likelihood.rows.X, {}
        for site, place in places.items():
            assert isinstance(node := built[place], Varying)
            if not (seen := np.isin(node.keys, X[:, node.column])).all() and not node.anchored:
                node = node._replace(values=tuple(np.where(seen, node.values, np.median(np.array(node.values)[seen]))))
            built[place] = sites[site] = node
        plain = list(nodes)
        for position, node in enumerate(nodes):
            if isinstance(node, Constant) and node.free:
                now = built[moved[position]]
                plain[position] = Constant(median(now.values), True) if isinstance(now, Varying) else now
        return Scoped(plain, sites, Candidate(Formula(built, formula.names), self.likelihood, costs=self.costs))

    def _start(self, nodes: Sequence[Node], site: Site, anchored: bool = False) -> Varying:
        node, keys = nodes[site.position], self.categories[site.column].keys
        value = node.value if site.kind == "own" and isinstance(node, Constant) else float(site.kind == "mul")
        return Varying(site.column, keys, (value,) * len(keys), anchored)

    def _places(self, best: Scoped) -> Iterator[tuple[int, str]]:
        nodes, taken = best.nodes, {site.position for site in best.sites if site.kind == "own"}
        exponents = {node.operands[1] for node in nodes if isinstance(node, Apply) and node.operator.name == "powi"}
        for position, node in enumerate(nodes):
            if position in taken and self.widens and len(self.columns) > 1:
                yield from ((position, kind) for kind in ("add", "mul"))
            elif isinstance(node, Constant) and position not in taken | exponents and (node.free or self.widens):
                yield position, "own"
        if self.widens and len(nodes) > 1:
            inputs = [position for position, node in enumerate(nodes) if isinstance(node, Variable)]
            scaled = {len(nodes) - 1, *graph.summands(nodes), *inputs * (len(inputs) <= _SCALED_COLUMNS)}
            yield from ((position, "mul") for position in sorted(scaled) if not _has_coefficient(nodes, position))
            yield len(nodes) - 1, "add"

    @np.errstate(all="ignore")
    def _promising(self, best: Scoped) -> list[tuple[Site, Varying]]:
        """By a score test: what a site would gain if the constants that already vary with its category followed it."""
        likelihood, places = self.likelihood, list(self._places(best))
        if not places:
            return []
        rows, (built, moved, varying) = likelihood.rows, _built(best.nodes, best.sites)
        wanted = [moved[position] for position, _ in places] + list(parameters := graph.parameters(built))
        nodes, slopes = with_derivatives(built, wanted)
        predicted, *outputs = Program(nodes, [len(built) - 1, *slopes, *wanted])(rows.X)
        _, residuals, weights = likelihood.objective.rows(predicted, rows.y, rows.sqrt_weights)
        table = np.array(outputs[: len(wanted)]) * weights
        scaled = [which for which, (_, kind) in enumerate(places) if kind == "mul"]
        values = np.array(outputs[len(wanted) :])
        table[scaled] *= values[scaled]
        table = np.nan_to_num(table / np.linalg.norm(table, axis=1, keepdims=True), posinf=0, neginf=0)
        trials, present = table[: len(places)], table[len(places) :]
        squares, used, found = float(residuals @ residuals), len(best.candidate.formula.constants), []
        for column in self.columns:
            keys = self.categories[column].keys
            own = [
                i for i, at in enumerate(parameters) if any(varying[s] == at and s.column == column for s in varying)
            ]
            gains, freedom = _gains(
                np.searchsorted(keys[:-1], rows.X[:, column]), len(keys), trials, present[own], residuals
            )
            noise = likelihood.data.loss.dispersion or (squares - gains) / np.maximum(
                len(residuals) - used - freedom, 1
            )
            ratios = np.maximum(gains / freedom / np.maximum(noise, _EXPLAINED * squares), 1)
            worth = np.nan_to_num(freedom * (ratios - 1 - np.log(ratios)))
            for which, (position, kind) in enumerate(places):
                is_new = kind != "own" or moved[position] not in parameters
                if worth[which] > _NEW_NODES * is_new and Site(position, kind, column) not in best.sites:
                    found.append((-worth[which] * (1 - is_new / 20), which, column, is_new))
        # A new constant that the others can stand for, by a shift or by a factor, keeps its first value.
        others = np.concatenate(
            [present, np.nan_to_num(present * values[len(places) :] / abs(values[len(places) :]).max(1)[:, None])]
        )
        tried: list[tuple[int, int]] = []
        chosen = []
        for _, which, column, is_new in sorted(found):
            if any(at == column and abs(trials[which] @ trials[other]) > 1 - _EXPLAINED for other, at in tried):
                continue
            left = trials[which] - np.linalg.lstsq(others.T, trials[which])[0] @ others
            site = Site(*places[which], column)
            chosen.append((site, self._start(best.nodes, site, anchored=is_new and left @ left < _EXPLAINED)))
            tried.append((which, column))
            if len(tried) == _TRIES + len(self.columns) - 1:
                break
        return chosen


def _has_coefficient(nodes: Sequence[Node], position: int) -> bool:
    """Whether the node is a number or a product with one. That number can vary, so it needs no further factor."""
    node = nodes[position]
    factors = node.operands if isinstance(node, Apply) and node.operator.name == "mul" else (position,)
    return any(isinstance(nodes[factor], Constant) for factor in factors)


def _gains(
    levels: np.ndarray, count: int, trials: np.ndarray, own: np.ndarray, residuals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each trial, the fall in the sum of squares if it has a coefficient for each level; and how many that adds."""
    table = np.concatenate([own, trials])
    before = np.array([np.bincount(levels, row**2, count) for row in table])
    for done in range(len(own)):  # Gram-Schmidt, within each level
        products = level_products(levels, count, table[done : done + 1], table[done:])[:, 0].T
        shares = np.where(products[0] > _EXPLAINED * before[done], products[1:] / products[0], 0)
        table[done + 1 :] -= shares[:, levels] * table[done]
    trials = table[len(own) :]
    lengths = np.array([np.bincount(levels, row**2, count) for row in trials])
    along, counts = (
        level_products(levels, count, residuals[None], trials)[:, 0].T,
        lengths > _EXPLAINED * before[len(own) :],
    )
    return np.where(counts, along**2 / lengths, 0).sum(axis=1), np.maximum(counts.sum(axis=1) - 1, 1)


def _built(nodes: Sequence[Node], sites: Mapping[Site, Varying]) -> tuple[list[Node], list[int], dict[Site, int]]:
    """The form with its sites; where each of its nodes now stands; and where each site's constant does."""
    built: list[Node] = []
    moved: list[int] = []
    results: list[int] = []  # of each node, after its factors and terms
    places: dict[Site, int] = {}
    for position, node in enumerate(nodes):
        if isinstance(node, Apply):
            node = Apply(node.operator, tuple([results[operand] for operand in node.operands]))
        moved.append(len(built))
        built.append(node)
        for site in sorted((site for site in sites if site.position == position), reverse=True):  # own, mul, add
            if site.kind == "own":
                built[-1], places[site] = sites[site], len(built) - 1
            else:
                last = len(built) - 1
                operands = (last + 1, last) if site.kind == "mul" else (last, last + 1)
                built += [sites[site], Apply(OPERATORS[site.kind], operands)]
                places[site] = last + 1
        results.append(len(built) - 1)
    return built, moved, places
