import numpy as np
import pytest

import sngp


@pytest.fixture(scope="session")
def hostile():
    """A fit by groups, with its rows and the keywords of its report. Every text tries to be more than text."""
    rng = np.random.default_rng(0)
    X = {"</script><script>document.title='run'</script>": rng.uniform(1, 5, 90), "$a^$\\": rng.uniform(1, 5, 90)}
    groups = np.repeat(['=cmd|"/c calc"!A1', "<img src=x.png>", "{{ 7*7 }}<!--"], 30)
    x, _ = X.values()
    y = np.repeat([1.3, 2.1, 3.4], 30) * x**2 + rng.normal(0, 0.3, 90)
    result = sngp.fit(X, y, groups=groups, max_evals=300_000, random_state=0)
    about = {"target": "</title><b>y", "groups": groups, "command": "sngp fit '<i>&amp;.csv'", "left_out": ["<hr>"]}
    return result, X, y, about
