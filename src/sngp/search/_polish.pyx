"""The last work on a model."""

from libc.math cimport INFINITY

from ._algebra cimport expand
from ._grammar cimport ABS
from ._model cimport CALL, SUM, VARIABLE, copy, count_free, is_call, is_exponent, is_whole, unlink
from ._normal cimport normalise

cdef int ROUNDS = 3  # of snapping and regrouping, each of which may open the way for the other
cdef int STEPS = 30, LAST_STEPS = 200  # of Levenberg-Marquardt
cdef double CHI_SQUARE_TOLERANCE = 0.01, LAST_TOLERANCE = 1e-8


cdef double polish(ModelScorer scorer, Model* model, bint prune) noexcept nogil:
    cdef Model original
    cdef double loss
    cdef int _
    scorer.reset()
    scorer.final = True
    scorer.parsimony = scorer.pick_parsimony if prune else 0
    copy(&original, model)
    drop_dead_terms(scorer, model)
    scorer.fitter.free_constants(model, scorer.all_rows, False, False)
    loss = tune_on_all(scorer, model)
    for _ in range(ROUNDS):
        scorer.snap(model, loss)
        if not normalise(scorer.grammar, model):
            copy(model, &original)
        if not scorer.regroup(model):
            break
        loss = tune_on_all(scorer, model)
    write_as_polynomial(scorer, model)
    if not scorer.writer.cost(model) < INFINITY:
        copy(model, &original)
    scorer.fitter.tune(model, scorer.all_rows, LAST_TOLERANCE, LAST_STEPS, INFINITY)
    scorer.reset()
    return scorer.singularity_penalty(model, scorer.all_rows)


cdef void drop_dead_terms(ModelScorer scorer, Model* model) noexcept nogil:
    """Those that an exact fit can do without, and idle absolute values. Snapping misses a term that fixes a scale."""
    cdef Model* trial = &scorer.trial
    cdef int i = 1
    if not scorer.fitter.mean_loss(model, scorer.all_rows) <= scorer.fitter.floor:
        return
    while i < model.count:
        if model.items[model.items[i].parent].kind == SUM or is_call(&model.items[model.items[i].parent], ABS):
            copy(trial, model)
            if model.items[model.items[i].parent].kind == SUM:
                unlink(trial, trial.items[i].parent, i)
            else:
                trial.items[trial.items[i].parent].kind = SUM
            if (normalise(scorer.grammar, trial) and scorer.writer.cost(trial) < scorer.writer.cost(model)
                    and scorer.fitter.mean_loss(trial, scorer.all_rows) <= scorer.fitter.floor):
                copy(model, trial)
                i = 0
        i += 1


cdef void write_as_polynomial(ModelScorer scorer, Model* model) noexcept nogil:
    """A polynomial in one variable reads best power by power, even if that is a little longer."""
    cdef Model memory
    cdef Model* flat = &memory
    cdef int i, column = 0, max_size
    for i in range(model.count):
        if model.items[i].kind == VARIABLE:
            column = model.items[i].index
    for i in range(model.count):
        if model.items[i].kind == CALL or (model.items[i].kind == VARIABLE and model.items[i].index != column):
            return
        if is_exponent(model, i) and not (is_whole(&model.items[i]) and model.items[i].k > 0):
            return
    scorer.writer.cost(model)
    max_size = scorer.writer.size + 2
    copy(flat, model)
    i = 0
    while i < flat.count:
        i = 0 if expand(flat, i) else i + 1
        if i == 0 and not normalise(scorer.grammar, flat):
            return
    scorer.snap(flat, tune_on_all(scorer, flat))
    if scorer.writer.cost(flat) < INFINITY and scorer.writer.size <= max_size:
        if count_free(flat) <= count_free(model):
            copy(model, flat)


cdef inline double tune_on_all(ModelScorer scorer, Model* model) noexcept nogil:
    return scorer.fitter.tune(model, scorer.all_rows, CHI_SQUARE_TOLERANCE / scorer.fitter.rows, STEPS, INFINITY)
