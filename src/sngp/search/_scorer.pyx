"""What a model is worth, and which of its constants are simple numbers or nothing at all."""

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, M_PI, copysign, fabs, isnan, log, round, sqrt
from libc.string cimport memset

from .._kernels cimport loops
from .._vectors cimport Size
from ._algebra cimport complete_square, factor_out, merge_logarithms, rescale_sum, write_as_power
from ._fitter cimport SEARCH, block_of, count_blocks
from ._grammar cimport ABS, LOG, TAN, Simple
from ._linear cimport MAX_TERMS, Matrix, cholesky, solve
from ._model cimport MAX_ITEMS, NONE, ONE, PRODUCT, SUM, Item, copy, count_free, count_items, is_call, is_exponent
from ._normal cimport normalise
from ._writer cimport surcharge

cdef double MAX_EXCESS = 8  # in y's deviations: no probe counts as wilder, and one without a value counts as this
cdef int SNAP_FAILURES = 3, FINAL_SNAP_FAILURES = 12  # sets of snaps that the true loss refutes, before giving up
cdef int SNAP_STEPS = 5, FINAL_SNAP_STEPS = 30  # of Levenberg-Marquardt, after a set
cdef double FINAL_TOLERANCE = 1e-6
cdef double RIDGE = 1e-13  # lets JᵀJ be inverted where constants are redundant
cdef double REDUNDANT = 1e11  # a variance that only the ridge bounds
cdef double HOPELESS = 1e6  # times the loss: a snap that adds this much is not worth a logarithm
cdef double INVERSE_ENTRIES = 4  # of JᵀJ, to a unit of work
cdef double ITEM_COST = 1.5, LONE_NUMBER_COST = 1  # about what a pruned part saves
cdef double MAX_ROUNDED = 12  # larger constants are near a whole number by chance
cdef double PRIOR_WIDTH = 3  # of a real constant, in units of itself
cdef int NEIGHBOURS = 6  # the simple numbers that are tried on each side of a constant

cdef enum:  # the rewrites that `regroup` tries at each item
    COMPLETE_SQUARE  # first and everywhere, since factoring out would hide a square
    FACTOR_OUT_OF_SOME, FACTOR_OUT_OF_ALL, RESCALE_SUM, MERGE_LOGARITHMS, WRITE_AS_POWER, REWRITES

# Fixing free constant `which` at `value` would add `loss` to the mean loss, and take `gain` off the score.
cdef struct Snap:
    int which
    double value
    double loss
    double gain
    double allowance  # the deviance that it may cost


