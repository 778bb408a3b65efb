"""Hostile and extreme input: each case must give a sound answer or a ValueError, with no warning.

    python benchmarks/survival.py parser --count 1000000
    python benchmarks/survival.py files --count 1000000
    python benchmarks/survival.py tables --count 10000

The other checks are `dates`, `templates`, `equations` and `results`.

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
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

import sngp
from sngp.formula import FORMATS
from sngp.operators import OPERATORS
from sngp.tables import read_table

TEXTS = [
    "2.5*'mass (kg)'**2/pi - sin(x0)",
    "t1 = x0 + x1; t2 = t1*t1; t2 - exp(-t1)",
    "pdiv(1e-3, a)^-2 + sqrt(.5*b)**x0",
    "-(-2)**3/(x1 - -0.0)",
    "where(x0 < 2, {'cold': 1.5, 'warm': -4}[room]*t, step(t - 1))",
]
TEMPLATES = ["f(s)*g(t) + a*u", "a*s/(b + s) + f(s, t)", "f(s) - f(t/u)", "where(s < c, a*s, b) + exp(-f1(u))"]
EQUATIONS = ["a*s - b*s*t", "f(s, t) - d*s", "-k*sin(s) + g(t)"]
DATE_FORMATS = [
    "%Y-%m-%d",
    "%Y/%m/%d %H:%M",
    "%d.%m.%Y",
    "%d %B %Y",
    "%b %d, %Y %I:%M:%S %p",
    "%Y-%m-%dT%H:%M:%S+01:00",
]
DATE_FORMATS += ["%d/%m/%y", "%Y%m%d", "%b-%y", "%H:%M:%S.%f"]
DATE_PIECES = [
    *"-/.:,+TZ 0٣²",
    "00",
    "13",
    "31",
    "60",
    "0000",
    "9999",
    "9" * 30,
    "Feb",
    "PM",
    "UTC",
    "EST",
    "+99:99",
    "th",
]
PIECES = [
    *"{}[]:<>+-*/^(),;='\"\\. \n\0é²\ud800",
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
VALUES += ["00:00", "0001-01-01", "9999-12-31T23:59", "years", "group", "a"]
SAVED = [path.read_text() for path in sorted((Path(__file__).parents[1] / "tests" / "formats").glob("*.json"))]
SCALES = [1, 1, 1, 1, 1, 1e-8, 1e8, 1e-30, 1e30, 1e-140, 1e140, 1e-300, 1e300, 1e-320]


def refusal(error: ValueError) -> str:
    """A ValueError is clear if sngp raised it, and did not just let it through from a library."""
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    assert type(error) is ValueError and trace.tb_frame.f_globals["__name__"].startswith("sngp"), repr(error)
    return "refused"


def _garbled(text: str, pieces: Sequence[str], random: Random, most: int) -> str:
    """The text with words or signs replaced, dropped or added, in up to `most` places."""
    tokens = re.findall(r"\w+|.", text)
    for _ in range(random.randint(1, most)):
        at = random.randint(0, len(tokens))
        tokens[at : at + random.randint(0, 2)] = random.choices(pieces, k=random.randint(0, 2))
    return "".join(tokens)


def parser(case: int) -> str:
    """Damaged text is refused, or read as a formula whose own text reads back."""
    random = Random(case)
    try:
        formula = sngp.Formula.parse(_garbled(random.choice(TEXTS), PIECES, random, 4))
    except ValueError as error:
        return refusal(error)
    assert str(sngp.Formula.parse(str(formula), formula.names)) == str(formula)
    return "read"


@functools.cache
def _rows() -> tuple[dict[str, np.ndarray], np.ndarray]:
    s, t, u = np.random.default_rng(0).uniform(0.5, 3, (3, 40))
    return {"s": s, "t": t, "u": u}, s / (0.7 + s) * np.exp(-0.4 * t) + 1.3 * u


@functools.cache
def _trajectory() -> tuple[np.ndarray, np.ndarray]:
    times = np.linspace(0, 6, 40)
    noise = np.random.default_rng(0).normal(0, 0.01, (40, 2))
    return times, np.column_stack([np.cos(1.3 * times), np.sin(1.3 * times)]) + noise


def _template(texts: Sequence[str], case: int) -> str:
    """Half of the pieces are a template's own, so that many a damaged one still parses."""
    random = Random(case)
    own = ["s", "t", "u", "a", "f", "g", "f(s)", "g(t, u)", "f()", "+", "*", "/", "-", ","]
    return _garbled(random.choice(texts), random.choice([PIECES, own]), random, 2)


def templates(case: int) -> str:
    """A damaged template, with or without parts, is refused, or fitted with a formula that is finite on the rows."""
    X, y = _rows()
    try:
        result = sngp.fit(X, y, template=_template(TEMPLATES, case), max_evals=20_000, random_state=case)
    except ValueError as error:
        return refusal(error)
    assert np.isfinite(result.predict(X)).all() and str(sngp.Result.from_dict(result.to_dict())) == str(result)
    return "fitted"


