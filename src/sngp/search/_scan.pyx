"""The initialisers of the building blocks, for the search and for templates alike.

A block is scored as any term is: by what it would take off the residual, beside the columns of the basis. Those include
the derivatives by the model's other constants, so a peak shows even where a neighbour has widened to cover it.

A wave's frequency comes from a periodogram, which needs no even rows. Any other block is tried at random places and
widths, mostly where the residual is large, and the best of those is then nudged.
"""

import numpy as np

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, M_PI, ceil, exp, fabs, log, pow, sqrt

from .._kernels cimport Op, aligned, apply, loops
from .._random cimport below, log_uniform, uniform
from .._vectors cimport Size, padded
from ._tuning cimport coin

from ..operators import OPERATORS

cdef enum:  # the rows of `scratch`, after the axes
    ONES = AXES
    VALUES, ANGLES, SIGNAL, SCRATCH_ROWS

cdef enum:
    OFFSETS = 16  # a stretch of the periodogram has so many frequencies on each side of its middle
    STRETCH = 2 * OFFSETS

cdef int DRAWS = 32, NUDGES = 32, PHASES = 6
cdef double NARROWEST = 0.01, WIDEST = 3  # of a drawn width, in the axis's deviations
cdef double LEAST_NUDGE = 0.1, LEAST_BREAK_NUDGE = 0.002  # in widths; for a block without one, in deviations
cdef double MAX_CONTEST = 0.25  # a place is that of the largest residual among up to this share of the rows
cdef double MAX_ROW_SHARE = 0.5  # of a block's square. One that rests on a row or two only hides outliers
cdef int MIN_ROWS_TO_SHARE = 16
cdef double ZERO_GAP = 7  # on a logarithmic axis, zero lies so far below the least positive value
# Between frequencies, times the axis's deviation. Halfway between two, a wave keeps 94% and 85% of its power.
cdef double FINE_SPACING = 0.5, COARSE_SPACING = 0.8
cdef double ALIAS_MARGIN = 1.08  # more than the fine spacing can lose, so that the lowest alias wins
cdef double RANGE_IN_DEVIATIONS = sqrt(12)  # of evenly spread values
cdef double ROWS_SQUARED_A_CYCLE = 32
cdef double TEMPLATE_FREQUENCIES = 1e7  # times the rows
# Work, in proportion to measured time: a fixed part, and the rows that add a unit.
cdef double TRIAL_WORK = 1, TRIAL_ROWS = 48, BASIS_ROWS = 1024, STRETCH_ROWS = 12


cdef Block compile_block(block, OperatorSet operator_set) except *:
    cdef Block compiled
    names = [operator.name for operator in operator_set.operators]
    if len(block.stages) > MAX_STAGES:
        raise OverflowError("a block has too many stages")
    compiled.count = len(block.stages)
    for i, (name, k) in enumerate(block.stages):
        compiled.stages[<int>i] = Stage(names.index(name), k)
    compiled.odds, compiled.logarithmic = block.odds, block.logarithmic
    compiled.has_width, compiled.is_wave = block.has_width, block.is_wave
    return compiled


cdef double cycles_told_apart(double rows) noexcept nogil:
    """Uneven rows tell more cycles apart than there are rows, but among too many, one fits a few rows by chance."""
    return max(rows / 2, rows * rows / ROWS_SQUARED_A_CYCLE)


@cython.final
cdef class Scanner:
    def __cinit__(self, OperatorSet operator_set not None, Basis basis not None):
        cdef Size most = basis.memory.shape[1]
        names = [operator.name for operator in operator_set.operators]
        self.operator_set, self.basis = operator_set, basis
        self.sin, self.cos = names.index("sin"), names.index("cos")
        self.scratch, self.table = aligned(SCRATCH_ROWS, most), aligned(STRETCH, most)
        loops.fill(&self.scratch[ONES, 0], 1, most)

    cdef bint set_axis(self, int axis, const double* values, bint logarithmic) noexcept nogil:
        cdef Size row, n = self.basis.length
        cdef double* out = &self.scratch[axis, 0]
        cdef double least = INFINITY
        loops.scale(out, values, 1, n)
        if logarithmic:
            for row in range(n):
                least = min(least, values[row]) if values[row] > 0 else least
            loops.weighted_log(out, values, &self.scratch[ONES, 0], n)
            least = log(least) - ZERO_GAP
            for row in range(n):
                out[row] = max(out[row], least)
        self.axes = axis + 1
        return centre(self, axis)

    cdef void cross_axes(self, bint alone) noexcept nogil:
        loops.multiply(&self.scratch[2, 0], &self.scratch[0, 0], &self.scratch[1, 0], 1, self.basis.length)
        self.axes += centre(self, 2)
        if alone:
            self.spreads[1] = 0

    cdef Placement place(self, const Block* block, double frequencies, double max_cycles) noexcept nogil:
        if not block.is_wave:
            return locate(self, block)
        cdef double power
        loops.multiply(&self.scratch[SIGNAL, 0], self.basis.residual, self.weights, 1, self.basis.length)
        return self.align(block, strongest_frequency(self, frequencies, max_cycles, &power))

    cdef Placement align(self, const Block* block, Placement wave) noexcept nogil:
        cdef Placement best = wave
        cdef int i
        for i in range(PHASES):  # over half a turn: the coefficient has a sign
            wave.shift = M_PI * i / PHASES
            attempt(self, block, wave, &best)
        return best

    cdef double envelope(self, double frequencies, double max_cycles, double* power) noexcept nogil:
        cdef Size n = self.basis.length
        cdef double* signal = &self.scratch[SIGNAL, 0]
        loops.multiply(signal, self.basis.residual, self.basis.residual, 1, n)
        loops.add(signal, signal, &self.scratch[ONES, 0], -self.basis.left / n, n)
        return strongest_frequency(self, frequencies, max_cycles, power).slopes[0] / 2

    cdef const double* evaluate(self, const Block* block, Placement placement) noexcept nogil:
        cdef double* values = &self.scratch[VALUES, 0]
        cdef double* spare = &self.scratch[ANGLES, 0]
        cdef const Op* op
        cdef int i
        combine_axes(self, placement, values)
        for i in range(block.count):
            op = &self.operator_set.ops[block.stages[i].operator]
            apply(op, spare, values, &self.scratch[ONES, 0] if op.arity == 2 else values, block.stages[i].k,
                  self.basis.length)
            values, spare = spare, values
        return values


