"""The last work on a model.

Its form is judged under noise of one size or under noise relative to y, whichever is likelier. Its free constants then
minimise the user's own loss.
"""

from libc.math cimport INFINITY

from ._algebra cimport expand
from ._fitter cimport OWN, RELATIVE, SEARCH
from ._model cimport CALL, SUM, VARIABLE, copy, count_free, is_exponent, is_whole, unlink
from ._normal cimport normalise

cdef enum:
    RELATIVE_HANDICAP = 4  # the chi-square by which relative noise must be likelier


cdef double polish(Judge judge, Model* model, bint prune, bint exponents_only, double* own_loss) noexcept nogil:
    cdef Model original
    cdef double loss, merit
    cdef int _
    judge.reset()
    judge.final, judge.price, judge.exponents_only = True, judge.base_price * prune, exponents_only
    copy(&original, model)
    drop_dead_terms(judge, model)
    judge.fitter.thaw(model, judge.everything, False, False)
    loss = choose_noise(judge, model)
    for _ in range(3):
        judge.snap(model, loss)
        if not normalise(judge.grammar, model):
            copy(model, &original)
        if not judge.regroup(model):
            break
        loss = settle(judge, model)
    write_as_polynomial(judge, model)
    if not judge.writer.cost(model) < INFINITY:
        copy(model, &original)
    merit = judge.merit(model, settle(judge, model), judge.everything)
    merit += (judge.fitter.weighting == RELATIVE) * <double>RELATIVE_HANDICAP / judge.fitter.rows
    judge.fitter.weighting = OWN
    own_loss[0] = judge.fitter.tune(model, judge.everything, 1e-8, 200, INFINITY)
    judge.reset()
    return merit + judge.hazard(model, judge.everything)


cdef void drop_dead_terms(Judge judge, Model* model) noexcept nogil:
    """Those that an exact fit can do without. Snapping misses a term whose coefficient fixes its sum's scale."""
    cdef Model* trial = &judge.trial
    cdef int i = 1 if judge.fitter.mean_loss(model, judge.everything) <= judge.fitter.floor else model.count
    while i < model.count:
        if model.items[model.items[i].parent].kind == SUM:
            copy(trial, model)
            unlink(trial, trial.items[i].parent, i)
            if (normalise(judge.grammar, trial) and judge.writer.cost(trial) < judge.writer.cost(model)
                    and judge.fitter.mean_loss(trial, judge.everything) <= judge.fitter.floor):
                copy(model, trial)
                i = 0
        i += 1


cdef void write_as_polynomial(Judge judge, Model* model) noexcept nogil:
    """A polynomial in one variable reads best power by power, even if that is a little longer."""
    cdef Model memory
    cdef Model* flat = &memory
    cdef int i, column = 0, size
    for i in range(model.count):
        if model.items[i].kind == VARIABLE:
            column = model.items[i].index
    for i in range(model.count):
        if model.items[i].kind == CALL or (model.items[i].kind == VARIABLE and model.items[i].index != column):
            return
        if is_exponent(model, i) and not (is_whole(&model.items[i]) and model.items[i].k > 0):
            return
    judge.writer.cost(model)
    size, i = judge.writer.size, 0
    copy(flat, model)
    while i < flat.count:
        i = 0 if expand(flat, i) else i + 1
        if not i and not normalise(judge.grammar, flat):
            return
    judge.snap(flat, settle(judge, flat))
    if judge.writer.cost(flat) < INFINITY and judge.writer.size <= size + 2 and count_free(flat) <= count_free(model):
        copy(model, flat)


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
