"""Imports follow the diagram in docs/architecture.md."""

import re
from fnmatch import fnmatch
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = [path for path in (ROOT / "src" / "sngp").rglob("*") if path.suffix in (".py", ".pyx", ".pxd")]
DIAGRAM = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").split("```text")[1].split("```")[0]
LAYERS = [line.split("   ")[0].replace("/", "").split() for line in DIAGRAM.strip().splitlines()]


def module(path):
    return ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")


def imports():
    """For each module, the others that it imports at run time, inside functions too."""
    found = {module(path): set() for path in SOURCES}
    for path in SOURCES:
        text = re.sub(r"if TYPE_CHECKING:\n(    .*\n|\n)*", "", path.read_text(encoding="utf-8"))
        for origin, names in re.findall(r"^ *from (\.\S*|sngp\S*) c?import (\([^)]*|.*)", text, re.MULTILINE):
            origin = resolve_name(origin, module(path.with_name("__init__")))
            members = (f"{origin}.{name}" for name in re.findall(r"\w+", names))
            found[module(path)] |= {member if member in found else origin for member in members}
    return {name: others - {"sngp"} for name, others in found.items() if name not in ("sngp", "sngp.__main__")}


def layer(name):
    places = [place for place, parts in enumerate(LAYERS) for part in parts if fnmatch(name.split(".")[1], part)]
    assert places, f"{name} is not in the diagram"
    return places[0]


def test_imports_point_downwards():
    pairs = [(name, other) for name, others in imports().items() for other in (name, *others)]
    assert ("sngp.cli.fit", "sngp.fitting") in pairs and ("sngp._climb", "sngp._core") in pairs
    assert [(name, other) for name, other in pairs if layer(other) < layer(name)] == []


def test_no_import_goes_in_a_circle():
    TopologicalSorter(imports()).prepare()
