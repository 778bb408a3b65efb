# The loops that sum. To vectorise a sum the compiler must be free to reorder it, which the elementary functions would
# not survive, so these are modules of their own. _vectors.pxd is their contract.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t

from ._maps cimport bits_of, from_bits, map_choice
from ._vectors cimport (
    FUSED_ADD, FUSED_MUL, FUSED_PDIV, FUSED_SUB, LANES, NOT_FUSED, Cell, Fused, Link, Loops, Nodes, Size, whole,
)

ctypedef const double* In

# All bits at NOT_FUSED, and none around it: a window on this masks out every fused operator but one.
cdef uint64_t[2 * NOT_FUSED] MASKS
MASKS[<int>NOT_FUSED] = ~<uint64_t>0


cdef inline double absolute_error(In a, In y, In w, Size n) noexcept nogil:
    cdef double total = 0
    for i in range(whole(n)):
        total += w[i] * fabs(a[i] - y[i])
    return total


cdef inline double arithmetic(Fused op, double a, double b) noexcept nogil:
    cdef double quotient = a / b
    if op == FUSED_PDIV:
        return quotient if b != 0 else 1 + b  # a NaN passes, even where the compiler takes it for 0
    return a + b if op == FUSED_ADD else a - b if op == FUSED_SUB else a * b


cdef inline double fused_error(Fused op, double* out, In a, In b, In y, In w, Size n) noexcept nogil:
    cdef double value, total = 0
    for i in range(whole(n)):
        out[i] = value = arithmetic(op, a[i], b[i])
        total += w[i] * fabs(value - y[i])
    return total


cdef inline double blended(double a, double b, Size op) noexcept nogil:
    """On one vector, all four operators cost less than a branch to the right one, which could not be predicted."""
    cdef const uint64_t* masks = &MASKS[NOT_FUSED - op]
    return from_bits(bits_of(arithmetic(FUSED_ADD, a, b)) & masks[<int>FUSED_ADD]
                     | bits_of(arithmetic(FUSED_SUB, a, b)) & masks[<int>FUSED_SUB]
                     | bits_of(arithmetic(FUSED_MUL, a, b)) & masks[<int>FUSED_MUL]
                     | bits_of(arithmetic(FUSED_PDIV, a, b)) & masks[<int>FUSED_PDIV])


cdef inline double* outputs(const Nodes* graph, int node) noexcept nogil:
    return graph.buffers + graph.cell[node] * graph.stride


cdef inline Fused fused(const Nodes* graph, const Link* link) noexcept nogil:
    """A link with a factor, and so a terminal's too, is not fused."""
    return graph.ops[link.op].fused if bits_of(link.k) == bits_of(1) else NOT_FUSED


cdef inline void call_kernel(const Nodes* graph, int node, Size n) noexcept nogil:
    cdef const Link* link = &graph.links[node]
    if node >= graph.terminals:
        graph.ops[link.op].kernel(outputs(graph, node), outputs(graph, link.a), outputs(graph, link.b), link.k, n,
                                  graph.ops[link.op].context)


cdef inline double node_error(const Nodes* graph, int node, In y, In w, Size n) noexcept nogil:
    """Compute a node's outputs, and return their error."""
    cdef Fused op = fused(graph, &graph.links[node])
    cdef double* out = outputs(graph, node)
    cdef In a = outputs(graph, graph.links[node].a), b = outputs(graph, graph.links[node].b)
    if op == FUSED_ADD:
        return fused_error(FUSED_ADD, out, a, b, y, w, n)
    if op == FUSED_SUB:
        return fused_error(FUSED_SUB, out, a, b, y, w, n)
    if op == FUSED_MUL:
        return fused_error(FUSED_MUL, out, a, b, y, w, n)
    if op == FUSED_PDIV:
        return fused_error(FUSED_PDIV, out, a, b, y, w, n)
    call_kernel(graph, node, n)
    return absolute_error(out, y, w, n)


cdef inline double infinite_if_nan(double error) noexcept nogil:
    """By the bits, since a compiler that may reorder sums may also forget NaN."""
    return from_bits(min(bits_of(fabs(error)), bits_of(INFINITY)))


cdef inline void score_one_vector(const Nodes* graph, const int* nodes, int count, In y, In w) noexcept nogil:
    """Most mutations are rejected here. Two short passes overlap in the processor better than one long one."""
    cdef const Link* link
    cdef double* out
    cdef In a, b
    cdef Size i
    for i in range(count):
        link = &graph.links[nodes[i]]
        out = outputs(graph, nodes[i])
        a = outputs(graph, link.a)
        b = outputs(graph, link.b)
        if fused(graph, link) == NOT_FUSED:
            call_kernel(graph, nodes[i], LANES)
        else:
            map_choice(blended, out, a, b, graph.ops[link.op].fused, LANES)
    for i in range(count):
        out = outputs(graph, nodes[i])
        graph.cells[graph.cell[nodes[i]]].fitness = infinite_if_nan(absolute_error(out, y, w, LANES))


cdef void score(Nodes graph, const int* nodes, int count, In y, In w, Size n, bint adding) noexcept nogil:
    cdef Cell* cell
    cdef double error
    cdef Size i
    if n == LANES and not adding:
        score_one_vector(&graph, nodes, count, y, w)
        return
    for i in range(count):
        cell = &graph.cells[graph.cell[nodes[i]]]
        error = infinite_if_nan(node_error(&graph, nodes[i], y, w, n))
        cell.fitness = error + cell.fitness if adding else error


cdef double dot(In a, In b, Size n) noexcept nogil:
    cdef double total = 0
    for i in range(whole(n)):
        total += a[i] * b[i]
    return total


cdef void dots(double* out, In a, In rows, Size stride, Size count, Size n) noexcept nogil:
    cdef double s0, s1, s2, s3
    cdef Size i, j
    for j in range(0, count, 4):
        s0 = s1 = s2 = s3 = 0
        for i in range(whole(n)):
            s0 += a[i] * rows[i]
            s1 += a[i] * rows[i + stride]
            s2 += a[i] * rows[i + 2 * stride]
            s3 += a[i] * rows[i + 3 * stride]
        out[j], out[j + 1], out[j + 2], out[j + 3] = s0, s1, s2, s3
        rows += 4 * stride


cdef void install(Loops* loops) noexcept:
    loops.absolute_error = absolute_error
    loops.score = score
    loops.dot = dot
    loops.dots = dots


INSTALL = <size_t>install  # an address, for _kernels
