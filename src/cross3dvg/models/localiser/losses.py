"""The localiser's losses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad

from cross3dvg.geometry.boxes import iou
from cross3dvg.models.finder.losses import OTHER
from cross3dvg.models.localiser.detector_noise import Mistakes
from cross3dvg.models.localiser.examples import GENERATED_SENTENCES, HUMAN, HUMAN_SENTENCES, Lesson, Lessons
from cross3dvg.models.localiser.features import lay_out
from cross3dvg.models.localiser.network import ANCHORS, LocaliserNetworks
from cross3dvg.models.localiser.predict import SPEAKER_WORDS
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.optimisers import muon_and_adam, trapezoid
from cross3dvg.objects.labels import canonical, plain
from cross3dvg.synthetic.sentences import Sentence
from cross3dvg.training.loop import Task

PEAK_RATE = 0.006
LONGEST_SENTENCE = 40
WORD_DROPOUT = 0.05
GENERATED_WEIGHT = 0.6
IGNORED = -100
LOSS_WEIGHTS = {
    "target": 1.0,
    "first": 0.3,
    "name": 0.1,
    "nothing": 1.0,
    "anchor": 0.15,
    "gate": 0.1,
    "rename": 0.5,
    "real": 0.3,
}


class LocaliserObjective(nn.Module):
    def __init__(self, networks: LocaliserNetworks) -> None:
        super().__init__()
        self.networks = networks

    def forward(self, example: dict[str, Any]) -> dict[str, Tensor]:
        scene = self.networks.scene(**example["scene"])
        # Short and long sentences are read apart, which halves the padding.
        read = [self.networks.sentence(example["vocabulary"], words) for words in example["words"]]
        sentences = {name: torch.cat([part[name] for part in read]) for name in read[0]}
        label_vectors = example["scene"]["label_vectors"]
        match = self.networks.match(**sentences, **scene, label_vectors=label_vectors, speaker=example["speaker"])
        losses = _sentence_losses(match, example) | _scene_losses(scene, example)
        return {name: LOSS_WEIGHTS[name] * loss for name, loss in losses.items()}


def _sentence_losses(match: dict[str, Tensor], example: dict[str, Any]) -> dict[str, Tensor]:
    weights, credit, wanted = example["weights"], example["credit"], example["wanted"]

    def target_loss(chances: Tensor, credit: Tensor) -> Tensor:
        return -((wanted * (chances @ credit.T + 1e-6).log()).sum(1) * weights).sum()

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


def _scene_losses(scene: dict[str, Tensor], example: dict[str, Any]) -> dict[str, Tensor]:
    real = example["real"]
    renaming = -((scene["renamed"] * example["true_labels"]).sum(1) + 1e-3).log()
    chance = scene["log_real"].exp().clamp(1e-5, 1 - 1e-5)
    return {
        "rename": (renaming * real).sum() / (real.sum() + 1),
        "real": -(real * chance.log() + (1 - real) * (1 - chance).log()).mean(),
    }


class LocaliserTask(Task):
    def __init__(
        self,
        networks: LocaliserNetworks,
        classes: Sequence[str],
        lexicon: Lexicon,
        lessons: Lessons,
        mistakes: Mistakes,
    ) -> None:
        self.objective = LocaliserObjective(networks)
        self.classes, self.lexicon, self.lessons, self.mistakes = classes, lexicon, lessons, mistakes

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return muon_and_adam(self.objective, PEAK_RATE, weight_decay=0.1)

    def learning_rate(self, peak: float, step: int, steps: int) -> float:
        return trapezoid(peak, step, steps)

    def example(self, number: int, rng: np.random.Generator) -> tuple[str, dict[str, Any]]:
        name, lesson = self.lessons.draw(self.mistakes, rng)
        worded = sorted(
            ((self._words(sentence, rng), sentence) for sentence in lesson.sentences), key=lambda pair: len(pair[0])
        )
        words, sentences = [pair[0] for pair in worded], [pair[1] for pair in worded]
        speaking = [
            row for row, (spoken, sentence) in enumerate(worded) if sentence.viewpoint and SPEAKER_WORDS & set(spoken)
        ]
        layout = lay_out(lesson.table, self.classes, self.lexicon, [sentences[row].viewpoint for row in speaking])  # type: ignore[misc]
        speaker = np.zeros((len(sentences), len(layout.overlaps)), np.float32)
        speaker[speaking, len(lesson.table) + np.arange(len(speaking))] = 1
        vocabulary = {word: row for row, word in enumerate(dict.fromkeys(word for spoken in words for word in spoken))}
        halves = (words[: len(words) * 3 // 5], words[len(words) * 3 // 5 :])
        example = _tensors(self._targets(lesson, sentences, layout.labels, speaker))
        example |= _tensors({"vocabulary": self.lexicon.vectors(list(vocabulary)), "speaker": speaker})
        return name, example | {
            "scene": _tensors(layout.inputs),
            "words": [_padded(half, vocabulary) for half in halves],
        }

    def _words(self, sentence: Sentence, rng: np.random.Generator) -> list[str]:
        words = self.lexicon.words(sentence.text)[:LONGEST_SENTENCE]
        if sentence.kind == HUMAN and len(words) > 6:
            words = [word for word, draw in zip(words, rng.random(len(words)), strict=True) if draw > WORD_DROPOUT]
        return words or ["."]

    def _targets(
        self, lesson: Lesson, sentences: list[Sentence], labels: list[str], speaker: np.ndarray
    ) -> dict[str, np.ndarray]:
        truth, table = lesson.truth, lesson.table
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
            if sentence.kind != "place":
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
            "weights": weights / (HUMAN_SENTENCES + GENERATED_WEIGHT * GENERATED_SENTENCES),
            "true_labels": true_labels,
            "real": credit.max(0),
        }


def _tensors(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


def _padded(sentences: list[list[str]], vocabulary: dict[str, int]) -> Tensor:
    longest = len(sentences[-1])
    return torch.tensor([[vocabulary[word] for word in words] + [-1] * (longest - len(words)) for words in sentences])
