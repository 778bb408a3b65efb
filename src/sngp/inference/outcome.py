"""What a fit found, as plain data. Text, plots and files are made from it, further up."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ..formula import Formula
from .noise import Noise
from .uncertainty import Uncertainty

_LEAST_LOSS = 1e-300


class Entry(NamedTuple):
    """A formula of the front.

    Attributes
    ----------
    formula : Formula
    loss : float
        Its loss on the training rows, as `Result.loss` is the pick's.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> result = sngp.fit(x, 3 * x**2, names=["x"], random_state=0)
    >>> result.front[result.pick].formula
    <Formula 3*x**2>
    """

    formula: Formula
    loss: float


@dataclass(frozen=True)
class Rival:
    """A formula that the data cannot rule out.

    Attributes
    ----------
    formula : Formula
    loss : float
        Its loss on the training rows, as `Result.loss` is the pick's.
    weight : float
        Its probability among the formulas that the search met. The weights add up to 1.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> rival = sngp.fit(x, 3 * x**2, names=["x"], random_state=0).rivals[0]
    >>> rival.formula, round(rival.weight, 2)
    (<Formula 3*x**2>, 1.0)
    """

    formula: Formula
    loss: float
    weight: float


@dataclass(frozen=True)
class DerivedFigure:
    """What follows from a constant, such as a period, a half-life or a full width at half the height.

    Attributes
    ----------
    name : str
    value : float
        In the unit of the column that the block runs along.
    standard_error : float or None

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> result = sngp.fit(x, 2.37 * np.exp(-0.43 * x), random_state=0)
    >>> [(figure.name, round(figure.value, 2)) for constant in result.constants for figure in constant.derived]
    [('half-life', 1.61)]
    """

    name: str
    value: float
    standard_error: float | None


@dataclass(frozen=True)
class NamedConstant:
    """A number in the pick.

    Attributes
    ----------
    name : str or None
        Its name in the template; otherwise what it is, such as "centre" or "height_2". None for a fixed number.
    value : float
    standard_error : float or None
        None for a fixed number, and where the result has no uncertainty.
    unit : str or None
        Empty for a pure number; None if no units were given.
    derived : tuple of DerivedFigure
    category : str or None
        The column with whose level the constant varies. It is then listed once for each level.
    level : str or number or None

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> (constant,) = sngp.fit(x, 2.37 * x, names=["x"], template="k*x").constants
    >>> constant.name, round(constant.value, 2)
    ('k', 2.37)
    """

    name: str | None
    value: float
    standard_error: float | None
    unit: str | None
    derived: tuple[DerivedFigure, ...] = ()
    category: str | None = None
    level: str | int | float | None = None


@dataclass(frozen=True)
class Part:
    """What the search found for an unknown function of a template.

    Attributes
    ----------
    name : str
    arguments : tuple of str
        The columns that its first use takes; or u, or u1, u2 and so on, where that takes other expressions.
    text : str
        Its formula in those names, with the pick's constants.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x, t = np.random.default_rng(0).uniform(1, 5, (2, 50))
    >>> sngp.fit({"x": x, "t": t}, x**2 * t, template="f(x)*t", random_state=0).parts
    (Part(name='f', arguments=('x',), text='x**2'),)
    """

    name: str
    arguments: tuple[str, ...]
    text: str

    @property
    def formula(self) -> Formula:
        """The part as a function of its arguments."""
        return Formula.parse(self.text, self.arguments)


@dataclass(frozen=True)
class Holdout:
    """The pick's error on rows that neither the search nor the pick saw.

    Attributes
    ----------
    rows : int
    loss : float
        The loss that the user named, or else the mean squared error.
    error : float
        The root mean square error. It is NaN with the logistic loss, as is `r2`.
    r2 : float

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> holdout = sngp.fit(x, 3 * x**2, holdout=0.2, random_state=0).holdout
    >>> holdout.rows, round(holdout.r2, 3)
    (10, 1.0)
    """

    rows: int
    loss: float
    error: float
    r2: float


@dataclass(frozen=True)
class Task:
    """What a checkpoint's search was given."""

    rows: int
    #: Of the target's values in those rows.
    checksum: int
    max_size: int
    operators: tuple[str, ...]
    #: A checksum of the numbers of the rows that were held out; 0 if none were.
    held_out: int = 0


@dataclass(frozen=True, repr=False)
class Outcome:
    """The fields of `Result`, which documents them."""

    front: tuple[Entry, ...]
    pick: int
    algorithm: str
    stop_reason: str
    loss_name: str
    r2: float
    rows: int
    evaluations: int
    seconds: float
    history: tuple[tuple[int, float], ...]
    paper_size: int
    uncertainty: Uncertainty | None = None
    chi2: float | None = None
    constants: tuple[NamedConstant, ...] = ()
    notes: tuple[str, ...] = ()
    rivals: tuple[Rival, ...] = ()
    next_measurement: tuple[tuple[str, float], ...] = ()
    noise: tuple[str, ...] = ()
    outliers: tuple[int, ...] = ()
    holdout: Holdout | None = None
    noise_model: Noise = Noise()
    task: Task | None = None
    group: str | None = None
    parts: tuple[Part, ...] = ()

    @property
    def formula(self) -> Formula:
        """The pick."""
        return self.front[self.pick].formula

    @property
    def loss(self) -> float:
        """The pick's loss on the training rows."""
        return self.front[self.pick].loss

    @property
    def scores(self) -> tuple[float, ...]:
        """For each formula of the front, how far the log of the loss fell for each node added to the one before."""
        logs = [math.log(max(entry.loss, _LEAST_LOSS)) for entry in self.front]
        sizes = [entry.formula.size for entry in self.front]
        return (0.0, *((logs[i - 1] - logs[i]) / (sizes[i] - sizes[i - 1]) for i in range(1, len(logs))))
