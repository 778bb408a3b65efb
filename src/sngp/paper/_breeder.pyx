"""Koza's generational GP: initialisation, selection, subtree crossover, subtree mutation and reproduction."""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .._random cimport Random, below, chance, mixed, uniform
from ._forest cimport CONSTANT, MAX_DEPTH, MAX_SIZE, NONE, Forest, Node

cdef enum:
    RETRIES = 100  # draws in search of a first-generation tree that is not a duplicate
    NODE_ROWS_BETWEEN_CHECKS = 10_000_000  # a few milliseconds


@cython.final
cdef class Breeder:
    """A population, bred as a GP configuration says, and the best tree so far."""

    cdef Forest forest
    cdef Random random
    cdef int count, tournament, initial_depth, max_depth
    cdef double crossover, mutation, internal_bias, constant_share, low, high
    cdef int[::1] trees, children, constants
    cdef double[::1] fitness, wheel
    cdef int best
    cdef readonly int scored  # how many of this generation's trees have their fitness
    cdef readonly double best_fitness

    def __cinit__(self, Forest forest not None, gp, programs, Random seed):
        self.forest, self.random, self.count = forest, seed, gp.population
        self.tournament = gp.tournament if gp.selection == "tournament" else 0
        self.initial_depth, self.max_depth = gp.initial_depth[1], gp.max_depth or MAX_DEPTH
        self.crossover, self.mutation, self.internal_bias = gp.crossover, gp.mutation, gp.internal_bias
        if gp.random_constants is not None:
            self.constant_share, (self.low, self.high) = gp.constant_share, gp.random_constants
        self.constants = np.array([forest.make(CONSTANT, NONE, NONE, value) for value in gp.constants], np.intc)
        self.trees, self.children = np.zeros((2, self.count), np.intc)
        self.fitness, self.wheel = np.zeros((2, self.count))
        if len(programs) > self.count:
            raise ValueError(f"there are {len(programs)} programs for a population of {self.count}")
        full_share = {"grow": 0, "half_and_half": 0.5, "full": 1}[gp.initialisation]
        seen = set()
        for i in range(self.count):
            if i < len(programs):
                self.trees[i] = forest.plant(programs[i])
            else:
                self.trees[i] = self.unseen_tree(seen, gp.initial_depth[0], full_share)
        self.best, self.best_fitness = forest.share(self.trees[0]), INFINITY

    @property
    def evaluations(self):
        return self.forest.evaluations

    def best_tree(self):
        """The nodes of the best tree so far, and its size."""
        return self.forest.export(self.best), self.forest.nodes[self.best].size

    def individuals(self):
        """The nodes and the fitness of each tree that has been scored."""
        return [(self.forest.export(self.trees[i]), self.fitness[i]) for i in range(self.scored)]

    def score(self):
        """Score more of this generation. It returns after a few milliseconds, or when the best so far improves."""
        cdef long long last = self.forest.evaluations + 1 + NODE_ROWS_BETWEEN_CHECKS // self.forest.length
        cdef int i
        with nogil:
            for i in range(self.scored, self.count):
                self.fitness[i], self.scored = self.forest.fitness(self.trees[i]), i + 1
                if self.fitness[i] < self.best_fitness:
                    self.forest.release(self.best)
                    self.best, self.best_fitness = self.forest.share(self.trees[i]), self.fitness[i]
                    break
                if self.forest.evaluations >= last:
                    break
        self.forest.operator_set.raise_pending()

    def breed(self):
        """Replace a scored generation by its children."""
        cdef double total = 0
        cdef int i
        with nogil:
            for i in range(self.count):
                total += 1 / (1 + self.fitness[i])  # Koza's adjusted fitness
                self.wheel[i] = total
            for i in range(self.count):
                self.children[i] = self.child()
            for i in range(self.count):
                self.forest.release(self.trees[i])
                self.trees[i] = self.children[i]
        self.scored = 0

    cdef int child(self) except -1 nogil:
        cdef double way = uniform(&self.random)
        cdef int graft, parent = self.select()
        if way < self.crossover:
            graft = self.forest.share(self.random_subtree(self.select()))
        elif way < self.crossover + self.mutation:
            graft = self.random_tree(self.initial_depth, False)
        else:
            return self.forest.share(parent)
        cdef bint internal = self.picks_internal(parent)
        cdef int point = below(&self.random, self.forest.points(parent, internal))
        cdef int child = self.forest.replaced(parent, internal, point, graft)
        if self.forest.nodes[child].depth <= self.max_depth and self.forest.nodes[child].size <= MAX_SIZE:
            return child
        self.forest.release(child)
        return self.forest.share(parent)

    cdef inline bint picks_internal(self, int tree) noexcept nogil:
        return self.forest.nodes[tree].internal > 0 and chance(&self.random, self.internal_bias)

    cdef int random_subtree(self, int tree) noexcept nogil:
        cdef bint internal = self.picks_internal(tree)
        return self.forest.subtree(tree, internal, below(&self.random, self.forest.points(tree, internal)))

    cdef int select(self) noexcept nogil:
        cdef int _, rival, winner = below(&self.random, self.count)
        if not self.tournament and self.wheel[self.count - 1] > 0:
            winner = self.spin()
        for _ in range(self.tournament - 1):
            rival = below(&self.random, self.count)
            winner = rival if self.fitness[rival] < self.fitness[winner] else winner
        return self.trees[winner]

    cdef int spin(self) noexcept nogil:
        cdef double ball = uniform(&self.random) * self.wheel[self.count - 1]
        cdef int middle, low = 0, high = self.count - 1
        while low < high:
            middle = (low + high) // 2
            if self.wheel[middle] > ball:
                high = middle
            else:
                low = middle + 1
        return low

    cdef int random_tree(self, int depth, bint full) except -1 nogil:
        """The full method, or grow, which draws each node from the functions and the terminals alike."""
        cdef int functions = self.forest.operator_set.count
        cdef int terminals = self.forest.columns + self.constants.shape[0] + (self.constant_share > 0)
        cdef int op = below(&self.random, functions if full else functions + terminals)
        if depth <= 1 or op >= functions:
            return self.random_terminal()
        cdef int a = self.random_tree(depth - 1, full)
        cdef int b = self.random_tree(depth - 1, full) if self.forest.operator_set.ops[op].arity == 2 else NONE
        return self.forest.make(op, a, b, 0)

    cdef int random_terminal(self) except -1 nogil:
        if chance(&self.random, self.constant_share):
            return self.forest.make(CONSTANT, NONE, NONE, self.low + (self.high - self.low) * uniform(&self.random))
        cdef int columns = self.forest.columns, terminal = below(&self.random, columns + self.constants.shape[0])
        return terminal if terminal < columns else self.forest.share(self.constants[terminal - columns])

    cdef int unseen_tree(self, set seen, int least_depth, double full_share) except -1:
        cdef int _, depth, tree = NONE
        for _ in range(RETRIES):
            self.forest.release(tree)
            depth = least_depth + below(&self.random, self.initial_depth - least_depth + 1)
            tree = self.random_tree(depth, chance(&self.random, full_share))
            if (digest := self.digest(tree)) not in seen:
                seen.add(digest)
                break
        return tree

    cdef uint64_t digest(self, int tree) noexcept nogil:
        if tree < self.forest.columns:
            return mixed(tree)
        cdef Node node = self.forest.nodes[tree]
        cdef uint64_t value
        memcpy(&value, &node.value, sizeof(value))
        return mixed(mixed(mixed(value + node.op + 9) + self.digest(node.a)) + self.digest(node.b))
