"""Values, derivatives and best constants of a model."""

cimport cython
from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport INFINITY, exp, fabs, floor, sqrt

from .._kernels cimport Op, apply, loops, unset
from ._grammar cimport EXP, MAX, MIN, POW
from ._linear cimport cholesky, solve
from ._model cimport CALL, NONE, PRODUCT, SUM, VARIABLE, Item, is_call, is_exponent, is_unit

cdef enum:  # the rows of `scratch`
    ONES, PREDICTED, ROW_WEIGHTS, RESIDUALS, FIRST, SECOND, THIRD, SCRATCH_ROWS

# Work, in proportion to measured time: a fixed part, and the rows that add a unit.
cdef double FORWARD_WORK = 0.05, FORWARD_ROWS = 512  # for each item
cdef double BACKWARD_WORK = 0.1, BACKWARD_ROWS = 256  # for each free constant
cdef double CALL_ROWS = 128, REAL_POWER_ROWS = 64  # on top, for these
cdef double NORMAL_WORK = 4, NORMAL_ROWS = 4096  # a row of JᵀJ takes as long as this many more entries would
cdef double SOLVE_ENTRIES = 20  # of JᵀJ, to a unit of work

# Levenberg-Marquardt. Most problems here are nearly linear, so it starts as Gauss-Newton.
cdef double FIRST_DAMPING = 1e-10, MIN_DAMPING = 1e-15, MAX_DAMPING = 1e4
cdef double SINGULAR_RISE = 100, FAILURE_RISE = 20, SUCCESS_FALL = 30  # factors on the damping
cdef double FAILURE_DAMPING = 1e-5  # the least after a failed step, times the loss
cdef double BELOW_FLOOR = 1e-8  # an exact fit is tuned this far below the floor, to get its last digits right
cdef double OPTIMISM = 3  # all steps to come may gain this many times what the next one promises
cdef double DIFFERENCE_STEP = 2e-8  # relative: about the root of the machine's precision


