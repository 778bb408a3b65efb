import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sngp import storage
from sngp.formula import Formula

FORMULA = Formula.parse("0.1*'T [°C]'**2 - sin(b)/pi")


def load(path):
    kind, payload = storage.read(path)
    assert kind == "formula"
    return Formula.from_dict(payload)


def test_a_saved_formula_is_the_same(grow, tmp_path):
    for formula in FORMULA, *(grow(seed, 30) for seed in range(5)):
        formula.save(tmp_path / "model.json")
        assert load(tmp_path / "model.json") == formula
    assert os.listdir(tmp_path) == ["model.json"]


def test_format_1_stays_readable():
    formula = load(Path(__file__).parents[1] / "formats" / "formula-1.json")
    assert (str(formula), formula.names, formula.constants) == ("2.5*'mass (kg)'**2/pi", ("t", "mass (kg)"), (2.5,))


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model.json"
    FORMULA.save(path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space.*model.json"):
        Formula.parse("1").save(path)
    assert load(path) == FORMULA
    assert os.listdir(tmp_path) == ["model.json"]


def test_saving_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "model.json", tmp_path / "link.json"
    path.touch(0o600)
    link.symlink_to(path)
    FORMULA.save(link)
    assert load(path) == FORMULA
    assert path.stat().st_mode & 0o777 == 0o600


def test_what_cannot_be_saved(hypot, tmp_path):
    with pytest.raises(ValueError, match="cannot save the operator 'hypot'"):
        Formula.parse("hypot(a, b)", operators=[hypot]).save(tmp_path / "model.json")
    with pytest.raises(ValueError, match="not a regular file"):
        FORMULA.save(tmp_path)
    with pytest.raises(FileNotFoundError, match="model.json"):
        FORMULA.save(tmp_path / "absent" / "model.json")


def test_the_size_limit_holds_both_ways(tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    FORMULA.save(path)
    monkeypatch.setattr(storage, "MAX_BYTES", 100)
    for action in FORMULA.save, storage.read:
        with pytest.raises(ValueError, match="too large"):
            action(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (b"\x80\x04\x95", "damaged"),
        (b'{"format":"sngp","vers', "damaged"),
        (b'{"format":"sngp","version":1,"kind":"formula","payload":[]}', "damaged"),
        pytest.param(b"[" * 100_000, "damaged", id="deep"),
        (b'{"format":"sngp","version":3}', "upgrade"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(ValueError, match=f"model.json.*{message}"):
        storage.read(tmp_path / "model.json")


@pytest.mark.parametrize(
    "nodes",
    [None, [], [[]], [["variable", 1]], [["constant", 10**400, True]], [["sin", 0]], [["sin", "0"]], [["eval", 0]]],
)
def test_a_bad_payload_is_explained(nodes):
    with pytest.raises(ValueError, match="damaged"):
        Formula.from_dict({"names": ["a"], "nodes": nodes})


def test_a_rename_that_is_refused_once_as_on_windows_is_tried_again(tmp_path, monkeypatch):
    replace = os.replace

    def refuse(*_):
        monkeypatch.setattr(os, "replace", replace)
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "replace", refuse)
    storage.write(tmp_path / "model", "kind", {"a": 1})
    assert storage.read(tmp_path / "model") == ("kind", {"a": 1}) and os.listdir(tmp_path) == ["model"]


def test_the_next_save_removes_what_a_killed_one_left(tmp_path):
    killed = "import os; from sngp import storage; os.replace = lambda *_: os._exit(1); storage.write(%r, 'kind', {})"
    for name in "model", "other":
        subprocess.run([sys.executable, "-c", killed % name], cwd=tmp_path)
    assert len(os.listdir(tmp_path)) == 2
    storage.write(tmp_path / "model", "kind", {})
    assert len(os.listdir(tmp_path)) == 2 and (tmp_path / "model").exists()
