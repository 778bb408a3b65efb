"""The normal form of a model, which is all the simplification that the search needs.

Nested sums and products are flattened, like terms and like factors merged, constants folded and pulled outwards, and
children sorted. A normal model has the value of the original wherever that was finite.
"""

from libc.math cimport copysign, exp, fabs, fmod, isfinite, pow
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .._kernels cimport apply, loops
from .._random cimport mixed
from .._vectors cimport LANES
from ._grammar cimport ABS, CBRT, EXP, LOG, MAX, MIN, POW, Simple
from ._model cimport (
    CALL, MAX_ITEMS, NONE, ONE, PRODUCT, SUM, VARIABLE, Item, adopt, become, compact, is_call, is_unit,
    is_whole, unlink, wrap,
)

cdef int MAX_PASSES = 6  # a rewrite may call for another pass; a model that needs more is given up
cdef int MAX_UNFLATTENED = 341  # items, a third of CAPACITY. More would hardly flatten to MAX_ITEMS
cdef double MAX_SHIFT = 200  # e^c is taken out of exp(a + c) only while its square is finite
cdef uint64_t KIND_STRIDE = 8  # more than there are kinds, so that a hash tells kind from index
# The order of writing. A column's rank leaves room for the powers of that column, and is below that of the rest.
cdef double COLUMN_RANK = 100, MAX_POWER_RANK = 50, COMPOUND_RANK = 1e9, NUMBER_RANK = 1e18

# A constant on its way outwards.
cdef struct Factor:
    double value
    bint free


cdef bint normalise(Grammar grammar, Model* model) noexcept nogil:
    cdef const Simple* simple
    cdef Item* item
    cdef int _, i
    cdef bint again = True
    if MAX_ITEMS < model.count <= MAX_UNFLATTENED:  # it may fit once it is flat
        normalise_term(grammar, model, 0, &again)
    for _ in range(MAX_PASSES):
        if not compact(model, NULL):
            return False
        if not again:
            break
        again = False
        normalise_term(grammar, model, 0, &again)
    else:
        return False
    for i in range(model.count):
        item = &model.items[i]
        if not isfinite(item.k):
            return False
        if not item.free and fabs(item.k) != 1 and item.k != 0:
            simple = grammar.recognise(item.k)
            item.free = simple == NULL
            item.k = item.k if item.free else copysign(simple.value, item.k)
    return True


cdef inline void times(Item* item, Factor factor) noexcept nogil:
    item.k *= factor.value
    item.free |= factor.free


cdef inline Factor constant_of(const Item* item) noexcept nogil:
    return Factor(item.k, item.free)


cdef void times_children(Model* model, int i, Factor factor) noexcept nogil:
    cdef int child = model.items[i].child
    while child != NONE:
        times(&model.items[child], factor)
        child = model.items[child].next


cdef int count_tied(const Model* model, int i) noexcept nogil:
    """The children that share item i's constant. Spreading it over k·(a + b) would make two constants of one.

    A number counts only beside a function, whose value is a pure number too: k·(1 - exp(a)), but k·a + k."""
    cdef int count = 0, number = 0, calls = 0, child = model.items[i].child
    while child != NONE:
        if (model.items[i].free and not model.items[child].free) or is_unit(&model.items[child]):
            number += model.items[child].kind == ONE
            calls += model.items[child].kind == CALL
            count += model.items[child].kind != ONE
        child = model.items[child].next
    return count + min(number, calls) if model.items[i].free else count


cdef bint is_positive(Grammar grammar, const Model* model, int i) noexcept nogil:
    """Whether the item is known not to be negative on the data."""
    cdef const Item* item = &model.items[i]
    cdef int child = item.child
    if item.kind == VARIABLE:
        return grammar.positive[item.index]
    if item.kind == CALL:
        return item.index == EXP or item.index == ABS
    while child != NONE:
        if item.kind == SUM and model.items[child].k < 0:
            return False
        if (item.kind == SUM or is_odd(&model.items[child])) and not is_positive(grammar, model, child):
            return False
        child = model.items[child].next
    return True


cdef inline bint is_odd(const Item* item) noexcept nogil:
    return is_whole(item) and fmod(item.k, 2) != 0


