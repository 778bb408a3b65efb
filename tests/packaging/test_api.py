import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import sngp

PAGE = Path(__file__).parents[2] / "docs" / "api.md"


def test_the_page_lists_every_name_and_parameter():
    rows = [line.split("|")[1] for line in PAGE.read_text(encoding="utf-8").splitlines() if line.startswith("| `")]
    assert {row.strip(" `") for row in rows} == {*sngp.__all__, *inspect.signature(sngp.fit).parameters}


@pytest.mark.parametrize("name", sngp.__all__)
def test_every_name_has_a_docstring(name):
    assert getattr(sngp, name).__doc__


def test_a_fit_imports_only_what_it_needs():
    heavy = {"concurrent.futures", "joblib", "pandas", "scipy", "sklearn", "sngp.paper", "sympy"}
    script = f"import sys, sngp; sngp.fit([1, 2, 3], [2, 4, 6], max_evals=1000); print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_frames_name_their_extra(monkeypatch):
    result = sngp.fit([1, 2, 3], [2, 4, 6], max_evals=1000, random_state=0)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match=r"pip install \"\.\[frames\]\""):
        result.to_frame()
