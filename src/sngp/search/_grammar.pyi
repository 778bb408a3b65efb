from collections.abc import Iterable

from numpy.typing import ArrayLike

from ..operators import Operator
from .tuning import Tuning

class Grammar:
    def __init__(
        self,
        operators: Iterable[Operator],
        bans: Iterable[tuple[str, str]],
        positive: ArrayLike,
        max_size: int,
        tuning: Tuning,
    ) -> None: ...
