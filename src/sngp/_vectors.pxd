# The contract of the vector loops. Every length `n` is a whole number of vectors: a multiple of LANES.

cdef enum:
    LANES = 8

ctypedef Py_ssize_t Size

# out = f(a, k*b) for a binary operator and f(k*a) for a unary one. Built-in operators ignore `context`.
ctypedef void (*Kernel)(double* out, const double* a, const double* b, double k, Size n, void* context) noexcept nogil

# The paper's operators, which `score` computes without a call.
cdef enum Fused:
    FUSED_ADD, FUSED_SUB, FUSED_MUL, FUSED_PDIV, NOT_FUSED

# An entry of the operator table, as the hot loops read it.
cdef struct Op:
    Kernel kernel
    void* context
    int arity
    Fused fused

# A function node computes op(a, k·b), or op(k·a) with b equal to a. Both operands are earlier nodes.
# The paper's algorithm leaves k at 1.
cdef struct Link:
    int op
    int a
    int b
    double k

# What is known of an evaluated node. A node has two cells and two output buffers, so an undo only switches back.
cdef struct Cell:
    double fitness  # lower is better; infinite if the outputs are not finite
    double cost  # the scorer's own
    double magnitude  # the scorer's own

# The arrays of a graph, as _core.pxd describes them. The outputs of cell c start at buffers + c·stride.
cdef struct Nodes:
    const Op* ops
    const Link* links  # a terminal's has a `k` of 0
    const int* cell
    Cell* cells
    double* buffers
    Size stride
    int terminals

cdef struct Loops:
    # Σ w·|a - y|
    double (*absolute_error)(const double* a, const double* y, const double* w, Size n) noexcept nogil
    double (*dot)(const double* a, const double* b, Size n) noexcept nogil
    # out[j] = a · rows[j]. It reads and writes `count` rounded up to a multiple of four.
    void (*dots)(double* out, const double* a, const double* rows, Size stride, Size count, Size n) noexcept nogil
    # Whether some value is NaN or not within low..high.
    bint (*outside)(const double* a, double low, double high, Size n) noexcept nogil
    void (*fill)(double* out, double k, Size n) noexcept nogil
    # out = k·a
    void (*scale)(double* out, const double* a, double k, Size n) noexcept nogil
    # out = a + k·b
    void (*add)(double* out, const double* a, const double* b, double k, Size n) noexcept nogil
    # out = k·a·b
    void (*multiply)(double* out, const double* a, const double* b, double k, Size n) noexcept nogil
    # out = k·a/b, and 0 where b is 0
    void (*divide)(double* out, const double* a, const double* b, double k, Size n) noexcept nogil
    # out = a^k; out is not a
    void (*power)(double* out, const double* a, double k, Size n) noexcept nogil
    # out = w·log|a|, and 0 where w is 0
    void (*weighted_log)(double* out, const double* a, const double* w, Size n) noexcept nogil
    # Compute the listed nodes' outputs, in order. Σ w·|outputs - y| becomes their fitness, or is added to it.
    void (*score)(Nodes graph, const int* nodes, int count, const double* y, const double* w, Size n,
                  bint adding) noexcept nogil


cdef inline Size padded(Size n) noexcept nogil:
    return (n + LANES - 1) & -LANES


cdef inline Size whole(Size n) noexcept nogil:
    """Tells the compiler that a loop needs no scalar tail."""
    return n & -LANES
