"""The outer loop of the default search: episodes of steps, each of which offers its models to a front."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, ceil, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .._random cimport Random, below, chance, log_uniform, uniform
from .._vectors cimport LANES, Size, padded
from ._algebra cimport expand
from ._fitter cimport MAX_BLOCK, Fitter, Window
from ._grammar cimport POW, SQRT, Grammar
from ._judge cimport Judge
from ._model cimport (
    CALL, MAX_ITEMS, ONE, PRODUCT, SUM, Item, Model, copy, count_free, count_items, set_constant, unlink,
)
from ._normal cimport normalise
from ._tuning cimport T
from ._views cimport Style, Viewer
from ._writer cimport read_nodes

cdef enum:
    SLOTS = 256

cdef enum:  # the rows of the sample's weights
    SEARCH, EVEN, RELATIVE, OWN

# The best model of a whole-numbered cost.
cdef struct Entry:
    double merit  # hazard included
    double loss
    double cost
    bint fresh  # found in this task
    int count
    Item items[MAX_ITEMS]

# An episode under way. It may outlast a task.
cdef struct Episode:
    double price
    double score
    double loss
    Style style
    double rigour
    double max_cost
    int steps_left
    Window window
    int climb_rows
    int weighting
    int patience
    int stalled
    bint refining
    double debt  # the work by which refining episodes are ahead of their share


@cython.final
cdef class Worker:
    """Scratch for the tasks of one thread. What a task returns depends on its arguments alone."""

    cdef Grammar grammar
    cdef Judge judge
    cdef Fitter fitter
    cdef Viewer viewer
    cdef Random* random
    cdef const double[:, ::1] weights
    cdef Window everything
    cdef bint may_be_relative
    cdef double centre, base_price
    cdef unsigned char[::1] memory
    cdef Entry* front
    cdef Episode episode
    cdef Model current, candidate, spare
    cdef object admits, error

    def __cinit__(self, Grammar grammar not None, sample, admits):
        self.admits = admits
        self.grammar, self.judge = grammar, Judge(grammar, sample)
        self.fitter, self.everything = self.judge.fitter, self.judge.window
        self.viewer = Viewer(self.fitter, sample)
        self.random, self.weights = self.viewer.random, sample.weights
        self.centre, self.base_price = sample.centre, sample.price
        self.may_be_relative = sample.may_be_relative
        self.memory = np.zeros(SLOTS * sizeof(Entry), np.uint8)
        self.front = <Entry*>&self.memory[0]

    def run(self, dict front, bytes episode, Random seed, double quota):
        """Go on with an episode, and start others, until the quota of work is spent or a first exact fit is found.

        The front maps slots to (merit, loss, cost, model). Returns its changes, the episode and the work done.
        """
        self.load(front)
        self.random[0] = seed
        self.episode.patience, self.episode.debt = 0, 0
        if episode:
            memcpy(&self.episode, <char*>episode, sizeof(Episode))
            unpack(episode[sizeof(Episode):], &self.current)
        cdef bint was_exact = self.lowest_loss() <= self.fitter.floor
        with nogil:
            while self.work() < quota and (was_exact or self.lowest_loss() > self.fitter.floor):
                self.advance()
        self.raise_pending()
        episode = (<char*>&self.episode)[:sizeof(Episode)] + pack(self.current.items, self.current.count)
        return self.changes(), episode, self.work()

    def adopt(self, dict front, formulas):
        """Tune formulas, given as nodes, on the sample, and return the changes that they make to the front."""
        self.load(front)
        self.leave()
        for nodes in formulas:
            if read_nodes(self.grammar, &self.candidate, tuple(nodes)):
                self.offer(&self.candidate, self.fitter.tune(&self.candidate, self.everything, 1e-6, 30, INFINITY))
        self.raise_pending()
        return self.changes()

    cdef raise_pending(self):
        self.grammar.operator_set.raise_pending()
        self.fitter.loss.raise_pending()
        error, self.error = self.error, None
        if error is not None:
            raise error

    cdef bint admitted(self, const Model* model) noexcept nogil:
        if self.admits is None:
            return True
        self.fitter.work += 300
        self.judge.writer.cost(model)
        with gil:
            try:
                return self.error is None and self.admits(self.judge.writer.nodes())
            except BaseException as error:
                self.error = error
                return False

    cdef load(self, dict front):
        cdef int slot
        cdef Entry* entry
        self.fitter.work = self.viewer.climber.scorer.work = 0
        for slot in range(SLOTS):
            self.front[slot].merit, self.front[slot].loss, self.front[slot].fresh = INFINITY, INFINITY, False
        for slot, (merit, loss, cost, model) in front.items():
            entry = &self.front[slot]
            entry.merit, entry.loss, entry.cost, entry.count = merit, loss, cost, len(model) // sizeof(Item)
            memcpy(entry.items, <char*>model, len(model))

    cdef dict changes(self):
        cdef Entry* front = self.front
        cdef int i
        return {i: (front[i].merit, front[i].loss, front[i].cost, pack(front[i].items, front[i].count))
                for i in range(SLOTS) if front[i].fresh}

    cdef double work(self) noexcept nogil:
        return self.fitter.work + self.viewer.climber.scorer.work

    cdef double lowest_loss(self) noexcept nogil:
        cdef double lowest = INFINITY
        cdef int slot
        for slot in range(SLOTS):
            lowest = min(lowest, self.front[slot].loss)
        return lowest

    cdef void advance(self) noexcept nogil:
        cdef double before = self.work(), share = T[32] if self.lowest_loss() < T[33] else T[34]
        if self.episode.stalled >= self.episode.patience or self.episode.steps_left <= 0:
            self.begin(self.episode.debt < 0)
        self.step()
        self.fitter.work += 20
        self.episode.debt += (self.work() - before) * (1 - share if self.episode.refining else -share)

    cdef void begin(self, bint refining) noexcept nogil:
        """Explore with a high price on size and few rows, or refine with a price near the pick's and many rows."""
        cdef Episode* episode = &self.episode
        cdef Random* random = self.random
        cdef int op
        episode.refining, episode.stalled = refining, 0
        episode.price = log_uniform(random, max(T[35], self.base_price), max(T[36], 2 * self.base_price))
        if refining:
            episode.price = self.base_price * log_uniform(random, T[37], T[38])
        episode.patience = <int>(T[39] if refining else T[40])
        episode.window = self.window_of(max(T[41] / episode.price, T[42]))
        episode.climb_rows = <int>min(max(T[43] / episode.price, T[44]), T[45])
        episode.weighting = not refining and chance(random, T[46])
        episode.style.free_constants = chance(random, T[47] if refining else T[48])
        episode.style.focus = SUM if chance(random, 0.5) else PRODUCT
        episode.rigour = T[78] * (not refining and chance(random, T[79]))
        episode.style.operators = 0
        for op in range(self.grammar.operator_set.count):
            if op <= SQRT or not (op == POW and episode.rigour) and chance(random, (T[102] if refining else T[80]) * sqrt(self.grammar.traits[op].odds)):
                episode.style.operators |= <uint64_t>1 << op
        episode.style.max_term = log_uniform(random, T[96], T[97]) if refining else log_uniform(random, T[49], T[50])
        episode.style.greed = T[98] if refining else T[12]
        episode.style.iterations = <int>(T[68] if refining else T[59] * (episode.style.max_term / 10) ** T[82] * ((self.viewer.climber.visible + 1) / 4.0) ** T[83])
        episode.max_cost = self.grammar.max_size if refining else log_uniform(random, T[64], T[65])
        episode.steps_left = 10000 if refining else <int>log_uniform(random, T[66], T[67])
        self.enter()
        set_constant(&self.current, self.centre or 1e-3 * self.judge.spread)
        if chance(random, T[51] if refining else T[52]):
            self.draw_from_front(&self.current, episode.price * log_uniform(random, T[53], T[54]))
        episode.loss = self.fitter.tune(&self.current, episode.window, 1e-3, 3 * (self.current.count > 1), INFINITY)
        episode.score = self.judge.score(&self.current, episode.loss) + self.judge.hazard(&self.current, episode.window)

    cdef void enter(self) noexcept nogil:
        self.judge.window, self.judge.price = self.episode.window, self.episode.price
        self.judge.rigour, self.viewer.style = self.episode.rigour, self.episode.style
        self.judge.strictness = T[90] if self.episode.refining else T[89]
        self.judge.writer.max_size = 200
        self.fitter.weights = &self.weights[self.episode.weighting, 0]

    cdef void leave(self) noexcept nogil:
        self.judge.window, self.judge.price, self.judge.rigour = self.everything, self.base_price, 0
        self.judge.strictness = 0
        self.judge.writer.max_size, self.fitter.weights = self.grammar.max_size, &self.weights[SEARCH, 0]

    cdef Window window_of(self, double rows) noexcept nogil:
        cdef Size length = padded(<Size>min(rows, <double>self.everything.length))
        return Window(LANES * below(self.random, (self.everything.length - length) // LANES + 1), length)

    cdef void draw_from_front(self, Model* model, double price) noexcept nogil:
        """An entry that is about the best at this price, or else the constant."""
        cdef double score, lowest = INFINITY
        cdef int slot, best = 0
        for slot in range(SLOTS):
            if self.front[slot].merit < INFINITY:
                score = self.front[slot].merit + price * (self.front[slot].cost + T[55] * uniform(self.random))
                if score < lowest:
                    lowest, best = score, slot
        set_constant(model, self.centre or 1e-3 * self.judge.spread)
        if best:
            model.count = self.front[best].count
            memcpy(model.items, self.front[best].items, model.count * sizeof(Item))

    cdef void step(self) noexcept nogil:
        cdef Episode* episode = &self.episode
        cdef Model* model = &self.candidate
        cdef Window window = self.window_of(episode.climb_rows)
        cdef double loss, score, price, hope = max(episode.loss, self.fitter.floor) * (1 + T[99] * episode.price)
        cdef int _
        self.enter()
        episode.stalled += 1
        episode.steps_left -= 1
        copy(model, &self.current)
        self.shake(model)
        self.fitter.thaw(model, window, chance(self.random, T[101] if episode.refining else T[56]), not episode.rigour)
        self.draw_from_front(&self.spare, log_uniform(self.random, 0.5, 10) * episode.price)
        if not (self.viewer.step(model, &self.spare, window, episode.price) and normalise(self.grammar, model)):
            return
        episode.style.focus = self.viewer.style.focus
        if chance(self.random, T[81] * (not episode.refining)):
            self.fitter.thaw(model, window, True, not episode.rigour)
        loss = self.fitter.tune(model, episode.window, 0.05 * episode.price, <int>(T[100] if episode.refining else T[60]), hope)
        if not loss < hope:
            return
        loss = self.judge.snap(model, loss)
        if self.judge.merit(model, loss, episode.window) + episode.price * model.count * 0.7 < episode.score:
            if self.judge.regroup(model):
                loss = self.judge.snap(model, self.fitter.tune(model, episode.window, 0.05 * episode.price, 3, INFINITY))
        score = self.judge.score(model, loss)
        for _ in range(4 * episode.refining):  # make room for a gain, by pruning at ever higher prices
            if self.judge.writer.size <= episode.max_cost or score > episode.score:
                break
            self.judge.price *= 2
            loss = self.judge.snap(model, loss)
            price, self.judge.price = self.judge.price, episode.price
            score, self.judge.price = self.judge.score(model, loss), price
        if self.judge.writer.size > episode.max_cost and loss > self.fitter.floor:
            return
        if score <= episode.score + T[62] * episode.price:
            score += self.judge.hazard(model, episode.window)
        if score <= episode.score + T[62] * episode.price and self.admitted(model):
            if score < episode.score - 0.3 * episode.price:
                episode.stalled = 0
                if loss <= self.fitter.floor:  # all that is left is to make it shorter
                    episode.patience = episode.steps_left = 40
            copy(&self.current, model)
            episode.score, episode.loss = score, loss
        if score < INFINITY:
            self.offer(model, loss)

    cdef void shake(self, Model* model) noexcept nogil:
        """Now and then, multiply a product out or cut a part off before the step."""
        cdef int i, _
        cdef bint changed = False
        if chance(self.random, T[63]):
            for _ in range(model.count):
                changed = changed or expand(model, below(self.random, model.count))
        elif model.count > 3 and chance(self.random, T[9]):
            i = 1 + below(self.random, model.count - 1)
            changed = model.items[model.items[i].parent].kind != CALL
            if changed:
                unlink(model, model.items[i].parent, i)
        if changed and not normalise(self.grammar, model):
            copy(model, &self.current)

    cdef void offer(self, const Model* model, double loss) noexcept nogil:
        """`loss` is that on the judge's window, with the weights in use."""
        cdef double cost = self.judge.writer.cost(model), bar = INFINITY, merit
        if not cost < SLOTS - 1 or self.judge.writer.size > self.grammar.max_size:
            return
        if count_free(model) > max(self.fitter.rows - 2, <Size>1):
            return
        cdef int i, slot = <int>ceil(cost)
        for i in range(slot + 1):
            bar = min(bar, self.front[i].merit + (1e-9 * (self.front[i].cost - cost) if i == slot else 0))
        cdef Window glance = self.judge.window
        if self.fitter.weights != &self.weights[SEARCH, 0]:
            self.fitter.weights = &self.weights[SEARCH, 0]
            loss = self.fitter.mean_loss(model, glance)
        if glance.length < self.everything.length:
            if not self.judge.merit(model, loss, self.everything) < bar + 2 / sqrt(glance.length):
                return
            loss = self.fitter.mean_loss(model, self.everything)
        merit = self.judge.merit(model, loss, self.everything)
        if glance.length < self.everything.length and merit < bar + 2.0 * count_free(model) / glance.length:
            copy(&self.spare, model)
            model = &self.spare
            loss = self.fitter.tune(&self.spare, self.everything, 1e-4, 2, INFINITY)
            merit = self.judge.merit(model, loss, self.everything)
        if merit < bar:
            merit += self.judge.hazard(model, self.everything)
        if merit < bar and self.admitted(model):
            self.front[slot].merit, self.front[slot].loss, self.front[slot].cost = merit, loss, cost
            self.front[slot].fresh, self.front[slot].count = True, model.count
            memcpy(self.front[slot].items, model.items, model.count * sizeof(Item))

    def polish(self, bytes packed, bint prune):
        """A model of the front, tuned to the full and snapped where the data allow, as a front lists it.

        Its form is judged under noise of one size or under noise relative to y, whichever is likelier. Its free
        constants then minimise the user's own loss.
        """
        cdef Model* model = &self.candidate
        cdef double loss, relative, merit, handicap = 0
        cdef int _
        unpack(packed, model)
        self.leave()
        self.judge.final, self.judge.price = True, self.base_price * prune
        with nogil:
            copy(&self.spare, model)
            self.fitter.thaw(model, self.everything, False, False)
            loss = self.settle(model)
            if self.may_be_relative and loss > self.fitter.floor:
                self.fitter.weights = &self.weights[RELATIVE, 0]
                copy(&self.current, model)
                relative = self.settle(&self.current)
                if relative < loss * (1 - 4.0 / (self.fitter.rows + 4)):
                    copy(model, &self.current)
                    loss, handicap = relative, 4.0 / self.fitter.rows
                else:
                    self.fitter.weights = &self.weights[SEARCH, 0]
                    loss = self.settle(model)
            for _ in range(3):
                loss = self.judge.snap(model, loss)
                if not (normalise(self.grammar, model) and self.judge.regroup(model)):
                    break
                loss = self.settle(model)
            if not self.judge.writer.cost(model) < INFINITY:
                copy(model, &self.spare)
            merit = self.judge.merit(model, self.settle(model), self.everything) + handicap
            self.fitter.weights = &self.weights[OWN, 0]
            loss = self.fitter.tune(model, self.everything, 1e-8, 200, INFINITY)
            merit += self.judge.hazard(model, self.everything)
        self.judge.final = False
        self.raise_pending()
        return merit, loss, self.judge.writer.cost(model), pack(model.items, model.count)

    cdef double settle(self, Model* model) noexcept nogil:
        return self.fitter.tune(model, self.everything, 1e-2 / self.fitter.rows, 30, INFINITY)

    def written(self, bytes packed):
        """A model's nodes, with π and fractions written out if the rules leave room for that."""
        unpack(packed, &self.spare)
        self.leave()
        self.judge.writer.spell = True
        spelled = self.judge.writer.cost(&self.spare) < INFINITY
        self.judge.writer.spell = False
        if not spelled:
            self.judge.writer.cost(&self.spare)
        return self.judge.writer.nodes()


cdef bytes pack(const Item* items, int count):
    return (<const char*>items)[:count * sizeof(Item)]


cdef unpack(bytes packed, Model* model):
    model.count = len(packed) // sizeof(Item)
    memcpy(model.items, <char*>packed, len(packed))
