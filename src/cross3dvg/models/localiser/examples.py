"""The localiser's training examples: one table, true or with detector noise, and sentences about it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from cross3dvg.datasets.descriptions import Description
from cross3dvg.geometry.boxes import bounds_from, centers, sizes
from cross3dvg.models.localiser.detector_noise import DetectorNoise, corrected
from cross3dvg.models.localiser.dictionary import bundled_dictionary
from cross3dvg.models.localiser.fronts import plain_fronts
from cross3dvg.models.localiser.rewording import (
    MIRRORED_WORDS,
    mirrored_text,
    with_more_said,
    with_other_ending,
    with_other_name,
)
from cross3dvg.models.localiser.text import bare_words, respelt
from cross3dvg.objects.labels import canonical, plain
from cross3dvg.objects.names import SPEAKER
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.synthetic.sentences import Sentence, SentenceWriter, nouns
from cross3dvg.synthetic.sentences.colors import random_color

HUMAN = "human"
HUMAN_SENTENCES, STRAY_SENTENCES = 30, 2
GENERATED_BATCH, GENERATED_BATCHES = 8, 12
"""Writing a sentence costs a third as much as learning from it, so each table keeps some batches and reuses them."""
TEXT_WEIGHTS = {"scanrefer": 1.3, "nr3d": 2.5, "nr3d-inferred": 2.0, "sr3d": 1.1, "phrases": 0.1}
"""How often a sentence of each file is drawn; 1 for other files."""
EXTRA_WEIGHT_OF_A_TABLE = 10
TABLE_SHARES = {"true": 0.42, "renamed": 0.04, "found": 0.37, "corrected": 0.05, "detected": 0.12}
PAINTED_SHARE = 0.08
OTHER_NAME_SHARE, MORE_SAID_SHARE, OTHER_ENDING_SHARE = 0.08, 0.07, 0.15
STRETCH, LIGHT = 0.06, 0.12
"""Deviations of the logarithms of a room's scale and brightness."""
FEWEST_USES = 3


class Variant(NamedTuple):
    is_mirrored: bool = False
    is_renamed: bool = False
    """Some objects take unusual names, as in users' own tables."""
    is_painted: bool = False
    """Objects take random colours. Real namesakes mostly share theirs, which teaches nothing about hue."""


class TrueRoom(NamedTuple):
    table: ObjectTable
    fronts: Float[np.ndarray, "objects 2"]
    writer: SentenceWriter


@dataclass(frozen=True, eq=False)
class Example:
    truth: TrueRoom
    table: ObjectTable
    """What the localiser is shown."""
    sentences: list[Sentence]