cdef bint centre(Scanner scanner, int axis) noexcept nogil:
    cdef Size n = scanner.basis.length
    cdef double* values = &scanner.scratch[axis, 0]
    scanner.means[axis] = loops.dot(values, &scanner.scratch[ONES, 0], n) / n
    loops.add(values, values, &scanner.scratch[ONES, 0], -scanner.means[axis], n)
    scanner.spreads[axis] = sqrt(loops.dot(values, values, n) / n)
    return 0 < scanner.spreads[axis] < DBL_MAX


cdef void combine_axes(Scanner scanner, Placement placement, double* z) noexcept nogil:
    cdef int axis
    loops.fill(z, placement.shift, scanner.basis.length)
    for axis in range(scanner.axes):
        loops.add(z, z, &scanner.scratch[axis, 0], placement.slopes[axis], scanner.basis.length)


cdef void attempt(Scanner scanner, const Block* block, Placement trial, Placement* best) noexcept nogil:
    cdef Size n = scanner.basis.length
    loops.multiply(scanner.basis.column, scanner.evaluate(block, trial), scanner.weights, 1, n)
    trial.remainder = scanner.basis.remainder()
    scanner.work += TRIAL_WORK + n / TRIAL_ROWS + scanner.basis.count * n / BASIS_ROWS
    if not trial.remainder < best.remainder:
        return
    cdef double most = sqrt(MAX_ROW_SHARE * loops.dot(scanner.basis.column, scanner.basis.column, n))
    if not loops.outside(scanner.basis.column, -most, most, n) or n < MIN_ROWS_TO_SHARE:
        best[0] = trial


cdef inline Placement at(double middle, double slope) noexcept nogil:
    cdef Placement placement
    placement.slopes[0], placement.shift = slope, -slope * middle
    placement.slopes[1] = placement.slopes[2] = 0
    placement.remainder = INFINITY
    return placement


cdef Placement locate(Scanner scanner, const Block* block) noexcept nogil:
    cdef Random* random = scanner.random
    cdef double spread = scanner.spreads[0], slope, middle, size
    cdef Placement best = at(0, 1)
    cdef int _
    for _ in range(DRAWS):
        slope = 1 / (spread * log_uniform(random, NARROWEST, WIDEST)) if block.has_width else 1
        middle = scanner.scratch[0, misfit_row(scanner)]
        attempt(scanner, block, at(middle, slope if coin(random) else -slope), &best)
    for _ in range(NUDGES):
        slope = best.slopes[0]
        middle = -best.shift / slope
        size = log_uniform(random, LEAST_NUDGE if block.has_width else LEAST_BREAK_NUDGE, 1)
        middle += size * (2 * uniform(random) - 1) * (1 / slope if block.has_width else spread)
        if block.has_width:
            slope *= exp(size * (2 * uniform(random) - 1))
        attempt(scanner, block, at(middle, slope), &best)
    return best


cdef int misfit_row(Scanner scanner) noexcept nogil:
    """A random row, the likelier the larger its residual."""
    cdef const double* residual = scanner.basis.residual
    cdef int n = scanner.basis.length, best = below(scanner.random, n), row, _
    for _ in range(<int>log_uniform(scanner.random, 1, MAX_CONTEST * n) if coin(scanner.random) else 0):
        row = below(scanner.random, n)
        if fabs(residual[row]) > fabs(residual[best]):
            best = row
    return best


