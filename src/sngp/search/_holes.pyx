"""Where a step works: the sum or product of a model that it solves for, and the terms that come without a search."""

import numpy as np

cimport cython
from libc.math cimport fabs, round

from .._kernels cimport Op, apply
from .._random cimport below, chance, uniform
from .._vectors cimport LANES, Size
from ._grammar cimport EXP, POW
from ._model cimport (
    CALL, MAX_ITEMS, NONE, ONE, PRODUCT, SUM, VARIABLE, Item, adopt, count_items, create, is_exponent, set_constant,
    unlink, wrap,
)
from ._terms cimport MAX_COLUMNS


@cython.final
cdef class Opener:
    def __cinit__(self, TermClimber climber not None, sample):
        self.grammar, self.random, self.rows = climber.grammar, &climber.graph.random, sample.rows
        self.columns, self.visible = climber.columns, climber.visible
        cdef const double[::1] y = sample.y
        cdef Size n = min(y.shape[0], 8 * LANES)
        cdef double[::1] undone = np.empty(n), redone = np.empty(n)
        cdef const Op* ops = self.grammar.operator_set.ops
        cdef int op, inverse
        for op in range(self.grammar.operator_set.count):
            inverse = self.grammar.traits[op].inverse
            if inverse >= 0 and self.grammar.traits[op].chosen and op != EXP:  # exp comes as a factor
                apply(&ops[inverse], &undone[0], &y[0], &y[0], 1, n)
                apply(&ops[op], &redone[0], &undone[0], &undone[0], 1, n)
                self.links |= int((np.abs(np.subtract(redone, y[:n])) < 1e-6).all()) << <object>op


cdef int open_hole(Opener opener, Model* model) noexcept nogil:
    cdef Random* random = opener.random
    cdef double draw = uniform(random)
    cdef int hole, _
    cdef int root = model.items[0].kind == CALL and chance(random, 0.85)  # stay inside a link
    cdef int i = root
    if model.count > 1 and chance(random, 0.12) and strip(opener, model):
        opener.focus = SUM
        return open_factor(opener, model, 0, True)
    if model.count == 1:
        if draw < 0.25:
            return as_container(opener, model, 0, SUM)
        if draw < 0.65:
            return as_container(opener, model, 0, PRODUCT)
        if chance(random, 0.12):
            return open_ratio(opener, model)
        hole = open_link(opener, model) if chance(random, 0.15) else NONE
        return hole if hole != NONE else open_factor(opener, model, 0, True)
    if chance(random, 0.4):  # the largest container of the episode's kind
        for hole in range(model.count):
            if model.items[hole].kind == opener.focus and (
                    model.items[i].kind != opener.focus or count_items(model, hole) > count_items(model, i)):
                i = hole
        return as_container(opener, model, i, opener.focus)
    if draw < 0.4:  # an existing sum or product
        for _ in range(8):
            i = below(random, model.count)
            if model.items[i].kind == SUM or model.items[i].kind == PRODUCT:
                return as_container(opener, model, i, model.items[i].kind)
    if chance(random, 0.5):
        i = below(random, model.count)
    else:
        i = root
    draw = uniform(random)
    if draw < 0.15:
        return open_factor(opener, model, i, False)
    return as_container(opener, model, i, SUM if draw < 0.65 else PRODUCT)


cdef int as_container(Opener opener, Model* model, int i, int kind) noexcept nogil:
    """See item i as a sum or a product, with the terms that come without a search."""
    cdef int parent = model.items[i].parent, term
    if kind == PRODUCT and is_exponent(model, i) and chance(opener.random, 0.7):
        i = parent
    elif kind == SUM and i and model.items[parent].kind == SUM:
        i = parent
    if model.items[i].kind != kind:
        wrap(model, i, kind, 0)
    if kind == PRODUCT:
        if chance(opener.random, 0.8):
            widen(opener, model, i, False)
        return i
    if chance(opener.random, 0.14):
        widen(opener, model, i, False)
    elif chance(opener.random, 0.05):
        add_polynomial(opener, model, i)
    if is_exponent(model, i) and chance(opener.random, 0.25):
        widen(opener, model, parent, True)
    term = model.items[i].child if chance(opener.random, 0.15) else NONE
    while term != NONE and model.count < MAX_ITEMS // 3:  # any term may turn into another power law
        if model.items[term].kind != ONE and model.items[term].k != 0:
            if model.items[term].kind != PRODUCT:
                wrap(model, term, PRODUCT, 0)
            widen(opener, model, term, True)
        term = model.items[term].next
    adopt(model, i, create(model, ONE, 0, 0, True))
    return i


