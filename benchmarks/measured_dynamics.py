"""Equations of motion from real rows, with the default budget.

    python benchmarks/measured_dynamics.py FOLDER --only lynx tanks emps pendulum

The folder holds lynx_hare.csv, cascaded_tanks.csv, emps_train.csv.gz and pendulum_{refined,random}_{train,test}.csv.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import sngp

EMPS = {"inertia": 95.1, "viscous": 203.5, "dry": 20.4}
ARX_ORDERS, GIVEN_ROWS = range(1, 13), 12


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def lynx(folder: Path, seed: int) -> None:
    table = pd.read_csv(folder / "lynx_hare.csv")
    X = table[["lynx", "hare"]]
    result = sngp.fit_dynamics(table["year"], X, random_state=seed)
    print(
        f"{result}\nRMS error of the free run: {rms(result.simulate(result.start, table['year']) - X.to_numpy()):.2f}"
    )


def arx_error(train: np.ndarray, test: np.ndarray, outputs: int, inputs: int) -> float:
    """Of the free run on the test record. Each record has the columns u and y."""

    def row(u: np.ndarray, y: np.ndarray, k: int) -> np.ndarray:
        return np.r_[y[k - outputs : k], u[k - inputs : k], 1]

    rows = range(GIVEN_ROWS, len(train))
    weights = np.linalg.lstsq([row(*train.T, k) for k in rows], train[GIVEN_ROWS:, 1])[0]
    u, y = test.T.copy()
    for k in range(GIVEN_ROWS, len(test)):
        y[k] = row(u, y, k) @ weights
    return rms(y - test[:, 1])


def tanks(folder: Path, seed: int) -> None:
    table = pd.read_csv(folder / "cascaded_tanks.csv")
    t, train, test = table["t"], table[["uEst", "yEst"]].to_numpy(), table[["uVal", "yVal"]].to_numpy()
    result = sngp.fit_dynamics(t, train[:, 1], inputs=train[:, 0], discrete=True, names=["y"], random_state=seed)
    error = rms(result.simulate(test[:GIVEN_ROWS, 1], t, test[:, 0])[:, 0] - test[:, 1])
    arx = min((arx_error(train, test, *orders), orders) for orders in product(ARX_ORDERS, repeat=2))
    print(
        f"{result}\nFree run on the test record: {error:.3f}; the ARX model that is best there, {arx[1]}: {arx[0]:.3f}"
    )


def emps(folder: Path, seed: int) -> None:
    table = pd.read_csv(folder / "emps_train.csv.gz")
    for template in (None, "(force - viscous*x_dot - dry*sign(x_dot) - offset)/inertia"):
        options = {"inputs": table[["force"]], "order": 2, "template": template, "random_state": seed}
        result = sngp.fit_dynamics(table["t"], table["position"], names=["x"], **options)
        # The friction at two speeds in both directions, whatever the form.
        points = {"x": table["position"].mean(), "x_dot": [0.04, 0.12, -0.04, -0.12]}
        idle = result.formulas[0](points | {"force": 0})
        inertia = 1 / np.mean(result.formulas[0](points | {"force": 1}) - idle)
        viscous, dry = np.polyfit(points["x_dot"][:2], inertia * (idle[2:] - idle[:2]) / 2, 1)
        found = zip(EMPS.items(), (inertia, viscous, dry), strict=True)
        print(result, *(f"{name}: {value:.1f} ({value / known - 1:+.1%})" for (name, known), value in found), sep="\n")


def pendulum(folder: Path, seed: int) -> None:
    """Each row is a run of one step."""
    for kind in ("refined", "random"):
        train, test = (pd.read_csv(folder / f"pendulum_{kind}_{part}.csv") for part in ("train", "test"))
        names, count = ["angle", "velocity"], len(train)
        after = [f"next_{name}" for name in names]
        result = sngp.fit_dynamics(
            np.tile([0, 1], count),
            train[names + after].to_numpy().reshape(-1, 2),
            inputs={"voltage": train["voltage"].to_numpy().repeat(2)},
            groups=np.arange(count).repeat(2),
            discrete=True,
            names=names,
            max_size=40,
            random_state=seed,
        )
        print(result.export("text"))
        for formula, target in zip(result.formulas, after, strict=True):
            print(f"{kind}, {target}: test MSE {rms(formula(test) - test[target]) ** 2:.3g} in {formula.size} nodes")


def main() -> None:
    cases = {case.__name__: case for case in (lynx, tanks, emps, pendulum)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=list(cases), choices=list(cases))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for name in args.only:
        cases[name](args.folder, args.seed)


if __name__ == "__main__":
    main()
