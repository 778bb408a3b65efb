import csv
import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import typer.core

import sngp
import sngp.studies  # before a test replaces the fit that it imports
from sngp import fitting, progress
from sngp.canvas import canvas
from sngp.cli import main
from sngp.cli.outputs import check_outputs

FORMATS = Path(__file__).parents[1] / "formats"
TABLE = "name,a,b,Area\n" + "".join(f"row{a},{a},{a * 7 % 5 + 1},{a * (a * 7 % 5 + 1)}\n" for a in range(1, 13))
FIT = ("fit", "--max-evals", "100000", "--seed", "0")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder with a table and two models, and gives (status, output, error)."""
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE)
    for kind in "result", "formula":
        Path(f"{kind}.json").write_bytes((FORMATS / f"{kind}-1.json").read_bytes())
    return lambda *arguments: (main(arguments), *capsys.readouterr())


@pytest.fixture
def calls(monkeypatch):
    """The options of each search, which ends as if by Ctrl-C."""
    seen, real = [], fitting.fit

    def fit(X, y, **options):
        seen.append(options | {"y": y})
        return replace(real(X, y, max_evals=1, names=options["names"]), stop_reason="interrupted")

    monkeypatch.setattr(fitting, "fit", fit)
    return seen


def test_checks_on_other_rows(run):
    x = np.linspace(0, 2, 100)
    pd.DataFrame({"x": x, "y": 2 * x + 0.3 * np.sin(6 * x)}).to_csv("wavy.csv", index=False)
    pd.DataFrame({"y": [*2 * x, None], "x": [*x, 1]}).to_csv("line.csv", index=False)
    status, out, err = run(*FIT, "wavy.csv", "--validate", "line.csv", "--json")
    assert status == 0 and json.loads(out)["size"] <= 5 and "line.csv: 1 rows with a missing cell" in err
    summary = json.loads(run(*FIT, "wavy.csv", "--holdout", "0.2", "--holdout-from", "end", "--json")[1])
    errors = sngp.Formula.parse(summary["formula"], ["x"])(x[80:]) - 2 * x[80:] - 0.3 * np.sin(6 * x[80:])
    assert summary["rows"] == 80 and summary["holdout"]["error"] == pytest.approx(np.sqrt(np.mean(errors**2)), abs=1e-9)
    assert ", largest error 0." in run(*FIT, "wavy.csv", "--tolerance", "0.35", "--max-size", "5")[1]


def test_fit_predict_and_export(run):
    status, out, err = run(*FIT, "t.csv", "--save", "m.json", "--plot", "m.png")
    assert (status, err) == (0, "Left out column 'name': text, such as 'row1'\n")
    assert out.startswith("Read 12 rows. Target: 'Area'. Inputs: 'a', 'b'\n") and "\nArea = a*b\n" in out
    assert Path("m.png").read_bytes().startswith(b"\x89PNG")

    Path("new.csv").write_text("B;A\n2;1,5\n;3\n4;5\n")
    status, out, err = run("predict", "m.json", "new.csv")
    assert (status, out) == (0, "predicted\n3.0\nnan\n20.0\n") and "a cell is missing in 1 of 3 rows" in err
    assert run("export", "m.json", "--to", "c")[1].strip() == sngp.load("m.json").formula.c().strip()
    assert run("export", "m.json", "--to", "spreadsheet", "--cell", "b=D2")[1:] == (
        "=A2*D2\n",
        "A2 must hold 'a'; --cell moves it\nD2 must hold 'b'\n",
    )


def test_json(run):
    found = json.loads(run(*FIT, "t.csv", "--json", "--target", "A")[1])
    assert found == {"formula": "Area/b", "r2": 1, "size": 3, "rows": 12, "columns": ["b", "Area"], "target": "a"}


def test_predict_by_index_and_with_an_interval(run):
    Path("new.csv").write_text("mass (kg)\n1\n2\n")
    saved = sngp.load("result.json")
    found = pd.read_csv(io.StringIO(run("predict", "result.json", "new.csv", "--interval", "0.9")[1]))
    assert found[["lower", "upper"]].T.values == pytest.approx(np.array(saved.interval({"mass (kg)": [1, 2]}, 0.9)))
    assert run("predict", "result.json", "new.csv", "--index", "0")[1] == "predicted\n10.4805\n10.4805\n"


def test_log_odds(run):
    Path("t.csv").write_text("x,ill\n" + "".join(f"{x},{int(x + x % 3 * 4 > 20)}\n" for x in range(40)))
    assert json.loads(run(*FIT, "t.csv", "--loss", "logistic", "--json", "--save", "m.json")[1])["r2"] is None
    found = pd.read_csv(io.StringIO(run("predict", "m.json", "t.csv")[1]))
    assert found.probability.values == pytest.approx(1 / (1 + np.exp(-found.log_odds.values)))


@pytest.mark.parametrize("target", [(), ("--target", "B")])
def test_error_bars_are_neither_input_nor_target(run, calls, target):
    run("fit", "t.csv", "--sigma", "area", *target)
    assert (calls[0]["names"], calls[0]["y"][0], calls[0]["sigma"][1]) == (["a"], 3, 10)


def test_what_the_user_knows_is_passed_only_when_given(run, calls):
    run("fit", "t.csv")
    line = "--guess a --guess b --shape positive --shape bounded --unit A=m --unit area=m^2 --cost sin=3 --template k*a"
    run("fit", "t.csv", *line.split(), "--ban", "exp=exp,log", "--ban", "exp=sin", "--bound", "k=-1.5..")
    assert {name: value for name, value in calls[1].items() if name not in calls[0]} == {
        "guesses": ["a", "b"],
        "shape": "positive; bounded",
        "units": {"a": "m", "y": "m^2"},
        "costs": {"sin": 3},
        "bans": {"exp": ["exp", "log", "sin"]},
        "template": "k*a",
        "bounds": {"k": (-1.5, None)},
    }


def test_a_template_with_units_and_an_input_called_y(run):
    Path("t.csv").write_text(TABLE.replace(",b,", ",y,"))
    line = "fit t.csv --json --template k*a*y --bound k=0..9 --unit a=m --unit y=s --unit area=m"
    (constant,) = json.loads(run(*line.split())[1])["constants"]
    assert (constant["name"], constant["value"]) == ("k", pytest.approx(1)) and "s" in constant["unit"]


def test_ctrl_c_keeps_the_best_so_far(run, calls):
    status, out, _ = run("fit", "t.csv", "--save", "result.json")
    assert status == 130 and f"Area = {sngp.load('result.json').formula}" in out


def test_a_checkpoint_is_resumed(run):
    run(*FIT, "t.csv", "--checkpoint", "c.json")
    _, out, err = run("fit", "t.csv", "--checkpoint", "c.json", "--max-evals", "1")
    assert "Area = a*b" in out and "Going on from c.json" in err


def test_progress_shows_on_a_terminal_and_is_erased(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, out, err = run(*FIT, "--example")
    assert "% " in err and err.endswith("\r\x1b[K") and "\x1b" not in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit", "table's file or --example"),
        ("fit t.csv --example", "table's file or --example"),
        ("fit none.csv", "none.csv: No such file"),
        ("fit t.csv --max-tim 1", "--max-time"),
        ("fit t.csv --max-time soon", "Invalid value for '--max-time'"),
        ("fit t.csv --target c", "no column 'c'"),
        ("fit t.csv --sigma a --target a", "'a' can be only one of"),
        ("fit t.csv --bound k=3", "range such as"),
        ("fit t.csv --unit m", "COLUMN=UNIT"),
        ("fit t.csv --cost sin=dear", "not a number"),
        ("fit t.csv --save ./t.csv", "it is the table"),
        ("fit t.csv --checkpoint t.csv", "it is the table"),
        ("fit --example --save t.csv", "not a saved model"),
        ("fit t.csv --save none/m.json", "no such folder"),
        ("fit t.csv --save .", "it is a folder"),
        ("fit t.csv --plot p.doc", "format of plot 'doc'"),
        ("fit t.csv --plot p.png --save p.png", "named twice"),
        ("study --problem t.csv --csv t.csv", "it is the table"),
        ("predict t.csv result.json", "not an sngp file"),
        ("predict result.json t.csv", "no column 'mass (kg)'"),
        ("predict formula.json t.csv --interval 0.9", "pick of a saved result"),
        ("export formula.json --index 0", "holds one formula"),
        ("export result.json --index 2", "from -2 to 1"),
        ("export result.json --to cobol", "unknown format"),
        ("export result.json --cell t=A1", "--to spreadsheet"),
        ("fti", "No such command"),
    ],
)
def test_a_mistake_gets_one_line_before_any_search(run, calls, line, message):
    status, out, err = run(*line.split())
    assert status and not out and not calls and Path("t.csv").read_text() == TABLE
    assert err.startswith("sngp: error: ") and message in err and err.count("\n") == 1


@pytest.mark.parametrize(
    "line",
    [
        "fit t.csv --max-size 0",
        "fit t.csv --max-time 0",
        "fit t.csv --max-evals 0",
        "fit t.csv --seed -1",
        "fit t.csv --jobs 0",
        "fit t.csv --operators ,",
        "fit t.csv --unit a=m",
        "fit t.csv --cost sine=3",
        "fit t.csv --ban sine=exp",
        "fit t.csv --template k*a --bound c=0..1",
        "fit t.csv --template k*a --guess a",
        "fit t.csv --algorithm GP --max-size 9",
        "track t.csv --max-size 0",
        "track t.csv --batch 1",
        "study --runs 0",
        "study --seed -1",
        "predict result.json new.csv --interval 95",
        "export result.json --index 2",
        "export result.json --to spreadsheet --cell z=A1",
    ],
)
def test_an_error_names_the_flag_that_was_typed(run, line):
    Path("new.csv").write_text("mass (kg)\n1\n")
    status, _, err = run(*line.split())
    assert status == 1 and err.splitlines()[-1].startswith(f"sngp: error: {line.split()[-2]} ")


def test_help_and_version(run):
    assert "predict" in run()[1] and "--sigma" in run("fit", "-h")[1]
    assert run("--version") == (0, f"sngp {sngp.__version__}\n", "")


def test_a_piped_table_is_fitted_without_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-m", "sngp", *FIT, "-", "--json"]
    done = subprocess.run(command, input=TABLE, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert json.loads(done.stdout)["formula"] == "a*b"
    assert "numpy" in imported and imported.isdisjoint(["sklearn", "scipy", "pandas", "sympy", "matplotlib", "rich"])


def test_append_prints_the_tables_own_columns_and_no_formula(run):
    run(*FIT, "t.csv", "--save", "m.json")
    labels = ["=1+1", "@x", "-2+3", "-2.5e3", "a;=b", "two\nlines, quoted", "\x1b[2J", "Мир", ""]
    pd.DataFrame({"=who": labels, "a": 2, "b": [3] * 8 + [None], "predicted": 0}).to_csv(
        "new.csv", encoding="cp1251", index=False
    )
    status, out, _ = run("predict", "m.json", "new.csv", "--append", "--encoding", "cp1251", "--ignore", "a")
    header, *rows = csv.reader(io.StringIO(out))
    assert (status, header) == (0, ["'=who", "b", "predicted", "predicted_2"])
    assert [row[0] for row in rows] == ["'=1+1", "'@x", "'-2+3", "-2.5e3", "a;'=b", labels[5], r"\x1b[2J", "Мир", ""]
    assert [row[3] for row in rows] == ["6.0"] * 8 + ["nan"]


def test_inputs_and_ignore_reach_each_command(run, calls):
    Path("t.csv").write_text(TABLE + TABLE.partition("\n")[2])
    run("fit", "t.csv", "--inputs", "b", "--target", "a")
    assert calls[0]["names"] == ["b"] and calls[0]["y"][1] == 2
    run("track", "t.csv", "--ignore", "a", "--checkpoint", "c.json")
    assert sngp.load("c.json").names == ("b",)
    assert "no column 'c'" in run("study", "--problem", "t.csv", "--inputs", "a,c")[2]
    assert "'name' does not hold numbers" in run("fit", "t.csv", "--template", "name*a")[2]


@pytest.mark.parametrize("suffix", ["png", "pdf", "svg", "eps", "jpg", "tif", "webp"])
def test_a_plot_replaces_only_one_of_ours(run, suffix):
    path = Path(f"thesis.{suffix}")
    with canvas(path, 1, 1, figsize=(1, 1)) as (figure, _):
        pass
    check_outputs([], plot=path)
    figure.savefig(path)
    before = path.read_bytes()
    assert "not a plot that sngp drew" in run("fit", "t.csv", "--plot", str(path))[2] and path.read_bytes() == before


def test_a_study_replaces_only_its_own_table(run):
    line = ["study", "--problem", "f1", "--algorithm", "GP", "--runs", "1", "--max-time", "0.01", "--csv"]
    assert [run(*line, name)[0] for name in ("runs.csv", "runs.csv", "t.csv")] == [0, 0, 1]


def test_a_star_stays_text_as_on_windows(run, calls, monkeypatch):
    """Typer expands the arguments where os.name is "nt"."""
    Path("a_b").touch()
    monkeypatch.setattr(sys.modules[typer.core.__name__], "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["sngp", "fit", "t.csv", "--guess", "a*b"])
    main()
    assert calls[0]["guesses"] == ["a*b"]


def test_redirected_output_is_utf_8_whatever_the_code_page(run, monkeypatch):
    sngp.Formula.parse("2*'µ'").save("m.json")
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    main(["export", "m.json", "--to", "python"])
    assert "µ".encode() in out.buffer.getvalue()


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("term", ["xterm", "dumb"])
def test_progress_fits_standard_error(monkeypatch, term):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 40))
    monkeypatch.setenv("TERM", term)
    with open(screen, "rb", buffering=0) as shown, open(terminal, "w", encoding="utf-8") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        with progress.shown() as show:
            show(SimpleNamespace(fraction=0.5, seconds=1, loss=1, formula=sngp.Formula.parse("温度" * 20)))
            line = shown.read(1000).decode()
    if term == "dumb":
        assert "\x1b" not in line
    else:
        assert 38 <= len(line.removeprefix("\r\x1b[K")) + line.count("温") + line.count("度") < 40