@cython.final
cdef class Fitter:
    def __cinit__(self, Grammar grammar not None, sample):
        self.grammar, self.loss = grammar, sample.loss.compiled()
        self.rows, self.floor = sample.rows, sample.floor
        self.columns, self.logs, self.y, self.weights = sample.columns, sample.logs, sample.y, sample.weights
        cdef Size most = min(<Size>MAX_BLOCK, self.columns.shape[1])
        self.value_memory, self.slope_memory = unset(MAX_ITEMS, most), unset(MAX_ITEMS, most)
        self.scratch, self.jacobian_memory = unset(SCRATCH_ROWS, most), unset(PITCH, most)
        loops.fill(&self.scratch[ONES, 0], 1, most)
        self.predicted, self.row_weights = &self.scratch[PREDICTED, 0], &self.scratch[ROW_WEIGHTS, 0]
        self.residuals, self.jacobian = &self.scratch[RESIDUALS, 0], &self.jacobian_memory[0, 0]

    cdef void spend(self, double work) noexcept nogil:
        self.work += work

    cdef double* buffer(self, int i) noexcept nogil:
        return &self.value_memory[0, 0] + i * self.block.length

    cdef void forward(self, const Model* model, Batch block) noexcept nogil:
        cdef int i
        self.block = block
        self.work += model.count * (FORWARD_WORK + block.length / FORWARD_ROWS)
        for i in range(model.count - 1, -1, -1):
            self.compute(model, i)

    cdef void compute(self, const Model* model, int i) noexcept nogil:
        cdef const Item* item = &model.items[i]
        cdef int child = item.child
        cdef Size n = self.block.length
        cdef double* out = self.buffer(i)
        self.values[i] = out
        if item.kind == VARIABLE:
            self.values[i] = &self.columns[item.index, self.block.start]
        elif item.kind == CALL:
            call(self, model, i, out, NONE, NULL)
        elif item.kind == SUM:
            loops.scale(out, self.values[child], model.items[child].k, n)
            while model.items[child].next != NONE:
                child = model.items[child].next
                loops.add(out, out, self.values[child], model.items[child].k, n)
        elif child == NONE:
            self.values[i] = &self.scratch[ONES, 0]
        else:
            multiply_out(self, model, i, out)

    cdef double weigh(self, const Model* model) noexcept nogil:
        cdef Size start = self.block.start, n = self.block.length
        loops.scale(self.predicted, self.values[0], model.items[0].k, n)
        cdef const double* sqrt_weights = &self.weights[self.weighting, start]
        return self.loss.weigh(self.residuals, self.row_weights, self.predicted, &self.y[start], sqrt_weights, n)

    cdef bint choose(self, const Model* model, int also) noexcept nogil:
        cdef int i
        self.count = 0
        for i in range(model.count):
            self.wanted[i] = i == also
            if model.items[i].free:
                if self.count == MAX_TERMS:
                    return False
                # A coefficient in units of itself keeps the squares in range, whatever the scale of the data.
                self.units[self.count] = 1 if is_exponent(model, i) else fabs(model.items[i].k) or 1
                self.free[self.count] = i
                self.count += 1
        for i in range(model.count - 1, 0, -1):
            self.wanted[model.items[i].parent] |= self.wanted[i] | model.items[i].free
        return True

    cdef void backward(self, const Model* model) noexcept nogil:
        cdef Size n = self.block.length
        cdef const Item* item
        cdef const double* outer  # the derivative by k·v or, in a product, by k·log(v)
        cdef double* slope
        cdef double* column = self.jacobian
        cdef int i, kind, j = 0
        self.work += self.count * (BACKWARD_WORK + n / BACKWARD_ROWS)
        for i in range(model.count):
            item = &model.items[i]
            slope = &self.slope_memory[0, 0] + i * n
            if not (item.free or self.wanted[i]):
                continue
            kind = model.items[item.parent].kind if i else SUM
            outer = self.slopes[item.parent] if i else self.row_weights
            if kind == PRODUCT:
                loops.multiply(slope, outer, self.values[item.parent], 1, n)
                outer = slope
            elif kind == CALL:
                differentiate(self, model, i, slope)
                loops.multiply(slope, slope, outer, 1, n)
                outer = slope
            if item.free:
                if kind != PRODUCT:
                    loops.multiply(column, outer, self.values[i], self.units[j], n)
                elif has_log(self, model, i):
                    loops.multiply(column, outer, &self.logs[item.index, self.block.start], 1, n)
                else:
                    loops.weighted_log(column, self.values[i], outer, n)
                column += n
                j += 1
            if self.wanted[i]:
                if kind == PRODUCT:
                    loops.divide(slope, outer, self.values[i], item.k, n)
                else:
                    loops.scale(slope, outer, item.k, n)
                self.slopes[i] = slope

    cdef double rows_in(self, Batch batch) noexcept nogil:
        return min(batch.length, self.rows - batch.start)

    cdef double mean_loss(self, const Model* model, Batch batch) noexcept nogil:
        cdef double total = 0
        cdef int block
        for block in range(count_blocks(batch)):
            self.forward(model, block_of(batch, block))
            total += self.weigh(model)
            if not total < INFINITY:
                return INFINITY
        return total / self.rows_in(batch)

    cdef double linearise(self, const Model* model, Batch batch) noexcept nogil:
        cdef double[PITCH] parts, scales
        cdef double total = 0, rows = self.rows_in(batch)
        cdef Size n
        cdef int i, j, block
        if not self.choose(model, NONE):
            return INFINITY
        for block in range(count_blocks(batch)):
            self.forward(model, block_of(batch, block))
            n = self.block.length
            total += self.weigh(model)
            if not total < INFINITY:
                return INFINITY
            self.backward(model)
            self.work += self.count * (self.count + NORMAL_WORK) * n / NORMAL_ROWS
            loops.dots(parts, self.residuals, self.jacobian, n, self.count, n)
            for i in range(self.count):
                self.gradient[i] = parts[i] + (self.gradient[i] if block else 0)
            for i in range(self.count):
                loops.dots(parts, self.jacobian + i * n, self.jacobian, n, i + 1, n)
                for j in range(i + 1):
                    self.normal[i][j] = parts[j] + (self.normal[i][j] if block else 0)
        for i in range(self.count):  # a constant without a finite effect is left where it is
            scales[i] = 1 / sqrt(self.normal[i][i]) if DBL_MIN < self.normal[i][i] < DBL_MAX else 0
            for j in range(i):
                self.normal[i][j] = self.normal[i][j] * scales[i] * scales[j] if scales[i] and scales[j] else 0
            self.normal[i][i] = 1
            self.gradient[i] = self.gradient[i] * scales[i] / sqrt(rows) if scales[i] else 0
            self.units[i] *= scales[i] * sqrt(rows)
        return total / rows

    cdef double tune(self, Model* model, Batch batch, double tolerance, int steps, double abort_above) noexcept nogil:
        cdef double[PITCH] step, before
        cdef double loss = self.linearise(model, batch), damping = FIRST_DAMPING, promise, trial
        cdef int j, taken = 0
        while taken < steps and BELOW_FLOOR * self.floor < loss < INFINITY and damping < MAX_DAMPING:
            self.work += self.count * self.count / SOLVE_ENTRIES
            if not cholesky(self.normal, damping, self.count, self.factor):
                damping *= SINGULAR_RISE
                continue
            for j in range(self.count):
                step[j], before[j] = self.gradient[j], model.items[self.free[j]].k
            solve(self.factor, self.count, step)
            promise = 0
            for j in range(self.count):
                promise += step[j] * (self.gradient[j] + damping * step[j])
            if not promise > tolerance * loss or (taken and loss - OPTIMISM * promise > abort_above):
                break
            for j in range(self.count):
                model.items[self.free[j]].k = moved_constant(self, model, j, step)
            trial = self.mean_loss(model, batch)
            taken += 1
            if trial < loss:
                damping = max(damping / (SUCCESS_FALL if loss - trial > promise / 2 else 2), MIN_DAMPING)
                if trial < loss / 2:  # on the way to an exact fit, so the step is not counted
                    taken -= 1
                loss = self.linearise(model, batch)
            else:
                damping = max(FAILURE_RISE * damping, FAILURE_DAMPING * min(loss, 1.0))
                for j in range(self.count):
                    model.items[self.free[j]].k = before[j]
                if loss < self.floor:
                    break
        return loss

    cdef void free_constants(self, Model* model, Batch batch, bint inner, bint powers) noexcept nogil:
        cdef Item* item
        cdef Item* parent
        cdef int i
        cdef bint[MAX_ITEMS] needs_pin  # the item's scale is tuned elsewhere, so one child keeps its constant
        if inner and powers:
            self.forward(model, Batch(batch.start, min(<Size>MAX_BLOCK, batch.length)))
        for i in range(model.count):
            item = &model.items[i]
            parent = &model.items[item.parent] if i else NULL
            needs_pin[i] = item.kind == CALL and item.index in (MIN, MAX)
            if item.kind == SUM:
                needs_pin[i] = not is_unit(item) or (i and (parent.kind == PRODUCT or needs_pin[item.parent]
                                                            or not self.grammar.traits[parent.index].scaled))
            elif item.kind == PRODUCT:
                needs_pin[i] = is_exponent(model, i)
            if i and needs_pin[item.parent] and not item.free and item.k != 0:
                needs_pin[item.parent] = False
            elif is_exponent(model, i):
                item.free |= (inner and powers and self.grammar.traits[POW].chosen and not is_call(item, EXP)
                              and not loops.outside(self.values[i], 0, DBL_MAX, self.block.length))
            elif item.kind != SUM or not is_unit(item):
                if i == 0:
                    item.free |= inner or item.kind != CALL
                else:
                    item.free |= parent.kind == SUM or (inner and self.grammar.traits[parent.index].scaled)


