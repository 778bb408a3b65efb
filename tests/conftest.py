import signal

import numpy as np
import pytest

# A shell's background job ignores Ctrl-C, and so would the tests of it and the processes that they start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def rng():
    return np.random.default_rng(7)
