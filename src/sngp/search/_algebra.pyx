"""Rewrites between models of equal value."""

from libc.math cimport copysign, fabs

from ._grammar cimport ABS, LOG
from ._model cimport (
    CALL, CAPACITY, MAX_ITEMS, NONE, ONE, PRODUCT, SUM, VARIABLE, Item, adopt, become, count_items, create, duplicate,
    is_call, is_exponent, is_unit, is_whole, unlink, wrap,
)


cdef double exponent_in(const Model* model, int term, const Item* base) noexcept nogil:
    """The fixed exponent of a base in a term, or 0."""
    cdef int i = model.items[term].child if model.items[term].kind == PRODUCT else NONE
    while i != NONE and (model.items[i].hash != base.hash or model.items[i].free):
        i = model.items[i].next
    if i != NONE:
        return model.items[i].k
    return 1 if model.items[term].hash == base.hash else 0


cdef void multiply(Model* model, int term, int factor, double exponent) noexcept nogil:
    cdef int i = duplicate(model, model, factor)
    model.items[i].k, model.items[i].free = exponent, False
    wrap(model, term, PRODUCT, 0)
    adopt(model, term, i)


cdef bint factor_out(Model* model, int i, bint from_all) noexcept nogil:
    cdef Item base = model.items[i]
    cdef bint in_product = is_exponent(model, i)
    cdef int own = base.parent if in_product else i, total = model.items[own].parent
    if total == NONE or model.items[total].kind != SUM or base.kind in (ONE, PRODUCT) or (in_product and base.free):
        return False
    cdef double exponent = base.k if in_product else 1, other
    cdef int term = model.items[total].child, terms = 0, sharing = 0, powers = 0, following
    while term != NONE:
        other = exponent_in(model, term, &base)
        terms += 1
        if other * exponent > 0:
            sharing += 1
            powers += count_items(model, term) <= count_items(model, i) + 1
            if not from_all and (fabs(other) < fabs(exponent) or (other == exponent and term < own)):
                return False  # that term stands for this way
        term = model.items[term].next
    if from_all and (sharing == terms or not is_exponent(model, total)):
        return False
    if not from_all and sharing < 2:
        return False
    if powers == sharing > 1 and base.kind == VARIABLE:  # a polynomial reads best as one
        return False
    if terms * (count_items(model, i) + 1) > MAX_ITEMS:
        return False
    cdef int factor = duplicate(model, model, i), rest = create(model, SUM, 0, 1, False)
    term = model.items[total].child
    while term != NONE:
        following = model.items[term].next
        if from_all or exponent_in(model, term, &base) * exponent > 0:
            unlink(model, total, term)
            multiply(model, adopt(model, rest, term), factor, -exponent)
        term = following
    multiply(model, adopt(model, total, rest), factor, exponent)
    return True


cdef bint rescale_sum(Model* model, int i) noexcept nogil:
    cdef Item pinned = model.items[i]
    if model.items[pinned.parent].kind != SUM or is_unit(&pinned) or not is_exponent(model, pinned.parent):
        return False
    cdef int inner = wrap(model, pinned.parent, SUM, 0), term = model.items[inner].child
    model.items[inner].k, model.items[inner].free = fabs(pinned.k), pinned.free
    while term != NONE:
        model.items[term].k /= fabs(pinned.k)
        model.items[term].free |= pinned.free
        term = model.items[term].next
    model.items[i].k, model.items[i].free = copysign(1, pinned.k), False
    return True


cdef bint expand(Model* model, int i) noexcept nogil:
    cdef Item total = model.items[i]
    if total.kind != SUM or not is_exponent(model, i) or not is_whole(&total) or total.k < 1:
        return False
    cdef int term = total.child, own = count_items(model, i)
    if own * (count_items(model, total.parent) + 2) > CAPACITY - MAX_ITEMS:  # far too large to be kept
        return False
    unlink(model, total.parent, i)
    if total.k > 1:
        model.items[adopt(model, total.parent, duplicate(model, model, i))].k = total.k - 1
    while term != NONE:
        multiply(model, term, total.parent, 1)
        term = model.items[term].next
    become(model, total.parent, i)
    return True


cdef bint extend_domain(Model* model) noexcept nogil:
    cdef int i, count = model.count
    cdef Item* item
    for i in range(1, count):
        item = &model.items[i]
        if is_call(&model.items[item.parent], LOG) or (is_exponent(model, i) and not is_whole(item)):
            wrap(model, i, CALL, ABS)
    return model.count > count
