"""The last work on a model.

Its form is judged under noise of one size or under noise relative to y, whichever is likelier. Its free constants then
minimise the user's own loss.
"""

from libc.math cimport INFINITY

from ._fitter cimport OWN, RELATIVE, SEARCH
from ._model cimport copy
from ._normal cimport normalise

cdef enum:
    RELATIVE_HANDICAP = 4  # the chi-square by which relative noise must be likelier


cdef double polish(Judge judge, Model* model, bint prune, double* own_loss) noexcept nogil:
    cdef Model original
    cdef double loss, merit
    cdef int _
    judge.reset()
    judge.final, judge.price = True, judge.base_price * prune
    copy(&original, model)
    if model.count > 1 or model.items[0].free or prune:
        judge.fitter.thaw(model, judge.everything, False, False)
    loss = choose_noise(judge, model)
    for _ in range(3):
        loss = judge.snap(model, loss)
        if not (normalise(judge.grammar, model) and judge.regroup(model)):
            break
        loss = settle(judge, model)
    if not judge.writer.cost(model) < INFINITY:
        copy(model, &original)
    merit = judge.merit(model, settle(judge, model), judge.everything)
    merit += (judge.fitter.weighting == RELATIVE) * <double>RELATIVE_HANDICAP / judge.fitter.rows
    judge.fitter.weighting = OWN
    own_loss[0] = judge.fitter.tune(model, judge.everything, 1e-8, 200, INFINITY)
    judge.reset()
    return merit + judge.hazard(model, judge.everything)


cdef inline double settle(Judge judge, Model* model) noexcept nogil:
    return judge.fitter.tune(model, judge.everything, 0.01 / judge.fitter.rows, 30, INFINITY)


cdef double choose_noise(Judge judge, Model* model) noexcept nogil:
    """Leave the fitter with the likelier weights and the model tuned under them, and return that loss."""
    cdef double loss = settle(judge, model), relative
    if not (judge.may_be_relative and loss > judge.fitter.floor):
        return loss
    judge.fitter.weighting = RELATIVE
    copy(&judge.trial, model)
    relative = settle(judge, &judge.trial)
    if relative * (1 + <double>RELATIVE_HANDICAP / judge.fitter.rows) < loss:
        copy(model, &judge.trial)
        return relative
    judge.fitter.weighting = SEARCH
    return settle(judge, model)
