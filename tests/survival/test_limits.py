"""The limits of docs/limits.md: what is at a limit is taken, and what is past it is refused."""

import numpy as np
import pytest

import sngp
from sngp import Formula, checks

X = np.linspace(1, 2, 10)


def fit(X=X, y=X, **options):
    return sngp.fit(X, y, max_evals=1000, random_state=0, **options).formula


def rows(count):
    return np.random.default_rng(0).uniform(1, 2, (3, count))


@pytest.mark.parametrize(
    ("make", "at", "past", "message"),
    [
        (lambda n: fit(X[:n], X[:n]), 1, 0, "empty"),
        (lambda n: fit(rows(n), X[:3]), 100_000, 100_001, "the limit is 100,000"),
        (lambda n: fit(max_size=n), 150, 151, "from 1 to 150"),
        (lambda top: fit(y=X / 2 * top), 1e150, 1.1e150, "too large"),
        (lambda span: fit(y=(X - 1) * span), 1.1e-150, 0.9e-150, "varies too little"),
        (lambda top: fit(X / 2 * top), 1.7e308, np.inf, "infinity"),
        (lambda sigma: fit(sigma=sigma), 0.9e150, 1e150, "sigma must be"),
        (lambda sigma: fit(sigma=sigma), 1.1e-150, 1e-150, "sigma must be"),
        (lambda n: Formula.parse("x0".ljust(n)), 1_000_000, 1_000_001, "1,000,000 characters"),
        (lambda n: Formula.parse("x0" + "+x0" * (n - 1)), 100_000, 100_001, "100,000 nodes"),
        (lambda n: Formula.parse("sin(" * n + "x0" + ")" * n), 1000, 1001, "1,000 levels"),
    ],
)
def test_a_limit(make, at, past, message):
    assert isinstance(make(at), Formula)
    with pytest.raises(ValueError, match=message):
        make(past)


def test_a_population_has_at_most_ten_million_nodes():
    with pytest.raises(ValueError, match="to 10,000,000"):
        sngp.Graph(X, X, size=10**7 + 1)


def test_either_version_of_cgroups_limits_the_memory(tmp_path, monkeypatch):
    (tmp_path / "v2").write_text("max\n")
    (tmp_path / "v1").write_text("200000000\n")
    monkeypatch.setattr(checks, "_CGROUP_LIMITS", (tmp_path / "v2", tmp_path / "v1"))
    with pytest.raises(MemoryError, match="0.2 GB of memory"):
        checks.check_memory("these", 190_000_000)
