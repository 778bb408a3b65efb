"""The paper's node selection and moves, on the shared climbing loop."""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from .._climb cimport Climber
from .._core cimport Graph, Link, cell_of
from .._random cimport below, chance


@cython.final
cdef class PaperClimber(Climber):
    """Climbs a graph as a variant says, and keeps the best tree so far apart from it."""

    cdef bint depthwise, moves, move_right, move_always
    cdef double function_mutation
    cdef int[::1] fittest_user, tree, depths
    cdef double[::1] user_fitness
    cdef int tree_root, tree_size
    cdef long long version  # of the graph that `fittest_user` and `tree` describe
    cdef Link[::1] best_links
    cdef int best_root
    cdef readonly double best_fitness

    def __cinit__(self, Graph graph not None, variant):
        self.graph, self.up_to_n, self.by_sum = graph, variant.up_to_n, variant.acceptance == "sum"
        self.depthwise = variant.selection == "depthwise"
        self.moves, self.move_right = variant.move != "noMove", variant.move == "moveRight"
        self.move_always = variant.move_when == "kept"
        self.function_mutation = variant.function_mutation
        self.fittest_user, self.tree, self.depths = np.zeros((3, graph.size), np.intc)
        self.user_fitness = np.zeros(graph.size)
        self.best_links = graph.links.copy()
        self.forget_best()

    def forget_best(self):
        """Take the graph's best as the best so far, as is due when its data has been replaced."""
        self.best_fitness = INFINITY
        self.note_best()

    def run(self, long long iterations):
        """Climb for at most this many iterations. It returns early when the best so far improves."""
        self.graph.keep()
        self.note_best()
        with nogil:
            self.climb(iterations)
        self.graph.operator_set.raise_pending()

    def perturb(self, int mutations):
        """Apply mutations, the first of them in the best tree, and keep them whatever comes of it."""
        cdef int _, size = self.graph.collect(&self.graph.links[0], self.graph.best, &self.tree[0], &self.depths[0])
        if size:
            self.graph.smut(self.tree[below(&self.graph.random, size)])
        for _ in range(mutations - (size > 0)):
            self.graph.smut(self.any_function_node())
        self.graph.keep()
        self.note_best()

    def best_tree(self):
        """The nodes of the best tree so far."""
        self.graph.keep()
        self.graph.links[:] = self.best_links
        try:
            return self.graph.tree(self.best_root)
        finally:
            self.graph.revert()

    cdef void mutate(self, int n) noexcept nogil:
        cdef int node = self.select_depthwise() if self.depthwise else self.any_function_node()
        if self.function_mutation and chance(&self.graph.random, self.function_mutation):
            self.graph.change_operator(node)
        else:
            self.graph.smut(node)

    cdef bint kept(self, bint improved) noexcept nogil:
        cdef bint record = self.note_best()
        cdef bint applicable = improved and (not self.move_right or 2 * self.graph.best < self.graph.size)
        if self.moves and (applicable or self.move_always):
            self.graph.move(self.move_right)
            self.graph.refresh(INFINITY)
            self.graph.commit()
            record |= self.note_best()
        return record

    cdef bint note_best(self) noexcept nogil:
        cdef double fitness = cell_of(self.graph, self.graph.best).fitness, before = self.best_fitness
        if fitness <= before:
            self.best_fitness, self.best_root = fitness, self.graph.best
            memcpy(&self.best_links[0], &self.graph.links[0], (self.best_root + 1) * sizeof(Link))
        return fitness < before

    cdef inline int any_function_node(self) noexcept nogil:
        return self.graph.terminals + below(&self.graph.random, self.graph.size - self.graph.terminals)

    cdef int select_depthwise(self) noexcept nogil:
        """Section 3.1, on the population as it was last kept: only that one has a fitness."""
        if self.version != self.graph.version:
            self.find_fittest_users()
        cdef int root = self.fittest_user[self.any_function_node()]
        if root != self.tree_root:
            self.tree_root = root
            self.tree_size = self.graph.collect(&self.graph.kept_links[0], root, &self.tree[0], &self.depths[0])
        cdef int first = self.tree[below(&self.graph.random, self.tree_size)]
        cdef int second = self.tree[below(&self.graph.random, self.tree_size)]
        return second if self.depths[second] > self.depths[first] else first

    cdef void find_fittest_users(self) noexcept nogil:
        cdef const Link* links = &self.graph.kept_links[0]
        cdef int* users = &self.fittest_user[0]
        cdef double* fitness = &self.user_fitness[0]
        cdef int node
        for node in range(self.graph.size):
            users[node], fitness[node] = node, cell_of(self.graph, node).fitness
        for node in range(self.graph.size - 1, self.graph.terminals - 1, -1):
            offer_user(users, fitness, node, links[node].a)
            offer_user(users, fitness, node, links[node].b)
        self.version, self.tree_root = self.graph.version, -1


cdef inline void offer_user(int* users, double* fitness, int node, int operand) noexcept nogil:
    """Pass a node's fittest user on to its operand, if it beats the operand's. No branch: it could not be predicted."""
    cdef double new = fitness[node], old = fitness[operand]
    cdef bint wins = (new < old) | ((new == old) & (users[node] < users[operand]))
    users[operand] += wins * (users[node] - users[operand])
    fitness[operand] = min(new, old)
