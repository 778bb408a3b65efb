"""How well moving targets are followed, by sngp.Tracker and by baselines with the same time for an update.

    python benchmarks/tracking.py [--streams 12] [--methods tracker scratch operon river]

A stream has three columns in 1..5, and 200 batches of 50 rows with 1% noise. Each batch is predicted before it is
learnt. Its error is the RMS error of those predictions over that of the true law, so 1 is the noise floor.
"""

import argparse
import pickle
import re
import time
import warnings
from collections.abc import Iterator
from functools import cache, partial
from itertools import count, islice
from typing import NamedTuple

import numpy as np

import sngp
from sngp.tracking import Tracker

LAWS = (
    "2.9*a*b/(1+0.62*a)",
    "1.7*a**0.35*b**0.65",
    "0.83*a/(b+0.43)-1.64/c**2",
    "2.15+6.3*b*exp(-0.44*a)",
    "3.3*a/(0.8+0.47*b+a)",
    "1.3*a*sin(b)+0.6*c**2",
    "2.2+0.6*sqrt(a)*b",
    "0.37*a*b**2/c",
    "4.6*c*exp(-1.9/a)",
    "1.4*a*log(b)-0.98*c",
    "2.4*b*cos(0.7*a)",
    "sqrt(1.8*a**2+3.1*b**2)",
    "5.2*a/(1+0.35*b*c)",
    "0.27*a*b+1.9*c/a",
    "9.5*c/(1+3.4*exp(-0.8*a))",
    "0.74*(a-1.3*b)**2+2.6*c",
)
KINDS = ("still", "drift", "new", "recurring")
ROWS, NOISE, PERIOD = 50, 0.01, 40
SETTLED = 20  # batches before errors and false changes count
WINDOWS = (50, 100, 200)
_DECIMAL = re.compile(r"\d+\.\d+")


class Batch(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    truth: np.ndarray


def stream(kind: str, index: int, seed: int) -> Iterator[Batch]:
    """Under drift each decimal constant steadily grows or shrinks by 1% a batch. Recurring laws go A B A B A."""
    rng = np.random.default_rng([seed, index, KINDS.index(kind)])
    first = np.random.default_rng(seed).permutation(LAWS)[index % len(LAWS)]
    laws = [first, *rng.permutation([law for law in LAWS if law != first])]
    laws = laws[: {"new": len(laws), "recurring": 2}.get(kind, 1)]
    columns = [rng.permutation(["a", "b", "c"]).tolist() for _ in laws]
    rates = 1 + 0.01 * (kind == "drift") * rng.choice([-1, 1], 8)
    for t in count():
        place, factors = t // PERIOD % len(laws), iter((rates**t).tolist())
        text = _DECIMAL.sub(lambda number, factors=factors: repr(float(number[0]) * next(factors)), str(laws[place]))
        X = rng.uniform(1, 5, (ROWS, 3))
        truth = sngp.Formula.parse(text, columns[place])(X)
        yield Batch(X, truth + rng.normal(0, NOISE * _rms(truth), ROWS), truth)


class Sliding:
    """Fits the last rows from scratch at each update."""

    def __init__(self, fit, window: int) -> None:
        self.fit, self.window, self.X, self.y = fit, window, np.empty((0, 3)), np.empty(0)

    def update(self, X: np.ndarray, y: np.ndarray) -> None:
        self.X, self.y = np.vstack([self.X, X])[-self.window :], np.append(self.y, y)[-self.window :]
        self.predict = self.fit(self.X, self.y).predict


class River:
    def __init__(self, model) -> None:
        self.model = model

    def update(self, X: np.ndarray, y: np.ndarray) -> None:
        for row, target in zip(X.tolist(), y.tolist(), strict=True):
            self.model.learn_one(dict(enumerate(row)), target)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.array([self.model.predict_one(dict(enumerate(row))) for row in X.tolist()])


def operon(X: np.ndarray, y: np.ndarray, evaluations: int):
    """The settings of methods.py, with a population and a length small enough to breed within the cap."""
    from pyoperon.sklearn import SymbolicRegressor

    return SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,square,sqrt,exp,log,sin,cos,constant,variable",
        optimizer_iterations=10,
        population_size=40,
        max_length=20,
        generations=10**9,
        max_evaluations=evaluations,
        n_threads=1,
        random_state=int(abs(y[-1]) * 1e6) % 2**31,
    ).fit(np.asfortranarray(X), y)


