import numpy as np

from .blocks import Block

def place(
    block: Block, axis: np.ndarray, target: np.ndarray, weights: np.ndarray, others: np.ndarray, seed: int
) -> tuple[float, float]: ...
