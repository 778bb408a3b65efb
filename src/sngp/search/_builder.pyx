"""Building blocks as terms of a model: which block, along which axes, and how it is grafted."""

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, M_PI, fabs, log, remainder

from .._core cimport outputs_of
from .._kernels cimport loops
from .._random cimport below, chance, uniform
from ._grammar cimport LOG, POWI
from ._model cimport CALL, NONE, ONE, PRODUCT, SUM, adopt, create, wrap
from ._scan cimport AXES, Placement, compile_block, cycles_told_apart
from ._terms cimport SUBTREES
from ._tuning cimport coin, within
from ._writer cimport compose

from .blocks import BLOCKS

cdef double AXIS_COST = 4  # of a slope, with its axis and the operators that join them
cdef double CHANCE_MARGIN = 12, MAX_MARGIN = 0.15  # in all, and for a row: a search tries many periodograms

# A block that has been tried.
cdef struct Trial:
    int block
    int first, second  # the axes, as terminals of the climber's graph. Only a wave may have a second
    bint logarithmic  # the first axis is
    bint crossed  # the product of the two joins in. If they are one and the same, that makes a chirp
    Placement placement


@cython.final
cdef class BlockBuilder:
    def __cinit__(self, TermClimber climber not None):
        self.climber, self.tuning, self.random = climber, climber.tuning, &climber.graph.random
        self.scanner = Scanner(climber.grammar.operator_set, climber.scorer.basis)
        self.scanner.weights, self.scanner.random = climber.scorer.weights, self.random
        for block in list(BLOCKS.values())[:MAX_BLOCKS]:
            self.blocks[self.count] = compile_block(block, self.scanner.operator_set)
            self.costs[self.count] = cost_of(self, &self.blocks[self.count])
            if self.costs[self.count] < INFINITY:
                self.total_odds += block.odds
                self.count += 1

    cdef Choice draw(self) noexcept nogil:
        cdef double draw = uniform(self.random) * self.total_odds
        cdef int block = 0
        while block < self.count - 1 and draw >= self.blocks[block].odds:
            draw -= self.blocks[block].odds
            block += 1
        return Choice(block, chance(self.random, self.blocks[block].logarithmic))

    cdef int build(self, Model* model, double rows, Choice favourite, double loyalty) noexcept nogil:
        cdef Trial best, trial
        cdef double score, lowest = INFINITY, size, frequencies
        cdef bint is_loyal = chance(self.random, loyalty)
        cdef int _, trials = 1 if is_loyal else <int>within(self.random, self.tuning.block_trials)
        for _ in range(trials if self.count else 0):
            draw_trial(self, favourite if is_loyal else self.draw(), &trial)
            if not set_axes(self, &trial):
                continue
            # Each doubling of the size is half as likely, and so gets as much of the work.
            size = self.tuning.periodogram_size[0] * self.tuning.second_axis_size ** (
                (trial.second != NONE) + (trial.crossed and trial.second != trial.first))
            frequencies = min(size / (1 - uniform(self.random)), self.tuning.periodogram_size[1]) / rows
            if self.blocks[trial.block].is_wave and self.climber.visible > 1 and chance(
                    self.random, self.tuning.standing_wave):
                if not place_standing_wave(self, &trial, frequencies, cycles_told_apart(rows)):
                    continue
            else:
                trial.placement = self.scanner.place(&self.blocks[trial.block], frequencies, cycles_told_apart(rows))
            score = log(trial.placement.remainder)
            if self.blocks[trial.block].is_wave:
                score += chance_gain(self.scanner, &trial.placement) / rows + min(CHANCE_MARGIN / rows, MAX_MARGIN)
                if not (score < 0 and (is_loyal or speed(self.scanner, &trial.placement) > self.tuning.slow_wave)):
                    continue
            score += self.climber.scorer.parsimony * (self.costs[trial.block] + AXIS_COST * self.scanner.axes)
            if score < lowest:
                lowest, best = score, trial
        self.climber.scorer.work += self.scanner.work
        self.scanner.work = 0
        if lowest == INFINITY:
            return NONE
        set_axes(self, &best)
        self.values = self.scanner.evaluate(&self.blocks[best.block], best.placement)
        return graft(self, model, &best)


cdef bint place_standing_wave(BlockBuilder builder, Trial* trial, double frequencies, double max_cycles) noexcept nogil:
    """A product of two waves is the sum of two that travel. A periodogram over both axes is large, but the product's
    square shows each frequency along its own axis."""
    cdef double[AXES] slopes = [0, 0, 0], powers = [0, 0, 0]
    cdef double slope, power
    cdef int column
    trial.first = trial.second = NONE
    trial.logarithmic = trial.crossed = False
    for column in range(builder.climber.visible):
        if builder.scanner.set_axis(0, outputs_of(builder.climber.graph, column), False):
            slope = builder.scanner.envelope(frequencies, max_cycles, &power)
            if power > powers[0]:
                trial.second, slopes[1], powers[1] = trial.first, slopes[0], powers[0]
                trial.first, slopes[0], powers[0] = column, slope, power
            elif power > powers[1]:
                trial.second, slopes[1], powers[1] = column, slope, power
    if trial.second == NONE or not set_axes(builder, trial):
        return False
    if coin(builder.random):
        slopes[1] = -slopes[1]
    trial.placement.slopes, trial.placement.remainder = slopes, INFINITY
    trial.placement = builder.scanner.align(&builder.blocks[trial.block], trial.placement)
    return True


