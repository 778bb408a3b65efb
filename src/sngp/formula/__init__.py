"""One immutable formula: evaluate, print, parse, export and store it."""

from .formula import FORMATS, Formula

__all__ = ["FORMATS", "Formula"]
