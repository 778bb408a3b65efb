"""Rewrites between models of equal value."""

from libc.math cimport copysign, fabs

from ._grammar cimport ABS, EXP, LOG, POW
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


cdef bint merge_logarithms(Model* model, int i) noexcept nogil:
    cdef Item first = model.items[i]
    cdef int other = first.next, product
    if not is_call(&first, LOG) or model.items[first.parent].kind != SUM or first.free:
        return False
    while other != NONE and not (is_call(&model.items[other], LOG) and not model.items[other].free
                                 and fabs(model.items[other].k) == fabs(first.k)):
        other = model.items[other].next
    if other == NONE:
        return False
    unlink(model, first.parent, other)
    model.items[i].child = NONE
    product = adopt(model, i, create(model, PRODUCT, 0, 1, False))
    adopt(model, adopt(model, product, create(model, SUM, 0, 1, False)), first.child)
    adopt(model, adopt(model, product, create(model, SUM, 0, model.items[other].k / first.k, False)),
          model.items[other].child)
    return True


cdef bint write_as_power(Model* model, int i) noexcept nogil:
    cdef int product = model.items[i].child, factor
    if not is_call(&model.items[i], EXP) or model.items[product].kind != PRODUCT:
        return False
    factor = model.items[product].child
    while factor != NONE and not (is_call(&model.items[factor], LOG) and is_unit(&model.items[factor])
                                  and model.items[factor].k > 0):
        factor = model.items[factor].next
    if factor == NONE:
        return False
    unlink(model, product, factor)
    model.items[i].index = POW
    adopt(model, i, model.items[factor].child)
    return True


cdef bint complete_square(Model* model, int i) noexcept nogil:
    """p + 2·m + q is p·(1 + m/p)², if p·q = m². Factoring out then finishes it."""
    cdef int total = model.items[i].parent, first, last, square
    if model.items[total].kind != SUM or model.items[i].free:
        return False
    first = model.items[total].child
    while first != NONE:
        last = model.items[first].next
        while last != NONE and not (i != first and i != last and is_middle_term(model, i, first, last)):
            last = model.items[last].next
        if last != NONE:
            break
        first = model.items[first].next
    if first == NONE:
        return False
    unlink(model, total, i)
    unlink(model, total, last)
    square = create(model, SUM, 0, 2, False)
    adopt(model, square, create(model, ONE, 0, 1, False))
    multiply(model, adopt(model, square, i), first, -1)
    model.items[i].k /= 2 * model.items[first].k
    wrap(model, first, PRODUCT, 0)
    adopt(model, first, square)
    return True


cdef bint is_middle_term(const Model* model, int middle, int first, int last) noexcept nogil:
    """Whether its square is four times the product of the other two."""
    cdef int[3] terms = [middle, first, last]
    cdef const Item* base
    cdef int term, factor
    cdef double outer
    if model.items[first].free or model.items[last].free or (
            model.items[middle].k ** 2 != 4 * model.items[first].k * model.items[last].k):
        return False
    for term in terms:
        factor = model.items[term].child if model.items[term].kind == PRODUCT else term
        while factor != NONE and model.items[factor].kind != ONE:
            base = &model.items[factor]
            outer = exponent_in(model, first, base) + exponent_in(model, last, base)
            if (factor != term and base.free) or 2 * exponent_in(model, middle, base) != outer:
                return False
            factor = NONE if factor == term else base.next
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
