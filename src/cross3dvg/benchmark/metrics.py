"""From outcomes to figures, in percent."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from cross3dvg.benchmark.diagnostics import DIAGNOSTICS, ERRORS, MISNAMED, RECALL_BOXES
from cross3dvg.benchmark.intervals import gain_interval, share_interval
from cross3dvg.benchmark.outcomes import THRESHOLDS, Outcome, hit_rates
from cross3dvg.benchmark.tasks import SUBSETS
from cross3dvg.objects.labels import plain

CALIBRATION_BINS = 10
COMMONEST = 10

Figures = dict[str, Any]
Hits = Float[np.ndarray, "descriptions thresholds"]


class Tally:
    """One model's outcomes on one task, as a row for each description: the mean over its seeds."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self._passes = len({outcome.seed for outcome in outcomes}) or 1
        self.asked = outcomes[: len(outcomes) // self._passes]
        self.rooms = np.unique([outcome.room for outcome in self.asked], return_inverse=True)[1]
        self.hits = self.by_description(_hits([outcome.iou for outcome in outcomes]))

    def by_description(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self._passes, len(self.asked), *values.shape[1:]).mean(axis=0)

    def accuracy(
        self, hits: Hits, members: Sequence[bool] | None = None, interval: Callable = share_interval
    ) -> Figures:
        rows = slice(None) if members is None else np.array(members, bool)
        hits, rooms = hits[rows], self.rooms[rows]
        figures: Figures = {"n": len(hits)}
        for threshold, column in zip(THRESHOLDS, hits.T, strict=True):
            figures[f"acc@{threshold}"] = percent(column.mean()) if len(hits) else None
        for threshold, column in zip(THRESHOLDS, hits.T, strict=True):
            ends = interval(column, rooms)
            figures[f"interval@{threshold}"] = ends and list(map(percent, ends))
        return figures


def percent(share: float) -> float:
    return round(100 * float(share), 3)


def accuracies(outcomes: Sequence[Outcome]) -> Figures:
    """Overall and for each subset."""
    tally = Tally(outcomes)
    return {
        subset: tally.accuracy(tally.hits, [subset in ("overall", *outcome.subsets) for outcome in tally.asked])
        for subset in SUBSETS
    }


def by_label(outcomes: Sequence[Outcome]) -> Figures:
    """For each of the targets' labels, the commonest first."""
    tally = Tally(outcomes)
    labels = [plain(str(outcome.true_label)) for outcome in tally.asked]
    names = np.array(labels)
    return {label: tally.accuracy(tally.hits, (names == label).tolist()) for label, _ in Counter(labels).most_common()}


def masks(outcomes: Sequence[Outcome]) -> Figures | None:
    """By the IoU of the answer's points and the target's; None if no description has both."""
    if not (scored := [outcome for outcome in outcomes if outcome.mask_iou is not None]):
        return None
    tally, overlaps = Tally(scored), np.array([outcome.mask_iou for outcome in scored])
    return tally.accuracy(tally.by_description(_hits(overlaps))) | {"miou": percent(overlaps.mean())}


def difference(outcomes: Sequence[Outcome], baseline: Sequence[Outcome]) -> Figures:
    """The gain over another model on the same task, in points, with a paired interval."""
    tally = Tally(outcomes)
    return tally.accuracy(tally.hits - Tally(baseline).hits, interval=gain_interval)


def diagnostics(outcomes: Sequence[Outcome]) -> Figures:
    tally = Tally(outcomes)
    return {
        name: tally.accuracy(tally.by_description(np.array([outcome.diagnostics[name] for outcome in outcomes])))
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
    """How far the top match's score is from how often it is right at the lower threshold, in equal bins."""
    scores = np.array([outcome.score or 0.0 for outcome in outcomes])
    right = _hits([outcome.iou for outcome in outcomes])[:, 0]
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


def _hits(overlaps: Sequence[float] | np.ndarray) -> Hits:
    return np.greater.outer(overlaps, THRESHOLDS).astype(float)
