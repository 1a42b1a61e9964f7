"""The dictionary, the verdict, and training on a user's few rooms."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from offices import OFFICE

from cross3dvg.datasets.descriptions import Description
from cross3dvg.models.default.networks import DefaultNetworks
from cross3dvg.models.localiser.rewording import mirrored_text
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.localiser.train import train_further
from cross3dvg.models.protocol import Ranking
from cross3dvg.models.runs import BUNDLED_RUN
from cross3dvg.objects.tables import LABEL_PROBABILITIES, LIKELY_LABELS, table_from_records


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon.load(BUNDLED_RUN / "words.npz")


@pytest.mark.parametrize(
    ("rare", "meaning"), [("divan bed", "bed"), ("sofabed", "couch"), ("saucepans", "pot"), ("ukulele", "guitar")]
)
def test_rare_words_and_phrases_lie_near_their_meanings(lexicon, rare, meaning):
    options = ["bed", "couch", "pot", "guitar", "toilet", "door", "printer"]
    assert options[(lexicon.vectors(options) @ lexicon.vectors([rare])[0]).argmax()] == meaning


def test_slips_are_mended_and_english_is_left_alone(lexicon):
    assert lexicon.mend(["windwo", "osciloscope", "harp", "zqxjv"]) == ["window", "oscilloscope", "harp", "zqxjv"]


@pytest.mark.parametrize(
    ("probabilities", "selected"),
    [([0.02, 0.62], (1,)), ([0.15, 0.01], ()), ([0.3, 0.6, 0.05], (1, 0)), ([0.03, 0.2] + [0.02] * 20, (1, 0))],
)
def test_the_verdict_follows_from_the_scores(probabilities, selected):
    ranking = Ranking(np.array(probabilities))
    assert (ranking.selected, ranking.verdict) == (selected, ("nothing", "found", "several")[len(selected)])


def test_mirroring_swaps_only_directions():
    mirrored = mirrored_text("The leftmost chair, right next to the right door")
    assert mirrored == "the rightmost chair , right next to the left door"


@pytest.mark.parametrize("descriptions", [[], [Description("office", 14, "0", "", "the zorblax by the wall")]])
def test_one_room_with_new_labels_is_enough_to_train_on(tmp_path, descriptions):
    records = [record | {"id": row} for row, record in enumerate(OFFICE)]
    truth = table_from_records([*records[:-1], records[-1] | {"label": "Zorblax"}], "office")
    features = {LIKELY_LABELS: np.array(truth.labels)[:, None], LABEL_PROBABILITIES: np.ones((len(truth), 1))}
    found = replace(truth, scores=truth.scores * 0.8, features=features)
    networks = DefaultNetworks.read(BUNDLED_RUN)
    before = networks.localisers[0].match.trait.weight.clone()
    train_further(networks, {"office": truth}, descriptions, [(truth, found)], 4, tmp_path)
    assert not torch.equal(before, networks.localisers[0].match.trait.weight)
