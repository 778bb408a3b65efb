"""Dates as an input, from files and frames to predictions, exports and saved models."""

import datetime
import pickle
import zoneinfo
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as arrow
import pytest

import sngp
from sngp import Formula, SNGPRegressor, TimeScale, Tracker, display
from sngp.cli import main
from sngp.dates import DateReader
from sngp.tables import read_columns, read_table

QUICK = {"max_evals": 100_000, "random_state": 0}
DAYS = pd.date_range("1998-12-20", periods=40)
COUNTED = np.arange(40.0)
SCALE = TimeScale("1998-12-20", "days")
SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%m/%d/%y", "%d-%b-%y"),
    *("%d %B %Y", "%B %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"),
    "%Y-%m-%d 02:00:00+02:00",
]


@pytest.mark.parametrize(
    "cells", [*map(DAYS.strftime, SPELLINGS), 36149 + COUNTED, 914112000 + 86400 * COUNTED], ids=lambda c: str(c[0])
)
@pytest.mark.parametrize("separator", ",\t")
def test_spellings_in_a_file(tmp_path, cells, separator):
    pd.DataFrame({"date": cells, "y": 2 * COUNTED}).to_csv(tmp_path / "t", sep=separator, index=False)
    table = read_table(tmp_path / "t")
    assert (table.X[:, 0].tolist(), table.notes) == (COUNTED.tolist(), ["Column 'date' is in days since 1998-12-20"])
    pd.DataFrame({"date": cells[30:32].tolist() + cells[:1].tolist()}).to_csv(tmp_path / "t", index=False)
    assert read_columns(tmp_path / "t", table.names).X[:, 0].tolist() == [30, 31, 0]


@pytest.mark.parametrize("seed", range(20))
def test_any_moments_are_counted_as_pandas_counts_them(seed):
    random = np.random.default_rng(seed)
    moments = pd.to_datetime(np.round(1e9 + random.uniform(0, 10 ** random.uniform(1, 9), 30)), unit="s")
    read = DateReader("t")(moments.strftime("%d.%m.%Y %H:%M:%S"))
    scale = TimeScale.of(read)
    unit = pd.Timedelta(days=365.25) if scale.unit == "years" else pd.Timedelta(1, scale.unit)
    expected = ((moments - pd.Timestamp(scale.origin)) / unit).to_numpy()
    assert scale.numbers(read, "t") == pytest.approx(expected) and 0 <= expected.min() < 1.01


def test_times_of_day():
    moments = DateReader("t")(["9:30", "12:15 AM", "1:00:36 pm", "25:00", "", datetime.time(6)])
    assert TimeScale.of(moments) == ("00:00", "hours")
    np.testing.assert_allclose(TimeScale.of(moments).numbers(moments, "t"), [9.5, 0.25, 13.01, 25, np.nan, 6])
    with pytest.raises(ValueError, match="'t' holds times without a date"):
        SCALE.numbers(moments, "t")


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["01/02/2024", "03/02/2024"], "'01/02/2024' could have"), (["13/02/2024", "02/14/2024"], "day first in '13/02")],
)
def test_an_unsettled_order_is_refused(tmp_path, cells, message):
    frame = pd.DataFrame({"when": cells, "x": [1, 2], "y": [3, 5]})
    frame.to_csv(tmp_path / "t", index=False)
    assert read_table(tmp_path / "t").names == ["x"]
    for use in lambda: read_table(tmp_path / "t", inputs=["when"]), lambda: sngp.fit(frame[["when"]], frame.y):
        with pytest.raises(ValueError, match=message):
            use()


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"t": DAYS}),
        pd.DataFrame({"t": DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")}),
        pd.DataFrame({"t": DAYS.strftime("%d/%m/%Y")}),
        pd.DataFrame({"t": DAYS.date}),
        pd.DataFrame({"t": DAYS.to_period()}),
        pl.DataFrame({"t": DAYS.date.tolist()}),
        arrow.table({"t": DAYS.date}),
        pd.Series(DAYS, name="t"),
    ],
)
def test_frames(X):
    result = sngp.fit(X, 2 * COUNTED, **QUICK)
    assert (str(result.formula), result.formula.dates) == ("2*t", {"t": SCALE})
    assert result.predict(X[30:]).tolist() == (2 * COUNTED[30:]).tolist()


