"""A step: the linear problem in which a model's next term is sought.

A hole is one sum or product in a model. Undoing the operators between the root and the hole turns y into a target
for the hole, and the model's derivative there weighs the rows, so that the error at the hole is about that in y. A
sum is then linear in its coefficients, and the logarithm of a product in its exponents. The constants outside the
hole join in through their derivatives.

So the plain sum, the power law, y² or 1/y or log y as a sum, and the ratio of two sums are all one mechanism, and
each of them works at any depth of a model.
"""

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, exp, fabs, log, round

from .._core cimport outputs_of
from .._kernels cimport aligned, apply, loops
from .._random cimport below, chance, uniform
from .._vectors cimport Size
from ._fitter cimport MAX_BLOCK
from ._grammar cimport ABS, POW
from ._linear cimport PITCH
from ._model cimport (
    CALL, MAX_ITEMS, NONE, ONE, PRODUCT, SUM, VARIABLE, Item, adopt, compact, count_items, create, duplicate,
    is_exponent, unlink, wrap,
)
from ._moves cimport open_hole
from ._screen cimport Pair
from ._terms cimport SUBTREES
from ._tuning cimport within

cdef enum:  # the rows of `scratch`
    WEIGHTS, DAMPING, GOAL, RATIO, BEFORE, SCRATCH_ROWS

cdef int MAX_CLIMBS = 5  # in a step
cdef double TERM_COST = 3  # of a coefficient, and the operators that join it and the term to a sum
cdef double SOLVED = 1e-18  # the share of the target's square that is rounding
cdef int NEW_COLUMNS = 4  # of a wide table, the places that the model's own columns leave to others
cdef int COLUMN_TRIES = 3, SUBTREE_TRIES = 6  # random picks: for each item of a model, and in all
cdef double NEARLY_WHOLE = 0.3  # an exponent so near a whole number explains a base of both signs
cdef double BASIS_WORK = 8, BASIS_ROWS = 1024  # a column's work beyond its projections; rows to a unit of work


@cython.final
cdef class LinearisedStep:
    def __cinit__(self, Fitter fitter not None, sample):
        cdef Size most = min(<Size>MAX_BLOCK, sample.length)
        self.grammar, self.tuning, self.fitter = fitter.grammar, &fitter.grammar.tuning, fitter
        self.interest = sample.interest
        self.basis, self.scratch = Basis(most), aligned(SCRATCH_ROWS, most)
        self.climber = TermClimber(self.grammar, self.basis)
        self.climber.scorer.weights = &self.scratch[WEIGHTS, 0]
        self.screen = TermScreen(self.climber)
        self.builder = BlockBuilder(self.climber)
        self.opener = HoleOpener(fitter, self.climber)
        self.random = &self.climber.graph.random

    cdef bint take(self, Model* model, const Model* donor, Batch batch, double parsimony) noexcept nogil:
        cdef bint first = model.count == 1
        prepare_climber(self, model, donor, batch, parsimony)
        self.opener.focus = self.options.focus
        self.for_block = chance(self.random, self.options.blocks)
        self.hole = open_hole(self.opener, model, batch, self.for_block)
        self.options.focus = model.items[self.hole].kind if first else self.opener.focus
        if not compact(model, &self.hole):
            return False
        cdef bint invert = not self.for_block and (first or chance(self.random, self.tuning.invert))
        if not linearise(self, model, batch, invert):
            return False
        cdef double target = self.basis.left
        drop_terms(self, model)
        if not self.for_block and chance(self.random, self.options.screens):
            screen_terms(self, model, batch, target)
        elif not chance(self.random, self.tuning.skip_climb):
            add_terms(self, model, batch, target)
        return apply_solution(self, model, batch)


