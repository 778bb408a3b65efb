"""Views: the linear problems in which a model's next term is sought.

A hole is one sum or product in a model. Undoing the operators between the root and the hole turns y into a target
for the hole, and the model's derivative there weighs the rows, so that the error in the view is about that in y. A
sum is then linear in its coefficients, and the logarithm of a product in its exponents. The constants outside the
hole join in through their derivatives.

So the plain sum, the power law, y² or 1/y or log y as a sum, and the ratio of two sums are all one mechanism, and
each of them works at any depth of a model.
"""

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, exp, fabs, round

from .._core cimport outputs_of
from .._kernels cimport aligned, apply, loops
from .._random cimport below, chance, log_uniform, uniform
from .._vectors cimport Size
from ._fitter cimport MAX_BLOCK
from ._grammar cimport ABS, POW
from ._holes cimport open_hole
from ._linear cimport PITCH
from ._model cimport (
    CALL, MAX_ITEMS, NONE, ONE, PRODUCT, SUM, VARIABLE, Item, adopt, compact, count_items, create, duplicate,
    is_exponent, unlink, wrap,
)
from ._terms cimport BLOCKS

cdef enum:  # the rows of `scratch`
    WEIGHTS, DAMPING, GOAL, RATIO, ROOT, SCRATCH_ROWS


@cython.final
cdef class Viewer:
    def __cinit__(self, Fitter fitter not None, sample):
        cdef Size most = min(<Size>MAX_BLOCK, sample.length)
        self.grammar, self.fitter, self.interest = fitter.grammar, fitter, sample.interest
        self.basis, self.scratch = Basis(most), aligned(SCRATCH_ROWS, most)
        self.climber = TermClimber(self.grammar, self.basis)
        self.opener = Opener(self.climber, sample)
        self.climber.scorer.weights, self.random = &self.scratch[WEIGHTS, 0], &self.climber.graph.random

    cdef bint step(self, Model* model, const Model* donor, Window window, double price) noexcept nogil:
        cdef bint empty = model.count == 1
        cdef int _, node, block
        cdef double before
        choose_columns(self, model)
        for block in range(BLOCKS):
            cut_block(self, &self.climber.blocks[block], donor if empty or chance(self.random, 0.3) else model)
        self.climber.on_block = self.climber.blocks[0].count > 2 and chance(self.random, 0.6 if empty else 0.25)
        self.climber.load(self.fitter, window)
        self.climber.restrict_to(self.style.operators)
        self.climber.free_constants, self.climber.scorer.max_cost = self.style.free_constants, self.style.max_term
        self.climber.scorer.price = max(0.5 * price, 2 / self.fitter.rows_in(window))
        self.opener.focus = self.style.focus
        self.hole = open_hole(self.opener, model)
        self.style.focus = model.items[self.hole].kind if empty else self.opener.focus
        if not compact(model, &self.hole) or not look(self, model, window, empty or chance(self.random, 0.85)):
            return False
        self.target = self.basis.left
        fill_basis(self, model)
        for _ in range(0 if chance(self.random, 0.05) else 5):
            if not self.basis.left > 1e-18 * self.target or self.basis.count >= self.fitter.rows_in(window) - 2:
                break
            node = self.climber.search(<int>(self.style.iterations * log_uniform(self.random, 0.5, 2)))
            before = self.basis.left
            if not take(self, model, self.climber.graft(model, node), outputs_of(self.climber.graph, node)):
                break
            adopt(model, self.hole, self.terms[self.basis.count - 1].item)
            if not chance(self.random, self.style.greed if self.basis.left > 0.5 * before else 0.35):
                break
        return solve(self, model, window)


cdef void choose_columns(Viewer viewer, const Model* model) noexcept nogil:
    """Of a wide table, the graph sees some of the model's columns, and others by their interest."""
    cdef int total = viewer.interest.shape[0], width = viewer.climber.visible, count = 0, tries = 0, column, high, i
    cdef const Item* item
    cdef double lot
    while count < width < total:
        item = &model.items[below(viewer.random, model.count)]
        tries += 1
        if tries < 3 * model.count and count < width - 4:
            if item.kind != VARIABLE:
                continue
            column = item.index
        elif chance(viewer.random, 0.2):
            column = below(viewer.random, total)
        else:
            lot, column, high = uniform(viewer.random) * viewer.interest[total - 1], 0, total - 1
            while column < high:
                i = (column + high) // 2
                if viewer.interest[i] < lot:
                    column = i + 1
                else:
                    high = i
        viewer.climber.columns[count], i = column, 0
        while viewer.climber.columns[i] != column:
            i += 1
        count += i == count


