"""sngp.load: whatever a saved file holds."""

from __future__ import annotations

import os
from typing import Any

from . import storage
from .formula import Formula
from .result import Result


def _tracker(payload: Any) -> Any:
    from .tracking import Tracker  # it brings the search, which the other kinds do not need

    return Tracker.from_dict(payload)


def _dynamics(payload: Any) -> Any:
    from .dynamics.result import Dynamics

    return Dynamics.from_dict(payload)


def load(path: str | os.PathLike[str]) -> Any:
    """The formula, result, tracker or system that `save` or a checkpoint wrote. Nothing in the file is executed.

    Parameters
    ----------
    path : path

    Examples
    --------
    >>> import sngp, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sngp.Formula.parse("2*x").save(f"{folder}/law.json")
    ...     sngp.load(f"{folder}/law.json")
    <Formula 2*x>
    """
    loaders = {"formula": Formula.from_dict, "result": Result.from_dict, "tracker": _tracker, "dynamics": _dynamics}
    return storage.load(path, loaders)
