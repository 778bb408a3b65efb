"""Times every feature through every interface, on a small and a large input, to show where a slow corner is.

    python benchmarks/corners.py core        the plain fit and what surrounds it, on a small and a very large table
    python benchmarks/corners.py features    each kind of job, at its usual size and at ten times that

Every search gets the same small budget of work, so whatever exceeds the first row is spent around the search.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import sngp
from sngp.formula import FORMATS

WORK = {"max_evals": 500_000, "random_state": 0}
SIZES = {"100 × 3": (100, 3), "500,000 × 12": (500_000, 12)}
#: Rows. The numbers of groups and of levels grow with them.
FEATURE_SIZES = (500, 5000)
ROWS_IN_A_GROUP = 50
BUDGET_FLAGS = ("--max-evals", WORK["max_evals"], "--seed", WORK["random_state"], "--jobs", 1)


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


class Feature(NamedTuple):
    """A table whose last column is y, and the keywords that its fit takes."""

    name: str
    table: pd.DataFrame
    options: dict[str, Any]


def features(rows: int) -> Iterator[Feature]:
    rng = np.random.default_rng(11)
    x, u = rng.uniform(0.5, 9, (2, rows))
    noise, level = rng.normal(0, 0.02, rows), np.arange(rows) // ROWS_IN_A_GROUP
    labels, factor = [f"L{one}" for one in level], rng.uniform(2, 6, rows)[level]
    saturation = x / (0.7 + x)
    peaks = 5.3 * np.exp(-0.5 * ((x - 3.1) / 0.3) ** 2) + 2.2 * np.exp(-0.5 * ((x - 6.4) / 0.5) ** 2) + noise
    days = pd.date_range("2001-01-01", periods=rows, freq="3D")

    def feature(name: str, y: np.ndarray, options: dict[str, Any] | None = None, **columns: Any) -> Feature:
        return Feature(name, pd.DataFrame({**(columns or {"x": x}), "y": y}), options or {})

    yield feature("plain", 4.1 * saturation + noise)
    yield feature("proportional noise", np.exp(x) * (1 + noise))
    yield feature("outliers", np.where(rng.random(rows) < 0.03, -50, 4.1 * saturation + noise))
    yield feature("heavy tails", 4.1 * saturation + 0.02 * rng.standard_t(2, rows))
    yield feature("correlated noise", 4.1 * saturation + np.convolve(noise, np.ones(9), "same"))
    yield feature("rounded digits", np.round(4.1 * saturation, 4))
    yield feature("Poisson loss", rng.poisson(40 * saturation), {"loss": "poisson"})
    yield feature("tolerance", np.log1p(x) / np.sqrt(2 + np.tanh(x)), {"tolerance": 1e-3})
    yield feature("two peaks", peaks)
    yield feature("two peaks, template", peaks, {"template": "a*exp(-((x - m)/s)**2) + b*exp(-((x - n)/w)**2)"})
    yield feature("groups", factor * saturation + noise, {"groups": "run"}, x=x, run=labels)
    known = {"groups": "run", "template": "a*x/(b + x)"}
    yield feature("groups, template", factor * saturation + noise, known, x=x, run=labels)
    kinds = rng.choice(["red", "green", "blue"], rows)
    yield feature("two categories", factor * saturation + (kinds == "red") + noise, x=x, site=labels, kind=kinds)
    yield feature("parts", saturation * np.exp(-0.4 * u) + noise / 10, {"template": "f(x)*g(u)"}, x=x, u=u)
    yield feature("dates", np.sin(2 * np.pi * days.day_of_year.to_numpy() / 365.25) + noise, day=days)


def feature_jobs(feature: Feature, folder: Path) -> dict[str, Callable[[], object]]:
    """In an order in which each finds what it needs: the result, or the saved model."""
    X, y, options = feature.table.iloc[:, :-1], feature.table["y"], feature.options
    table, model = folder / "table.csv", folder / "model.json"
    feature.table.to_csv(table, index=False)
    flags = [word for name, value in options.items() for word in (f"--{name.replace('groups', 'group')}", value)]
    flags += ["--inputs", ",".join(X)]
    # To an estimator, groups are a category.
    keywords = {name.replace("groups", "categorical"): value for name, value in options.items()}
    found: list[sngp.Result] = []
    return {
        "function": lambda: found.append(sngp.fit(X, y, **options, **WORK)),
        "estimator": partial(sngp.SNGPRegressor(**keywords, **WORK).fit, X, y),
        "command": partial(command, "fit", table, *flags, *BUDGET_FLAGS, "--save", model),
        "predict": lambda: found[0].interval(X),
        "load and export": lambda: [sngp.load(model).formula.export(name) for name in ("text", "latex", "python", "c")],
        "plot": lambda: found[0].plot(X, y, path=folder / "plot.png"),
        "report": lambda: found[0].report(folder / "report.html", X, y),
    }


def dynamics_jobs(rows: int, folder: Path, **options: Any) -> dict[str, Callable[[], object]]:
    """A damped oscillation. There is no estimator for dynamics."""
    t = np.linspace(0, 20, rows)
    states = np.exp(-0.1 * t)[:, None] * np.column_stack([np.cos(1.3 * t), np.sin(1.3 * t)])
    states += np.random.default_rng(11).normal(0, 0.005, states.shape)
    X = pd.DataFrame(states, columns=["x", "v"]).iloc[:, : 1 if options else 2]
    table, model = folder / "table.csv", folder / "model.json"
    X.assign(t=t).to_csv(table, index=False)
    flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()]
    found: list[sngp.Dynamics] = []
    return {
        "function": lambda: found.append(sngp.fit_dynamics(t, X, **options, **WORK)),
        "command": partial(command, "dynamics", table, "--time", "t", *flags, *BUDGET_FLAGS, "--save", model),
        "predict": lambda: found[0].simulate(found[0].start[:1] if "discrete" in options else found[0].start, t),
        "load and export": lambda: [sngp.load(model).export(name) for name in ("text", "latex", "python", "c")],
        "plot": lambda: found[0].plot(t, X, path=folder / "plot.png"),
        "report": lambda: found[0].report(folder / "report.html", t, X),
    }


def all_features(rows: int, folder: Path) -> Iterator[tuple[str, dict[str, Callable[[], object]]]]:
    for feature in features(rows):
        yield feature.name, feature_jobs(feature, folder)
    yield "dynamics", dynamics_jobs(rows, folder)
    yield "dynamics, second order", dynamics_jobs(rows, folder, order=2)
    yield "dynamics, discrete", dynamics_jobs(rows, folder, discrete=True)


def feature_table(only: list[str] | None) -> None:
    """One run of each, in milliseconds. An untimed round of the first feature pays for the imports."""
    cells: dict[str, dict[str, list[str]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for job in (interfaces := next(all_features(FEATURE_SIZES[0], Path(folder)))[1]).values():
            job()
        for rows in FEATURE_SIZES:
            for name, ways in all_features(rows, Path(folder)):
                for way, job in ways.items() if only is None or name in only else ():
                    started = time.perf_counter()
                    job()
                    elapsed = time.perf_counter() - started
                    cells.setdefault(name, {}).setdefault(way, []).append(f"{elapsed * 1e3:,.0f}")
    sizes = "; ".join(f"{rows:,}" for rows in FEATURE_SIZES)
    print(f"| Milliseconds for {sizes} rows | {' | '.join(interfaces)} |\n|---{'|--:' * len(interfaces)}|")
    for name, row in cells.items():
        print(f"| {name} | {' | '.join('; '.join(row.get(way, ())) for way in interfaces)} |")


def core_table() -> None:
    cells: dict[str, list[str]] = {}
    for rows, columns in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            for name, job in jobs(rows, columns, Path(folder)):
                cells.setdefault(name, []).append(measured(name, job))
    print(f"| Job | {' | '.join(SIZES)} |\n|---|--:|--:|")
    for name, row in cells.items():
        print(f"| {name} | {' | '.join(row)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=["core", "features"], nargs="?", default="core")
    parser.add_argument("--only", nargs="+", metavar="FEATURE", help="some rows of the features' table")
    args = parser.parse_args()
    if args.table == "core":
        core_table()
    else:
        feature_table(args.only)


if __name__ == "__main__":
    main()
