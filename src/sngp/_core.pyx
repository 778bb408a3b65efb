"""The node graph: cached outputs, evaluation of only the affected nodes, and reversible mutation."""

from operator import index

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from ._kernels cimport aligned, loops
from ._random cimport below
from ._vectors cimport LANES, Nodes, padded

from .checks import check_memory, seed_words, training_arrays, whole_number
from .nodes import Apply, Constant, Variable
from .operators import resolve

cdef enum:
    STAGE = 256  # the most rows evaluated in one go: the operands of the next node are still in the processor's cache
    WORD_BITS = 64

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static int highest_bit(unsigned long long word) { unsigned long bit; _BitScanReverse64(&bit, word); return bit; }
    #else
    #define highest_bit(word) (63 - __builtin_clzll(word))
    #endif
    """
    int highest_bit(uint64_t word) nogil

LINK = np.dtype([("op", np.intc), ("a", np.intc), ("b", np.intc), ("k", float)], align=True)
CELL = np.dtype([("fitness", float), ("cost", float), ("magnitude", float)])


cdef class Scorer:
    cdef void evaluate(self, Graph graph, const int* nodes, int count, Size start, Size end) noexcept nogil:
        pass


@cython.final
cdef class _AbsoluteError(Scorer):
    """The paper's fitness."""

    cdef double[:, ::1] rows  # the target and the weights
    cdef int running  # evaluations under way: they point into the buffers, and may call a user's operator

    cdef void evaluate(self, Graph graph, const int* nodes, int count, Size start, Size end) noexcept nogil:
        cdef Nodes arrays = Nodes(graph.operator_set.ops, &graph.links[0], &graph.cell[0], &graph.cells[0],
                                  &graph.buffers[0, start], graph.buffers.shape[1], graph.terminals)
        self.running += 1
        loops.score(arrays, nodes, count, &self.rows[0, start], &self.rows[1, start], end - start, start > 0)
        self.running -= 1


