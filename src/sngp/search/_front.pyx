"""The best model of each cost, judged on all of the sample's rows; and the runners-up."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, ceil, log2, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .._random cimport mixed, uniform
from .._vectors cimport Size
from ._fitter cimport SEARCH, Batch
from ._model cimport CALL, VARIABLE, copy, count_free

cdef double CONSTRAINT_WORK = 300  # of a call into Python
cdef double TIE_BREAK = 1e-9  # deviance for a unit of cost: of two exact models in a slot, the cheaper wins
cdef double RETUNE_TOLERANCE = 1e-4
cdef double SLOTS_FOR_A_DOUBLING = 16  # of the cost, in the front's upper half, which then holds any legal cost

#: The slots from this one on hold runners-up.
FRONT_SLOTS = SLOTS


@cython.final
cdef class Front:
    def __cinit__(self, ModelScorer scorer not None, ask_constraints):
        self.scorer, self.ask_constraints = scorer, ask_constraints
        self.memory = np.empty((SLOTS + RUNNERS_UP) * sizeof(Slot), np.uint8)
        self.entries = <Slot*>&self.memory[0]

    cdef load(self, dict shared):
        cdef Slot* entry
        cdef int slot
        self.lowest_loss = INFINITY
        for slot in range(SLOTS + RUNNERS_UP):
            self.entries[slot].penalised_deviance, self.entries[slot].fresh = INFINITY, False
        for slot, (deviance, loss, cost, packed) in shared.items():
            unpack(packed, &self.spare)
            entry = &self.entries[slot % (SLOTS + RUNNERS_UP)]
            store(entry, &self.spare, deviance, loss, cost)
            self.lowest_loss = min(self.lowest_loss, entry.loss)

    cdef dict changes(self):
        cdef Slot* entries = self.entries
        cdef int i
        self.raise_pending()
        return {i: (entries[i].penalised_deviance, entries[i].loss, entries[i].cost,
                    pack(entries[i].items, entries[i].count)) for i in range(SLOTS + RUNNERS_UP) if entries[i].fresh}

    cdef raise_pending(self):
        error, self.error = self.error, None
        self.scorer.grammar.operator_set.raise_pending()
        self.scorer.fitter.loss.raise_pending()
        if error is not None:
            raise error

    cdef double constraint_cost(self, const Model* model) noexcept nogil:
        if self.ask_constraints is None:
            return 0
        self.scorer.fitter.spend(CONSTRAINT_WORK)
        self.scorer.writer.cost(model)
        with gil:
            try:
                return self.ask_constraints(self.scorer.writer.nodes()) if self.error is None else INFINITY
            except BaseException as error:
                self.error = error
                return INFINITY

    cdef void offer(self, const Model* model, double loss) noexcept nogil:
        cdef double cost = self.scorer.writer.cost(model), bar = INFINITY, deviance
        cdef Batch batch = self.scorer.batch, all_rows = self.scorer.all_rows
        if not cost < INFINITY or self.scorer.writer.size > self.scorer.grammar.max_size:
            return
        cdef Size spare_rows = 2 if loss > self.scorer.fitter.floor else 1  # that the constants must leave
        if count_free(model) > max(self.scorer.fitter.rows - spare_rows, <Size>1):
            return
        cdef int i, slot = slot_of(cost), runner_up = SLOTS + form_of(model) % RUNNERS_UP
        for i in range(slot):
            bar = min(bar, self.entries[i].penalised_deviance)
        if self.entries[slot].penalised_deviance < INFINITY:
            bar = min(bar, self.entries[slot].penalised_deviance + TIE_BREAK * (self.entries[slot].cost - cost))
        cdef double front_bar = bar
        bar = max(bar, self.runner_up_bar(runner_up, cost))
        if self.scorer.fitter.weighting != SEARCH:
            self.scorer.fitter.weighting = SEARCH
            loss = self.scorer.fitter.mean_loss(model, batch)
        deviance = self.scorer.penalised_deviance(model, loss, all_rows)
        if batch.length < all_rows.length:  # each dearer look is for the models that the last left in the running
            if not deviance < bar + 2 / sqrt(batch.length):
                return
            loss = self.scorer.fitter.mean_loss(model, all_rows)
            if self.scorer.penalised_deviance(model, loss, all_rows) < bar + 2.0 * count_free(model) / batch.length:
                copy(&self.spare, model)
                model = &self.spare
                loss = self.scorer.fitter.tune(&self.spare, all_rows, RETUNE_TOLERANCE, 2, INFINITY)
            deviance = self.scorer.penalised_deviance(model, loss, all_rows)
        if deviance < bar:
            deviance += self.scorer.singularity_penalty(model, all_rows)
        if deviance < bar:
            deviance += self.scorer.pick_parsimony * self.constraint_cost(model)
        if deviance < bar:
            slot = slot if deviance < front_bar else runner_up
            store(&self.entries[slot], model, deviance, loss, cost)
            self.entries[slot].fresh = True
            self.lowest_loss = min(self.lowest_loss, loss)

    cdef double runner_up_bar(self, int slot, double cost) noexcept nogil:
        cdef double parsimony = self.scorer.pick_parsimony, rows = self.scorer.fitter.rows, best = INFINITY
        cdef const Slot* holder = &self.entries[slot]
        cdef int i
        if self.lowest_loss <= self.scorer.fitter.floor:
            return -INFINITY
        for i in range(SLOTS // 2):
            best = min(best, self.entries[i].penalised_deviance + parsimony * self.entries[i].cost)
        best += self.scorer.grammar.tuning.runner_up_margin / rows
        return min(best, holder.penalised_deviance + parsimony * holder.cost - 1 / rows) - parsimony * cost

    cdef bint draw(self, Model* model, double parsimony, Random* random) noexcept nogil:
        cdef double score, lowest = INFINITY, jitter = self.scorer.grammar.tuning.front_jitter
        cdef const Slot* best = NULL
        cdef const Slot* slot
        cdef int i
        for i in range(SLOTS):
            slot = &self.entries[i]
            if slot.penalised_deviance < INFINITY:
                score = slot.penalised_deviance + parsimony * (slot.cost + jitter * uniform(random))
                if score < lowest:
                    lowest, best = score, slot
        if best != NULL:
            model.count = best.count
            memcpy(model.items, best.items, best.count * sizeof(Item))
        return best != NULL


cdef int slot_of(double cost) noexcept nogil:
    cdef double half = SLOTS // 2
    return <int>ceil(cost if cost < half else min(half + SLOTS_FOR_A_DOUBLING * log2(cost / half), SLOTS - 1.0))


cdef uint64_t form_of(const Model* model) noexcept nogil:
    """A hash of a normal model without its free constants, and whatever their order."""
    cdef uint64_t form = 0, item
    cdef int i
    for i in range(model.count):
        item = mixed(mixed(model.items[i].kind) + model.items[i].index * (model.items[i].kind in (VARIABLE, CALL)))
        form += mixed(item + (0 if model.items[i].free else <long long>(2 * model.items[i].k)))
    return form


cdef void store(Slot* entry, const Model* model, double deviance, double loss, double cost) noexcept nogil:
    entry.penalised_deviance, entry.loss, entry.cost, entry.count = deviance, loss, cost, model.count
    memcpy(entry.items, model.items, model.count * sizeof(Item))


cdef bytes pack(const Item* items, int count):
    return (<const char*>items)[:count * sizeof(Item)]


cdef unpack(bytes packed, Model* model):
    model.count = min(len(packed) // sizeof(Item), <size_t>MAX_ITEMS)
    memcpy(model.items, <char*>packed, model.count * sizeof(Item))