def test_the_scale_goes_wherever_the_formula_goes(tmp_path):
    X, later = pd.DataFrame({"t": DAYS}), pd.DataFrame({"t": [pd.Timestamp("1999-12-20")]})
    result, tracker = sngp.fit(X, 2 * COUNTED, validation=(X[30:], 2 * COUNTED[30:]), **QUICK), Tracker(**QUICK)
    tracker.update(X[:20], 2 * COUNTED[:20])
    tracker.update(X[20:], 2 * COUNTED[20:])
    online = SNGPRegressor(**QUICK).partial_fit(X[:20], 2 * COUNTED[:20]).partial_fit(X[20:], 2 * COUNTED[20:])
    models = [result, result.formula.rounded(3), tracker]
    for model in models[:]:
        model.save(tmp_path / "model")
        models += [sngp.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    for model in *models, online, SNGPRegressor(**QUICK).fit(X, 2 * COUNTED):
        assert model.predict(later) == pytest.approx([730])
    formula = result.formula
    assert formula != Formula(formula.nodes, ["t"]) and "days since 1998-12-20" in str(result)
    assert formula({"t": "20 Dec 1999"}) == formula({"t": 19991220}) == formula([[365]]) == 730
    assert "'t', in days since 1998-12-20" in formula.python() and "days since" in formula.c()
    with pytest.raises(ValueError, match="'t' must hold dates"):
        formula({"t": [1999]})
    for wrong in {"origin": "soon", "unit": "days"}, {"origin": "1998-12-20", "unit": "ages"}, 3:
        with pytest.raises(ValueError, match="damaged"):
            Formula.from_dict(formula.to_dict() | {"dates": {"t": wrong}})


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"day": DAYS, "idle": COUNTED % 7, "y": 2 * COUNTED})
    table.to_parquet("all")
    table[:20].to_csv("first", index=False)
    table[20:].to_csv("second", index=False)
    (tmp_path / "new").write_text("day\n20.12.1999\nsoon\n1998-12-21\n")
    assert main(["fit", "all", "--template", "k*day", "--save", "fitted"]) == 0
    for part in "first", "second":
        assert main(["track", part, "--inputs", "day", "--checkpoint", "tracked", "--seed", "0"]) == 0
    assert "Column 'day' is in days since 1998-12-20" in capsys.readouterr().err
    for model in "fitted", "tracked":
        main(["predict", model, "new"])
        out, err = capsys.readouterr()
        assert list(map(float, out.split()[1:])) == pytest.approx([730, np.nan, 2], nan_ok=True)
        assert "line 3, column 'day': 'soon' is not a date" in err


@pytest.mark.parametrize("name", ["sales to date", "paid_to_date", "timestamp"])
def test_counts_in_the_range_of_serial_dates_stay(tmp_path, name):
    pd.DataFrame({name: [12000, 12500, 13000], "y": [1, 2, 4]}).to_csv(tmp_path / "t", index=False)
    assert read_table(tmp_path / "t").X[:, 0].tolist() == [12000, 12500, 13000]


def test_a_short_year_that_may_come_first_is_refused():
    with pytest.raises(ValueError, match="'24-01-15' could have the year first or last"):
        DateReader("t")(["24-01-15", "24-01-16"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("zone", "hour"), [("GMT+0100", 11), ("UTC-05:00", 17), ("UTC", 12), ("EST", 17)])
def test_named_zones(zone, hour):
    assert DateReader("t")([f"Jan 31 2024 12:00:00 {zone}"]).tolist() == [datetime.datetime(2024, 1, 31, hour)]


@pytest.mark.parametrize("place", ["America/New_York", "Europe/London", "Europe/Berlin", "Australia/Adelaide"])
@pytest.mark.parametrize("zone", [" %Z", " {}", "[{}]"])
def test_hours_stay_hours_when_the_clocks_change(place, zone):
    moments = pd.date_range("2024-03-01", "2024-04-15", freq="7h", tz="UTC")
    cells = moments.tz_convert(zoneinfo.ZoneInfo(place)).strftime("%Y-%m-%d %H:%M:%S" + zone.format(place))
    assert DateReader("t")(cells).tolist() == moments.tz_localize(None).to_pydatetime().tolist()


@pytest.mark.parametrize("zone", ["IST", "CST", "XYZ", "Mars/Olympus", "America/Argentina"])
def test_a_zone_that_its_name_does_not_tell_is_refused(zone):
    with pytest.raises(ValueError, match=f"time zone.*{zone}.*write its offset"):
        DateReader("t")([f"2024-01-31 12:00 {zone}"])


@pytest.mark.parametrize(
    ("moments", "shown"),
    [
        (pd.date_range("1920-01-01", periods=40, freq="MS"), "1922-07-02"),
        (DAYS, "1998-12-22 12:00:00"),
        (pd.to_timedelta(COUNTED, "h"), "hours"),
    ],
)
def test_the_next_measurement_is_given_as_a_date(moments, shown):
    result = replace(sngp.fit(pd.DataFrame({"t": moments}), COUNTED, max_evals=1), next_measurement=(("t", 2.5),))
    (line,) = display.next_measurement(result)
    assert line.endswith(f"t = 2.5 ({shown})")
