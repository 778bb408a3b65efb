"""The options of a fit, checked before any work is done."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from . import categories
from .checks import Names, one_of, positive_number, refuse_lossy, seed_words, whole_number
from .coding import coded, numbered_labels
from .constraints.structure import banned, column_bans
from .formula import inputs
from .formula.parser import unknown_parts
from .inference.conclusion import Checks
from .inference.dataset import Dataset
from .inference.outcome import Outcome, Task
from .operators import Operator
from .search.hybrid import DEFAULT_EVALS
from .search.rules import Rules

_LISTED = 8
#: With any of these, the user has said what the columns are.
_NAMING_COLUMNS = ("categorical", "guesses", "shape", "require", "bans")
_NOT_FOR_PARTS = ("guesses", "warm_start", "checkpoint", "require", "max_constants", "exponents")
_NOT_FOR_TEMPLATES = (*_NOT_FOR_PARTS, "max_size", "costs", "bans", "validation")
#: The published algorithms take or ignore these, and refuse all others.
_FOR_PUBLISHED = (
    *("X", "y", "algorithm", "operators", "max_time", "sample_weight", "names", "random_state"),
    *("holdout", "holdout_from", "n_jobs", "callback"),
)


@dataclass(frozen=True)
class Options:
    #: "search", "template", "parts" or "published".
    way: str
    #: The rows that are fitted.
    data: Dataset
    checks: Checks
    rules: Rules
    seed: int
    budget: float
    #: In seconds, from the start of the fit.
    max_time: float
    #: The name of the column that holds the groups.
    group: str | None = None
    #: Pairs of an operator's name and a column that may not stand inside it.
    column_bans: tuple[tuple[str, str], ...] = ()
    #: The columns of numbers that were taken for labels by their names.
    guessed: tuple[str, ...] = ()

    @classmethod
    def of(cls, X: Any, y: Any, given: Mapping[str, Any]) -> Options:
        """`given` holds every keyword of `sngp.fit`."""
        max_time = math.inf if given["max_time"] is None else positive_number("max_time", given["max_time"])
        way = _way(given)
        tolerance = None if given["tolerance"] is None else positive_number("tolerance", given["tolerance"])
        if tolerance is not None and given["validation"] is not None:
            raise ValueError("tolerance is a rule for the pick, as validation is; give one of them")
        loss = given["loss"]
        if loss is None:
            loss = "absolute" if way == "published" else None if tolerance is None else "max"
        X, names, group = coded(X, given["names"], given["categorical"], given["groups"])
        data = Dataset(X, y, given["sample_weight"], given["sigma"], loss, names)
        guessed = {}
        if way == "search" and all(given[name] is None for name in _NAMING_COLUMNS):
            guessed = numbered_labels(data.X, data.names)
            data.names = Names(guessed.get(name, name) for name in data.names) if guessed else data.names
        if way == "published" and (found := categories.places(data.names)):
            raise ValueError(f"column {min(found.values())!r} holds labels, which the published algorithms do not take")
        if given["shared"] is not None and not categories.places(data.names):
            raise ValueError("shared is for a fit with groups, and there are none")
        whole = data.names.index(group) if group and given["holdout_from"] == "groups" else None
        data, holdout = _split(data, given["holdout"], given["holdout_from"], whole)
        rules = Rules.of(given["operators"], given["max_size"], given["costs"])
        bans, by_column = column_bans(rules.operators, given["bans"], data.names)
        rules = rules if bans is None else rules._replace(bans=banned(rules.operators, bans))
        if way == "template" and isinstance(given["template"], str):
            way = "parts" if unknown_parts(given["template"], data.names, rules.operators) else way
        _check_combination(way, given, data.names, group)
        if way == "parts" and by_column:
            raise ValueError("bans names a column, which a template with parts does not take")
        check_own(rules.operators, data)
        if given["checkpoint"] is not None and any(operator.function is not None for operator in rules.operators):
            raise ValueError("a checkpoint holds no code, so it cannot be used with an operator of your own")
        budget = DEFAULT_EVALS if max_time == math.inf else math.inf
        if given["max_evals"] is not None:
            budget = whole_number("max_evals", given["max_evals"], 1)
        seed = 0 if way == "published" else seed_words(given["random_state"], 1)[0]  # those draw their own
        checks = Checks(_validation(given["validation"], data, group), holdout, tolerance, whole)
        return cls(way, data, checks, rules, seed, budget, max_time, group, tuple(by_column), tuple(guessed))

    @property
    def notes(self) -> tuple[str, ...]:
        """On the columns and the levels that the fit does not see."""
        data, notes = self.data, []
        for column, name in categories.places(data.names).items():
            if name in self.guessed:
                notes.append(f"Column {name!r} was taken for labels by its name. Rename it if it is a quantity.")
            if not name.levels:
                notes.append(f"Column {name!r} was left out: its text does not make a category, whose levels repeat.")
            elif unseen := list(compress(name.levels, ~np.isin(name.keys, data.of_kept(data.X[:, column])))):
                listed = ", ".join(map(repr, unseen[:_LISTED])) + ", ..." * (len(unseen) > _LISTED)
                notes.append(f"No row was fitted where {name!r} is {listed}; the constants there are typical values.")
        return tuple(notes)

    def task(self, rows: int | None = None) -> Task:
        """For a checkpoint to hold. With `rows`, as if the table ended there."""
        y = np.ascontiguousarray(self.data.y[:rows], "<f8")
        operators, held = tuple(one.name for one in self.rules.operators), self.checks.holdout
        held_out = 0 if held is None else zlib.crc32(np.ascontiguousarray(held.kept, "<i8").data)
        return Task(len(y), zlib.crc32(y.data), self.rules.max_size, operators, held_out)

    def check_resumes(self, saved: Outcome) -> None:
        """Refuse to go on from a checkpoint whose formulas would be lost. The table may have grown."""
        advice = "use a new file for this search"
        task, now = saved.task, self.task(saved.task.rows if saved.task else None)
        if (task and task.checksum != now.checksum) or not set(saved.formula.names) <= set(self.data.names):
            raise ValueError(f"checkpoint is of another target, or of other rows or columns; {advice}")
        if now.held_out and now.held_out != (task and task.held_out):
            raise ValueError(f"holdout must keep back the same rows as the checkpoint did; or {advice}")
        if now.max_size < (size := task.max_size if task else saved.front[-1].formula.size):
            raise ValueError(f"max_size must be at least {size}, as in the checkpoint; or {advice}")
        if task and (dropped := [name for name in task.operators if name not in now.operators]):
            raise ValueError(f"operators must include the checkpoint's {', '.join(map(repr, dropped))}; or {advice}")


def check_own(operators: Iterable[Operator], data: Dataset) -> None:
    own = [operator for operator in operators if operator.function is not None]
    if own or data.loss.own is not None:
        from .own import check_loss, check_operator

        for operator in own:
            check_operator(operator)
        if data.loss.own is not None:
            check_loss(data.loss.own, data)


def _way(given: Mapping[str, Any]) -> str:
    for name in ("bounds", "start", "shared"):
        if given["template"] is None and given[name] is not None:
            raise ValueError(f"{name} is for the constants of a template, and there is none")
    is_hybrid = isinstance(given["algorithm"], str) and given["algorithm"].lower() == "hybrid"
    way = "published" if not is_hybrid else "search" if given["template"] is None else "template"
    for name in (name for name, value in given.items() if value is not None):
        if way == "published" and name not in _FOR_PUBLISHED:
            raise ValueError(f"{name} is an option of the default search; the published algorithms do not take it")
    return way


def _check_combination(way: str, given: Mapping[str, Any], names: Sequence[str], group: str | None) -> None:
    refused = {"template": _NOT_FOR_TEMPLATES, "parts": _NOT_FOR_PARTS}.get(way, ())
    for name in (name for name in refused if given[name] is not None):
        kind = "a template" + " with parts" * (way == "parts")
        raise ValueError(f"{name} is an option of the default search; {kind} does not take it")
    required = given["require"]
    for category in categories.places(names).values():
        if way == "parts" and category.levels:
            what = "groups" if category == group else f"the category {category!r}"
            raise ValueError(f"template has parts to search for, which cannot go with {what}")
        if category == required or (isinstance(required, list | tuple | set) and category in required):
            raise ValueError(f"require names {category!r}, which holds labels; a template with shared lets it act")


def _split(data: Dataset, share: Any, where: Any, groups: int | None) -> tuple[Dataset, Dataset | None]:
    """The rows to fit, and those that are held out. The draw is always the same, so a resumed fit never sees them."""
    one_of("holdout_from", where, ("random", "end", "groups"))
    if where == "groups" and groups is None:
        raise ValueError("holdout_from can hold out whole groups only if groups are given")
    if share is None:
        return data, None
    units = np.arange(data.count) if groups is None else np.unique(data.of_kept(data.X[:, groups]), False, True)[1]
    total, kind = int(units.max()) + 1, "rows" if groups is None else "groups"
    count = round(positive_number("holdout", share) * total)
    if not (share < 1 and 0 < count < total):
        raise ValueError(
            f"holdout must be a share that leaves some of the {total:,} {kind} on each side, not {share!r}"
        )
    held = np.arange(total) >= total - count
    if where != "end":
        np.random.default_rng(0).shuffle(held)
    return data.only(~held[units]), data.only(held[units])


def _validation(validation: Any, data: Dataset, group: str | None) -> Dataset | None:
    if validation is None:
        return None
    if not isinstance(validation, tuple | list) or len(validation) not in (2, 2 + bool(group)):
        raise ValueError("validation must be a pair (X, y)" + ", or (X, y, groups)" * bool(group))
    try:
        refuse_lossy("X", validation[0])
        X = inputs.with_groups(validation[0], data.names, group, validation[2] if len(validation) > 2 else None)
        return Dataset(inputs.table(X, data.names), validation[1], loss=data.loss, names=data.names)
    except ValueError as error:
        raise ValueError(f"in validation, {error}") from None