@cython.final
cdef class ModelScorer:
    def __cinit__(self, Grammar grammar not None, sample):
        self.grammar, self.tuning = grammar, &grammar.tuning
        self.fitter, self.writer = Fitter(grammar, sample), ModelWriter(grammar)
        self.probes = Batch(sample.length, self.fitter.columns.shape[1] - sample.length)
        self.lowest, self.highest, self.spread = sample.lowest, sample.highest, sample.spread
        self.all_rows = Batch(0, sample.length)
        self.pick_parsimony = sample.parsimony

    cdef void reset(self) noexcept nogil:
        self.batch, self.parsimony = self.all_rows, self.pick_parsimony
        self.free_constant_penalty = self.free_exponent_penalty = 0
        self.final = False
        self.writer.max_size = self.grammar.max_size
        self.fitter.weighting = SEARCH

    cdef double penalised_deviance(self, const Model* model, double loss, Batch batch) noexcept nogil:
        cdef double deviance = self.fitter.loss.deviance(max(loss, self.fitter.floor))
        return deviance * (1 - count_free(model) / self.fitter.rows_in(batch)) if deviance < 0 else deviance

    cdef double score(self, const Model* model, double loss) noexcept nogil:
        cdef double cost = self.writer.cost(model)
        cdef int i
        for i in range(model.count):
            if model.items[i].free:
                cost += self.free_constant_penalty + (self.free_exponent_penalty if is_exponent(model, i) else 0)
        return self.penalised_deviance(model, loss, self.batch) + self.parsimony * cost

    cdef double singularity_penalty(self, const Model* model, Batch batch) noexcept nogil:
        cdef bint[MAX_ITEMS] divides  # whether a zero of the item is a pole of the model
        cdef double[MAX_ITEMS] side
        cdef const Item* item
        cdef const Item* parent
        cdef double excess = 0, value, cap, penalty, rows = self.fitter.rows
        cdef bint pole = False, any_divides = False
        cdef Size row, half = self.probes.length // 2
        cdef int i, block
        for i in range(model.count):
            item = &model.items[i]
            parent = &model.items[max(item.parent, 0)]
            side[i] = 0
            divides[i] = i and (is_call(parent, LOG) or (parent.kind == PRODUCT and item.k < 0) or (
                divides[item.parent] and (parent.kind == PRODUCT or is_call(parent, ABS))))
            any_divides |= divides[i] or is_call(item, TAN)
        if any_divides:
            for block in range(count_blocks(batch)):
                self.fitter.forward(model, block_of(batch, block))
                pole |= crosses(self.fitter, model, divides, side)
        for block in range(2):  # the probes between the rows, then those outside
            self.fitter.forward(model, Batch(self.probes.start + block * half, half))
            if block == 0:
                pole |= crosses(self.fitter, model, divides, side)
            elif crosses(self.fitter, model, divides, side):  # a pole outside the rows counts as one wild value
                excess += MAX_EXCESS * MAX_EXCESS
            for row in range(half):
                value = model.items[0].k * self.fitter.values[0][row]
                if isnan(value):
                    excess += MAX_EXCESS * MAX_EXCESS
                elif not self.lowest <= value <= self.highest:
                    value = max(self.lowest - value, value - self.highest) / self.spread
                    excess += min(value * value, MAX_EXCESS * MAX_EXCESS)
        excess /= self.probes.length
        cap = self.tuning.wild_penalty + min(self.tuning.wild_deviance / rows, self.tuning.max_wild_penalty)
        penalty = cap * excess / (cap + excess)
        if pole:
            penalty += self.tuning.pole_penalty + self.tuning.pole_deviance / rows
        return penalty

    cdef double snap(self, Model* model, double loss) noexcept nogil:
        cdef bint[MAX_ITEMS] refused
        cdef int most = MAX_TERMS, failures = 0, made, first, steps = FINAL_SNAP_STEPS if self.final else SNAP_STEPS
        cdef double tolerance = FINAL_TOLERANCE if self.final else self.tuning.tune_tolerance * self.parsimony
        cdef double trial_loss, allowance, score = self.score(model, loss)
        cdef bint better
        memset(refused, 0, sizeof(refused))
        while failures < (FINAL_SNAP_FAILURES if self.final else SNAP_FAILURES):
            copy(&self.trial, model)
            made = snap_linearised(self, &self.trial, loss, most, refused, &first, &allowance)
            if not made:
                break
            trial_loss = INFINITY
            if normalise(self.grammar, &self.trial):
                trial_loss = self.fitter.tune(&self.trial, self.batch, tolerance, steps, INFINITY)
            better = trial_loss < INFINITY and self.score(&self.trial, trial_loss) <= score
            if self.final:
                better = worsening(self, loss, trial_loss) <= allowance and self.writer.cost(&self.trial) < INFINITY
            if better and count_free(&self.trial) < count_free(model):
                copy(model, &self.trial)
                loss, score = trial_loss, self.score(model, trial_loss)
                memset(refused, 0, sizeof(refused))
                continue
            refused[first] = made == 1  # a snap that fails alone is not tried again; of several, half are
            most = (made + 1) // 2
            failures += 1
            self.fitter.linearise(model, self.batch)
        return loss

    cdef bint regroup(self, Model* model) noexcept nogil:
        cdef bint changed = rewrite_all(self, model, COMPLETE_SQUARE, FACTOR_OUT_OF_SOME)
        return rewrite_all(self, model, FACTOR_OUT_OF_SOME, REWRITES) or changed


