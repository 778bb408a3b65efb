"""Edits of a model's tree."""


cdef int lay_out(const Model* model, int i, Item* out, int at, int parent, int watched, int* moved) noexcept nogil:
    """Copy a subtree to out[at:], and return where it ends."""
    cdef int child = model.items[i].child, end = at + 1, last = NONE
    out[at] = model.items[i]
    out[at].parent, out[at].next = parent, NONE
    if i == watched:
        moved[0] = at
    while child != NONE:
        if last == NONE:
            out[at].child = end
        else:
            out[last].next = end
        last = end
        end = lay_out(model, child, out, end, at, watched, moved)
        child = model.items[child].next
    return end


cdef bint compact(Model* model, int* watched) noexcept nogil:
    cdef Item[MAX_ITEMS] out
    if is_full(model) or (model.count > MAX_ITEMS and count_items(model, 0) > MAX_ITEMS):
        return False
    model.count = lay_out(model, 0, out, 0, NONE, watched[0] if watched else NONE, watched)
    memcpy(model.items, out, model.count * sizeof(Item))
    return True


cdef int duplicate(Model* model, const Model* source, int i) noexcept nogil:
    cdef int first = model.count
    if first + source.count >= CAPACITY and first + count_items(source, i) >= CAPACITY:
        model.count = CAPACITY
        return create(model, ONE, 0, 1, False)
    model.count = lay_out(source, i, model.items, first, NONE, NONE, NULL)
    return first


cdef void unlink(Model* model, int parent, int i) noexcept nogil:
    cdef short* link = &model.items[parent].child
    while link[0] != i and link[0] != NONE:
        link = &model.items[link[0]].next
    if link[0] == i:
        link[0] = model.items[i].next


cdef int count_items(const Model* model, int i) noexcept nogil:
    cdef int count = 1, child = model.items[i].child
    while child != NONE:
        count += count_items(model, child)
        child = model.items[child].next
    return count


cdef int count_free(const Model* model) noexcept nogil:
    cdef int i, count = 0
    for i in range(model.count):
        count += model.items[i].free
    return count
