import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8"), re.DOTALL)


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
    code = "\n".join(examples(page))
    monkeypatch.chdir(tmp_path)
    assert "assert " in code
    exec(code, {})


IMPORTS, *JOBS = examples("gallery")


@pytest.mark.parametrize("job", JOBS, ids=["spectrum", "seasons", "doses", "pendulum", "surrogate", "categories"])
def test_each_job_of_the_gallery_holds_by_itself(job, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "assert " in job
    exec(IMPORTS + job, {})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [ROOT / "README.md", ROOT / "examples" / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
