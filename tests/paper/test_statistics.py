import numpy as np
import pytest

from sngp.studies import statistics


def test_intervals():
    assert statistics.mean_interval(np.array([1.0, 2, 3, 4, 5])) == pytest.approx((1.0368, 4.9632), abs=1e-4)
    assert statistics.rate_interval(0, 100) == pytest.approx((0, 3.699), abs=1e-3)
    assert np.isnan([statistics.mean_interval(np.array(values)) for values in ([1.0], [1, np.inf])]).all()


def test_p_values():
    low, high = np.array([1.0, 2, 3, 4]), np.array([5.0, 6, 7, 8])
    assert statistics.p_value(low, high, "t") == pytest.approx(0.004659, abs=1e-6)
    assert statistics.p_value(low, high, "rank") == pytest.approx(2 / 70)
    assert statistics.p_value(np.ones(4), np.ones(4), "t") == 1
    assert np.isnan(statistics.p_value(low[:1], high, "t"))


def test_holm():
    np.testing.assert_allclose(statistics.holm([0.04, np.nan, 0.01, 0.03, 0.9]), [0.09, np.nan, 0.04, 0.09, 0.9])
    assert statistics.holm([]) == []
