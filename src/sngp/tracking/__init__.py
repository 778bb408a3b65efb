"""Follow a formula that changes over time.

`tracker` checks the rows and gathers them into batches. `learning` decides what a batch means, with `drift` to fit
moving constants and `seeking` to find new forms. All that it remembers is in `state`.
"""

from .state import Change
from .trace import Trace
from .tracker import Tracker

__all__ = ["Change", "Trace", "Tracker"]
