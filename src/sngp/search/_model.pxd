# A model of the default search: a tree of sums, products and calls, in which every item carries one constant.
#
# The constant k is what the parent does with the item's value v: v^k in a product, and k·v anywhere else, the root
# included. So a coefficient, an exponent and the scale inside sin(k·x) are tuned, snapped and pruned alike.

from libc.math cimport fabs, floor
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

cdef enum:
    ONE, VARIABLE, SUM, PRODUCT, CALL

cdef enum:
    NONE = -1
    MAX_ITEMS = 160  # in a compact model
    CAPACITY = 1024  # while it is edited
    SPARE = CAPACITY  # the item that stands in for all that did not fit. It is never part of the tree

cdef struct Item:
    double k
    uint64_t hash  # of the subtree, without this item's own k; valid in a normal model
    int index  # a variable's column, or a call's operator
    short child  # the first
    short next  # sibling
    short parent  # valid in a compact model
    short kind
    bint free  # whether k is tuned. A k that is not is a simple number

# The root is item 0. In a compact model every item is in use, and each subtree is a stretch that starts at its root.
#
# An edit need not ask whether there is room. A model that runs out of it is full: new items are then SPARE, the tree
# takes no more links and can still be walked, and `compact` refuses it.
cdef struct Model:
    int count
    Item items[CAPACITY + 1]

# Bring a model into compact form, and follow the item `watched` to its new place. False if it is too large.
cdef bint compact(Model* model, int* watched) noexcept nogil
# A new copy of a subtree of `source`, which may be the same model, without a parent or siblings.
cdef int duplicate(Model* model, const Model* source, int i) noexcept nogil
# Take a child out. It keeps its `next`, so a walk over the children can go on from it.
cdef void unlink(Model* model, int parent, int i) noexcept nogil
cdef int count_items(const Model* model, int i) noexcept nogil
cdef int count_free(const Model* model) noexcept nogil


cdef inline bint is_full(const Model* model) noexcept nogil:
    return model.count == CAPACITY


cdef inline void copy(Model* target, const Model* source) noexcept nogil:
    target.count = source.count
    memcpy(target.items, source.items, source.count * sizeof(Item))


cdef inline int create(Model* model, int kind, int index, double k, bint free) noexcept nogil:
    model.items[model.count] = Item(k, 0, index, NONE, NONE, NONE, kind, free)
    if is_full(model):
        return SPARE
    model.count += 1
    return model.count - 1


cdef inline void set_constant(Model* model, double value) noexcept nogil:
    model.count = 0
    create(model, ONE, 0, value, True)


cdef inline int adopt(Model* model, int parent, int i) noexcept nogil:
    """Make item i the parent's first child."""
    if not is_full(model):
        model.items[i].next, model.items[i].parent = model.items[parent].child, parent
        model.items[parent].child = i
    return i


cdef inline void become(Model* model, int i, int other) noexcept nogil:
    """Give item i the subtree of another. It keeps its own constant and its place."""
    cdef Item* item = &model.items[i]
    cdef Item source = model.items[other]
    item.kind, item.index, item.child, item.hash = source.kind, source.index, source.child, source.hash


cdef inline int wrap(Model* model, int i, int kind, int index) noexcept nogil:
    """Make item i a node of this kind whose one child, which is returned, is what item i was."""
    cdef int inner = create(model, ONE, 0, 1, False)
    if is_full(model):
        return SPARE
    become(model, inner, i)
    model.items[i].kind, model.items[i].index, model.items[i].child = kind, index, NONE
    return adopt(model, i, inner)


cdef inline bint is_whole(const Item* item) noexcept nogil:
    return not item.free and item.k == floor(item.k)


cdef inline bint is_unit(const Item* item) noexcept nogil:
    return not item.free and fabs(item.k) == 1


cdef inline bint is_call(const Item* item, int operator) noexcept nogil:
    return item.kind == CALL and item.index == operator


cdef inline bint is_exponent(const Model* model, int i) noexcept nogil:
    return i > 0 and model.items[model.items[i].parent].kind == PRODUCT
