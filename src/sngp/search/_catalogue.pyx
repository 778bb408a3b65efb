"""A list of small formulas, which the screen and the search for phases combine in pairs."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

from .._core cimport outputs_of
from .._kernels cimport apply, loops, unset
from .._random cimport below, chance
from ._grammar cimport ADD, DIV, MUL, Trait
from ._model cimport NONE
from ._terms cimport TABLE_SIZE, fingerprint, link_cost, simple_constant
from ._tuning cimport coin

cdef double LARGEST = 1e60  # of a value: the square of a product of two must be finite
cdef int PLACE_TRIES = 2, OPERATOR_TRIES = 2
cdef double FORMULA_WORK = 0.4, FORMULA_ROWS = 256  # in proportion to measured time: a fixed part, and rows to a unit


@cython.final
cdef class Catalogue:
    def __cinit__(self, TermClimber climber not None):
        self.climber, self.tuning, self.random = climber, climber.tuning, &climber.graph.random
        self.memory = unset(TABLE_ROWS, min(<Size>MAX_CATALOGUE_ROWS, climber.scorer.basis.memory.shape[1]))

    cdef void list_monomials(self, int most, bint plain) noexcept nogil:
        cdef int[MAX_MONOMIALS] bases
        cdef int i, base_count = 0
        memset(self.keys, 0, sizeof(self.keys))
        self.length = self.climber.graph.length  # an episode that screens keeps this within MAX_CATALOGUE_ROWS
        self.count = self.climber.one + 1
        for i in range(self.count):
            loops.scale(values_of(self, i), outputs_of(self.climber.graph, i), 1, self.length)
            self.costs[i] = self.climber.scorer.costs[i] if i < self.climber.one else 0
            if is_new(self, i) and i < (self.climber.visible if plain else self.climber.one):
                bases[base_count] = i
                base_count += 1
        if not plain:
            base_count = list_bases(self, bases, base_count)
        list_products(self, bases, base_count, min(most, MAX_MONOMIALS))
        self.monomials = self.count

    cdef void list_functions(self) noexcept nogil:
        cdef int op
        for op in range(self.climber.grammar.operator_set.count):
            list_function(self, op, MAX_FORMULAS)

    cdef void list_compounds(self, int more) noexcept nogil:
        cdef int _, most = self.count + more
        for _ in range(PLACE_TRIES * more):
            if self.count < most:
                self.append(random_compound(self), even_if_known=False)

    cdef int append(self, Link link, bint even_if_known) noexcept nogil:
        cdef const Trait* trait = &self.climber.grammar.traits[link.op]
        cdef const double* a = values_of(self, link.a)
        cdef double* out = values_of(self, self.count)
        cdef Size n = self.length
        if self.count == MAX_FORMULAS or (trait.low >= 0 and loops.outside(a, trait.low, INFINITY, n)):
            return NONE
        apply(&self.climber.grammar.operator_set.ops[link.op], out, a, values_of(self, link.b), link.k, n)
        self.climber.scorer.work += FORMULA_WORK + n / FORMULA_ROWS
        if loops.outside(out, -LARGEST, LARGEST, n) or not (is_new(self, self.count) or even_if_known):
            return NONE
        self.links[self.count] = link
        self.costs[self.count] = link_cost(self.climber.grammar, link) + self.costs[link.a]
        if trait.arity == 2:
            self.costs[self.count] += self.costs[link.b]
        self.count += 1
        return self.count - 1


cdef inline bint is_new(Catalogue catalogue, int i) noexcept nogil:
    """Whether no formula so far has these values. From now on they count as known."""
    cdef uint64_t key = fingerprint(values_of(catalogue, i), catalogue.length, 0)
    cdef bint new = catalogue.keys[key % KEYS] != key
    catalogue.keys[key % KEYS] = key
    return new


cdef void list_function(Catalogue catalogue, int op, int most) noexcept nogil:
    """Of every column, if the operator is a chosen function."""
    cdef const Trait* trait = &catalogue.climber.grammar.traits[op]
    cdef int i
    if not trait.odds or trait.arity != 1 or trait.arithmetic:
        return
    for i in range(catalogue.climber.visible):
        if catalogue.count < most:
            catalogue.append(Link(op, i, i, 1), even_if_known=False)


cdef int list_bases(Catalogue catalogue, int* bases, int count) noexcept nogil:
    """Besides the terminals, monomials may be made of their reciprocals, and of some of the episode's functions."""
    cdef int op, i, first = catalogue.count
    if catalogue.climber.grammar.traits[DIV].odds and chance(catalogue.random, catalogue.tuning.screen_reciprocals):
        for i in range(count):
            catalogue.append(Link(DIV, catalogue.climber.one, bases[i], 1), even_if_known=False)
    for op in range(catalogue.climber.grammar.operator_set.count):
        if catalogue.climber.operators >> op & 1 and chance(catalogue.random, catalogue.tuning.screen_functions):
            list_function(catalogue, op, MAX_MONOMIALS)
    for i in range(first, catalogue.count):
        bases[count] = i
        count += 1
    return count


cdef void list_products(Catalogue catalogue, int* bases, int base_count, int most) noexcept nogil:
    """Degree by degree. The bases are shuffled, so that each has its turn in the last degree."""
    cdef int[MAX_MONOMIALS] last_base  # of each monomial: its place among the bases
    cdef int i, j, monomial, first = catalogue.count
    for i in range(base_count):
        j = i + below(catalogue.random, base_count - i)
        bases[i], bases[j] = bases[j], bases[i]
        last_base[bases[i]] = i
    i = 0
    while catalogue.count < most and i < base_count + catalogue.count - first:
        monomial = bases[i] if i < base_count else first + i - base_count
        for j in range(last_base[monomial], base_count):
            if catalogue.count < most and catalogue.append(Link(MUL, monomial, bases[j], 1), False) != NONE:
                last_base[catalogue.count - 1] = j
        i += 1


cdef Link random_compound(Catalogue catalogue) noexcept nogil:
    """Mostly a function or a sum, since the pairs have the products."""
    cdef Random* random = catalogue.random
    cdef int op = catalogue.climber.operator_table[below(random, TABLE_SIZE)], a = small_formula(catalogue), _
    for _ in range(OPERATOR_TRIES):
        if catalogue.climber.grammar.traits[op].arithmetic and (op != ADD or coin(random)):
            op = catalogue.climber.operator_table[below(random, TABLE_SIZE)]
    cdef Link link = Link(op, a, a, simple_constant(catalogue.climber, op))
    if op == DIV and a >= catalogue.monomials:
        link.a = catalogue.climber.one
    elif catalogue.climber.grammar.traits[op].arity == 2:
        link.b = catalogue.climber.one if chance(random, catalogue.tuning.constant_addend) else small_formula(catalogue)
    return link


cdef inline int small_formula(Catalogue catalogue) noexcept nogil:
    """The cheaper of two: monomials or, less often, any formulas."""
    cdef bint nests = chance(catalogue.random, catalogue.tuning.screen_nesting)
    cdef int among = catalogue.count if nests else catalogue.monomials
    cdef int a = below(catalogue.random, among), b = below(catalogue.random, among)
    return a if catalogue.costs[a] <= catalogue.costs[b] else b
