"""The localiser's training examples: one table, true or spoilt, with people's sentences and generated ones."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np

from cross3dvg.geometry.boxes import bounds_from, centers, sizes
from cross3dvg.models.finder.train import TrainingRooms
from cross3dvg.models.localiser.detector_noise import Mistakes
from cross3dvg.models.localiser.text import Lexicon, TextEncoder, split_words
from cross3dvg.objects.labels import canonical, plain
from cross3dvg.objects.names import SPEAKER
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.synthetic.sentences import Sentence, SentenceWriter, nouns
from cross3dvg.synthetic.sentences.colors import random_color

HUMAN = "human"
HUMAN_SENTENCES, GENERATED_SENTENCES = 26, 22
GENERATED_BATCHES = 16
"""Writing a sentence costs a third as much as learning from it, so each table keeps some and reuses them."""
TEXT_WEIGHTS = {"scanrefer": 1.3, "nr3d": 2.5, "nr3d-inferred": 2.0, "sr3d": 1.3, "phrases": 0.1}
"""How often a sentence of each file is drawn; 1 for other files."""
EXTRA_WEIGHT_OF_A_TABLE = 12
TRUE_SHARE, FOUND_SHARE = 0.42, 0.42
PAINTED_SHARE = 0.14
MIRRORED_WORDS = {"left": "right", "leftmost": "rightmost", "lefthand": "righthand", "clockwise": "counterclockwise"}
MIRRORED_WORDS |= {second: first for first, second in MIRRORED_WORDS.items()}
AFTER_RIGHT_MEANING_JUST = set(
    split_words("next beside by under underneath below beneath above over behind near up against across outside")
    + split_words("inside in between before after there")
)
STRAY_SENTENCES = 3
FEWEST_USES = 3


class Variant(NamedTuple):
    is_mirrored: bool = False
    is_renamed: bool = False
    """Some objects take unusual names, as in users' own tables."""
    is_painted: bool = False
    """Objects take random colours. Real namesakes mostly share theirs, which teaches nothing about hue."""


@dataclass(frozen=True, eq=False)
class Lesson:
    truth: ObjectTable
    table: ObjectTable
    """What the localiser is shown."""
    sentences: list[Sentence]


