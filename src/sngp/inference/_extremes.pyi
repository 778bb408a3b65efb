from collections.abc import Iterable

import numpy as np

def extreme_rows(blocks: Iterable[np.ndarray], width: int) -> np.ndarray: ...
