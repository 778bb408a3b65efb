"""The outer loop of the default search: episodes of steps, each of which offers its models to the front.

An exploring episode looks for the form of a law: it has few rows, a high parsimony, and mostly a fresh start.
A refining one improves the front: it has many rows, and a parsimony near the pick's.
A building one puts a curve together from blocks (blocks.py), which it places by the data.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .._random cimport Random, below, chance, log_uniform, uniform
from .._vectors cimport LANES, Size, padded
from ._algebra cimport expand, extend_domain
from ._catalogue cimport MAX_CATALOGUE_ROWS
from ._fitter cimport EVEN, MAX_BLOCK, SEARCH, Batch, Fitter
from ._front cimport Front, pack, unpack
from ._grammar cimport POW, Grammar
from ._model cimport CALL, PRODUCT, SUM, Model, copy, set_constant, unlink
from ._normal cimport normalise
from ._polish cimport polish
from ._scorer cimport ModelScorer
from ._step cimport LinearisedStep, StepOptions
from ._tuning cimport BUILDING, EXPLORING, REFINING, Tuning, coin, within
from ._writer cimport read_nodes

cdef int LONGEST = 200  # printed nodes: the way to a short formula may lead through a long one
cdef int MAX_REFINING_STEPS = 10_000  # in effect, patience alone ends such an episode
cdef int MIN_ITEMS_TO_CUT = 4
cdef int MAX_DOUBLINGS = 4  # of the parsimony, to prune a model down to the size limit
cdef int RETUNE_STEPS = 3, ADOPT_STEPS = 30  # of Levenberg-Marquardt: for a model that was tuned before, and any other
cdef double START_TOLERANCE = 1e-3, ADOPT_TOLERANCE = 1e-6
cdef double NEAR_ZERO = 1e-3  # of y's deviation. It stands in for a best constant of 0, which no factor could change
cdef double STEP_WORK = 20  # of a step, beyond what it evaluates

# An episode under way. It may outlast a task.
cdef struct Episode:
    int kind  # EXPLORING, REFINING or BUILDING
    StepOptions options
    double parsimony
    double free_exponent_penalty  # see ModelScorer
    double max_size
    Batch batch  # the rows on which its models are tuned and compared
    int climb_rows
    int weighting
    int patience  # the steps without a gain that end it
    int stalled  # such steps so far
    int steps_left
    double score, loss  # of the current model
    double lead  # the work by which this task's refining episodes are ahead of their share
    double building_lead  # likewise


def model_of(bytes episode):
    """The model at which an unfinished episode stands."""
    return episode[sizeof(Episode):]


@cython.final
cdef class Worker:
    """Scratch for the tasks of one thread. What a task returns depends on its arguments alone."""

    cdef Grammar grammar
    cdef const Tuning* tuning
    cdef ModelScorer scorer
    cdef Fitter fitter
    cdef LinearisedStep step
    cdef Front front
    cdef Random* random
    cdef double level  # the constant from which an episode starts
    cdef bint steers  # whether every step must satisfy the constraints
    cdef bint is_stalled  # whether the front has long gained nothing
    cdef Episode episode
    cdef Model current, candidate, donor

    def __cinit__(self, Grammar grammar not None, sample, constraint_cost, bint steers):
        self.grammar, self.tuning, self.steers = grammar, &grammar.tuning, steers
        self.scorer = ModelScorer(grammar, sample)
        self.fitter = self.scorer.fitter
        self.front = Front(self.scorer, constraint_cost)
        self.step = LinearisedStep(self.fitter, sample)
        self.random = self.step.random
        self.level = sample.centre or NEAR_ZERO * sample.spread

    def run(self, dict front, bytes episode, Random seed, double quota, bint is_stalled):
        """Go on with an episode, and start others, until the quota of work is spent or a first exact fit is found.

        Returns the changes to the front, the unfinished episode and the work done.
        """
        self.front.load(front)
        self.random[0], self.is_stalled = seed, is_stalled
        self.fitter.work = self.step.climber.scorer.work = 0
        self.episode.lead = self.episode.steps_left = 0
        if len(episode) > <Size>sizeof(Episode):
            memcpy(&self.episode, <char*>episode, sizeof(Episode))
            unpack(model_of(episode), &self.current)
        else:
            self.episode.building_lead = self.tuning.building_delay * uniform(self.random)
        cdef bint was_exact = self.is_exact()
        with nogil:
            self.advance()
            while self.work() < quota and (was_exact or not self.is_exact()):
                self.advance()
        episode = (<char*>&self.episode)[:sizeof(Episode)] + pack(self.current.items, self.current.count)
        return self.front.changes(), episode, self.work()

    def adopt(self, dict front, formulas, bint loosen=False):
        """Tune formulas, given as nodes, on the sample, and return the front's changes and the lowest loss.

        With `loosen`, their coefficients are tuned even if they are simple numbers.
        """
        cdef Model* model = &self.candidate
        cdef double loss, lowest = INFINITY
        self.front.load(front)
        for nodes in formulas:
            if read_nodes(self.grammar, model, tuple(nodes)):
                self.scorer.writer.max_size = LONGEST
                self.scorer.regroup(model)
                self.scorer.reset()
                if loosen:
                    self.fitter.free_constants(model, self.scorer.all_rows, inner=False, powers=False)
                loss = self.fitter.tune(model, self.scorer.all_rows, ADOPT_TOLERANCE, ADOPT_STEPS, INFINITY)
                self.front.offer(model, loss)
                lowest = min(lowest, loss)
        return self.front.changes(), lowest

    def polish(self, bytes packed, bint prune):
        """A model made fit to publish, and its singularity penalty."""
        cdef Model* model = &self.candidate
        cdef double penalty
        unpack(packed, model)
        with nogil:
            penalty = polish(self.scorer, model, prune)
        self.front.raise_pending()
        return pack(model.items, model.count), penalty

    def loss(self, bytes packed):
        """A model's mean loss on the sample, with its constants as they are."""
        unpack(packed, &self.candidate)
        self.scorer.reset()
        return self.fitter.mean_loss(&self.candidate, self.scorer.all_rows)

    def normal_form(self, nodes):
        """A formula as a normal model, with no constant tuned. None if it is too large or not finite."""
        if read_nodes(self.grammar, &self.candidate, tuple(nodes)):
            return pack(self.candidate.items, self.candidate.count)

    def written(self, bytes packed):
        """A model's nodes, with π and fractions written out if the rules leave room for that."""
        unpack(packed, &self.candidate)
        self.scorer.reset()
        self.scorer.writer.spell = True
        spelled = self.scorer.writer.cost(&self.candidate) < INFINITY
        self.scorer.writer.spell = False
        if not spelled:
            self.scorer.writer.cost(&self.candidate)
        return self.scorer.writer.nodes()

    cdef double work(self) noexcept nogil:
        return self.fitter.work + self.step.climber.scorer.work

    cdef bint is_exact(self) noexcept nogil:
        return self.front.lowest_loss <= self.fitter.floor

    cdef void advance(self) noexcept nogil:
        """Take a step, in a new episode if the last has ended. Its kind is one that is behind its share."""
        cdef bint lawlike = self.front.lowest_loss < self.tuning.lawlike_loss
        cdef double before = self.work(), share = self.tuning.lawlike_refining if lawlike else self.tuning.refining
        if self.is_stalled:
            share = min(share, self.tuning.stalled_refining)
        if self.episode.steps_left <= 0 or self.episode.stalled >= self.episode.patience:
            self.draw_episode(
                BUILDING if self.episode.building_lead < 0 else REFINING if self.episode.lead < 0 else EXPLORING)
            self.choose_start()
        self.try_step()
        self.fitter.spend(STEP_WORK)
        cdef double done = self.work() - before
        self.episode.building_lead -= done * self.tuning.building / self.step.climber.visible
        if self.episode.kind == BUILDING:
            self.episode.building_lead += done
        else:
            self.episode.lead += done * (1 - share if self.episode.kind == REFINING else -share)

    cdef void draw_episode(self, int kind) noexcept nogil:
        cdef Episode* episode = &self.episode
        cdef StepOptions* options = &episode.options
        cdef const Tuning* tuning = self.tuning
        cdef Random* random = self.random
        cdef double parsimony = self.scorer.pick_parsimony
        cdef double only_blocks = tuning.only_blocks / sqrt(self.step.climber.visible)
        episode.kind = kind
        episode.patience, episode.stalled = <int>tuning.patience[kind], 0
        episode.free_exponent_penalty = 0
        if kind != EXPLORING:
            episode.parsimony = parsimony * (within(random, tuning.refining_parsimony) if kind == REFINING
                                             else within(random, tuning.building_parsimony))
            episode.weighting = SEARCH
            episode.max_size = self.grammar.max_size
            episode.steps_left = MAX_REFINING_STEPS
        else:  # never below the pick's parsimony, which is high where rows are few
            episode.parsimony = log_uniform(random, max(tuning.exploring_parsimony[0], parsimony),
                                            max(tuning.exploring_parsimony[1], 2 * parsimony))
            if chance(random, tuning.penalise_exponents):
                episode.free_exponent_penalty = tuning.free_exponent_penalty
            episode.weighting = EVEN if coin(random) else SEARCH
            episode.max_size = within(random, tuning.exploring_size)
            episode.steps_left = <int>within(random, tuning.exploring_steps)
        options.real_constants = chance(random, tuning.real_constants[kind])
        options.further_term = tuning.further_term[kind]
        if kind != EXPLORING:
            options.max_term_cost = within(random, tuning.refining_term_cost)
            options.iterations = tuning.refining_iterations
        else:
            options.max_term_cost = within(random, tuning.exploring_term_cost)
            options.iterations = <int>(
                tuning.exploring_iterations * options.max_term_cost * sqrt(self.step.climber.visible + 1))
        episode.batch = self.draw_batch(max(tuning.batch_rows / episode.parsimony, tuning.min_batch_rows))
        episode.climb_rows = <int>min(max(tuning.climb_rows / episode.parsimony, tuning.climb_row_limits[0]),
                                      tuning.climb_row_limits[1], <double>MAX_BLOCK)
        options.blocks = options.screens = 0
        if chance(random, tuning.screening[kind] * (tuning.exact_screening if self.is_exact() else 1)):
            options.screens = tuning.screen_steps
            episode.climb_rows = max(episode.climb_rows, <int>within(random, tuning.screen_rows))
            episode.climb_rows = min(episode.climb_rows, MAX_CATALOGUE_ROWS)
        if kind == BUILDING:
            options.blocks = 1 if chance(random, only_blocks) else tuning.block_steps
            options.loyalty = within(random, tuning.loyalty)
            options.favourite = self.step.builder.draw()
            episode.batch = self.draw_batch(within(random, tuning.building_rows))
            episode.climb_rows = episode.batch.length
        options.focus = SUM if coin(random) else PRODUCT
        options.operators = self.draw_operators()

    cdef uint64_t draw_operators(self) noexcept nogil:
        """Arithmetic, and a few of the others."""
        cdef double odds = self.tuning.extra_operator[self.episode.kind]
        cdef uint64_t operators = 0
        cdef int op
        for op in range(self.grammar.operator_set.count):
            if self.grammar.traits[op].arithmetic or chance(self.random, odds * sqrt(self.grammar.traits[op].odds)):
                if not (op == POW and self.episode.free_exponent_penalty):
                    operators |= <uint64_t>1 << op
        return operators

    cdef Batch draw_batch(self, double rows) noexcept nogil:
        cdef Size total = self.scorer.all_rows.length, length = padded(max(<Size>min(rows, <double>total), 1))
        return Batch(LANES * below(self.random, (total - length) // LANES + 1), length)

    cdef void choose_start(self) noexcept nogil:
        cdef Episode* episode = &self.episode
        cdef Model* model = &self.current
        self.apply_episode()
        set_constant(model, self.level)
        cdef double odds = self.tuning.start_from_front[episode.kind]
        if self.is_exact():
            odds = max(odds, self.tuning.exact_from_front)
        if episode.options.blocks < 1 and chance(self.random, odds):
            self.front.draw(model, episode.parsimony * within(self.random, self.tuning.start_parsimony), self.random)
        if model.count == 1:  # the front's smallest model may be a variable, or zero
            set_constant(model, self.level)
        cdef int steps = RETUNE_STEPS if model.count > 1 else 0
        episode.loss = self.fitter.tune(model, episode.batch, START_TOLERANCE, steps, INFINITY)
        episode.score = self.scorer.score(model, episode.loss) + self.scorer.singularity_penalty(model, episode.batch)

    cdef void apply_episode(self) noexcept nogil:
        """Give the scorer, the fitter and the step the episode's settings, which an offer to the front may undo."""
        self.scorer.batch, self.scorer.parsimony = self.episode.batch, self.episode.parsimony
        self.scorer.free_constant_penalty = self.tuning.free_constant_penalty if self.episode.kind == EXPLORING else 0
        self.scorer.free_exponent_penalty = self.episode.free_exponent_penalty
        self.scorer.writer.max_size = LONGEST
        self.fitter.weighting = self.episode.weighting
        self.step.options = self.episode.options
        self.step.options.is_stuck = self.episode.stalled > 0

    cdef void try_step(self) noexcept nogil:
        """Make a neighbour of the current model, move to it if it is about as good, and offer it to the front."""
        cdef Episode* episode = &self.episode
        cdef Model* model = &self.candidate
        cdef double loss, score, slack = self.tuning.slack * episode.parsimony
        self.apply_episode()
        episode.stalled += 1
        episode.steps_left -= 1
        if not self.vary(model):
            return
        loss = self.refit(model)
        score = self.scorer.score(model, loss)
        if not score < INFINITY or (self.scorer.writer.size > episode.max_size and loss > self.fitter.floor):
            return
        if score <= episode.score + slack:
            score += self.scorer.singularity_penalty(model, episode.batch)
        if score <= episode.score + slack and (not self.steers or self.front.constraint_cost(model) < INFINITY):
            if score < episode.score - slack:
                episode.stalled = 0
                if loss <= self.fitter.floor:  # all that is left is to make it shorter
                    episode.patience = episode.steps_left = self.tuning.exact_patience
            copy(&self.current, model)
            episode.score, episode.loss = score, loss
            # For the front alone: the shortest form of a block is hard to tune.
            if episode.kind == BUILDING and self.scorer.regroup(model):
                loss = self.fitter.mean_loss(model, episode.batch)
        self.front.offer(model, loss)
        # What is exact on the batch and still not kept may be undefined on a few other rows.
        if loss <= self.fitter.floor < self.front.lowest_loss:
            if extend_domain(model) and normalise(self.grammar, model):
                self.front.offer(model, loss)

    cdef bint vary(self, Model* model) noexcept nogil:
        """Write a normal neighbour of the current model."""
        cdef Episode* episode = &self.episode
        cdef Batch batch = self.draw_batch(episode.climb_rows)
        cdef bint powers = not episode.free_exponent_penalty
        copy(model, &self.current)
        if self.perturb(model) and not normalise(self.grammar, model):
            copy(model, &self.current)
        cdef bint inner = chance(self.random, self.tuning.free_inner_before[episode.kind])
        self.fitter.free_constants(model, batch, inner, powers)
        cdef double donor_parsimony = episode.parsimony * within(self.random, self.tuning.donor_parsimony)
        if not self.front.draw(&self.donor, donor_parsimony, self.random):
            copy(&self.donor, model)
        if not (self.step.take(model, &self.donor, batch, episode.parsimony) and normalise(self.grammar, model)):
            return False
        episode.options.focus = self.step.options.focus
        if episode.kind == EXPLORING and chance(self.random, self.tuning.free_inner_after):
            self.fitter.free_constants(model, batch, True, powers)
        return True

    cdef bint perturb(self, Model* model) noexcept nogil:
        """Now and then, multiply a product out or cut a part off."""
        cdef int i, _
        if chance(self.random, self.tuning.expand[self.episode.kind]):
            for _ in range(model.count):
                if expand(model, below(self.random, model.count)):
                    return True
        elif model.count >= MIN_ITEMS_TO_CUT and chance(self.random, self.tuning.cut):
            i = 1 + below(self.random, model.count - 1)
            if model.items[model.items[i].parent].kind != CALL:
                unlink(model, model.items[i].parent, i)
                return True
        return False

    cdef double refit(self, Model* model) noexcept nogil:
        """Tune a model, and take out what does not pay. Returns its loss: infinite if it is given up."""
        cdef Episode* episode = &self.episode
        cdef const Tuning* tuning = self.tuning
        cdef double abort_above = max(episode.loss, self.fitter.floor) * (1 + tuning.abort_margin * episode.parsimony)
        cdef double tolerance = tuning.tune_tolerance * episode.parsimony, loss
        loss = self.fitter.tune(model, episode.batch, tolerance, <int>tuning.tune_steps[episode.kind], abort_above)
        if not loss < abort_above:
            return INFINITY
        loss = self.scorer.snap(model, loss)
        cdef double deviance = self.scorer.penalised_deviance(model, loss, episode.batch)
        if deviance + tuning.regroup_margin * episode.parsimony * model.count < episode.score:
            if episode.kind != BUILDING and self.scorer.regroup(model):
                loss = self.fitter.tune(model, episode.batch, tolerance, RETUNE_STEPS, INFINITY)
                loss = self.scorer.snap(model, loss)
        if episode.kind != EXPLORING:
            loss = self.prune_to_size(model, loss)
        return loss

    cdef double prune_to_size(self, Model* model, double loss) noexcept nogil:
        """Make room for a gain that is over the size limit, by pruning at ever higher parsimony."""
        cdef int doublings
        for doublings in range(1, MAX_DOUBLINGS + 1):
            if self.scorer.score(model, loss) > self.episode.score or self.scorer.writer.size <= self.episode.max_size:
                break
            self.scorer.parsimony = self.episode.parsimony * (1 << doublings)
            loss = self.scorer.snap(model, loss)
            self.scorer.parsimony = self.episode.parsimony
        return loss
