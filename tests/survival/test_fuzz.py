"""The short form of benchmarks/survival.py."""

from functools import partial

import pytest
import survival


@pytest.mark.parametrize(
    ("check", "count", "answer"),
    [
        (survival.parser, 10_000, "read"),
        (survival.files, 3000, "read"),
        (partial(survival.tables, max_evals=50_000), 200, "fitted"),
    ],
    ids=["parser", "files", "tables"],
)
def test_each_case_is_answered_or_refused(check, count, answer):
    outcomes, failures = survival.run(check, range(count))
    assert failures == {}
    assert set(outcomes) == {answer, "refused"}


def test_a_tiny_y_does_not_overflow_the_relative_weights():
    assert survival.run(partial(survival.tables, max_evals=50_000), [8241]) == ({"fitted": 1}, {})