cdef void cut_block(Viewer viewer, Model* block, const Model* source) noexcept nogil:
    """A part of a model, for the graph to use whole. Laws repeat their parts, and a near miss often has them right."""
    cdef int i = below(viewer.random, source.count), child, following, _
    cdef double unit = 0, sign = 1 if chance(viewer.random, 0.6) else -1
    for _ in range(6):
        if source.items[i].child == NONE or (not i and source.items[i].kind != PRODUCT):
            i = below(viewer.random, source.count)
    block.count = 0
    if source.items[i].child == NONE or not chance(viewer.random, 0.7):
        create(block, VARIABLE, viewer.climber.columns[below(viewer.random, viewer.climber.visible)], 1, False)
        return
    duplicate(block, source, i)
    block.items[0].k, block.items[0].free = 1, False
    child = block.items[0].child if block.items[0].kind == PRODUCT and chance(viewer.random, 0.7) else NONE
    while child != NONE:  # a product's variables alone, with exponents in the nearest whole ratios
        following = block.items[child].next
        if block.items[child].kind == VARIABLE:
            unit = unit or sign * fabs(block.items[child].k)
            block.items[child].k, block.items[child].free = round(block.items[child].k / unit), False
        else:
            unlink(block, 0, child)
        child = following
    compact(block, NULL)


cdef bint look(Viewer viewer, Model* model, Window window, bint undo) noexcept nogil:
    """Write the view's weights and target. With `undo`, the model is linearised where the hole would make it equal y;
    otherwise where it stands, which is the better place under noise."""
    cdef Size row, n = window.length
    cdef double* weights = &viewer.scratch[WEIGHTS, 0]
    cdef double* damping = &viewer.scratch[DAMPING, 0]
    cdef double* residuals = viewer.fitter.residuals
    cdef double mean = 0
    cdef int i, hole = viewer.hole, scale = hole
    while is_exponent(model, scale):  # this constant would do what the hole's own do together
        scale = model.items[scale].parent
    cdef bint was_free = model.items[scale].free
    model.items[scale].free = False
    viewer.fitter.forward(model, window)
    if not (viewer.fitter.weigh(model) < INFINITY and viewer.fitter.choose(model, hole)):
        return False
    if undo:
        aim(viewer, model, hole)
        i = model.items[hole].parent
        while i != NONE:
            viewer.fitter.compute(model, i)
            i = model.items[i].parent
        loops.add(damping, viewer.fitter.predicted, viewer.fitter.values[0], -model.items[0].k, n)
        loops.multiply(damping, damping, viewer.fitter.row_weights, 1, n)
        loops.add(residuals, residuals, damping, 1, n)
    viewer.fitter.backward(model)
    model.items[scale].free = was_free

    viewer.basis.reset(n)
    viewer.climber.scorer.logarithmic = model.items[hole].kind == PRODUCT
    loops.scale(weights, viewer.fitter.slopes[hole], 1, n)
    if model.items[hole].kind == PRODUCT:
        loops.multiply(weights, weights, viewer.fitter.values[hole], 1, n)
    viewer.climber.scorer.propose(viewer.fitter.values[hole])
    for row in range(n):
        mean += fabs(weights[row]) * (4.0 / n)
    for row in range(n):  # no few rows may hold all the weight
        damping[row] = mean / (mean + fabs(weights[row]))
    loops.multiply(weights, weights, damping, 1, n)
    loops.add(viewer.basis.residual, residuals, viewer.basis.column, 1, n)
    loops.multiply(viewer.basis.residual, viewer.basis.residual, damping, 1, n)
    viewer.basis.left = loops.dot(viewer.basis.residual, viewer.basis.residual, n)
    return viewer.basis.left < INFINITY


cdef void aim(Viewer viewer, const Model* model, int i) noexcept nogil:
    """Set the values of item i to those that make the model equal y, in the rows where there are such."""
    cdef Size row, n = viewer.fitter.block.length
    cdef int above = model.items[i].parent, inverse
    cdef double* goal = &viewer.scratch[GOAL, 0]
    cdef double* ratio = &viewer.scratch[RATIO, 0]
    cdef double* before = &viewer.scratch[ROOT, 0]  # the parent's values before it was aimed
    cdef double* values = viewer.fitter.buffer(i)
    cdef double k = model.items[i].k
    if i:
        aim(viewer, model, above)
    if not i:
        loops.divide(goal, viewer.fitter.residuals, viewer.fitter.row_weights, 1 / k, n)
        loops.add(goal, goal, viewer.fitter.values[0], 1, n)
    elif model.items[above].kind == SUM:
        loops.add(ratio, viewer.fitter.values[above], before, -1, n)
        loops.add(goal, viewer.fitter.values[i], ratio, 1 / k, n)
    elif model.items[above].kind == PRODUCT:
        loops.divide(ratio, viewer.fitter.values[above], before, 1, n)
        if fabs(k) != 1:
            for row in range(n):
                ratio[row] = ratio[row] if ratio[row] > 0 else 1
        loops.power(goal, ratio, 1 / k, n)
        loops.multiply(goal, goal, viewer.fitter.values[i], 1, n)
    else:
        inverse = viewer.grammar.traits[model.items[above].index].inverse
        loops.scale(goal, viewer.fitter.values[i], k, n)
        if inverse >= 0:
            apply(&viewer.grammar.operator_set.ops[inverse], goal, viewer.fitter.values[above],
                  viewer.fitter.values[above], 1, n)
        loops.scale(goal, goal, 1 / k, n)
    loops.scale(before, viewer.fitter.values[i], 1, n)
    for row in range(n):
        values[row] = goal[row] if fabs(goal[row]) < DBL_MAX else before[row]
    viewer.fitter.values[i] = values


