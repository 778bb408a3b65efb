"""What a report says, read without a browser."""

import html
import json
import re
import shlex
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import sngp
from sngp import Entry, Formula
from sngp.cli import main
from sngp.cli.outputs import repeatable
from sngp.display import with_error
from sngp.panels import Axis
from sngp.report import charts

RNG = np.random.default_rng(0)
A, B, NOISE = RNG.uniform(1, 5, 60), RNG.uniform(1, 5, 60), RNG.normal(0, 0.05, 60)
DAYS = np.datetime64("2024-01-01") + np.arange(60)
KINDS = {
    "exact": ({"a": A}, 2 * A, {}),
    "constant": ({"a": A}, np.full(60, 3.0), {}),
    "dates": ({"day": DAYS}, np.arange(60) + NOISE, {}),
    "durations": ({"lag": DAYS - DAYS[0]}, np.arange(60) + NOISE, {}),
    "a category alone": ({"c": np.tile(["p", "q"], 30)}, np.tile([1, 5], 30) + NOISE, {}),
    "names": ({"id": [f"n{i}" for i in range(60)], "a": A}, A + NOISE, {}),
    "template": ({"a": A}, 2 * A / (1 + A) + NOISE, {"template": "top*a/(half + a)"}),
    "parts": ({"a": A, "b": B}, A**2 * B, {"template": "f(a)*b"}),
    "logistic": ({"a": A, "b": B}, A + 20 * NOISE > B, {"loss": "logistic"}),
    "counts": ({"a": A}, RNG.poisson(3 * A), {"loss": "poisson", "holdout": 0.2}),
    "paper": ({"a": A}, A**2 + A, {"algorithm": sngp.GP(population=20, generations=3), "max_evals": None}),
    "letters that the font lacks": ({"温度": A}, 2.37 * A + NOISE, {}),
}


class Page(HTMLParser):
    """A report's tags, the text that a reader sees, and its plots' data."""

    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.texts = Path(path).read_text(encoding="utf-8"), [], []
        self.feed(self.source)
        self.text = " ".join(" ".join(self.texts).split())
        self.data = json.loads(re.search(r'id="data">(.*?)</script>', self.source)[1])

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self.texts.append(data)


def written(result, path, *rows, **about):
    result.report(path / "report.html", *rows, **about)
    return Page(path / "report.html")


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_fit_has_a_report(kind, tmp_path):
    X, y, options = KINDS[kind]
    result = sngp.fit(X, y, random_state=0, **{"max_evals": 50_000} | options)
    page = written(result, tmp_path, X, y)
    assert all(model["stacks"] for model in page.data["models"]) and "all 60 rows" in page.text
    assert all(formula.python() in page.texts for formula, _ in result.front)
    assert all(with_error(one.value, one.standard_error) in page.text for one in result.constants)
    assert all(note in page.text for note in result.notes)
    assert ('class="equation plain"' in page.source) == ("font" in kind)


def test_a_loaded_result_has_a_report_without_rows(tmp_path):
    result = sngp.load(Path(__file__).parents[1] / "formats" / "result-1.json")
    page = written(result, tmp_path)
    assert "holds no sample of the data" in page.text and result.formula.c() in page.texts
    assert not any(model["stacks"] for model in page.data["models"])


def test_users_text_adds_no_markup_and_nothing_is_linked(hostile, tmp_path):
    result, X, y, about = hostile
    page = written(result, tmp_path, X, y, **about)
    names = [tag for tag, _ in page.tags]
    assert names.count("script") == 2 and not {"img", "hr", "i", "link", "a"} & set(names)
    assert all(link.startswith("#") for _, own in page.tags for key, link in own.items() if key in ("href", "src"))
    assert {about["command"], *about["left_out"], *about["groups"]} <= set(page.texts)


def test_a_form_that_cannot_be_exported_says_why(tmp_path):
    soft = sngp.Operator.of(np.tanh, "soft")
    result = sngp.fit({"a": A}, 2.37 * np.tanh(A), template="k*soft(a)", operators=["*", soft])
    assert "the operator 'soft' has no form in it" in written(result, tmp_path, {"a": A}, A).text


def test_a_large_table_and_a_long_front_stay_under_two_megabytes(tmp_path):
    X = np.random.default_rng(0).uniform(1, 2, (100_000, 10))
    terms = [f"{function}(x{column})" for function in ("sin", "log") for column in range(10)]
    front = tuple(
        Entry(Formula.parse(" + ".join(terms[:n]), [f"x{j}" for j in range(10)]), 1 / n) for n in range(1, 21)
    )
    result = replace(sngp.fit(X[:20], X[:20, 0], max_evals=1), front=front, pick=19, rivals=(), uncertainty=None)
    page = written(result, tmp_path, X, result.predict(X))
    assert len(page.source.encode()) < 2_000_000 and len(page.data["models"]) == 20
    assert re.search(r"holds a sample of the data: [\d,]+ of its 100,000 rows", page.text)


