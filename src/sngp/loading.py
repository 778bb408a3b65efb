"""sngp.load: whatever a saved file holds."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from . import storage
from .formula import Formula
from .result import Result

#: For each kind of file, the function that makes its payload into an object.
LOADERS: dict[str, Callable[[Any], Any]] = {
    "formula": Formula.from_dict,
    "result": Result.from_dict,
}


def load(path: str | os.PathLike[str]) -> Any:
    """The formula or result that `save` or a checkpoint wrote. Nothing in the file is executed."""
    return storage.load(path, LOADERS)
