"""Builds the Cython modules. The vector loops are built once for each instruction set.

SNGP_PLAIN=1 builds them without AVX and libmvec; SNGP_CHECKED=1 turns Cython's bounds checks on.
An -O level in CFLAGS applies to all but the vector loops, which need -O3 to be vectorised.
"""

import os
import platform
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

PLAIN = bool(os.environ.get("SNGP_PLAIN"))
CHECKED = bool(os.environ.get("SNGP_CHECKED"))
# Each kind of build has its own folder, so that none picks up the objects of another.
BUILD = "build" + "/plain" * PLAIN + "/checked" * CHECKED
UNIX = os.name == "posix"
X86 = UNIX and sysconfig.get_platform().endswith("x86_64") and not PLAIN
LIBC, LIBC_VERSION = platform.libc_ver()
LIBMVEC = X86 and LIBC == "glibc"

# No -ffast-math: the search relies on NaN and infinity. Sums may be reordered, in the loops alone.
FLAGS = ["-fno-math-errno", "-fno-trapping-math"]
if not any(flag.startswith("-O") for flag in os.environ.get("CFLAGS", "").split()):
    FLAGS += ["-O3", "-g0"]
LOOP_FLAGS = ["-O3", "-fassociative-math", "-fno-signed-zeros"]
INSTRUCTION_SETS = {
    "_loops_baseline": [],
    "_loops_avx2": ["-mavx2", "-mfma"],
    "_loops_avx512": ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma", "-mprefer-vector-width=512"],
}


def extension(source: Path) -> Extension:
    loops = source.stem in INSTRUCTION_SETS
    flags = FLAGS + LOOP_FLAGS + INSTRUCTION_SETS[source.stem] if loops else FLAGS
    return Extension(
        ".".join(source.with_suffix("").parts[1:]),
        [str(source)],
        extra_compile_args=flags if UNIX else [],
        define_macros=[("SNGP_LIBMVEC", LIBC_VERSION.split(".")[1])] if loops and LIBMVEC else [],
        libraries=["mvec", "m"] if loops and LIBMVEC else [],
    )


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
