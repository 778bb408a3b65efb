"""Between models and formulas."""

cimport cython
from libc.math cimport INFINITY, M_PI, copysign, fabs, floor

from ._grammar cimport ADD, CBRT, CUBE, DIV, EXP, LOG, MUL, NEG, POW, POWI, SQRT, SQUARE, SUB, Simple, Trait
from ._model cimport CALL, MAX_ITEMS, NONE, ONE, PRODUCT, SUM, VARIABLE, adopt, count_items, create, is_unit
from ._normal cimport normalise

from ..nodes import Apply, Constant, Variable

cdef enum:
    COLUMN = -1
    NUMBER = -2

cdef double MAX_SMALL_NUMBER = 4
cdef double MAX_EXPONENT = 16  # a higher power is no law, and fits a single row
cdef double PLAIN_COST = 4  # about that of k·x. A discount goes at most halfway to it: such laws keep their slots
cdef int DECIMAL = 1000  # a fraction whose denominator divides this reads best as a decimal

# A product in the making. Either part may be NONE.
cdef struct Fraction:
    int top
    int bottom


cdef double surcharge(const Tuning* tuning, double k, bint free) noexcept nogil:
    if free:
        return tuning.number_cost
    if fabs(k) == 1:
        return tuning.number_cost * tuning.unit_share
    cdef bint small = fabs(k) <= MAX_SMALL_NUMBER and 2 * k == floor(2 * k)
    return tuning.number_cost * (tuning.small_share if small else tuning.large_share)


@cython.final
cdef class ModelWriter:
    def __cinit__(self, Grammar grammar not None):
        self.grammar, self.max_size = grammar, grammar.max_size

    cdef double cost(self, const Model* model) noexcept nogil:
        self.model, self.count, self.failed = model, 0, False
        cdef WrittenNode* root = &self.written[term(self, 0, model.items[0].k)]
        self.size = root.size
        if self.failed or root.size > self.max_size:
            return INFINITY
        cdef double discount = self.grammar.tuning.block_discount / self.grammar.positive.shape[0]
        return max(root.cost - discount * count_block_constants(model), min(root.cost, (root.cost + PLAIN_COST) / 2))

    cdef tuple nodes(self):
        cdef WrittenNode node
        cdef int i
        nodes = []
        for i in range(self.count):
            node = self.written[i]
            if node.operator == COLUMN:
                nodes.append(Variable(node.source))
            elif node.operator == NUMBER:
                nodes.append(Constant(node.value, node.source >= 0))
            else:
                operator = self.grammar.operator_set.operators[node.operator]
                nodes.append(Apply(operator, (node.a, node.b)[:operator.arity]))
        return tuple(nodes)


cdef int count_block_constants(const Model* model) noexcept nogil:
    """The free constants inside those terms of the model that are whole blocks."""
    cdef int total = 0, term = model.items[0].child
    if model.items[0].kind != SUM:
        return constants_in_block(model, 0)
    while term != NONE:
        total += constants_in_block(model, term)
        term = model.items[term].next
    return total


cdef int constants_in_block(const Model* model, int term) noexcept nogil:
    """A block has one column in one place. It is a power, one function, or one over a sum with an exponential."""
    cdef const Item* items = &model.items[0]
    cdef int i, child = items[term].child, columns = 0, constants = 0
    cdef bint is_ratio = items[term].kind == PRODUCT and items[child].kind == SUM and items[child].k == -1
    cdef bint is_power = items[term].kind == PRODUCT and items[child].kind == VARIABLE
    if not (is_ratio or is_power or items[term].kind == CALL):
        return 0
    for i in range(child, term + count_items(model, term)):
        if items[i].kind == CALL and not (items[i].index == LOG or (is_ratio and items[i].index == EXP)):
            return 0
        columns += items[i].kind == VARIABLE
        constants += items[i].free
    return min(constants, 2) if columns == 1 else 0


cdef inline bint has(ModelWriter w, int operator) noexcept nogil:
    return w.grammar.traits[operator].chosen


cdef int put(ModelWriter w, WrittenNode node) noexcept nogil:
    if w.count == MAX_NODES or node.size > w.max_size:
        w.failed = True
        w.written[0] = WrittenNode(NUMBER, 0, 0, -1, 0, 1, 1, 0)
        return 0
    w.written[w.count] = node
    w.count += 1
    return w.count - 1


cdef int number(ModelWriter w, double value, int source) noexcept nogil:
    return put(w, WrittenNode(NUMBER, 0, 0, source, value, 1, surcharge(&w.grammar.tuning, value, source >= 0), 0))


