"""The moves that start a step. Each chooses, or makes, the hole that the step solves for, and gives it the terms that
come without a search.

A new move is a function here (see MoveFunction), a row in `list_moves`, and its odds in tuning.py.
"""

import numpy as np

cimport cython
from libc.math cimport fabs, round

from .._kernels cimport Op, apply
from .._random cimport below, chance, uniform
from .._vectors cimport Size
from ._grammar cimport EXP, POW
from ._model cimport (
    CALL, NONE, ONE, PRODUCT, SUM, VARIABLE, Item, adopt, count_items, create, is_exponent, set_constant, unlink, wrap,
)
from ._terms cimport MAX_COLUMNS
from ._tuning cimport coin

cdef int LINK_ROWS = 64  # on which an operator must undo its inverse to serve as a link
cdef double LINK_TOLERANCE = 1e-6
cdef double LINK_ARGUMENT = 0.5  # where a link starts: inside every operator's domain
cdef int LINK_TRIES = 30, CONTAINER_TRIES = 8  # random picks, before a move gives up
cdef int ROWS_PER_VARIABLE = 3  # with fewer, the added variables would fit anything
cdef int MAX_WIDENED_ITEMS = 53  # a third of MAX_ITEMS: the rest is for the last term's variables, and the climb
cdef int MAX_POLYNOMIAL_TERMS = 28, HIGHER_POWERS = 10  # the latter is shared among a polynomial's variables
cdef double NEARLY_WHOLE = 0.1
cdef double[10] FACTOR_EXPONENTS = [-1, -1, -1, 1, 1, 0.5, 0.5, -0.5, 2, -2]  # each about as often as laws have it


cdef list_moves(HoleOpener opener, tuning):
    """In the order in which they are tried. The last for each purpose must never decline."""
    add_move(opener, Move(start_sum, FROM_CONSTANT, tuning.move_sum))
    add_move(opener, Move(start_product, FROM_CONSTANT, tuning.move_product))
    add_move(opener, Move(start_ratio, FROM_CONSTANT, tuning.move_ratio))
    add_move(opener, Move(start_link, FROM_CONSTANT, tuning.move_link))
    add_move(opener, Move(start_factor, FROM_CONSTANT, 1))

    add_move(opener, Move(strip_product, FROM_MODEL, tuning.move_strip))
    add_move(opener, Move(open_largest, FROM_MODEL, tuning.move_largest))
    add_move(opener, Move(open_existing, FROM_MODEL, tuning.move_existing))
    add_move(opener, Move(open_anywhere, FROM_MODEL, 1))

    add_move(opener, Move(open_outer_sum, FOR_BLOCK, tuning.move_outer_sum))
    add_move(opener, Move(modulate, FOR_BLOCK, tuning.move_modulate))
    add_move(opener, Move(open_inner_sum, FOR_BLOCK, 1))


cdef add_move(HoleOpener opener, Move move):
    if opener.move_count == MAX_MOVES:
        raise OverflowError("the table of moves is full")
    opener.moves[opener.move_count] = move
    opener.move_count += 1


@cython.final
cdef class HoleOpener:
    def __cinit__(self, Fitter fitter not None, TermClimber climber not None):
        self.grammar, self.tuning, self.random = climber.grammar, climber.tuning, &climber.graph.random
        self.fitter, self.columns, self.visible = fitter, climber.columns, climber.visible
        list_moves(self, self.grammar.tuning_table)
        cdef const double[::1] y = fitter.y
        cdef Size n = min(y.shape[0], LINK_ROWS)
        cdef double[::1] undone = np.empty(n), redone = np.empty(n)
        cdef const Op* ops = self.grammar.operator_set.ops
        cdef int op, inverse
        for op in range(self.grammar.operator_set.count):
            inverse = self.grammar.traits[op].inverse
            if inverse >= 0 and self.grammar.traits[op].chosen and op != EXP:  # exp comes as a factor
                apply(&ops[inverse], &undone[0], &y[0], &y[0], 1, n)
                apply(&ops[op], &redone[0], &undone[0], &undone[0], 1, n)
                if (np.abs(np.subtract(redone, y[:n])) < LINK_TOLERANCE).all():
                    self.links |= <uint64_t>1 << op


