"""Each loss against its definition, and its least-squares weights against its slope."""

import numpy as np
import pytest
from scipy.special import expit, xlogy
from sklearn.metrics import mean_poisson_deviance

import sngp
from sngp.inference import _losses
from sngp.inference.losses import LOSSES, resolve

RNG = np.random.default_rng(0)
Y, PREDICTED, WEIGHTS = RNG.integers(0, 2, 21) * 1.0, RNG.uniform(0.2, 0.8, 21), RNG.uniform(0.5, 2, 21)
DEFINITIONS = {
    "squared": lambda y, f: (y - f) ** 2,
    "relative": lambda y, f: (y - f) ** 2,  # its division is in the rows' weights
    "max": lambda y, f: (y - f) ** 2,  # as the search sees it
    "absolute": lambda y, f: abs(y - f),
    "huber": lambda y, f: np.where(abs(y - f) < 0.5, (y - f) ** 2, abs(y - f) - 0.25),
    "logistic": lambda y, f: -xlogy(y, expit(f)) - xlogy(1 - y, expit(-f)),
    "poisson": lambda y, f: 2 * (xlogy(y, y / f) - y + f),
}


def check(compiled, definition, rtol):
    total, residuals, weights = compiled.rows(PREDICTED, Y, WEIGHTS)
    assert total == pytest.approx(WEIGHTS**2 @ definition(Y, PREDICTED))
    slopes = WEIGHTS**2 * (definition(Y, PREDICTED + 1e-6) - definition(Y, PREDICTED - 1e-6)) / 2e-6
    np.testing.assert_allclose(-2 * residuals * weights, slopes, rtol=rtol)


@pytest.mark.parametrize("name", LOSSES)
def test_a_named_loss(name):
    check(resolve(name, lambda: 5.0).compiled(), DEFINITIONS[name], 0.05 if name == "absolute" else 1e-6)


def test_a_users_loss_and_a_power():
    def quartic(y, predicted):
        return (y - predicted) ** 4

    check(resolve(quartic, lambda: 1.0).compiled(), quartic, 1e-5)
    check(_losses.Power(4, 1.0), lambda y, f: WEIGHTS**2 * quartic(y, f), 1e-6)


def test_counts(rng):
    x = rng.uniform(0, 5, 2000)
    y = rng.poisson(20.7 * np.exp(-0.8 * x))
    result = sngp.fit(x, y, loss="poisson", max_evals=1_000_000, random_state=0)
    assert result.loss == pytest.approx(mean_poisson_deviance(y, result.predict(x)))
    np.testing.assert_allclose(result.predict([0.5, 2, 4]), 20.7 * np.exp(-0.8 * np.array([0.5, 2, 4])), rtol=0.1)
    rate = sngp.fit(x, y, loss="poisson", template="a*exp(-0.8*x0)").constants[0]
    assert rate.standard_error == pytest.approx(rate.value / np.sqrt(y.sum()), rel=0.05)
    with pytest.raises(ValueError, match="needs counts"):
        sngp.fit(x, y - 1, loss="poisson")
