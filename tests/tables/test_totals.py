import itertools

import numpy as np
import pytest

from sngp.tables import read_columns, read_table, stream_rows


def rows(count, seed=0):
    x = np.random.default_rng(seed).uniform(1, 9, count).round(2)
    return np.column_stack([x, 3 * x**2])


def text(values, labels=None):
    lines = [f"{x:.2f},{y:.2f}" for x, y in values]
    return "\n".join(lines if labels is None else map(",".join, zip(labels, lines, strict=False))) + "\n"


def lengths(path):
    return {len(read_table(path).y), len(read_columns(path, ["x"]).X), len(list(stream_rows(path)))}


@pytest.mark.parametrize("count", [8, 900, 5000])
@pytest.mark.parametrize("label", ["Total 2024", "All", "Итого", ""])
def test_a_last_row_of_sums_is_left_out_whatever_its_label(file, count, label):
    values = rows(count)
    path = file("who,x,y\n" + text(values, itertools.repeat("s")) + text([values.sum(0)], [label]))
    assert lengths(path) == {count}
    assert f"line {count + 2}, which sums up others" in read_table(path).notes[-1]


def test_a_first_row_of_sums(file):
    assert read_table(file("x,y\n" + text([rows(20).sum(0), *rows(20)]))).X.tolist() == rows(20)[:, :1].tolist()


def test_sums_of_both_signs(file):
    values = (rows(20) - rows(20).mean(0) + 0.013).round(2)
    assert lengths(file("x,y\n" + text([*values, values.sum(0)]))) == {20}


@pytest.mark.parametrize(("label", "statistic"), [("Subtotal", np.sum), ("Mean", np.mean), ("", np.sum)])
def test_each_group_has_a_total_and_all_have_one(file, label, statistic):
    groups = [rows(8, seed) for seed in range(3)]
    parts = [text([*group, statistic(group, axis=0)], ["s"] * 8 + [label]) + "\n" for group in groups]
    assert lengths(file("who,x,y\n" + "".join(parts) + text([np.vstack(groups).sum(0)], ["Grand total"]))) == {24}


@pytest.mark.parametrize(("label", "count"), [("s", 20), ("2024-01-31", 900)])
def test_a_footer_of_statistics(file, label, count):
    values = rows(count)
    footer = {"Mean": values.mean(0), "Sum": values.sum(0), "Std": values.std(0, ddof=1), "Count": [count] * 2}
    assert lengths(file("who,x,y\n" + text(values, [label] * count) + text(footer.values(), footer))) == {count}


@pytest.mark.parametrize("seed", range(20))
def test_a_category_is_data_whatever_its_name(file, seed):
    labels = np.random.default_rng(seed).choice(["Good", "Average", "Total", "Max"], 30)
    assert lengths(file("who,x,y\n" + text(rows(30, seed), labels))) == {30}


def test_a_name_that_happens_to_fit_its_numbers_is_data(file):
    values = [[1, 0], [0, 1], [1, 1], [1, 1], [0, 0], [1, 0]]
    assert lengths(file("who,x,y\n" + text(values, ["Al", "Bo", "Queen of All", "Max", "Cy", "Di"]))) == {6}


@pytest.mark.parametrize(
    "values",
    [
        [[x, 2 * x] for x in (1, 2, 3, 6)],
        [[x, 2 * x] for x in (1, 2, 3, 4, 10)],
        [[2.0**k, 3 * 2.0**k] for k in range(15)],
        [[1.37 * 2**k, 3.11 * 2**k] for k in range(30)],
        [[1.37 * 2**k, 3.11 * 2**k] for k in range(30, 0, -1)],
        [[0, 0]] * 9,
        [*itertools.product([-1, 1], repeat=2), (0, 0), (0, 0)],
        [[x, -(x**3)] for x in range(-20, 5)] + [[4.6, -99]],
        [[x, x] for x in (1, 10, 100, 1000, 9999)],
    ],
)
def test_data_that_resemble_totals_or_codes_stay(file, values):
    assert lengths(file("x,y\n" + text(values))) == {len(values)}


@pytest.mark.parametrize("code", [-999, -99.99, -9999, 99999])
def test_a_code_for_no_value_is_missing_and_named(file, code):
    values = rows(50)
    values[[3, 40], 1] = code
    path = file("x,y\n" + text(values))
    table = read_table(path)
    assert len(table.y) == len(list(stream_rows(path))) == 48 and code not in table.y
    assert table.report.unreadable.examples[1] == f"line 42, column 'y': {code} is a code for no value"


def test_a_firm_called_total_is_not_the_sum_of_one_row_of_the_same_year(file):
    values = [[2020 + i // 2, 7 + i] for i in range(8)]
    assert lengths(file("who,x,y\n" + text(values, itertools.cycle(["Shell", "Total"])))) == {8}


def test_a_lone_loss_of_99_stays_and_is_named(file):
    values = rows(50)
    values[3, 1] = -99
    path = file("x,y\n" + text(values))
    assert lengths(path) == {50}
    assert read_table(path).report.doubtful.examples == ["line 5, column 'y': -99 could be a code for no value"]
    assert read_table(file("y,x\n" + text([*rows(50), [-99, 5]]))).report.unreadable.count == 1  # among 1 to 9
