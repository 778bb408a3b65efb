from collections.abc import Callable
from pathlib import Path

import pytest


@pytest.fixture
def file(tmp_path: Path) -> Callable[..., Path]:
    """Writes text or bytes to a file, and gives its path."""

    def write(content: str | bytes, encoding: str = "utf-8") -> Path:
        path = tmp_path / "table"
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch: pytest.MonkeyPatch) -> None:
    """A file of a few hundred rows then has several blocks, which Arrow reads."""
    monkeypatch.setattr("sngp.tables.layout._BLOCK_CELLS", 1)
    monkeypatch.setattr("sngp.tables.layout._FEWEST_BLOCK_ROWS", 30)
    monkeypatch.setattr("sngp.tables.sources._BUFFER_BYTES", 4000)
    monkeypatch.setattr("sngp.tables.body.SHORT_TEXT", 40)