cdef int open_hole(HoleOpener opener, Model* model, Batch batch, bint for_block) noexcept nogil:
    """Go down the table until a move is drawn and does not decline. A move is drawn with its odds, in its turn."""
    cdef const Move* move
    cdef int i, hole, purpose = FOR_BLOCK if for_block else FROM_CONSTANT if model.count == 1 else FROM_MODEL
    opener.batch = batch
    opener.root = 1 if model.items[0].kind == CALL and chance(opener.random, opener.tuning.stay_in_link) else 0
    for i in range(opener.move_count):
        move = &opener.moves[i]
        if move.purpose == purpose and chance(opener.random, move.odds):
            hole = move.function(opener, model)
            if hole != NONE:
                return hole
    return NONE


# Moves from a constant

cdef int start_sum(HoleOpener opener, Model* model) noexcept nogil:
    return open_sum(opener, model, 0)


cdef int start_product(HoleOpener opener, Model* model) noexcept nogil:
    return open_product(opener, model, 0)


cdef int start_ratio(HoleOpener opener, Model* model) noexcept nogil:
    """A ratio of two polynomials. The hole is the divisor."""
    model.items[0].kind = PRODUCT
    cdef int hole = adopt(model, 0, create(model, SUM, 0, -1, False))
    cdef int above = adopt(model, 0, create(model, SUM, 0, 1, False))
    adopt(model, hole, create(model, ONE, 0, 1, True))
    adopt(model, above, create(model, ONE, 0, 1, False))
    add_polynomial(opener, model, hole)
    add_polynomial(opener, model, above)
    return hole


cdef int start_link(HoleOpener opener, Model* model) noexcept nogil:
    """An operator that can be undone, around the hole."""
    cdef int _, op
    for _ in range(LINK_TRIES):
        op = below(opener.random, opener.grammar.operator_set.count)
        if opener.links >> op & 1:
            set_constant(model, 1)
            model.items[0].free = False
            model.items[wrap(model, 0, CALL, op)].k = LINK_ARGUMENT
            return open_as(opener, model, 1, PRODUCT if chance(opener.random, opener.tuning.link_product) else SUM)
    return NONE


cdef int start_factor(HoleOpener opener, Model* model) noexcept nogil:
    return open_factor(opener, model, 0, opener.tuning.bare_polynomial)


# Moves from any other model

cdef int strip_product(HoleOpener opener, Model* model) noexcept nogil:
    """Cut a product down to a guess at its plain factors, and seek the rest anew. A variable that is used once, with a
    whole exponent, is likely one of them."""
    cdef int i = model.items[0].child, j, uses
    cdef Item* item
    if model.items[0].kind != PRODUCT:
        return NONE
    while i != NONE:
        item = &model.items[i]
        uses = 0
        for j in range(model.count):
            uses += model.items[j].kind == VARIABLE and model.items[j].index == item.index
        if uses > 1 or fabs(item.k - round(item.k)) > NEARLY_WHOLE:
            item.k = item.k + uniform(opener.random) - 0.5  # so it is rounded up or down at random
            if not chance(opener.random, opener.tuning.keep_doubtful):
                item.k = 0
        item.k, item.free = round(item.k), False
        if item.kind != VARIABLE or item.k == 0:
            unlink(model, 0, i)
        i = item.next
    opener.focus = SUM
    return start_factor(opener, model)


cdef int open_largest(HoleOpener opener, Model* model) noexcept nogil:
    """The largest container of the episode's kind."""
    cdef int i, best = opener.root
    for i in range(model.count):
        if model.items[i].kind == opener.focus and (
                model.items[best].kind != opener.focus or count_items(model, i) > count_items(model, best)):
            best = i
    return open_as(opener, model, best, opener.focus)


