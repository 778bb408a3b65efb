"""A report's content as one HTML file. The template escapes every text, and the script treats none as markup."""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from .. import __version__, display, storage, typeset
from ..panels import short
from ..views import MAX_POINTS
from . import charts
from .content import Content, Export, Model

#: How the file starts, by which the command line knows one that it may replace.
START = b"<!DOCTYPE html>\n<!-- Written by sngp -->"
MAX_BYTES = 1_900_000
_FEWEST_POINTS = 100
_AIM = 0.85  # of `MAX_BYTES`, when the sample is thinned
_THINNING = 1.2  # the power of the excess by which it is: a part of the file does not shrink with the rows
#: Characters. The other models share as many as the pick has.
_LONGEST_EXPORT, _LONGEST_TEXT = 60_000, 2000
_MOST_ROWS, _MOST_OTHER_ROWS = 300, 30  # of a table: the pick's or the page's, and another model's
_MATH_AXIS = 0.25  # of the size of type: the height of a minus sign
_PATH_COMMANDS = {1: "M", 2: "L", 3: "Q", 4: "C"}  # by Matplotlib's codes


def write(
    path: str | os.PathLike[str], content: Callable[[int], Content], command: str | None, left_out: Sequence[str] | None
) -> None:
    """`content` takes the most rows that it may show. They are fewer if the file would be too large."""
    left_out = [left_out] if isinstance(left_out, str) else left_out
    points = MAX_POINTS
    while len(page := _html(found := content(points), command, left_out)) > MAX_BYTES:
        if min(points, found.shown) <= _FEWEST_POINTS:
            page = _html(_pick_alone(found), command, left_out)
            break
        share = (_AIM * MAX_BYTES / len(page)) ** _THINNING
        points = max(int(min(points, found.shown) * share), _FEWEST_POINTS)
    storage.write_bytes(path, page)


def _pick_alone(content: Content) -> Content:
    """For a front so long, with formulas so large, that even a few rows leave no room for it."""
    tables = [table._replace(models=(), remark="The file has no room for their plots.") for table in content.tables]
    return content._replace(models=[content.models[content.pick]], pick=0, tables=tables)


def _html(content: Content, command: str | None, left_out: Sequence[str] | None) -> bytes:
    room = [_LONGEST_EXPORT // len(content.models)] * len(content.models)
    room[content.pick] = _LONGEST_EXPORT
    models = [_within(model, letters) for model, letters in zip(content.models, room, strict=True)]
    packer, script = charts.Charts(), _source("page.js")
    data: dict[str, Any] = {"pick": content.pick, "front": content.front and packer.stack([content.front])}
    data["models"] = [
        {
            "stacks": [packer.stack(stack) for stack in model.stacks],
            "others": [packer.stack([panel]) for panel in model.others],
            "keys": charts.keys(model.stacks),
            "course": packer.stack(model.course),
            "courseKeys": charts.keys([model.course]),
        }
        for model in models
    ]
    pieces = (piece for model in models for equation in model.equations for piece in equation.pieces)
    outlines = {name: outline for piece in pieces for name, outline in typeset.laid_out(piece).outlines.items()}
    page = _template().render(
        content=content._replace(models=models),
        data=data | {"arrays": list(packer.arrays)},
        glyphs={name: (number, _path(*outline)) for number, (name, outline) in enumerate(outlines.items())},
        command=command,
        left_out=left_out,
        style=_source("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return str(page).encode(errors="backslashreplace")  # a file's name may not be Unicode


def _within(model: Model, letters: int) -> Model:
    too_long = "This form is too long for a report; `sngp export` prints it."
    exports = [one if len(one.code) <= letters else Export(one.language, "", too_long) for one in model.exports]
    return model._replace(exports=exports)


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["text"] = lambda text: short(display.printable(str(text)), _LONGEST_TEXT)
    environment.globals |= {"version": __version__, "laid_out": typeset.laid_out, "box": _box, "path": _path}
    environment.globals |= {"size": typeset.SIZE, "most_rows": _MOST_ROWS, "most_other_rows": _MOST_OTHER_ROWS}
    return environment.from_string(_source("page.html"))


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _box(setting: typeset.Setting) -> str:
    """An SVG's view box. It is even about the minus sign's height, so that centred pieces line up."""
    half = max(setting.height - setting.depth - _MATH_AXIS, setting.depth + _MATH_AXIS) + _MATH_AXIS / 2
    box = 0, -_MATH_AXIS - half, setting.width, 2 * half
    return " ".join(f"{length * typeset.SIZE:.0f}" for length in box)


def _path(vertices: Any, codes: Any) -> str:
    """An outline of Matplotlib's as SVG."""
    from matplotlib.path import Path

    segments = Path(vertices, codes).iter_segments(simplify=False) if len(vertices) else ()
    return "".join(
        _PATH_COMMANDS[int(code)] + " ".join(f"{number:.1f}" for number in points) if code in _PATH_COMMANDS else "Z"
        for points, code in segments
    )