cdef void widen(Opener opener, Model* model, int container, bint real_powers) noexcept nogil:
    """Give a sum or a product every variable, with a free constant of zero."""
    cdef int j, i, column
    if real_powers and not opener.grammar.traits[POW].chosen:
        return
    for j in range(min(opener.visible, <int>opener.rows // 3)):
        i, column = model.items[container].child, opener.columns[j]
        if real_powers and not opener.grammar.positive[column]:
            continue
        while i != NONE and not (model.items[i].kind == VARIABLE and model.items[i].index == column):
            i = model.items[i].next
        if i == NONE:
            i = adopt(model, container, create(model, VARIABLE, column, 0, True))
        model.items[i].free |= real_powers


cdef int open_factor(Opener opener, Model* model, int i, bint bare) noexcept nogil:
    """Multiply item i by a power of the hole, or by its exponential."""
    cdef double[10] exponents = [-1, -1, -1, 1, 1, 0.5, 0.5, -0.5, 2, -2]
    cdef double exponent = opener.grammar.writable_exponent(exponents[below(opener.random, 10)]) or 1
    cdef bint exponential = opener.grammar.traits[EXP].chosen and chance(opener.random, 0.18)
    if is_exponent(model, i):
        i = model.items[i].parent
    if model.items[i].kind != PRODUCT:
        wrap(model, i, PRODUCT, 0)
    if chance(opener.random, 0.4):
        widen(opener, model, i, True)
    cdef int hole = adopt(model, i, create(model, SUM, 0, 1 if exponential else exponent, False))
    if exponential:
        hole = wrap(model, hole, CALL, EXP)
    adopt(model, hole, create(model, ONE, 0, not exponential, True))
    if chance(opener.random, 0.35 if bare else 0.14):
        add_polynomial(opener, model, hole)
    return hole


cdef bint strip(Opener opener, Model* model) noexcept nogil:
    """Cut a product down to a guess at its plain factors. A variable with a whole exponent is likely one of them."""
    cdef int i = model.items[0].child, following, j, uses
    cdef Item* item
    if model.items[0].kind != PRODUCT:
        return False
    while i != NONE:
        item, following, uses = &model.items[i], model.items[i].next, 0
        for j in range(model.count):
            uses += model.items[j].kind == VARIABLE and model.items[j].index == item.index
        if uses > 1 or fabs(item.k - round(item.k)) > 0.1:
            item.k = (item.k + uniform(opener.random) - 0.5) * chance(opener.random, 0.4)
        item.k, item.free = round(item.k), False
        if item.kind != VARIABLE or item.k == 0:
            unlink(model, 0, i)
        i = following
    return True


cdef void add_polynomial(Opener opener, Model* model, int total) noexcept nogil:
    """Give a sum all squares and products of two variables and, where there is room, higher powers. Pruning such a
    sum finds sets of terms that do not pay one by one. Factors of the whole model mostly stay out."""
    cdef int[MAX_COLUMNS] columns
    cdef int count = 0, i, j, factor, room = min(<int>opener.rows // 2, 28), term
    cdef bint outer = chance(opener.random, 0.6) and model.items[0].kind == PRODUCT
    for j in range(opener.visible):
        factor = model.items[0].child if outer else NONE
        while factor != NONE and not (model.items[factor].kind == VARIABLE and model.items[factor].k != 0
                                      and model.items[factor].index == opener.columns[j]):
            factor = model.items[factor].next
        if factor == NONE:
            columns[count], count = opener.columns[j], count + 1
    cdef int degree = 1 if count * (count + 3) // 2 > room else 2 + below(opener.random, max(1, 10 // (count + 1)))
    for i in range(count):
        for j in range(degree + (i if degree > 1 else 0)):
            term = adopt(model, total, create(model, PRODUCT, 0, 0, True))
            adopt(model, term, create(model, VARIABLE, columns[i], j + 1 if j < degree else 1, False))
            if j >= degree:
                adopt(model, term, create(model, VARIABLE, columns[j - degree], 1, False))


cdef int open_ratio(Opener opener, Model* model) noexcept nogil:
    """Start anew from a ratio of two polynomials. The hole is the divisor."""
    model.items[0].kind = PRODUCT
    cdef int hole = adopt(model, 0, create(model, SUM, 0, -1, False))
    cdef int above = adopt(model, 0, create(model, SUM, 0, 1, False))
    adopt(model, hole, create(model, ONE, 0, 1, True))
    adopt(model, above, create(model, ONE, 0, 1, False))
    add_polynomial(opener, model, hole)
    add_polynomial(opener, model, above)
    return hole


cdef int open_link(Opener opener, Model* model) noexcept nogil:
    """Start anew from an operator that can be undone, around the hole."""
    cdef int _, op
    for _ in range(30):
        op = below(opener.random, opener.grammar.operator_set.count)
        if opener.links >> op & 1:
            set_constant(model, 1)
            model.items[0].free = False
            model.items[wrap(model, 0, CALL, op)].k = 0.5
            return as_container(opener, model, 1, PRODUCT if chance(opener.random, 0.7) else SUM)
    return NONE
