"""The search's linear algebra, against NumPy's."""

import numpy as np
import pytest

from sngp.search._linear import damped_solution, least_squares

MAX_TERMS = 64


@pytest.mark.parametrize("size", [1, 2, 7, MAX_TERMS])
@pytest.mark.parametrize("damping", [0, 1e-3, 10])
def test_cholesky_solves_the_damped_system(size, damping):
    rng = np.random.default_rng(size)
    a, b = np.atleast_2d(np.corrcoef(rng.normal(size=(size, 200)))), rng.normal(size=size)
    expected = np.linalg.solve(a + damping * np.eye(size), b)
    np.testing.assert_allclose(damped_solution(np.tril(a), damping, b), expected, rtol=1e-9)


@pytest.mark.parametrize("off_diagonal", [1, 2, np.nan])
def test_cholesky_refuses_what_is_not_positive_definite(off_diagonal):
    assert damped_solution(np.array([[1, off_diagonal], [off_diagonal, 1]]), 0, np.ones(2)) is None


def test_damping_makes_a_singular_matrix_solvable():
    np.testing.assert_allclose(damped_solution(np.ones((2, 2)), 0.5, np.ones(2)), [0.4, 0.4])


@pytest.mark.parametrize("count", [1, 5, MAX_TERMS])
def test_a_basis_gives_the_least_squares_at_any_scale(count):
    rng = np.random.default_rng(count)
    columns, target, scales = rng.normal(size=(count, 96)), rng.normal(size=96), 10 ** rng.uniform(-50, 50, count)
    steps, found = least_squares(columns * scales[:, None], target)
    left = [target @ target] + [np.linalg.lstsq(columns[: j + 1].T, target, rcond=None)[1][0] for j in range(count)]
    np.testing.assert_allclose([remainder for remainder, _ in steps], np.divide(left[1:], left[:-1]), rtol=1e-9)
    np.testing.assert_allclose(found * scales, np.linalg.lstsq(columns.T, target, rcond=None)[0], rtol=1e-8)


def test_a_basis_keeps_its_digits_on_nearly_dependent_columns():
    """The condition number is about 1e9, whose square the normal equations could not bear."""
    columns = np.linspace(1, 2, 64) ** np.arange(8)[:, None]
    np.testing.assert_allclose(least_squares(columns, columns.sum(0))[1], np.ones(8), rtol=1e-5)


def test_a_basis_refuses_columns_that_add_nothing_or_are_not_finite():
    a, b, target = np.random.default_rng(0).normal(size=(3, 16))
    steps, found = least_squares(np.array([a, 0 * a, a * np.nan, a * np.inf, b, a - 3 * b]), target)
    assert [steps[j] for j in (1, 2, 3, 5)] == [(1, False), (np.inf, False), (np.inf, False), (1, False)]
    np.testing.assert_allclose(found, np.linalg.lstsq(np.c_[a, b], target, rcond=None)[0])


def test_a_full_basis_takes_no_more():
    *columns, target = np.random.default_rng(0).normal(size=(MAX_TERMS + 3, 96))
    steps, _ = least_squares(np.array(columns), target)
    assert [taken for _, taken in steps] == [True] * MAX_TERMS + [False] * 2
