from collections.abc import Callable, Iterable, Mapping, Sequence

from ..nodes import Node
from ._grammar import Grammar
from .sample import Sample

_ArchiveEntry = tuple[float, float, float, bytes]

def model_of(episode: bytes) -> bytes: ...

class Worker:
    def __init__(
        self, grammar: Grammar, sample: Sample, constraint_cost: Callable[[Sequence[Node]], float] | None, steers: bool
    ) -> None: ...
    def run(
        self, front: Mapping[int, _ArchiveEntry], episode: bytes, seed: int, quota: float
    ) -> tuple[dict[int, _ArchiveEntry], bytes, float]: ...
    def adopt(
        self, front: Mapping[int, _ArchiveEntry], formulas: Iterable[Sequence[Node]], loosen: bool = False
    ) -> tuple[dict[int, _ArchiveEntry], float]: ...
    def polish(self, packed: bytes, prune: bool, exponents_only: bool = False) -> _ArchiveEntry: ...
    def written(self, packed: bytes) -> tuple[Node, ...]: ...
