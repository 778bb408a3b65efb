"""Another package is built and type-checked against the installed one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sngp

INSTALLED = Path(sngp.__file__).parent


@pytest.fixture
def python(tmp_path):
    """Runs Python in a copy of the downstream package."""
    shutil.copytree(Path(__file__).parent / "downstream", tmp_path, dirs_exist_ok=True)
    path = [os.path.abspath(part) for part in os.environ.get("PYTHONPATH", "").split(os.pathsep) if part]
    environment = os.environ | {"CFLAGS": "-O0", "PYTHONPATH": os.pathsep.join(path)}

    def run(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def test_it_mutates_and_undoes_without_the_gil(python, tmp_path, monkeypatch):
    built = python("setup.py", "build_ext", "--inplace")
    assert built.returncode == 0, built.stderr
    monkeypatch.syspath_prepend(tmp_path)
    from climber import search

    x = np.linspace(-1, 1, 40)
    y = 3 * x**4 + x**3 - x
    first, before, _ = search(x, y, 0)
    formula, after, kept = search(x, y, 2000)
    assert 0 < kept < 100
    assert after < before
    assert [np.abs(f(x) - y).sum() for f in (first, formula)] == pytest.approx([before, after])


def test_its_types_are_checked_against_our_stubs(python, tmp_path):
    (tmp_path / "mistake.py").write_text("import sngp\n\nsngp.Graph([1], [1]).mutate('root')\n")
    checked = python("-m", "mypy", "--disallow-any-unimported", "--no-error-summary", "climber", "mistake.py")
    assert len(checked.stdout.splitlines()) == 1, checked.stdout + checked.stderr
    assert checked.stdout.startswith('mistake.py:3: error: Argument 1 to "mutate" of "Graph" has incompatible type')


def test_every_declaration_and_stub_is_installed():
    def declarations(root):
        return {path.relative_to(root) for pattern in ("*.pxd", "*.pyi", "py.typed") for path in root.rglob(pattern)}

    assert declarations(INSTALLED) == declarations(Path(__file__).parents[2] / "src" / "sngp")
