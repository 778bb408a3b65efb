"""Chooses the instruction set, and binds operators, a user's own included, to kernels."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.math cimport NAN

from ._vectors cimport FUSED_ADD, FUSED_MUL, FUSED_PDIV, FUSED_SUB, NOT_FUSED, padded

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__)
    #define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    #define HAS_AVX512 (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    #elif defined(_M_X64) && !defined(_M_ARM64EC)
    #include <intrin.h>
    static int has_bits(int leaf, int word, unsigned bits) {
        int words[4];
        __cpuidex(words, 0, 0);
        if (words[0] < leaf) return 0;
        __cpuidex(words, leaf, 0);
        return (words[word] & bits) == bits;
    }
    /* The system saves these registers (OSXSAVE, then XCR0), and the processor has all that /arch lets MSVC use:
       FMA and AVX, then BMI1, AVX2 and BMI2; and F, DQ, CD, BW and VL. */
    #define SAVES(registers) (has_bits(1, 2, 1u << 27) && (_xgetbv(0) & registers) == registers)
    #define HAS_AVX2 (SAVES(0x06) && has_bits(1, 2, 1u << 12 | 1u << 28) && has_bits(7, 1, 1u << 3 | 1u << 5 | 1u << 8))
    #define HAS_AVX512 (SAVES(0xE6) && has_bits(7, 1, 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31))
    #else
    #define HAS_AVX2 0
    #define HAS_AVX512 0
    #endif
    """
    bint HAS_AVX2, HAS_AVX512

ctypedef void (*Install)(Loops* loops) noexcept  # fills in a module's share of the loops

cdef dict FUSED = {"add": FUSED_ADD, "sub": FUSED_SUB, "mul": FUSED_MUL, "pdiv": FUSED_PDIV}
cdef dict kernels
cdef str in_use


def instruction_sets():
    """The instruction sets that this build has and this processor runs, the fastest first.

    Examples
    --------
    >>> import sngp
    >>> "baseline" in sngp.instruction_sets()
    True
    """
    supported = {"avx512": HAS_AVX512, "avx2": HAS_AVX2, "baseline": True}
    return tuple(name for name in supported if supported[name] and find_spec(f"sngp._loops_{name}"))


def instruction_set():
    """The instruction set in use.

    Examples
    --------
    >>> import sngp
    >>> sngp.instruction_set() in sngp.instruction_sets()
    True
    """
    return in_use


def use_instruction_set(name):
    """Run the graphs, searches and formulas made from now on with this instruction set.

    Parameters
    ----------
    name : str
        One of `instruction_sets()`.

    Examples
    --------
    >>> import sngp
    >>> before = sngp.instruction_set()
    >>> sngp.use_instruction_set("baseline")
    >>> sngp.instruction_set()
    'baseline'
    >>> sngp.use_instruction_set(before)
    """
    global kernels, in_use
    if name not in instruction_sets():
        raise ValueError(f"instruction set {name!r} is not available; choose from {', '.join(instruction_sets())}")
    values, sums = import_module(f"sngp._loops_{name}"), import_module(f"sngp._sums_{name}")
    for module in (values, sums):
        (<Install><size_t>module.INSTALL)(&loops)
    kernels, in_use = values.KERNELS, name


use_instruction_set(instruction_sets()[0])


cdef double[:, ::1] aligned(Size rows, Size length):
    return aligned_table(np.zeros, rows, length)


cdef double[:, ::1] unset(Size rows, Size length):
    return aligned_table(np.empty, rows, length)


cdef double[:, ::1] aligned_table(allocate, Size rows, Size length):
    cdef Size size = rows * padded(length)
    memory = allocate(size + 8)
    cdef double[::1] view = memory
    cdef Size start = (-<size_t>&view[0] % 64) // 8
    return memory[start:start + size].reshape(rows, padded(length))


def aligned_copy(table):
    """A float64 copy of a table whose rows are whole vectors, each starting on a cache line."""
    copy = np.asarray(aligned(table.shape[0], table.shape[1]))
    copy[:] = table
    return copy


cdef class _Callback:
    """A user's Python function. A kernel cannot raise, so its first exception waits here."""

    cdef object function, error
    cdef int arity


cdef void call_python(double* out, const double* a, const double* b, double k, Size n, void* context) noexcept with gil:
    cdef _Callback callback = <_Callback>context
    loops.fill(out, NAN, n)
    if callback.error is not None:
        return
    try:
        operands = [np.array(<double[:n]><double*>a)]
        if callback.arity == 2:
            operands.append(np.array(<double[:n]><double*>b))
        with np.errstate(all="ignore"):
            operands[callback.arity - 1] *= k
            np.asarray(<double[:n]>out)[:] = callback.function(*operands)
    except BaseException as error:
        callback.error = error


cdef void call_unary(double* out, const double* a, const double* b, double k, Size n, void* f) noexcept nogil:
    for i in range(n):
        out[i] = (<double (*)(double) noexcept nogil>f)(k * a[i])


cdef void call_binary(double* out, const double* a, const double* b, double k, Size n, void* f) noexcept nogil:
    for i in range(n):
        out[i] = (<double (*)(double, double) noexcept nogil>f)(a[i], k * b[i])


cdef void* compiled_function(operator) except NULL:
    """The C function in a scipy.LowLevelCallable, which is a tuple that starts with a capsule."""
    capsule = tuple.__getitem__(operator.function, 0)
    wanted = b"double (double)" if operator.arity == 1 else b"double (double, double)"
    if PyCapsule_GetName(capsule) != wanted:
        raise ValueError(f"the compiled function of {operator.name!r} must have the signature {wanted.decode()!r}")
    return PyCapsule_GetPointer(capsule, wanted)


cdef class OperatorSet:
    """Operators, bound to the kernels of the instruction set in use."""

    def __cinit__(self, operators):
        cdef Op* op
        cdef _Callback callback
        self.operators, self._callbacks = tuple(operators), []
        self.count = len(self.operators)
        self.ops = <Op*>PyMem_Calloc(self.count + 1, sizeof(Op))
        if self.ops == NULL:
            raise MemoryError
        for i, operator in enumerate(self.operators):
            op = &self.ops[<int>i]
            op.arity = operator.arity
            op.fused = FUSED.get(operator.name, NOT_FUSED) if operator.function is None else NOT_FUSED
            if op.arity not in (1, 2):
                raise ValueError(f"operator {operator.name!r} must take one or two operands")
            if operator.function is None:
                if operator.name not in kernels:
                    raise ValueError(f"operator {operator.name!r} needs a function")
                op.kernel = <Kernel><size_t>kernels[operator.name]
            elif callable(operator.function):
                callback = _Callback()
                callback.function, callback.arity = operator.function, op.arity
                self._callbacks.append(callback)
                op.kernel, op.context = <Kernel>call_python, <void*>callback
            else:
                op.kernel = call_unary if op.arity == 1 else call_binary
                op.context = compiled_function(operator)

    def __dealloc__(self):
        PyMem_Free(self.ops)

    cpdef raise_pending(self):
        """Raise what a user's operator raised since the last call."""
        cdef _Callback callback
        for callback in self._callbacks:
            error, callback.error = callback.error, None
            if error is not None:
                raise error
