"""The scans find what the data hold, and the search puts curves together from it."""

import numpy as np
import pytest

import sngp
from sngp.search._scan import place
from sngp.search.blocks import BLOCKS

X = np.random.default_rng(0).uniform(0, 100, 400)
NOISE = np.random.default_rng(1).standard_normal(400)


def fit(x, y, evals=3_000_000, **options):
    return sngp.fit(x, y, names=["x"], max_evals=evals, random_state=0, **options)


def values(result, name):
    return [constant.value for constant in result.constants if constant.name.startswith(name)]


def scan(block, x, y):
    return place(BLOCKS[block], x, y, np.ones(len(x)), np.ones((1, len(x))), 0)


@pytest.mark.parametrize("frequency", [0.3, 7.7, 190.3])
def test_the_periodogram_needs_no_even_rows(frequency):
    slope, shift = scan("sine", X, np.sin(frequency * X + 1) + NOISE)
    assert abs(np.corrcoef(np.sin(slope * X + shift), np.sin(frequency * X + 1))[0, 1]) > 0.9


def test_the_periodogram_prefers_the_lowest_alias():
    x = np.arange(200.0)
    assert scan("sine", x, np.sin((6 * np.pi + 0.9) * x))[0] == pytest.approx(0.9, abs=0.01)


def test_a_narrow_peak_is_placed():
    slope, shift = scan("gaussian", X, np.exp(-((X - 71.3) ** 2)) + 0.05 * NOISE)
    assert -shift / slope == pytest.approx(71.3, abs=0.3) and abs(slope) == pytest.approx(1, rel=0.4)


def test_exact_waves_and_a_step():
    x, unit = np.linspace(0, 100, 300), np.linspace(0, 1, 200)
    assert str(fit(x, np.sin(1.759 * x)).formula) == "sin(1.759*x)"
    assert str(fit(unit, unit * np.sin(20 * np.pi * unit)).formula) == "x*sin(20*pi*x)"
    assert str(fit(unit, 1.0 * (unit < 0.5)).formula) in ("step(0.5 - x)", "1 - step(x - 0.5)")


def test_a_wave_on_a_product_of_two_columns():
    table = np.random.default_rng(0).uniform(-5, 5, (300, 2))
    a, b = table.T
    result = sngp.fit(table, (a - 3) * (b - 3) + 2 * np.sin((a - 4) * (b - 4)), random_state=0)
    assert result.stop_reason == "exact" and result.formula.size <= 21


def test_two_bells_on_a_decay():
    y = 9 * np.exp(-0.03 * X) + 7 * np.exp(-((X - 41) ** 2) / 50) + 5 * np.exp(-((X - 58) ** 2) / 72) + 0.1 * NOISE
    result = fit(X, y, 12_000_000)
    assert values(result, "centre") == pytest.approx([41, 58], abs=0.3)
    width = next(constant for constant in result.constants if constant.name == "width_1")
    assert (width.derived[0].name, width.derived[0].value) == ("full width", pytest.approx(11.77, rel=0.03))
    assert sngp.Result.from_dict(result.to_dict()).constants == result.constants


def test_a_histogram_with_two_peaks():
    """Old Faithful's waiting times (Azzalini and Bowman, 1990), counted in bins of three minutes."""
    counts = [1, 12, 13, 18, 19, 14, 10, 10, 4, 11, 14, 29, 33, 39, 22, 11, 8, 3, 1]
    result = fit(np.arange(43.5, 100, 3)[: len(counts)], counts, 12_000_000)
    assert values(result, "centre") == pytest.approx([54.6, 80.4], abs=1)


def test_a_saturation_has_the_published_constants():
    """Treloar's puromycin rows; Bates and Watts (1988) give 212.7 ± 6.9 and 0.0641 ± 0.0083."""
    rate = [76, 47, 97, 107, 123, 139, 159, 152, 191, 201, 207, 200]
    result = fit(np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2), rate)
    assert str(result.rounded().formula) == "212.7*x/(0.0641 + x)"
    assert "level = 212.7 ± 6.9, midpoint = 0.0641 ± 0.0083" in str(result)


@pytest.mark.parametrize("options", [{"operators": "+ - * / exp"}, {"max_size": 9}, {"bans": {"exp": "div"}}])
def test_the_rules_hold_after_the_rewriting(options):
    result = fit(X, 5 * np.exp(-((X - 40.3) ** 2) / 90) + 0.1 * NOISE, 500_000, **options)
    assert "-0.5*(" not in str(result.formula) and result.formula.size <= options.get("max_size", 80)
    assert result.r2 > 0.9


def test_five_peaks_keep_their_natural_form_unless_the_user_limits_the_size(rng, tmp_path):
    x = np.linspace(0, 100, 600)
    peaks = [(3.1, 11.3, 2.2), (5.2, 29.7, 2.7), (2.3, 50.4, 1.7), (4.4, 68.8, 3.1), (3.7, 88.2, 2.4)]
    text = " + ".join(f"{height}*exp({-0.5 / width**2}*(x0 - {centre})**2)" for height, centre, width in peaks)
    y = sngp.Formula.parse(text)(x) + rng.normal(0, 0.03, 600)
    options = {"guesses": [text], "max_evals": 100_000, "random_state": 0}
    for _ in range(2):  # the second goes on from the first
        result = sngp.fit(x, y, checkpoint=tmp_path / "run.json", **options)
        assert result.formula.constants == pytest.approx(np.ravel(peaks), rel=0.02)
    assert sngp.fit(x, y, max_size=60, **options).formula.size <= 60
