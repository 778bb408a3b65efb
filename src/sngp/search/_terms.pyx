"""The inner loop of the default search: the paper's climb, with another fitness and more mutations."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, copysign, fabs, isfinite, log, sqrt
from libc.string cimport memcpy

from .._core cimport Cell, cell_of, outputs_of
from .._kernels cimport apply, loops
from .._random cimport Random, below, bits, chance, mixed, uniform
from ._grammar cimport ADD, CUBE, DIV, MAX, MAX_OPERATORS, MIN, MUL, POW, SQRT, SQUARE, Trait
from ._model cimport CALL, NONE, ONE, PRODUCT, SUM, VARIABLE, Item, create, duplicate, is_full
from ._tuning cimport coin, within
from ._writer cimport compose

cdef enum:
    KEY_VALUES = 8  # outputs that make a node's key; a batch has at least so many rows
    KEY_NOISE_BITS = 8  # the last bits of their blend, in which equal outputs differ by rounding
    KEY_MARK = 30  # a bit that is set in every key, above those that choose its slot
    MAX_SEEDS = NODES - 6  # a planted tree leaves room for insertions
    SEED_SPAN = NODES - 4  # and for nodes on top
    MIN_HEADROOM = 3  # nodes above the best tree, without which it is planted anew
    VACANCY_TRIES = 3

cdef double DEAREST = 3.5  # an operator's cost in a climb: a user's high cost is a price in the model, and no ban
cdef double KEY_SKEW = 0.137  # any uneven weights do, under which different outputs rarely blend alike
cdef double MIN_ODDS = 1e-9  # keeps the operator table whole where no operator has any
# Work, in proportion to measured time: a fixed part, and the rows that add a unit.
cdef double NODE_WORK = 0.3, NODE_ROWS = 256, ITERATION_WORK = 0.7
cdef double SCORE_WORK = 0.3, SCORE_ROWS = 1024, LOG_PASSES = 6  # a logarithm takes as long as so many passes

# A node of the seeds, and the factor by which it falls short of the item that it stands for.
cdef struct Scaled:
    int node
    double factor


cdef inline bint is_free(double k) noexcept nogil:
    return fabs(k) != 1 and fabs(k) != 2 and fabs(k) != 0.5


@cython.final
cdef class TermScorer(Scorer):
    cdef void propose(self, const double* values) noexcept nogil:
        if self.logarithmic:
            loops.weighted_log(self.basis.column, values, self.weights, self.basis.length)
        else:
            loops.multiply(self.basis.column, values, self.weights, 1, self.basis.length)

    cdef void evaluate(self, Graph graph, const int* nodes, int count, Size start, Size end) noexcept nogil:
        cdef int i
        cdef Cell* cell
        for i in range(count):
            cell = cell_of(graph, nodes[i])
            cell.cost = self.costs[nodes[i]] if nodes[i] < graph.terminals else compute(self, graph, nodes[i], end)
            cell.fitness = INFINITY
            if cell.cost < INFINITY:
                cell.fitness = remembered(self, outputs_of(graph, nodes[i]), end) + self.parsimony * cell.cost
            if cell.fitness == INFINITY and nodes[i] >= graph.terminals:
                cell.cost = INFINITY  # so its users are not evaluated either


cdef double link_cost(Grammar grammar, Link link) noexcept nogil:
    cdef double cost = (1 + min(grammar.traits[link.op].cost, DEAREST)) / 2
    if fabs(link.k) != 1:
        cost += grammar.tuning.term_constant_cost if is_free(link.k) else 1
    return cost


cdef inline double compute(TermScorer scorer, Graph graph, int node, Size n) noexcept nogil:
    """Compute a node's outputs and return its cost, or return infinity if it is too dear or outside its domain."""
    cdef Link link = graph.links[node]
    cdef const Trait* trait = &scorer.grammar.traits[link.op]
    cdef double cost = link_cost(scorer.grammar, link) + cell_of(graph, link.a).cost
    cdef double low = trait.low, high = trait.high
    cdef const double* a = outputs_of(graph, link.a)
    if trait.arity == 2:
        cost += cell_of(graph, link.b).cost
    if not cost <= scorer.max_cost:
        return INFINITY
    if low > -INFINITY or high < INFINITY:
        if trait.arity == 1:
            low, high = min(low / link.k, high / link.k), max(low / link.k, high / link.k)
        if loops.outside(a, low, high, n):
            return INFINITY
    apply(&graph.operator_set.ops[link.op], outputs_of(graph, node), a, outputs_of(graph, link.b), link.k, n)
    scorer.work += NODE_WORK + n / NODE_ROWS
    return cost