cdef bint rewrite_all(ModelScorer scorer, Model* model, int first_way, int end_way) noexcept nogil:
    """Apply these rewrites for as long as one makes the model cheaper."""
    cdef double cost = scorer.writer.cost(model), trial_cost
    cdef bint changed = False
    cdef int i = 0, way
    copy(&scorer.trial, model)
    while i < model.count:
        for way in range(first_way, end_way):
            if not rewrite(&scorer.trial, i, way):
                continue
            scorer.fitter.spend(model.count / 2.0)
            trial_cost = scorer.writer.cost(&scorer.trial) if normalise(scorer.grammar, &scorer.trial) else INFINITY
            if trial_cost < cost:
                copy(model, &scorer.trial)
                cost, changed = trial_cost, True
                i = -1  # the items have moved, so start again
                break
            copy(&scorer.trial, model)
        i += 1
    return changed


cdef bint rewrite(Model* model, int i, int way) noexcept nogil:
    if way == WRITE_AS_POWER:
        return write_as_power(model, i)
    if i == 0:
        return False
    if way == COMPLETE_SQUARE:
        return complete_square(model, i)
    if way == RESCALE_SUM:
        return rescale_sum(model, i)
    if way == MERGE_LOGARITHMS:
        return merge_logarithms(model, i)
    return factor_out(model, i, from_all=way == FACTOR_OUT_OF_ALL)


cdef bint crosses(Fitter fitter, const Model* model, const bint* divides, double* side) noexcept nogil:
    """Whether a divisor has left the side of zero that it was first seen on, or a tangent its branch."""
    cdef Size n = fitter.block.length
    cdef double k, low, high
    cdef int i
    for i in range(1, model.count):
        if divides[i] and model.items[i].kind != ONE:
            side[i] = side[i] or copysign(1, fitter.values[i][0])
            if loops.outside(fitter.values[i], DBL_MIN if side[i] > 0 else -INFINITY,
                             INFINITY if side[i] > 0 else -DBL_MIN, n):
                return True
        elif is_call(&model.items[model.items[i].parent], TAN):
            k = model.items[i].k
            side[i] = side[i] or (round(k * fitter.values[i][0] / M_PI) + 0.5) * M_PI
            low, high = (side[i] - M_PI) / k, side[i] / k
            if loops.outside(fitter.values[i], min(low, high), max(low, high), n):
                return True
    return False


cdef inline double worsening(ModelScorer scorer, double loss, double new_loss) noexcept nogil:
    return (scorer.fitter.loss.deviance(max(new_loss, scorer.fitter.floor))
            - scorer.fitter.loss.deviance(max(loss, scorer.fitter.floor)))


cdef int snap_linearised(ModelScorer scorer, Model* model, double loss, int most, const bint* refused,
                         int* first, double* allowance) noexcept nogil:
    """Fix constants one by one, the best first, and move the others to make up for it, all on the quadratic model
    of the loss. Returns how many were fixed."""
    cdef Matrix inverse
    cdef double[MAX_TERMS] column
    cdef int i, j, m, count = scorer.fitter.count, made = 0
    cdef Snap best
    cdef Item* item
    cdef double shift
    if not cholesky(scorer.fitter.normal, RIDGE, count, scorer.fitter.factor):
        return 0
    scorer.fitter.spend(count * count / INVERSE_ENTRIES)
    for i in range(count):
        for j in range(count):
            inverse[i][j] = i == j
        solve(scorer.fitter.factor, count, inverse[i])
    allowance[0] = 0
    while made < most:
        best = Snap(NONE, 0, 0, 0, 0)
        for j in range(count):
            if model.items[scorer.fitter.free[j]].free and not refused[scorer.fitter.free[j]]:
                consider_all(scorer, model, j, inverse[j][j], loss, &best)
        if best.which == NONE:
            break
        j = best.which
        item = &model.items[scorer.fitter.free[j]]
        shift = (best.value - item.k) / scorer.fitter.units[j] if scorer.fitter.units[j] else 0
        for i in range(count):
            column[i] = inverse[i][j] / inverse[j][j]
        for i in range(count):
            if i != j and model.items[scorer.fitter.free[i]].free:
                model.items[scorer.fitter.free[i]].k += shift * column[i] * scorer.fitter.units[i]
                for m in range(count):
                    inverse[i][m] -= column[i] * inverse[j][m]
        item.k, item.free = best.value, False
        if not made:
            first[0] = scorer.fitter.free[j]
        loss += best.loss
        allowance[0] += best.allowance
        made += 1
        if best.value == 0 and item.child != NONE:  # the constants inside have lost their meaning
            for i in range(count):
                if 0 < scorer.fitter.free[i] - scorer.fitter.free[j] < count_items(model, scorer.fitter.free[j]):
                    return made
    return made


