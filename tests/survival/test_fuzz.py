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