cdef int apply(ModelWriter w, int operator, int a, int b) noexcept nogil:
    cdef WrittenNode node = w.written[a]
    cdef const Trait* trait = &w.grammar.traits[operator]
    if b != NONE:
        node.size, node.cost = node.size + w.written[b].size, node.cost + w.written[b].cost
        node.inside |= w.written[b].inside
    w.failed |= not trait.chosen or (node.inside & trait.banned) != 0
    return put(w, WrittenNode(operator, a, b, -1, 0, node.size + trait.size, node.cost + trait.cost,
                              node.inside | <uint64_t>1 << operator))


cdef inline int times(ModelWriter w, int a, int b) noexcept nogil:
    return b if a == NONE else apply(w, MUL, a, b)


cdef int quotient(ModelWriter w, Fraction fraction) noexcept nogil:
    if fraction.bottom != NONE and not has(w, DIV):
        return times(w, fraction.top, apply(w, POWI if has(w, POWI) else POW, fraction.bottom, number(w, -1, -1)))
    cdef int top = number(w, 1, -1) if fraction.top == NONE else fraction.top
    return top if fraction.bottom == NONE else apply(w, DIV, top, fraction.bottom)


cdef Fraction coefficient(ModelWriter w, double k, int source) noexcept nogil:
    cdef Fraction fraction = Fraction(NONE, NONE)
    cdef const Simple* simple = w.grammar.recognise(k) if w.spell and source < 0 else NULL
    cdef int pi
    if source < 0 and k == 1:
        return fraction
    if simple == NULL or (not simple.pi_power and (simple.denominator == 1 or simple.numerator > 1
                                                   and DECIMAL % simple.denominator == 0)):
        return Fraction(number(w, k, source), NONE)
    if simple.numerator > 1 or k < 0:
        fraction.top = number(w, copysign(simple.numerator, k), -1)
    if simple.denominator > 1:
        fraction.bottom = number(w, simple.denominator, -1)
    if simple.pi_power:
        pi = raised(w, number(w, M_PI, -1), abs(simple.pi_power), -1)
        if simple.pi_power > 0:
            fraction.top = times(w, fraction.top, pi)
        else:
            fraction.bottom = times(w, fraction.bottom, pi)
    return fraction


cdef int raised(ModelWriter w, int base, double k, int source) noexcept nogil:
    """base^k, by the shortest of the chosen means."""
    cdef int op
    w.failed |= k > MAX_EXPONENT
    if source >= 0:
        op = number(w, k, source)
        w.written[op].cost += w.grammar.tuning.real_exponent_cost
        return apply(w, POW, base, op)
    if k == 1:
        return base
    op = SQUARE if k == 2 else CUBE if k == 3 else SQRT if k == 0.5 else CBRT if k == 1.0 / 3 else NONE
    if op != NONE and has(w, op):
        return apply(w, op, base, NONE)
    op = POWI if k == floor(k) and has(w, POWI) else POW
    if has(w, op) or k > MAX_EXPONENT or 4 * k != floor(4 * k):
        return apply(w, op, base, quotient(w, coefficient(w, k, -1)) if k != 0.5 else number(w, k, -1))
    if k < 1:
        return raised(w, apply(w, SQRT, base, NONE), 2 * k, -1)
    if has(w, SQUARE) and k / 2 == floor(k / 2):
        return apply(w, SQUARE, raised(w, base, k / 2, -1), NONE)
    return apply(w, MUL, raised(w, base, k - 1, -1), base)


cdef inline bint is_reciprocal(ModelWriter w, double k) noexcept nogil:
    cdef const Simple* simple = w.grammar.recognise(k)
    return simple != NULL and simple.numerator == 1


cdef int term(ModelWriter w, int i, double k) noexcept nogil:
    """k times the value of item i. The item's own k differs from this one at most in sign."""
    cdef const Item* item = &w.model.items[i]
    cdef int source = i if item.free else -1
    if item.kind == ONE and not (w.spell and source < 0 and k != floor(k) and fabs(k) != 0.5):
        return number(w, k, source)
    if k < 0 and source < 0 and (k == -1 or w.spell and is_reciprocal(w, k)) and (has(w, NEG) or not has(w, MUL)):
        if has(w, NEG):
            return apply(w, NEG, term(w, i, -k), NONE)
        return apply(w, SUB, number(w, 0, -1), term(w, i, -k))
    cdef Fraction fraction = coefficient(w, k, source)
    if item.kind == PRODUCT:
        fraction = factors(w, i, fraction)
    elif item.kind != ONE:
        fraction.top = times(w, fraction.top, value(w, i))
    return quotient(w, fraction)


