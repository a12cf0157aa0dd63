"""Finds each frame's beats, and judges whether they are a heart's.

A flat spectrum suits a strong heartbeat, but raises the sensor's noise wherever the beat is weak or has no power. So
frames left in doubt are searched again, in the bands that stand above that noise.
"""

from dataclasses import dataclass

import numpy as np

from precordia.bcg.conditioning import WORKING_RATE_HZ
from precordia.bcg.doubts import SLOW_BPM
from precordia.bcg.frames import CORE, MARGIN, Frames
from precordia.bcg.matching import Matcher
from precordia.bcg.paths import LEAST_BEATS, Path, alternation, nearby
from precordia.bcg.rhythm import CHANGE_COST, LEAST_SHARE, Matches, best_path
from precordia.core.arrays import Bools, Floats, Ints
from precordia.dsp.filters import mirrored_median
from precordia.dsp.windows import row_medians

# Noise of any colour gives about one frame in a hundred the least evidence, and none the clear.
LEAST_EVIDENCE, CLEAR_EVIDENCE = 0.8, 1.8
# Noise does not keep it up. So a doubtful frame is judged half by those around it, and must keep to their period.
LEAST_OWN_EVIDENCE, LEAST_POOLED_EVIDENCE, LARGEST_DEPARTURE = 0.4, 0.65, 0.15
# Below 42 bpm, doubtful "beats" are more often every second or third.
LONGEST_DOUBTFUL_PERIOD = 143
# An interval is odd if its logarithm is this far from the period's. Up to this share of them, the period holds.
EVEN_STEP, MOST_ODD_SHARE = 0.25, 0.1
# The second search relearns its beat this often, and leans harder on an even rhythm.
RELEARNINGS, WEAK_CHANGE_COST = 2, 2 * CHANGE_COST
LEAST_SEARCHED_S, LEAST_STILL_SHARE = 14, 0.95
# A narrow band rings whatever shakes it, so beats that are mostly one tone do not count.
MOST_FUNDAMENTAL_SHARE = 0.35
# In so few bands noise matches well too, so the second search must also find an even rhythm.
USUAL_UNEVENNESS, UNEVEN_COST = 0.05, 2.5
# A signal slower than this has no waves to match, and any swell passes for a beat. Its beats must be even, and
# stand out from the swells between them.
SMOOTH_HZ = 2.7
# A weak beat is kept between good ones, but a run of weak beats is not.
RUN_BEATS, LEAST_RUN_SHARE, LEAST_LONE_SHARE = 5, 0.6, 0.85
# A frame this many times faster than those around it has counted the bed's ringing.
LARGEST_SURGE = 2.4
# A wave is like the beat from this match.
LIKE_WAVE = 0.8


@dataclass(frozen=True, eq=False)
class Search:
    """Each frame's `path` of matches, of which the `good` are heartbeats.

    A `clear` frame leaves no doubt. A `faint` one's beats were found only by leaning on an even rhythm. A `paired`
    one has a second wave like its beat in each cycle, which is not counted.
    """

    path: Path
    good: Bools
    clear: Bools
    faint: Bools
    paired: Bools


