"""What a model is worth, and which of its constants are simple numbers or nothing at all."""

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, M_PI, copysign, fabs, log, round, sqrt

from .._kernels cimport loops
from .._vectors cimport Size
from ._algebra cimport pull_out, repin
from ._fitter cimport SEARCH, block_of, count_blocks
from ._grammar cimport ABS, LOG, TAN, Simple
from ._linear cimport MAX_TERMS, Matrix, cholesky, solve
from ._model cimport MAX_ITEMS, NONE, ONE, PRODUCT, SUM, Item, copy, count_free, count_items, is_call, is_exponent
from ._normal cimport normalise
from ._writer cimport REAL_EXPONENT, surcharge

# Fixing free constant `which` at `value` would add `loss` to the mean loss, and take `gain` off the score.
cdef struct Snap:
    int which
    double value
    double loss
    double gain
    double allowance  # the deviance that it may cost


@cython.final
cdef class Judge:
    def __cinit__(self, Grammar grammar not None, sample):
        self.grammar, self.fitter, self.writer = grammar, Fitter(grammar, sample), Writer(grammar)
        self.probes = Window(sample.length, self.fitter.columns.shape[1] - sample.length)
        self.lowest, self.highest, self.spread = sample.lowest, sample.highest, sample.spread
        self.everything, self.base_price = Window(0, sample.length), sample.price
        self.may_be_relative = sample.may_be_relative

    cdef void reset(self) noexcept nogil:
        self.window, self.price, self.strictness, self.rigour = self.everything, self.base_price, 0, 0
        self.final, self.writer.max_size, self.fitter.weighting = False, self.grammar.max_size, SEARCH

    cdef double merit(self, const Model* model, double loss, Window window) noexcept nogil:
        cdef double deviance = self.fitter.loss.deviance(max(loss, self.fitter.floor))
        return deviance * (1 - count_free(model) / self.fitter.rows_in(window)) if deviance < 0 else deviance

    cdef double score(self, const Model* model, double loss) noexcept nogil:
        cdef double cost = self.writer.cost(model)
        cdef int i
        for i in range(model.count):
            cost += model.items[i].free * (self.strictness + self.rigour * is_exponent(model, i))
        return self.merit(model, loss, self.window) + self.price * cost

    cdef double hazard(self, const Model* model, Window window) noexcept nogil:
        cdef bint[MAX_ITEMS] divides  # whether a zero of the item is a pole of the model
        cdef double[MAX_ITEMS] side
        cdef const Item* item
        cdef const Item* parent
        cdef double excess = 0, value, cap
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
        for block in range(count_blocks(window) * any_divides):
            self.fitter.forward(model, block_of(window, block))
            pole |= crosses(self.fitter, model, divides, side)
        for block in range(2):  # the probes between the rows, then those outside
            self.fitter.forward(model, Window(self.probes.start + block * half, half))
            if not block:
                pole |= crosses(self.fitter, model, divides, side)
            elif crosses(self.fitter, model, divides, side):
                excess += 64
            for row in range(half):
                value = model.items[0].k * self.fitter.values[0][row]
                if not self.lowest <= value <= self.highest:
                    value = max(self.lowest - value, value - self.highest) / self.spread if value == value else 8
                    excess += min(value * value, 64.0)
        excess /= self.probes.length
        cap = 0.03 + min(25.0 / self.fitter.rows, 0.7)  # a true law may be wild outside its rows
        return cap * excess / (cap + excess) + pole * (0.4 + 30.0 / self.fitter.rows)

    cdef double snap(self, Model* model, double loss) noexcept nogil:
        cdef bint[MAX_ITEMS] refused
        cdef int i, most = MAX_TERMS, failures = 0, made, first
        cdef double trial_loss, allowance, score = self.score(model, loss)
        cdef bint better
        for i in range(MAX_ITEMS):
            refused[i] = False
        while failures < (12 if self.final else 3):
            copy(&self.trial, model)
            made = snap_linearised(self, &self.trial, loss, most, refused, &first, &allowance)
            if not made:
                break
            trial_loss = INFINITY
            if normalise(self.grammar, &self.trial):
                trial_loss = self.fitter.tune(&self.trial, self.window, 1e-6 if self.final else 0.05 * self.price,
                                              30 if self.final else 5, INFINITY)
            better = trial_loss < INFINITY and self.score(&self.trial, trial_loss) <= score
            if self.final:
                better = worsening(self, loss, trial_loss) <= allowance and self.writer.cost(&self.trial) < INFINITY
            if better and count_free(&self.trial) < count_free(model):
                copy(model, &self.trial)
                loss, score = trial_loss, self.score(model, trial_loss)
                for i in range(MAX_ITEMS):
                    refused[i] = False
                continue
            refused[first], most, failures = made == 1, (made + 1) // 2, failures + 1
            self.fitter.linearise(model, self.window)
        return loss

    cdef bint regroup(self, Model* model) noexcept nogil:
        cdef double cost = self.writer.cost(model), trial_cost
        cdef bint changed = False, done
        cdef int i = 1, way
        while i < model.count:
            for way in range(3):
                copy(&self.trial, model)
                done = repin(&self.trial, i) if way == 2 else pull_out(&self.trial, i, way)
                self.fitter.spend(done * model.count / 2.0)
                if done and normalise(self.grammar, &self.trial):
                    trial_cost = self.writer.cost(&self.trial)
                    if trial_cost < cost:
                        copy(model, &self.trial)
                        cost, changed, i = trial_cost, True, 0
                        break
            i += 1
        return changed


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


