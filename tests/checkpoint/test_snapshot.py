import json
import zlib
from collections import deque

import numpy as np
import pytest

import geospiza as gs
from geospiza.checkpoint import snapshot
from geospiza.core.pool import Pool
from geospiza.core.ranking import best_row
from geospiza.core.threads import Team
from geospiza.results.archive import Members


def copied(state, anchors=None):
    return snapshot.load(snapshot.dump(state, anchors or {}), anchors or {})


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**80, -0.0, float("inf"), float("nan"), "é\ud800", "long" * 99],
        {(1, 2): {3}, "a": frozenset([b"\0"]), 4: bytearray(b"ab")},
        (deque([1], maxlen=3), slice(1, None), range(4), np.float32(0.1), np.uint64(2**63)),
        [np.zeros((0, 3), bool), np.array(1.5), np.array([[1, "a"]], object), np.dtype("i2")],
        np.array([(1, 2.5)], [("a", "i4"), ("b", "f8")]),
        [gs.Kind.BIT, gs.GA(mutation=gs.operators.BitFlip(0.1)), gs.GA, best_row],
        Members([np.eye(2)], np.ones(2), np.arange(2)),
        Pool([np.eye(2)], np.ones(2), np.zeros(2)),
    ],
    ids=range(8),
)
def test_values_come_back_with_their_types(value):
    assert repr(copied(value)) == repr(value)


@pytest.mark.parametrize("order", "CF")
def test_views_still_share_their_array(order):
    whole = np.array(np.arange(12.0).reshape(3, 4), order=order)
    frozen = whole[1]
    frozen.flags.writeable = False
    column, again, backwards, row, twin = copied([whole[:, 1], whole, whole[::-1], frozen, whole])
    again[1, 1] = -1
    assert (column[1], backwards[1, 1], row[1], backwards[0, 0]) == (-1, -1, -1, 8)
    assert twin is again
    assert again.strides == whole.strides
    assert not row.flags.writeable


def test_anchors_stand_for_the_resuming_calls_own_objects():
    def call():
        given, state = {"space": gs.Choice([object(), [1]])}, {"team": Team(1)}
        anchors = snapshot.find_anchors(given, state)
        return anchors, [state["team"], *given["space"].options]

    (anchors, state), (new_anchors, new_state) = call(), call()
    loaded = snapshot.load(snapshot.dump(state, anchors), new_anchors)
    assert list(map(id, loaded)) == list(map(id, new_state))


@pytest.mark.parametrize("foreign", [object(), print, lambda: 0, np.random.default_rng(), Team(1)])
def test_foreign_objects_are_never_stored(foreign):
    with pytest.raises(snapshot.UnsavableError):
        snapshot.dump([foreign], {})


@pytest.mark.parametrize(
    "name",
    [
        "os.getcwd",
        "geospiza.__main__.main",
        "geospiza.results.best.np",
        "geospiza.run.drivers.minimize",
        "geospiza.evaluation.command.Command",
        "geospiza.files.atomic.write_atomically",
        "geospiza.spaces.trees.language.Language",
        "geospiza.tsp.tour_file.write_atomically",
    ],
)
def test_only_the_parts_of_a_search_are_loaded(name):
    structure = json.dumps([snapshot._stamp(), ["name", *name.rsplit(".", 1)]]).encode()
    saved = snapshot._HEADER.pack(zlib.crc32(structure), len(structure)) + structure
    with pytest.raises(ValueError, match="no part of a search"):
        snapshot.load(saved, {})


def test_a_changed_byte_or_release_is_noticed(monkeypatch):
    saved = snapshot.dump([np.ones(3)], {})
    with pytest.raises(ValueError, match="checksum"):
        snapshot.load(saved[:-1] + b"\0", {})
    monkeypatch.setattr(snapshot, "_stamp", lambda: "another")
    with pytest.raises(snapshot.OutdatedError, match="another version"):
        snapshot.load(saved, {})


def test_plain_data_holds_no_object_and_outlasts_the_release(monkeypatch):
    with pytest.raises(snapshot.UnsavableError):
        snapshot.dump([gs.GA()])
    with pytest.raises(ValueError, match="no part of a search"):
        snapshot.load(snapshot.dump([gs.GA()], {}))
    saved = snapshot.dump({"best": np.arange(3)})
    monkeypatch.setattr(snapshot, "_stamp", lambda: "another")
    assert snapshot.load(saved)["best"].tolist() == [0, 1, 2]
