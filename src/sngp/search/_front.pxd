cimport cython

from .._random cimport Random
from ._scorer cimport ModelScorer
from ._model cimport MAX_ITEMS, Item, Model

cdef enum:
    SLOTS = 256  # of the front
    RUNNERS_UP = 64  # further slots, for models that are nearly as good as the best

# In the front, the best model whose cost, rounded up, is the slot's number.
cdef struct Slot:
    double penalised_deviance  # with the singularity penalty and the constraints' cost; infinite in an empty slot
    double loss
    double cost
    bint fresh  # found since `load`
    int count
    Item items[MAX_ITEMS]


# A task's own copy of the front. Python holds the shared one, as a dict of slots to ArchiveEntry.
@cython.final
cdef class Front:
    cdef ModelScorer scorer
    cdef unsigned char[::1] memory
    cdef Slot* entries
    cdef double lowest_loss
    cdef Model spare
    cdef object ask_constraints, error

    cdef load(self, dict shared)
    cdef dict changes(self)
    # Raise what a user's operator, loss or check raised since the last call.
    cdef raise_pending(self)
    # What the user's rules add to a model's cost: infinite if they refuse it.
    cdef double constraint_cost(self, const Model* model) noexcept nogil
    # Keep a model if it beats all that cost no more, or else as a runner-up. `loss` is that on the scorer's batch, with
    # the weights in use.
    cdef void offer(self, const Model* model, double loss) noexcept nogil
    # The highest penalised deviance at which a model of this cost is a runner-up in this slot.
    cdef double runner_up_bar(self, int slot, double cost) noexcept nogil
    # Copy out an entry that is about the best at this parsimony. False if there is none.
    cdef bint draw(self, Model* model, double parsimony, Random* random) noexcept nogil

cdef bytes pack(const Item* items, int count)
cdef unpack(bytes packed, Model* model)
