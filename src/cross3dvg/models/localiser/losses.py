"""The localiser's losses."""

from collections.abc import Sequence
from inspect import signature
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad

from cross3dvg.geometry.boxes import iou
from cross3dvg.models.finder.losses import IGNORED, OTHER
from cross3dvg.models.localiser.detector_noise import DetectorNoise
from cross3dvg.models.localiser.examples import HUMAN, Example, Examples
from cross3dvg.models.localiser.features import scene_inputs
from cross3dvg.models.localiser.network import LocaliserNetworks
from cross3dvg.models.localiser.sentence_network import ANCHORS, SLOTS
from cross3dvg.models.localiser.text import SPEAKER_WORDS, Lexicon, split_words
from cross3dvg.models.optimisers import muon_and_adam, trapezoid
from cross3dvg.objects.labels import canonical, plain
from cross3dvg.synthetic.sentences import Sentence
from cross3dvg.training.loop import Task

LONGEST_SENTENCE = 44
LENGTH_GROUPS = (0.4, 0.75, 1)
"""Short, middling and long sentences are read apart, which saves most of the padding."""
WORD_DROPOUT = 0.07
GENERATED_WEIGHT = 0.6
USUAL_WEIGHT = 40
"""Of all an example's sentences."""
LOSS_WEIGHTS = {
    "target": 1.0,
    "first": 0.3,
    "name": 0.1,
    "nothing": 1.0,
    "anchor": 0.15,
    "gate": 0.1,
    "rename": 0.5,
    "real": 0.3,
    "front": 0.15,
    "plural": 0.3,
    "membership": 0.1,
}


class LocaliserObjective(nn.Module):
    def __init__(self, networks: LocaliserNetworks) -> None:
        super().__init__()
        self.networks = networks

    def forward(self, example: dict[str, Any]) -> dict[str, Tensor]:
        scene = self.networks.scene(**example["scene"])
        read = [self.networks.sentence(example["vocabulary"], words) for words in example["words"]]
        sentences = {name: torch.cat([part[name] for part in read]) for name in read[0] if name != "naming"}
        label_vectors = example["scene"]["label_vectors"]
        quoted = label_vectors.new_zeros(len(example["speaker"]), SLOTS, len(label_vectors))
        given = scene | sentences | {"label_vectors": label_vectors, "speaker": example["speaker"], "quoted": quoted}
        match = self.networks.match(**{name: given[name] for name in signature(self.networks.match.forward).parameters})
        losses = (
            _sentence_losses(match, example) | _set_losses(match | sentences, example) | _scene_losses(scene, example)
        )
        return {name: LOSS_WEIGHTS[name] * loss for name, loss in losses.items()}


def _sentence_losses(match: dict[str, Tensor], example: dict[str, Any]) -> dict[str, Tensor]:
    weights, credit, wanted = example["weights"], example["credit"], example["wanted"]

    def target_loss(probabilities: Tensor, credit: Tensor) -> Tensor:
        return -((wanted * (probabilities @ credit.T + 1e-6).log()).sum(1) * weights).sum()

    found = credit.amax(1, keepdim=True)
    with_missed = torch.cat([credit, (1 - 4 * found).clamp(min=0)], 1)
    # Attention of the best box for the target, over the boxes of each true anchor.
    at_target = torch.einsum("si,skij->skj", wanted @ (credit == found.clamp(min=0.1)).float(), match["attention"])
    on_anchors = torch.einsum("skj,saj->sak", at_target, example["anchors"])
    attended = torch.stack([on_anchors[:, 0, 0], on_anchors[:, 1, 1:].amax(1)], 1)
    gates = binary_cross_entropy_with_logits(match["gates"], example["gates"].clamp(min=0), reduction="none")
    nothing = binary_cross_entropy_with_logits(match["nothing"], 1 - wanted.sum(1).round(), reduction="none")
    return {
        "target": target_loss(pad(match["scores"], (0, 1)).softmax(1), with_missed),
        "first": target_loss(match["first_scores"].softmax(1), credit),
        "name": (cross_entropy(match["label_logits"], example["names"], reduction="none") * weights).sum(),
        "nothing": (nothing * weights).sum(),
        "anchor": -(((attended + 1e-3).log() * (example["anchors"].amax(2) > 0)).sum(1) * weights).sum(),
        "gate": ((gates * (example["gates"] >= 0)).sum(1) * weights).sum(),
    }