cdef double cost_of(BlockBuilder builder, const Block* block) noexcept:
    """Infinite if it has a function that is not chosen. Arithmetic and powers can be written in other ways."""
    cdef double cost = 0
    cdef int i, operator
    for i in range(block.count):
        operator = block.stages[i].operator
        if not builder.climber.grammar.traits[operator].chosen and not (
                builder.climber.grammar.traits[operator].arithmetic or operator == POWI):
            return INFINITY
        cost += builder.climber.grammar.traits[operator].cost
    return cost


cdef double speed(Scanner scanner, const Placement* wave) noexcept nogil:
    cdef double total = 0
    cdef int axis
    for axis in range(scanner.axes):
        total += fabs(wave.slopes[axis]) * scanner.spreads[axis]
    return total


cdef double chance_gain(Scanner scanner, const Placement* wave) noexcept nogil:
    """The deviance that the best of all slower waves would gain on noise."""
    cdef double gain = 0
    cdef int axis
    for axis in range(scanner.axes):
        gain += 2 * log(1 + 2 * fabs(wave.slopes[axis]) * scanner.spreads[axis])
    return gain


cdef void draw_trial(BlockBuilder builder, Choice choice, Trial* trial) noexcept nogil:
    trial.block = choice.block
    trial.first, trial.second, trial.crossed = draw_axis(builder), NONE, False
    trial.logarithmic = choice.logarithmic and not loops.outside(
        outputs_of(builder.climber.graph, trial.first), 0, DBL_MAX, builder.scanner.basis.length)
    if builder.blocks[trial.block].is_wave and not trial.logarithmic and chance(
            builder.random, builder.tuning.second_axis):
        trial.second = draw_axis(builder)
        trial.crossed = trial.second == trial.first or coin(builder.random)


cdef inline int draw_axis(BlockBuilder builder) noexcept nogil:
    if chance(builder.random, builder.tuning.subtree_axis):
        return builder.climber.visible + below(builder.random, SUBTREES)
    return below(builder.random, builder.climber.visible)


cdef bint set_axes(BlockBuilder builder, const Trial* trial) noexcept nogil:
    if not builder.scanner.set_axis(0, outputs_of(builder.climber.graph, trial.first), trial.logarithmic):
        return False
    if trial.second != NONE and not builder.scanner.set_axis(1, outputs_of(builder.climber.graph, trial.second), False):
        return False
    if trial.crossed:
        builder.scanner.cross_axes(alone=trial.first == trial.second)
    return True


cdef int graft(BlockBuilder builder, Model* model, const Trial* trial) noexcept nogil:
    cdef const Block* block = &builder.blocks[trial.block]
    cdef int i, operand, outer, inner = graft_argument(builder, model, trial)
    for i in range(block.count):
        outer, operand = create(model, CALL, 0, 1, False), NONE
        if builder.climber.grammar.traits[block.stages[i].operator].arity == 2:
            operand = create(model, ONE, 0, block.stages[i].k, False)
        else:
            model.items[inner].k = block.stages[i].k
        compose(model, outer, block.stages[i].operator, inner, operand)
        inner = outer
    return inner


cdef int graft_argument(BlockBuilder builder, Model* model, const Trial* trial) noexcept nogil:
    """z as a sum, multiplied out so that the axes are no longer centred."""
    cdef const Block* block = &builder.blocks[trial.block]
    cdef const double* means = builder.scanner.means
    cdef const double* slopes = &trial.placement.slopes[0]
    cdef double shift = trial.placement.shift - slopes[0] * means[0], first = slopes[0], second = slopes[1]
    cdef int z = create(model, SUM, 0, 1, False), term
    if trial.crossed:
        term = adopt(model, z, create(model, PRODUCT, 0, slopes[2], True))
        adopt(model, term, builder.climber.graft(model, trial.first))
        adopt(model, term, builder.climber.graft(model, trial.second))
        first -= slopes[2] * means[1]
        second -= slopes[2] * means[0]
        shift += slopes[2] * (means[0] * means[1] - means[2])
    if trial.second != NONE:
        term = adopt(model, z, builder.climber.graft(model, trial.second))
        model.items[term].k, model.items[term].free = second, True
        shift -= slopes[1] * means[1]
    term = adopt(model, z, builder.climber.graft(model, trial.first))
    if trial.logarithmic:
        wrap(model, term, CALL, LOG)
    model.items[term].k, model.items[term].free = first, block.has_width
    adopt(model, z, create(model, ONE, 0, remainder(shift, 2 * M_PI) if block.is_wave else shift, True))
    return z
