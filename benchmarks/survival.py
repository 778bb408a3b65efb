"""Hostile and extreme input: each case must give a sound answer or a ValueError, with no warning.

    python benchmarks/survival.py parser --count 1000000
    python benchmarks/survival.py files --count 1000000
    python benchmarks/survival.py tables --count 10000

A case is fixed by its number, so `--first N --count 1` repeats it. If a hundred take a minute, the run ends as a hang.
"""

import argparse
import faulthandler
import functools
import json
import re
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

import sngp
from sngp.operators import OPERATORS

TEXTS = [
    "2.5*'mass (kg)'**2/pi - sin(x0)",
    "t1 = x0 + x1; t2 = t1*t1; t2 - exp(-t1)",
    "pdiv(1e-3, a)^-2 + sqrt(.5*b)**x0",
    "-(-2)**3/(x1 - -0.0)",
]
PIECES = [
    *"+-*/^(),;='\"\\. \n\0é²\ud800",
    *OPERATORS,
    "**",
    "x0",
    "t1",
    "pi",
    "0",
    "9",
    "1e308",
    "1e-400",
    "e",
    "\\x4",
]
PIECES += ["__import__('os')", "lambda", "nan", "(" * 40]
VALUES = [
    None,
    True,
    0,
    1,
    2,
    -1,
    10**30,
    10**400,
    0.5,
    -0.5,
    1e308,
    5e-324,
    float("inf"),
    float("nan"),
    "",
    "nan",
    "x0",
]
VALUES += ["\x1b", "powi", "constant", [], [[]], [0], {}, ["variable", 0], ["add", 0, 0], ["constant", 1e308, True]]
SAVED = [path.read_text() for path in sorted((Path(__file__).parents[1] / "tests" / "formats").glob("*.json"))]
SCALES = [1, 1, 1, 1, 1, 1e-8, 1e8, 1e-30, 1e30, 1e-140, 1e140, 1e-300, 1e300, 1e-320]


def refusal(error: ValueError) -> str:
    """A ValueError is clear if sngp raised it, and did not just let it through from a library."""
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    assert type(error) is ValueError and trace.tb_frame.f_globals["__name__"].startswith("sngp"), repr(error)
    return "refused"


def parser(case: int) -> str:
    """Damaged text is refused, or read as a formula whose own text reads back."""
    random = Random(case)
    tokens = re.findall(r"\w+|.", random.choice(TEXTS))
    for _ in range(random.randint(1, 4)):
        at = random.randint(0, len(tokens))
        tokens[at : at + random.randint(0, 2)] = random.choices(PIECES, k=random.randint(0, 2))
    try:
        formula = sngp.Formula.parse("".join(tokens))
    except ValueError as error:
        return refusal(error)
    assert str(sngp.Formula.parse(str(formula), formula.names)) == str(formula)
    return "read"


def _damage(value: Any, random: Random) -> Any:
    """The JSON value with one part replaced, dropped or repeated."""
    if not isinstance(value, dict | list) or not value or random.random() < 0.1:
        return random.choice(VALUES)
    value = value.copy()
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if (draw := random.random()) < 0.05:
        del value[key]
    elif draw < 0.1 and isinstance(value, list):
        value.append(value[key])
    else:
        value[key] = _damage(value[key], random)
    return value


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory()


def files(case: int) -> str:
    """A damaged formula, result, checkpoint or tracker is refused, or can be printed and saved again."""
    random = Random(case)
    text = random.choice(SAVED)
    if random.random() < 0.3:
        content, at = bytearray(text.encode()), random.randrange(len(text))
        content[at : at + random.choice([0, 1, 9, len(text)])] = random.randbytes(random.randint(0, 2))
    else:
        document = json.loads(text)
        for _ in range(random.randint(1, 3)):
            document["payload"] = _damage(document["payload"], random)
        content = bytearray(json.dumps(document).encode())
    path = Path(_scratch().name, "saved.json")
    path.unlink(missing_ok=True)  # some file systems flush a file that is overwritten
    path.write_bytes(content)
    try:
        loaded = sngp.load(path)
    except ValueError as error:
        return refusal(error)
    assert str(type(loaded).from_dict(loaded.to_dict())) == str(loaded)
    return "read"


def table(case: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows with extreme magnitudes, ties, outliers, and constant and duplicate columns."""
    random = np.random.default_rng(case)
    rows = random.choice([1, 2, 3, 5, 9, 30, 200, 1500])

    def column() -> np.ndarray:
        normal = random.normal(size=rows)
        kinds = [normal, np.abs(normal), normal.round(), np.ones(rows), np.zeros(rows), 1 + 1e-15 * normal]
        kinds += [np.arange(rows) == 0, np.arange(rows), 10 ** random.uniform(-100, 7, rows)]
        return kinds[random.integers(len(kinds))] * float(random.choice(SCALES))

    X = np.column_stack([column() for _ in range(random.integers(1, 6))])
    X = X[:, random.integers(X.shape[1], size=X.shape[1])]
    a, b = X[:, 0], X[:, -1]
    with np.errstate(all="ignore"):
        targets = [column(), column(), a, a * b, a / b, np.sin(a) + b, np.exp(a), np.log(np.abs(a))]
    return X, np.nan_to_num(targets[random.integers(len(targets))], posinf=1, neginf=-1)


def tables(case: int, **budget: float) -> str:
    """A table is refused, or every formula of the front is finite on its rows."""
    X, y = table(case)
    try:
        result = sngp.fit(X, y, random_state=case, **budget or {"max_time": 0.02})
    except ValueError as error:
        return refusal(error)
    assert all(np.isfinite(formula(X)).all() and np.isfinite(loss) for formula, loss in result.front)
    assert np.isfinite(result.r2) and str(result)
    return "fitted"


def run(check: Callable[[int], str], cases: range) -> tuple[Counter[str], dict[int, str]]:
    """How often each outcome came, and what went wrong in each case that failed."""
    outcomes, failures = Counter(), {}
    with warnings.catch_warnings(action="error"):
        for case in cases:
            try:
                outcomes[check(case)] += 1
            except Exception as error:
                failures[case] = f"{error!r:.150} in {_origin(error)}"
    return outcomes, failures


def _origin(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    last = [frames[-1], *(frame for frame in frames if "sngp" in Path(frame.filename).parts)][-1]
    return f"{Path(last.filename).name}:{last.lineno}"


def main() -> None:
    checks = {check.__name__: check for check in (parser, files, tables)}
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("check", choices=checks)
    options.add_argument("--count", type=int, default=1000)
    options.add_argument("--first", type=int, default=0)
    chosen = options.parse_args()

    def watched(case: int) -> str:
        if (case - chosen.first) % 100 == 0:
            faulthandler.dump_traceback_later(60, exit=True)
        return checks[chosen.check](case)

    faulthandler.enable()
    outcomes, failures = run(watched, range(chosen.first, chosen.first + chosen.count))
    for case, failure in failures.items():
        print(f"case {case}: {failure}")
    print(*(f"{count:,} {outcome}" for outcome, count in outcomes.items()), f"{len(failures):,} failed", sep=", ")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
