"""Runs are kept one a line, by machine, method and version, so that no long run is made twice."""

import json
import platform
import re
import time
from pathlib import Path

import methods
import numpy as np

from sngp import instruction_set

RESULTS = Path(__file__).parent / "results"
_QUICK = ("sngp", "linear")


def this_machine() -> str:
    """Virtual machines give one name to several generations of a processor; the instruction set tells some apart."""
    info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return re.sub(r"\W+", "-", f"{match[1] if match else platform.machine()} {instruction_set()}").lower()


def _path(method: str, machine: str | None = None) -> Path:
    return RESULTS / (machine or this_machine()) / f"{method}-{methods.release(method)}.jsonl"


def kept(method: str, machine: str | None = None) -> list[dict]:
    path = _path(method, machine)
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def recorded(method: str, X: np.ndarray, y: np.ndarray, machine: str | None = None, **key: object) -> dict:
    """The run with this key (`seconds` and `seed` among it). Peers' runs are kept; sngp's are always made anew.

    With `machine`, a run that was kept for that one serves.
    """
    for record in kept(method, machine) if method not in _QUICK else ():
        if all(record.get(field) == value for field, value in key.items()):
            return record
    methods.warm_up(method)
    wall, cpu = time.perf_counter(), time.process_time()
    formula = methods.run(method, X, y, key["seconds"], key["seed"])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    record = {**key, "wall": round(wall, 3), "cpu": round(cpu, 3), "formula": formula}
    if method == "pysr":
        del record["cpu"]  # it was spent in another process
    if method not in _QUICK:
        _path(method).parent.mkdir(parents=True, exist_ok=True)
        with _path(method).open("a") as file:
            print(json.dumps(record), file=file)
    return record
