"""The inner loop of the default search: the paper's climb, with another fitness and more mutations."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, copysign, fabs, isfinite, log, sqrt
from libc.string cimport memcpy

from .._core cimport Cell, cell_of, outputs_of
from .._kernels cimport apply, loops
from .._random cimport Random, below, bits, chance, log_uniform, mixed, uniform
from .._vectors cimport Size
from ._grammar cimport ADD, CUBE, DIV, MAX, MAX_OPERATORS, MIN, MUL, POW, SQRT, SQUARE, Trait
from ._model cimport CALL, CAPACITY, NONE, ONE, PRODUCT, SUM, VARIABLE, Item, create, duplicate
from ._writer cimport compose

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
                cell.fitness = remembered(self, outputs_of(graph, nodes[i]), end) + self.price * cell.cost
            if cell.fitness == INFINITY and nodes[i] >= graph.terminals:
                cell.cost = INFINITY  # so its users are not evaluated either


cdef inline double compute(TermScorer scorer, Graph graph, int node, Size n) noexcept nogil:
    """Compute a node's outputs and return its cost, or return infinity if it is too dear or outside its domain."""
    cdef Link link = graph.links[node]
    cdef const Trait* trait = &scorer.grammar.traits[link.op]
    cdef double cost = 0.5 + 0.5 * trait.cost + cell_of(graph, link.a).cost, low = trait.low, high = trait.high
    cdef const double* a = outputs_of(graph, link.a)
    if trait.arity == 2:
        cost += cell_of(graph, link.b).cost
    if fabs(link.k) != 1:
        cost += 2.5 if is_free(link.k) else 1
    if not cost <= scorer.max_cost:
        return INFINITY
    if low > -INFINITY or high < INFINITY:
        if trait.arity == 1:
            low, high = min(low / link.k, high / link.k), max(low / link.k, high / link.k)
        if loops.outside(a, low, high, n):
            return INFINITY
    apply(&graph.operator_set.ops[link.op], outputs_of(graph, node), a, outputs_of(graph, link.b), link.k, n)
    scorer.work += 0.3 + n / 256.0
    return cost


