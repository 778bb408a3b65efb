from collections.abc import Iterable
from typing import Any

from ..operators import Operator

#: The greatest depth, and the greatest size, of a tree.
LIMITS: tuple[int, int]

class Forest:
    def __init__(
        self, X: Any, y: Any, sample_weight: Any, operators: str | Iterable[str | Operator], cache: int
    ) -> None: ...
