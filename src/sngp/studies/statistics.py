"""Confidence intervals, tests of a difference, and Holm's correction."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence

import numpy as np

LEVEL = 0.05
TESTS = ("t", "rank")


def mean_interval(values: np.ndarray) -> tuple[float, float]:
    """Student's 95% interval for the mean. NaN with one value, or with an infinite one."""
    from scipy.special import stdtrit

    if len(values) < 2 or not np.isfinite(values).all():
        return math.nan, math.nan
    margin = stdtrit(len(values) - 1, 1 - LEVEL / 2) * values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)


def rate_interval(successes: int, runs: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share, in per cent. Unlike Student's, it has a width at 0 and at 100."""
    from scipy.stats import binomtest

    low, high = binomtest(successes, runs).proportion_ci(1 - LEVEL, "wilson")
    return 100 * float(low), 100 * float(high)


def p_value(first: np.ndarray, second: np.ndarray, test: str) -> float:
    """Two-sided, by Student's t-test or by Mann and Whitney's rank test. NaN where the test is undefined."""
    from scipy.stats import mannwhitneyu, ttest_ind

    if min(len(first), len(second)) < 2:
        return math.nan
    if len({*first, *second}) == 1:
        return 1.0
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of a sample without spread
        return float((ttest_ind if test == "t" else mannwhitneyu)(first, second).pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, raised so that the chance of any false finding among them stays within the level."""
    p = np.array(p_values, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return p.tolist()