def test_without_room_for_the_front_the_pick_is_kept(hostile, tmp_path, monkeypatch):
    result, X, y, about = hostile
    monkeypatch.setattr("sngp.report.page.MAX_BYTES", 1000)
    page = written(result, tmp_path, X, y, **about)
    assert len(page.data["models"]) == 1 and result.formula.c() in page.texts and "no room" in page.text


@pytest.mark.parametrize("options", [{"order": 2}, {"discrete": True, "lags": 1}])
def test_a_system_of_several_runs_is_typeset_and_drawn(options, tmp_path):
    t, runs = np.tile(np.linspace(0, 9, 30), 2), np.repeat(["p", "q"], 30)
    X = {"$x^$ <b>": np.sin(t + (runs == "p")) + NOISE / 10}
    result = sngp.fit_dynamics(t, X, groups=runs, max_evals=30_000, random_state=0, **options)
    page = written(result, tmp_path, t, X, None, runs)
    assert [label for label, *_ in page.data["models"][0]["keys"]] == ["run 1", "run 2", "simulation"]
    assert result.latex() in page.texts and 'class="equation plain"' not in page.source
    assert "holds no sample" in written(result, tmp_path).text


@pytest.mark.parametrize("text", ["log(a - 3)", "1/(a - a)", "exp(170*a)", "1e-200*a", "1e9 + a/1e9", "b"])
def test_odd_values_and_missing_columns_do_no_harm(text, tmp_path):
    result = sngp.fit({"a": A, "b": B}, 2 * A, max_evals=1000)
    result = replace(result, front=(Entry(Formula.parse(text, ["a", "b"]), 9.0), result.front[result.pick]), pick=1)
    page = written(result, tmp_path, {"a": A}, 2 * A)
    assert bool(page.data["models"][0]["stacks"]) == (text != "b") and "NaN" not in json.dumps(page.data["models"])


def test_a_ticks_label_is_the_value_at_its_place():
    rng = np.random.default_rng(0)
    for scale in ["linear", "log", "symlog"] * 50:
        values = 10 ** rng.uniform(-12, 12) * (1 + 10 ** rng.uniform(-6 if scale == "linear" else 1, 9) * np.arange(2))
        axis = Axis("x", scale, 10 ** np.floor(np.log10(values[0]))).holding([values])
        places, labels = zip(*charts._axis(axis)["ticks"], strict=True)
        plain = (re.sub("(^|×)10(?=[⁻⁰¹²³⁴⁵⁶⁷⁸⁹])", lambda m: "e" if m[1] else "1e", label) for label in labels)
        read = np.array([float(label.translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789"))) for label in plain])
        assert np.interp(axis.forward(read), axis.forward(np.array(axis.limits)), [0, 1]) == pytest.approx(
            places, abs=1e-3
        )


@pytest.mark.parametrize("words", ["fit --max-evals 30000", "track --batch 20", "dynamics --time t --max-evals 30000"])
def test_the_command_in_a_report_repeats_it(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{t},{3 * np.exp(-0.7 * t) + noise / 5}" for t, noise in zip(np.linspace(0, 4, 60), NOISE, strict=True)]
    Path("it's $a.csv").write_text("\n".join(["t,c", *rows, "4.1,", "Total,7"]))
    assert main([*words.split(), "it's $a.csv", "--report", "r.html"]) == 0
    first = Page("r.html")
    assert "Nothing was left out" not in first.text and "Left out of the table" in first.text
    assert main(shlex.split(html.unescape(re.search('id="command">(.*?)<', first.source)[1]))[1:]) == 0
    assert Page("r.html").data == first.data


def test_a_command_has_no_control_characters():
    assert repeatable(["fit", "--", "a\x1b"], 3) == (r"sngp fit -- $'\x61\x1b'", 3)
    assert re.fullmatch(r"sngp fit --seed \d+ -- -a", repeatable(["fit", "--", "-a"], None)[0])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--report mine.html", "not a report that sngp wrote"),
        ("--report r.svg --plot r.svg", "named twice"),
        ("--report nowhere/r.html", "no such folder"),
        ("--tree", "goes with --plot"),
    ],
)
def test_outputs_are_checked_before_the_search(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.html").write_text("<!DOCTYPE html>\n<p>Mine")
    assert main(["fit", "--example", *words.split()]) == 1
    out, err = capsys.readouterr()
    assert message in err and not out and Path("mine.html").read_text().endswith("Mine")
