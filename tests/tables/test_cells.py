import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sngp.tables.cells import number

quick = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("cell", "value"),
    {
        "1,5": 1.5, "0,387": 0.387, "1,234.5": 1234.5, "1.234,5": 1234.5, "1\xa0234,5": 1234.5, "1'234.5": 1234.5,
        "1.234.567": 1234567, "12,34,567": 1234567, "\u22122": -2, "(0.25)": -0.25, "3-": -3, "-$5.50": -5.5,
        "12 %": 0.12, "1.5D+03": 1500, "1,5e-3": 0.0015, "1.234e0": 1.234, "\uff11\uff0e\uff15": 1.5, ".5": 0.5,
    }.items(),
)  # fmt: skip
@pytest.mark.parametrize("mark", ".,")
def test_numbers_that_need_no_decimal_mark(cell, value, mark):
    assert number(cell, mark) == value


def test_the_mark_settles_three_digits():
    assert [number("1,234", "."), number("1,234", ",")] == [1234, 1.234]
    assert [number("1.234", "."), number("1.234", ",")] == [1.234, 1234]


@pytest.mark.parametrize("cell", ["1_2", "10²", "31.01.2024", "1-2", "1 2", "inf", "1e999", "#DIV/0!", "<5", "3d", "$"])
def test_text(cell):
    assert number(cell) is None


@pytest.mark.parametrize("cell", ["", "NA", "n/a", "NaN", "#N/A", "null", "?", "-"])
def test_missing(cell):
    assert math.isnan(number(cell))


@quick
@given(st.floats(-1e12, 1e12), st.integers(0, 6))
def test_grouped_numbers_read_back(value, places):
    english, expected = f"{value:,.{places}f}", float(f"{value:.{places}f}")
    assert number(english, ".") == expected
    assert number(english.translate(str.maketrans(".,", ",.")), ",") == expected
