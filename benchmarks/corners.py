"""Times every feature through every interface, on a small and a large input, to show where a slow corner is.

python benchmarks/corners.py

Every search gets the same small budget of work, so whatever exceeds the first row is spent around the search.
"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import sngp
from sngp.formula import FORMATS

WORK = {"max_evals": 500_000, "random_state": 0}
SIZES = {"100 × 3": (100, 3), "500,000 × 12": (500_000, 12)}


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "sngp", *map(str, arguments)], check=True, capture_output=True)


def follow(X: np.ndarray, y: np.ndarray) -> None:
    tracker = sngp.Tracker(random_state=0)
    for rows in np.array_split(np.arange(len(y)), 10):
        tracker.update(X[rows], y[rows])


def jobs(rows: int, columns: int, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    rng = np.random.default_rng(11)
    X = rng.lognormal(0, 0.4, (rows, columns))
    y = 4.1 * np.tanh(X[:, 0] / X[:, 1]) + 0.37 * X[:, 2] ** 2 + 0.05 * rng.normal(size=rows)
    frame, table, model = pd.DataFrame(X).add_prefix("x"), folder / "table.csv", folder / "model.json"
    frame.assign(y=y).to_csv(table, index=False, float_format="%.6g")
    fit = partial(sngp.fit, X, y, **WORK)
    result = fit()
    result.save(model)

    yield "fit", fit
    yield "fit, a frame", partial(sngp.fit, frame, y, **WORK)
    yield "fit, weights", partial(fit, sample_weight=X[:, 0])
    yield "fit, Huber loss", partial(fit, loss="huber")
    yield "fit, a guess", partial(fit, guesses=["x0/x1 + x2"])
    yield "fit, a shape", partial(fit, shape="rising in x2")
    yield "fit, units", partial(fit, units=dict.fromkeys([*frame, "y"], "m"))
    yield "fit, a template", partial(sngp.fit, X, y, template="a*tanh(b*x0/x1) + c*x2**2", random_state=0)
    yield "SNGPRegressor", partial(sngp.SNGPRegressor(**WORK).fit, frame, y)
    yield "SNGPClassifier", partial(sngp.SNGPClassifier(**WORK).fit, frame, y > np.median(y))
    yield "SNGPTransformer", partial(sngp.SNGPTransformer(**WORK).fit_transform, frame, y)
    yield "Tracker, ten updates", partial(follow, X, y)
    yield "study, four runs", partial(sngp.study, "f1", "GP", runs=4, n_jobs=1, progress=False)
    yield "predict", partial(result.predict, X)
    yield "predict, a frame", partial(result.predict, frame)
    yield "interval", partial(result.interval, X)
    yield "all exports", lambda: [result.formula.export(name) for name in FORMATS]
    yield "save and load", lambda: (result.save(model), sngp.load(model))
    yield "sngp fit", partial(command, "fit", table, "--max-evals", WORK["max_evals"], "--jobs", 1)
    yield "sngp predict", partial(command, "predict", model, table)
    yield "sngp export", partial(command, "export", model, "--to", "c")


def measured(name: str, job: Callable[[], object]) -> str:
    """The time of a second run, and the peak of a third beyond the input. Commands are timed as whole processes."""
    job()
    started = time.perf_counter()
    job()
    seconds = time.perf_counter() - started
    text = f"{seconds * 1e3:,.{seconds < 0.01:d}f} ms"
    if name.startswith("sngp "):
        return text
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{text}, {peak / 1e6:.0f} MB"


def main() -> None:
    cells: dict[str, list[str]] = {}
    for rows, columns in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            for name, job in jobs(rows, columns, Path(folder)):
                cells.setdefault(name, []).append(measured(name, job))
    print(f"| Job | {' | '.join(SIZES)} |\n|---|--:|--:|")
    for name, row in cells.items():
        print(f"| {name} | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
