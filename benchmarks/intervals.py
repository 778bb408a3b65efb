"""Whether 95% intervals and the expected error hold on new rows, by simulation on the laws of a file.

python benchmarks/intervals.py benchmarks/laws.csv
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from recovery import problems

import sngp


def past_the_data(path: Path, max_evals: int, seeds: range) -> None:
    """Fit 40 rows with 3% noise from the lower 70% of the first column, and check the rest of both parts."""
    figures = []
    for seed in seeds:
        for _, _, X, y, fresh_X, fresh_y in problems(path, seed=seed):
            X, y = np.vstack([X, fresh_X]), np.append(y, fresh_y)
            lower = X[:, 0] < X[:, 0].min() + 0.7 * np.ptp(X[:, 0])
            noise = 0.03 * np.sqrt(np.mean(y[lower] ** 2))
            y = y + noise * np.random.default_rng(seed).standard_normal(len(y))
            fitted, inside = np.split(np.flatnonzero(lower), [40])
            with warnings.catch_warnings(action="ignore"):
                low, high = sngp.fit(X[fitted], y[fitted], max_evals=max_evals, random_state=seed).interval(X)
            covered = (low < y) & (y < high)
            figures.append((covered[inside].mean(), covered[~lower].mean(), np.nanmean((high - low)[inside]) / noise))
    inside, past, width = np.mean(figures, axis=0)
    print(f"Inside the 95% interval: {inside:.1%} of new rows among the data, and {past:.1%} of those past them")
    print(f"Its mean width among the data: {width:.2f} deviations of the noise")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("laws", type=Path)
    parser.add_argument("--noise", type=float, default=0.05)
    parser.add_argument("--max-evals", type=int, default=2_000_000)
    parser.add_argument("--past", action="store_true", help="check rows past the data instead")
    args = parser.parse_args()
    if args.past:
        past_the_data(args.laws, args.max_evals, range(3))
        return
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
