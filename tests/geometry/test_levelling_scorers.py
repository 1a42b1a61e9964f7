"""Refitting levelling's scorers."""

import numpy as np
import pytest

from cross3dvg.geometry.levelling.scorers import WEIGHTS

pytest.importorskip("torch")


def test_refitting_gives_weights_of_the_bundled_form_that_tell_up(dev_set, tmp_path):
    from cross3dvg.datasets.sets import PreparedSet
    from cross3dvg.models import levelling
    from cross3dvg.synthetic.scanners.other_scanners import Room

    levelling.run(dev_set, out=tmp_path / "scorers.npz", views=4)
    fitted, bundled = dict(np.load(tmp_path / "scorers.npz")), dict(np.load(WEIGHTS))
    assert {name: array.shape for name, array in fitted.items()} == {name: bundled[name].shape for name in bundled}

    prepared, rng, right = PreparedSet(dev_set), np.random.default_rng(1), []
    for scan_id in prepared.scan_ids():
        for example in levelling.examples_of(Room.read(prepared, scan_id).points, rng):
            scores = np.maximum(example.ups @ fitted["up_hidden"] + fitted["up_bias"], 0) @ fitted["up_out"]
            right.append(scores.argmax() == example.true_up.argmax())
    assert np.mean(right) > 0.8
