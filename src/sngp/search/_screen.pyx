"""The screen: an enumeration of small terms, for those that give a climb no hint or that pay only together.

A term is a monomial of the catalogue times any of its formulas. One product of two matrices sets all such pairs against
a vector. So a term costs a small share of what it does in a climb, and each further term of a sum takes one more pass.

In a product, whose logarithm is the linear problem, a term is one formula alone.
"""

cimport cython
from libc.math cimport INFINITY, exp

from .._kernels cimport loops, unset
from .._random cimport Random, chance
from .._vectors cimport Size
from ._catalogue cimport MAX_MONOMIALS, TABLE_ROWS, values_of
from ._linear cimport MIN_REMAINDER, UNRESOLVED
from ._model cimport NONE, PRODUCT, adopt, create
from ._terms cimport TermClimber
from ._tuning cimport Tuning, within

cdef enum:  # the rows of `scratch`
    WEIGHTED, PRODUCTS, SCRATCH_ROWS

# Work, in proportion to measured time: a fixed part, and the rows that add a unit.
cdef double LOG_ROWS = 128, PAIR_WORK = 0.015, PAIR_ROWS = 5000


@cython.final
cdef class TermScreen:
    def __cinit__(self, TermClimber climber not None):
        self.catalogue = Catalogue(climber)
        self.phases = PhaseFinder(self.catalogue)
        self.scorer, self.basis = climber.scorer, climber.scorer.basis
        self.logs = unset(TABLE_ROWS, self.catalogue.memory.shape[1])
        self.squares = unset(TABLE_ROWS, self.catalogue.memory.shape[1])
        self.scratch = unset(SCRATCH_ROWS, TABLE_ROWS)
        self.outside = unset(MAX_MONOMIALS, TABLE_ROWS)
        self.least = unset(MAX_MONOMIALS, TABLE_ROWS)
        self.along = unset(MAX_MONOMIALS, TABLE_ROWS)

    cdef void prepare(self) noexcept nogil:
        cdef double* weighted = &self.scratch[WEIGHTED, 0]
        cdef double* squares = &self.squares[0, 0]
        cdef Size n = self.basis.length
        cdef int i, j
        draw_catalogue(self)
        choose_factors(self)
        for j in range(self.catalogue.count):
            loops.multiply(squares + j * n, self.factors + j * n, self.factors + j * n, 1, n)
        for i in range(self.multipliers):
            write_multiplier(self, i)
            loops.multiply(weighted, weighted, weighted, 1, n)
            multiply_table(self, i, squares, &self.outside[i, 0])
            for j in range(i, self.catalogue.count):
                self.least[i, j] = UNRESOLVED * self.outside[i, j]
            project(self, i, self.basis.residual, &self.along[i, 0])
        for i in range(self.basis.count):  # the residual is free of these already
            take_out(self, i, 0)
        self.projected = self.basis.count

    cdef Pair best(self) noexcept nogil:
        cdef Pair best = Pair(NONE, NONE)
        cdef double left = self.basis.left, lowest = INFINITY, gain_needed, handicap, score
        cdef const double* outside
        cdef const double* along
        cdef int i, j
        for i in range(self.projected, self.basis.count):
            take_out(self, i, self.basis.along[i])
        self.projected = self.basis.count
        for i in range(self.multipliers):
            outside, along = &self.outside[i, 0], &self.along[i, 0]
            handicap = 1 if self.scorer.logarithmic else self.handicaps[i]
            gain_needed = left - lowest / handicap
            for j in range(i, self.catalogue.count):
                if along[j] * along[j] > gain_needed * outside[j] and outside[j] > self.least[i, j]:
                    score = max(left - along[j] / outside[j] * along[j], MIN_REMAINDER * left)
                    score *= handicap * self.handicaps[j]
                    if score < lowest:
                        lowest, best = score, Pair(self.catalogue.climber.one if self.scorer.logarithmic else i, j)
                        gain_needed = left - lowest / handicap
        return best

    cdef double cost(self, Pair pair) noexcept nogil:
        return self.catalogue.costs[pair.monomial] + self.catalogue.costs[pair.factor]

    cdef const double* evaluate(self, Pair pair) noexcept nogil:
        cdef double* out = &self.scratch[WEIGHTED, 0]
        loops.multiply(out, values_of(self.catalogue, pair.monomial), values_of(self.catalogue, pair.factor), 1,
                       self.basis.length)
        return out

    cdef int graft(self, Model* model, Pair pair) noexcept nogil:
        cdef int product = create(model, PRODUCT, 0, 1, False)
        adopt(model, product, self.catalogue.climber.graft_tree(model, self.catalogue.links, pair.monomial))
        adopt(model, product, self.catalogue.climber.graft_tree(model, self.catalogue.links, pair.factor))
        return product