cdef void normalise_term(Grammar grammar, Model* model, int i, bint* again) noexcept nogil:
    """Normalise an item whose constant is a coefficient."""
    cdef Item* item = &model.items[i]
    times(item, reduce(grammar, model, i, again))
    if item.k == 0:
        item.kind, item.child, item.free = ONE, NONE, False
        rehash(model, i)
    elif item.kind == SUM and (is_unit(item) or count_tied(model, i) < 2):
        times_children(model, i, constant_of(item))
        item.k, item.free = 1, False
        rehash(model, i)
    elif item.k < 0 and (item.kind == PRODUCT or (item.kind == CALL and not i)) and negate(grammar, model, i):
        item.k *= -1


cdef bint negate(Grammar grammar, Model* model, int i) noexcept nogil:
    """Change an item's sign where that takes no minus: -a/(b - 1) is a/(1 - b), and -log(a/b) is log(b/a)."""
    cdef Item* item = &model.items[i]
    cdef int child = item.child
    cdef bint done = False
    if item.kind == SUM:
        done = swap_signs(model, i)
    elif is_call(item, LOG):
        done = model.items[child].kind == PRODUCT and model.items[child].k == 1 and swap_signs(model, child)
    elif item.kind == CALL:
        done = grammar.traits[item.index].parity < 0 and negate(grammar, model, child)
    while item.kind == PRODUCT and child != NONE and not done:
        done = is_odd(&model.items[child]) and negate(grammar, model, child)
        child = model.items[child].next
    if done:
        rehash(model, i)
    return done


cdef bint swap_signs(Model* model, int i) noexcept nogil:
    """Negate the children's constants, if one of them is negative."""
    cdef int child = model.items[i].child
    while child != NONE and model.items[child].k >= 0:
        child = model.items[child].next
    if child != NONE:
        times_children(model, i, Factor(-1, False))
        rehash(model, i)
    return child != NONE


cdef Factor reduce(Grammar grammar, Model* model, int i, bint* again) noexcept nogil:
    """Normalise a subtree, up to the factor that is returned."""
    cdef Factor factor = Factor(1, False)
    if model.items[i].kind == SUM:
        factor = reduce_sum(grammar, model, i, again)
    elif model.items[i].kind == PRODUCT:
        factor = reduce_product(grammar, model, i, again)
    elif model.items[i].kind == CALL:
        factor = reduce_call(grammar, model, i, again)
    rehash(model, i)
    return factor


cdef void rehash(Model* model, int i) noexcept nogil:
    cdef uint64_t k, index = model.items[i].index if model.items[i].kind in (VARIABLE, CALL) else 0
    cdef uint64_t hash = mixed(KIND_STRIDE * index + model.items[i].kind + 1)
    cdef int child = model.items[i].child
    while child != NONE:
        memcpy(&k, &model.items[child].k, sizeof(k))
        hash = mixed(hash + model.items[child].hash) ^ mixed(k)
        child = model.items[child].next
    model.items[i].hash = hash


cdef double rank(const Model* model, int i, bint in_product) noexcept nogil:
    """The order of writing: by first column, high powers first in a sum, plain variables first in a product."""
    cdef const Item* item = &model.items[i]
    if item.kind == ONE:
        return NUMBER_RANK
    if item.kind == VARIABLE:
        return COLUMN_RANK * item.index
    cdef double first = rank(model, item.child, False)
    if in_product:
        return COMPOUND_RANK + first
    return first + (1 - min(model.items[item.child].k, MAX_POWER_RANK) if item.kind == PRODUCT else 1)


cdef void merge(Model* model, int parent, int i) noexcept nogil:
    """Put a child in its place, or add its constant to that of its equal."""
    cdef Item* item = &model.items[i]
    cdef bint in_product = model.items[parent].kind == PRODUCT
    cdef short* link = &model.items[parent].child
    cdef int other = link[0]
    cdef double own = rank(model, i, in_product), theirs
    if item.k == 0:
        return
    while other != NONE:
        if model.items[other].hash == item.hash:
            model.items[other].k += item.k
            model.items[other].free |= item.free
            if model.items[other].k == 0:
                unlink(model, parent, other)
            return
        other = model.items[other].next
    while link[0] != NONE:
        theirs = rank(model, link[0], in_product)
        if theirs > own or (theirs == own and model.items[link[0]].hash > item.hash):
            break
        link = &model.items[link[0]].next
    item.next, link[0] = link[0], i


