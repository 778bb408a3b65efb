cimport cython

from .._random cimport Random
from ._judge cimport Judge
from ._model cimport MAX_ITEMS, Item, Model

cdef enum:
    SLOTS = 256

# The best model whose cost, rounded up, is the slot's number.
cdef struct Entry:
    double merit  # hazard and toll included; infinite in an empty slot
    double loss
    double cost
    bint fresh  # found since `load`
    int count
    Item items[MAX_ITEMS]


# A task's own copy of the front. Python holds the shared one, as a dict of slots to (merit, loss, cost, model).
@cython.final
cdef class Front:
    cdef Judge judge
    cdef unsigned char[::1] memory
    cdef Entry* entries
    cdef double lowest_loss
    cdef Model spare
    cdef object ask_toll, error

    cdef load(self, dict shared)
    cdef dict changes(self)
    # Raise what a user's operator, loss or check raised since the last call.
    cdef raise_pending(self)
    # What the user's rules add to a model's cost: infinite if they refuse it.
    cdef double toll(self, const Model* model) noexcept nogil
    # Keep a model if it beats all that cost no more. `loss` is that on the judge's window, with the weights in use.
    cdef void offer(self, const Model* model, double loss) noexcept nogil
    # Copy out an entry that is about the best at this price. False if there is none.
    cdef bint draw(self, Model* model, double price, Random* random) noexcept nogil

cdef bytes pack(const Item* items, int count)
cdef unpack(bytes packed, Model* model)