def search_frames(frames: Frames, matcher: Matcher, as_released: bool = False) -> Search:
    """`as_released`, each frame is searched once, and is either clear or refused on its own evidence."""
    path, typical, evidence, paired = two_passes(matcher, as_released)
    if as_released:
        clear = evidence > LEAST_EVIDENCE
        return Search(path, clear[:, None] & _stand_out(path, typical), clear, np.zeros_like(clear), paired)
    # A second search cannot mend what movement spoilt, as it has a lone poor frame among clear ones.
    length = np.diff(frames.cores)
    still = (frames.live[:, MARGIN:-MARGIN] & (np.arange(CORE) < length)).sum(axis=1)
    doubtful = still >= np.maximum(LEAST_SEARCHED_S * WORKING_RATE_HZ, LEAST_STILL_SHARE * length[:, 0])
    doubtful &= np.maximum(evidence, nearby(evidence)) <= CLEAR_EVIDENCE
    # Among faint frames the evenest have the most evidence, and would understate the variability.
    faint = doubtful & (np.fmin(evidence, nearby(evidence)) <= LEAST_EVIDENCE)
    if doubtful.any():
        second, second_typical, second_evidence = _search_again(frames, doubtful, path.period, evidence)
        better = second_evidence > evidence[doubtful]
        replaced = np.flatnonzero(doubtful)[better]
        path = path.with_frames(replaced, second.take(better))
        typical[replaced], evidence[replaced] = second_typical[better], second_evidence[better]
    is_heart = _is_heart(path, evidence, doubtful)
    convincing = (nearby(path.unevenness) < USUAL_UNEVENNESS) & (path.evidence > LEAST_OWN_EVIDENCE)
    is_heart &= (frames.mean_frequency_hz > SMOOTH_HZ) | convincing
    # Among frames that may count two waves as one beat, one that counts both would leave a mean that fits neither.
    halved = is_heart & (paired | (path.period > 60 * WORKING_RATE_HZ / SLOW_BPM))
    at_half = np.abs(np.log(2 * path.period / nearby(np.where(halved, path.period, np.nan)))) < LARGEST_DEPARTURE
    is_heart &= ~(at_half & (nearby(np.where(is_heart, halved, np.nan)) >= 0.5))
    good = is_heart[:, None] & _stand_out(path, typical)
    # Rows are as long as the fullest, which is often a frame of noise.
    width = max(LEAST_BEATS, 1 + np.count_nonzero(path.weights[is_heart | (path.evidence > 0)], axis=1).max(initial=0))
    return Search(path.take(np.s_[:, :width]), good[:, :width], evidence > CLEAR_EVIDENCE, faint, paired)


def _stand_out(path: Path, typical: Floats) -> Bools:
    shares = path.weights / typical[:, None]
    in_run = (shares > 0) & (mirrored_median(shares, RUN_BEATS) > LEAST_RUN_SHARE)
    return in_run | (shares > LEAST_LONE_SHARE)


def two_passes(matcher: Matcher, as_released: bool = False) -> tuple[Path, Floats, Floats, Bools]:
    """The path, each frame's typical match and evidence, and whether a like wave lies between its beats.

    The first pass assumes no heart rate, and the second uses the period and mean beat that it found. A full frame
    skips the first if its best matches are already a clear rhythm, and the second too if that has no gap.
    """
    beats = matcher.quick_beats()
    scores = matcher.scores(beats)
    matches, typical = _matches(scores, matcher.n_live)
    first = Path.through(matches, matches.heights > LEAST_SHARE * typical[:, None])
    steps = np.abs(np.log(np.diff(first.places) / first.period[:, None]))
    n_beats, n_odd = np.count_nonzero(first.weights, axis=1), np.count_nonzero(steps > EVEN_STEP, axis=1)
    if (unclear := ~(first.evidence > CLEAR_EVIDENCE) | (matcher.n_live < CORE) | as_released).any():
        scores[unclear] = matcher.careful_scores(unclear, beats)
    unfinished = unclear | (n_odd > 0) | ((n_beats + 1.5) * first.period < matcher.n_live)
    if (rough := unclear | (n_odd > MOST_ODD_SHARE * n_beats)).any():
        first = first.with_frames(rough, _follow(scores[rough], matcher.n_live[rough])[0])
    doubled, louder = alternation(first, matcher.white)
    period = np.where(doubled, row_medians(first.places[:, 2:] - first.places[:, :-2]), first.period)
    period = _likely_periods(period, first.evidence)
    paired = doubled | (row_medians(np.where(first.weights > 0, first.rivals, np.nan)) > LIKE_WAVE)
    again = unfinished | doubled | (period != first.period)
    if not again.any():
        return first, typical, first.evidence.copy(), paired
    part, halved = matcher.take(again), doubled[again]
    marks, weights = first.samples[again], (first.weights * (louder | ~doubled[:, None]))[again]
    scores = part.scores(part.mean_beats(marks, weights))
    # The two waves of such a heartbeat may differ in nothing but size, to which a correlation is blind.
    loud = row_medians(np.where(weights > 0, np.take_along_axis(part.scale, marks, axis=1), np.nan))
    scores[halved] *= np.fmin(1, loud[halved, None] / (part.scale[halved] + 1e-30))
    second, typical[again] = _follow(scores, part.n_live, period[again])
    path = first.with_frames(again, second)
    return path, typical, np.maximum(path.evidence, first.evidence * doubled), paired


