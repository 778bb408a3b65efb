"""Short numbers: in the text of a result, and in a rounded formula."""

import re

import numpy as np
import pytest

import sngp
from sngp.display import with_error

YEARS = np.linspace(1960, 2000, 300)
LEVELS = 315.4 + 0.8337 * (YEARS - 1960) + 3.1 * np.sin(6.2832 * YEARS + 0.3)
LEVELS += np.random.default_rng(0).normal(0, 0.2, 300)


@pytest.fixture(scope="module")
def seasons():
    return sngp.fit(YEARS, LEVELS, names=["t"], template="a*t + b + c*sin(w*t + p)", random_state=0)


def error(formula):
    return np.sqrt(np.mean((formula(YEARS) - LEVELS) ** 2))


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (212.68358, 6.947, "212.7 ± 6.9"),
        (0.06412, 0.00828, "0.0641 ± 0.0083"),
        (2.1003, 0.0996, "2.10 ± 0.10"),
        (-0.0004, 0.52, "0.00 ± 0.52"),
        (31253343.0, 2.3e5, "3.125e7 ± 230000"),
        (1.8123e-13, 2.2e-15, "1.812e-13 ± 2.2e-15"),
        (9.81, 3e-17, "9.81 ± 3e-17"),
        (1.23456789, np.inf, "1.23457 ± inf"),
    ],
)
def test_a_value_ends_where_its_error_does(value, error, text):
    assert with_error(value, error) == text


def test_rounding_by_the_errors_costs_next_to_nothing(seasons):
    short = seasons.rounded()
    assert error(short.formula) < 1.001 * error(seasons.formula) and len(str(short.formula)) < len(str(seasons.formula))


def test_the_other_constants_make_up_for_a_rounded_one(seasons):
    short = seasons.rounded(4)
    assert all(float(f"{value:.4g}") == value for value in short.formula.constants)
    assert error(short.formula) < 0.5 * error(seasons.formula.rounded(4))
    assert short.expected_error == pytest.approx(error(short.formula), rel=0.1)
    with pytest.raises(ValueError, match="digits"):
        seasons.rounded(0)


def test_the_text_fits_a_terminal_and_breaks_no_number():
    x = np.linspace(0, 100, 200)
    y = sum(np.exp(-((x - centre) ** 2) / 30) for centre in (20.1, 50.2, 80.3)) + np.cos(977 * x**2) / 50
    template = "a*(1 + exp(-(x - m)**2/w) + b*exp(-(x - n)**2/v) + c*exp(-(x - o)**2/u)) + h"
    result = sngp.fit(x, y, names=["x"], template=template, random_state=0)
    lines, whole = str(result).splitlines(), str(result.formula)
    assert max(map(len, lines)) <= 80 < len(whole)
    shown = re.search(r"^y = (.*?)\nOn the", str(result), re.DOTALL | re.MULTILINE)[1]
    assert sngp.Formula.parse(shown)(x).tolist() == result.predict(x).tolist()