cdef Fraction factors(ModelWriter w, int product, Fraction fraction) noexcept nogil:
    """Multiply a fraction by a product. Factors with one fixed exponent share it: (a·b/c)²."""
    cdef const Item* items = &w.model.items[0]
    cdef int i = items[product].child, j, part
    cdef Fraction group
    cdef bint below
    while i != NONE:
        j = items[product].child
        while j != i and not shares_exponent(&items[j], &items[i]):
            j = items[j].next
        if j == i:  # the first of its group
            group = Fraction(NONE, NONE)
            while j != NONE:
                if j == i or shares_exponent(&items[j], &items[i]):
                    if items[j].k > 0:
                        group.top = times(w, group.top, value(w, j))
                    else:
                        group.bottom = times(w, group.bottom, value(w, j))
                j = items[j].next
            below = group.top == NONE
            part = raised(w, group.bottom if below else quotient(w, group), fabs(items[i].k),
                          i if items[i].free else -1)
            if below:
                fraction.bottom = times(w, fraction.bottom, part)
            else:
                fraction.top = times(w, fraction.top, part)
        i = items[i].next
    return fraction


cdef inline bint shares_exponent(const Item* a, const Item* b) noexcept nogil:
    return not (a.free or b.free) and fabs(a.k) == fabs(b.k) != 1


cdef int value(ModelWriter w, int i) noexcept nogil:
    cdef const Item* items = &w.model.items[0]
    cdef int first = items[i].child, child = first, total
    if items[i].kind == VARIABLE:
        return put(w, WrittenNode(COLUMN, 0, 0, items[i].index, 0, 1, 1, 0))
    if items[i].kind == PRODUCT:
        return quotient(w, factors(w, i, Fraction(NONE, NONE)))
    if items[i].kind == CALL:
        total = term(w, first, items[first].k)
        child = items[first].next
        return apply(w, items[i].index, total, NONE if child == NONE else term(w, child, items[child].k))
    while child != NONE and items[child].k < 0:  # a sum opens with a positive term, or else with one that has a number
        if is_unit(&items[first]) and (items[child].kind == ONE or not is_unit(&items[child])):
            first = child
        child = items[child].next
    if child != NONE and (items[child].kind != ONE or is_unit(&items[first]) or items[first].next == child):
        first = child
    total = term(w, first, items[first].k)
    child = items[i].child
    while child != NONE:
        if child != first:
            if has(w, SUB) and (items[child].k < 0 or not has(w, ADD)):
                total = apply(w, SUB, total, term(w, child, -items[child].k))
            else:
                total = apply(w, ADD, total, term(w, child, items[child].k))
        child = items[child].next
    return total


cdef void compose(Model* model, int i, int operator, int a, int b) noexcept nogil:
    """Items a and b come with their own coefficients."""
    cdef Item* item = &model.items[i]
    cdef double exponent = 2 if operator == SQUARE else 3 if operator == CUBE else 0.5 if operator == SQRT else 1
    cdef bint power = operator in (POW, POWI) and model.items[b].kind == ONE
    item.kind, item.index = CALL, POW if operator == POWI else operator
    if operator in (ADD, SUB, NEG):
        item.kind = SUM
        if operator != ADD:
            model.items[a if b == NONE else b].k *= -1
    elif operator in (MUL, DIV) or exponent != 1 or power:
        item.kind = PRODUCT
        if power:
            a = enclosed(model, a, model.items[b].k, model.items[b].free)
            b = NONE
        else:
            a = enclosed(model, a, exponent, False)
        if b != NONE:
            b = enclosed(model, b, -1 if operator == DIV else 1, False)
    if b != NONE:
        adopt(model, i, b)
    adopt(model, i, a)


cdef int enclosed(Model* model, int i, double exponent, bint free) noexcept nogil:
    """An item with a coefficient, as a factor."""
    cdef int factor = i
    if not (is_unit(&model.items[i]) and model.items[i].k > 0):
        factor = create(model, SUM, 0, 1, False)
        adopt(model, factor, i)
    model.items[factor].k, model.items[factor].free = exponent, free
    return factor


cdef bint read_nodes(Grammar grammar, Model* model, tuple nodes) except -1:
    model.count = 0
    return read(grammar, model, nodes, len(nodes) - 1) != NONE and normalise(grammar, model)


cdef int read(Grammar grammar, Model* model, tuple nodes, int position) except -2:
    node = nodes[position]
    if model.count > 2 * MAX_ITEMS:
        return NONE
    if isinstance(node, Variable):
        if not 0 <= node.column < grammar.positive.shape[0]:
            raise ValueError(f"a formula uses column {node.column}, and there are {grammar.positive.shape[0]}")
        return create(model, VARIABLE, node.column, 1, False)
    if isinstance(node, Constant):
        return create(model, ONE, 0, node.value, node.free)
    names = [operator.name for operator in grammar.operator_set.operators]
    cdef int i = create(model, CALL, 0, 1, False)
    operands = [read(grammar, model, nodes, operand) for operand in node.operands]
    if NONE in operands or node.operator.name not in names:
        return NONE
    compose(model, i, names.index(node.operator.name), operands[0], operands[1] if len(operands) > 1 else NONE)
    return i
