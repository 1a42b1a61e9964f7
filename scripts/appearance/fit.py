"""Fit the weights that mix shape and appearance, and print what they give in rooms that were left out of the fit.

    python scripts/appearance/fit.py RAW SETS CACHE [--furniture FOLDER]

RAW holds the sample files, and SETS the prepared scannet-train and scannet-dev. The first run looks at every room and
keeps the vectors in CACHE. Later runs, as after the finder or the localiser has been trained again, need no encoder.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from samples import Sample, samples
from scipy.optimize import minimize

from cross3dvg import Grounder
from cross3dvg.geometry.boxes import iou
from cross3dvg.grounding.appearance import AppearanceModel
from cross3dvg.grounding.appearance.asking import SentenceMatcher, doubted, rescued, shifted
from cross3dvg.grounding.appearance.mixing import MIXING, Evidence, Mixing, Weights, situation_of
from cross3dvg.grounding.appearance.naming import IS_REGION, LOOKS, THINGS, Namer, is_from_points
from cross3dvg.grounding.appearance.regions import thickened
from cross3dvg.grounding.appearance.vocabulary import VAGUE, vocabulary
from cross3dvg.models.protocol import Ranking
from cross3dvg.models.runtime import softmax
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.synthetic.furniture.catalogue import DEBIAN_FOLDER

RIGHT_IOU, NAMED_IOU = 0.25, 0.35
GROUPS = ("photographs", "coarse", "generated", "points")
FOLDS = 3
CONTENDERS = 16
"""The other objects of a request are too unlikely to matter to the fit."""
ABSENT_A_ROOM = 24
ABSENT_WEIGHT = 2.0
"""A box on something absent misleads more than a refusal does."""
PHOTOGRAPH_WEIGHT = 2.0
"""Real photographs are few beside generated ones."""
RIDGE = 0.5
EVIDENCE = ("name", "qualities", "other qualities", "other names")
NEUTRAL = {
    "rescue": 2.0,
    "rescue by name": 1.0,
    "rescue by score": 0.5,
    "rescue by rank": 0.5,
    "trust": 2.0,
    "trust by look": 0.3,
    "trust by name": 0.3,
    **dict.fromkeys(EVIDENCE, 0.2),
}
LIMITS = [(-8, 8), (0.5, 3), (0, 3), (0.05, 1), (-8, 8), (0, 3), (0, 3), *[(0, 2)] * len(EVIDENCE)]
NEAR_SYNONYM = 0.35
"""A name with this cosine to something in the room is not clearly absent."""


@dataclass(frozen=True, eq=False)
class Choices:
    """Cases with one right option each."""

    evidence: Evidence
    right: np.ndarray
    weights: np.ndarray


def fitted_softmax(parts: Sequence[Choices]) -> Weights:
    """Maximum likelihood, so that the probabilities come out calibrated."""
    names = list(parts[0].evidence)
    values = np.concatenate([np.stack(list(part.evidence.values()), -1) for part in parts])
    right, shares = (np.concatenate([getattr(part, name) for part in parts]) for name in ("right", "weights"))
    values = values - values[np.arange(len(right)), right][:, None]
    flat = values.reshape(-1, len(names))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = values @ weights.astype(values.dtype)
        likely = softmax(logits)
        cost = shares @ (logits.max(1) - np.log(likely.max(1))) + RIDGE * weights @ weights
        return cost, (likely * shares[:, None]).ravel().astype(flat.dtype) @ flat + 2 * RIDGE * weights

    return dict(zip(names, minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x.tolist(), strict=True))


def overlaps(table: ObjectTable, truth: ObjectTable) -> np.ndarray:
    return iou(thickened(table.bounds)[:, None], thickened(truth.bounds)) * ~np.isin(truth.labels, STRUCTURE)


def case_weights(sample: Sample, count: int) -> np.ndarray:
    return np.full(count, PHOTOGRAPH_WEIGHT if sample.group == "photographs" else 1.0)


def best_boxes(table: ObjectTable, truth: ObjectTable, usable: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The row that boxes each true object best, where one does, and that object's label."""
    overlap = overlaps(table, truth) * usable[:, None]
    found = np.flatnonzero(overlap.max(0) > NAMED_IOU)
    return overlap.argmax(0)[found], [truth.labels[column] for column in found]


def column_of(namer: Namer, label: str) -> int:
    """The last column, "object", stands for any label outside the vocabulary."""
    named = (column for column, kind in enumerate(namer.kinds) if label in map(canonical, kind.names))
    return namer.labels.index(label) if label in namer.labels else next(named, len(namer.kinds) - 1)