cdef double moved_constant(Fitter fitter, const Model* model, int j, const double* step) noexcept nogil:
    """Free constant j after a step. To first order that is the plain sum. But when k moves in a·exp(k·x) or a·x^k, the
    term grows by a factor, and a makes up for it by a factor too. Far from x = 0, a sum would overshoot at once."""
    cdef int own = fitter.free[j], other
    cdef double k = model.items[own].k, growth = 0
    if k != 0 and model.items[own].kind in (CALL, PRODUCT) and not is_exponent(model, own):
        for other in range(j + 1, fitter.count):
            if is_in_exponent(model, fitter.free[other], own):
                growth += fitter.normal[other][j] * step[other] * fitter.units[j] / k
    return (k + step[j] * fitter.units[j] + k * growth) * exp(-growth) if growth else k + step[j] * fitter.units[j]


cdef inline bint is_in_exponent(const Model* model, int i, int term) noexcept nogil:
    """Whether item i's constant is an exponent of a factor of the term, or a slope in its exponential."""
    cdef int above = model.items[i].parent
    if model.items[above].kind == PRODUCT:
        return above == term
    if model.items[above].kind == SUM and above > term:
        above = model.items[above].parent
    return is_call(&model.items[above], EXP) and (
        above == term or (model.items[above].parent == term and model.items[term].kind == PRODUCT))


