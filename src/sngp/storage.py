"""Saved files: versioned JSON that is written atomically and never executed."""

from __future__ import annotations

import contextlib
import glob
import os
import time
import zlib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")

VERSION = 2
MAX_BYTES = 32 << 20
_RETRY_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 2)


def write(path: str | os.PathLike[str], kind: str, payload: dict[str, Any]) -> None:
    """Save a payload of plain JSON values. If that fails, the file that was there is unchanged."""
    import json

    document = {"format": "sngp", "version": VERSION, "kind": kind, "payload": payload}
    content = json.dumps(document, separators=(",", ":")).encode() + b"\n"
    if len(content) > MAX_BYTES:
        raise ValueError(f"this {kind} is too large to save: the limit is {MAX_BYTES >> 20} MiB")
    write_bytes(path, content)


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace the file at once. If that fails, the file that was there is unchanged."""
    try:
        _replace(os.path.realpath(path), content)
    except OSError as error:  # name the user's file, not the temporary one
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replace(target: str, content: bytes) -> None:
    if os.path.exists(target) and not os.path.isfile(target):
        raise ValueError(f"cannot save to {target!r}: it is not a regular file")
    folder, name = os.path.split(target)
    prefix = f".sngp-{zlib.crc32(os.fsencode(name)):08x}-"
    for wait in (*_RETRY_SECONDS, None):
        temporary = os.path.join(folder, f"{prefix}{os.urandom(8).hex()}.tmp")
        try:
            _write_beside(target, temporary, content)
            try:
                os.replace(temporary, target)
                break
            except (PermissionError, FileNotFoundError):  # Windows, while it is read; or another save has tidied up
                if wait is None:
                    raise
                time.sleep(wait)
        finally:
            with contextlib.suppress(OSError):
                os.remove(temporary)
    for litter in glob.glob(f"{prefix}*.tmp", root_dir=folder):  # of a save that was killed
        with contextlib.suppress(OSError):
            os.remove(os.path.join(folder, litter))


def _write_beside(target: str, temporary: str, content: bytes) -> None:
    with open(temporary, "xb") as file:
        with contextlib.suppress(OSError):  # the target may be new, or on a disk without permissions
            os.chmod(temporary, os.stat(target).st_mode)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def read(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """The kind and the payload of a saved file. The caller checks what the payload holds."""
    import json

    name = repr(os.fspath(path))
    with open(path, "rb") as file:
        size, content = os.fstat(file.fileno()).st_size, bytearray()  # a pipe's size is 0
        while size <= MAX_BYTES and (piece := file.read(1 << 16)):  # read(n) allocates n bytes, however few there are
            content += piece
            size = max(size, len(content))
    if size > MAX_BYTES:
        raise ValueError(f"{name} is too large to be an sngp file: the limit is {MAX_BYTES >> 20} MiB")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is damaged, or is not an sngp file: {error}") from None
    match document:
        case {"format": "sngp", "version": int(version)} if version > VERSION:
            raise ValueError(f"{name} has format {version}, but this sngp reads up to {VERSION}; upgrade sngp")
        case {"format": "sngp", "version": 1 | 2, "kind": str(kind), "payload": dict(payload)}:
            return kind, payload
    raise ValueError(f"{name} is damaged, or is not an sngp file")


def load(path: str | os.PathLike[str], loaders: Mapping[str, Callable[[Any], T]]) -> T:
    """What the loader for the file's kind makes of its payload."""
    kind, payload = read(path)
    if kind not in loaders:
        raise ValueError(f"{os.fspath(path)!r} holds a saved {kind[:40]!r}, not a {' or '.join(loaders)}")
    try:
        return loaders[kind](payload)
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)!r}: {error}") from None