cdef inline double remembered(TermScorer scorer, const double* values, Size n) noexcept nogil:
    """Many nodes repeat earlier ones. A blend of eight values, less its last bits, tells them apart."""
    cdef uint64_t key
    cdef double blend = 0
    cdef int i
    for i in range(8):
        blend += values[i * (n // 8)] * (1 + 0.137 * i * i)
    if not isfinite(blend):
        return INFINITY
    blend = fabs(blend)
    memcpy(&key, &blend, sizeof(key))
    key = mixed((key >> 8) + scorer.salt)
    if scorer.seen[key % MEMORY] != key:
        scorer.propose(values)
        scorer.seen[key % MEMORY], scorer.scores[key % MEMORY] = key, log(scorer.basis.remainder())
        scorer.work += 0.3 + (2 + scorer.basis.count / 2.0 + 6 * scorer.logarithmic) * n / 1024.0
    return scorer.scores[key % MEMORY]


@cython.final
cdef class TermClimber(Climber):
    def __cinit__(self, Grammar grammar not None, Basis basis not None):
        cdef int i
        self.grammar, self.visible = grammar, min(grammar.positive.shape[0], MAX_COLUMNS)
        self.width, self.up_to_n = self.visible + BLOCKS, 2
        rows = np.zeros((basis.memory.shape[1], self.width))
        self.graph = Graph(rows, rows[:, 0], size=self.width + 1 + NODES, operators="add", random_state=0)
        self.graph.operator_set = grammar.operator_set
        self.graph.scorer = self.scorer = TermScorer()
        self.scorer.grammar, self.scorer.basis = grammar, basis
        for i in range(self.visible):
            self.columns[i] = i

    cdef void load(self, Fitter fitter, Window window) noexcept nogil:
        cdef const double* values
        cdef int i
        self.graph.length, self.seed_count = window.length, 0
        for i in range(self.width + 1):
            values = &fitter.columns[self.columns[i % self.visible], window.start]
            self.scorer.costs[i] = 1
            if self.visible <= i < self.width:
                fitter.forward(&self.blocks[i - self.visible], window)
                values = fitter.values[0]
                self.scorer.costs[i] = 1 + 0.5 * (self.blocks[i - self.visible].count - 1)
            elif i == self.width:
                loops.fill(&self.graph.buffers[2 * i, 0], 1, window.length)
                values = &self.graph.buffers[2 * i, 0]
            loops.scale(&self.graph.buffers[2 * i, 0], values, 1, window.length)
            loops.scale(&self.graph.buffers[2 * i + 1, 0], values, 1, window.length)

    cdef void restrict_to(self, uint64_t operators) noexcept nogil:
        cdef double[MAX_OPERATORS] odds
        cdef double total = 1e-9
        cdef int i, op = 0
        if operators == self.operators:
            return
        for i in range(self.grammar.operator_set.count):
            if operators >> i & 1:
                total += self.grammar.traits[i].odds if i <= SQRT else 1.5 * sqrt(self.grammar.traits[i].odds)
            odds[i] = total
        for i in range(LOTS):
            while odds[op] < (i + 0.5) / LOTS * total:
                op += 1
            self.lots[i] = op
        self.operators = operators

    cdef void seed(self, const Model* model, int i) noexcept nogil:
        cdef int before = self.seed_count
        sow(self, model, i)
        if self.seed_count > NODES - 6:
            self.seed_count = before

    cdef int search(self, int iterations) noexcept nogil:
        cdef int node
        self.scorer.salt = bits(&self.graph.random)
        for node in range(self.graph.terminals, self.graph.size):
            self.graph.relink(node, fresh(self, node, operand(self, node, False), False))
        self.graph.touch_all()
        plant(self)
        self.climb(iterations)
        self.seed_count = 0
        self.scorer.work += iterations * 0.7
        return self.graph.best

    cdef int graft(self, Model* model, int node) noexcept nogil:
        if model.count > CAPACITY // 2 or node == self.width:  # too large to be kept anyway
            return create(model, ONE, 0, 1, False)
        if node < self.visible:
            return create(model, VARIABLE, self.columns[node], 1, False)
        if node < self.width:
            return duplicate(model, &self.blocks[node - self.visible], 0)
        cdef Link link = self.graph.links[node]
        cdef int i = create(model, CALL, 0, 1, False), a = self.graft(model, link.a)
        cdef int b = self.graft(model, link.b) if self.grammar.traits[link.op].arity == 2 else NONE
        model.items[a if b == NONE else b].k, model.items[a if b == NONE else b].free = link.k, is_free(link.k)
        compose(model, i, link.op, a, b)
        return i

    cdef void mutate(self, int n) noexcept nogil:
        cdef Random* random = &self.graph.random
        cdef int node = self.graph.terminals + below(random, NODES), base
        cdef double draw = uniform(random)
        if draw < 0.35 and self.tree_size:  # in the best tree
            node = self.tree[below(random, self.tree_size)]
            if chance(random, 0.4) and insert(self, node):
                return
        elif draw < 0.49:  # a fresh node on the best tree
            base = self.graph.best
            if self.tree_size and chance(random, 0.4):
                base = self.tree[below(random, self.tree_size)]
            node = vacancy(self, base, self.graph.size)
            if node != NONE:
                self.graph.relink(node, fresh(self, node, base, True))
            return
        elif self.depths[node] and node <= self.graph.best:
            return
        elif chance(random, 0.7):
            self.graph.relink(node, fresh(self, node, operand(self, node, True), True))
            return
        self.graph.relink(node, altered(self, node))

    cdef bint kept(self, bint improved) noexcept nogil:
        cdef int i
        cdef Link link
        self.tree_size = self.graph.collect(&self.graph.links[0], self.graph.best, self.tree, self.depths)
        if improved and self.graph.best >= self.graph.size - 3 and self.tree_size < NODES - 6:
            for i in range(self.graph.terminals):  # no room is left above the best tree: plant it anew
                self.depths[i] = i
            for i in range(self.tree_size):
                link = self.graph.links[self.tree[self.tree_size - 1 - i]]
                self.depths[self.tree[self.tree_size - 1 - i]] = self.graph.terminals + i
                self.seeds[i] = Link(link.op, self.depths[link.a], self.depths[link.b], link.k)
            self.seed_count = self.tree_size
            plant(self)
        return False


cdef inline int spread(TermClimber climber, int seed) noexcept nogil:
    cdef int first = climber.graph.terminals
    return seed if seed < first else first + (seed - first + 1) * (NODES - 4) // (climber.seed_count + 1)


cdef void plant(TermClimber climber) noexcept nogil:
    """Write the seeds into the graph, with room between them for insertions."""
    cdef Link link
    cdef int i
    for i in range(climber.seed_count):
        link = climber.seeds[i]
        link.a, link.b = spread(climber, link.a), spread(climber, link.b)
        climber.graph.relink(spread(climber, climber.graph.terminals + i), link)
    climber.graph.refresh(INFINITY)
    climber.graph.commit()
    climber.kept(False)


# Mutations

cdef inline int operand(TermClimber climber, int node, bint evaluated) noexcept nogil:
    """A variable, or an earlier function node, preferably one that is alive and small."""
    cdef Random* random = &climber.graph.random
    cdef int first = climber.graph.terminals, a, b
    if node == first or chance(random, 0.62):
        return climber.visible if climber.on_block and chance(random, 0.9) else below(random, climber.width)
    a, b = first + below(random, node - first), first + below(random, node - first)
    if evaluated:
        return a if cell_of(climber.graph, a).cost <= cell_of(climber.graph, b).cost else b
    return min(a, b)


cdef inline int vacancy(TermClimber climber, int after, int before) noexcept nogil:
    """A function node between these two that is not in the best tree, or NONE."""
    cdef int first = max(after + 1, climber.graph.terminals), node, _
    for _ in range(3 * (first < before)):
        node = first + below(&climber.graph.random, before - first)
        if node > climber.graph.best or not climber.depths[node]:
            return node
    return NONE


cdef Link fresh(TermClimber climber, int node, int base, bint evaluated) noexcept nogil:
    """A random operator on `base` and, if it takes two, on another operand."""
    cdef Random* random = &climber.graph.random
    cdef Link link = Link(climber.lots[below(random, LOTS)], base, base, 1)
    if climber.grammar.traits[link.op].arity == 2:
        if chance(random, 0.9 if link.op == POW else 0.6 if link.op in (MIN, MAX) else 0.4 * (link.op == ADD)):
            link.b = climber.width
        elif link.op == DIV and chance(random, 0.1):
            link.a = climber.width
        elif chance(random, 0.5):
            link.a = operand(climber, node, evaluated)
        else:
            link.b = operand(climber, node, evaluated)
    link.k = drawn(climber, link, evaluated)
    return link


cdef double drawn(TermClimber climber, Link link, bint evaluated) noexcept nogil:
    """A constant for a link. A free one is drawn from the operands' own values, so units do not matter."""
    cdef Random* random = &climber.graph.random
    cdef const Trait* trait = &climber.grammar.traits[link.op]
    cdef double k, sign = 1 if trait.parity or chance(random, 0.5) else -1
    cdef int row
    if not trait.scaled:
        return 1
    if link.op == POW:
        return sign * log_uniform(random, 0.2, 5) if climber.free_constants else sign * 0.5
    if (evaluated and climber.free_constants and chance(random, 0.6)
            and cell_of(climber.graph, link.a).cost + cell_of(climber.graph, link.b).cost < INFINITY):
        row = below(random, climber.graph.length)
        if trait.arity == 1:
            k = sign * log_uniform(random, 0.2, 8) / fabs(outputs_of(climber.graph, link.a)[row])
        else:
            k = outputs_of(climber.graph, link.a)[row] / outputs_of(climber.graph, link.b)[row]
            if link.op == ADD:
                k *= -1 if chance(random, 0.3) else sign * log_uniform(random, 0.1, 5)
        if isfinite(k) and k != 0:
            return k
    return sign * (1 if chance(random, 0.8) else 2 if chance(random, 0.5) else 0.5)


cdef Link altered(TermClimber climber, int node) noexcept nogil:
    """The node with another operand, another constant or another operator."""
    cdef Random* random = &climber.graph.random
    cdef Link link = climber.graph.links[node], old = link
    cdef const Trait* traits = climber.grammar.traits
    cdef double draw = uniform(random)
    if draw < 0.25 and traits[link.op].scaled:
        if is_free(link.k) and chance(random, 0.7):
            link.k *= 1 + log_uniform(random, 0.01, 0.7) * (1 if chance(random, 0.5) else -1)
        else:
            link.k = drawn(climber, link, True)
        return link
    if draw < 0.45:
        link = fresh(climber, node, old.a if chance(random, 0.6) else old.b, True)
        if traits[link.op].arity == 2 and traits[old.op].arity == 2 and chance(random, 0.5):
            link.a, link.b = old.a, old.b
            link.k = drawn(climber, link, True)
        return link
    if traits[link.op].arity == 1 or chance(random, 0.5):
        link.a = replacement(climber, node, link.a)
    else:
        link.b = replacement(climber, node, link.b)
    if traits[link.op].arity == 1:
        link.b = link.a
    if is_free(link.k):
        link.k = drawn(climber, link, True)
    return link


cdef inline int replacement(TermClimber climber, int node, int old) noexcept nogil:
    """Another operand, or now and then one of the old operand's own, which cuts it out."""
    if old >= climber.graph.terminals and chance(&climber.graph.random, 0.25):
        return climber.graph.links[old].a if chance(&climber.graph.random, 0.5) else climber.graph.links[old].b
    return operand(climber, node, True)


cdef bint insert(TermClimber climber, int node) noexcept nogil:
    """Put a fresh node between a node and one of its operands."""
    cdef Link link = climber.graph.links[node]
    cdef bint unary = climber.grammar.traits[link.op].arity == 1, first = unary or chance(&climber.graph.random, 0.5)
    cdef int old = link.a if first else link.b, between = vacancy(climber, old, node)
    if between == NONE:
        return False
    climber.graph.relink(between, fresh(climber, between, old, True))
    if first:
        link.a = between
    if unary or not first:
        link.b = between
    climber.graph.relink(node, link)
    return True


# From a model to seeds

cdef int sown(TermClimber climber, int operator, int a, int b, double k) noexcept nogil:
    if climber.seed_count == NODES or not (isfinite(k) and k != 0):
        return a
    climber.seeds[climber.seed_count] = Link(operator, a, b, k)
    climber.seed_count += 1
    return climber.graph.terminals + climber.seed_count - 1


cdef Scaled sow(TermClimber climber, const Model* model, int i) noexcept nogil:
    cdef const Item* item = &model.items[i]
    cdef int child = item.child, node = climber.width
    cdef Scaled whole = Scaled(NONE, 1), part
    cdef double k
    if item.kind == VARIABLE:
        node = 0
        while node < climber.visible - 1 and climber.columns[node] != item.index:
            node += 1
    while child != NONE:
        part, k = sow(climber, model, child), model.items[child].k
        if item.kind == PRODUCT:
            whole.factor *= fabs(part.factor) ** k * (copysign(1, part.factor) if k % 2 else 1)
            node = sow_power(climber, part.node, fabs(k))
            if k < 0 or whole.node != NONE:
                whole.node = climber.width if whole.node == NONE else whole.node
                node = sown(climber, DIV if k < 0 else MUL, whole.node, node, 1)
            whole.node = node
        elif item.kind == CALL and climber.grammar.traits[item.index].arity == 1:
            whole.node = sown(climber, item.index, part.node, part.node, k * part.factor)
        elif whole.node == NONE:
            whole = Scaled(part.node, k * part.factor)
        else:
            whole.node = sown(climber, ADD if item.kind == SUM else item.index, whole.node, part.node,
                              k * part.factor / whole.factor)
        child = model.items[child].next
    return Scaled(node, 1) if whole.node == NONE else whole


cdef int sow_power(TermClimber climber, int base, double k) noexcept nogil:
    if k in (0.5, 2, 3):
        return sown(climber, SQRT if k == 0.5 else SQUARE if k == 2 else CUBE, base, base, 1)
    return base if k == 1 else sown(climber, POW, base, climber.width, k)
