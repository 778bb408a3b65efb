"""The screen: an enumeration of small terms, for those that give a climb no hint or that pay only together.

It lists some hundreds of small formulas: monomials, the smallest first, and then functions and sums of those. A term is
a monomial times any listed formula. One product of two matrices sets all such pairs against a vector, so a term costs a
hundredth of what it does in a climb, and each further term of a sum is found in one more pass.

In a product, whose logarithm is the linear problem, a term is one listed formula alone.
"""

cimport cython
from libc.math cimport INFINITY, exp
from libc.string cimport memset

from .._core cimport outputs_of
from .._kernels cimport aligned, apply, loops
from .._random cimport below, chance
from ._grammar cimport ADD, DIV, MUL, Trait
from ._model cimport NONE, PRODUCT, adopt, create
from ._terms cimport TABLE_SIZE, fingerprint, link_cost, simple_constant
from ._tuning cimport coin, within

cdef enum:  # the rows of `scratch`
    WEIGHTED, PRODUCTS, SCRATCH_ROWS

cdef enum:
    GROUP = 4  # `dots` takes its rows in such groups

cdef double LARGEST = 1e60  # of a listed value: the square of a pair must be finite
cdef double UNRESOLVED = 1e-11  # of a pair's square: subtracting squares leaves half the digits
cdef double MIN_REMAINDER = 1e-9  # of the residual's square. Below it lies rounding, and the cheaper term should win
cdef int TRIES = 2  # for each place on the list
# Work, in proportion to measured time: a fixed part, and the rows that add a unit.
cdef double FORMULA_WORK = 0.4, FORMULA_ROWS = 256, LOG_ROWS = 128, PAIR_WORK = 0.012, PAIR_ROWS = 6000


@cython.final
cdef class TermScreen:
    def __cinit__(self, TermClimber climber not None):
        self.climber, self.tuning, self.random = climber, climber.tuning, &climber.graph.random
        self.basis = climber.scorer.basis
        cdef Size rows = min(<Size>MAX_SCREEN_ROWS, self.basis.memory.shape[1])
        self.values = aligned(MAX_FACTORS + GROUP, rows)
        self.logs = aligned(MAX_FACTORS + GROUP, rows)
        self.squares = aligned(MAX_FACTORS + GROUP, rows)
        self.scratch = aligned(SCRATCH_ROWS, MAX_FACTORS + GROUP)
        self.least = aligned(MAX_MONOMIALS, MAX_FACTORS + GROUP)
        self.outside = aligned(MAX_MONOMIALS, MAX_FACTORS + GROUP)
        self.along = aligned(MAX_MONOMIALS, MAX_FACTORS + GROUP)

    cdef void prepare(self) noexcept nogil:
        cdef int i, j
        cdef Size n = self.basis.length
        cdef double* weighted = &self.scratch[WEIGHTED, 0]
        cdef const double* weights = self.climber.scorer.weights
        self.length, self.projected = n, 0
        list_formulas(self)
        if self.climber.scorer.logarithmic:
            for j in range(self.count):
                loops.weighted_log(&self.logs[0, 0] + j * n, values_of(self, j), weights, n)
            self.climber.scorer.work += self.count * n / LOG_ROWS
        for j in range(self.count):
            self.handicaps[j] = exp(self.tuning.screen_parsimony * self.climber.scorer.parsimony * self.costs[j])
            loops.multiply(&self.squares[0, 0] + j * n, factor_values(self, j), factor_values(self, j), 1, n)
        for i in range(multipliers(self)):
            weigh(self, i, NULL)
            loops.multiply(weighted, weighted, weighted, 1, n)
            loops.dots(&self.outside[i, i], weighted, &self.squares[0, 0] + i * n, n, self.count - i, n)
            for j in range(i, self.count):
                self.least[i, j] = UNRESOLVED * self.outside[i, j]
            self.climber.scorer.work += (self.count - i) * (PAIR_WORK + n / PAIR_ROWS)
            project(self, i, self.basis.residual, &self.along[i, 0])

    cdef Pair best(self) noexcept nogil:
        cdef Pair best = Pair(NONE, NONE)
        cdef double left = self.basis.left, lowest = INFINITY, gain_needed, handicap, score
        cdef double* outside
        cdef double* along
        cdef int i, j
        catch_up(self)
        for i in range(multipliers(self)):
            outside, along = &self.outside[i, 0], &self.along[i, 0]
            handicap = 1 if self.climber.scorer.logarithmic else self.handicaps[i]
            gain_needed = left - lowest / handicap
            for j in range(i, self.count):
                if along[j] * along[j] > gain_needed * outside[j] and outside[j] > self.least[i, j]:
                    score = max(left - along[j] / outside[j] * along[j], MIN_REMAINDER * left)
                    score *= handicap * self.handicaps[j]
                    if score < lowest:
                        lowest, best = score, Pair(self.climber.one if self.climber.scorer.logarithmic else i, j)
                        gain_needed = left - lowest / handicap
        return best

    cdef double cost(self, Pair pair) noexcept nogil:
        return self.costs[pair.monomial] + self.costs[pair.factor]

    cdef const double* evaluate(self, Pair pair) noexcept nogil:
        cdef Size n = self.length
        cdef double* out = &self.scratch[WEIGHTED, 0]
        loops.multiply(out, values_of(self, pair.monomial), values_of(self, pair.factor), 1, n)
        return out

    cdef int graft(self, Model* model, Pair pair) noexcept nogil:
        cdef int product = create(model, PRODUCT, 0, 1, False)
        adopt(model, product, self.climber.graft_tree(model, self.links, pair.monomial))
        adopt(model, product, self.climber.graft_tree(model, self.links, pair.factor))
        return product


