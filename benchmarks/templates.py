"""How many of NIST's certified optima a template reaches, with no starting values and no bounds.

    python benchmarks/templates.py FOLDER

The folder holds NIST's nonlinear regression sets as <name>.csv, and models.csv with the columns name, model, response,
variables and rss. A set counts if every seed reaches its residual sum of squares to 1e-4.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np

import sngp

NEAR = 1e-4
ROUNDING = 1e-22  # of y's own sum of squares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    reached, seconds = [], []
    for row in csv.DictReader((args.folder / "models.csv").read_text().splitlines()):
        table, names = (
            np.genfromtxt(args.folder / f"{row['name']}.csv", delimiter=",", names=True),
            row["variables"].split(),
        )
        X, y = np.column_stack([table[name] for name in names]), table["y"]
        y, started = np.log(y) if row["response"] == "log(y)" else y, time.perf_counter()
        results = [sngp.fit(X, y, names=names, template=row["model"], random_state=seed) for seed in args.seeds]
        seconds.append((time.perf_counter() - started) / len(args.seeds))
        worst = max(np.sum((result.predict(X) - y) ** 2) for result in results)
        reached.append(worst <= float(row["rss"]) * (1 + NEAR) + ROUNDING * y @ y)
        notes = {note for result in results for note in result.notes}
        print(f"{row['name']:10}{seconds[-1]:6.2f} s  {worst / float(row['rss']):.5f} of the certified sum", *notes)
    print(f"{sum(reached)} of {len(reached)}; median {np.median(seconds):.2f} s, longest {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