cdef inline bint has_log(Fitter fitter, const Model* model, int i) noexcept nogil:
    """Whether the item's value is a column whose logarithm is at hand."""
    cdef const Item* item = &model.items[i]
    return item.kind == VARIABLE and item.index < fitter.logs.shape[0] and fitter.grammar.positive[item.index]


cdef void multiply_out(Fitter fitter, const Model* model, int product, double* out) noexcept nogil:
    """Real powers of columns add up as logarithms, and then take one exponential in all."""
    cdef Size n = fitter.block.length
    cdef double* power = &fitter.scratch[FIRST, 0]
    cdef double* logs = &fitter.scratch[SECOND, 0]
    cdef const double* total = &fitter.scratch[ONES, 0]
    cdef int i = model.items[product].child
    cdef bint any_logs = False
    cdef double k
    while i != NONE:
        k = model.items[i].k
        if 2 * k != floor(2 * k) and has_log(fitter, model, i):
            if not any_logs:
                loops.fill(logs, 0, n)
            loops.add(logs, logs, &fitter.logs[model.items[i].index, fitter.block.start], k, n)
            any_logs = True
        else:
            if k != 1:
                loops.power(power, fitter.values[i], k, n)
                if 2 * k != floor(2 * k):
                    fitter.work += n / REAL_POWER_ROWS
            loops.multiply(out, total, fitter.values[i] if k == 1 else power, 1, n)
            total = out
        i = model.items[i].next
    if any_logs:
        apply(&fitter.grammar.operator_set.ops[EXP], power, logs, logs, 1, n)
        loops.multiply(out, total, power, 1, n)


cdef void call(Fitter fitter, const Model* model, int i, double* out, int moved, const double* values) noexcept nogil:
    """Apply a call's operator. The argument `moved`, if any, has these values, its constant included."""
    cdef const Op* op = &fitter.grammar.operator_set.ops[model.items[i].index]
    cdef int first = model.items[i].child, last = model.items[first].next if op.arity == 2 else first
    cdef Size n = fitter.block.length
    cdef const double* b = values if moved == last else fitter.values[last]
    cdef const double* a = b if first == last else values
    if first != last and moved != first:
        loops.scale(&fitter.scratch[FIRST, 0], fitter.values[first], model.items[first].k, n)
        a = &fitter.scratch[FIRST, 0]
    apply(op, out, a, b, 1 if moved == last else model.items[last].k, n)
    fitter.work += n / CALL_ROWS


cdef void differentiate(Fitter fitter, const Model* model, int i, double* out) noexcept nogil:
    """The derivative of a call by one argument. A difference quotient costs what a formula for it would, and serves
    every operator, a user's too."""
    cdef Size n = fitter.block.length
    cdef int parent = model.items[i].parent
    cdef double* moved = &fitter.scratch[SECOND, 0]
    cdef double* steps = &fitter.scratch[THIRD, 0]
    if model.items[parent].index == EXP:
        loops.scale(out, fitter.values[parent], 1, n)
        return
    loops.scale(steps, fitter.values[i], DIFFERENCE_STEP * model.items[i].k, n)
    loops.add(moved, steps, fitter.values[i], model.items[i].k, n)
    call(fitter, model, parent, out, i, moved)
    loops.add(out, out, fitter.values[parent], -1, n)
    loops.divide(out, out, steps, 1, n)
