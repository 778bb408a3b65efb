"""The size of a report, and the time that a report and a figure take, each in a fresh process as in the command."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import sngp

#: Rows and inputs.
TABLES = ((1000, 1), (10_000_000, 1), (10_000_000, 10))
_FITTED_ROWS = 5000  # so that the front is long


def measure(rows: int, inputs: int, suffix: str) -> None:
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (rows, inputs))
    y = X @ np.arange(1.0, inputs + 1) + np.sin(3 * X[:, 0]) + rng.normal(0, 0.1, rows)
    result = sngp.fit(X[:_FITTED_ROWS], y[:_FITTED_ROWS], max_evals=5_000_000, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        path, started = Path(folder, f"fit.{suffix}"), time.perf_counter()
        if suffix == "html":
            result.report(path, X, y)
        else:
            result.plot(X, y, path=path)
        seconds, kilobytes = time.perf_counter() - started, path.stat().st_size / 1000
    print(f"{rows:,} x {inputs}, front of {len(result.front)}, {suffix}: {seconds:.1f} s, {kilobytes:,.0f} kB")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
    else:
        for rows, inputs in TABLES:
            for suffix in ("html", "png"):
                subprocess.run([sys.executable, __file__, str(rows), str(inputs), suffix], check=True)