cdef Factor reduce_sum(Grammar grammar, Model* model, int i, bint* again) noexcept nogil:
    cdef int child = model.items[i].child, following, term, after
    model.items[i].child = NONE
    while child != NONE:
        following = model.items[child].next
        normalise_term(grammar, model, child, again)
        if model.items[child].kind == SUM and is_unit(&model.items[child]):
            term = model.items[child].child
            while term != NONE:
                after = model.items[term].next
                merge(model, i, term)
                term = after
        else:
            merge(model, i, child)
        child = following
    child = model.items[i].child
    if child == NONE:
        model.items[i].kind = ONE
        return Factor(0, False)
    if model.items[child].next == NONE:
        become(model, i, child)
        return constant_of(&model.items[child])
    return Factor(1, False)


cdef Factor pin(Model* model, int i) noexcept nogil:
    """Where the scale of all children can move outwards, one of their constants must be fixed."""
    cdef int child = model.items[i].child, first = NONE
    while child != NONE:
        if not model.items[child].free and model.items[child].k != 0:
            return Factor(1, False)
        if first == NONE and model.items[child].kind != ONE:
            first = child
        child = model.items[child].next
    cdef double k = model.items[first].k
    times_children(model, i, Factor(1 / fabs(k), False))
    model.items[first].k, model.items[first].free = copysign(1, k), False
    rehash(model, i)
    return Factor(fabs(k), True)


cdef bint can_spread(Grammar grammar, const Model* model, int i) noexcept nogil:
    """Whether (a·b)^k may become a^k·b^k."""
    cdef int child = model.items[i].child, doubtful = 0
    if is_whole(&model.items[i]):
        return True
    if model.items[i].free and count_tied(model, i) > 1:
        return False
    while child != NONE:
        if is_whole(&model.items[child]) and not is_positive(grammar, model, child):
            doubtful += 1 if is_odd(&model.items[child]) else 2
        child = model.items[child].next
    return doubtful <= 1


cdef Factor reduce_product(Grammar grammar, Model* model, int i, bint* again) noexcept nogil:
    cdef Factor total = Factor(1, False), factor, scale
    cdef int child = model.items[i].child, following, inner, after
    cdef Item* item
    model.items[i].child = NONE
    while child != NONE:
        item = &model.items[child]
        following = item.next
        factor = reduce(grammar, model, child, again) if item.k != 0 else Factor(1, False)
        if item.kind == SUM and item.k != 0:
            scale = pin(model, child)
            factor = Factor(factor.value * scale.value, factor.free | scale.free)
        if factor.value < 0 and not is_whole(item) and item.kind != ONE:  # the sign stays under the root
            if item.kind != SUM:
                wrap(model, child, SUM, 0)
            times_children(model, child, Factor(-1, False))
            rehash(model, child)
            factor.value *= -1
        if factor.value != 1:
            total.value *= pow(factor.value, item.k)
        total.free |= factor.free or (item.free and factor.value != 1)
        if item.kind == PRODUCT and item.k != 0 and not can_spread(grammar, model, child):
            tidy_power(grammar, model, child, again)
            merge_factor(model, i, child, again)
        elif item.kind == PRODUCT and item.k != 0:
            times_children(model, child, constant_of(item))
            inner = item.child
            while inner != NONE:
                after = model.items[inner].next
                again[0] |= model.items[inner].kind == PRODUCT and is_whole(&model.items[inner])
                merge_factor(model, i, inner, again)
                inner = after
        elif item.kind != ONE and item.k != 0:
            merge_factor(model, i, child, again)
        child = following
    child = model.items[i].child
    if child == NONE:
        model.items[i].kind = ONE
    elif model.items[child].next == NONE and is_unit(&model.items[child]) and model.items[child].k > 0:
        become(model, i, child)
    return total


cdef void tidy_power(Grammar grammar, Model* model, int i, bint* again) noexcept nogil:
    """Of a product that stays whole under its exponent: √(a²) is |a|, and (b/a)^-k is (a/b)^k."""
    cdef Item* item = &model.items[i]
    cdef Item* first = &model.items[item.child]
    if first.next == NONE and is_whole(first) and not is_odd(first) and grammar.traits[ABS].chosen:
        item.kind, item.index = CALL, ABS
        item.k, first.k = item.k * first.k, 1
        again[0] = True
    if item.k < 0 and swap_signs(model, i):
        item.k *= -1
    rehash(model, i)


