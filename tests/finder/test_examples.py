import numpy as np
import pytest
import torch

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import iou
from cross3dvg.models.finder.examples import cut_up, varied
from cross3dvg.models.finder.losses import ClassOpinion, _disagreement
from cross3dvg.models.finder.task import THRESHOLDS
from cross3dvg.models.optimisers import Muon
from cross3dvg.synthetic.rooms.labelled import load_room
from cross3dvg.synthetic.scanners.rescanning import retaken


@pytest.mark.parametrize("seed", range(3))
def test_true_boxes_follow_their_superpoints_through_augmentation(generated_set, seed):
    rng = np.random.default_rng(seed)
    cuts = varied(cut_up(retaken(load_room(PreparedSet(generated_set), "room-1"), rng), THRESHOLDS, rng), rng)
    for cut in cuts:
        labelled, superpoints = cut.rows >= 0, cut.superpoints
        boxes, places = cut.bounds[cut.rows[labelled]], superpoints.centers[labelled]
        assert ((places > boxes[:, :3] - 0.1) & (places < boxes[:, 3:] + 0.1)).all(1).mean() > 0.95
        padded = superpoints.bounds + np.repeat([-0.15, 0.15], 3)
        own, slot = np.nonzero(superpoints.touching >= 0)
        assert (iou(padded[own], padded[superpoints.touching[own, slot]]) > 0).all()
        assert np.abs((superpoints.samples[..., 3:6] ** 2).mean(1) - superpoints.facing[:, :3]).mean() < 0.08
    fine, coarse = (set(cut.rows) for cut in cuts)
    assert len(fine & coarse) > 0.7 * len(fine | coarse)


def test_only_objects_that_both_finders_found_must_be_agreed_on():
    first = ClassOpinion(torch.tensor([[4.0, 0], [4, 0]]), np.array([0.8, 0.8]))
    assert _disagreement(first, ClassOpinion(torch.tensor([[5.0, 1], [0, 4]]), np.array([0.8, 0.1]))) == pytest.approx(
        0, abs=1e-6
    )
    assert _disagreement(first, ClassOpinion(torch.tensor([[5.0, 1], [0, 4]]), np.array([0.8, 0.8]))) > 1


@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
def test_muon_steps_as_torch_s_own_does(shape):
    gradients, results = torch.randn(3, *shape, generator=torch.Generator().manual_seed(0)), []
    for kind in (Muon, torch.optim.Muon):
        weight = torch.nn.Parameter(torch.ones(shape))
        optimiser = kind([weight], 0.1, weight_decay=0.05, momentum=0.92, ns_steps=4)
        for weight.grad in gradients.clone():
            optimiser.step()
        results.append(weight.detach())
    torch.testing.assert_close(*results, atol=0.01, rtol=0)
