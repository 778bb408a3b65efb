import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import sngp

PAGE = Path(__file__).parents[2] / "docs" / "api.md"
PACKAGES = [
    import_module(f"sngp.{name}") for name in ("estimators", "formula", "paper", "studies", "tables", "tracking")
]
PUBLIC = {name: getattr(sngp, name) for name in sngp.__all__} | {
    f"{package.__name__.removeprefix('sngp.')}.{name}": getattr(package, name)
    for package in PACKAGES
    for name in package.__all__
    if name not in sngp.__all__
}


def test_the_page_lists_every_name_and_parameter():
    rows = [line.split("|")[1] for line in PAGE.read_text(encoding="utf-8").splitlines() if line.startswith("| `")]
    assert set(re.findall("`(.*?)`", "".join(rows))) == {*PUBLIC, *inspect.signature(sngp.fit).parameters}


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if callable(value)])
def test_every_name_has_a_docstring(name):
    value = PUBLIC[name]
    assert value.__doc__ and not value.__doc__.startswith(value.__name__ + "(")  # as a dataclass makes up
    members = [key for key, member in vars(value).items() if inspect.isroutine(member) or type(member) is property]
    assert [key for key in members if key[0] != "_" and not getattr(value, key).__doc__] == []


def test_a_fit_imports_only_what_it_needs():
    heavy = {"concurrent.futures", "joblib", "pandas", "scipy", "sklearn", "sngp.paper", "sympy"}
    script = f"import sys, sngp; sngp.fit([1, 2, 3], [2, 4, 6], max_evals=1000); print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pint", None)
    with pytest.raises(ImportError, match=re.escape('pip install ".[units]"')):
        sngp.fit([1, 2, 3], [2, 4, 6], units={"x0": "m", "y": "m"})
