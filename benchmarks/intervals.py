"""Whether 95% intervals and the expected error hold on new rows, by simulation on the laws of a file.

python benchmarks/intervals.py benchmarks/laws.csv
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from recovery import problems

import sngp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("laws", type=Path)
    parser.add_argument("--noise", type=float, default=0.05)
    parser.add_argument("--max-evals", type=int, default=2_000_000)
    args = parser.parse_args()
    print("| Training rows | New rows inside the 95% interval | Their error over the expected error |\n|---|---|---|")
    for rows in (20, 60, 250):
        covered, ratios = [], []
        for _, _, X, y, *_ in problems(args.laws, args.noise):
            result = sngp.fit(X[:rows], y[:rows], max_evals=args.max_evals, random_state=0)
            with warnings.catch_warnings(action="ignore"):
                (low, high), errors = result.interval(X[250:]), result.predict(X[250:]) - y[250:]
            covered.append(np.mean((low < y[250:]) & (y[250:] < high)))
            ratios.append(np.sqrt(np.mean(errors**2)) / result.uncertainty.expected_error)
        print(f"| {rows} | {np.mean(covered):.1%} | {np.nanmedian(ratios):.2f} (median) |")


if __name__ == "__main__":
    main()
