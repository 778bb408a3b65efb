"""Laws recovered against the time limit, for sngp and its peers.

python benchmarks/recovery_plot.py feynman.csv docs/recovery.png
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
from recovery import score

#: The peers take whole seconds.
LIMITS = {"sngp": (0.01, 0.03, 0.1, 0.3, 1.0, 10.0)} | dict.fromkeys(("rils_rols", "hroch", "operon"), (1.0, 10.0))
LABELS = {"sngp": "sngp", "rils_rols": "RILS-ROLS", "hroch": "HROCH", "operon": "Operon"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("laws", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--long-runs-of", metavar="MACHINE", help="a folder of results/, for the peers' 10 s runs")
    args = parser.parse_args()
    total = len(args.laws.read_text().splitlines()) - 1
    figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    for method, limits in LIMITS.items():
        scores = [score(args.laws, method, one, machine=args.long_runs_of if one > 1 else None) for one in limits]
        axes.plot(limits, scores, "o-", label=LABELS[method])
    axes.set(xscale="log", ylim=(0, total * 1.02), xlabel="Time limit for each law, seconds, one thread")
    axes.set(ylabel=f"Laws recovered cleanly, of {total}")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(args.picture, dpi=110)


if __name__ == "__main__":
    main()
