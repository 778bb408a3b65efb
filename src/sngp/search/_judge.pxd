cimport cython

from ._fitter cimport Fitter, Window
from ._grammar cimport Grammar
from ._model cimport Model
from ._writer cimport Writer


# Scores models, and makes them as plain as the data allow. Models are normal.
@cython.final
cdef class Judge:
    cdef Grammar grammar
    cdef Fitter fitter
    cdef Writer writer
    cdef Window everything, probes
    cdef double base_price  # the pick's
    cdef bint may_be_relative
    cdef double lowest, highest, spread  # the predictions that are in order at the probes, and y's deviation
    cdef Window window  # the rows that are fitted
    cdef double price  # of a unit of cost, in deviance a row
    cdef double strictness  # what a free constant costs on top
    cdef double rigour  # and a real exponent on top of that
    cdef bint exponents_only  # of the simple numbers but 0 and ±1
    cdef bint final  # snap to any simple number, but only on good evidence
    cdef Model trial

    # Judge as the pick is judged: on all rows, at the base price, within the size limit.
    cdef void reset(self) noexcept nogil
    # The deviance a row, less the share that the free constants have used up.
    cdef double merit(self, const Model* model, double loss, Window window) noexcept nogil
    # What poles between the rows, and wild values between and just outside them, add to the merit.
    cdef double hazard(self, const Model* model, Window window) noexcept nogil
    # Merit plus the price of the cost, on the window.
    cdef double score(self, const Model* model, double loss) noexcept nogil
    # Prune and snap a model that has just been tuned. Returns its new loss.
    cdef double snap(self, Model* model, double loss) noexcept nogil
    # Regroup a model while that lowers its cost; its value stays. True if it changed.
    cdef bint regroup(self, Model* model) noexcept nogil