def naming_cases(namer: Namer, sample: Sample) -> Choices:
    rows, labels = best_boxes(sample.seen, sample.truth, sample.seen.features[LOOKS].any(1))
    evidence = {name: values[:, THINGS] for name, values in namer.evidence(sample.seen.take(rows)).items()}
    right = np.array([column_of(namer, label) for label in labels]) - THINGS.start
    return Choices(evidence, right, case_weights(sample, len(rows)))


def region_cases(namer: Namer, sample: Sample, mixing: Mixing) -> Choices:
    regions = sample.seen.take(np.flatnonzero(sample.seen.features[IS_REGION]))
    evidence = namer.region_evidence(regions, namer.opinion(regions, mixing).probabilities)
    options = {name: np.column_stack([np.zeros(len(values)), values]) for name, values in evidence.items()}
    return Choices(options, (overlaps(regions, sample.truth).max(1) > RIGHT_IOU).astype(int), np.ones(len(regions)))


def fitted_naming(namer: Namer, rooms: Sequence[Sample]) -> Mixing:
    pictures, points = (
        fitted_softmax([naming_cases(namer, room) for room in rooms if is_from_points(room.seen) == is_points])
        for is_points in (False, True)
    )
    mixing = Mixing(pictures, points, {}, {})
    return replace(mixing, regions=fitted_softmax([region_cases(namer, room, mixing) for room in rooms]))


@dataclass(frozen=True, eq=False)
class Request:
    sample: Sample
    kind: str
    """"sentences", "by name" or "absent"."""
    situation: str
    """Which of the mixing's weights apply."""
    columns: np.ndarray
    """For each object: its probability, its name's, its resemblance, the evidence, its score, and if it is right."""
    nothing: float

    @property
    def weight(self) -> float:
        return ABSENT_WEIGHT if self.kind == "absent" else 1.0


def questions(model: AppearanceModel, sample: Sample) -> list[tuple[str, str, np.ndarray]]:
    """People's sentences, each kind of thing by its name, and some that are absent; with the true rows of each."""
    labels = np.array(sample.truth.labels)
    present = sorted(set(labels.tolist()) - set(VAGUE))
    asked = [("sentences", text, np.array([row])) for text, row in sample.sentences]
    asked += [("by name", f"the {label}", np.flatnonzero(labels == label)) for label in present]
    names, vectors = (
        np.array([*model.namer.labels[THINGS][:-1], *vocabulary().rare[::4]]),
        model.base.localiser.lexicon.vectors,
    )
    absent = names[(vectors(names.tolist()) @ vectors([*present, *STRUCTURE]).T).max(1) < NEAR_SYNONYM]
    # Half are the finder's classes: people ask for a bed more often than for an accordion.
    is_class = np.isin(absent, model.base.classes)
    odds = np.where(is_class, 0.5 / is_class.sum(), 0.5 / (~is_class).sum())
    chosen = np.random.default_rng(len(labels)).choice(absent, ABSENT_A_ROOM, replace=False, p=odds)
    return asked + [("absent", f"the {name}", np.zeros(0, int)) for name in chosen]


def requests(model: AppearanceModel, sample: Sample, mixing: Mixing | None) -> list[Request]:
    """Without a mixing, by shape alone."""
    table = model.namer.named(sample.seen, mixing) if mixing else sample.by_shape
    match = mixing and SentenceMatcher(table, model.namer, mixing, model.base.localiser)
    asked, made = questions(model, sample), []
    rankings = model.base.encode(table, ())([text for _, text, _ in asked], None)
    plain_overlaps, thick_overlaps = iou(table.bounds[:, None], sample.truth.bounds), overlaps(table, sample.truth)
    for (kind, text, rows), ranking in zip(asked, rankings, strict=True):
        is_right = (plain_overlaps if kind == "sentences" else thick_overlaps)[:, rows].max(1, initial=0) > RIGHT_IOU
        likeness = match(text) if match else None
        looks = (likeness.named, likeness.resemblance, *map(likeness.evidence.get, EVIDENCE)) if likeness else ()
        columns = np.array([ranking.probabilities, *looks, table.scores, is_right])
        situation = situation_of(likeness.is_class, is_from_points(table)) if likeness else ""
        made.append(Request(sample, kind, situation, columns, ranking.nothing))
    return made


def answers(columns: np.ndarray, nothing: np.ndarray, weights: Weights) -> np.ndarray:
    probabilities, named, resemblance, *evidence, scores, _ = columns
    probabilities, _ = rescued(probabilities, nothing, named, scores, weights)
    probabilities = shifted(probabilities, dict(zip(EVIDENCE, evidence, strict=True)), weights)
    return doubted(probabilities, named, resemblance, weights)


