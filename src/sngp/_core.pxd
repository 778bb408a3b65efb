# The node graph. Other extensions may cimport it: all that is declared `nogil` here trusts its arguments.

cimport cython
from libc.stdint cimport uint64_t

from ._kernels cimport OperatorSet
from ._random cimport Random
from ._vectors cimport Cell, Link, Size  # Link and Cell may be cimported from here too

cdef class Graph

cdef class Scorer:
    # Whether fitness is a sum of non-negative parts, one a row. A partial sum can then rule a node out.
    cdef bint additive
    # Compute the listed nodes' outputs on the rows start..end-1, in order, and their fitness up to `end`.
    cdef void evaluate(self, Graph graph, const int* nodes, int count, Size start, Size end) noexcept nogil


@cython.final
cdef class Graph:
    cdef readonly int size  # nodes in all
    cdef readonly int terminals  # the first nodes: variables, then constants
    cdef readonly int best  # the fittest node at the last evaluation, the lowest of equals
    cdef readonly long long evaluations  # nodes evaluated so far
    cdef readonly tuple constants
    cdef readonly Size rows
    cdef Size length  # the rows in whole vectors; the padding repeats row 0
    cdef OperatorSet operator_set
    cdef Scorer scorer
    cdef Random random
    cdef Link[::1] links, kept_links
    cdef Cell[::1] cells
    cdef int[::1] cell, kept_cell  # a node's cell is 2·node or 2·node + 1
    cdef int kept_best
    cdef double[:, ::1] buffers
    cdef unsigned char[::1] stale  # set between a change and the evaluation that follows
    cdef int first_stale
    cdef int[::1] affected, place  # scratch
    cdef Size[::1] screened  # scratch: the rows that screening has covered, for nodes that passed its first stage
    cdef uint64_t[::1] pending  # scratch: a bit for each node
    cdef long long version  # counts the keeps

    # Change a function node. Outputs and fitness are stale until `refresh`.
    cdef void relink(self, int node, Link link) noexcept nogil
    # Evaluate the changed nodes and their users. It may give up, and return False, once it is certain that no node
    # has a fitness of at most `bound`; the caller must then `revert`.
    cdef bint refresh(self, double bound) noexcept nogil
    cdef void commit(self) noexcept nogil
    cdef void revert(self) noexcept nogil
    # Write a compact copy of the best tree to the first or the last function positions.
    cdef void move(self, bint right) noexcept nogil
    cdef Link random_link(self, int node) noexcept nogil
    # The paper's mutation: point one operand at a random earlier node.
    cdef void smut(self, int node) noexcept nogil
    cdef void change_operator(self, int node) noexcept nogil
    # List the function nodes of a tree, in falling order. `depths[node]` becomes its longest path from the root.
    cdef int collect(self, const Link* links, int root, int* nodes, int* depths) noexcept nogil
    # Mark the terminals, and so all nodes, as changed.
    cdef void touch_all(self) noexcept nogil
    cdef int _screen(self, int count, double bound) noexcept nogil
    cdef void _complete(self, int count, bint was_screened) noexcept nogil
    cdef int _checked(self, node, int first) except -1
    cdef _settle(self)


cdef inline Cell* cell_of(Graph graph, int node) noexcept nogil:
    return &graph.cells[graph.cell[node]]


cdef inline double* outputs_of(Graph graph, int node) noexcept nogil:
    return &graph.buffers[graph.cell[node], 0]
