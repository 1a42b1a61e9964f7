"""Refitting levelling's scorers."""

import numpy as np
import pytest

from cross3dvg.geometry.levelling import scorers

pytest.importorskip("torch")


def test_refitting_gives_weights_of_the_bundled_form_that_tell_up(generated_set, tmp_path):
    from cross3dvg.datasets.sets import PreparedSet
    from cross3dvg.models import levelling

    levelling.run(generated_set, out=tmp_path / "scorers.npz", views=12)
    fitted, bundled = dict(np.load(tmp_path / "scorers.npz")), dict(np.load(scorers.WEIGHTS))
    assert {name: array.shape for name, array in fitted.items()} == {name: bundled[name].shape for name in bundled}

    prepared, rng, right = PreparedSet(generated_set), np.random.default_rng(1), []
    for scan_id in prepared.scan_ids() * 3:
        for up, _ in levelling.examples_of(prepared.scan(scan_id).points, rng):
            scores = np.maximum(up.features @ fitted["up_hidden"] + fitted["up_bias"], 0) @ fitted["up_out"]
            right.append(np.where(up.is_open, scores, -np.inf).argmax() == up.probabilities.argmax())
    assert np.mean(right) > 0.8
