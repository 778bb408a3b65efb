import _thread
import json
import time
from dataclasses import dataclass, field, replace
from itertools import count

import joblib
import numpy as np
import pandas as pd
import pytest
import typer
from scipy.stats import ttest_ind
from typer.testing import CliRunner

from sngp.cli.study import study as command
from sngp.fitting import fit
from sngp.paper import GP, SNGP
from sngp.studies import ALGORITHMS, PROBLEMS, PUBLISHED, Problem, plots, study

QUICK = {"climb_a": SNGP(population=40, iterations=300), "trees": GP(40, 5), "idle": SNGP(population=5, iterations=0)}


def quick_study(**options):
    return study(["f1", "f5"], QUICK, runs=5, **options)


def outcomes(found):
    return [replace(trial, seconds=0) for cell in found.cells for trial in cell.trials]


def run_command(*arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def found():
    return quick_study(n_jobs=1)


def test_the_papers_problems_and_tables():
    assert [problem.X.shape for problem in PROBLEMS.values()] == [(32, 1), (100, 1), (100, 1), (100, 1), (100, 2)]
    assert [problem.X.max() for problem in PROBLEMS.values()] == pytest.approx([31 / 32, 0.98, 0.98, 1.372, 5.45])
    assert [problem.y[1] for problem in PROBLEMS.values()] == pytest.approx(
        [-0.029385, 0.001506, 0.120364, 2.029274, 65.10563 / 13.32151], abs=1e-5
    )
    assert len(ALGORITHMS) == 10 and all(tuple(PUBLISHED[problem]) == ALGORITHMS for problem in PROBLEMS)


def test_a_trial_is_a_fit_with_its_seed(found):
    trial, problem = found["f1", "trees"].trials[3], PROBLEMS["f1"]
    result = fit(problem.X, problem.y, algorithm=QUICK["trees"], random_state=trial.seed)
    errors = np.abs(result.formula(problem.X) - problem.y)
    assert (trial.run, trial.formula, trial.size) == (3, result.formula, result.paper_size)
    assert (trial.fitness, trial.sample_rate) == pytest.approx((errors.sum(), 100 * np.mean(errors < 0.01)))
    assert len({trial.seed for trial in outcomes(found)}) == 30


def test_results_depend_on_the_seed_alone(found):
    assert outcomes(quick_study(n_jobs=3)) == outcomes(found) != outcomes(quick_study(random_state=1))
    assert outcomes(study("f5", {"idle": QUICK["idle"]}, runs=2)) == outcomes(found)[-5:-3]


def test_a_study_on_a_dask_cluster(found):
    distributed = pytest.importorskip("distributed")
    options = {"processes": True, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        cluster.get_client() as client,
    ):
        with joblib.parallel_config(backend="dask"):
            assert outcomes(quick_study()) == outcomes(found)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0


@dataclass(frozen=True)
class Interrupting:
    """Presses Ctrl-C in its sixth run."""

    inside_run: bool
    name: str = "interrupting"
    calls: count = field(default_factory=count)

    def run(self, *arguments, **options):
        run = QUICK["trees"].run(*arguments, **options)
        time.sleep(0.01)
        if next(self.calls) == 5:
            if self.inside_run:
                return replace(run, stop_reason="interrupted")
            _thread.interrupt_main()
        return run


@pytest.mark.parametrize(("inside_run", "n_jobs"), [(True, 1), (False, 1), (False, 2)])
def test_ctrl_c_keeps_the_finished_runs(inside_run, n_jobs):
    found = study("f1", Interrupting(inside_run), runs=200, n_jobs=n_jobs)
    assert found.interrupted and "Interrupted" in repr(found)
    assert len(outcomes(found)) in ([5] if n_jobs == 1 else range(1, 200))


def test_published_figures_need_the_papers_settings():
    own = Problem("f2", [1, 2, 3], [1, 4, 9])
    found = study(["f1", own], {"as published": "gp", "changed": GP(20, 2)}, runs=1)
    assert [cell.published for cell in found.cells] == [PUBLISHED["f1"]["GP"], None, None, None]
    assert (found["f2", "as published"].mean("solution_rate"), found.interrupted) == (100, False)
    assert " | 0.14 | " in found.table("markdown")
    assert json.loads(json.dumps(found.summary(), allow_nan=False))[0]["published"]["size"] == 151


def test_comparisons(found):
    first, _ = found.compare("trees", "idle")
    assert first.p_value == ttest_ind(found["f1", "trees"].values(), found["f1", "idle"].values()).pvalue
    assert first.significant and first.first_mean < first.second_mean
    assert (len(found.compare()), len(found.compare("trees"))) == (6, 4)
    plain, corrected = (min(c.p_value for c in found.compare(test="rank", holm=holm)) for holm in (False, True))
    assert corrected == pytest.approx(6 * plain)
    with pytest.raises(ValueError, match="unknown algorithm 'GP'"):
        found.compare("GP")


def test_tables(found):
    assert len({len(line) for line in found.table().splitlines()[1:5]}) == 1
    assert f"| climb_a | 5 | {found['f1', 'climb_a'].mean():.3g} ± " in found.table("markdown")
    latex = found.table("latex")
    assert latex.isascii() and r"climb\_a & 5 & " in latex and r"rate \%" in latex


def test_rows(found, tmp_path):
    found.to_csv(tmp_path / "runs.csv")
    frame = pd.read_csv(tmp_path / "runs.csv")
    assert frame.seed.tolist() == [trial.seed for trial in outcomes(found)]
    assert frame.groupby(["problem", "algorithm"]).fitness.mean()["f5", "trees"] == pytest.approx(
        found["f5", "trees"].mean()
    )


def test_convergence(found):
    cell = found["f1", "climb_a"]
    _, medians = plots.convergence(cell)
    assert all(np.diff(medians) <= 0) and medians[-1] == pytest.approx(np.median(cell.values()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problems": "f9"}, "unknown problem"),
        ({"problems": []}, "at least one problem"),
        ({"problems": (np.ones(3), np.ones(3))}, "Problem"),
        ({"algorithms": "annealing"}, "unknown algorithm"),
        ({"algorithms": [3]}, "a name or a configuration"),
        ({"algorithms": [SNGP(), SNGP(acceptance="sum")]}, "pass a dict"),
        ({"runs": 0}, "runs"),
        ({"max_time": -1}, "max_time"),
    ],
)
def test_bad_studies(arguments, message):
    with pytest.raises(ValueError, match=message):
        study(**arguments)


def test_the_command_prints_json():
    (cell,) = json.loads(run_command("--problem", "f1", "--algorithm", "GP", "--runs", 2, "--seed", 3, "--json"))
    expected = study("f1", "GP", runs=2, random_state=3)["f1", "GP"]
    assert (cell["problem"], cell["algorithm"], cell["runs"]) == ("f1", "GP", 2)
    assert all(cell[key] == expected.mean(key) for key in ("fitness", "sample_rate", "solution_rate", "size"))


def test_the_command_on_a_file(tmp_path):
    pytest.importorskip("matplotlib")
    (tmp_path / "squares.csv").write_text("area,side\n1,1\n4,2\n9,3\n16,4\n")
    printed = run_command(
        *(
            "--problem",
            tmp_path / "squares.csv",
            "--target",
            "area",
            "--algorithm",
            "GP",
            "--algorithm",
            "GP_field_guide",
        ),
        *("--runs", 2, "--compare", "gp", "--csv", tmp_path / "runs.csv", "--plot", tmp_path / "runs.svg"),
    )
    assert printed.startswith("squares\n") and "by the t test" in printed
    assert pd.read_csv(tmp_path / "runs.csv").formula[0].count("side") >= 2
    assert "squares: convergence" in (tmp_path / "runs.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--problem", "f9"], "unknown problem"),
        (["--format", "html"], "unknown format"),
        (["--algorithm", "GP", "--compare", "SNGP_1_random_noMove"], "--compare"),
        (["--compare", "GP", "--json"], "--json"),
        (["--csv", "no/such/folder.csv"], "cannot write"),
        (["--plot", "figure.doc"], "format of plot"),
    ],
)
def test_the_commands_mistakes_come_before_the_runs(arguments, message):
    with pytest.raises(ValueError, match=message):
        run_command(*arguments)
