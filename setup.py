"""Builds the Cython modules. The vector loops are built once for each instruction set.

SNGP_PLAIN=1 builds them without AVX; SNGP_CHECKED=1 turns Cython's bounds checks on.
An -O level in CFLAGS applies to all but the vector loops, which need -O3 to be vectorised.
"""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

PLAIN = bool(os.environ.get("SNGP_PLAIN"))
CHECKED = bool(os.environ.get("SNGP_CHECKED"))
# Each kind of build has its own folder, so that none picks up the objects of another.
BUILD = "build" + "/plain" * PLAIN + "/checked" * CHECKED
MSVC = sysconfig.get_platform().startswith("win")
X86 = sysconfig.get_platform().endswith(("x86_64", "amd64")) and not PLAIN

# No -ffast-math: the search relies on NaN and infinity. Only the sums, which are written for it, may be reordered.
# A loop is vectorised only if all that it calls is inlined, whatever the size.
if MSVC:
    FLAGS = ["/utf-8"]
    VECTOR_FLAGS = ["/O2", "/DCYTHON_INLINE=__forceinline"]
    KINDS = {"_loops": ["/fp:precise", "/fp:contract"], "_sums": ["/fp:fast"]}
    INSTRUCTION_SETS = {"baseline": [], "avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
else:
    FLAGS = ["-fno-math-errno", "-fno-trapping-math"]
    if not any(flag.startswith("-O") for flag in os.environ.get("CFLAGS", "").split()):
        FLAGS += ["-O3", "-g0"]
    VECTOR_FLAGS = ["-O3", "-ffp-contract=fast", "-DCYTHON_INLINE=inline __attribute__((always_inline, unused))"]
    KINDS = {"_loops": [], "_sums": ["-fassociative-math", "-fno-signed-zeros"]}
    # Unrolled, clang's loops would take up to 32 rows at a time, and leave the rest to scalar code.
    AVX = ["-mfma", "-fno-unroll-loops"]
    INSTRUCTION_SETS = {
        "baseline": [],
        "avx2": [*AVX, "-mavx2"],
        "avx512": [*AVX, "-mavx512f", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"],
    }


def extension(source: Path) -> Extension:
    kind, _, instruction_set = source.stem.rpartition("_")
    flags = FLAGS + VECTOR_FLAGS + KINDS[kind] + INSTRUCTION_SETS[instruction_set] if kind in KINDS else FLAGS
    return Extension(".".join(source.with_suffix("").parts[1:]), [str(source)], extra_compile_args=flags)


sources = [source for source in sorted(Path("src").rglob("*.pyx")) if X86 or "avx" not in source.stem]
setup(
    ext_modules=cythonize(
        [extension(source) for source in sources],
        build_dir=f"{BUILD}/cython",
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "show_performance_hints": not CHECKED,
            "wraparound": False,
            "cdivision": True,
            "cpow": True,
            "auto_pickle": False,
        },
    ),
    options={"build": {"build_base": BUILD}, "build_ext": {"parallel": os.cpu_count()}},
)
