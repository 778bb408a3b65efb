"""Dataclasses as plain JSON values. Their annotations say what a saved file may hold."""

from __future__ import annotations

import math
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from .formula import Formula

_LARGEST_COUNT = 1 << 63


def encode(value: Any) -> Any:
    """A formula is its nodes alone, since all in a file have the same columns. Infinity and NaN are text."""
    if isinstance(value, Formula):
        return value.to_dict()["nodes"]
    if is_dataclass(value):
        return {f.name: encode(getattr(value, f.name)) for f in fields(value)}
    if isinstance(value, tuple):
        return [encode(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def decode(kind: Any, value: Any, name: str, columns: dict[str, Any]) -> Any:
    """The inverse of `encode`. A value of another type raises ValueError. Whole numbers are counts.

    `columns` is a saved formula but for its nodes.
    """
    parts = get_args(kind)
    if kind is Formula:
        return Formula.from_dict(columns | {"nodes": value})
    if isinstance(kind, UnionType):  # of one type and None, or of plain values
        if len(parts) > 2 and type(value) in parts:
            return value
        return None if value is None and NoneType in parts else decode(parts[0], value, name, columns)
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        hints = get_type_hints(kind)
        wanted = [f.name for f in fields(kind) if f.name in value or f.default is MISSING]
        return kind(**{key: decode(hints[key], value.get(key), key, columns) for key in wanted})
    if hasattr(kind, "_fields"):  # a named tuple
        return kind(*decode(tuple[*get_type_hints(kind).values()], value, name, columns))  # type: ignore[misc]
    if get_origin(kind) is tuple and isinstance(value, list):
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        if len(parts) == len(value):
            return tuple(decode(part, item, name, columns) for part, item in zip(parts, value, strict=True))
    if kind is float and (value in ("inf", "-inf", "nan") or (type(value) is int and abs(value) < _LARGEST_COUNT)):
        return float(value)
    if type(value) is kind and (kind is not int or 0 <= value < _LARGEST_COUNT):
        return value
    raise ValueError(f"{name} is missing or holds a wrong value")
