import numpy as np
import pytest

from sngp import Formula
from sngp.tracking import Tracker


class Source:
    """Makes batches with 1% noise, and feeds them to a tracker."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.tracker = Tracker(max_evals=60_000, names=["a", "b", "c"], random_state=0)

    def batch(self, law, rows=50, low=1, high=5, noise=0.01):
        X = self.rng.uniform(low, high, (rows, 3))
        y = Formula.parse(law, ["a", "b", "c"])(X)
        return X, y + self.rng.normal(0, noise * np.sqrt(np.mean(y**2)), rows)

    def feed(self, *laws, **options):
        """A batch of each law. Returns the kinds of the changes."""
        changes = [self.tracker.update(*self.batch(law, **options)) for law in laws]
        return [change.kind for change in changes if change]

    def miss(self, law, **options):
        """The tracker's error against the law, in units of the usual noise."""
        X, y = self.batch(law, 500, noise=0, **options)
        return 100 * np.linalg.norm(self.tracker.predict(X) - y) / np.linalg.norm(y)


@pytest.fixture
def source():
    return Source()