cdef int open_existing(HoleOpener opener, Model* model) noexcept nogil:
    """Any sum or product."""
    cdef int i, _
    for _ in range(CONTAINER_TRIES):
        i = below(opener.random, model.count)
        if model.items[i].kind in (SUM, PRODUCT):
            return open_as(opener, model, i, model.items[i].kind)
    return NONE


cdef int open_anywhere(HoleOpener opener, Model* model) noexcept nogil:
    """A new factor, sum or product, at any item or at the root."""
    cdef int i = below(opener.random, model.count) if coin(opener.random) else opener.root
    cdef double draw = uniform(opener.random)
    if draw < opener.tuning.new_factor:
        return open_factor(opener, model, i, opener.tuning.factor_polynomial)
    return open_as(opener, model, i, SUM if draw < opener.tuning.new_factor + opener.tuning.new_sum else PRODUCT)


# Moves for a building block

cdef int open_outer_sum(HoleOpener opener, Model* model) noexcept nogil:
    """The model as a sum, with a level background or a straight one."""
    if model.items[0].kind != SUM:
        wrap(model, 0, SUM, 0)
    if chance(opener.random, opener.tuning.straight_background):
        add_variables(opener, model, 0, real_powers=False)
    adopt(model, 0, create(model, ONE, 0, 0, True))
    return 0


cdef int modulate(HoleOpener opener, Model* model) noexcept nogil:
    """Multiply the model, or one of its terms, by the hole: an envelope, or a profile along another column."""
    cdef int i = below(opener.random, model.count)
    while i and (model.items[i].parent or model.items[0].kind != SUM):
        i = model.items[i].parent
    if model.items[i].kind == ONE:
        return NONE
    if model.items[i].kind != PRODUCT:
        wrap(model, i, PRODUCT, 0)
    cdef int hole = adopt(model, i, create(model, SUM, 0, 1, False))
    adopt(model, hole, create(model, ONE, 0, 1, True))
    return hole


cdef int open_inner_sum(HoleOpener opener, Model* model) noexcept nogil:
    return open_sum(opener, model, below(opener.random, model.count))


# What moves are made of

cdef inline int open_as(HoleOpener opener, Model* model, int i, int kind) noexcept nogil:
    return open_sum(opener, model, i) if kind == SUM else open_product(opener, model, i)


cdef int open_product(HoleOpener opener, Model* model, int i) noexcept nogil:
    """See item i as a product, or as a factor of the one that it stands in."""
    if is_exponent(model, i) and chance(opener.random, opener.tuning.whole_product):
        i = model.items[i].parent
    if model.items[i].kind != PRODUCT:
        wrap(model, i, PRODUCT, 0)
    if chance(opener.random, opener.tuning.product_variables):
        add_variables(opener, model, i, real_powers=False)
    return i


cdef int open_sum(HoleOpener opener, Model* model, int i) noexcept nogil:
    """See item i as a sum, or as a term of the one that it stands in. The sum gets a free number."""
    cdef int parent = model.items[i].parent
    if i and model.items[parent].kind == SUM:
        i = parent
    if model.items[i].kind != SUM:
        wrap(model, i, SUM, 0)
    if chance(opener.random, opener.tuning.sum_variables):
        add_variables(opener, model, i, real_powers=False)
    elif chance(opener.random, opener.tuning.sum_polynomial):
        add_polynomial(opener, model, i)
    if is_exponent(model, i) and chance(opener.random, opener.tuning.outer_powers):
        add_variables(opener, model, parent, real_powers=True)  # the product or, if item i was a term, the sum itself
    cdef int term = model.items[i].child
    if chance(opener.random, opener.tuning.term_powers):  # any term may turn into another power law
        while term != NONE and model.count < MAX_WIDENED_ITEMS:
            if model.items[term].kind != ONE and model.items[term].k != 0:
                if model.items[term].kind != PRODUCT:
                    wrap(model, term, PRODUCT, 0)
                add_variables(opener, model, term, real_powers=True)
            term = model.items[term].next
    adopt(model, i, create(model, ONE, 0, 0, True))
    return i


