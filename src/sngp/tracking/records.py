"""A tracker's state as plain JSON values."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..checks import one_of, whole_number
from ..dates import decode_names, encode_names
from ..formula import Formula
from .drift import DriftFit
from .state import KINDS, Change, Law, State
from .window import Batch

_COUNTS = ("rows", "calm", "doubts")


def encode(state: State) -> dict[str, Any]:
    def nodes(formula: Formula | None) -> Any:
        return None if formula is None else formula.to_dict()["nodes"]

    course = state.course
    return {
        **encode_names(state.names),
        "waiting": np.column_stack(state.waiting).tolist(),
        "batches": [np.column_stack(batch).tolist() for batch in state.batches],
        "course": course and [nodes(course.formula), course.path.tolist(), course.noise, course.drifting, course.cost],
        "error": state.error,
        "tolerance": state.tolerance,
        "leads": [nodes(lead) for lead in state.leads],
        "library": [[nodes(formula), noise] for formula, noise in state.library],
        "changes": [[row, kind, nodes(before), nodes(after)] for row, kind, before, after in state.changes],
        **{name: getattr(state, name) for name in _COUNTS},
    }


def decode(record: Any) -> State:
    """A damaged record raises ValueError, TypeError, LookupError or OverflowError."""
    names = decode_names(record)

    def formula(nodes: Any) -> Formula:
        return Formula.from_dict(encode_names(names) | {"nodes": nodes})

    def batch(rows: Any) -> Batch:
        table = _table(rows, len(rows), len(names) + 1)
        return Batch(table[:, :-1], table[:, -1])

    batches, course = tuple(map(batch, record["batches"])), None
    if not names or not all(len(batch.y) for batch in batches) or bool(batches) != bool(record["course"]):
        raise ValueError("its columns, rows or law are missing")
    if batches:
        nodes, path, noise, drifting, cost = record["course"]
        path = _table(path, len(batches) + 1, len(formula(nodes).constants))
        course = DriftFit(formula(nodes), path, float(noise), bool(drifting), float(cost))
    return State(
        names=formula([["variable", 0]]).names,
        waiting=batch(record["waiting"]),
        batches=batches,
        course=course,
        error=None if record["error"] is None else float(record["error"]),
        tolerance=float(record["tolerance"]),
        leads=tuple(map(formula, record["leads"])),
        library=tuple(Law(formula(nodes), float(noise)) for nodes, noise in record["library"]),
        changes=tuple(
            Change(int(row), one_of("change", kind, list(KINDS)), formula(before) if before else None, formula(after))
            for row, kind, before, after in record["changes"]
        ),
        **{name: whole_number(name, record[name], 0) for name in _COUNTS},
    )


def _table(rows: Any, height: int, width: int) -> np.ndarray:
    table = np.array(rows, float).reshape(height, width)
    if not np.isfinite(table).all():
        raise ValueError("it holds a number that is not finite")
    return table
