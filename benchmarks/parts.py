"""Laws that the search misses, given their outer form with two parts to find.

python benchmarks/parts.py --plain    (without the outer form)
python benchmarks/parts.py
"""

import argparse
import csv
from pathlib import Path

import judge
from recovery import problems

import sngp

LAWS = Path(__file__).with_suffix(".csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--plain", action="store_true")
    parser.add_argument("--seconds", type=float, default=1.0)
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--seed", type=int, default=0)
    args, found = parser.parse_args(), []
    rows = csv.DictReader(LAWS.read_text().splitlines())
    for row, (name, law, X, y, *fresh) in zip(rows, problems(LAWS, args.noise, args.seed), strict=True):
        options = {"template": None if args.plain else row["template"], "names": row["variables"].split()}
        result = sngp.fit(X, y, max_time=args.seconds, random_state=args.seed, **options)
        text = str(sngp.Formula(result.formula.nodes, [f"x{j}" for j in range(X.shape[1])]))
        found.append(judge.judge(text, law, *fresh, noisy=args.noise > 0)[0])
        print(f"{'found' if found[-1] else 'missed'} {name}, {result.seconds:.2f} s: {str(result.formula)[:150]}")
    print(f"{sum(found)} of {len(found)} recovered")


if __name__ == "__main__":
    main()
