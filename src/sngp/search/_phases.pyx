"""Waves whose phase has several terms with whole coefficients, such as cos(a - 2·b + c).

Such a wave gives no hint until every term is right. But exp(i·(u + v)) is exp(i·u)·exp(i·v), so one product of two
matrices gives the residual's power at every sum and difference of two halves, each of up to two monomials.
"""

cimport cython
from libc.math cimport M_PI, atan2, fabs, remainder, sqrt

from .._kernels cimport apply, loops, unset
from .._vectors cimport Size
from ._catalogue cimport TABLE_ROWS, values_of
from ._grammar cimport ADD
from ._model cimport NONE

cdef enum:  # the rows of `scratch`
    SIGNAL, TURNED, SCRATCH_ROWS

cdef enum:  # a half's rows in `waves`, and the rows of `sums`
    COS, SIN, PARTS

cdef double ROUNDING_MARGIN = 1.0001  # many pairs give one phase, and the first is the shortest
# Work, in proportion to measured time: the rows that add a unit for a half; for a pair, a fixed part and those rows.
cdef double HALF_ROWS = 48, PAIR_WORK = 0.05, PAIR_ROWS = 1500

# The wave cos(first + sign·second + shift).
cdef struct Wave:
    int first, second
    double sign, shift, power


@cython.final
cdef class PhaseFinder:
    def __cinit__(self, Catalogue catalogue not None):
        names = [operator.name for operator in catalogue.climber.grammar.operator_set.operators]
        self.catalogue, self.sin, self.cos = catalogue, names.index("sin"), names.index("cos")
        self.waves = unset(PARTS * TABLE_ROWS, catalogue.memory.shape[1])
        self.scratch = unset(SCRATCH_ROWS, catalogue.memory.shape[1])
        self.sums = unset(PARTS, PARTS * TABLE_ROWS)

    cdef void list_strongest(self) noexcept nogil:
        cdef Wave best = Wave(NONE, NONE, 0, 0, 0)
        cdef int half
        if not (self.catalogue.climber.grammar.traits[self.sin].chosen
                or self.catalogue.climber.grammar.traits[self.cos].chosen):
            return
        list_halves(self)
        write_signal(self)
        for half in range(self.count):
            try_half(self, half, &best)
        if best.first != NONE:
            list_wave(self, best)


cdef void list_halves(PhaseFinder finder) noexcept nogil:
    """The number 1, which only shifts the other half; each monomial; and the sum and the difference of each two."""
    cdef int one = finder.catalogue.climber.one, a, b
    cdef double most = min(finder.catalogue.tuning.phase_halves * finder.catalogue.length, <double>MAX_FORMULAS)
    finder.count = 0
    add_half(finder, Link(ADD, one, one, 0))
    for a in range(finder.catalogue.monomials):
        if may_be_in_phase(finder, a):
            add_half(finder, Link(ADD, a, one, 0))
    for a in range(finder.catalogue.monomials):
        for b in range(a):
            if may_be_in_phase(finder, a) and may_be_in_phase(finder, b) and finder.count + 2 <= most:
                add_half(finder, Link(ADD, a, b, 1))
                add_half(finder, Link(ADD, a, b, -1))


cdef inline bint may_be_in_phase(PhaseFinder finder, int monomial) noexcept nogil:
    """Neither a subtree nor the number 1."""
    return not finder.catalogue.climber.visible <= monomial <= finder.catalogue.climber.one


cdef void add_half(PhaseFinder finder, Link half) noexcept nogil:
    cdef Size n = finder.catalogue.length
    cdef double* phase = &finder.scratch[TURNED, 0]
    cdef double* waves = &finder.waves[0, 0] + PARTS * finder.count * n
    loops.add(phase, values_of(finder.catalogue, half.a), values_of(finder.catalogue, half.b), half.k, n)
    apply(&finder.catalogue.climber.grammar.operator_set.ops[finder.cos], waves + COS * n, phase, phase, 1, n)
    apply(&finder.catalogue.climber.grammar.operator_set.ops[finder.sin], waves + SIN * n, phase, phase, 1, n)
    finder.catalogue.climber.scorer.work += n / HALF_ROWS
    finder.halves[finder.count] = half
    finder.count += 1