@cache
def operon_cap(window: int, seconds: float) -> int:
    """The evaluations that Operon makes in the time, since its own limit is in whole seconds."""
    samples = [list(islice(stream("still", index, 0), window // ROWS)) for index in range(6)]
    tables = [[np.concatenate(part) for part in zip(*batches, strict=True)][:2] for batches in samples]
    operon(*tables[0], cap := 2000)
    for _ in range(4):
        started = time.perf_counter()
        for X, y in tables:
            operon(X, y, cap)
        cap = max(int(cap * seconds * len(tables) / (time.perf_counter() - started)), 100)
    return cap


def baselines(method: str, seconds: float) -> dict:
    """Three set-ups of a method, each as a function that makes a learner."""
    if method == "river":
        from river import forest, neighbors, tree

        models = {
            "adaptive tree": lambda: tree.HoeffdingAdaptiveTreeRegressor(grace_period=50, seed=0),
            "adaptive forest": lambda: forest.ARFRegressor(n_models=3, max_features=3, seed=0),
            "neighbours": lambda: neighbors.KNNRegressor(3, engine=neighbors.LazySearch(window_size=200)),
        }
        return {f"river, {name}": lambda make=make: River(make()) for name, make in models.items()}
    fits = {
        "scratch": lambda window: partial(sngp.fit, max_time=seconds, random_state=0),
        "operon": lambda window: partial(operon, evaluations=operon_cap(window, seconds)),
    }
    return {f"{method}, {window} rows": partial(Sliding, fits[method](window), window) for window in WINDOWS}


def errors(learner, batches: list[Batch], scored: range) -> tuple[np.ndarray, float]:
    """The error on each scored batch, and the mean seconds of an update."""
    found, seconds = [], []
    for t, (X, y, truth) in enumerate(batches):
        if t in scored:
            error = _rms(learner.predict(X) - y)
            found.append(np.fmin(error, y.std()) / _rms(truth - y))  # no failure counts as worse than y's mean
        if isinstance(learner, Sliding) and t + 1 not in scored:  # it keeps nothing but rows, so it need not fit
            learner.X, learner.y = np.vstack([learner.X, X]), np.append(learner.y, y)
            continue
        started = time.perf_counter()
        learner.update(X, y)
        seconds.append(time.perf_counter() - started)
    return np.array(found), float(np.mean(seconds))


def delays(error: np.ndarray, starts: range) -> float:
    """The mean number of batches of a law that were learnt before one was predicted within twice the noise."""
    return float(np.mean([np.argmax([*(error[start : start + PERIOD] < 2), True]) for start in starts]))


def ageing(make, length: int, seed: int) -> tuple[float, float]:
    """The memory and the time for an update at the end of a still stream, over those at batch 100."""
    tracker, batches, copies = make(), stream("still", 0, seed), []
    for steps in (100, length - 100):
        for X, y, _ in islice(batches, steps):
            tracker.update(X, y)
        copies.append(pickle.dumps(tracker))
    trackers, seconds = [pickle.loads(copy) for copy in copies], np.zeros(2)
    for X, y, _ in islice(batches, 100):  # in turns, so that the machine's load is the same for both
        for i, tracker in enumerate(trackers):
            started = time.process_time()
            tracker.update(X, y)
            seconds[i] += time.process_time() - started
    return len(copies[1]) / len(copies[0]), seconds[1] / seconds[0]


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _report(measure: str, values, seconds=()) -> float:
    timing = f"{1000 * np.mean(seconds):5.1f} ms an update" if len(seconds) else ""
    print(f"{measure:<56}{np.median(values):8.3f}   (worst {np.max(values):7.3f})   {timing}", flush=True)
    return float(np.median(values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    methods = ["tracker", "scratch", "operon", "river"]
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--streams", type=int, default=12, help="of each kind")
    parser.add_argument("--batches", type=int, default=200, help="in a stream; at least 120")
    parser.add_argument("--seconds", type=float, default=0.02, help="for an update")
    parser.add_argument("--evals", type=int, help="a budget of work for the tracker, in place of the seconds")
    parser.add_argument("--stride", type=int, default=5, help="under drift, score every so many batches")
    parser.add_argument("--long", type=int, default=10_000, help="batches in the test of ageing; 0 leaves it out")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    budget = {"max_evals": args.evals} if args.evals else {"max_time": args.seconds}
    make = partial(Tracker, random_state=args.seed, **budget)

    def run(make, kind: str, scored: range) -> tuple[list, tuple, tuple]:
        learners = [make() for _ in range(args.streams)]
        streams = (list(islice(stream(kind, index, args.seed), args.batches)) for index in count())
        return learners, *zip(*map(partial(errors, scored=scored), learners, streams), strict=True)

    print("Medians over streams")
    if "drift" in args.kinds:
        makers = {}
        for method in args.methods:
            makers |= {method: make} if method == "tracker" else baselines(method, args.seconds)
        excess = {}
        for name, maker in makers.items():
            _, found, seconds = run(maker, "drift", range(SETTLED, args.batches, args.stride))
            excess[name] = _report(f"Error above the floor under drift: {name}", np.mean(found, 1) - 1, seconds)
        if "tracker" in excess and len(excess) > 1:
            print(f"{'The tracker against the best baseline':<56}{excess.pop('tracker') / min(excess.values()):8.3f}")
    if "tracker" not in args.methods:
        return
    everything = range(1, args.batches)
    for kind, first in (("new", PERIOD), ("recurring", 2 * PERIOD)):
        if kind in args.kinds:
            _, found, seconds = run(make, kind, everything)
            starts = range(first - 1, args.batches - PERIOD, PERIOD)
            _report(f"Batches to twice the noise, {kind} law", [delays(error, starts) for error in found], seconds)
    if "still" in args.kinds:
        trackers, _, seconds = run(make, "still", everything)
        false = [sum(change.row > SETTLED * ROWS for change in tracker.changes) for tracker in trackers]
        _report("False changes in a still stream", false, seconds)
    if args.long:
        memory, seconds = ageing(make, args.long, args.seed)
        print(f"Batch {args.long:,} against batch 100: memory {memory:.2f}x, time {seconds:.2f}x")


if __name__ == "__main__":
    main()
