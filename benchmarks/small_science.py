"""Whether the pick is the known law, on small tables from the history of science.

    python benchmarks/small_science.py FOLDER --seconds 5

The folder holds the tables of Cranmer (2023) under the names below. A pick counts if the known form, with some
constants other than zero, equals it on and between the rows, and if it is within the size bound of `judge`.
"""

import argparse
from pathlib import Path

import judge
import methods
import numpy as np
import sympy
from scipy.optimize import least_squares

# The form, and constants from which to start fitting it.
LAWS = {
    "hubble": ("a*x0", [400]),
    "kepler": ("a*x0**(3/2)", [365]),
    "leavitt": ("a + b*x0", [15, -2]),
    "tully_fisher": ("a + b*log(x0)", [-5, -2]),
    "bode": ("a + b*exp(c*x0)", [0.4, 0.3, 0.7]),
    "newton": ("a + log(x1*x2/x0**2)", [-23]),
    "ideal_gas": ("a + log(x0*x1/x2)", [2]),
    "planck": ("a + 3*log(x0) - b*x0/x1 - log(1 - exp(-b*x0/x1))", [-114, 4.8e-11]),
    "rydberg": ("a - log(1/x0**2 - 1/x1**2)", [-16]),
    "schechter": ("a + b*log(x0) + c*x0", [-2, -1.2, -4e-9]),
}


def is_the_law(text: str, form: str, start: list[float], X: np.ndarray) -> bool:
    found, law = judge.read(text, ()), judge.read(form, ())
    X = np.concatenate([X, (X[1:] + X[:-1]) / 2])
    shown, known = judge.compiled(found, X)(), judge.compiled(law, X, sympy.symbols("a b c")[: len(start)])
    if judge.size(found) > 2 * judge.size(law) + 5 or not 0 < shown.std() < np.inf:
        return False
    fitted = least_squares(
        lambda ratios: np.nan_to_num(known(*(ratios * start)) - shown, nan=1e6) / shown.std(),
        np.ones(len(start)),
        method="lm",
        xtol=1e-15,
        ftol=1e-15,
    )
    return bool(np.abs(fitted.fun).max() < 1e-8 and np.abs(fitted.x).min() > 1e-6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", choices=methods.METHODS, default="sngp")
    parser.add_argument("--seconds", type=float, default=5.0)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    found = 0
    for name, (form, start) in LAWS.items():
        table = np.loadtxt(args.folder / f"{name}.csv", delimiter=",", skiprows=1)
        text = methods.run(args.method, table[:, :-1], table[:, -1], args.seconds, args.seed)
        right = is_the_law(text, form, start, table[:, :-1])
        found += right
        print(f"{'found ' if right else 'missed'} {name}: {text}", flush=True)
    print(f"{args.method}, {args.seconds:g} s: {found} of {len(LAWS)}")


if __name__ == "__main__":
    main()
