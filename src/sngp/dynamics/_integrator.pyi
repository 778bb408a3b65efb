import numpy as np

from .._program import Program

class Integrator:
    evaluations: int
    def __init__(
        self,
        program: Program,
        intervals: np.ndarray,
        inputs: np.ndarray,
        changes: np.ndarray,
        first: np.ndarray,
        counts: np.ndarray,
        scales: np.ndarray,
        copies: int,
        constants: int,
        discrete: bool,
    ) -> None: ...
    def run(
        self, starts: np.ndarray, constants: np.ndarray, tolerance: float, short_step: float, most_steps: int
    ) -> np.ndarray: ...