class Examples:
    def __init__(self, tables: Mapping[str, ObjectTable], texts: Mapping[str, Iterable[Description]]) -> None:
        """`tables` holds the true objects by scan, and `texts` the descriptions by the name of their file."""
        self.tables = tables
        self.said: dict[str, list[Sentence]] = defaultdict(list)
        self._said_of: dict[tuple[str, int], list[str]] = defaultdict(list)
        weights = defaultdict(list)
        for name, descriptions in texts.items():
            for description in descriptions:
                table = tables.get(description.scan_id)
                if table and description.object_id in table.ids:
                    target = table.ids.index(description.object_id)
                    self.said[description.scan_id].append(Sentence(description.text, (target,), (), None, HUMAN))
                    weights[description.scan_id].append(TEXT_WEIGHTS.get(name, 1.0))
                    if description.text.strip(" .").count("."):
                        self._said_of[description.scan_id, target].append(description.text)
        self._sentence_odds = {name: np.array(values) / sum(values) for name, values in weights.items()}
        self._names = list(tables)
        table_weights = np.array([sum(weights[name]) + EXTRA_WEIGHT_OF_A_TABLE for name in self._names])
        self._table_odds = table_weights / table_weights.sum()
        self._variant = lru_cache(maxsize=None)(self._make_variant)
        self._generated = lru_cache(maxsize=None)(self._generate)

    def vocabulary(self, classes: Sequence[str]) -> list[str]:
        """The words and labels that a lexicon for these examples needs, commonest first."""
        rng = np.random.default_rng(0)
        generated = [self._variant(name, Variant()).writer.write(rng) for name in self._names for _ in range(15)]
        sentences = [sentence for said in (*self.said.values(), generated) for sentence in said]
        counts = Counter(word for sentence in sentences for word in bare_words(sentence.text))
        labels = sorted({plain(label) for table in self.tables.values() for label in table.labels})
        named = [word for noun in (*nouns.NAMES, *nouns.BROADER_NAMES) for word in noun.words]
        phrases = [*classes, *labels, *named, *nouns.RARE_REQUESTS, SPEAKER, *MIRRORED_WORDS, *map(str, range(101))]
        listed = [word for noun in (*nouns.USES, *nouns.PARAPHRASES) for word in noun.words]
        trusted = dict.fromkeys(
            word for text in (*phrases, *listed, *map(nouns.plural, named)) for word in bare_words(text)
        )
        common = [word for word, count in counts.most_common() if count >= FEWEST_USES]
        # People make the same slips again and again; those are mended like any other, not stored.
        kept = [
            word
            for rank, word in enumerate(common)
            if word in trusted or bundled_dictionary().stem(word) or not respelt(word, common[: rank // 3])
        ]
        return list(dict.fromkeys([*kept, *map(plain, phrases), *trusted]))

    def draw(self, noise: DetectorNoise, rng: np.random.Generator) -> tuple[str, Example]:
        name = self._names[rng.choice(len(self._names), p=self._table_odds)]
        kind = rng.choice(list(TABLE_SHARES), p=list(TABLE_SHARES.values()))
        variant = Variant(bool(rng.integers(2)), kind == "renamed", bool(rng.random() < PAINTED_SHARE))
        truth = self._variant(name, variant)
        sentences = [] if variant.is_painted else self._human_sentences(name, truth.table, variant.is_mirrored, rng)
        sentences += self._stray_sentences(truth.table, rng)
        for batch in rng.choice(GENERATED_BATCHES, 2 + 2 * (len(sentences) < HUMAN_SENTENCES // 2), replace=False):
            sentences += self._generated(name, variant, int(batch))
        if kind == "detected":
            table = noise.detected_like(truth.table, rng)
        elif kind in ("found", "corrected"):
            table = noise.found_like(truth.table, rng)
            table = corrected(table, truth.table, rng) if kind == "corrected" else table
        else:
            table = _roughened(truth.table, rng)
        if not variant.is_painted and rng.random() < (0.55 if table.features else 0.15):
            table = replace(table, colors=np.full_like(table.colors, np.nan))
        return name, _disguised(Example(truth, table, sentences), rng)

    def _human_sentences(
        self, name: str, truth: ObjectTable, mirrored: bool, rng: np.random.Generator
    ) -> list[Sentence]:
        said, labels, sentences = self.said.get(name, []), self.tables[name].labels, []
        if not said:
            return []
        for row in rng.choice(len(said), min(len(said), HUMAN_SENTENCES), replace=False, p=self._sentence_odds[name]):
            text, (target,) = said[row].text, said[row].targets
            if truth.labels[target] != labels[target]:
                continue
            others = self._said_of.get((name, target))
            if others and rng.random() < MORE_SAID_SHARE:
                text = with_more_said(text, others[rng.integers(len(others))])
            elif others and text in others and rng.random() < OTHER_ENDING_SHARE:
                text = with_other_ending(text, others[rng.integers(len(others))])
            if rng.random() < OTHER_NAME_SHARE:
                text = with_other_name(text, labels[target], rng)
            sentences.append(replace(said[row], text=mirrored_text(text) if mirrored else text))
        return sentences

    def _stray_sentences(self, truth: ObjectTable, rng: np.random.Generator) -> list[Sentence]:
        """People's sentences about other rooms, for things that this one lacks. Else their style would mean "found"."""
        strays, names = [], list(self._sentence_odds)
        for place in rng.integers(len(names), size=STRAY_SENTENCES) if names else ():
            sentence = self.said[names[place]][rng.integers(len(self.said[names[place]]))]
            asked = nouns.noun_for(plain(self.tables[names[place]].labels[sentence.targets[0]]))
            if not any(nouns.is_akin(asked, label) for label in set(truth.labels)):
                strays.append(replace(sentence, targets=()))
        return strays

    def _generate(self, name: str, variant: Variant, batch: int) -> list[Sentence]:
        rng = np.random.default_rng([self._names.index(name), *variant, batch])
        writer = self._variant(name, variant).writer
        kinds = ["color" if variant.is_painted and rng.random() < 0.7 else None for _ in range(GENERATED_BATCH)]
        return [writer.write(rng, kind) for kind in kinds]

    def _make_variant(self, name: str, variant: Variant) -> TrueRoom:
        table, rng = self.tables[name], np.random.default_rng([self._names.index(name), *variant])
        if variant.is_mirrored:
            table = replace(table, bounds=table.bounds[:, [1, 0, 2, 4, 3, 5]])
        fronts = plain_fronts(table)
        if variant.is_renamed:
            names = [*nouns.RARE_REQUESTS, *(nouns.made_up_word(Random(seed)) for seed in rng.random(15))]
            kinds = sorted(set(table.labels) - set(STRUCTURE))
            unusual = {kind: str(rng.choice(names)) for kind in kinds if rng.random() < 0.3}
            table = replace(table, labels=tuple(unusual.get(label, label) for label in table.labels))
        if variant.is_painted:
            paint = np.array([random_color(rng) for _ in range(len(table))])
            table = replace(table, colors=np.where(rng.random((len(table), 1)) < 0.7, paint, table.colors))
        return TrueRoom(table, fronts, SentenceWriter(table))


def _disguised(example: Example, rng: np.random.Generator) -> Example:
    """In a room of other proportions and another light. Else sentences are learnt by their objects' exact sizes."""
    stretch = np.tile(np.exp(rng.normal(0, STRETCH) + rng.normal(0, STRETCH / 2, 3)) ** [1, 1, 0.6], 2)
    truth, shown = example.truth.table, example.table
    light = np.exp(rng.normal(0, LIGHT) + rng.normal(0, LIGHT / 4, 3))
    return Example(
        example.truth._replace(table=replace(truth, bounds=truth.bounds * stretch)),
        replace(shown, bounds=shown.bounds * stretch, colors=(shown.colors * light).clip(0, 255)),
        [_speaker_moved(sentence, stretch[:3]) for sentence in example.sentences],
    )


def _speaker_moved(sentence: Sentence, stretch: Float[np.ndarray, "3"]) -> Sentence:
    view = sentence.viewpoint
    return replace(sentence, viewpoint=replace(view, position=tuple(view.position * stretch))) if view else sentence


def _roughened(table: ObjectTable, rng: np.random.Generator) -> ObjectTable:
    """A true table as someone else might keep it: measured less well, in other words, or without walls."""
    roughness, shape = rng.uniform(0, 1), (len(table), 3)
    size = sizes(table.bounds) * np.exp(rng.normal(0, 0.06 * roughness, shape))
    middle = centers(table.bounds) + rng.normal(0, 0.03 * roughness, shape) * np.minimum(size, 1)
    colors = table.colors + rng.normal(0, 3, shape) + rng.normal(0, 8 * roughness, (len(table), 1))
    labels = table.labels
    if rng.random() < 0.3:
        renamed = {label: _synonym(label, rng) for label in dict.fromkeys(labels) if label not in STRUCTURE}
        labels = tuple(renamed.get(label, label) for label in labels)
    table = replace(table, labels=labels, bounds=bounds_from(middle, size), colors=colors)
    furniture = np.flatnonzero(~np.isin(labels, STRUCTURE))
    return table.take(furniture) if len(furniture) and rng.random() < 0.12 else table


def _synonym(label: str, rng: np.random.Generator) -> str:
    words = [word for noun in nouns.covering(nouns.NAMES, label) for word in noun.words] or [canonical(label)]
    return words[rng.integers(len(words))] if rng.random() < 0.4 else label
