"""The outer loop of the default search: episodes of steps, each of which offers its models to a front."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, ceil, sqrt
from libc.string cimport memcpy

from .._random cimport Random, below, chance, log_uniform, uniform
from .._vectors cimport LANES, Size, padded
from ._algebra cimport expand
from ._fitter cimport MAX_BLOCK, Fitter, Window
from ._grammar cimport Grammar
from ._judge cimport Judge
from ._model cimport (
    CALL, MAX_ITEMS, ONE, PRODUCT, SUM, Item, Model, copy, count_free, count_items, set_constant, unlink,
)
from ._normal cimport normalise
from ._tuning cimport T
from ._views cimport Viewer
from ._writer cimport read_nodes

cdef enum:
    SLOTS = 256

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
    double max_term
    Window window
    int climb_rows
    int weighting
    int patience
    int stalled
    bint free_constants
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
        self.judge.window, self.judge.price, self.fitter.weights = self.everything, self.base_price, &self.weights[0, 0]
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
        if self.episode.stalled >= self.episode.patience:
            self.begin(self.episode.debt < 0)
        self.step()
        self.fitter.work += 20
        self.episode.debt += (self.work() - before) * (1 - share if self.episode.refining else -share)

    cdef void begin(self, bint refining) noexcept nogil:
        """Explore with a high price on size and few rows, or refine with a price near the pick's and many rows."""
        cdef Episode* episode = &self.episode
        cdef Random* random = self.random
        episode.refining, episode.stalled = refining, 0
        episode.price = log_uniform(random, max(T[35], self.base_price), max(T[36], 2 * self.base_price))
        if refining:
            episode.price = self.base_price * log_uniform(random, T[37], T[38])
        episode.patience = <int>(T[39] if refining else T[40])
        episode.window = self.window_of(max(T[41] / episode.price, T[42]))
        episode.climb_rows = <int>min(max(T[43] / episode.price, T[44]), T[45])
        episode.weighting = not refining and chance(random, T[46])
        episode.free_constants = chance(random, T[47] if refining else T[48])
        episode.max_term = log_uniform(random, T[49], T[50])
        self.enter()
        set_constant(&self.current, self.centre or 1e-3 * self.judge.spread)
        if chance(random, T[51] if refining else T[52]):
            self.start_from_front()
        episode.loss = self.fitter.tune(&self.current, episode.window, 1e-3, 3 * (self.current.count > 1), INFINITY)
        episode.score = self.judge.score(&self.current, episode.loss) + self.judge.hazard(&self.current, episode.window)

    cdef void enter(self) noexcept nogil:
        self.judge.window, self.judge.price = self.episode.window, self.episode.price
        self.fitter.weights = &self.weights[self.episode.weighting, 0]

    cdef Window window_of(self, double rows) noexcept nogil:
        cdef Size length = padded(<Size>min(rows, <double>self.everything.length))
        return Window(LANES * below(self.random, (self.everything.length - length) // LANES + 1), length)

    cdef void start_from_front(self) noexcept nogil:
        """From the entry that is best at some price near the episode's."""
        cdef double price = self.episode.price * log_uniform(self.random, T[53], T[54]), score, lowest = INFINITY
        cdef int slot
        for slot in range(SLOTS):
            score = self.front[slot].merit + price * (self.front[slot].cost + T[55] * uniform(self.random))
            if score < lowest:
                lowest, self.current.count = score, self.front[slot].count
                memcpy(self.current.items, self.front[slot].items, self.current.count * sizeof(Item))

    cdef void step(self) noexcept nogil:
        cdef Episode* episode = &self.episode
        cdef Model* model = &self.candidate
        cdef Window window = self.window_of(episode.climb_rows)
        cdef double loss, score
        self.enter()
        episode.stalled += 1
        copy(model, &self.current)
        self.shake(model)
        self.fitter.thaw(model, window, chance(self.random, T[56]))
        self.viewer.climber.free_constants = episode.free_constants
        self.viewer.climber.scorer.price = max(T[57] * episode.price, T[58] / self.fitter.rows_in(window))
        self.viewer.climber.scorer.max_cost = episode.max_term
        if not (self.viewer.step(model, window, <int>T[59]) and normalise(self.grammar, model)):
            return
        loss = self.fitter.tune(model, episode.window, 0.05 * episode.price, <int>T[60], episode.loss * T[61])
        if not loss < max(episode.loss, self.fitter.floor) * T[61]:
            return
        loss = self.judge.snap(model, loss)
        if self.judge.merit(model, loss, episode.window) + episode.price * model.count < episode.score:
            if self.judge.regroup(model):
                loss = self.judge.snap(model, self.fitter.tune(model, episode.window, 0.05 * episode.price, 3, INFINITY))
        score = self.judge.score(model, loss)
        if score <= episode.score + T[62] * episode.price:
            score += self.judge.hazard(model, episode.window)
        if score <= episode.score + T[62] * episode.price and self.admitted(model):
            if score < episode.score - 0.3 * episode.price:
                episode.stalled = 0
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
        if not cost < SLOTS - 1 or count_free(model) > max(self.fitter.rows - 2, <Size>1):
            return
        cdef int i, slot = <int>ceil(cost)
        for i in range(slot + 1):
            bar = min(bar, self.front[i].merit + (1e-9 * (self.front[i].cost - cost) if i == slot else 0))
        cdef Window glance = self.judge.window
        if self.fitter.weights != &self.weights[0, 0]:
            self.fitter.weights = &self.weights[0, 0]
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

    def polish(self, bytes packed):
        """A model of the front, tuned to the full and snapped where the data allow, as a front lists it."""
        cdef Model* model = &self.candidate
        cdef double loss, before
        cdef int _
        unpack(packed, model)
        self.judge.window, self.judge.price, self.fitter.weights = self.everything, self.base_price, &self.weights[0, 0]
        self.judge.final = True
        with nogil:
            before = self.fitter.tune(model, self.everything, 1e-8, 60, INFINITY)
            copy(&self.spare, model)
            self.fitter.thaw(model, self.everything, False)
            loss = self.fitter.tune(model, self.everything, 1e-8, 30, INFINITY)
            for _ in range(3):
                loss = self.judge.snap(model, loss)
                if not (normalise(self.grammar, model) and self.judge.regroup(model)):
                    break
                loss = self.fitter.tune(model, self.everything, 1e-8, 30, INFINITY)
            if not self.judge.writer.cost(model) < INFINITY:
                copy(model, &self.spare)
            loss = self.fitter.tune(model, self.everything, 1e-8, 60, INFINITY)
        self.judge.final = False
        self.raise_pending()
        merit = self.judge.merit(model, loss, self.everything) + self.judge.hazard(model, self.everything)
        return merit, loss, self.judge.writer.cost(model), pack(model.items, model.count)

    def written(self, bytes packed):
        """A model's nodes, with π and fractions written out if the rules leave room for that."""
        unpack(packed, &self.spare)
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