cdef void consider_all(ModelScorer scorer, const Model* model, int j, double variance, double loss,
                       Snap* best) noexcept nogil:
    """Try zero and the simple numbers near free constant j."""
    cdef const Tuning* tuning = scorer.tuning
    cdef int i = scorer.fitter.free[j], place
    cdef double k = model.items[i].k, unit = scorer.fitter.units[j], rows = scorer.fitter.rows_in(scorer.batch)
    cdef double cost = surcharge(tuning, k, True) + scorer.free_constant_penalty, value, saved, evidence, bit_price
    cdef bint exponent = is_exponent(model, i)
    cdef const Simple* simple
    if not variance > 0:
        return
    if exponent:
        cost += scorer.free_exponent_penalty + tuning.real_exponent_cost
    cdef double worth = scorer.parsimony * cost + max(worsening(scorer, loss, 1), 0.0) / rows  # of fixing it at all
    # How fast the loss grows as the constant moves and the others follow. A redundant one moves for nothing.
    cdef double stiffness = 0 if variance > REDUNDANT or not unit else 1 / (sqrt(variance) * unit)
    if i and (stiffness or model.items[model.items[i].parent].kind == SUM):
        saved = LONE_NUMBER_COST if model.items[i].kind == ONE else ITEM_COST * (count_items(model, i) + 1)
        consider(scorer, j, k, 0, stiffness, loss, worth + scorer.parsimony * saved, INFINITY, best)
    if model.items[i].kind != ONE or not stiffness:
        consider(scorer, j, k, copysign(1, k), stiffness, loss, worth + scorer.parsimony,
                 INFINITY if exponent else tuning.max_unit_snap, best)
    if exponent or not scorer.final:
        for value in (round(k), round(2 * k) / 2):
            if value != 0 and fabs(value) <= MAX_ROUNDED:  # a root, a square and a cube are written without a number
                saved = 0 if exponent and fabs(value) in (0.5, 2, 3) else -surcharge(tuning, value, False)
                consider(scorer, j, k, value, stiffness, loss, worth + scorer.parsimony * saved, INFINITY, best)
    if scorer.final and stiffness:
        # Bayes: a simple number must be likelier than any old number within the constant's standard error.
        evidence = 2 * log(PRIOR_WIDTH * fabs(k * stiffness) * sqrt(rows / max(loss, scorer.fitter.floor)))
        bit_price = tuning.lone_bit_price if count_free(model) == 1 else tuning.bit_price
        place = scorer.grammar.place(fabs(k))
        for place in range(max(place - NEIGHBOURS, 0), min(place + NEIGHBOURS, <int>scorer.grammar.simple.shape[0])):
            simple = &scorer.grammar.simple[place]
            if not (exponent and simple.pi_power):
                value = min(evidence - bit_price * simple.bits - tuning.snap_handicap, tuning.max_simple_snap)
                consider(scorer, j, k, copysign(simple.value, k), stiffness, loss, value / rows, value, best)


cdef inline void consider(ModelScorer scorer, int j, double k, double value, double stiffness, double loss,
                          double worth, double most, Snap* best) noexcept nogil:
    """`most` is the largest chi-square that the final polish accepts for this snap."""
    cdef double added = ((value - k) * stiffness) ** 2
    cdef double allowance = min(worth, most / scorer.fitter.rows_in(scorer.batch)) if scorer.final else worth
    if worth > best.gain and added < HOPELESS * max(loss, scorer.fitter.floor):
        worth -= worsening(scorer, loss, loss + added)
        if worth > best.gain and worsening(scorer, loss, loss + added) <= allowance:
            best[0] = Snap(j, value, added, worth, allowance)
