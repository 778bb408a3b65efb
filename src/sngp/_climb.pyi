from ._core import Graph

class Climber:
    @property
    def graph(self) -> Graph: ...
    @property
    def iterations(self) -> int: ...