class Lessons:
    def __init__(self, rooms: TrainingRooms, texts: Sequence[str]) -> None:
        self.tables = rooms.tables
        self.said: dict[str, list[Sentence]] = defaultdict(list)
        weights = defaultdict(list)
        for name in texts:
            for description in rooms.dataset.descriptions(name):
                table = self.tables.get(description.scan_id)
                if table and description.object_id in table.ids:
                    target = table.ids.index(description.object_id)
                    self.said[description.scan_id].append(Sentence(description.text, (target,), (), None, HUMAN))
                    weights[description.scan_id].append(TEXT_WEIGHTS.get(name, 1.0))
        self._sentence_odds = {name: np.array(values) / sum(values) for name, values in weights.items()}
        self._names = list(self.tables)
        table_weights = np.array([sum(weights[name]) + EXTRA_WEIGHT_OF_A_TABLE for name in self._names])
        self._table_odds = table_weights / table_weights.sum()
        self._variant = lru_cache(maxsize=None)(self._make_variant)
        self._generated = lru_cache(maxsize=None)(self._generate)

    def build_lexicon(self, classes: Sequence[str]) -> Lexicon:
        rng = np.random.default_rng(0)
        generated = [self._variant(name, Variant())[1].write(rng) for name in self._names for _ in range(30)]
        sentences = [sentence for said in (*self.said.values(), generated) for sentence in said]
        counts = Counter(word for sentence in sentences for word in split_words(sentence.text))
        labels = sorted({plain(label) for table in self.tables.values() for label in table.labels})
        named = [word for noun in nouns.NAMES for word in noun.words]
        phrases = [*classes, *labels, *named, *nouns.RARE_REQUESTS, SPEAKER, *MIRRORED_WORDS, *map(str, range(101))]
        common = [word for word, count in counts.most_common() if count >= FEWEST_USES]
        trusted = [
            word for text in (*phrases, *(sentence.text for sentence in generated)) for word in split_words(text)
        ]
        # People make the same slips again and again; those are mended like any other, not stored.
        encoder, doubted = TextEncoder(), set(common).difference(trusted)
        slips = {
            word
            for rank, word in enumerate(common)
            if word in doubted and encoder.respelt(word, common[: rank // 3]) != word
        }
        kept = [word for word in common if word not in slips]
        return Lexicon.build(list(dict.fromkeys([*kept, *map(plain, phrases), *trusted])), encoder)

    def draw(self, mistakes: Mistakes, rng: np.random.Generator) -> tuple[str, Lesson]:
        name, kind = self._names[rng.choice(len(self._names), p=self._table_odds)], rng.random()
        is_painted = rng.random() < PAINTED_SHARE
        variant = Variant(bool(rng.integers(2)), is_renamed=kind < TRUE_SHARE / 6, is_painted=is_painted)
        truth, _ = self._variant(name, variant)
        sentences = [] if is_painted else self._human_sentences(name, truth, variant.is_mirrored, rng)
        sentences += self._stray_sentences(truth, rng)
        for batch in rng.choice(GENERATED_BATCHES, 2 + (len(sentences) < HUMAN_SENTENCES // 2), replace=False):
            sentences += self._generated(name, variant, int(batch))
        if kind < TRUE_SHARE:
            table = _roughened(truth, rng)
        else:
            table = (mistakes.found_like if kind < TRUE_SHARE + FOUND_SHARE else mistakes.detected_like)(truth, rng)
        if not is_painted and rng.random() < (0.55 if table.features else 0.2):
            table = replace(table, colors=np.full_like(table.colors, np.nan))
        return name, Lesson(truth, table, sentences)

    def _human_sentences(
        self, name: str, truth: ObjectTable, mirrored: bool, rng: np.random.Generator
    ) -> list[Sentence]:
        said = self.said.get(name, [])
        if not said:
            return []
        drawn = rng.choice(len(said), min(len(said), HUMAN_SENTENCES), replace=False, p=self._sentence_odds[name])
        labels = self.tables[name].labels
        kept = [said[row] for row in drawn if truth.labels[said[row].targets[0]] == labels[said[row].targets[0]]]
        return [replace(sentence, text=mirrored_text(sentence.text)) for sentence in kept] if mirrored else kept

    def _stray_sentences(self, truth: ObjectTable, rng: np.random.Generator) -> list[Sentence]:
        """People's sentences about other rooms, for things that this one lacks. Else their style would mean "found"."""
        strays, names = [], list(self._sentence_odds)
        for place in rng.integers(len(names), size=STRAY_SENTENCES) if names else ():
            sentence = self.said[names[place]][rng.integers(len(self.said[names[place]]))]
            asked = nouns.draw_name(self.tables[names[place]].labels[sentence.targets[0]], Random(0))
            if not any(nouns.is_akin(asked, label) for label in set(truth.labels)):
                strays.append(replace(sentence, targets=()))
        return strays

    def _generate(self, name: str, variant: Variant, batch: int) -> list[Sentence]:
        rng = np.random.default_rng([self._names.index(name), *variant, batch])
        writer = self._variant(name, variant)[1]
        kinds = [
            "color" if variant.is_painted and rng.random() < 0.7 else None for _ in range(GENERATED_SENTENCES // 2)
        ]
        return [writer.write(rng, kind) for kind in kinds]

    def _make_variant(self, name: str, variant: Variant) -> tuple[ObjectTable, SentenceWriter]:
        table, rng = self.tables[name], np.random.default_rng([self._names.index(name), *variant])
        if variant.is_mirrored:
            table = replace(table, bounds=table.bounds[:, [1, 0, 2, 4, 3, 5]])
        if variant.is_renamed:
            kinds = sorted(set(table.labels) - set(STRUCTURE))
            unusual = {kind: str(rng.choice(nouns.RARE_REQUESTS)) for kind in kinds if rng.random() < 0.3}
            table = replace(table, labels=tuple(unusual.get(label, label) for label in table.labels))
        if variant.is_painted:
            paint = np.array([random_color(rng) for _ in range(len(table))])
            table = replace(table, colors=np.where(rng.random((len(table), 1)) < 0.7, paint, table.colors))
        return table, SentenceWriter(table)


def mirrored_text(text: str) -> str:
    """Swap left and right, but not in "right next to"."""
    words = split_words(text)
    return " ".join(
        word
        if word == "right" and after in AFTER_RIGHT_MEANING_JUST and before not in ("the", "your")
        else MIRRORED_WORDS.get(word, word)
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False)
    )


def _roughened(table: ObjectTable, rng: np.random.Generator) -> ObjectTable:
    """A true table as someone else might keep it: measured less well, in other words, or without walls."""
    roughness, shape = rng.uniform(0, 1), (len(table), 3)
    size = sizes(table.bounds) * np.exp(rng.normal(0, 0.06 * roughness, shape))
    middle = centers(table.bounds) + rng.normal(0, 0.03 * roughness, shape) * np.minimum(size, 1)
    colors = table.colors * rng.uniform(0.88, 1.12) + rng.normal(0, 3, shape)
    labels = table.labels
    if rng.random() < 0.3:
        renamed = {label: _synonym(label, rng) for label in dict.fromkeys(labels) if label not in STRUCTURE}
        labels = tuple(renamed.get(label, label) for label in labels)
    table = replace(table, labels=labels, bounds=bounds_from(middle, size), colors=colors)
    furniture = np.flatnonzero(~np.isin(labels, STRUCTURE))
    return table.take(furniture) if len(furniture) and rng.random() < 0.15 else table


def _synonym(label: str, rng: np.random.Generator) -> str:
    words = [word for noun in nouns.covering(nouns.NAMES, label) for word in noun.words] or [canonical(label)]
    return words[rng.integers(len(words))] if rng.random() < 0.4 else label
