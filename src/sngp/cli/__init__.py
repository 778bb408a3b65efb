"""The `sngp` command. Each subcommand imports what it needs when it runs, so that all start quickly.

A subcommand's parameters have the names that the library gives them, so that an error can name the flag instead.
"""

import io
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import typer

from .. import __version__
from .dynamics import dynamics
from .fit import fit
from .models import export, predict
from .study import study
from .track import track

app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
for command in (fit, dynamics, predict, export, track, study):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _start(context: typer.Context, version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Find a short formula for a table of numbers. Try: sngp fit --example"""
    if version or context.invoked_subcommand is None:
        print(f"sngp {__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its status. A mistake or a warning is one line on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write a file or a pipe in its own code page.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    group = typer.main.get_command(app)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            words = list(sys.argv[1:] if arguments is None else arguments)  # a report quotes them
            return group.main(words, "sngp", standalone_mode=False, windows_expand_args=False, obj=tuple(words)) or 0
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except (ValueError, ImportError, MemoryError) as error:
        _say("error", _with_flag(str(error), group) or "out of memory")
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer does not export the class of its usage errors
            raise
        _say("error", error.format_message())
        return 2
    return 1


def _with_flag(message: str, group: Any) -> str:
    """In an error about an option, such as "max_size must be ...", the flag takes the place of the name."""
    options = (option for command in reversed(group.commands.values()) for option in command.params)
    flags = {option.name: option.opts[0] for option in options}
    return re.sub(r"^\w+(?= (must|is|has|names) )", lambda name: flags.get(name[0], name[0]), message)


def _say(kind: str, message: object) -> None:
    line = " ".join(str(message).split("\n"))
    print(f"sngp: {kind}: {line if line.isprintable() else repr(line)[1:-1]}", file=sys.stderr)
