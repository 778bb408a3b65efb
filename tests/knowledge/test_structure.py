import re
from pathlib import Path

import numpy as np
import pytest

import sngp
from sngp.nodes import Apply

X = np.linspace(-1, 1, 50)


def fit(y, **options):
    return sngp.fit(X, y, names=["x"], max_evals=500_000, random_state=0, **options)


def exp_depth(nodes, position=-1):
    if not isinstance(node := nodes[position], Apply):
        return 0
    return (node.operator.name == "exp") + max(exp_depth(nodes, operand) for operand in node.operands)


def test_a_ban_holds_for_the_whole_front():
    y = np.exp(np.exp(X))
    assert exp_depth(fit(y).formula.nodes) == 2
    assert max(exp_depth(formula.nodes) for formula, _ in fit(y, bans={"exp": ["exp", "ln"]}).front) == 1


@pytest.mark.parametrize(("dear", "cheap"), [("sin", "tanh"), ("tanh", "sin")])
def test_costs_choose_between_like_formulas(dear, cheap):
    y = (np.sin(X) + np.tanh(X)) / 2 + 0.05 * np.random.default_rng(0).standard_normal(50)
    assert dear not in str(fit(y, operators="+ * sin tanh", costs={dear: 30, cheap: 0}).formula)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": {"sine": 1}}, "unknown operator 'sine'"),
        ({"costs": {"sin": -1}}, "from 0 to 100"),
        ({"costs": ["sin"]}, "must map"),
        ({"bans": {"exp": "expo"}}, "unknown operator 'expo'"),
        ({"bans": {"exp": 1}}, "must map"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit(X, **options)


def test_the_documented_examples_run():
    page = (Path(__file__).parents[2] / "docs" / "knowledge.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