cdef void prepare_climber(LinearisedStep step, const Model* model, const Model* donor, Batch batch,
                          double parsimony) noexcept nogil:
    """Choose what the graph sees, and what it may build."""
    cdef bint first = model.count == 1, borrow
    cdef int i
    choose_columns(step, model)
    for i in range(SUBTREES):
        borrow = first or chance(step.random, step.tuning.donor_subtree)
        cut_subtree(step, &step.climber.subtrees[i], donor if borrow else model)
    step.climber.on_subtree = step.climber.subtrees[0].count > 2 and chance(
        step.random, step.tuning.first_on_subtree if first else step.tuning.on_subtree)
    step.climber.load(step.fitter, batch)
    step.climber.restrict_to(step.options.operators)
    step.climber.real_constants, step.climber.scorer.max_cost = step.options.real_constants, step.options.max_term_cost
    step.climber.scorer.parsimony = max(step.tuning.term_parsimony * parsimony, 2 / step.fitter.rows_in(batch))


cdef void choose_columns(LinearisedStep step, const Model* model) noexcept nogil:
    """Of a wide table, the graph sees some of the model's columns, and others by their interest."""
    cdef int total = step.interest.shape[0], visible = step.climber.visible, count = 0, tries = 0, column, i
    cdef const Item* item
    while count < visible < total:
        item = &model.items[below(step.random, model.count)]
        tries += 1
        if tries < COLUMN_TRIES * model.count and count < visible - NEW_COLUMNS:
            if item.kind != VARIABLE:
                continue
            column = item.index
        elif chance(step.random, step.tuning.random_column):
            column = below(step.random, total)
        else:
            column = interesting_column(step)
        step.climber.columns[count] = column
        i = 0
        while step.climber.columns[i] != column:
            i += 1
        if i == count:  # it is new
            count += 1


cdef int interesting_column(LinearisedStep step) noexcept nogil:
    cdef int low = 0, high = step.interest.shape[0] - 1, middle
    cdef double draw = uniform(step.random) * step.interest[high]
    while low < high:
        middle = (low + high) // 2
        if step.interest[middle] < draw:
            low = middle + 1
        else:
            high = middle
    return low


cdef void cut_subtree(LinearisedStep step, Model* subtree, const Model* source) noexcept nogil:
    """A part of a model, for the graph to use whole. Laws repeat their parts, and a near miss often has them right."""
    cdef int i = below(step.random, source.count), child, _
    cdef double unit = 0, sign = 1 if chance(step.random, step.tuning.upright_monomial) else -1
    cdef Item* factor
    for _ in range(SUBTREE_TRIES):
        if source.items[i].child == NONE or (i == 0 and source.items[i].kind != PRODUCT):
            i = below(step.random, source.count)
    subtree.count = 0
    if source.items[i].child == NONE or not chance(step.random, step.tuning.use_subtree):
        create(subtree, VARIABLE, step.climber.columns[below(step.random, step.climber.visible)], 1, False)
        return
    duplicate(subtree, source, i)
    subtree.items[0].k, subtree.items[0].free = 1, False
    if subtree.items[0].kind == PRODUCT and chance(step.random, step.tuning.monomial_subtree):
        child = subtree.items[0].child
        while child != NONE:  # the variables alone, with exponents in the nearest whole ratios
            factor = &subtree.items[child]
            if factor.kind == VARIABLE:
                unit = unit or sign * fabs(factor.k)
                factor.k, factor.free = round(factor.k / unit), False
            else:
                unlink(subtree, 0, child)
            child = factor.next
    compact(subtree, NULL)