cdef Placement strongest_frequency(Scanner scanner, double frequencies, double max_cycles, double* peak) noexcept nogil:
    """The signal's highest power on a grid: up from zero on the first axis, and about zero on the others."""
    cdef int axis, stretch, i, j, dimensions = 0
    cdef int[AXES] counts
    cdef double[AXES] spacings
    for axis in range(scanner.axes):
        dimensions += scanner.spreads[axis] > 0
    cdef double spacing = FINE_SPACING if dimensions == 1 else COARSE_SPACING, power, bar = 0, highest = 0
    cdef double points = min(pow(frequencies, 1.0 / dimensions), 2 * M_PI * max_cycles / RANGE_IN_DEVIATIONS / spacing)
    for axis in range(AXES):
        counts[axis], spacings[axis] = 1, 0
        if axis < scanner.axes and scanner.spreads[axis] > 0:
            counts[axis], spacings[axis] = <int>ceil(points), spacing / scanner.spreads[axis]
    tabulate(scanner, spacings[0])
    cdef Placement best = at(0, spacings[0]), trial = best
    cdef double jitter = uniform(scanner.random), offset = 0
    for stretch in range((counts[0] + STRETCH - 1) // STRETCH):
        for i in range(counts[1]):
            for j in range(counts[2]):
                trial.slopes[0] = (STRETCH * stretch + OFFSETS + jitter) * spacings[0]
                trial.slopes[1] = (i + jitter - counts[1] / 2.0) * spacings[1]
                trial.slopes[2] = (j + jitter - counts[2] / 2.0) * spacings[2]
                power = highest_in_stretch(scanner, trial, counts[0] - STRETCH * stretch - OFFSETS, &offset)
                if power > max(highest, bar):
                    highest, best = power, trial
                    best.slopes[0] += offset * spacings[0]
        bar = ALIAS_MARGIN * highest
    peak[0] = highest
    return best


cdef void tabulate(Scanner scanner, double spacing) noexcept nogil:
    """The cosine and the sine at each offset from a stretch's middle."""
    cdef Size n = scanner.basis.length
    cdef const double* axis = &scanner.scratch[0, 0]
    cdef double* table = &scanner.table[0, 0]
    cdef int k
    for k in range(OFFSETS):
        apply(&scanner.operator_set.ops[scanner.cos], table + k * n, axis, axis, (k + 0.5) * spacing, n)
        apply(&scanner.operator_set.ops[scanner.sin], table + (OFFSETS + k) * n, axis, axis, (k + 0.5) * spacing, n)
    scanner.work += OFFSETS * n / TRIAL_ROWS


cdef double highest_in_stretch(Scanner scanner, Placement middle, double max_offset, double* offset) noexcept nogil:
    """Turn the signal by the middle's frequency. Four sums then give the power at an offset above it and below."""
    cdef Size n = scanner.basis.length
    cdef double[STRETCH] real, imaginary
    cdef double power, highest = 0
    cdef int k, side
    combine_axes(scanner, middle, &scanner.scratch[ANGLES, 0])
    project(scanner, scanner.cos, real)
    project(scanner, scanner.sin, imaginary)
    scanner.work += TRIAL_WORK + n / STRETCH_ROWS
    for k in range(OFFSETS):
        for side in range(-1, 2, 2):
            power = (real[k] - side * imaginary[OFFSETS + k]) ** 2 + (imaginary[k] + side * real[OFFSETS + k]) ** 2
            if power > highest and side * k < max_offset:
                highest, offset[0] = power, side * (k + 0.5)
    return highest


cdef inline void project(Scanner scanner, int operator, double* out) noexcept nogil:
    cdef Size n = scanner.basis.length
    cdef double* turned = &scanner.scratch[VALUES, 0]
    cdef const double* angles = &scanner.scratch[ANGLES, 0]
    apply(&scanner.operator_set.ops[operator], turned, angles, angles, 1, n)
    loops.multiply(turned, turned, &scanner.scratch[SIGNAL, 0], 1, n)
    loops.dots(out, turned, &scanner.table[0, 0], n, STRETCH, n)


def place(block, axis, target, weights, others, Random seed):
    """The slope and the shift of z at which a block, beside the rows of `others`, best fits a target. The block is
    weighted here; `others` and the target come weighted."""
    cdef Size rows = len(axis), n = padded(rows)
    cdef const double[:, ::1] table = np.pad(np.vstack([target, weights, others]), ((0, 0), (0, n - rows)))
    cdef const double[::1] values = np.resize(np.asarray(axis, float), n)
    cdef Basis basis = Basis(n)
    cdef Scanner scanner = Scanner(OperatorSet(OPERATORS.values()), basis)
    cdef Block compiled = compile_block(block, scanner.operator_set)
    basis.reset(n)
    loops.scale(basis.residual, &table[0, 0], 1, n)
    basis.left = loops.dot(basis.residual, basis.residual, n)
    for j in range(2, table.shape[0]):
        loops.scale(basis.column, &table[j, 0], 1, n)
        basis.add()
    scanner.weights, scanner.random = &table[1, 0], &seed
    if not scanner.set_axis(0, &values[0], False):
        return 1.0, 0.0
    cdef Placement found = scanner.place(&compiled, TEMPLATE_FREQUENCIES / n, cycles_told_apart(rows))
    return found.slopes[0], found.shift - found.slopes[0] * scanner.means[0]