cdef inline double worsening(Judge judge, double loss, double new_loss) noexcept nogil:
    return (judge.fitter.loss.deviance(max(new_loss, judge.fitter.floor))
            - judge.fitter.loss.deviance(max(loss, judge.fitter.floor)))


cdef int snap_linearised(Judge judge, Model* model, double loss, int most, const bint* refused, int* first,
                         double* allowance) noexcept nogil:
    """Fix constants one by one, the best first, and move the others to make up for it, all on the quadratic model
    of the loss. Returns how many were fixed."""
    cdef Matrix inverse
    cdef double[MAX_TERMS] column
    cdef int i, j, m, count = judge.fitter.count, made = 0
    cdef Snap best
    cdef Item* item
    cdef double shift
    if not cholesky(judge.fitter.normal, 1e-13, count, judge.fitter.factor):
        return 0
    judge.fitter.spend(count * count / 4.0)
    for i in range(count):
        for j in range(count):
            inverse[i][j] = i == j
        solve(judge.fitter.factor, count, inverse[i])
    allowance[0] = 0
    while made < most:
        best = Snap(NONE, 0, 0, 0, 0)
        for j in range(count):
            if model.items[judge.fitter.free[j]].free and not refused[judge.fitter.free[j]]:
                consider_all(judge, model, j, inverse[j][j], loss, &best)
        if best.which == NONE:
            break
        j, item = best.which, &model.items[judge.fitter.free[best.which]]
        shift = (best.value - item.k) / judge.fitter.units[j] if judge.fitter.units[j] else 0
        for i in range(count):
            column[i] = inverse[i][j] / inverse[j][j]
        for i in range(count):
            if i != j and model.items[judge.fitter.free[i]].free:
                model.items[judge.fitter.free[i]].k += shift * column[i] * judge.fitter.units[i]
                for m in range(count):
                    inverse[i][m] -= column[i] * inverse[j][m]
        item.k, item.free = best.value, False
        if not made:
            first[0] = judge.fitter.free[j]
        loss, made, allowance[0] = loss + best.loss, made + 1, allowance[0] + best.allowance
        if best.value == 0 and item.child != NONE:  # the constants inside have lost their meaning
            for i in range(count):
                if 0 < judge.fitter.free[i] - judge.fitter.free[j] < count_items(model, judge.fitter.free[j]):
                    return made
    return made


cdef void consider_all(Judge judge, const Model* model, int j, double variance, double loss, Snap* best) noexcept nogil:
    """Try zero and the simple numbers near free constant j."""
    cdef int i = judge.fitter.free[j], place
    cdef double k = model.items[i].k, value, rows = judge.fitter.rows_in(judge.window), evidence, doubt
    cdef bint exponent = is_exponent(model, i)
    cdef double cost = surcharge(k, True) + judge.strictness + exponent * (judge.rigour + REAL_EXPONENT)
    cdef double worth = judge.price * cost + max(worsening(judge, loss, 1), 0.0) / rows  # of fixing it at all
    cdef double unit = judge.fitter.units[j]
    # How fast the loss grows as the constant moves and the others follow. A redundant one moves for nothing.
    cdef double stiffness = 0 if variance > 1e11 or not unit else 1 / (sqrt(variance) * unit)
    cdef double saved = 1.5 * count_items(model, i) + (-0.5 if model.items[i].kind == ONE else 1.5)  # at zero
    cdef const Simple* simple
    if not variance > 0:
        return
    if i and (stiffness or model.items[model.items[i].parent].kind == SUM):
        consider(judge, j, k, 0, stiffness, loss, worth + judge.price * saved, INFINITY, best)
    if model.items[i].kind != ONE or not stiffness:
        consider(judge, j, k, copysign(1, k), stiffness, loss, worth + judge.price,
                 INFINITY if exponent else 7, best)
    if exponent or not judge.final:
        for value in (round(k), round(2 * k) / 2):
            if value != 0 and fabs(value) <= 12:
                saved = 0 if exponent and fabs(value) in (0.5, 2, 3) else -surcharge(value, False)
                consider(judge, j, k, value, stiffness, loss, worth + judge.price * saved, INFINITY, best)
    if judge.final and stiffness and (exponent or not judge.exponents_only):
        # Bayes: a simple number must be likelier than any old number within the constant's standard error.
        evidence = 2 * log(3 * fabs(k * stiffness) * sqrt(rows / max(loss, judge.fitter.floor)))
        doubt = 1.4 if count_free(model) == 1 else 2.3  # beside a fitted constant, it is likelier to be one too
        place = judge.grammar.place(fabs(k))
        for place in range(max(place - 6, 0), min(place + 6, <int>judge.grammar.simple.shape[0])):
            simple = &judge.grammar.simple[place]
            if not (exponent and simple.pi_power):
                value = min(evidence - doubt * simple.bits - 4, 9.0)
                consider(judge, j, k, copysign(simple.value, k), stiffness, loss, value / rows, value, best)


cdef inline void consider(Judge judge, int j, double k, double value, double stiffness, double loss, double worth,
                          double most, Snap* best) noexcept nogil:
    """`most` is the largest chi-square that the final polish accepts for this snap."""
    cdef double added = ((value - k) * stiffness) ** 2
    cdef double allowance = min(worth, most / judge.fitter.rows_in(judge.window)) if judge.final else worth
    if worth > best.gain and added < 1e6 * max(loss, judge.fitter.floor):
        worth -= worsening(judge, loss, loss + added)
        if worth > best.gain and worsening(judge, loss, loss + added) <= allowance:
            best[0] = Snap(j, value, added, worth, allowance)