def _set_losses(outputs: dict[str, Tensor], example: dict[str, Any]) -> dict[str, Tensor]:
    """Whether a sentence asks for a set, and, where it fits several objects, which boxes belong to it."""
    is_target = example["wanted"] > 0
    members = (is_target.float() @ example["best_boxes"]).clamp(max=1)
    plural = binary_cross_entropy_with_logits(outputs["plural"], example["plural"], reduction="none")
    membership = binary_cross_entropy_with_logits(outputs["membership"], members, reduction="none").sum(1)
    return {
        "plural": (plural * example["weights"]).sum(),
        "membership": (membership * (is_target.sum(1) > 1) * example["weights"]).sum(),
    }


def _scene_losses(scene: dict[str, Tensor], example: dict[str, Any]) -> dict[str, Tensor]:
    real = example["real"]
    has_front = example["fronts"].square().sum(1) * real
    renaming = -((scene["renamed"] * example["true_labels"]).sum(1) + 1e-3).log()
    probability = scene["log_real"].exp().clamp(1e-5, 1 - 1e-5)
    return {
        "rename": (renaming * real).sum() / (real.sum() + 1),
        "real": -(real * probability.log() + (1 - real) * (1 - probability).log()).mean(),
        "front": ((scene["fronts"] - example["fronts"]).square().sum(1) * has_front).sum() / (has_front.sum() + 1),
    }