cdef uint64_t fingerprint(const double* values, Size n, uint64_t salt) noexcept nogil:
    """A blend of a few values, less its last bits."""
    cdef uint64_t key
    cdef double blend = 0
    cdef int i
    for i in range(<int>KEY_VALUES):
        blend += values[i * (n // KEY_VALUES)] * (1 + KEY_SKEW * i * i)
    if not isfinite(blend):
        return 0
    blend = fabs(blend)
    memcpy(&key, &blend, sizeof(key))
    return mixed((key >> KEY_NOISE_BITS) + salt) | 1 << KEY_MARK


cdef inline double remembered(TermScorer scorer, const double* values, Size n) noexcept nogil:
    """Many nodes repeat earlier ones."""
    cdef uint64_t key = fingerprint(values, n, scorer.salt)
    cdef double passes
    if not key:
        return INFINITY
    if scorer.seen[key % MEMORY] != key:
        scorer.propose(values)
        scorer.seen[key % MEMORY], scorer.scores[key % MEMORY] = key, log(scorer.basis.remainder())
        passes = 2 + scorer.basis.count / 2.0 + (LOG_PASSES if scorer.logarithmic else 0)
        scorer.work += SCORE_WORK + passes * n / SCORE_ROWS
    return scorer.scores[key % MEMORY]


@cython.final
cdef class TermClimber(Climber):
    def __cinit__(self, Grammar grammar not None, Basis basis not None):
        cdef int i
        self.grammar, self.tuning = grammar, &grammar.tuning
        self.visible = min(grammar.positive.shape[0], MAX_COLUMNS)
        self.one = self.visible + SUBTREES
        self.up_to_n = 2
        rows = np.zeros((basis.memory.shape[1], self.one))
        self.graph = Graph(rows, rows[:, 0], size=self.one + 1 + NODES, operators="add", random_state=0)
        self.graph.operator_set = grammar.operator_set
        self.graph.scorer = self.scorer = TermScorer()
        self.scorer.grammar, self.scorer.basis = grammar, basis
        for i in range(self.visible):
            self.columns[i] = i

    cdef void load(self, Fitter fitter, Batch batch) noexcept nogil:
        cdef const double* values
        cdef int i
        self.graph.length, self.seed_count = batch.length, 0
        for i in range(self.one + 1):
            values = &fitter.columns[self.columns[i % self.visible], batch.start]
            self.scorer.costs[i] = 1
            if self.visible <= i < self.one:
                fitter.forward(&self.subtrees[i - self.visible], batch)
                values = fitter.values[0]
                self.scorer.costs[i] = (1 + self.subtrees[i - self.visible].count) / 2.0
            elif i == self.one:
                loops.fill(&self.graph.buffers[2 * i, 0], 1, batch.length)
                values = &self.graph.buffers[2 * i, 0]
            loops.scale(&self.graph.buffers[2 * i, 0], values, 1, batch.length)
            loops.scale(&self.graph.buffers[2 * i + 1, 0], values, 1, batch.length)

    cdef void restrict_to(self, uint64_t operators) noexcept nogil:
        cdef double[MAX_OPERATORS] odds
        cdef double total = MIN_ODDS, own
        cdef int i, op = 0
        if operators == self.operators:
            return
        for i in range(self.grammar.operator_set.count):
            if operators >> i & 1:
                own = self.grammar.traits[i].odds
                total += own if self.grammar.traits[i].arithmetic else self.tuning.extra_operator_weight * sqrt(own)
            odds[i] = total
        for i in range(TABLE_SIZE):
            while odds[op] < (i + 0.5) / TABLE_SIZE * total:
                op += 1
            self.operator_table[i] = op
        self.operators = operators

    cdef void seed(self, const Model* model, int i) noexcept nogil:
        cdef int before = self.seed_count
        encode_seed(self, model, i)
        if self.seed_count > MAX_SEEDS:
            self.seed_count = before

    cdef int search(self, int iterations) noexcept nogil:
        cdef int node
        self.scorer.salt = bits(&self.graph.random)
        for node in range(self.graph.terminals, self.graph.size):
            self.graph.relink(node, random_link(self, node, random_operand(self, node, False), False))
        self.graph.touch_all()
        plant(self)
        self.climb(iterations)
        self.seed_count = 0
        self.scorer.work += iterations * ITERATION_WORK
        return self.graph.best

    cdef int graft(self, Model* model, int node) noexcept nogil:
        return self.graft_tree(model, &self.graph.links[0], node)

    cdef int graft_tree(self, Model* model, const Link* links, int node) noexcept nogil:
        if node == self.one or is_full(model):
            return create(model, ONE, 0, 1, False)
        if node < self.visible:
            return create(model, VARIABLE, self.columns[node], 1, False)
        if node < self.one:
            return duplicate(model, &self.subtrees[node - self.visible], 0)
        cdef Link link = links[node]
        cdef int i = create(model, CALL, 0, 1, False), a = self.graft_tree(model, links, link.a)
        cdef int b = self.graft_tree(model, links, link.b) if self.grammar.traits[link.op].arity == 2 else NONE
        cdef Item* scaled = &model.items[a if b == NONE else b]
        scaled.k, scaled.free = link.k, is_free(link.k)
        compose(model, i, link.op, a, b)
        return i

    cdef void mutate(self, int n) noexcept nogil:
        cdef Random* random = &self.graph.random
        cdef int node = self.graph.terminals + below(random, NODES), base
        cdef double draw = uniform(random)
        if draw < self.tuning.mutate_best and self.tree_size:  # in the best tree
            node = self.tree[below(random, self.tree_size)]
            if chance(random, self.tuning.insert_node) and insert(self, node):
                return
        elif draw < self.tuning.mutate_best + self.tuning.grow_best:  # a new node on the best tree
            base = self.graph.best
            if self.tree_size and chance(random, self.tuning.grow_inside):
                base = self.tree[below(random, self.tree_size)]
            node = vacancy(self, base, self.graph.size)
            if node != NONE:
                self.graph.relink(node, random_link(self, node, base, True))
            return
        elif self.depths[node] and node <= self.graph.best:  # the best tree has had its share
            return
        elif chance(random, self.tuning.renew_node):
            self.graph.relink(node, random_link(self, node, random_operand(self, node, True), True))
            return
        self.graph.relink(node, altered(self, node))

    cdef bint kept(self, bint improved) noexcept nogil:
        cdef int i
        cdef Link link
        self.tree_size = self.graph.collect(&self.graph.links[0], self.graph.best, self.tree, self.depths)
        if improved and self.graph.best >= self.graph.size - MIN_HEADROOM and self.tree_size < MAX_SEEDS:
            for i in range(self.graph.terminals):  # no room is left above the best tree: plant it anew
                self.depths[i] = i
            for i in range(self.tree_size):
                link = self.graph.links[self.tree[self.tree_size - 1 - i]]
                self.depths[self.tree[self.tree_size - 1 - i]] = self.graph.terminals + i
                self.seeds[i] = Link(link.op, self.depths[link.a], self.depths[link.b], link.k)
            self.seed_count = self.tree_size
            plant(self)
        return False


cdef inline int planted_at(TermClimber climber, int seed) noexcept nogil:
    cdef int first = climber.graph.terminals
    return seed if seed < first else first + (seed - first + 1) * SEED_SPAN // (climber.seed_count + 1)


cdef void plant(TermClimber climber) noexcept nogil:
    """Write the seeds into the graph, with room between them for insertions."""
    cdef Link link
    cdef int i
    for i in range(climber.seed_count):
        link = climber.seeds[i]
        link.a, link.b = planted_at(climber, link.a), planted_at(climber, link.b)
        climber.graph.relink(planted_at(climber, climber.graph.terminals + i), link)
    climber.graph.refresh(INFINITY)
    climber.graph.commit()
    climber.kept(False)


# Mutations

cdef inline int random_operand(TermClimber climber, int node, bint evaluated) noexcept nogil:
    """A variable, or an earlier function node, preferably one that is alive and small."""
    cdef Random* random = &climber.graph.random
    cdef int first = climber.graph.terminals, a, b
    if node == first or chance(random, climber.tuning.terminal_operand):
        if climber.on_subtree and chance(random, climber.tuning.subtree_operand):
            return climber.visible
        return below(random, climber.one)
    a = first + below(random, node - first)
    b = first + below(random, node - first)
    if evaluated:
        return a if cell_of(climber.graph, a).cost <= cell_of(climber.graph, b).cost else b
    return min(a, b)


cdef inline int vacancy(TermClimber climber, int after, int before) noexcept nogil:
    """A function node between these two that is not in the best tree, or NONE."""
    cdef int first = max(after + 1, climber.graph.terminals), node, _
    if first >= before:
        return NONE
    for _ in range(<int>VACANCY_TRIES):
        node = first + below(&climber.graph.random, before - first)
        if node > climber.graph.best or not climber.depths[node]:
            return node
    return NONE


cdef Link random_link(TermClimber climber, int node, int base, bint evaluated) noexcept nogil:
    """A random operator on `base` and, if it takes two, on another operand."""
    cdef Random* random = &climber.graph.random
    cdef Link link = Link(climber.operator_table[below(random, TABLE_SIZE)], base, base, 1)
    cdef double constant_operand = 0
    if link.op == POW:
        constant_operand = climber.tuning.constant_exponent
    elif link.op in (MIN, MAX):
        constant_operand = climber.tuning.constant_bound
    elif link.op == ADD:
        constant_operand = climber.tuning.constant_addend
    if climber.grammar.traits[link.op].arity == 2:
        if chance(random, constant_operand):
            link.b = climber.one
        elif link.op == DIV and chance(random, climber.tuning.reciprocal):
            link.a = climber.one
        elif coin(random):
            link.a = random_operand(climber, node, evaluated)
        else:
            link.b = random_operand(climber, node, evaluated)
    link.k = random_constant(climber, link, evaluated)
    return link


cdef double random_constant(TermClimber climber, Link link, bint evaluated) noexcept nogil:
    """A constant for a link. A free one is drawn from the operands' own values, so units do not matter."""
    cdef Random* random = &climber.graph.random
    cdef const Trait* trait = &climber.grammar.traits[link.op]
    cdef double k, sign = 1 if trait.parity or coin(random) else -1
    cdef int row
    if not trait.scaled:
        return 1
    if link.op == POW and climber.real_constants:
        return sign * within(random, climber.tuning.exponents)
    if (evaluated and climber.real_constants and chance(random, climber.tuning.constant_from_data)
            and cell_of(climber.graph, link.a).cost + cell_of(climber.graph, link.b).cost < INFINITY):
        row = below(random, climber.graph.length)
        if trait.arity == 1:
            k = sign * within(random, climber.tuning.arguments) / fabs(outputs_of(climber.graph, link.a)[row])
        else:
            k = outputs_of(climber.graph, link.a)[row] / outputs_of(climber.graph, link.b)[row]
            if link.op == ADD:
                k *= -1 if chance(random, climber.tuning.cancel) else sign * within(random, climber.tuning.addends)
        if isfinite(k) and k != 0:
            return k
    return simple_constant(climber, link.op)


cdef double simple_constant(TermClimber climber, int operator) noexcept nogil:
    cdef Random* random = &climber.graph.random
    cdef const Trait* trait = &climber.grammar.traits[operator]
    cdef double sign = 1 if trait.parity or coin(random) else -1
    if not trait.scaled:
        return 1
    if operator == POW:
        return sign / 2
    if chance(random, climber.tuning.unit_constant):
        return sign
    return sign * 2 if coin(random) else sign / 2


cdef Link altered(TermClimber climber, int node) noexcept nogil:
    """The node with another operand, another constant or another operator."""
    cdef Random* random = &climber.graph.random
    cdef Link link = climber.graph.links[node], old = link
    cdef const Trait* traits = climber.grammar.traits
    cdef double draw = uniform(random), sign
    if draw < climber.tuning.alter_constant and traits[link.op].scaled:
        if is_free(link.k) and chance(random, climber.tuning.nudge):
            sign = 1 if coin(random) else -1
            link.k *= 1 + sign * within(random, climber.tuning.nudge_size)
        else:
            link.k = random_constant(climber, link, True)
        return link
    if draw < climber.tuning.alter_constant + climber.tuning.alter_operator:
        link = random_link(climber, node, old.a if chance(random, climber.tuning.keep_first_operand) else old.b, True)
        if traits[link.op].arity == 2 and traits[old.op].arity == 2 and coin(random):
            link.a, link.b = old.a, old.b
            link.k = random_constant(climber, link, True)
        return link
    if traits[link.op].arity == 1 or coin(random):
        link.a = replacement(climber, node, link.a)
    else:
        link.b = replacement(climber, node, link.b)
    if traits[link.op].arity == 1:
        link.b = link.a
    if is_free(link.k):
        link.k = random_constant(climber, link, True)
    return link


cdef inline int replacement(TermClimber climber, int node, int old) noexcept nogil:
    """Another operand, or now and then one of the old operand's own, which cuts it out."""
    if old >= climber.graph.terminals and chance(&climber.graph.random, climber.tuning.hoist):
        return climber.graph.links[old].a if coin(&climber.graph.random) else climber.graph.links[old].b
    return random_operand(climber, node, True)


cdef bint insert(TermClimber climber, int node) noexcept nogil:
    """Put a new node between a node and one of its operands."""
    cdef Link link = climber.graph.links[node]
    cdef bint unary = climber.grammar.traits[link.op].arity == 1, first = unary or coin(&climber.graph.random)
    cdef int old = link.a if first else link.b, between = vacancy(climber, old, node)
    if between == NONE:
        return False
    climber.graph.relink(between, random_link(climber, between, old, True))
    if first:
        link.a = between
    if unary or not first:
        link.b = between
    climber.graph.relink(node, link)
    return True


# From a model to seeds

cdef int append_seed(TermClimber climber, int operator, int a, int b, double k) noexcept nogil:
    if climber.seed_count == NODES or not (isfinite(k) and k != 0):
        return a
    climber.seeds[climber.seed_count] = Link(operator, a, b, k)
    climber.seed_count += 1
    return climber.graph.terminals + climber.seed_count - 1


cdef Scaled encode_seed(TermClimber climber, const Model* model, int i) noexcept nogil:
    """Append the links that compute item i, up to a factor: a link has one constant, and a sum one for each term."""
    cdef const Item* item = &model.items[i]
    cdef int child = item.child, node = climber.one
    cdef Scaled whole = Scaled(NONE, 1), part
    cdef double k
    if item.kind == VARIABLE:
        node = 0
        while node < climber.visible - 1 and climber.columns[node] != item.index:
            node += 1
    while child != NONE:
        part = encode_seed(climber, model, child)
        k = model.items[child].k
        if item.kind == PRODUCT:
            whole.factor *= fabs(part.factor) ** k * (copysign(1, part.factor) if k % 2 else 1)
            node = encode_power(climber, part.node, fabs(k))
            if k < 0 or whole.node != NONE:
                whole.node = climber.one if whole.node == NONE else whole.node
                node = append_seed(climber, DIV if k < 0 else MUL, whole.node, node, 1)
            whole.node = node
        elif item.kind == CALL and climber.grammar.traits[item.index].arity == 1:
            whole.node = append_seed(climber, item.index, part.node, part.node, k * part.factor)
        elif whole.node == NONE:
            whole = Scaled(part.node, k * part.factor)
        else:
            whole.node = append_seed(climber, ADD if item.kind == SUM else item.index, whole.node, part.node,
                                     k * part.factor / whole.factor)
        child = model.items[child].next
    return Scaled(node, 1) if whole.node == NONE else whole


cdef int encode_power(TermClimber climber, int base, double k) noexcept nogil:
    if k in (0.5, 2, 3):
        return append_seed(climber, SQRT if k == 0.5 else SQUARE if k == 2 else CUBE, base, base, 1)
    return base if k == 1 else append_seed(climber, POW, base, climber.one, k)