def _search_again(frames: Frames, doubtful: Bools, period: Floats, evidence: Floats) -> tuple[Path, Floats, Floats]:
    """`period` and `evidence` are the first search's, for every frame, so that clear neighbours can lend a period."""
    quiet = frames.take(doubtful).quietened()
    matcher = Matcher(quiet)
    path, typical = _follow(matcher.careful_scores(doubtful[doubtful]), matcher.n_live)
    doubled, _ = alternation(path, quiet.white)
    period, evidence = period.copy(), evidence.copy()
    for _ in range(RELEARNINGS):
        better = (path.evidence > evidence[doubtful]) & ~doubled
        replaced = np.flatnonzero(doubtful)[better]
        period[replaced], evidence[replaced] = path.period[better], path.evidence[better]
        scores = matcher.scores(matcher.mean_beats(path.samples, path.weights))
        path, typical = _follow(scores, matcher.n_live, _likely_periods(period, evidence)[doubtful], WEAK_CHANGE_COST)
    narrow = quiet.share_below(1.5 * WORKING_RATE_HZ / path.period) > MOST_FUNDAMENTAL_SHARE
    uneven = (path.unevenness - USUAL_UNEVENNESS).clip(0) * np.sqrt(np.count_nonzero(path.weights, axis=1))
    return path, typical, np.where(doubled | narrow, -1, path.evidence - UNEVEN_COST * uneven)


def _is_heart(path: Path, evidence: Floats, searched_twice: Bools) -> Bools:
    evidence = np.where(np.isnan(path.period), np.nan, evidence)
    pooled = (evidence + nearby(evidence)) / 2
    supported = (evidence > np.where(searched_twice, LEAST_OWN_EVIDENCE, LEAST_EVIDENCE)) & (
        pooled > LEAST_POOLED_EVIDENCE
    )
    usual = nearby(np.where(supported, path.period, np.nan))
    in_step = (np.abs(np.log(path.period / usual)) < LARGEST_DEPARTURE) & (path.period < LONGEST_DOUBTFUL_PERIOD)
    # An uneven frame among poor ones is a fluke.
    alone = searched_twice & (nearby(evidence) <= LEAST_POOLED_EVIDENCE) & (path.unevenness > 2 * USUAL_UNEVENNESS)
    # So is any that was searched twice, among frames with no evidence at all.
    fluke = searched_twice & (nearby(evidence) <= 0)
    return ((evidence > CLEAR_EVIDENCE) | (supported & in_step & ~alone)) & ~fluke


def _follow(
    scores: Floats, n_live: Ints, period: Floats | None = None, change_cost: float = CHANGE_COST
) -> tuple[Path, Floats]:
    """The best path through each frame's scores, and the height of its typical beat."""
    matches, typical = _matches(scores, n_live)
    return Path.through(matches, best_path(matches, typical, period, change_cost)), typical


def _matches(scores: Floats, n_live: Ints) -> tuple[Matches, Floats]:
    live_s = n_live / WORKING_RATE_HZ
    matches = Matches.best_of(scores, live_s)
    # There is a beat at least every two seconds, so the match of this rank is one.
    rank = (live_s / 2).astype(int)
    return matches, np.maximum(-np.sort(-matches.heights)[np.arange(len(rank)), rank], 0.1)


def _likely_periods(period: Floats, evidence: Floats) -> Floats:
    """Each frame's period in samples, borrowed from the frames nearby where its own is in doubt."""
    borrowed = nearby(np.where(evidence > LEAST_EVIDENCE, period, np.nan))
    sure = (evidence > CLEAR_EVIDENCE) & (period * LARGEST_SURGE > borrowed)
    return np.nan_to_num(np.where(sure | np.isnan(borrowed), period, borrowed), nan=WORKING_RATE_HZ)
