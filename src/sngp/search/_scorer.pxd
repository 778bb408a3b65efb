cimport cython

from ._fitter cimport Fitter, Batch
from ._grammar cimport Grammar
from ._model cimport Model
from ._tuning cimport Tuning
from ._writer cimport ModelWriter


# Scores models, and makes them as plain as the data allow. Models are normal.
@cython.final
cdef class ModelScorer:
    cdef Grammar grammar
    cdef const Tuning* tuning
    cdef Fitter fitter
    cdef ModelWriter writer
    cdef Batch all_rows, probes
    cdef double pick_parsimony
    cdef double lowest, highest, spread  # the predictions that are in order at the probes, and y's deviation
    cdef Batch batch  # the rows that are fitted
    cdef double parsimony  # the price of a unit of cost, in deviance a row
    cdef double free_constant_penalty  # what a free constant costs on top
    cdef double free_exponent_penalty  # and a real exponent on top of that
    cdef bint final  # snap to any simple number, but only on good evidence
    cdef Model trial

    # Score as the pick is scored: on all rows, at its parsimony, within the size limit.
    cdef void reset(self) noexcept nogil
    # The deviance a row, less the share that the free constants have used up.
    cdef double penalised_deviance(self, const Model* model, double loss, Batch batch) noexcept nogil
    # What poles between the rows, and wild values between and just outside them, add to that.
    cdef double singularity_penalty(self, const Model* model, Batch batch) noexcept nogil
    # The penalised deviance plus parsimony times cost, on the batch.
    cdef double score(self, const Model* model, double loss) noexcept nogil
    # Prune and snap a model that has just been tuned. Returns its new loss.
    cdef double snap(self, Model* model, double loss) noexcept nogil
    # Regroup a model while that lowers its cost; its value stays. True if it changed.
    cdef bint regroup(self, Model* model) noexcept nogil
