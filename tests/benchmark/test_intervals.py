import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from cross3dvg.benchmark.intervals import gain_interval, share_interval


def rooms_with(counts):
    """From each room's numbers of right and wrong answers."""
    hits = np.concatenate([np.repeat([1.0, 0.0], pair) for pair in counts])
    return hits, np.repeat(np.arange(len(counts)), np.sum(counts, axis=1))


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)).filter(any), min_size=2, max_size=30))
def test_an_interval_is_never_narrower_than_the_binomial_one(counts):
    hits, rooms = rooms_with(counts)
    (low, high), binomial = share_interval(hits, rooms), binomtest(int(hits.sum()), len(hits)).proportion_ci()
    assert 0 <= low <= binomial.low + 1e-9
    assert binomial.high - 1e-9 <= high <= 1


def test_few_rooms_and_unlike_rooms_widen_it():
    many, few, unlike = ([(2, 8)] * 40, [(20, 80)] * 4, [(10, 0)] * 8 + [(0, 10)] * 32)
    widths = [np.ptp(share_interval(*rooms_with(counts))) for counts in (many, few, unlike)]
    assert 1.5 * widths[0] < widths[1] < widths[2]
    assert share_interval(*rooms_with([(20, 80)])) is None


def test_intervals_hold_the_truth_with_three_rooms():
    rng, rooms, held = np.random.default_rng(0), np.repeat(np.arange(3), 40), []
    for _ in range(300):
        first, second = ((rng.random(120) < rng.beta(4, 4, 3)[rooms]).astype(float) for _ in range(2))
        share, gain = share_interval(first, rooms), gain_interval(first - second, rooms)
        held.append([share[0] <= 0.5 <= share[1], gain[0] <= 0 <= gain[1]])
    assert (np.mean(held, axis=0) >= 0.94).all()
