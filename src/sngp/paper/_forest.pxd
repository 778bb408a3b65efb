# Immutable trees that share their subtrees. A tree is the index of its root in `nodes`.
#
# References are counted. A method that returns a tree gives the caller one reference, unless it says "borrowed".

cimport cython

from .._kernels cimport OperatorSet
from .._vectors cimport Size

cdef enum:
    NONE = -1
    VARIABLE = -2
    CONSTANT = -3
    # No tree may exceed these: they bound the recursion, and the buffers that an evaluation needs.
    MAX_DEPTH = 500
    MAX_SIZE = 1_000_000

cdef struct Node:
    int op  # an index into the operator set, VARIABLE or CONSTANT
    int a  # the operands, or NONE; `a` also chains the unused nodes
    int b
    int references
    int buffer  # where the outputs are cached, or NONE
    int size  # of the tree, a shared subtree counting each time
    int internal  # how many of those nodes are functions
    int depth  # in levels: a leaf has depth 1
    double value  # a constant's
    double fitness  # NaN until it is asked for


@cython.final
cdef class Forest:
    cdef OperatorSet operator_set
    cdef int columns  # the first nodes, and the first buffers, are the variables'; they are never released
    cdef Size length  # the rows in whole vectors; the padding repeats row 0
    cdef long long evaluations  # nodes evaluated so far
    cdef Node[::1] nodes  # it moves when it grows, so hold no pointer into it across `make`
    cdef int unused
    cdef double[:, ::1] buffers, rows  # `rows` holds the target and the weights
    cdef int[::1] spare  # a stack of free buffers
    cdef int spares

    # A new node, which takes over the references to its operands.
    cdef int make(self, int op, int a, int b, double value) except -1 nogil
    cdef int share(self, int tree) noexcept nogil
    cdef void release(self, int tree) noexcept nogil
    # A point names a node of a tree: its position, in prefix order, among the internal nodes or among the leaves.
    cdef int points(self, int tree, bint internal) noexcept nogil
    # The subtree at a point, borrowed.
    cdef int subtree(self, int tree, bint internal, int point) noexcept nogil
    # The tree with `graft`, whose reference it takes over, at a point. Only the path to that point is new.
    cdef int replaced(self, int tree, bint internal, int point, int graft) except -1 nogil
    # The weighted sum of absolute errors; infinite if an output is not finite.
    cdef double fitness(self, int tree) noexcept nogil
    # To and from the nodes that Formula takes.
    cdef tuple export(self, int tree)
    cdef int plant(self, nodes) except -1

    cdef const double* _outputs(self, int tree) noexcept nogil
    cdef void _uncache(self, int tree) noexcept nogil
    cdef int _grow(self) except -1 with gil
    cdef int _export(self, int tree, list nodes, dict positions) except -1
