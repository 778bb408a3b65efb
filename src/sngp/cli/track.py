"""The `sngp track` command."""

import json
import time
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option

from . import options
from .outputs import check_outputs, note, repeatable

if TYPE_CHECKING:
    from ..tracking import Change

_CHECKPOINT_SECONDS = 5.0


def track(
    context: Context,
    table: Annotated[Path, Argument(help="A table whose rows are in order of time; - is standard input.")],
    target: options.Target = None,
    inputs: options.Inputs = None,
    ignore: options.Ignore = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    batch: Annotated[int, Option(help="Rows in an update, from 20 to 200.")] = 50,
    max_time: Annotated[float | None, Option(help="Seconds for an update, in place of a fixed work.")] = None,
    max_evals: Annotated[int | None, Option(help="The work for an update. With it, a seed fixes the result.")] = None,
    max_size: options.MaxSize = None,
    operators: options.Operators = None,
    random_state: options.Seed = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object a line.")] = False,
    report: options.Report = None,
    plot: Annotated[Path | None, Option(help="Draw the error and the constants over time to this file.")] = None,
    checkpoint: Annotated[Path | None, Option(help="Keep the tracker here; go on from it if it exists.")] = None,
) -> None:
    """Follow a formula that changes over time, and print each change as it happens."""
    import numpy as np

    from ..checks import whole_number
    from ..tables import stream_rows
    from ..tracking import Trace, Tracker
    from ..tracking.tracker import MAX_BATCH, MIN_BATCH

    whole_number("batch", batch, MIN_BATCH, MAX_BATCH)
    check_outputs([table], models=[checkpoint], plot=plot, report=report)
    command, random_state = repeatable(context.obj, random_state) if report else (None, random_state)
    tracker = Tracker(
        max_evals=max_evals, max_time=max_time, operators=operators, max_size=max_size, random_state=random_state
    )
    if checkpoint is not None and checkpoint.exists() and checkpoint.stat().st_size:
        tracker = Tracker.load(checkpoint)
        note(f"Going on from {checkpoint}, with the options that it was saved with")

    reading = options.reading(list(tracker.names or inputs or ()), ignore, sheet, encoding)
    stream, trace = stream_rows(str(table), target, note, **reading), Trace()
    told, interrupted, next_save = stream.notes, False, time.monotonic() + _CHECKPOINT_SECONDS
    note(*told)
    try:
        while rows := list(islice(stream, batch)):
            X, y = zip(*rows, strict=True)
            if change := tracker.update(dict(zip(stream.names, np.transpose(X), strict=True)), y):
                print(_as_json(change) if as_json else change, flush=True)
            trace.record(tracker)
            if checkpoint is not None and time.monotonic() >= next_save:
                tracker.save(checkpoint)
                next_save = time.monotonic() + _CHECKPOINT_SECONDS
    except KeyboardInterrupt:
        interrupted = True
    finally:
        if checkpoint is not None and tracker.rows:
            tracker.save(checkpoint)

    note(*(text for text in stream.notes if text not in told))
    if tracker.noise is not None:
        last = {"row": tracker.rows, "kind": "end", "formula": str(tracker.formula), "noise": tracker.noise}
        print(json.dumps(last) if as_json else f"row {tracker.rows}: at the end: {tracker.formula.rounded(4)}")
        if plot is not None:
            trace.plot(plot)
        if report is not None:
            tracker.report(report, trace, target=stream.target, command=command, left_out=stream.report.notes)
    elif not interrupted:
        raise ValueError(f"tracking takes at least {MIN_BATCH} complete rows, and there were {tracker.rows}")
    if interrupted:
        raise Exit(130)


def _as_json(change: "Change") -> str:
    before = None if change.before is None else str(change.before)
    return json.dumps({"row": change.row, "kind": change.kind, "before": before, "formula": str(change.after)})
