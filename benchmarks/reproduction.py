"""Tables 1-5 of Kubalík and Babuška (2015) in Markdown, ours beside theirs, and whether their findings hold.

python benchmarks/reproduction.py
"""

import argparse
from collections.abc import Iterator

import numpy as np

from sngp.studies import ALGORITHMS, Comparison, Study, study

VARIANTS = [name for name in ALGORITHMS if name != "GP"]


def swapped(found: Study, new: str, old: str) -> list[Comparison]:
    """Each variant with `new` in its name, against the one that has `old` in its place."""
    pairs = [(name, name.replace(new, old)) for name in VARIANTS if new in name]
    return [comparison for pair in pairs if pair[1] in VARIANTS for comparison in found.compare(*pair)]


def tally(comparisons: list[Comparison]) -> str:
    wins = [c for c in comparisons if c.first_mean < c.second_mean]
    losses = [c for c in comparisons if c.first_mean > c.second_mean]
    return (
        f"better in {len(wins)} of {len(comparisons)} pairs, significantly in {sum(c.significant for c in wins)}; "
        f"significantly worse in {sum(c.significant for c in losses)}"
    )


def findings(found: Study) -> Iterator[str]:
    worse = [cell for cell in found.cells if cell.mean() > 1.3 * cell.published.fitness + 0.15]
    yield (
        f"Mean fitness is within 1.3 times the paper's plus 0.15, or better, in {len(found.cells) - len(worse)} of "
        f"{len(found.cells)} cells" + "".join(f"; not for {cell.algorithm} on {cell.problem}" for cell in worse)
    )
    ratios = [cell.mean("size") / cell.published.size for cell in found.cells if cell.algorithm != "GP"]
    yield f"SNGP's mean sizes are {min(ratios):.2f} to {max(ratios):.2f} times the paper's"
    yield f"Depthwise against random selection: {tally(swapped(found, 'depthwise', 'random'))}"
    yield f"upToN 5 against 1: {tally(swapped(found, '_5_', '_1_'))}"
    for move in ("moveLeft", "moveRight"):
        yield f"{move} against noMove: {tally(swapped(found, move, 'noMove'))}"
    for problem in found.by_problem():
        best = min((found[problem, name] for name in VARIANTS), key=lambda cell: cell.mean())
        (c,) = [c for c in found.compare(best.algorithm, "GP") if c.problem == problem]
        published = min(found[problem, name].published.fitness for name in VARIANTS)
        yield (
            f"On {problem} the best SNGP, {c.first}, {'beats' if c.first_mean < c.second_mean else 'loses to'} GP: "
            f"{c.first_mean:.3g} against {c.second_mean:.3g}, p = {c.p_value:.2g} "
            f"(in the paper, {published:g} against {found[problem, 'GP'].published.fitness:g})"
        )
    gp, sngp = (np.mean([c.mean("size") for c in found.cells if c.algorithm in names]) for names in (["GP"], VARIANTS))
    yield f"SNGP's solutions have {sngp:.0f} distinct nodes on average, and GP's have {gp:.0f} tree nodes"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--problem", nargs="+", default=["f1", "f2", "f3", "f4", "f5"])
    options = parser.parse_args()
    found = study(options.problem, runs=options.runs, n_jobs=options.jobs)
    print(found.table("markdown"))
    if not found.interrupted:
        print("\n**Findings**\n\n" + "\n".join(f"- {finding}." for finding in findings(found)))


if __name__ == "__main__":
    main()
