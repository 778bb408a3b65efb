"""The published algorithms: the variants of SNGP and the tree GP baseline."""

from .run import Algorithm, Run
from .tree_gp import GP, Evolution
from .variants import SNGP, Climb

__all__ = ["GP", "SNGP", "Algorithm", "Climb", "Evolution", "Run", "named"]


def named(name: str) -> Algorithm:
    """The published algorithm of this name, in any letter case.

    Parameters
    ----------
    name : str
        Such as "GP" or "SNGP_5_depthwise_moveLeft".
    """
    found = SNGP.named(name) or GP.named(name)
    if found is None:
        raise ValueError(
            f"unknown algorithm {name!r}; choose hybrid, GP or "
            "SNGP_<upToN>_<random|depthwise>_<noMove|moveLeft|moveRight>, such as SNGP_5_depthwise_moveLeft"
        )
    return found
