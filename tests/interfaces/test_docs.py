import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "page",
    [
        "../README",
        "getting-started",
        "architecture",
        "search",
        "curves",
        "dynamics",
        "noise",
        "estimators",
        "formulas",
        "results",
        "report",
        "scaling",
        "groups",
    ],
)
def test_the_examples_hold(page, tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    assert "assert " in code
    exec(code, {})
