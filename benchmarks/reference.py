"""Single Node GP in plain Python: the baseline of engine.py, and the reference against which the engine is tested."""

import math
import operator
from dataclasses import dataclass
from random import Random

import numpy as np

FUNCTIONS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "pdiv": lambda a, b: a / b if b else 1.0}
ARRAY_FUNCTIONS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "pdiv": lambda a, b: np.where(b, a / b, 1.0)}

Link = tuple[str, int, int]  # a function, and its two operands


class Population:
    """The terminals, then a function node for each link. With `numpy`, a node is evaluated by NumPy calls."""

    def __init__(self, X: np.ndarray, y: np.ndarray, links: list[Link], numpy: bool = False) -> None:
        self.numpy = numpy
        vector = np.array if numpy else np.ndarray.tolist
        terminals = [vector(column) for column in (*np.transpose(X).astype(float), np.ones(len(y)))]
        self.y = vector(np.asarray(y, float))
        self.terminals, self.size = len(terminals), len(terminals) + len(links)
        self.links = [None] * self.terminals + list(links)
        self.outputs = terminals + [None] * len(links)
        self.fitness = [self.error(outputs) for outputs in terminals] + [math.inf] * len(links)
        self.evaluate(set(self.function_nodes()))

    def function_nodes(self) -> range:
        return range(self.terminals, self.size)

    def best(self) -> int:
        return self.fitness.index(min(self.fitness))

    def error(self, outputs) -> float:
        if self.numpy:
            total = float(np.abs(outputs - self.y).sum())
        else:
            total = sum([abs(output - target) for output, target in zip(outputs, self.y, strict=True)])
        return total if math.isfinite(total) else math.inf

    @np.errstate(all="ignore")
    def evaluate(self, changed: set[int]) -> None:
        """Evaluate the changed nodes, and the nodes that use them."""
        for node in self.function_nodes():
            function, a, b = self.links[node]
            if node in changed or a in changed or b in changed:
                changed.add(node)
                if self.numpy:
                    self.outputs[node] = ARRAY_FUNCTIONS[function](self.outputs[a], self.outputs[b])
                else:
                    self.outputs[node] = list(map(FUNCTIONS[function], self.outputs[a], self.outputs[b]))
                self.fitness[node] = self.error(self.outputs[node])

    def point(self, node: int, operand: int, successor: int) -> None:
        function, a, b = self.links[node]
        self.links[node] = (function, a, successor) if operand else (function, successor, b)

    def snapshot(self) -> tuple[list, list, list]:
        return self.links.copy(), self.outputs.copy(), self.fitness.copy()

    def restore(self, snapshot: tuple[list, list, list]) -> None:
        self.links, self.outputs, self.fitness = (part.copy() for part in snapshot)

    def depths(self, root: int) -> dict[int, int]:
        """The function nodes of a tree, in falling order, each with its longest path from the root."""
        depths = {root: 0}
        for node in range(root, self.terminals - 1, -1):
            if node in depths:
                for operand in self.links[node][1:]:
                    depths[operand] = max(depths.get(operand, 0), depths[node] + 1)
        return {node: depths[node] for node in sorted(depths, reverse=True) if node >= self.terminals}

    def fittest_user(self, used: int) -> int:
        """The root of the fittest tree that uses a node."""
        users = {used}
        for node in range(used + 1, self.size):
            _, a, b = self.links[node]
            if a in users or b in users:
                users.add(node)
        return min(sorted(users), key=self.fitness.__getitem__)

    def move(self, right: bool) -> None:
        """Write a compact copy of the best tree to the first or the last function positions."""
        tree = sorted(self.depths(self.best()))
        first = self.size - len(tree) if right else self.terminals
        end = first + len(tree)
        place = {node: first + i for i, node in enumerate(tree)}
        self.links[first:end] = [(f, place.get(a, a), place.get(b, b)) for f, a, b in map(self.links.__getitem__, tree)]
        overwritten = {node: new for node, new in place.items() if node < end}
        self.links[end:] = [(f, overwritten.get(a, a), overwritten.get(b, b)) for f, a, b in self.links[end:]]
        self.evaluate(set(range(first, self.size)))


@dataclass
class Climber:
    """Figure 1 of Kubalík and Babuška (2015)."""

    population: Population
    random: Random
    up_to_n: int = 5
    selection: str = "depthwise"
    move: str = "noMove"
    move_when: str = "improved"
    acceptance: str = "best"

    def iterate(self) -> None:
        population, before = self.population, self.population.snapshot()
        best_so_far, standing = min(population.fitness), self.standing()
        mutations = [self.draw_mutation() for _ in range(1 + self.random.randrange(self.up_to_n))]
        for mutation in mutations:
            population.point(*mutation)
        population.evaluate({node for node, _, _ in mutations})
        if self.standing() > standing:
            population.restore(before)
        elif self.move != "noMove":
            right = self.move == "moveRight"
            applicable = min(population.fitness) < best_so_far and not (
                right and 2 * population.best() >= population.size
            )
            if applicable or self.move_when == "kept":
                population.move(right)

    def standing(self) -> tuple[float, ...]:
        """What an iteration must not raise."""
        fitness = self.population.fitness
        if self.acceptance == "best":
            return (min(fitness),)
        return fitness.count(math.inf), sum(value for value in fitness if value < math.inf)

    def draw_mutation(self) -> tuple[int, int, int]:
        node = self.draw(self.population.function_nodes())
        if self.selection == "depthwise":
            depths = self.population.depths(self.population.fittest_user(node))
            node = max(self.draw(list(depths)), self.draw(list(depths)), key=depths.__getitem__)
        return node, self.random.randrange(2), self.random.randrange(node)

    def draw(self, nodes):
        return nodes[self.random.randrange(len(nodes))]


def random_links(random: Random, terminals: int, size: int = 400, functions=tuple(FUNCTIONS)) -> list[Link]:
    links = []
    for node in range(terminals, size):
        function, b, a = functions[random.randrange(len(functions))], random.randrange(node), random.randrange(node)
        links.append((function, a, b))
    return links