cdef void write_signal(PhaseFinder finder) noexcept nogil:
    """The weighted residual, times the monomial whose size is most like its own: that may be the wave's amplitude."""
    cdef Size row, n = finder.catalogue.length
    cdef const double* residual = finder.catalogue.climber.scorer.basis.residual
    cdef const double* weights = finder.catalogue.climber.scorer.weights
    cdef double* amplitude = &finder.scratch[TURNED, 0]
    cdef double likeness, most = 0
    cdef int monomial
    loops.fill(&finder.scratch[SIGNAL, 0], 0, n)
    for monomial in range(finder.catalogue.monomials):
        loops.multiply(amplitude, values_of(finder.catalogue, monomial), weights, 1, n)
        likeness = 0
        for row in range(n):
            likeness += fabs(amplitude[row] * residual[row])
        likeness /= sqrt(loops.dot(amplitude, amplitude, n))
        if likeness > most:
            most = likeness
            loops.multiply(&finder.scratch[SIGNAL, 0], amplitude, residual, 1, n)


cdef void try_half(PhaseFinder finder, int first, Wave* best) noexcept nogil:
    """With itself, and with each earlier half."""
    cdef Size n = finder.catalogue.length
    cdef double* turned = &finder.scratch[TURNED, 0]
    cdef const double* waves = &finder.waves[0, 0]
    cdef const double* cosines = &finder.sums[COS, 0]
    cdef const double* sines = &finder.sums[SIN, 0]
    cdef double real, imaginary, power
    cdef int part, second, sign
    for part in range(<int>PARTS):
        loops.multiply(turned, &finder.scratch[SIGNAL, 0], waves + (PARTS * first + part) * n, 1, n)
        loops.dots(&finder.sums[part, 0], turned, waves, n, PARTS * (first + 1), n)
    finder.catalogue.climber.scorer.work += (first + 1) * (PAIR_WORK + n / PAIR_ROWS)
    for second in range(first + 1):
        for sign in range(-1, 2, 2):
            real = cosines[PARTS * second + COS] - sign * sines[PARTS * second + SIN]
            imaginary = sines[PARTS * second + COS] + sign * cosines[PARTS * second + SIN]
            power = real * real + imaginary * imaginary
            if power > ROUNDING_MARGIN * best.power:
                best[0] = Wave(first, second, sign, -atan2(imaginary, real), power)


cdef void list_wave(PhaseFinder finder, Wave wave) noexcept nogil:
    """As a cosine or a sine, whichever is chosen and has the smaller shift."""
    cdef int one = finder.catalogue.climber.one, function = finder.cos
    cdef Link first = finder.halves[wave.first], second = finder.halves[wave.second]
    cdef double shift = remainder(wave.shift, M_PI)
    if finder.catalogue.climber.grammar.traits[finder.sin].chosen and (
            fabs(shift) > M_PI / 4 or not finder.catalogue.climber.grammar.traits[finder.cos].chosen):
        function, shift = finder.sin, remainder(wave.shift + M_PI / 2, M_PI)
    cdef int phase = added(finder, first.a, first.b, first.k)
    phase = added(finder, phase, second.a, wave.sign)
    phase = added(finder, phase, second.b, wave.sign * second.k)
    phase = added(finder, phase, one, shift)
    if phase != NONE:
        finder.catalogue.append(Link(function, phase, phase, 1), even_if_known=True)


cdef int added(PhaseFinder finder, int a, int b, double k) noexcept nogil:
    if a == NONE or k == 0:
        return a
    return finder.catalogue.append(Link(ADD, a, b, k), even_if_known=True)
