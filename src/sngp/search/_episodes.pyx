"""The outer loop of the default search: episodes of steps, each of which offers its models to the front.

An exploring episode looks for the form of a law: it has few rows, a high price on size, and mostly a fresh start.
A refining one improves the front: it has many rows, and a price near the pick's.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .._random cimport Random, below, chance, log_uniform
from .._vectors cimport LANES, Size, padded
from ._algebra cimport expand, widen
from ._fitter cimport EVEN, SEARCH, Fitter, Window
from ._front cimport Front, pack, unpack
from ._grammar cimport POW, SQRT, Grammar
from ._judge cimport Judge
from ._model cimport CALL, PRODUCT, SUM, Model, copy, set_constant, unlink
from ._normal cimport normalise
from ._polish cimport polish
from ._views cimport Style, Viewer
from ._writer cimport read_nodes

cdef enum:
    LONGEST = 200  # the way to a short formula may lead through a long one

# An episode under way. It may outlast a task.
cdef struct Episode:
    bint refining
    Style style
    double price
    double rigour  # see Judge
    double max_size
    Window window  # the rows on which its models are tuned and compared
    int climb_rows
    int weighting
    int patience  # steps without a gain
    int stalled
    int steps_left
    double score  # of the current model
    double loss
    double lead  # the work by which this task's refining episodes are ahead of their share


def model_of(bytes episode):
    """The model at which an unfinished episode stands."""
    return episode[sizeof(Episode):]


@cython.final
cdef class Worker:
    """Scratch for the tasks of one thread. What a task returns depends on its arguments alone."""

    cdef Grammar grammar
    cdef Judge judge
    cdef Fitter fitter
    cdef Viewer viewer
    cdef Front front
    cdef Random* random
    cdef double level  # the constant from which an episode starts
    cdef bint steers  # whether every step must pass the toll
    cdef Episode episode
    cdef Model current, candidate, donor

    def __cinit__(self, Grammar grammar not None, sample, toll, bint steers):
        self.grammar, self.judge = grammar, Judge(grammar, sample)
        self.fitter, self.front = self.judge.fitter, Front(self.judge, toll)
        self.steers = steers
        self.viewer = Viewer(self.fitter, sample)
        self.random, self.level = self.viewer.random, sample.centre or 1e-3 * sample.spread

    def run(self, dict front, bytes episode, Random seed, double quota):
        """Go on with an episode, and start others, until the quota of work is spent or a first exact fit is found.

        Returns the changes to the front, the unfinished episode and the work done.
        """
        self.front.load(front)
        self.random[0] = seed
        self.fitter.work = self.viewer.climber.scorer.work = 0
        self.episode.steps_left, self.episode.lead = 0, 0
        if len(episode) > <Size>sizeof(Episode):
            memcpy(&self.episode, <char*>episode, sizeof(Episode))
            unpack(model_of(episode), &self.current)
        cdef bint was_exact = self.front.lowest_loss <= self.fitter.floor
        with nogil:
            self.advance()
            while self.work() < quota and (was_exact or self.front.lowest_loss > self.fitter.floor):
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
                self.judge.writer.max_size = LONGEST
                self.judge.regroup(model)
                self.judge.reset()
                if loosen:
                    self.fitter.thaw(model, self.judge.everything, False, False)
                loss = self.fitter.tune(model, self.judge.everything, 1e-6, 30, INFINITY)
                self.front.offer(model, loss)
                lowest = min(lowest, loss)
        return self.front.changes(), lowest

    def polish(self, bytes packed, bint prune, bint exponents_only=False):
        """A model of the front, made fit to publish: (merit, loss, cost, model)."""
        cdef double merit, loss = 0
        unpack(packed, &self.candidate)
        with nogil:
            merit = polish(self.judge, &self.candidate, prune, exponents_only, &loss)
        self.front.raise_pending()
        return merit, loss, self.judge.writer.cost(&self.candidate), pack(self.candidate.items, self.candidate.count)

    def written(self, bytes packed):
        """A model's nodes, with π and fractions written out if the rules leave room for that."""
        unpack(packed, &self.candidate)
        self.judge.reset()
        self.judge.writer.spell = True
        spelled = self.judge.writer.cost(&self.candidate) < INFINITY
        self.judge.writer.spell = False
        if not spelled:
            self.judge.writer.cost(&self.candidate)
        return self.judge.writer.nodes()

    cdef double work(self) noexcept nogil:
        return self.fitter.work + self.viewer.climber.scorer.work

    cdef void advance(self) noexcept nogil:
        """Take a step. Data that some model explains to 98% are likely to hold a law, and get mostly exploring."""
        cdef double before = self.work(), share = 0.15 if self.front.lowest_loss < 0.02 else 0.85
        if self.episode.steps_left <= 0 or self.episode.stalled >= self.episode.patience:
            self.draw_habits(self.episode.lead < 0)
            self.begin()
        self.step()
        self.fitter.spend(20)
        self.episode.lead += (self.work() - before) * (self.episode.refining - share)

    cdef void draw_habits(self, bint refining) noexcept nogil:
        cdef Episode* episode = &self.episode
        cdef Style* style = &episode.style
        cdef Random* random = self.random
        cdef double price = self.judge.base_price
        cdef int op
        episode.refining, episode.stalled = refining, 0
        if refining:
            episode.price, episode.rigour, episode.weighting = price * log_uniform(random, 0.6, 3), 0, SEARCH
            episode.max_size, episode.patience, episode.steps_left = self.grammar.max_size, 20, 10_000
            style.free_constants, style.max_term = chance(random, 0.85), log_uniform(random, 5.5, 12)
            style.greed, style.iterations = 0.1, 110
        else:
            episode.price = log_uniform(random, max(0.035, price), max(0.3, 2 * price))
            episode.rigour, episode.weighting = 25 * chance(random, 0.65), EVEN if chance(random, 0.5) else SEARCH
            episode.max_size, episode.patience = log_uniform(random, 20, 90), 8
            episode.steps_left = <int>log_uniform(random, 4, 50)
            style.free_constants, style.max_term = chance(random, 0.5), log_uniform(random, 6.5, 18)
            style.greed, style.iterations = 0.3, <int>(7 * style.max_term * sqrt(self.viewer.climber.visible + 1))
        # The smaller the gain that pays, the more rows it takes to see it.
        episode.window = self.window_of(max(5 / episode.price, 56.0))
        episode.climb_rows = <int>min(max(1.3 / episode.price, 48.0), 768.0)
        style.focus, style.operators = SUM if chance(random, 0.5) else PRODUCT, 0
        for op in range(self.grammar.operator_set.count):  # arithmetic, and a few of the other operators
            if op <= SQRT or (chance(random, (0.5 if refining else 0.35) * sqrt(self.grammar.traits[op].odds))
                              and not (op == POW and episode.rigour)):
                style.operators |= <uint64_t>1 << op

    cdef void begin(self) noexcept nogil:
        cdef Episode* episode = &self.episode
        self.enter()
        set_constant(&self.current, self.level)
        if chance(self.random, 0.7 if episode.refining else 0.2):
            self.front.draw(&self.current, episode.price * log_uniform(self.random, 0.5, 5), self.random)
        if self.current.count == 1:
            set_constant(&self.current, self.level)
        episode.loss = self.fitter.tune(&self.current, episode.window, 1e-3, 3 * (self.current.count > 1), INFINITY)
        episode.score = self.judge.score(&self.current, episode.loss) + self.judge.hazard(&self.current, episode.window)

    cdef void enter(self) noexcept nogil:
        self.judge.window, self.judge.price = self.episode.window, self.episode.price
        self.judge.strictness, self.judge.rigour = 0 if self.episode.refining else 1.7, self.episode.rigour
        self.judge.writer.max_size = LONGEST
        self.fitter.weighting, self.viewer.style = self.episode.weighting, self.episode.style

    cdef Window window_of(self, double rows) noexcept nogil:
        cdef Size total = self.judge.everything.length, length = padded(<Size>min(rows, <double>total))
        return Window(LANES * below(self.random, (total - length) // LANES + 1), length)

    cdef void step(self) noexcept nogil:
        cdef Episode* episode = &self.episode
        cdef Model* model = &self.candidate
        cdef double loss, score, slack = 0.3 * episode.price
        self.enter()
        episode.stalled, episode.steps_left = episode.stalled + 1, episode.steps_left - 1
        if not self.vary(model):
            return
        loss = self.refit(model)
        score = self.judge.score(model, loss)
        if not score < INFINITY or (self.judge.writer.size > episode.max_size and loss > self.fitter.floor):
            return
        if score <= episode.score + slack:
            score += self.judge.hazard(model, episode.window)
        if score <= episode.score + slack and (not self.steers or self.front.toll(model) < INFINITY):
            if score < episode.score - slack:
                episode.stalled = 0
                if loss <= self.fitter.floor:  # all that is left is to make it shorter
                    episode.patience = episode.steps_left = 40
            copy(&self.current, model)
            episode.score, episode.loss = score, loss
        self.front.offer(model, loss)
        # What is exact on the window and still not kept may be undefined on a few other rows.
        if loss <= self.fitter.floor < self.front.lowest_loss and widen(model) and normalise(self.grammar, model):
            self.front.offer(model, loss)

    cdef bint vary(self, Model* model) noexcept nogil:
        """Write a normal neighbour of the current model."""
        cdef Episode* episode = &self.episode
        cdef Window window = self.window_of(episode.climb_rows)
        copy(model, &self.current)
        if self.shake(model) and not normalise(self.grammar, model):
            copy(model, &self.current)
        self.fitter.thaw(model, window, chance(self.random, 0.15 if episode.refining else 0.3), not episode.rigour)
        if not self.front.draw(&self.donor, episode.price * log_uniform(self.random, 0.5, 10), self.random):
            copy(&self.donor, model)
        if not (self.viewer.step(model, &self.donor, window, episode.price) and normalise(self.grammar, model)):
            return False
        episode.style.focus = self.viewer.style.focus
        if not episode.refining and chance(self.random, 0.12):
            self.fitter.thaw(model, window, True, not episode.rigour)
        return True

    cdef bint shake(self, Model* model) noexcept nogil:
        """Now and then, multiply a product out or cut a part off."""
        cdef int i, _
        if chance(self.random, 0.35):
            for _ in range(model.count):
                if expand(model, below(self.random, model.count)):
                    return True
        elif model.count > 3 and chance(self.random, 0.1):
            i = 1 + below(self.random, model.count - 1)
            if model.items[model.items[i].parent].kind != CALL:
                unlink(model, model.items[i].parent, i)
                return True
        return False

    cdef double refit(self, Model* model) noexcept nogil:
        """Tune a model, and take out what does not pay. Returns its loss: infinite if it has no hope."""
        cdef Episode* episode = &self.episode
        cdef double hope = max(episode.loss, self.fitter.floor) * (1 + 15 * episode.price)
        cdef double tolerance = 0.05 * episode.price
        cdef double loss = self.fitter.tune(model, episode.window, tolerance, 5 if episode.refining else 8, hope)
        cdef int doublings
        if not loss < hope:
            return INFINITY
        loss = self.judge.snap(model, loss)
        if self.judge.merit(model, loss, episode.window) + 0.7 * episode.price * model.count < episode.score:
            if self.judge.regroup(model):
                loss = self.judge.snap(model, self.fitter.tune(model, episode.window, tolerance, 3, INFINITY))
        for doublings in range(1, 5 * episode.refining):  # make room for a gain, by pruning at ever higher prices
            if self.judge.score(model, loss) > episode.score or self.judge.writer.size <= episode.max_size:
                break
            self.judge.price = episode.price * (1 << doublings)
            loss = self.judge.snap(model, loss)
            self.judge.price = episode.price
        return loss
