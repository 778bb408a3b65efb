"""A whole run of the paper's GP on f3, against gplearn, DEAP and Operon set up alike; a study on two cores and one.

    taskset -c 1 python benchmarks/tree_gp.py peers
    python benchmarks/tree_gp.py cores

Each peer has the paper's population, generations, tournaments, crossover rate, functions and error, with no mutation.
What differs: gplearn has no depth limit, and Operon computes in float32, does not protect its division, weights its
variables, scales each tree's output linearly and limits its length. gplearn and DEAP count depth in links, and so get
depths lower by one.
"""

import argparse
import operator
import random
import time
from dataclasses import replace

import numpy as np

from sngp.paper import GP
from sngp.studies import PROBLEMS, study
from sngp.studies.tables import render

X, Y = np.array(PROBLEMS["f3"].X), np.array(PROBLEMS["f3"].y)
Outcome = tuple[float, int]  # the best tree's sum of absolute errors, and its size


def sngp(gp: GP, seed: int) -> Outcome:
    run = gp.run(X, Y, random_state=seed)
    return run.fitness, run.size


def gplearn(gp: GP, seed: int) -> Outcome:
    from gplearn.genetic import SymbolicRegressor

    model = SymbolicRegressor(
        population_size=gp.population,
        generations=gp.generations,
        tournament_size=gp.tournament,
        stopping_criteria=-1.0,
        const_range=(1.0, 1.0),
        init_depth=(gp.initial_depth[0] - 1, gp.initial_depth[1] - 1),
        parsimony_coefficient=0.0,
        p_crossover=gp.crossover,
        p_subtree_mutation=0.0,
        p_hoist_mutation=0.0,
        p_point_mutation=0.0,
        low_memory=True,
        random_state=seed,
    ).fit(X, Y)
    return model._program.raw_fitness_ * len(Y), model._program.length_


def deap(gp: GP, seed: int) -> Outcome:
    from deap import algorithms, base, tools
    from deap import gp as trees

    primitives = trees.PrimitiveSet("f", 1)
    for function in (np.add, np.subtract, np.multiply):
        primitives.addPrimitive(function, 2)
    primitives.addPrimitive(lambda a, b: np.where(b, np.divide(a, b), 1.0), 2, "pdiv")
    primitives.addTerminal(1.0)

    class Fitness(base.Fitness):
        weights = (-1.0,)

    class Individual(trees.PrimitiveTree):
        def __init__(self, content):
            super().__init__(content)
            self.fitness = Fitness()

    def evaluate(individual):
        error = float(np.abs(trees.compile(individual, primitives)(X[:, 0]) - Y).sum())
        return (error if np.isfinite(error) else np.inf,)

    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", tools.selTournament, tournsize=gp.tournament)
    toolbox.register("mate", trees.cxOnePointLeafBiased, termpb=1 - gp.internal_bias)
    toolbox.decorate("mate", trees.staticLimit(operator.attrgetter("height"), gp.max_depth - 1))
    random.seed(seed)
    least, most = gp.initial_depth
    population = [Individual(trees.genHalfAndHalf(primitives, least - 1, most - 1)) for _ in range(gp.population)]
    best = tools.HallOfFame(1)
    with np.errstate(all="ignore"):
        algorithms.eaSimple(population, toolbox, gp.crossover, 0, gp.generations - 1, halloffame=best, verbose=False)
    return best[0].fitness.values[0], len(best[0])


def operon(gp: GP, seed: int) -> Outcome:
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,constant,variable",
        objectives=["mae"],
        population_size=gp.population,
        pool_size=gp.population,
        generations=gp.generations - 1,
        tournament_size=gp.tournament,
        crossover_probability=gp.crossover,
        crossover_internal_probability=gp.internal_bias,
        mutation_probability=0.0,
        initialization_method="koza",
        initialization_max_depth=gp.initial_depth[1],
        initialization_max_length=2 ** gp.initial_depth[1] - 1,
        max_depth=gp.max_depth,
        max_length=200,
        optimizer_iterations=0,
        max_evaluations=10**15,
        n_threads=1,
        random_state=seed,
    ).fit(np.asfortranarray(X), Y)
    return float(np.abs(model.predict(np.asfortranarray(X)) - Y).sum()), model.model_.Length


def peers(options: argparse.Namespace) -> None:
    gp, table, own = GP(generations=options.generations), [], None
    for method, runs in ((sngp, 100), (operon, 20), (deap, 5), (gplearn, 3)):
        method(replace(gp, generations=2, population=20), 0)  # pays for the imports
        runs, started = min(runs, options.runs), time.process_time()
        fitness, size = np.mean([method(gp, seed) for seed in range(1, runs + 1)], axis=0)
        seconds = (time.process_time() - started) / runs
        own = own or seconds
        table.append(
            [method.__name__, str(runs), f"{seconds:.3g}", f"{seconds / own:,.0f}x", f"{fitness:.3g}", f"{size:.0f}"]
        )
    headings = ["method", "runs", "CPU seconds a run", "against sngp", "mean fitness", "mean size of the best tree"]
    print(render("The paper's GP on f3", [headings, *table], "markdown"))


def cores(options: argparse.Namespace) -> None:
    study("f1", "GP", runs=1)  # pays for the imports
    seconds = []
    for jobs in (1, 2):
        started = time.perf_counter()
        study(runs=options.runs, n_jobs=jobs)
        seconds.append(time.perf_counter() - started)
    table = [[str(jobs), f"{spent:.1f}", f"{seconds[0] / spent:.2f}x"] for jobs, spent in enumerate(seconds, 1)]
    print(render(f"The 50 cells at {options.runs} runs", [["cores", "seconds", "speed-up"], *table], "markdown"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["peers", "cores"])
    parser.add_argument("--runs", type=int, default=100, help="the slower peers do fewer")
    parser.add_argument("--generations", type=int, default=GP().generations, help="for peers")
    options = parser.parse_args()
    {"peers": peers, "cores": cores}[options.measure](options)


if __name__ == "__main__":
    main()
