"""From outcomes to figures, in percent."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from cross3dvg.benchmark.diagnostics import DIAGNOSTICS, ERRORS, MISNAMED, RECALL_BOXES
from cross3dvg.benchmark.outcomes import THRESHOLDS, Outcome, hit_rates
from cross3dvg.benchmark.tasks import SUBSETS

RESAMPLES = 2000
RESAMPLING_SEED = 0
CONFIDENCE = 95
CALIBRATION_BINS = 10
COMMONEST = 10

Figures = dict[str, Any]
Hits = Float[np.ndarray, "outcomes thresholds"]


class Resampler:
    """Means with intervals from resampling whole rooms, whose descriptions succeed and fail together.

    The draws depend only on the rooms, so models scored on one task are compared on the same draws.
    """

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        rooms, self._room_rows = np.unique([outcome.room for outcome in outcomes], return_inverse=True)
        self._passes = len({outcome.seed for outcome in outcomes}) or 1
        self.rooms = len(rooms)
        chances = np.full(max(self.rooms, 1), 1 / max(self.rooms, 1))
        self._draws = np.random.default_rng(RESAMPLING_SEED).multinomial(self.rooms, chances, RESAMPLES)

    def accuracy(self, hits: Hits, members: Bool[np.ndarray, " outcomes"] | None = None) -> Figures:
        rooms, hits = (self._room_rows, hits) if members is None else (self._room_rows[members], hits[members])
        figures: Figures = {"n": len(hits) // self._passes}
        for threshold, column in zip(THRESHOLDS, hits.T, strict=True):
            figures[f"acc@{threshold}"] = percent(column.mean()) if len(hits) else None
        for threshold, column in zip(THRESHOLDS, hits.T, strict=True):
            figures[f"interval@{threshold}"] = self._interval(rooms, column)
        return figures

    def _interval(self, rooms: np.ndarray, hits: np.ndarray) -> list[float] | None:
        if len(np.unique(rooms)) < 2:
            return None
        counts = self._draws @ np.bincount(rooms, minlength=self.rooms)
        totals = self._draws @ np.bincount(rooms, hits, minlength=self.rooms)
        tail = (100 - CONFIDENCE) / 2
        return [percent(end) for end in np.percentile(totals[counts > 0] / counts[counts > 0], [tail, 100 - tail])]


def percent(share: float) -> float:
    return round(100 * float(share), 3)


def hits_of(outcomes: Sequence[Outcome]) -> Hits:
    return np.greater.outer([outcome.iou for outcome in outcomes], THRESHOLDS).astype(float)


def accuracies(outcomes: Sequence[Outcome]) -> Figures:
    """Overall and for each subset."""
    resampler, hits = Resampler(outcomes), hits_of(outcomes)
    return {
        subset: resampler.accuracy(hits, np.array([subset in ("overall", *o.subsets) for o in outcomes], dtype=bool))
        for subset in SUBSETS
    }


def difference(outcomes: Sequence[Outcome], baseline: Sequence[Outcome]) -> Figures:
    """The gain over another model on the same task, in points, with an interval from paired draws."""
    per_description = [_mean_over_seeds(outcomes), _mean_over_seeds(baseline)]
    return Resampler(outcomes[: len(per_description[0])]).accuracy(per_description[0] - per_description[1])


def diagnostics(outcomes: Sequence[Outcome]) -> Figures:
    resampler = Resampler(outcomes)
    return {
        name: resampler.accuracy(np.array([outcome.diagnostics[name] for outcome in outcomes]))
        for name in DIAGNOSTICS
        if all(name in outcome.diagnostics for outcome in outcomes)
    }


def errors(outcomes: Sequence[Outcome]) -> Figures:
    """Each kind of wrong answer as a share of all descriptions, and the labels that suffer most."""
    kinds = Counter(outcome.error for outcome in outcomes)

    def commonest(kind: str, names: Iterable[str]) -> list[Figures]:
        counts = Counter(name for name, outcome in zip(names, outcomes, strict=True) if outcome.error == kind)
        return [{"label": name, "percent": percent(n / len(outcomes))} for name, n in counts.most_common(COMMONEST)]

    labels = [str(outcome.true_label) for outcome in outcomes]
    confusions = [f"{outcome.true_label} as {outcome.found_as}" for outcome in outcomes]
    return {
        kind: {
            "percent": percent(kinds[kind] / len(outcomes)),
            "commonest": commonest(kind, confusions if kind == MISNAMED else labels),
        }
        for kind in ERRORS
    }


def recall(coverage: Sequence[float], passes: int) -> Figures:
    rates = {f"recall@{limit}": percent(rate) for limit, rate in zip(THRESHOLDS, hit_rates(coverage), strict=True)}
    return {"boxes": RECALL_BOXES, "n": len(coverage) // passes} | rates


def calibration(outcomes: Sequence[Outcome]) -> Figures:
    """How far the top match's score is from its chance of being right at the lower threshold, in equal bins."""
    scores = np.array([outcome.score or 0.0 for outcome in outcomes])
    right = hits_of(outcomes)[:, 0]
    bins = np.minimum(scores * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    filled = [bins == number for number in np.unique(bins)]
    return {
        "ece": percent(sum(abs(scores[rows].sum() - right[rows].sum()) for rows in filled) / len(outcomes)),
        "bins": [
            {"share": percent(rows.mean()), "score": percent(scores[rows].mean()), "acc": percent(right[rows].mean())}
            for rows in filled
        ],
    }


def verdicts(outcomes: Sequence[Outcome]) -> Figures:
    counts = Counter(outcome.verdict for outcome in outcomes)
    return {verdict: percent(counts[verdict] / len(outcomes)) for verdict in ("found", "several", "nothing")}


def _mean_over_seeds(outcomes: Sequence[Outcome]) -> Hits:
    passes = len({outcome.seed for outcome in outcomes})
    return hits_of(outcomes).reshape(passes, -1, len(THRESHOLDS)).mean(axis=0)
