import json
import math
import os

import numpy as np
import pytest

from geospiza.files.models import load_model, save_model


def test_a_model_comes_back_whole_from_strict_json(tmp_path):
    path = tmp_path / "m.json"
    save_model(path, "rules", 1, {"cuts": np.array([0.1, -np.inf]), "n": np.int64(3), "é": "inf"})
    json.loads(path.read_bytes(), parse_constant=pytest.fail)
    assert load_model(path, "rules", {1: dict}) == {"cuts": [0.1, -math.inf], "n": 3, "é": "inf"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b\n1,2\n", "not a model saved by Geospiza"),
        (b"\x80\x04\xff", "not a model saved by Geospiza"),
        (b"[1]", "not a model saved by Geospiza"),
        (b'{"format": "geospiza.rules", "vers', "damaged or cut short"),
        (b'{"format": "geospiza.formula", "version": 1}', "a 'formula' model, not a 'rules'"),
        (b'{"format": "geospiza.rules", "version": 2}', "newer Geospiza"),
        (b'{"format": "geospiza.rules", "version": []}', "its version is"),
        (b'{"format": "geospiza.rules", "version": 1, "model": {}}', "damaged: it lacks 'cuts'"),
    ],
)
def test_another_file_is_refused(tmp_path, content, message):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        load_model(tmp_path / "m.json", "rules", {1: lambda model: model["cuts"]})


def test_a_failed_save_leaves_the_old_model(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "m.json"
    save_model(path, "rules", 1, {"n": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"m\.json"):
        save_model(path, "rules", 1, {"n": 2})
    assert load_model(path, "rules", {1: dict}) == {"n": 1}
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_another_program_has_locked_is_named(tmp_path, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Permission denied")

    save_model(path := tmp_path / "m.json", "rules", 1, {"n": 1})
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", locked)
        with pytest.raises(PermissionError, match=r"another program has it open.*m\.json"):
            save_model(path, "rules", 1, {"n": 2})
