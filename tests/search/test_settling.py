"""A default fit ends once its answer has settled."""

import numpy as np
import pytest

import sngp
from sngp.inference.correlation import looks_like_noise
from sngp.search.hybrid import DEFAULT_EVALS

X = np.random.default_rng(0).uniform(1, 5, (300, 2))
NOISE = np.random.default_rng(1).normal(size=300)
Y = 2.37 * X[:, 0] / X[:, 1] + 0.05 * NOISE


def test_a_noisy_law_ends_early_and_a_seed_fixes_it():
    first, second = (sngp.fit(X, Y, random_state=0, n_jobs=jobs) for jobs in (1, 2))
    assert first.stop_reason == "settled" and first.evaluations < DEFAULT_EVALS / 10
    assert first.formula.size == 5 and first.formula.constants == pytest.approx([2.37], rel=0.01)
    assert (first.front, first.evaluations) == (second.front, second.evaluations)


def test_an_explicit_budget_is_spent():
    result = sngp.fit(X, Y, max_evals=3_000_000, random_state=0)
    assert result.stop_reason == "budget" and result.evaluations >= 3_000_000


@pytest.mark.parametrize("rows", [20, 100, 500])
def test_gaussian_noise_looks_like_noise(rows):
    rng = np.random.default_rng(rows)
    assert sum(looks_like_noise(rng.normal(size=rows), rng.random((rows, 3))) for _ in range(100)) >= 97


@pytest.mark.parametrize(
    "residuals",
    [NOISE + 1.5 * np.sin(3 * X[:, 0]), 1 / NOISE, np.cos(1e4 * X[:, 0] * X[:, 1]), np.zeros(300)],
    ids=["a missed term", "poles", "a fast wave", "nothing"],
)
def test_structure_does_not(residuals):
    assert not looks_like_noise(residuals, X)