cdef bint linearise(LinearisedStep step, Model* model, Batch batch, bint invert) noexcept nogil:
    """Write the linear problem's weights and target. With `invert`, the model is linearised where the hole would make
    it equal y; otherwise where it stands."""
    cdef Size row, n = batch.length
    cdef double* weights = &step.scratch[WEIGHTS, 0]
    cdef double* damping = &step.scratch[DAMPING, 0]
    cdef double* residuals = step.fitter.residuals
    cdef double cap = 0, share = step.tuning.weight_cap / n
    cdef int i, hole = step.hole, scale = hole
    while is_exponent(model, scale):  # this constant would do what the hole's own do together
        scale = model.items[scale].parent
    cdef bint was_free = model.items[scale].free
    model.items[scale].free = False
    step.fitter.forward(model, batch)
    if not (step.fitter.weigh(model) < INFINITY and step.fitter.choose(model, hole)):
        return False
    if invert:
        invert_to_target(step, model, hole)
        i = model.items[hole].parent
        while i != NONE:
            step.fitter.compute(model, i)
            i = model.items[i].parent
        # The residuals lose what the predictions have gained. `damping` is free to hold that.
        loops.add(damping, step.fitter.predicted, step.fitter.values[0], -model.items[0].k, n)
        loops.multiply(damping, damping, step.fitter.row_weights, 1, n)
        loops.add(residuals, residuals, damping, 1, n)
    step.fitter.backward(model)
    model.items[scale].free = was_free

    step.basis.reset(n)
    step.climber.scorer.logarithmic = model.items[hole].kind == PRODUCT
    loops.scale(weights, step.fitter.slopes[hole], 1, n)
    if model.items[hole].kind == PRODUCT:
        loops.multiply(weights, weights, step.fitter.values[hole], 1, n)
    step.climber.scorer.propose(step.fitter.values[hole])  # the target is the hole's own values plus the residuals
    for row in range(n):
        cap += fabs(weights[row]) * share
    for row in range(n):  # no few rows may hold all the weight
        damping[row] = cap / (cap + fabs(weights[row]))
    loops.multiply(weights, weights, damping, 1, n)
    loops.add(step.basis.residual, residuals, step.basis.column, 1, n)
    loops.multiply(step.basis.residual, step.basis.residual, damping, 1, n)
    step.basis.left = loops.dot(step.basis.residual, step.basis.residual, n)
    return step.basis.left < INFINITY


cdef void invert_to_target(LinearisedStep step, const Model* model, int i) noexcept nogil:
    """Set the values of item i to those that make the model equal y, in the rows where there are such."""
    cdef Size row, n = step.fitter.block.length
    cdef int above = model.items[i].parent, inverse
    cdef double* goal = &step.scratch[GOAL, 0]
    cdef double* ratio = &step.scratch[RATIO, 0]
    cdef double* before = &step.scratch[BEFORE, 0]  # the parent's values before they were set
    cdef double* values = step.fitter.buffer(i)
    cdef double k = model.items[i].k
    if above != NONE:
        invert_to_target(step, model, above)
    if above == NONE:
        loops.divide(goal, step.fitter.residuals, step.fitter.row_weights, 1 / k, n)
        loops.add(goal, goal, step.fitter.values[0], 1, n)
    elif model.items[above].kind == SUM:
        loops.add(ratio, step.fitter.values[above], before, -1, n)
        loops.add(goal, step.fitter.values[i], ratio, 1 / k, n)
    elif model.items[above].kind == PRODUCT:
        loops.divide(ratio, step.fitter.values[above], before, 1, n)
        if fabs(k) != 1:
            for row in range(n):
                ratio[row] = ratio[row] if ratio[row] > 0 else 1
        loops.power(goal, ratio, 1 / k, n)
        loops.multiply(goal, goal, step.fitter.values[i], 1, n)
    else:
        inverse = step.grammar.traits[model.items[above].index].inverse
        loops.scale(goal, step.fitter.values[i], k, n)
        if inverse >= 0:
            apply(&step.grammar.operator_set.ops[inverse], goal, step.fitter.values[above],
                  step.fitter.values[above], 1, n)
        loops.scale(goal, goal, 1 / k, n)
    loops.scale(before, step.fitter.values[i], 1, n)
    for row in range(n):
        values[row] = goal[row] if fabs(goal[row]) < DBL_MAX else before[row]
    step.fitter.values[i] = values


