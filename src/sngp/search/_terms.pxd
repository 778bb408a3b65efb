cimport cython
from libc.stdint cimport uint64_t

from .._climb cimport Climber
from .._core cimport Graph, Link, Scorer
from .._vectors cimport Size
from ._fitter cimport Fitter, Batch
from ._grammar cimport Grammar
from ._linear cimport Basis
from ._model cimport Model
from ._tuning cimport Tuning

cdef enum:
    MAX_COLUMNS = 14  # that the graph sees at a time
    SUBTREES = 2  # parts of other models that it sees as variables
    NODES = 28  # function nodes
    MEMORY = 4096  # outputs whose score is remembered
    TABLE_SIZE = 256  # of the operator table


# A node's fitness is the log of the residual that would be left if it joined the basis, plus parsimony times cost.
@cython.final
cdef class TermScorer(Scorer):
    cdef Grammar grammar
    cdef Basis basis
    cdef const double* weights
    cdef bint logarithmic  # the column is weights·log|outputs|, not weights·outputs
    cdef double parsimony, max_cost
    cdef double costs[MAX_COLUMNS + SUBTREES + 1]  # of the terminals
    cdef uint64_t salt  # changes with the basis
    cdef uint64_t seen[MEMORY]
    cdef double scores[MEMORY]
    cdef double work

    # Write the basis's next column.
    cdef void propose(self, const double* values) noexcept nogil


# Climbs the node graph for one more term of a model.
@cython.final
cdef class TermClimber(Climber):
    cdef Grammar grammar
    cdef const Tuning* tuning
    cdef TermScorer scorer
    cdef int visible  # the graph's first nodes are columns; then come the subtrees
    cdef int one  # and this node, the constant 1
    cdef Model subtrees[SUBTREES]
    cdef int columns[MAX_COLUMNS]  # of the sample, behind the variables
    cdef bint real_constants  # a link's constant may be any number, not just ±1, ±2 or ±1/2
    cdef bint on_subtree  # seek a function of the first subtree alone, for the most part
    cdef uint64_t operators
    cdef unsigned char operator_table[TABLE_SIZE]  # operators, each as often as its odds say
    cdef Link seeds[NODES]  # trees to plant; their operands count on from the terminals
    cdef int seed_count
    cdef int tree[MAX_COLUMNS + SUBTREES + 1 + NODES]  # the best tree's function nodes
    cdef int depths[MAX_COLUMNS + SUBTREES + 1 + NODES]
    cdef int tree_size

    # Show the graph these rows of `columns` and of `subtrees`, and forget the seeds.
    cdef void load(self, Fitter fitter, Batch batch) noexcept nogil
    # Try only the operators whose bits are set.
    cdef void restrict_to(self, uint64_t operators) noexcept nogil
    # Have the next climb start with a subtree of a model among its nodes.
    cdef void seed(self, const Model* model, int i) noexcept nogil
    # Climb from a fresh graph. Returns the best node.
    cdef int search(self, int iterations) noexcept nogil
    # Add a node's tree to a model, without a parent.
    cdef int graft(self, Model* model, int node) noexcept nogil
    # The same for other links on the same terminals.
    cdef int graft_tree(self, Model* model, const Link* links, int node) noexcept nogil

# What a link adds to the cost of its operands.
cdef double link_cost(Grammar grammar, Link link) noexcept nogil
# A key that equal outputs share, whatever their sign. It is 0 if some are not finite.
cdef uint64_t fingerprint(const double* values, Size n, uint64_t salt) noexcept nogil
# ±1, ±2 or ±1/2, as the operator can use it.
cdef double simple_constant(TermClimber climber, int operator) noexcept nogil