cdef inline double* values_of(TermScreen screen, int i) noexcept nogil:
    return &screen.values[0, 0] + i * screen.length


# The linear problem

cdef inline int multipliers(TermScreen screen) noexcept nogil:
    return 1 if screen.climber.scorer.logarithmic else screen.monomials


cdef inline double* factor_values(TermScreen screen, int j) noexcept nogil:
    return (&screen.logs[0, 0] if screen.climber.scorer.logarithmic else &screen.values[0, 0]) + j * screen.length


cdef void weigh(TermScreen screen, int monomial, const double* vector) noexcept nogil:
    """Write what multiplies the factors in this monomial's pairs, times the vector if there is one."""
    cdef double* out = &screen.scratch[WEIGHTED, 0]
    cdef Size n = screen.length
    if screen.climber.scorer.logarithmic:
        loops.fill(out, 1, n)
    else:
        loops.multiply(out, values_of(screen, monomial), screen.climber.scorer.weights, 1, n)
    if vector != NULL:
        loops.multiply(out, out, vector, 1, n)


cdef void project(TermScreen screen, int monomial, const double* vector, double* out) noexcept nogil:
    """The vector's product with each pair of this monomial. Those with an earlier monomial are that one's."""
    cdef Size n = screen.length, pairs = screen.count - monomial
    weigh(screen, monomial, vector)
    loops.dots(out + monomial, &screen.scratch[WEIGHTED, 0], factor_values(screen, monomial), n, pairs, n)
    screen.climber.scorer.work += pairs * (PAIR_WORK + n / PAIR_ROWS)


cdef void catch_up(TermScreen screen) noexcept nogil:
    """Take the basis's new vectors out of the pairs. The first residual was already free of those before it."""
    cdef double* products = &screen.scratch[PRODUCTS, 0]
    cdef double* outside
    cdef double* along
    cdef double removed
    cdef bint is_first = screen.projected == 0
    cdef int vector, i, j
    for vector in range(max(screen.projected - 1, 0), screen.basis.count):
        removed = 0 if is_first else screen.basis.along[vector]
        for i in range(multipliers(screen)):
            project(screen, i, screen.basis.residual + (vector + 1) * screen.length, products)
            outside, along = &screen.outside[i, 0], &screen.along[i, 0]
            for j in range(i, screen.count):
                outside[j] -= products[j] * products[j]
                along[j] -= products[j] * removed
    screen.projected = screen.basis.count + 1


# The list

cdef void list_formulas(TermScreen screen) noexcept nogil:
    cdef const Tuning* tuning = screen.tuning
    cdef int[MAX_FACTORS] bases
    cdef int i, _, base_count = 0
    memset(screen.keys, 0, sizeof(screen.keys))
    screen.count = screen.climber.one + 1
    for i in range(screen.count):
        loops.scale(values_of(screen, i), outputs_of(screen.climber.graph, i), 1, screen.length)
        screen.costs[i] = screen.climber.scorer.costs[i] if i < screen.climber.one else 0
        if is_new(screen, i) and i < screen.climber.one:
            bases[base_count] = i
            base_count += 1
    base_count = list_bases(screen, bases, base_count)
    list_monomials(screen, bases, base_count, min(<int>within(screen.random, tuning.screen_monomials), MAX_MONOMIALS))
    cdef int most = screen.count
    if screen.climber.scorer.logarithmic or chance(screen.random, tuning.screen_compounds):
        most = min(most + <int>within(screen.random, tuning.screen_compound_count), MAX_FACTORS)
    for _ in range(TRIES * (most - screen.count)):
        if screen.count < most:
            append(screen, random_compound(screen))


