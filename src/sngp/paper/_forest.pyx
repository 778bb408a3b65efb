"""The trees of tree GP. A child shares all but one path with its parents, cached outputs included."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN, isnan

from .._kernels cimport aligned, apply, loops
from .._vectors cimport padded

from ..checks import check_memory, training_arrays
from ..nodes import Apply, Constant, Variable
from ..operators import resolve

cdef enum:
    RESERVE = 32  # buffers that cache nothing. With the larger operand first, a tree needs log2(size) + 2 at most.

NODE = np.dtype([(name, np.intc) for name in "op a b references buffer size internal depth".split()]
                + [("value", float), ("fitness", float)])
LIMITS = MAX_DEPTH, MAX_SIZE


@cython.final
cdef class Forest:
    """Trees on some rows. Once `cache` bytes of outputs are held, other subtrees are computed when needed."""

    def __cinit__(self, X, y, sample_weight, operators, Size cache):
        X, y, sample_weight = training_arrays(X, y, sample_weight)
        cdef Size rows = len(y)
        cdef int column
        self.operator_set, self.columns, self.length = OperatorSet(resolve(operators)), X.shape[1], padded(rows)
        self.spares = RESERVE + min(cache // (8 * self.length), 1 << 24)
        check_memory(f"the outputs of trees on {rows:,} rows", 8 * self.length * (self.columns + self.spares))
        self.buffers, self.rows = aligned(self.columns + self.spares, rows), aligned(2, rows)
        self.spare = np.arange(self.columns + self.spares - 1, self.columns - 1, -1, np.intc)
        values, scored = np.asarray(self.buffers)[:self.columns], np.asarray(self.rows)
        values[:, :rows], values[:, rows:] = X.T, X[0, :, None]
        scored[0, :rows], scored[1, :rows] = y, 1 if sample_weight is None else sample_weight
        self.nodes, self.unused = np.zeros(0, NODE), NONE
        for column in range(self.columns):
            self.make(VARIABLE, NONE, NONE, 0)
            self.nodes[column].buffer = column

    cdef int make(self, int op, int a, int b, double value) except -1 nogil:
        cdef Node node = Node(op, a, b, 1, NONE, 1, op >= 0, 1, value, NAN)
        cdef int tree, operand
        cdef int[2] operands = [a, b]
        for operand in operands:
            if operand != NONE:
                node.size += self.nodes[operand].size
                node.internal += self.nodes[operand].internal
                node.depth = max(node.depth, self.nodes[operand].depth + 1)
        if self.unused == NONE:
            self._grow()
        tree, self.unused = self.unused, self.nodes[self.unused].a
        self.nodes[tree] = node
        return tree

    cdef int _grow(self) except -1 with gil:
        old, new = len(self.nodes), 2 * len(self.nodes) + 1024
        check_memory(f"{new:,} tree nodes", (old + new) * NODE.itemsize)
        if new >= 2**31:
            raise MemoryError(f"the trees have more than {old:,} nodes")
        nodes = np.zeros(new, NODE)
        nodes[:old], nodes["a"][old:] = self.nodes.base, np.append(np.arange(old + 1, new), NONE)
        self.nodes, self.unused = nodes, old
        return 0

    cdef int share(self, int tree) noexcept nogil:
        if tree >= self.columns:
            self.nodes[tree].references += 1
        return tree

    cdef void release(self, int tree) noexcept nogil:
        if tree < self.columns:
            return
        cdef Node* node = &self.nodes[tree]
        node.references -= 1
        if node.references == 0:
            self._uncache(tree)
            self.release(node.a)
            self.release(node.b)
            node.a, self.unused = self.unused, tree

    cdef int points(self, int tree, bint internal) noexcept nogil:
        return self.nodes[tree].internal if internal else self.nodes[tree].size - self.nodes[tree].internal

    cdef int subtree(self, int tree, bint internal, int point) noexcept nogil:
        cdef int left
        while (point > 0) if internal else (self.nodes[tree].op >= 0):
            point, left = point - internal, self.points(self.nodes[tree].a, internal)
            tree = self.nodes[tree].a if point < left else self.nodes[tree].b
            point -= 0 if point < left else left
        return tree

    cdef int replaced(self, int tree, bint internal, int point, int graft) except -1 nogil:
        cdef Node node = self.nodes[tree]
        if (point == 0) if internal else (node.op < 0):
            return graft
        cdef int left = self.points(node.a, internal)
        point -= internal
        if point < left:
            return self.make(node.op, self.replaced(node.a, internal, point, graft), self.share(node.b), 0)
        return self.make(node.op, self.share(node.a), self.replaced(node.b, internal, point - left, graft), 0)

    cdef double fitness(self, int tree) noexcept nogil:
        cdef Node* node = &self.nodes[tree]
        cdef double error
        if isnan(node.fitness):
            error = loops.absolute_error(self._outputs(tree), &self.rows[0, 0], &self.rows[1, 0], self.length)
            node.fitness = error if error < INFINITY else INFINITY
            if self.spares < RESERVE:
                self._uncache(tree)
        return node.fitness

    cdef const double* _outputs(self, int tree) noexcept nogil:
        cdef Node* node = &self.nodes[tree]
        if node.buffer != NONE:
            return &self.buffers[node.buffer, 0]
        cdef int operands[2]
        cdef const double* values[2]
        cdef bint fresh[2]  # only the call that computed an operand may drop it: an outer one may be holding it
        cdef int i, arity = (node.a != NONE) + (node.b != NONE)
        cdef int first = arity == 2 and self.nodes[node.b].size > self.nodes[node.a].size
        operands[0], operands[1] = node.a, node.b
        for i in range(arity):
            fresh[i ^ first] = self.nodes[operands[i ^ first]].buffer == NONE
            values[i ^ first] = self._outputs(operands[i ^ first])
        self.spares -= 1
        self.evaluations += 1
        node.buffer = self.spare[self.spares]
        cdef double* out = &self.buffers[node.buffer, 0]
        if arity:
            apply(&self.operator_set.ops[node.op], out, values[0], values[arity - 1], 1, self.length)
        else:
            loops.fill(out, node.value, self.length)
        for i in range(arity):
            if fresh[i] and self.spares < RESERVE:
                self._uncache(operands[i])
        return out

    cdef void _uncache(self, int tree) noexcept nogil:
        if tree >= self.columns and self.nodes[tree].buffer != NONE:
            self.spare[self.spares], self.nodes[tree].buffer = self.nodes[tree].buffer, NONE
            self.spares += 1

    cdef tuple export(self, int tree):
        nodes = []
        self._export(tree, nodes, {})
        return tuple(nodes)

    cdef int _export(self, int tree, list nodes, dict positions) except -1:
        cdef Node node = self.nodes[tree]
        if tree not in positions:
            if node.op < 0:
                nodes.append(Variable(tree) if node.op == VARIABLE else Constant(node.value))
            else:
                operands = [self._export(operand, nodes, positions) for operand in (node.a, node.b) if operand != NONE]
                nodes.append(Apply(self.operator_set.operators[node.op], tuple(operands)))
            positions[tree] = len(nodes) - 1
        return positions[tree]

    cdef int plant(self, nodes) except -1:
        cdef int tree = NONE
        trees, operators = [], self.operator_set.operators
        for node in nodes:
            if isinstance(node, Constant):
                tree = self.make(CONSTANT, NONE, NONE, node.value)
            elif isinstance(node, Variable) and 0 <= node.column < self.columns:
                tree = node.column
            elif (isinstance(node, Apply) and node.operator in operators and len(node.operands) == node.operator.arity
                  and all([0 <= j < len(trees) for j in node.operands])):
                a, b = ([self.share(trees[j]) for j in node.operands] + [NONE])[:2]
                tree = self.make(operators.index(node.operator), a, b, 0)
            else:
                raise ValueError(f"a program must be made of this run's columns and operators; it has {node!r}")
            if self.nodes[tree].depth > MAX_DEPTH or self.nodes[tree].size > MAX_SIZE:
                raise ValueError(f"a program may have {MAX_DEPTH} levels and {MAX_SIZE:,} nodes at most")
            trees.append(tree)
        if tree == NONE:
            raise ValueError("a program needs at least one node")
        for part in trees[:len(trees) - 1]:
            self.release(part)
        return tree
