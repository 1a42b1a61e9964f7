"""What pictures add to the answer to one sentence. None of it needs the image encoder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.appearance.mixing import Evidence, Mixing, Weights, situation_of, weighed
from cross3dvg.grounding.appearance.naming import LOOKS, PHOTOGRAPH, Namer, is_from_points
from cross3dvg.grounding.appearance.sets import regrouped, shared_among_twins
from cross3dvg.grounding.appearance.vocabulary import VAGUE, vocabulary
from cross3dvg.models.localiser.predict import Localiser
from cross3dvg.models.protocol import Ranker, Ranking
from cross3dvg.models.runtime import sigmoid
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import ObjectTable

FAINTEST, RULED_OUT = 0.01, 0.0003
"""The least probability of a name, when objects are compared, and when an answer is doubted."""
FOUND_AS = 0.3
"""An object is labelled with the name that was asked for when it has this probability of it."""
NO_NAMES = frozenset({"one", "ones", "thing", "things", "object", "objects", "item", "items"})

Rows = Float[np.ndarray, "*sentences objects"]


@dataclass(frozen=True, eq=False)
class Likeness:
    """How each object of a table fits a sentence."""

    name: str
    """Of what is asked for; empty where nothing is named."""
    is_class: bool
    """Whether the finder knows that name."""
    named: Float[np.ndarray, " objects"]
    """The probability that the object has that name."""
    resemblance: Float[np.ndarray, " objects"]
    """Log odds for the name by the picture alone. NaN without a picture, or for a name outside the vocabulary."""
    evidence: Evidence


class SentenceMatcher:
    def __init__(self, table: ObjectTable, namer: Namer, mixing: Mixing, localiser: Localiser) -> None:
        self._namer, self._localiser, self._opinion = namer, localiser, namer.opinion(table, mixing)
        looks = table.features[LOOKS] * self._opinion.sharpness[:, None].astype(np.float32)
        self._fit_of_name = lru_cache(1024)(partial(_fit, looks, namer.encoder.embed_names))
        self._fit_of_quality = lru_cache(1024)(partial(_fit, looks, namer.encoder.embed_qualities))
        self._usual_fit = looks @ namer.vectors.mean(0)
        self._columns = {name: column for column, kind in enumerate(namer.kinds) for name in kind.names}
        self._names, self._qualities = {*self._columns, *vocabulary().rare}, set(vocabulary().qualities)

    def __call__(self, text: str) -> Likeness:
        phrase = [word for word in self._localiser.target_phrase(text).split() if word not in NO_NAMES]
        name, before = self._split(phrase)
        qualities = [self._fit_of_quality(word) for word in before if word in self._qualities]
        named, is_class = np.zeros(len(self._usual_fit)), not name
        if (column := self._columns.get(name)) is not None:
            named, is_class = self._opinion.probabilities[:, column], bool(self._namer.is_class[column])
            qualities.append((self._fit_of_name(name) - self._fit_of_name(self._namer.labels[column])) / 2)
        elif name:
            named = sigmoid(self._fit_of_name(name) - self._opinion.hurdle)
        rest = [
            word for word in dict.fromkeys(word.strip(".,;:!?") for word in text.lower().split()) if word not in phrase
        ]
        others = [self._known(word) for word in rest if word not in self._qualities]
        evidence = {
            "name": np.log(named + FAINTEST),
            "qualities": self._relative(qualities),
            "other qualities": self._relative([self._fit_of_quality(word) for word in rest if word in self._qualities]),
            "other names": self._relative(
                [self._fit_of_name(other) - self._usual_fit for other in others if other not in ("", name, *VAGUE)]
            ),
        }
        resemblance = np.full(len(named), np.nan)
        if name in self._names:
            resemblance = np.where(self._opinion.seen, self._fit_of_name(name) - self._usual_fit, np.nan)
        return Likeness(name, is_class, named, resemblance, evidence)

    def _known(self, name: str) -> str:
        return next((form for form in (name, name.removesuffix("s"), canonical(name)) if form in self._names), "")

    def _split(self, words: list[str]) -> tuple[str, list[str]]:
        """The longest known name that ends the phrase, or else its other words; and the words before."""
        for start in range(len(words)):
            if name := self._known(" ".join(words[start:])):
                return name, words[:start]
        knows = self._localiser.lexicon.knows
        return " ".join(word for word in words if word not in self._qualities and knows(word)), words

    def _relative(self, fits: list[np.ndarray]) -> Float[np.ndarray, " objects"]:
        """Log odds against the room's other objects, so that one without a picture neither gains nor loses."""
        seen = self._opinion.seen
        if not fits or not seen.any():
            return np.zeros(len(seen))
        total = np.sum(fits, 0) / np.sqrt(len(fits))
        return (total - total[seen].mean()) * seen