cdef int list_bases(TermScreen screen, int* bases, int count) noexcept nogil:
    """Besides the terminals, monomials may be made of their reciprocals, and of some functions of the columns."""
    cdef const Trait* traits = screen.climber.grammar.traits
    cdef int op, i, first = screen.count
    if traits[DIV].odds and chance(screen.random, screen.tuning.screen_reciprocals):
        for i in range(count):
            append(screen, Link(DIV, screen.climber.one, bases[i], 1))
    for op in range(screen.climber.grammar.operator_set.count):
        if screen.climber.operators >> op & 1 and traits[op].odds and traits[op].arity == 1 and (
                not traits[op].arithmetic and chance(screen.random, screen.tuning.screen_functions)):
            for i in range(screen.climber.visible):
                if screen.count < MAX_MONOMIALS:
                    append(screen, Link(op, i, i, 1))
    for i in range(first, screen.count):
        bases[count] = i
        count += 1
    return count


cdef void list_monomials(TermScreen screen, int* bases, int base_count, int most) noexcept nogil:
    """Products of the bases, degree by degree. They are shuffled, so that each has its turn in the last degree."""
    cdef int[MAX_MONOMIALS] highest  # the place among the bases of a monomial's last factor
    cdef int i, j, monomial, first = screen.count
    for i in range(base_count):
        j = i + below(screen.random, base_count - i)
        bases[i], bases[j] = bases[j], bases[i]
        highest[bases[i]] = i
    i = 0
    while screen.count < most and i < base_count + screen.count - first:
        monomial = bases[i] if i < base_count else first + i - base_count
        for j in range(highest[monomial], base_count):
            if screen.count < most and append(screen, Link(MUL, monomial, bases[j], 1)):
                highest[screen.count - 1] = j
        i += 1
    screen.monomials = screen.count


cdef Link random_compound(TermScreen screen) noexcept nogil:
    """An operator on listed formulas. Products are left to the pairs."""
    cdef int op = screen.climber.operator_table[below(screen.random, TABLE_SIZE)], a = small_formula(screen), _
    for _ in range(TRIES):
        if screen.climber.grammar.traits[op].arithmetic and (op != ADD or coin(screen.random)):
            op = screen.climber.operator_table[below(screen.random, TABLE_SIZE)]
    cdef Link link = Link(op, a, a, 1)
    if op == DIV and a >= screen.monomials:
        link.a = screen.climber.one
    elif screen.climber.grammar.traits[op].arity == 2:
        link.b = screen.climber.one if chance(screen.random, screen.tuning.constant_addend) else small_formula(screen)
    link.k = simple_constant(screen.climber, op)
    return link


cdef inline int small_formula(TermScreen screen) noexcept nogil:
    """The cheaper of two: monomials or, less often, any listed formulas."""
    cdef int among = screen.count if chance(screen.random, screen.tuning.screen_nesting) else screen.monomials
    cdef int a = below(screen.random, among), b = below(screen.random, among)
    return a if screen.costs[a] <= screen.costs[b] else b


cdef bint append(TermScreen screen, Link link) noexcept nogil:
    """List a formula, unless it repeats one or has no value on some row."""
    cdef Size n = screen.length
    cdef double* out = values_of(screen, screen.count)
    cdef const Trait* trait = &screen.climber.grammar.traits[link.op]
    cdef const double* a = values_of(screen, link.a)
    cdef double cost = link_cost(screen.climber.grammar, link) + screen.costs[link.a]
    if trait.arity == 2:
        cost += screen.costs[link.b]
    if trait.low >= 0 and loops.outside(a, trait.low, INFINITY, n):
        return False
    apply(&screen.climber.grammar.operator_set.ops[link.op], out, a, values_of(screen, link.b), link.k, n)
    screen.climber.scorer.work += FORMULA_WORK + n / FORMULA_ROWS
    if loops.outside(out, -LARGEST, LARGEST, n) or not is_new(screen, screen.count):
        return False
    screen.links[screen.count], screen.costs[screen.count] = link, cost
    screen.count += 1
    return True


cdef inline bint is_new(TermScreen screen, int i) noexcept nogil:
    cdef uint64_t key = fingerprint(values_of(screen, i), screen.length, 0)
    cdef bint new = screen.keys[key % KEYS] != key
    screen.keys[key % KEYS] = key
    return new
