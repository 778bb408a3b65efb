from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .nodes import Node

class Program:
    def __init__(self, nodes: Iterable[Node], outputs: Iterable[int] | None = None) -> None: ...
    def __call__(self, X: NDArray[np.float64]) -> NDArray[np.float64]: ...
    def checked(self, X: NDArray[np.float64]) -> tuple[NDArray[np.float64], bool]: ...