cdef void drop_terms(LinearisedStep step, Model* model) noexcept nogil:
    """Drop up to two of the hole's children, as seeds for the climb, and fill the basis with the rest."""
    cdef int end = step.hole + count_items(model, step.hole), child = model.items[step.hole].child, j, count = 0, _
    cdef bint in_product = model.items[step.hole].kind == PRODUCT
    cdef int[MAX_ITEMS] droppable
    cdef double draw = uniform(step.random)
    if step.for_block and not step.options.is_stuck:
        draw /= step.tuning.block_drops
    if step.for_block and end == child + 1 and chance(step.random, step.tuning.bare_factor):
        unlink(model, step.hole, child)
        model.items[child].k = 0
    while child != NONE:
        if model.items[child].kind != ONE and model.items[child].k != 0 and not (
                in_product and model.items[child].kind == VARIABLE):
            droppable[count] = child
            count += 1
        child = model.items[child].next
    for _ in range(min(count, 2 if draw < step.tuning.drop_two else 1 if draw < step.tuning.drop_one else 0)):
        j = below(step.random, count)
        step.climber.seed(model, droppable[j])
        unlink(model, step.hole, droppable[j])
        model.items[droppable[j]].k = 0
        count -= 1
        droppable[j] = droppable[count]
    if count and chance(step.random, step.tuning.seed_sibling):
        step.climber.seed(model, droppable[below(step.random, count)])
    if chance(step.random, step.tuning.seed_any):
        step.climber.seed(model, below(step.random, model.count))
    fill_basis(step, model, end)


cdef void fill_basis(LinearisedStep step, Model* model, int end) noexcept nogil:
    """With the hole's children, and the other free constants. The hole's subtree, dropped terms too, ends at `end`."""
    cdef int hole = step.hole, child = model.items[hole].child, j, free
    cdef Size n = step.basis.length
    if model.items[hole].kind == PRODUCT:
        loops.scale(step.basis.column, &step.scratch[WEIGHTS, 0], 1, n)
        step.basis.add()
        step.unknowns[0] = Unknown(NONE, 0, 1)
    while child != NONE:
        if not add_to_basis(step, child, step.fitter.values[child]):
            unlink(model, hole, child)
        child = model.items[child].next
    cdef bint inner = (step.for_block or chance(step.random, step.tuning.inner_constants))
    if (step.for_block or chance(step.random, step.tuning.other_constants)):
        for j in range(step.fitter.count):
            child = free = step.fitter.free[j]
            while hole < child < end and model.items[child].parent != hole:  # up to the hole's child that holds it
                child = model.items[child].parent
            if not hole < child < end or (inner and child != free and model.items[child].k != 0):
                loops.multiply(step.basis.column, step.fitter.jacobian + j * n, &step.scratch[DAMPING, 0], 1, n)
                if step.basis.count < step.fitter.rows // 2 and step.basis.add():
                    step.unknowns[step.basis.count - 1] = Unknown(free, step.fitter.units[j], 1)
    step.fitter.spend(step.basis.count * (step.basis.count + BASIS_WORK) * n / BASIS_ROWS)


cdef bint add_to_basis(LinearisedStep step, int item, const double* values) noexcept nogil:
    """Add a child of the hole. False if it is not finite or adds nothing."""
    cdef Size n = step.basis.length
    cdef int sign = 1
    step.climber.scorer.propose(values)
    if not step.basis.add():
        return False
    if step.climber.scorer.logarithmic and loops.outside(values, 0, DBL_MAX, n):
        sign = 0 if loops.outside(values, -DBL_MAX, 0, n) else -1
    step.unknowns[step.basis.count - 1] = Unknown(item, 0, sign)
    return True


