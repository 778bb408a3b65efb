"""The short form of benchmarks/survival.py."""

from functools import partial

import pytest
import survival

import sngp


@pytest.mark.parametrize(
    ("check", "count", "answer"),
    [
        (survival.parser, 10_000, "read"),
        (survival.files, 3000, "read"),
        (survival.results, 2000, "read"),
        (survival.dates, 500, "read"),
        (survival.templates, 50, "fitted"),
        (survival.equations, 30, "fitted"),
        (partial(survival.tables, max_evals=50_000), 200, "fitted"),
    ],
    ids=["parser", "files", "results", "dates", "templates", "equations", "tables"],
)
def test_each_case_is_answered_or_refused(check, count, answer):
    outcomes, failures = survival.run(check, range(count))
    assert failures == {}
    assert set(outcomes) == {answer, "refused"}


def test_a_tiny_y_does_not_overflow_the_relative_weights():
    assert survival.run(partial(survival.tables, max_evals=50_000), [8241]) == ({"fitted": 1}, {})


@pytest.mark.parametrize("field", ["name", "category"])
def test_a_saved_constant_with_one_level_astray_is_refused(field):
    x, groups = [1, 2, 3, 4] * 2, ["a"] * 4 + ["b"] * 4
    saved = sngp.fit(x, [2.1, 4, 6.1, 8, 5, 10.1, 15, 20.1], groups=groups, template="k*x0", shared=[]).to_dict()
    saved["constants"][0][field] = "other"
    with pytest.raises(ValueError, match="constants do not belong"):
        sngp.Result.from_dict(saved)


def test_a_saved_constant_of_a_plain_formula_has_no_category():
    saved = sngp.fit([1, 2, 3, 4], [2.1, 4, 6.1, 8], template="k*x0").to_dict()
    saved["constants"][0]["category"] = "other"
    with pytest.raises(ValueError, match="constants do not belong"):
        sngp.Result.from_dict(saved)


def test_a_date_with_endless_minutes_is_no_date():
    formula = sngp.fit({"day": ["2024-01-01", "2024-01-05", "2024-01-09"]}, [0, 4, 8], random_state=0).formula
    with pytest.raises(ValueError, match="day"):
        formula({"day": ["2024/01/20 00:" + "9" * 30]})


def test_a_number_under_three_signs_reads_back():
    assert str(sngp.Formula.parse("-(--2)*x")) == "-2*x"
