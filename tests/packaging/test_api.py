import ast
import doctest
import inspect
import re
import subprocess
import sys
import typing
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
CALLABLES = {name: value for name, value in PUBLIC.items() if callable(value)}
METHODS = {
    f"{name}.{key}": method
    for name, value in CALLABLES.items()
    if inspect.isclass(value)
    for key, method in inspect.getmembers(value, lambda member: inspect.isroutine(member) and callable(member))
    if key[0] != "_" and str(getattr(method, "__module__", "")).startswith("sngp")
}


def parameters(value):
    if value is sngp.paper.Algorithm:  # a protocol is never called
        return set()
    if value is sngp.Graph:  # a compiled class has no signature, except in its stub
        stub = ast.parse((Path(sngp.__file__).parent / "_core.pyi").read_text(encoding="utf-8"))
        init = next(node for node in ast.walk(stub) if getattr(node, "name", None) == "__init__")
        return {node.arg for node in ast.walk(init) if isinstance(node, ast.arg)} - {"self"}
    return set(inspect.signature(value).parameters) - {"self"}


def documented(value):
    """The names of a docstring's entries under Parameters and Attributes."""
    sections = re.findall(r"^(?:Parameters|Attributes)\n-+\n((?:.+\n?)+)", inspect.getdoc(value), re.MULTILINE)
    entries = [line.split(" : ")[0] for line in "\n".join(sections).splitlines() if not line.startswith(" ")]
    return set(re.findall(r"\w+", " ".join(entries)))


def test_the_page_lists_every_name_and_parameter():
    rows = [line.split("|")[1] for line in PAGE.read_text(encoding="utf-8").splitlines() if line.startswith("| `")]
    assert set(re.findall("`(.*?)`", "".join(rows))) == {*PUBLIC, *inspect.signature(sngp.fit).parameters}


@pytest.mark.parametrize("name", CALLABLES)
def test_every_name_has_a_docstring(name):
    value = PUBLIC[name]
    assert value.__doc__ and not value.__doc__.startswith(value.__name__ + "(")  # as a dataclass makes up
    members = [key for key, member in vars(value).items() if inspect.isroutine(member) or type(member) is property]
    assert [key for key in members if key[0] != "_" and not getattr(value, key).__doc__] == []


@pytest.mark.parametrize("name", CALLABLES | METHODS)
def test_every_parameter_is_documented(name):
    value = (CALLABLES | METHODS)[name]
    assert parameters(value) <= documented(value)
    assert inspect.isclass(value) or documented(value) <= parameters(value)


@pytest.mark.parametrize("name", CALLABLES | METHODS)
def test_type_hints_resolve(name):
    value = (CALLABLES | METHODS)[name]
    typing.get_type_hints(value)
    if inspect.isclass(value):
        typing.get_type_hints(value.__init__)


@pytest.mark.parametrize("name", sngp.__all__)
def test_every_name_has_an_example_that_runs(name):
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert attempted and not failed


def test_a_fit_imports_only_what_it_needs():
    heavy = {"concurrent.futures", "joblib", "pandas", "scipy", "sklearn", "sngp.paper", "sympy"}
    script = f"import sys, sngp; sngp.fit([1, 2, 3], [2, 4, 6], max_evals=1000); print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pint", None)
    with pytest.raises(ImportError, match=re.escape('pip install ".[units]"')):
        sngp.fit([1, 2, 3], [2, 4, 6], units={"x0": "m", "y": "m"})