def fitted_asking(cases: Sequence[Request]) -> Weights:
    """The likelihood of the right boxes or, where there is none, of no box."""
    hopes = (case.columns[0] + case.nothing * case.columns[1] * case.columns[-2] for case in cases)
    columns = np.stack(
        [case.columns[:, np.argsort(-hope)[:CONTENDERS]] for case, hope in zip(cases, hopes, strict=True)], 1
    )
    is_right, (shares, nothing) = columns[-1], np.array([(case.weight, case.nothing) for case in cases]).T

    def loss(values: np.ndarray) -> float:
        probabilities = answers(columns, nothing, dict(zip(NEUTRAL, values, strict=True)))
        right = np.where(is_right.any(1), (probabilities * is_right).sum(1), 1 - probabilities.sum(1))
        return -shares @ np.log(np.maximum(right, 0) + 1e-3) + 0.5 * np.square(values - start).sum()

    start = np.array(list(NEUTRAL.values()))
    found = minimize(loss, start, method="L-BFGS-B", bounds=LIMITS, options={"ftol": 1e-5})
    return dict(zip(NEUTRAL, found.x.tolist(), strict=True))


def with_asking(mixing: Mixing, cases: Sequence[Request]) -> Mixing:
    situations = sorted({case.situation for case in cases})
    asking = {own: fitted_asking([case for case in cases if case.situation == own]) for own in situations}
    return replace(mixing, asking=asking)


def outcome(case: Request, mixing: Mixing | None) -> tuple[Request, bool, float]:
    """Whether the answer is right, and its score. A sentence is scored as in benchmarks, whatever the verdict."""
    probabilities = case.columns[0]
    if mixing:
        probabilities = answers(case.columns, np.array(case.nothing), mixing.asking[case.situation])
    is_refused, is_right = Ranking(probabilities).verdict == "nothing", bool(case.columns[-1, probabilities.argmax()])
    return (
        case,
        {"absent": is_refused, "by name": is_right and not is_refused}.get(case.kind, is_right),
        probabilities.max(),
    )


def calibration_error(outcomes: Sequence[tuple[Request, bool, float]]) -> float:
    """The mean gap between score and accuracy in five bands of score, over people's sentences and requests by name."""
    pairs = [(case.columns[-1].any() and right, score) for case, right, score in outcomes if case.kind != "absent"]
    right, scores = np.array(pairs, float).T
    return float(np.abs(np.bincount((scores * 4.999).astype(int), right - scores)).sum() / len(scores))


def report(title: str, outcomes: Sequence[tuple[Request, bool, float]]) -> None:
    for group in GROUPS:
        own = [item for item in outcomes if item[0].sample.group == group]
        hits = {
            kind: [right for case, right, _ in own if case.kind == kind] for kind in ("sentences", "by name", "absent")
        }
        counts = {kind: f"{sum(rights)} of {len(rights)}" for kind, rights in hits.items() if rights}
        print(
            json.dumps(
                {"rooms": group, "using": title, **counts, "calibration error": round(calibration_error(own), 3)}
            )
        )


def fit(model: AppearanceModel, rooms: Sequence[Sample]) -> Mixing:
    """A room's names come from weights fitted on other rooms, both for the report and for fitting the sentences."""
    names = list(dict.fromkeys(room.room for room in rooms))
    fold: Callable[[Sample], int] = lambda room: names.index(room.room) % FOLDS  # noqa: E731
    namings = [fitted_naming(model.namer, [room for room in rooms if fold(room) != left]) for left in range(FOLDS)]
    cases = [case for room in rooms for case in requests(model, room, namings[fold(room)])]
    mixings = [
        with_asking(namings[left], [case for case in cases if fold(case.sample) != left]) for left in range(FOLDS)
    ]
    report("shape", [outcome(case, None) for room in rooms for case in requests(model, room, None)])
    report("pictures", [outcome(case, mixings[fold(case.sample)]) for case in cases])
    return with_asking(fitted_naming(model.namer, rooms), cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("raw", "sets", "cache"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--furniture", type=Path, default=DEBIAN_FOLDER)
    parser.add_argument("--generated", type=int, default=10)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    model = Grounder.load().model
    rooms = list(samples(model, options.raw, options.sets, options.furniture, options.cache, options.generated))
    write(fit(model, rooms))


def write(mixing: Mixing) -> None:
    rounded = json.loads(json.dumps(asdict(mixing)), parse_float=lambda text: round(float(text), 3))
    MIXING.write_text(json.dumps(rounded, indent=2) + "\n")


if __name__ == "__main__":
    main()