def _fit(looks: np.ndarray, embed: Callable[[Sequence[str]], np.ndarray], text: str) -> Float[np.ndarray, " objects"]:
    return looks @ embed([text])[0]


def rescued(
    probabilities: Rows, nothing: np.ndarray, named: Rows, scores: Rows, weights: Weights
) -> tuple[Rows, np.ndarray]:
    """Objects that look like the name take a share of the probability that nothing fits. Also gives that share."""
    odds = np.exp(weights["rescue"]) * named ** weights["rescue by name"] * scores ** weights["rescue by score"]
    # The localiser gives exactly nothing to duplicates, and to storeys that the sentence rules out.
    odds = odds * (probabilities > 0)
    share = 1 - 1 / (1 + odds.max(-1, keepdims=True))
    return probabilities + _scaled(
        odds * probabilities ** weights["rescue by rank"], share * nothing[..., None]
    ), share[..., 0]


def doubted(probabilities: Rows, named: Rows, resemblance: Rows, weights: Weights) -> Rows:
    """An object that does not look like the name loses probability, which goes to "nothing fits"."""
    by_name = weights["trust by name"] * np.log(named + RULED_OUT)
    logits = weights["trust"] + weights["trust by look"] * resemblance + by_name
    return probabilities * np.where(np.isnan(resemblance), 1, sigmoid(logits))


def shifted(probabilities: Rows, evidence: Evidence, weights: Weights) -> Rows:
    """Probability moves to the objects that look like the sentence."""
    return _scaled(probabilities * np.exp(weighed(evidence, weights)), probabilities.sum(-1, keepdims=True))


def _scaled(values: Rows, total: np.ndarray) -> Rows:
    return values * (total / np.maximum(values.sum(-1, keepdims=True), 1e-300))


class RankerWithLooks:
    def __init__(self, base: Ranker, table: ObjectTable, match: SentenceMatcher, mixing: Mixing) -> None:
        self._base, self._table, self._match, self._mixing = base, table, match, mixing
        self._is_from_points = is_from_points(table)
        self._frames: dict[int, tuple[str, ...]] = {
            row: (name,) for row, name in enumerate(table.features[PHOTOGRAPH].tolist()) if name
        }

    @property
    def facings(self) -> np.ndarray | None:
        return self._base.facings

    def __call__(self, sentences: Sequence[str], viewpoint: Viewpoint | None) -> list[Ranking]:
        return list(map(self._with_looks, self._base(sentences, viewpoint), map(self._match, sentences)))

    def _with_looks(self, ranking: Ranking, likeness: Likeness) -> Ranking:
        """A user's own names are certain, so their objects keep what the localiser gave them."""
        weights = self._mixing.asking[situation_of(likeness.is_class, self._is_from_points)]
        doubtful = self._table.scores < 1
        named, evidence = likeness.named.astype(float) * doubtful, likeness.evidence
        if ranking.group:
            named = shared_among_twins(self._table, named) * doubtful
            evidence = evidence | {"name": np.log(named + FAINTEST)}
        probabilities, share = rescued(
            ranking.probabilities.astype(float), np.array(ranking.nothing), named, self._table.scores, weights
        )
        probabilities[doubtful] = shifted(probabilities * doubtful, evidence, weights)[doubtful]
        before, probabilities = probabilities.sum(), doubted(probabilities, named, likeness.resemblance, weights)
        answer = replace(
            ranking,
            probabilities=probabilities,
            nothing=ranking.nothing * (1 - float(share)) + float(before - probabilities.sum()),
            frames=self._frames,
            group=ranking.group and regrouped(self._table, ranking, probabilities),
        )
        found_as = [] if likeness.is_class else np.flatnonzero(named > FOUND_AS).tolist()
        found_as += [row for row in answer.selected if likeness.name and doubtful[row] and row not in ranking.selected]
        return replace(answer, labels=ranking.labels | dict.fromkeys(found_as, likeness.name))