cdef void add_terms(LinearisedStep step, Model* model, Batch batch, double target) noexcept nogil:
    """Find a new child of the hole, and now and then for more. `target` is the squared error without any."""
    cdef int _, node, term
    cdef const double* values
    cdef double before, loyalty
    for _ in range(MAX_CLIMBS):
        before = step.basis.left
        if not before > SOLVED * target or step.basis.count >= step.fitter.rows_in(batch) - 2:
            return
        if step.for_block:
            loyalty = step.options.loyalty * (step.tuning.stuck_loyalty if step.options.is_stuck else 1)
            term = step.builder.build(model, step.fitter.rows_in(batch), step.options.favourite, loyalty)
            values = step.builder.values
        else:
            node = step.climber.search(
                <int>(step.options.iterations * within(step.random, step.tuning.iteration_factor)))
            term = step.climber.graft(model, node)
            values = outputs_of(step.climber.graph, node)
        if term == NONE or not add_to_basis(step, term, values):
            return
        adopt(model, step.hole, term)
        if not chance(step.random,
                      step.options.further_term if step.basis.left > before / 2 else step.tuning.term_after_gain):
            return


cdef void screen_terms(LinearisedStep step, Model* model, Batch batch, double target) noexcept nogil:
    """Take the screen's best terms one after another, in the hope of an exact fit, and keep as many as pay."""
    cdef Pair[MAX_TERMS] pairs
    cdef int first = step.basis.count, count = 0, kept = 0, i
    cdef int most = min(<int>within(step.random, step.tuning.screen_terms), MAX_TERMS - first,
                        <int>(step.fitter.rows_in(batch) - first) // 2)
    cdef double price = 0, lowest = INFINITY, score
    step.screen.prepare()
    while count < most and step.basis.left > SOLVED * target:
        pairs[count] = step.screen.best()
        if pairs[count].factor == NONE or not add_to_basis(step, NONE, step.screen.evaluate(pairs[count])):
            break
        price += step.tuning.screen_price * step.climber.scorer.parsimony * (TERM_COST + step.screen.cost(pairs[count]))
        score = log(max(step.basis.left, SOLVED * target)) + price
        count += 1
        if score < lowest:
            lowest, kept = score, count
        elif count > kept + step.tuning.screen_patience:
            break
    step.basis.count = first + kept
    for i in range(kept):
        step.unknowns[first + i].item = adopt(model, step.hole, step.screen.graft(model, pairs[i]))


cdef bint apply_solution(LinearisedStep step, Model* model, Batch batch) noexcept nogil:
    """Give the model the least-squares constants."""
    cdef double[PITCH] found
    cdef bint in_product = model.items[step.hole].kind == PRODUCT
    cdef double scale = 1
    cdef Unknown unknown
    cdef int j
    step.basis.coefficients(found)
    for j in range(step.basis.count):
        unknown = step.unknowns[j]
        if unknown.item == NONE:
            scale = exp(found[j])
        elif unknown.unit:
            model.items[unknown.item].k += found[j] * unknown.unit
        elif in_product:
            set_exponent(step.grammar, model, unknown, found[j])
        else:
            model.items[unknown.item].k, model.items[unknown.item].free = found[j], True
    if not in_product:
        return step.basis.count > 0
    cdef int product = wrap(model, step.hole, SUM, 0)
    model.items[product].k, model.items[product].free = scale, True
    if not compact(model, &product):
        return False
    cdef double loss = step.fitter.mean_loss(model, batch)  # logarithms have lost the sign
    model.items[product].k = -scale
    if not step.fitter.mean_loss(model, batch) < loss:
        model.items[product].k = scale
    return True


cdef void set_exponent(Grammar grammar, Model* model, Unknown factor, double exponent) noexcept nogil:
    """Only a positive base takes a real exponent."""
    cdef Item* item = &model.items[factor.item]
    cdef bint whole = factor.sign == 0 and (
        fabs(exponent - round(exponent)) < NEARLY_WHOLE or not grammar.traits[ABS].chosen)
    item.k = round(exponent) if whole else grammar.writable_exponent(exponent)
    item.free = not whole and grammar.traits[POW].chosen
    if factor.sign < 0:
        model.items[wrap(model, factor.item, SUM, 0)].k = -1
    elif factor.sign == 0 and not whole:
        wrap(model, factor.item, CALL, ABS)