cdef void merge_factor(Model* model, int product, int i, bint* again) noexcept nogil:
    cdef Item* item = &model.items[i]
    cdef int other = model.items[product].child, argument
    if is_call(item, ABS) and is_whole(item) and not is_odd(item):
        item.kind = SUM
        rehash(model, i)
        again[0] = True
    elif is_call(item, EXP):  # exp(a)·exp(b)^k is exp(a + k·b)
        again[0] |= item.k != 1
        times(&model.items[item.child], constant_of(item))
        item.k, item.free = 1, False
        rehash(model, i)
        while other != NONE and not is_call(&model.items[other], EXP):
            other = model.items[other].next
        if other != NONE:
            argument = wrap(model, other, CALL, EXP)
            model.items[argument].kind = SUM
            adopt(model, argument, item.child)
            rehash(model, argument)  # or terms that differ only in the merged factor would be merged too
            rehash(model, other)
            again[0] = True
            return
    merge(model, product, i)


cdef Factor reduce_call(Grammar grammar, Model* model, int i, bint* again) noexcept nogil:
    cdef Item* item = &model.items[i]
    cdef int child = item.child, op = item.index
    cdef Item* first = &model.items[child]
    cdef Item* last = first if first.next == NONE else &model.items[first.next]
    cdef Factor factor = Factor(1, False)
    while child != NONE:
        normalise_term(grammar, model, child, again)
        child = model.items[child].next
    if first.kind == ONE and last.kind == ONE:
        item.kind, item.child = ONE, NONE
        return Factor(call(grammar, op, first.k, last.k), first.free or last.free)
    if op == MIN or op == MAX:
        return pin(model, i)
    if op == POW and last.kind == ONE:
        item.kind, first.next = PRODUCT, NONE
        child = wrap(model, i, PRODUCT, 0)
        model.items[child].kind, model.items[child].k, model.items[child].free = SUM, last.k, last.free
        again[0] = True
    elif op == EXP:
        return reduce_exp(grammar, model, i, again)
    elif op == LOG and is_unit(first) and first.k > 0:
        if is_call(first, EXP):
            item.kind, item.child = SUM, first.child
            again[0] = True
        elif first.kind == PRODUCT and model.items[first.child].next == NONE:
            factor = reduce_log_of_power(grammar, model, item.child, again)
    elif op == ABS or op == CBRT:
        if first.kind == SUM:
            times(first, pin(model, item.child))
        factor = Factor(call(grammar, op, first.k, 0), first.free)
        first.k, first.free = 1, False
        if op == ABS and is_positive(grammar, model, item.child):
            become(model, i, item.child)
    elif grammar.traits[op].parity and first.k < 0:
        first.k = -first.k
        factor.value = grammar.traits[op].parity
    return factor


cdef Factor reduce_log_of_power(Grammar grammar, Model* model, int power, bint* again) noexcept nogil:
    """log(a^k) is k·log(a), or k·log|a| for an even k."""
    cdef Item* base = &model.items[model.items[power].child]
    cdef Factor exponent = constant_of(base)
    if is_positive(grammar, model, model.items[power].child):
        become(model, power, model.items[power].child)
    elif is_whole(base) and not is_odd(base) and grammar.traits[ABS].chosen:
        model.items[power].kind, model.items[power].index = CALL, ABS
        base.k = 1
        again[0] = True
    else:
        return Factor(1, False)
    return exponent


cdef Factor reduce_exp(Grammar grammar, Model* model, int i, bint* again) noexcept nogil:
    """exp(a + c) is e^c·exp(a), and exp(k·log(a)) is a^k."""
    cdef int argument = model.items[i].child, term = model.items[argument].child
    cdef Item* item = &model.items[argument]
    cdef double shift
    if is_call(item, LOG) and (grammar.traits[POW].chosen or is_whole(item)):
        model.items[i].kind, item.kind = PRODUCT, SUM
        again[0] = True
    elif item.kind == SUM:
        while term != NONE and model.items[term].kind != ONE:
            term = model.items[term].next
        shift = item.k * model.items[term].k if term != NONE else 0
        if 0 < fabs(shift) < MAX_SHIFT:
            unlink(model, argument, term)
            again[0] = True
            return Factor(exp(shift), True)
    return Factor(1, False)


cdef double call(Grammar grammar, int op, double first, double last) noexcept nogil:
    cdef double[LANES] a, b, out
    loops.fill(a, first, LANES)
    loops.fill(b, last, LANES)
    apply(&grammar.operator_set.ops[op], out, a, b, 1, LANES)
    return out[0]
