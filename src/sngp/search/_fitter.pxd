cimport cython

from .._vectors cimport Size
from ._grammar cimport Grammar
from ._linear cimport MAX_TERMS, PITCH, Matrix
from ..inference._losses cimport Loss
from ._model cimport MAX_ITEMS, Model

cdef enum:
    BLOCK = 256  # rows at a time: all of a model's values stay in the processor's cache
    MAX_BLOCK = 2048  # the most rows that `forward` takes

cdef enum:  # the rows of the sample's weights
    SEARCH, EVEN

# A stretch of the sample's rows. Both numbers are multiples of LANES.
cdef struct Batch:
    Size start
    Size length


cdef inline int count_blocks(Batch batch) noexcept nogil:
    return (batch.length + BLOCK - 1) // BLOCK


cdef inline Batch block_of(Batch batch, int block) noexcept nogil:
    return Batch(batch.start + block * BLOCK, min(<Size>BLOCK, batch.length - block * BLOCK))


# Evaluates models on the sample, differentiates them and tunes their constants. Models are compact.
@cython.final
cdef class Fitter:
    cdef Grammar grammar
    cdef Loss loss
    cdef const double[:, ::1] columns, logs  # see sample.py
    cdef const double[::1] y
    cdef const double[:, ::1] weights
    cdef int weighting  # the row of `weights` in use
    cdef Size rows
    cdef double floor  # a mean loss that counts as exact
    cdef double work  # nodes evaluated, in units of 64 rows

    # Of the last `forward` and `backward`, on the rows `block`:
    cdef Batch block
    cdef const double* values[MAX_ITEMS]  # each item's value, without its constant
    cdef const double* slopes[MAX_ITEMS]  # the weighted derivative of the model by that value
    cdef double* predicted
    cdef double* row_weights
    cdef double* jacobian  # a row for each free constant; then the weighted residuals
    cdef double* residuals
    cdef double[:, ::1] value_memory, slope_memory, scratch, jacobian_memory
    cdef bint wanted[MAX_ITEMS]  # whether `backward` must reach an item

    # Of the last `linearise`. Constant j is item `free[j]`, and its unit is `units[j]`: in these units `normal`, JᵀJ,
    # has a unit diagonal.
    cdef int count
    cdef int free[MAX_TERMS]
    cdef double units[MAX_TERMS]
    cdef double gradient[PITCH]
    cdef Matrix normal, factor

    cdef void spend(self, double work) noexcept nogil
    # A buffer of the item's own, which `values[i]` may be pointed at.
    cdef double* buffer(self, int i) noexcept nogil
    cdef void forward(self, const Model* model, Batch block) noexcept nogil
    # Compute one item from its children.
    cdef void compute(self, const Model* model, int i) noexcept nogil
    # After `forward`: write `predicted`, `row_weights` and `residuals`, and return the summed loss.
    cdef double weigh(self, const Model* model) noexcept nogil
    # List the free constants, and want them and the item `also`. False if there are too many.
    cdef bint choose(self, const Model* model, int also) noexcept nogil
    # After `choose` and `weigh`: write `slopes` and `jacobian`, the latter in the units that `choose` set.
    cdef void backward(self, const Model* model) noexcept nogil
    # The rows of a batch, without padding.
    cdef double rows_in(self, Batch batch) noexcept nogil
    # The mean loss; infinite if a prediction is not finite.
    cdef double mean_loss(self, const Model* model, Batch batch) noexcept nogil
    cdef double linearise(self, const Model* model, Batch batch) noexcept nogil
    # Levenberg-Marquardt, until a step promises less than this share of the loss. It gives up early if the loss
    # will stay above `abort_above`. It leaves the model linearised at or next to its new constants, and returns the
    # mean loss.
    cdef double tune(self, Model* model, Batch batch, double tolerance, int steps, double abort_above) noexcept nogil
    # Free the coefficients that are not redundant and, with `inner`, the scales inside calls; with `powers` as well,
    # the exponents of positive bases.
    cdef void free_constants(self, Model* model, Batch batch, bint inner, bint powers) noexcept nogil
