"""The table of odds and prices reaches the compiled search."""

import re
from pathlib import Path

import numpy as np

from sngp.inference.dataset import Dataset
from sngp.search import hybrid, tuning
from sngp.search.rules import Rules
from sngp.search.tuning import Tuning


def front(**changes):
    X = np.random.default_rng(0).uniform(1, 2, (60, 2))
    rules = Rules.of()._replace(tuning=Tuning(**changes))
    search = hybrid.start(Dataset(X, np.sin(9 * X[:, 0] * X[:, 1]) + X[:, 0] ** X[:, 1]), 0, rules)
    search.advance()
    return search.work, [entry.loss for entry in search.ranked()]


def test_a_search_follows_its_own_table():
    assert front() == front() != front(move_sum=0.9)
    assert front() != front(exploring_term_cost=(3, 4))


def test_every_field_is_read():
    """Cython passes over a field that the struct lacks."""
    folder = Path(tuning.__file__).parent
    sources = "".join(path.read_text(encoding="utf-8") for path in [*folder.glob("*.pyx"), *folder.glob("*.py")])
    is_wheel = not (folder / "_step.pyx").exists()
    assert is_wheel or set(re.findall(r"\btuning\.(\w+)", sources)) >= set(Tuning._fields)
