import math
import random

import numpy as np
import pytest

from sngp.formula import Formula
from sngp.nodes import Apply, Constant, Variable
from sngp.operators import OPERATORS, Operator

NUMBERS = [2, 3, -2, 0.5, -82.5, 1e-3, 1 / 3, math.pi]


def _grow(rng, length):
    nodes = [Variable(0), Variable(1), *(Constant(rng.choice(NUMBERS), rng.random() < 0.5) for _ in range(2))]
    usual = [*OPERATORS.values(), *4 * [OPERATORS[name] for name in ("add", "sub", "mul", "div", "neg")]]
    for operator in rng.choices(usual, k=length):
        operands = [len(nodes) - 1, rng.randrange(len(nodes))]
        rng.shuffle(operands)
        if operator.name == "powi":
            operands[1] = len(nodes)
            nodes.append(Constant(rng.choice([-2, -1, 2, 5])))
        nodes.append(Apply(operator, tuple(operands[: operator.arity])))
    return Formula(nodes, ["x0", "x1"])


@pytest.fixture(scope="session")
def grow():
    """Makes a random formula of x0 and x1 from a seed and a number of operations."""
    return lambda seed, length: _grow(random.Random(seed), length)


@pytest.fixture(scope="session")
def chain():
    """Makes a formula that applies one operator again and again, each time to the last node alone."""

    def make(name, length, names=("x0",)):
        operator = OPERATORS[name]
        return Formula([Variable(0), *(Apply(operator, (i,) * operator.arity) for i in range(length))], names)

    return make


@pytest.fixture
def hypot():
    return Operator("hypot", 2, function=np.hypot)


@pytest.fixture(scope="session")
def awkward_names():
    return [
        "mass (kg)", "a b", "a_b", "T [°C]", "it's", 'say "x"', "two\nlines", "*/ x", "$a", "=1+1", "back\\", "",
        "\x1b[31m", "\u202e", "<b>", "100%", "{", "pi", "sin", "asin", "lambda", "I", "E", "β", "t1", "x0", "2", "²",
    ]  # fmt: skip