cdef bint take(Viewer viewer, Model* model, int item, const double* values) noexcept nogil:
    """Add a child of the hole to the basis."""
    cdef Size n = viewer.basis.length
    cdef int sign = 1
    viewer.climber.scorer.propose(values)
    if not viewer.basis.add():
        return False
    if viewer.climber.scorer.logarithmic and loops.outside(values, 0, DBL_MAX, n):
        sign = 0 if loops.outside(values, -DBL_MAX, 0, n) else -1
    viewer.terms[viewer.basis.count - 1] = Term(item, 0, sign)
    return True


cdef void fill_basis(Viewer viewer, Model* model) noexcept nogil:
    """Drop up to two of the hole's children, as seeds. The rest, and the constants outside, are the basis."""
    cdef int hole = viewer.hole, end = hole + count_items(model, hole), child, following, j, count = 0, _
    cdef bint in_product = model.items[hole].kind == PRODUCT
    cdef Size n = viewer.basis.length
    cdef int[MAX_ITEMS] droppable
    cdef double draw = uniform(viewer.random)
    child = model.items[hole].child
    while child != NONE:
        if model.items[child].kind != ONE and model.items[child].k != 0 and not (
                in_product and model.items[child].kind == VARIABLE):
            droppable[count], count = child, count + 1
        child = model.items[child].next
    for _ in range(min(count, (draw < 0.75) + (draw < 0.2))):
        j = below(viewer.random, count)
        viewer.climber.seed(model, droppable[j])
        unlink(model, hole, droppable[j])
        model.items[droppable[j]].k = 0
        droppable[j], count = droppable[count - 1], count - 1
    if count and chance(viewer.random, 0.4):
        viewer.climber.seed(model, droppable[below(viewer.random, count)])
    if chance(viewer.random, 0.3):
        viewer.climber.seed(model, below(viewer.random, model.count))

    if in_product:
        loops.scale(viewer.basis.column, &viewer.scratch[WEIGHTS, 0], 1, n)
        viewer.basis.add()
        viewer.terms[0] = Term(NONE, 0, 1)
    child = model.items[hole].child
    while child != NONE:
        following = model.items[child].next
        if not take(viewer, model, child, viewer.fitter.values[child]):
            unlink(model, hole, child)
        child = following
    cdef bint inner = chance(viewer.random, 0.65)
    for j in range(viewer.fitter.count * chance(viewer.random, 0.85)):
        child = viewer.fitter.free[j]
        while hole < child < end and model.items[child].parent != hole:
            child = model.items[child].parent
        if not hole < child < end or (inner and child != viewer.fitter.free[j] and model.items[child].k != 0):
            loops.multiply(viewer.basis.column, viewer.fitter.jacobian + j * n, &viewer.scratch[DAMPING, 0], 1, n)
            if viewer.basis.count < viewer.fitter.rows // 2 and viewer.basis.add():
                viewer.terms[viewer.basis.count - 1] = Term(viewer.fitter.free[j], viewer.fitter.units[j], 1)
    viewer.fitter.spend(viewer.basis.count * (viewer.basis.count + 8) * n / 1024.0)


cdef bint solve(Viewer viewer, Model* model, Window window) noexcept nogil:
    """Give the model the view's least-squares constants."""
    cdef double[PITCH] found
    cdef bint in_product = model.items[viewer.hole].kind == PRODUCT
    cdef double scale = 1
    cdef Term term
    cdef int j
    viewer.basis.coefficients(found)
    for j in range(viewer.basis.count):
        term = viewer.terms[j]
        if term.item == NONE:
            scale = exp(found[j])
        elif term.unit:
            model.items[term.item].k += found[j] * term.unit
        elif in_product:
            set_exponent(viewer.grammar, model, term, found[j])
        else:
            model.items[term.item].k, model.items[term.item].free = found[j], True
    if not in_product:
        return viewer.basis.count > 0
    cdef int product = wrap(model, viewer.hole, SUM, 0)
    model.items[product].k, model.items[product].free = scale, True
    if not compact(model, &product):
        return False
    cdef double loss = viewer.fitter.mean_loss(model, window)  # logarithms have lost the sign
    model.items[product].k = -scale
    if not viewer.fitter.mean_loss(model, window) < loss:
        model.items[product].k = scale
    return True


cdef void set_exponent(Grammar grammar, Model* model, Term term, double exponent) noexcept nogil:
    """Only a positive base takes a real exponent."""
    cdef Item* item = &model.items[term.item]
    cdef bint whole = term.sign == 0 and (fabs(exponent - round(exponent)) < 0.3 or not grammar.traits[ABS].chosen)
    item.k = round(exponent) if whole else grammar.writable_exponent(exponent)
    item.free = not whole and grammar.traits[POW].chosen
    if term.sign < 0:
        model.items[wrap(model, term.item, SUM, 0)].k = -1
    elif term.sign == 0 and not whole:
        wrap(model, term.item, CALL, ABS)