cdef int open_factor(HoleOpener opener, Model* model, int i, double polynomial_odds) noexcept nogil:
    """Multiply item i by a power of the hole, or by its exponential. The new factor starts at 1."""
    cdef double exponent = FACTOR_EXPONENTS[below(opener.random, sizeof(FACTOR_EXPONENTS) // sizeof(double))]
    exponent = opener.grammar.writable_exponent(exponent) or 1
    cdef bint is_exp = opener.grammar.traits[EXP].chosen and chance(opener.random, opener.tuning.exponential_factor)
    if is_exponent(model, i):
        i = model.items[i].parent
    if model.items[i].kind != PRODUCT:
        wrap(model, i, PRODUCT, 0)
    if chance(opener.random, opener.tuning.factor_powers):
        add_variables(opener, model, i, real_powers=True)
    cdef int hole = adopt(model, i, create(model, SUM, 0, 1 if is_exp else exponent, False))
    if is_exp:
        hole = wrap(model, hole, CALL, EXP)
    adopt(model, hole, create(model, ONE, 0, 0 if is_exp else 1, True))
    if chance(opener.random, polynomial_odds):
        add_polynomial(opener, model, hole)
    return hole


cdef int find_variable(const Model* model, int container, int column, bint skip_zeros) noexcept nogil:
    """The child that is this column, or NONE."""
    cdef int i = model.items[container].child
    while i != NONE:
        if model.items[i].kind == VARIABLE and model.items[i].index == column and (model.items[i].k or not skip_zeros):
            break
        i = model.items[i].next
    return i


cdef void add_variables(HoleOpener opener, Model* model, int container, bint real_powers) noexcept nogil:
    """Give a sum or a product every variable, with a free constant of zero. With `real_powers`, only the positive
    ones, and the exponents of those that are there already are freed."""
    cdef int j, i, column
    if real_powers and not opener.grammar.traits[POW].chosen:
        return
    for j in range(min(opener.visible, <int>opener.fitter.rows // ROWS_PER_VARIABLE)):
        column = opener.columns[j]
        if opener.grammar.positive[column] or not real_powers:
            i = find_variable(model, container, column, skip_zeros=False)
            if i == NONE:
                i = adopt(model, container, create(model, VARIABLE, column, 0, True))
            model.items[i].free |= real_powers


cdef void add_polynomial(HoleOpener opener, Model* model, int total) noexcept nogil:
    """Give a sum all squares and products of two variables and, where there is room, higher powers. Pruning such a
    sum finds sets of terms that do not pay one by one."""
    cdef int[MAX_COLUMNS] columns
    cdef int count = 0, degree = 1, i, j, term
    cdef bint omit_factors = chance(opener.random, opener.tuning.omit_factors) and model.items[0].kind == PRODUCT
    for j in range(opener.visible):
        if not omit_factors or find_variable(model, 0, opener.columns[j], skip_zeros=True) == NONE:
            columns[count] = opener.columns[j]
            count += 1
    if count + count * (count + 1) // 2 <= min(<int>opener.fitter.rows // 2, MAX_POLYNOMIAL_TERMS):  # a full quadratic
        degree = 2 + below(opener.random, max(1, HIGHER_POWERS // (count + 1)))
    for i in range(count):
        for j in range(degree):
            term = adopt(model, total, create(model, PRODUCT, 0, 0, True))
            adopt(model, term, create(model, VARIABLE, columns[i], j + 1, False))
        for j in range(i if degree > 1 else 0):
            term = adopt(model, total, create(model, PRODUCT, 0, 0, True))
            adopt(model, term, create(model, VARIABLE, columns[i], 1, False))
            adopt(model, term, create(model, VARIABLE, columns[j], 1, False))