class LocaliserTask(Task):
    def __init__(
        self,
        networks: LocaliserNetworks,
        classes: Sequence[str],
        lexicon: Lexicon,
        examples: Examples,
        noise: DetectorNoise,
        peak_rate: float,
    ) -> None:
        self.objective = LocaliserObjective(networks)
        self.classes, self.lexicon, self.examples, self.noise = classes, lexicon, examples, noise
        self.peak_rate = peak_rate

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return muon_and_adam(self.objective, self.peak_rate, weight_decay=0.1)

    def learning_rate(self, peak: float, step: int, steps: int) -> float:
        return trapezoid(peak, step, steps)

    def example(self, number: int, rng: np.random.Generator) -> tuple[str, dict[str, Any]]:
        name, drawn = self.examples.draw(self.noise, rng)
        worded = sorted(
            ((self._words(sentence, rng), sentence) for sentence in drawn.sentences), key=lambda pair: len(pair[0])
        )
        words, sentences = [pair[0] for pair in worded], [pair[1] for pair in worded]
        speaking = [
            row for row, (spoken, sentence) in enumerate(worded) if sentence.viewpoint and SPEAKER_WORDS & set(spoken)
        ]
        inputs = scene_inputs(drawn.table, self.classes, self.lexicon, [sentences[row].viewpoint for row in speaking])  # type: ignore[misc]
        speaker = np.zeros((len(sentences), len(drawn.table) + len(speaking)), np.float32)
        speaker[speaking, len(drawn.table) + np.arange(len(speaking))] = 1
        vocabulary = {word: row for row, word in enumerate(dict.fromkeys(word for spoken in words for word in spoken))}
        cuts = [0, *(int(share * len(words)) for share in LENGTH_GROUPS)]
        example = _tensors(self._targets(drawn, sentences, inputs.labels, speaker))
        example |= _tensors({"vocabulary": self.lexicon.vectors(list(vocabulary)), "speaker": speaker})
        return name, example | {
            "scene": _tensors(inputs.arrays),
            "words": [_padded(words[start:stop], vocabulary) for start, stop in pairwise(cuts)],
        }

    def _words(self, sentence: Sentence, rng: np.random.Generator) -> list[str]:
        words = self.lexicon.mend(split_words(sentence.text))[:LONGEST_SENTENCE]
        if sentence.kind == HUMAN and len(words) > 6:
            words = [word for word, draw in zip(words, rng.random(len(words)), strict=True) if draw > WORD_DROPOUT]
        return words or ["it"]

    def _targets(
        self, drawn: Example, sentences: list[Sentence], labels: list[str], speaker: np.ndarray
    ) -> dict[str, np.ndarray]:
        truth, table = drawn.truth.table, drawn.table
        overlaps = np.pad(iou(truth.bounds[:, None], table.bounds), ((0, 0), (0, speaker.shape[1] - len(table))))
        exact = (table.scores == 1).all()
        if exact:
            overlaps[:, : len(table)] = np.equal.outer(truth.ids, table.ids)
        credit = np.interp(overlaps, (0.15, 0.3, 0.45, 0.6), (0, 0.4, 0.55, 1)).astype(np.float32)
        columns = {label: column for column, label in enumerate(labels)}
        column_of = [columns.get(plain(label), columns.get(canonical(label), IGNORED)) for label in truth.labels]
        true_labels = np.zeros((overlaps.shape[1], len(labels)), np.float32)
        for row, nearest in enumerate(overlaps.argmax(0)[: len(table)]):
            shown = plain(table.labels[row]) if exact else plain(truth.labels[nearest])
            true_class = columns.get(canonical(truth.labels[nearest]), columns.get(shown, columns[OTHER]))
            true_labels[row, [columns.get(shown, true_class), true_class]] = 1
        wanted = np.zeros((len(sentences), len(truth)), np.float32)
        anchors = np.zeros((len(sentences), 2, overlaps.shape[1]), np.float32)
        gates = np.full((len(sentences), ANCHORS), -1, np.float32)
        for row, sentence in enumerate(sentences):
            wanted[row, list(sentence.targets)] = 1 / max(len(sentence.targets), 1)
            if sentence.kind == HUMAN or not sentence.targets:
                continue
            boxes = [
                *[speaker[row]] * (sentence.kind == "speaker"),
                *(credit[anchor] > 0.3 for anchor in sentence.anchors),
            ]
            if credit[list(sentence.targets)].max() > 0.3:
                anchors[row, : len(boxes[:2])] = np.reshape(boxes[:2], (-1, overlaps.shape[1]))
            if sentence.kind not in ("place", "correction"):
                gates[row] = [len(boxes) > 0, -1 if len(boxes) > 1 else 0, -1 if len(boxes) > 1 else 0]
        weights = np.array([1 if sentence.kind == HUMAN else GENERATED_WEIGHT for sentence in sentences], np.float32)
        return {
            "credit": credit,
            "wanted": wanted,
            "anchors": anchors,
            "gates": gates,
            "names": np.array(
                [column_of[sentence.targets[0]] if sentence.targets else IGNORED for sentence in sentences]
            ),
            "weights": weights / USUAL_WEIGHT,
            "true_labels": true_labels,
            "real": credit.max(0),
            "fronts": drawn.truth.fronts[overlaps.argmax(0)],
            "plural": np.array([sentence.is_plural for sentence in sentences], np.float32),
            "best_boxes": _best_boxes(overlaps, np.pad(table.scores, (0, overlaps.shape[1] - len(table)))),
        }


def _best_boxes(overlaps: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each true object, 1 at the most confident box that is on it: a set should hold each object once."""
    merits = (overlaps > 0.25) * (overlaps == overlaps.max(0)) * scores
    return ((merits == merits.max(1, keepdims=True)) & (merits > 0)).astype(np.float32)


def _tensors(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


def _padded(sentences: list[list[str]], vocabulary: dict[str, int]) -> Tensor:
    longest = len(sentences[-1])
    return torch.tensor([[vocabulary[word] for word in words] + [-1] * (longest - len(words)) for words in sentences])
