"""The best model of each cost, judged on all of the sample's rows."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, ceil, sqrt
from libc.string cimport memcpy

from .._random cimport uniform
from .._vectors cimport Size
from ._fitter cimport SEARCH, Window
from ._model cimport copy, count_free


@cython.final
cdef class Front:
    def __cinit__(self, Judge judge not None, ask_toll):
        self.judge, self.ask_toll = judge, ask_toll
        self.memory = np.zeros(SLOTS * sizeof(Entry), np.uint8)
        self.entries = <Entry*>&self.memory[0]

    cdef load(self, dict shared):
        cdef Entry* entry
        cdef int slot
        self.lowest_loss = INFINITY
        for slot in range(SLOTS):
            self.entries[slot].merit, self.entries[slot].fresh = INFINITY, False
        for slot, (merit, loss, cost, packed) in shared.items():
            unpack(packed, &self.spare)
            entry = &self.entries[slot % SLOTS]
            store(entry, &self.spare, merit, loss, cost)
            self.lowest_loss = min(self.lowest_loss, entry.loss)

    cdef dict changes(self):
        cdef Entry* entries = self.entries
        cdef int i
        self.raise_pending()
        return {i: (entries[i].merit, entries[i].loss, entries[i].cost, pack(entries[i].items, entries[i].count))
                for i in range(SLOTS) if entries[i].fresh}

    cdef raise_pending(self):
        error, self.error = self.error, None
        self.judge.grammar.operator_set.raise_pending()
        self.judge.fitter.loss.raise_pending()
        if error is not None:
            raise error

    cdef double toll(self, const Model* model) noexcept nogil:
        if self.ask_toll is None:
            return 0
        self.judge.fitter.spend(300)
        self.judge.writer.cost(model)
        with gil:
            try:
                return self.ask_toll(self.judge.writer.nodes()) if self.error is None else INFINITY
            except BaseException as error:
                self.error = error
                return INFINITY

    cdef void offer(self, const Model* model, double loss) noexcept nogil:
        cdef double cost = self.judge.writer.cost(model), bar = INFINITY, merit
        cdef Window glance = self.judge.window, everything = self.judge.everything
        if not cost < SLOTS - 1 or self.judge.writer.size > self.judge.grammar.max_size:
            return
        if count_free(model) > max(self.judge.fitter.rows - (2 if loss > self.judge.fitter.floor else 1), <Size>1):
            return
        cdef int i, slot = <int>ceil(cost)
        for i in range(slot + 1):
            if self.entries[i].merit < INFINITY:  # of two exact models in a slot, the cheaper wins
                bar = min(bar, self.entries[i].merit + (1e-9 * (self.entries[i].cost - cost) if i == slot else 0))
        if self.judge.fitter.weighting != SEARCH:
            self.judge.fitter.weighting = SEARCH
            loss = self.judge.fitter.mean_loss(model, glance)
        merit = self.judge.merit(model, loss, everything)
        if glance.length < everything.length:  # each dearer look is for the models that the last left in the running
            if not merit < bar + 2 / sqrt(glance.length):
                return
            loss = self.judge.fitter.mean_loss(model, everything)
            if self.judge.merit(model, loss, everything) < bar + 2.0 * count_free(model) / glance.length:
                copy(&self.spare, model)
                model, loss = &self.spare, self.judge.fitter.tune(&self.spare, everything, 1e-4, 2, INFINITY)
            merit = self.judge.merit(model, loss, everything)
        if merit < bar:
            merit += self.judge.hazard(model, everything)
        if merit < bar:
            merit += self.judge.base_price * self.toll(model)
        if merit < bar:
            store(&self.entries[slot], model, merit, loss, cost)
            self.entries[slot].fresh, self.lowest_loss = True, min(self.lowest_loss, loss)

    cdef bint draw(self, Model* model, double price, Random* random) noexcept nogil:
        cdef double score, lowest = INFINITY
        cdef const Entry* best = NULL
        cdef int slot
        for slot in range(SLOTS):
            if self.entries[slot].merit < INFINITY:
                score = self.entries[slot].merit + price * (self.entries[slot].cost + 6 * uniform(random))
                if score < lowest:
                    lowest, best = score, &self.entries[slot]
        if best != NULL:
            model.count = best.count
            memcpy(model.items, best.items, best.count * sizeof(Item))
        return best != NULL


cdef void store(Entry* entry, const Model* model, double merit, double loss, double cost) noexcept nogil:
    entry.merit, entry.loss, entry.cost, entry.count = merit, loss, cost, model.count
    memcpy(entry.items, model.items, model.count * sizeof(Item))


cdef bytes pack(const Item* items, int count):
    return (<const char*>items)[:count * sizeof(Item)]


cdef unpack(bytes packed, Model* model):
    model.count = min(len(packed) // sizeof(Item), <size_t>MAX_ITEMS)
    memcpy(model.items, <char*>packed, model.count * sizeof(Item))