def equations(case: int) -> str:
    """A damaged template for a state's rate is refused, or gives a system that can be printed and saved."""
    template = {"s": _template(EQUATIONS, case), "t": "w*s"}
    try:
        found = sngp.fit_dynamics(
            *_trajectory(), names=["s", "t"], template=template, max_evals=20_000, random_state=case
        )
    except ValueError as error:
        return refusal(error)
    assert str(sngp.Dynamics.from_dict(found.to_dict())) == str(found)
    return "fitted"


def dates(case: int) -> str:
    """A column with damaged dates is refused, or read as finite numbers on a scale that can be saved."""
    random = Random(case)
    first, form = datetime(random.choice([1, 1677, 1958, 2024, 9900]), 1, 20), random.choice(DATE_FORMATS)
    step = timedelta(seconds=random.choice([0, 0.001, 70, 90_000, 4e7]))
    cells = [(first + row * step).strftime(form) for row in range(8)]
    for row in random.sample(range(len(cells)), random.choice([1, 1, 2, len(cells)])):
        cells[row] = _garbled(cells[row], DATE_PIECES, random, 2)
    lines = ["date,y", *(f'"{cell}",{row**2 + 0.5}' for row, cell in enumerate(cells))]
    try:
        table = read_table(_written("\n".join(lines).encode()), inputs=["date"])
    except ValueError as error:
        return refusal(error)
    formula = sngp.Formula.parse("date", table.names)
    assert np.isfinite(table.X).all() and sngp.Formula.from_dict(formula.to_dict()).dates == formula.dates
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


def _written(content: bytes | bytearray) -> Path:
    path = Path(_scratch().name, "case")
    path.unlink(missing_ok=True)  # some file systems flush a file that is overwritten
    path.write_bytes(content)
    return path


def _damaged_file(text: str, random: Random, most: int) -> Path:
    if random.random() < 0.3:
        content, at = bytearray(text.encode()), random.randrange(len(text))
        content[at : at + random.choice([0, 1, 9, len(text)])] = random.randbytes(random.randint(0, 2))
    else:
        document = json.loads(text)
        for _ in range(random.randint(1, most)):
            document["payload"] = _damage(document["payload"], random)
        content = bytearray(json.dumps(document).encode())
    return _written(content)


def files(case: int) -> str:
    """A damaged formula, result, checkpoint or tracker of format 1 is refused, or can be printed and saved again."""
    random = Random(case)
    try:
        loaded = sngp.load(_damaged_file(random.choice(SAVED), random, 3))
    except ValueError as error:
        return refusal(error)
    assert str(type(loaded).from_dict(loaded.to_dict())) == str(loaded)
    return "read"


@functools.cache
def _saved_results() -> list[tuple[str, Any]]:
    """Files of format 2, each with rows that it can predict: groups, dates with outliers, parts, and two systems."""
    (X, y), work = _rows(), {"max_evals": 200_000, "random_state": 0}
    noise = np.random.default_rng(1).normal(1, 0.02, len(y))
    grouped = {"s": X["s"], "group": np.tile(["a", "b"], len(y) // 2)}
    dated = {"day": np.datetime64("2024-01-01") + np.arange(len(y)).astype("m8[D]")}
    growth = np.where(np.arange(len(y)) == 7, -999, np.exp(np.arange(len(y)) / 7) * noise)
    found = [
        (
            sngp.fit(grouped, np.where(grouped["group"] == "a", 2.2, 5.1) * X["s"] * noise, groups="group", **work),
            grouped,
        ),
        (sngp.fit(dated, growth, holdout=0.2, **work), dated),
        (sngp.fit(X, y * noise, template=TEMPLATES[0], **work), X),
        (sngp.fit_dynamics(*_trajectory(), names=["s", "t"], template={"s": "a*t"}, **work), None),
        (sngp.fit_dynamics(range(len(y)), _trajectory()[1][:, 0], discrete=True, **work), None),
    ]
    saved = []
    for result, rows in found:
        result.save(path := _written(b""))
        saved.append((path.read_text(encoding="utf-8"), rows))
    return saved


def _uses(loaded: Any, rows: Any) -> list[Callable[[], object]]:
    if isinstance(loaded, sngp.Dynamics):
        start = loaded.start[:1] if loaded.layout.discrete else loaded.start
        return [loaded.latex, loaded.python, loaded.c, lambda: loaded.simulate(start, [0, 1, 2])]
    exports = [functools.partial(loaded.formula.export, name) for name in FORMATS if name != "sympy"]  # it is slow
    on_rows = [functools.partial(method, rows) for method in (loaded.predict, loaded.interval)]
    return [*exports, *on_rows, loaded.rounded, lambda: loaded.formula_for("a"), lambda: loaded.refit(rows, _rows()[1])]


def results(case: int) -> str:
    """A damaged result or system of format 2 is refused, or else each use of it is answered or refused."""
    random = Random(case)
    text, rows = random.choice(_saved_results())
    try:
        loaded = sngp.load(_damaged_file(text, random, 1))
    except ValueError as error:
        return refusal(error)
    assert str(type(loaded).from_dict(loaded.to_dict())) == str(loaded)
    for use in _uses(loaded, rows):
        try:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # other numbers may give NaN
                use()
        except ValueError as error:
            refusal(error)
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
    checks = {check.__name__: check for check in (parser, dates, templates, equations, files, results, tables)}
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
