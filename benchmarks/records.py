"""Runs are kept one a line, by machine, method and version, so that no long run is made twice."""

import json
import platform
import re
import time
from pathlib import Path

import methods
import numpy as np

RESULTS = Path(__file__).parent / "results"
_QUICK = ("sngp", "linear")


def machine() -> str:
    info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return re.sub(r"\W+", "-", match[1] if match else platform.machine()).lower()


def _path(method: str) -> Path:
    return RESULTS / machine() / f"{method}-{methods.release(method)}.jsonl"


def kept(method: str) -> list[dict]:
    return [json.loads(line) for line in _path(method).read_text().splitlines()] if _path(method).exists() else []


def recorded(method: str, X: np.ndarray, y: np.ndarray, **key: object) -> dict:
    """The run with this key (`seconds` and `seed` among it). Peers' runs are kept; sngp's are always made anew."""
    for record in kept(method) if method not in _QUICK else ():
        if all(record.get(field) == value for field, value in key.items()):
            return record
    wall, cpu = time.perf_counter(), time.process_time()
    formula = methods.run(method, X, y, key["seconds"], key["seed"])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    record = {**key, "wall": round(wall, 3), "cpu": round(cpu, 3), "formula": formula}
    if method not in _QUICK:
        _path(method).parent.mkdir(parents=True, exist_ok=True)
        with _path(method).open("a") as file:
            print(json.dumps(record), file=file)
    return record