cdef void draw_catalogue(TermScreen screen) noexcept nogil:
    cdef const Tuning* tuning = screen.catalogue.tuning
    cdef Random* random = screen.catalogue.random
    if not screen.scorer.logarithmic and chance(random, tuning.screen_phases):
        screen.catalogue.list_monomials(<int>within(random, tuning.phase_monomials), plain=True)
        screen.phases.list_strongest()
        return
    screen.catalogue.list_monomials(<int>within(random, tuning.screen_monomials), plain=False)
    if screen.scorer.logarithmic or chance(random, tuning.screen_all_functions):
        screen.catalogue.list_functions()
    if screen.scorer.logarithmic or chance(random, tuning.screen_compounds):
        screen.catalogue.list_compounds(<int>within(random, tuning.screen_compound_count))


cdef void choose_factors(TermScreen screen) noexcept nogil:
    cdef double parsimony = screen.catalogue.tuning.screen_parsimony * screen.scorer.parsimony
    cdef Size n = screen.basis.length
    cdef int j
    for j in range(screen.catalogue.count):
        screen.handicaps[j] = exp(parsimony * screen.catalogue.costs[j])
    screen.multipliers, screen.factors = screen.catalogue.monomials, values_of(screen.catalogue, 0)
    if screen.scorer.logarithmic:
        screen.multipliers, screen.factors = 1, &screen.logs[0, 0]
        for j in range(screen.catalogue.count):
            loops.weighted_log(&screen.logs[0, 0] + j * n, values_of(screen.catalogue, j), screen.scorer.weights, n)
        screen.scorer.work += screen.catalogue.count * n / LOG_ROWS


cdef void write_multiplier(TermScreen screen, int monomial) noexcept nogil:
    """What makes the factors into the columns of this monomial's pairs."""
    cdef double* out = &screen.scratch[WEIGHTED, 0]
    if screen.scorer.logarithmic:
        loops.fill(out, 1, screen.basis.length)
    else:
        loops.multiply(out, values_of(screen.catalogue, monomial), screen.scorer.weights, 1, screen.basis.length)


cdef void multiply_table(TermScreen screen, int monomial, const double* table, double* out) noexcept nogil:
    """The multiplier's product with the rows of a table. A pair with an earlier monomial belongs to that one."""
    cdef Size n = screen.basis.length, pairs = screen.catalogue.count - monomial
    loops.dots(out + monomial, &screen.scratch[WEIGHTED, 0], table + monomial * n, n, pairs, n)
    screen.scorer.work += pairs * (PAIR_WORK + n / PAIR_ROWS)


cdef void project(TermScreen screen, int monomial, const double* vector, double* out) noexcept nogil:
    """The vector's product with each of this monomial's pairs."""
    cdef double* weighted = &screen.scratch[WEIGHTED, 0]
    write_multiplier(screen, monomial)
    loops.multiply(weighted, weighted, vector, 1, screen.basis.length)
    multiply_table(screen, monomial, screen.factors, out)


cdef void take_out(TermScreen screen, int vector, double lost) noexcept nogil:
    """Take a vector of the basis out of every pair. The residual has lost so much of it."""
    cdef double* products = &screen.scratch[PRODUCTS, 0]
    cdef double* outside
    cdef double* along
    cdef int i, j
    for i in range(screen.multipliers):
        project(screen, i, screen.basis.residual + (vector + 1) * screen.basis.length, products)
        outside, along = &screen.outside[i, 0], &screen.along[i, 0]
        for j in range(i, screen.catalogue.count):
            outside[j] -= products[j] * products[j]
            along[j] -= products[j] * lost
