"""Evaluates a formula on the kernels, a block of rows at a time."""

import numpy as np

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_MAX
from libc.math cimport NAN
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, strcmp

from ._kernels cimport OperatorSet, apply, loops
from ._vectors cimport Size, padded

from .nodes import Apply, Constant, Variable, Varying

cdef enum:
    BLOCK = 256  # rows: the slots of a usual formula stay in the first-level cache
    STRETCH = 1 << 24  # node-rows between two looks at signals

cdef object empty = np.empty


cdef inline void gather(double* out, const char* column, Size stride, Size n) noexcept nogil:
    """By memcpy, since the column may be unaligned."""
    cdef Size i
    for i in range(n):
        memcpy(out + i, column + i * stride, sizeof(double))
    for i in range(n, padded(n)):
        out[i] = out[0]


cdef inline void look_up(double* keys, const double* table, Size n) noexcept nogil:
    """Replace each key by its value. The table holds a count, so many rising keys, and their values."""
    cdef Size count = <Size>table[0], i, low, width, half
    for i in range(n):
        low = 1
        width = count
        while width > 1:
            half = width // 2
            low += half * (table[low + half] <= keys[i])
            width -= half
        keys[i] = table[low + count] if table[low] == keys[i] else NAN


cdef class Program:
    """A graph of nodes, compiled to steps on a few reused slots.

    It gives the root's values or, with `outputs`, a row of values for each of the nodes at those positions.
    """

    def __cinit__(self, nodes, outputs=None):
        nodes = tuple(nodes)
        if not nodes:
            raise ValueError("a formula needs at least one node")
        self.root_only = outputs is None
        outputs = [len(nodes) - 1] if self.root_only else list(outputs)
        last_use = {j: i for i, node in enumerate(nodes) if isinstance(node, Apply) for j in node.operands}
        last_use |= dict.fromkeys(outputs, len(nodes))
        constants = [i for i, node in enumerate(nodes) if isinstance(node, Constant)]
        slot = {i: position for position, i in enumerate(constants)}
        operators, steps, spare, tables = {}, [], [], []
        self.slots = len(constants)
        for i, node in enumerate(nodes):
            if isinstance(node, Constant):
                continue
            if not spare:
                spare.append(self.slots)
                self.slots += 1
            slot[i] = spare.pop()
            if isinstance(node, (Variable, Varying)):
                if node.column < 0:
                    raise ValueError(f"node {i} names the column {node.column}")
                self.columns = max(self.columns, node.column + 1)
                steps.append((LOAD if isinstance(node, Variable) else LOOK_UP, slot[i], node.column, len(tables)))
                if isinstance(node, Varying):
                    if not 0 < len(node.keys) == len(node.values):
                        raise ValueError(f"node {i} needs a value for each of its keys")
                    tables += [len(node.keys), *node.keys, *node.values]
                continue
            if len(node.operands) != node.operator.arity or not all([0 <= j < i for j in node.operands]):
                raise ValueError(f"node {i} needs {node.operator.arity} operands among the earlier nodes")
            op = operators.setdefault(id(node.operator), (len(operators), node.operator))[0]
            steps.append((op, slot[i], slot[node.operands[0]], slot[node.operands[len(node.operands) - 1]]))
            spare += [slot[j] for j in set(node.operands) if last_use[j] == i and slot[j] >= len(constants)]
        self.operators = OperatorSet([operator for _, operator in operators.values()])
        self.steps = np.array(steps, np.intc).reshape(len(steps), 4)
        self.constants = np.array([nodes[i].value for i in constants], float)
        if tables:
            self.tables = np.array(tables, float)
        self.outputs = np.array([slot[i] for i in outputs], np.intc)

    def __call__(self, X):
        """The values on each row of a two-dimensional float64 array."""
        return self.checked(X)[0]

    cpdef tuple checked(self, X):
        """Those values, and whether all are finite."""
        # Plain buffers, since a memoryview costs more to make than a row costs to evaluate.
        cdef Py_buffer rows, values
        cdef Size start, stretch = BLOCK * (1 + STRETCH // BLOCK // (self.steps.shape[0] + 1))
        cdef bint done = True, finite = True
        PyObject_GetBuffer(X, &rows, PyBUF_RECORDS_RO)
        try:
            if rows.ndim != 2 or rows.shape[1] < self.columns or (strcmp(rows.format, "d") and X.dtype != float):
                raise ValueError(f"X must be a two-dimensional float64 array of at least {self.columns} columns")
            result = empty(rows.shape[0]) if self.root_only else empty((self.outputs.shape[0], rows.shape[0]))
            PyObject_GetBuffer(result, &values, PyBUF_WRITABLE)
            PyBuffer_Release(&values)  # `result` keeps the memory
            start = 0
            while start < rows.shape[0]:
                with nogil:
                    done = self.run(&rows, <double*>values.buf, start, min(start + stretch, rows.shape[0]),
                                    &finite)
                if not done:
                    raise MemoryError
                self.operators.raise_pending()
                PyErr_CheckSignals()
                start += stretch
        finally:
            PyBuffer_Release(&rows)
        return result, finite

    cdef bint run(self, const Py_buffer* rows, double* values, Size start, Size end, bint* finite) noexcept nogil:
        cdef Size width = min(<Size>BLOCK, padded(end - start)), n, s, last = self.steps.shape[0] - 1
        cdef void* memory = malloc(self.slots * (width * sizeof(double) + sizeof(double*)) + 64)
        cdef double** at = <double**>memory  # where each slot's values are
        cdef double* slots = <double*>((<size_t>(at + self.slots) + 63) & ~<size_t>63)
        cdef const int* step
        cdef const char* column
        cdef const double* output
        if memory == NULL:
            return False
        for s in range(self.constants.shape[0]):
            at[s] = slots + s * width
            loops.fill(at[s], self.constants[s], width)
        while start < end:
            n = min(width, end - start)
            for s in range(last + 1):  # whole vectors are read from X, and written to the result, in place
                step = &self.steps[s, 0]
                at[step[OUT]] = slots + step[OUT] * width
                if self.root_only and s == last and n == padded(n):
                    at[step[OUT]] = values + start
                if step[OP] >= 0:
                    apply(&self.operators.ops[step[OP]], at[step[OUT]], at[step[A]], at[step[B]], 1, padded(n))
                    continue
                column = <const char*>rows.buf + start * rows.strides[0] + step[A] * rows.strides[1]
                if step[OP] == LOOK_UP:
                    gather(at[step[OUT]], column, rows.strides[0], n)
                    look_up(at[step[OUT]], &self.tables[step[B]], padded(n))
                elif rows.strides[0] == sizeof(double) and n == padded(n) and not <size_t>column % sizeof(double):
                    at[step[OUT]] = <double*>column
                else:
                    gather(at[step[OUT]], column, rows.strides[0], n)
            for s in range(self.outputs.shape[0]):
                output = at[self.outputs[s]]
                finite[0] = finite[0] and not loops.outside(output, -DBL_MAX, DBL_MAX, padded(n))
                if output != values + start:
                    memcpy(values + s * rows.shape[0] + start, output, n * sizeof(double))
            start += n
        free(memory)
        return True