@cython.final
cdef class Graph:
    """A population of Single Node GP: one graph in which every node is an individual.

    The columns of X and the constants are the first nodes. Each other node has a random operator and random
    earlier operands. A node's fitness is its weighted sum of absolute errors. Every change can be undone until
    it is kept. Use a graph from one thread at a time.

    Parameters
    ----------
    X : array
        A table of numbers.
    y : array
        One number for each row.
    size : int, default 400
        The nodes, counting the terminals.
    operators : str or list, default "+ - * pdiv"
    constants : tuple of float, default (1.0,)
        The terminals after the columns.
    sample_weight : array, optional
        How much each row counts.
    random_state : int, SeedSequence, Generator or RandomState, optional
        A seed.

    Attributes
    ----------
    terminals : int
        How many nodes are columns or constants.
    best : int
        The position of the fittest node.
    rows : int
    evaluations : int
        The nodes evaluated so far.

    Examples
    --------
    >>> import sngp
    >>> graph = sngp.Graph([1, 2, 3], [2, 6, 12], size=20, random_state=0)
    >>> before = graph.fitness(graph.best)
    >>> node = graph.mutate()
    >>> graph.undo()
    >>> graph.fitness(graph.best) == before
    True
    """

    def __cinit__(self, X, y, *, size=400, operators="+ - * pdiv", constants=(1.0,), sample_weight=None,
                  random_state=None):
        cdef int node
        X, y, sample_weight = training_arrays(X, y, sample_weight)
        self.constants = tuple([float(constant) for constant in constants])
        if not np.isfinite(self.constants).all():
            raise ValueError("constants must be finite")
        self.terminals = X.shape[1] + len(self.constants)
        self.size = whole_number("the population's size", size, self.terminals + 1, 10**7)
        self.operator_set = OperatorSet(resolve(operators))
        self.random = seed_words(random_state, 1)[0]
        self.links, self.kept_links = np.zeros((2, self.size), LINK)
        self.cell, self.kept_cell, self.affected, self.place = np.tile(2 * np.arange(self.size, dtype=np.intc), (4, 1))
        self.cells = np.zeros(2 * self.size, CELL)
        self.stale = np.zeros(self.size, np.uint8)
        self.screened = np.zeros(self.size, np.intp)
        self.pending = np.zeros(self.size // WORD_BITS + 1, np.uint64)
        for node in range(self.terminals, self.size):
            self.links[node] = self.random_link(node)
        self.set_data(X, y, sample_weight)

    def set_data(self, X, y, sample_weight=None):
        """Replace the rows, keep the graph as it stands, and evaluate it anew.

        Parameters
        ----------
        X, y, sample_weight
            As in `Graph`, with as many columns as before.
        """
        cdef _AbsoluteError scorer = _AbsoluteError()
        cdef int i
        X, y, sample_weight = training_arrays(X, y, sample_weight)
        if X.shape[1] + len(self.constants) != self.terminals:
            raise ValueError(f"X has {X.shape[1]} columns, and the graph has {self.terminals - len(self.constants)}")
        cdef Size rows = len(y), stride = padded(rows) | LANES  # an odd count of cache lines spreads over the sets
        check_memory(f"the outputs of {self.size} nodes on {rows:,} rows", 16 * self.size * stride)
        cdef double[:, ::1] buffers = aligned(2 * self.size, stride)
        scorer.additive, scorer.rows = True, aligned(2, rows)
        values, scored = np.asarray(buffers), np.asarray(scorer.rows)
        for i, terminal in enumerate([*X.T, *self.constants]):
            values[2 * i:2 * i + 2] = np.ravel(terminal)[0]
            values[2 * i:2 * i + 2, :rows] = terminal
        scored[0, :rows], scored[1, :rows] = y, 1 if sample_weight is None else sample_weight
        if isinstance(self.scorer, _AbsoluteError) and (<_AbsoluteError>self.scorer).running:
            raise RuntimeError("the rows cannot be replaced while the graph is being evaluated")
        self.rows, self.length, self.buffers, self.scorer = rows, padded(rows), buffers, scorer
        self.touch_all()
        self.keep()

    # Reading

    def __len__(self):
        return self.size

    def successors(self, node):
        """The node's operands.

        Parameters
        ----------
        node : int
            Its position.
        """
        cdef Link link = self.links[self._checked(node, 0)]
        return (link.a, link.b)[:self.operator_set.ops[link.op].arity] if node >= self.terminals else ()

    def predecessors(self, node):
        """The nodes that have this one as an operand.

        Parameters
        ----------
        node : int
            Its position.
        """
        cdef int i, used = self._checked(node, 0)
        return tuple([i for i in range(self.terminals, self.size) if used in (self.links[i].a, self.links[i].b)])

    def node(self, node):
        """The node as a Variable, a Constant or an Apply.

        Parameters
        ----------
        node : int
            Its position.
        """
        cdef int i = self._checked(node, 0), columns = self.terminals - len(self.constants)
        if i >= self.terminals:
            return Apply(self.operator_set.operators[self.links[i].op], self.successors(i))
        return Variable(i) if i < columns else Constant(self.constants[i - columns])

    def tree(self, node=None):
        """The nodes of the tree rooted in a node (the best by default), numbered anew, as Formula takes them.

        Parameters
        ----------
        node : int, optional
            The root's position.
        """
        cdef int i, root = self.best if node is None else self._checked(node, 0)
        cdef int count = self.collect(&self.links[0], root, &self.affected[0], &self.place[0])
        members = sorted({root}.union(*[self.successors(self.affected[i]) for i in range(count)]))
        position = {old: new for new, old in enumerate(members)}
        nodes = [self.node(old) for old in members]
        for i, found in enumerate(nodes):
            if isinstance(found, Apply):
                nodes[i] = Apply(found.operator, tuple([position[old] for old in found.operands]))
        return tuple(nodes)

    def outputs(self, node):
        """A copy of the node's value on each row.

        Parameters
        ----------
        node : int
            Its position.
        """
        return np.array(self.buffers[self.cell[self._checked(node, 0)], :self.rows])

    def fitness(self, node):
        """The node's weighted sum of absolute errors; infinite if an output is not finite.

        Parameters
        ----------
        node : int
            Its position.
        """
        return cell_of(self, self._checked(node, 0)).fitness

    # Changing

    def mutate(self, node=None, operand=None, successor=None):
        """Point an operand (0 or 1) of a function node at an earlier node. What is not given is drawn at random.

        Parameters
        ----------
        node : int, optional
            The function node's position.
        operand : {0, 1}, optional
        successor : int, optional
            The earlier node's position.

        Returns
        -------
        int
            The position of the node that was changed.
        """
        cdef int i = self.terminals + below(&self.random, self.size - self.terminals)
        if node is not None:
            i = self._checked(node, self.terminals)
        cdef Link link = self.links[i]
        cdef int arity = self.operator_set.ops[link.op].arity
        which = below(&self.random, arity) if operand is None else whole_number("operand", operand, 0, arity - 1)
        target = below(&self.random, i) if successor is None else whole_number("successor", successor, 0, i - 1)
        self.relink(i, _pointed(link, arity, which, target))
        self._settle()
        return i

    def set_operator(self, node, operator):
        """Give a function node another of the graph's operators. One that turns binary uses its operand twice.

        Parameters
        ----------
        node : int
            Its position.
        operator : str or Operator
        """
        cdef int i = self._checked(node, self.terminals)
        cdef Link link = self.links[i]
        wanted, = resolve([operator])
        if wanted not in self.operator_set.operators:
            raise ValueError(f"{wanted.name!r} is not among the graph's operators")
        link.op = self.operator_set.operators.index(wanted)
        self.relink(i, _pointed(link, wanted.arity, 0, link.a))
        self._settle()

    def move_left(self):
        """Write a compact copy of the best tree to the first function positions."""
        self.move(False)
        self._settle()

    def move_right(self):
        """Write a compact copy of the best tree to the last function positions."""
        self.move(True)
        self._settle()

    def keep(self):
        """Make the changes since the last keep permanent."""
        self._settle()
        self.commit()

    def undo(self):
        """Take back every change since the last keep."""
        self.revert()

    cdef int _checked(self, node, int first) except -1:
        node = index(node)
        if not first <= node < self.size:
            raise IndexError(f"{'function ' if first else ''}nodes are {first} to {self.size - 1}, not {node}")
        return node

    cdef _settle(self):
        self.refresh(INFINITY)
        self.operator_set.raise_pending()

    # Without the GIL

    cdef void relink(self, int node, Link link) noexcept nogil:
        self.links[node] = link
        self.stale[node] = True
        self.first_stale = min(self.first_stale, node)

    cdef void touch_all(self) noexcept nogil:
        memset(&self.stale[0], True, self.size)
        self.first_stale = 0

    cdef bint refresh(self, double bound) noexcept nogil:
        cdef unsigned char* stale = &self.stale[0]
        cdef const Link* links = &self.links[0]
        cdef int* affected = &self.affected[0]
        cdef int* cell = &self.cell[0]
        cdef const int* kept_cell = &self.kept_cell[0]
        cdef Size node, i, count = 0
        cdef unsigned char is_stale
        cdef double fitness, lowest = INFINITY
        for node in range(self.first_stale, self.size):
            is_stale = stale[node] | stale[links[node].a] | stale[links[node].b]
            stale[node] = is_stale
            affected[count] = node
            count += is_stale
        for i in range(count):
            cell[affected[i]] = kept_cell[affected[i]] ^ 1
        self.evaluations += count
        cdef bint in_doubt = self.scorer.additive and bound < INFINITY and stale[self.best]
        if in_doubt:
            for node in range(self.best + 1, self.size):  # an untouched equal of the best settles it
                if self.cells[kept_cell[node]].fitness <= bound and not stale[node]:
                    in_doubt = False
                    break
        memset(stale, False, self.size)
        self.first_stale = self.size
        if in_doubt:
            memcpy(&self.place[0], affected, count * sizeof(int))
            if not self._screen(count, bound):
                return False
        self._complete(count, in_doubt)
        self.best = 0
        for node in range(self.size):
            fitness = cell_of(self, node).fitness
            if fitness < lowest:
                self.best, lowest = node, fitness
        return True

    cdef int _screen(self, int count, double bound) noexcept nogil:
        """Evaluate the nodes in `place` stage by stage, and drop those that neither stay within the bound nor feed
        one that does. Most mutations are rejected, and this proves it on the first few rows."""
        cdef int* nodes = &self.place[0]
        cdef unsigned char* needed = &self.stale[0]
        cdef const Link* links = &self.links[0]
        cdef const int* cell = &self.cell[0]
        cdef const Cell* cells = &self.cells[0]
        cdef Size start = 0, end, i, node, left
        memset(&self.screened[0], 0, self.size * sizeof(Size))
        while count and start < self.length:
            end = _stage_end(self, start)
            self.scorer.evaluate(self, nodes, count, start, end)
            start, left = end, count
            for i in range(count - 1, -1, -1):
                node = nodes[i]
                if needed[node] | (cells[cell[node]].fitness <= bound):
                    needed[links[node].a] = needed[links[node].b] = True
                    self.screened[node] = end + STAGE  # it will be evaluated on the next stage too
                    left -= 1
                    nodes[left] = node
            memset(needed, False, self.size)
            nodes, count = nodes + left, count - left
        return count

    cdef void _complete(self, int count, bint was_screened) noexcept nogil:
        """Evaluate the affected nodes on all the rows that screening has left out."""
        cdef const int* affected = &self.affected[0]
        cdef int* nodes = &self.place[0] if was_screened else &self.affected[0]
        cdef Size start = _stage_end(self, 0) if was_screened else 0, end, i, left = count
        while start < self.length:
            end = _stage_end(self, start)
            if was_screened:
                left = 0
                for i in range(count):
                    nodes[left] = affected[i]
                    left += self.screened[affected[i]] < end
            self.scorer.evaluate(self, nodes, left, start, end)
            start = end

    cdef void commit(self) noexcept nogil:
        memcpy(&self.kept_links[0], &self.links[0], self.size * sizeof(Link))
        memcpy(&self.kept_cell[0], &self.cell[0], self.size * sizeof(int))
        self.kept_best = self.best
        self.version += 1

    cdef void revert(self) noexcept nogil:
        memcpy(&self.links[0], &self.kept_links[0], self.size * sizeof(Link))
        memcpy(&self.cell[0], &self.kept_cell[0], self.size * sizeof(int))
        self.best = self.kept_best

    cdef Link random_link(self, int node) noexcept nogil:
        cdef Link link = Link(below(&self.random, self.operator_set.count), 0, below(&self.random, node), 1)
        return _pointed(link, self.operator_set.ops[link.op].arity, 0, below(&self.random, node))

    cdef void smut(self, int node) noexcept nogil:
        cdef int arity = self.operator_set.ops[self.links[node].op].arity, which = below(&self.random, arity)
        cdef Link old = self.links[node], link = _pointed(old, arity, which, below(&self.random, node))
        if link.a != old.a or link.b != old.b:  # an early node has few operands to choose from, and the most users
            self.relink(node, link)

    cdef void change_operator(self, int node) noexcept nogil:
        cdef Link old = self.links[node], link = self.random_link(node)
        if self.operator_set.ops[old.op].arity == 2:
            link.b = old.b
        self.relink(node, _pointed(link, self.operator_set.ops[link.op].arity, 0, old.a))

    cdef int collect(self, const Link* links, int root, int* nodes, int* depths) noexcept nogil:
        cdef uint64_t* pending = &self.pending[0]
        cdef uint64_t bits
        cdef int node, word, depth, count = 0, terminals = self.terminals
        memset(depths, 0, (root + 1) * sizeof(int))
        memset(pending, 0, (root // WORD_BITS + 1) * sizeof(uint64_t))
        _reach(pending, depths, root, 1, 0)
        for word in range(root // WORD_BITS, -1, -1):
            bits = pending[word]
            while bits:
                node = word * WORD_BITS + highest_bit(bits)
                if node < terminals:
                    return count
                bits ^= <uint64_t>1 << highest_bit(bits)
                depth = depths[node] + 1
                bits |= _reach(pending, depths, links[node].a, depth, word)
                bits |= _reach(pending, depths, links[node].b, depth, word)
                nodes[count] = node
                count += 1
        return count

    cdef void move(self, bint right) noexcept nogil:
        cdef int* tree = &self.affected[0]
        cdef int* place = &self.place[0]
        cdef int i, j, node, count = self.collect(&self.links[0], self.best, tree, place)
        cdef int first = self.size - count if right else self.terminals
        cdef Link link
        for node in range(self.size):
            place[node] = node
        for i in range(count):
            place[tree[i]] = first + count - 1 - i
        for i in range(count):  # in the order that overwrites no node before it is copied
            j = i if right else count - 1 - i
            link = self.links[tree[j]]
            self.relink(place[tree[j]], Link(link.op, place[link.a], place[link.b], link.k))
        for node in range(first + count, self.size):  # links into the overwritten stretch follow their node
            link = self.links[node]
            if link.a < first + count:
                link.a = place[link.a]
            if link.b < first + count:
                link.b = place[link.b]
            self.relink(node, link)


cdef inline uint64_t _reach(uint64_t* pending, int* depths, size_t node, int depth, size_t word) noexcept nogil:
    """Mark a node of a tree. Return its bit if that lies in the given word, which the caller holds in a register."""
    pending[node // WORD_BITS] |= <uint64_t>1 << node % WORD_BITS
    depths[node] = max(depths[node], depth)
    return <uint64_t>(node // WORD_BITS == word) << node % WORD_BITS


cdef inline Link _pointed(Link link, int arity, int operand, int successor) noexcept nogil:
    if operand == 0:
        link.a = successor
    if operand == 1 or arity == 1:
        link.b = successor
    return link


cdef inline Size _stage_end(Graph graph, Size start) noexcept nogil:
    """Stages are the same in every evaluation, so that equal outputs always sum to an equal fitness."""
    if not graph.scorer.additive:
        return graph.length
    return min(graph.length, start + (STAGE if start else min(<Size>STAGE, padded(graph.length // 16 + 1))))
