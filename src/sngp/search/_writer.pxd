cimport cython
from libc.stdint cimport uint64_t

from ._grammar cimport Grammar
from ._model cimport Item, Model
from ._tuning cimport Tuning

cdef enum:
    MAX_NODES = 1024

# A node of the written formula.
cdef struct WrittenNode:
    int operator  # or COLUMN, or NUMBER
    int a
    int b
    int source  # a variable's column; for a free number, its item; else -1
    double value
    int size  # of the printed subtree
    double cost
    uint64_t inside  # the operators of the subtree


# Writes a model with the chosen operators alone. The size and the cost of a model are those of what is written.
@cython.final
cdef class ModelWriter:
    cdef Grammar grammar
    cdef const Model* model
    cdef WrittenNode written[MAX_NODES]
    cdef int count
    cdef bint failed
    cdef int max_size
    cdef bint spell  # write π and fractions out
    cdef int size  # of the last model written

    # The cost of a normal model: its size, with each operator at its own cost and a surcharge on each constant,
    # less a discount on whole blocks.
    # Infinite if the model cannot be written, is over the size limit or breaks a ban.
    cdef double cost(self, const Model* model) noexcept nogil
    # The last model written, as Formula takes it.
    cdef tuple nodes(self)

# What a number adds to a cost, beyond its node.
cdef double surcharge(const Tuning* tuning, double k, bint free) noexcept nogil
# Read nodes, as a Formula has them, into a normal model. False if it would be too large.
cdef bint read_nodes(Grammar grammar, Model* model, tuple nodes) except -1
# Make item i the operator applied to items a and b (NONE for a unary one), in the model's own terms.
cdef void compose(Model* model, int i, int operator, int a, int b) noexcept nogil
