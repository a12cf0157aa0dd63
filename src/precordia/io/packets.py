"""Lost packets, among arrival times that jitter too much for any one late stamp to show a loss.

Packets leave on the ticks of an even clock whether they arrive or not, so their stamps keep its period and phase.
None arrives before its tick: a delay passes, and a loss makes every later packet a whole tick late. The wave then
confirms the losses, and places those that a delay hides.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from precordia.core.arrays import Floats, Ints
from precordia.dsp.gaps import joined, mask_of
from precordia.dsp.jumps import cut_log_odds

LEAST_STAMPS, SEARCHED_STAMPS, TESTED_PLACES = 32, 4096, 50_000
# A size of packet that is rarer than this is an accident, such as a spoilt line.
ODD_SHARE = 0.02
# Periods are tried within this share of the apparent one. A radio's own interval may be the strongest of them.
PERIOD_RANGE, TRIED_PERIODS = 0.3, 3
# The phase is followed over so many stamps to either side, the fewest that give this many times the power of chance.
PHASE_REACHES, LEAST_POWER = (32, 64, 128, 256, 512), 8
PHASE_BINS = 12
# After a longer pause the sensor may have started again, at another phase.
PAUSE_S = 5
# A loss may lie so many stamps after the one that shows it. Places within these log odds of the best stay in doubt.
HIDING_STAMPS, DOUBT_LOG_ODDS = 4, 4
# A noisy wave gives each place the first log odds by chance, and confirms a set of losses with the second.
CHANCE_LOG_ODDS, LEAST_MEAN_LOG_ODDS = 0.2, 0.5
# Stamps on either side of a place that show whether a delay lasted (a loss) or was caught up (jitter).
WITNESSES = 8
# The log odds of a jump, and the evidence that jumps are losses, from the stamps and from their place in a packet.
JUMP_LOG_ODDS, STANDARD_ERRORS, LEAST_GAIN = 2, 5, 15
# Where this share of the time is probably missing, over about a beat, an interval would be too far out.
SLIP_SHARE, SLIP_SPAN_S, SLIP_DEVIATIONS = 0.025, 1.0, 2.5
MOST_HIDDEN_RMSSD_S = 0.02


@dataclass(frozen=True, eq=False)
class Losses:
    """`count` samples are lost before the rows `before`. `doubted` has (start, stop) of rows on an unknown side.

    `slots` and `clock_s` give each stamp's tick of the sensor's clock, and its time without jitter.
    """

    before: Ints
    count: Ints
    doubted: Ints
    slots: Floats
    clock_s: Floats


def lost_packets(rows: Ints, times_s: Floats, values: Floats, rate_hz: float, known_before: Ints) -> Losses | None:
    """The losses among these stamped rows. None if they keep no clock, or the wave favours the losses known so far."""
    if len(rows) < LEAST_STAMPS:
        return None
    sizes = np.diff(rows, append=len(values))
    usual, stamps = np.unique(sizes, return_counts=True)
    packet = int(np.gcd.reduce(usual[stamps >= min(stamps.max(), ODD_SHARE * len(sizes))]))
    # A stamp amid a packet, or that of a last one which is not full, is off its tick.
    is_odd = sizes % packet > 0
    is_off = is_odd & np.r_[False, is_odd[:-2], True]
    rows, times_s = rows[~is_off], times_s[~is_off]
    log_odds = partial(cut_log_odds, values, count=packet)
    periods_s = _periods_s(times_s, packet / rate_hz)
    readings = [*filter(None, (_losses(rows, times_s, packet, period_s, log_odds) for period_s in periods_s))]
    best, best_odds, best_count = None, -np.inf, 0
    # The first stands unless the wave is against it. A camera's single frames need not keep an even clock.
    for losses in [*readings, None] if packet > 1 else [None, *readings]:
        before = losses.before if losses else known_before
        odds = log_odds(before).sum()
        if odds > best_odds + DOUBT_LOG_ODDS + CHANCE_LOG_ODDS * abs(len(before) - best_count):
            best, best_odds, best_count = losses, odds, len(before)
    return best


def _periods_s(times_s: Floats, apparent_s: float) -> Iterator[float]:
    """The strongest lines in the spectrum of the arrivals."""
    steps_s = np.diff(times_s[:SEARCHED_STAMPS])
    bin_s = apparent_s / 8
    bins = np.cumsum(np.where(steps_s > min(PAUSE_S, 50 * apparent_s) + apparent_s, 0, steps_s)) / bin_s
    arrivals = np.bincount((bins - bins.min()).astype(int))
    length = 4 << len(arrivals).bit_length()
    lines = np.arange(round(length / 8 / (1 + PERIOD_RANGE)), round(length / 8 / (1 - PERIOD_RANGE)) + 1)
    power = np.abs(np.fft.rfft(arrivals, length)[lines]) ** 2
    for _ in range(TRIED_PERIODS):
        if power.max() < LEAST_POWER * len(steps_s):
            return
        line = lines[power.argmax()]
        yield float(length * bin_s / line)
        power[np.abs(lines / line - 1) < 0.01] = 0


def _phase(turns: Floats, pauses: Ints) -> Floats | None:
    """Where in a turn the stamps fall, as the clocks of sensor and receiver wander apart."""
    sums, stamps = np.r_[0, np.cumsum(np.exp(2j * np.pi * turns))], np.arange(len(turns))
    part, edges = np.searchsorted(pauses, stamps, "right"), np.r_[0, pauses, len(turns)]
    for reach in PHASE_REACHES:
        first, stop = np.maximum(stamps - reach, edges[part]), np.minimum(stamps + reach + 1, edges[part + 1])
        near = sums[stop] - sums[first]
        if np.quantile(np.abs(near) ** 2 / (stop - first), 0.05) > LEAST_POWER:
            return np.unwrap(np.angle(near)) / (2 * np.pi)
    return None


def _losses(
    rows: Ints, times_s: Floats, packet: int, period_s: float, log_odds: Callable[[Ints], Floats]
) -> Losses | None:
    turns = (times_s - times_s[0]) / period_s
    phase = _phase(turns, np.flatnonzero(np.diff(times_s) > PAUSE_S + period_s) + 1)
    if phase is None:
        return None
    # A tick begins where the fewest packets arrive, which is just before the promptest.
    arrivals = np.bincount(((turns - phase) % 1 * PHASE_BINS).astype(int) % PHASE_BINS, minlength=PHASE_BINS)
    crowding = 2 * arrivals + np.roll(arrivals, 1) + np.roll(arrivals, -1)
    sent = np.r_[0, np.round(np.diff(rows) / packet).cumsum()]
    behind = np.floor(turns - phase - (crowding.argmin() + 0.5) / PHASE_BINS) - sent
    lost = np.minimum.accumulate(behind[::-1])[::-1]
    shown = np.flatnonzero(np.diff(lost)) + 1
    late_share = (np.count_nonzero(behind > lost) + 0.5) / len(rows)
    # These are not the packets' ticks if most packets seem late, or if they fall behind without a long step.
    if late_share > 0.5 or (len(shown) and np.median((np.diff(turns) - np.diff(sent))[shown - 1]) < 0.6):
        return None
    count = np.round(np.diff(lost + phase)[shown - 1] * packet).astype(int)
    first, last = _places(rows, shown, count > packet, packet, late_share, log_odds)
    # The receiver's clock has ticks too, and so has every fraction of its interval.
    may_be_receivers = _is_evenly_spread(shown) or np.median(np.diff(sent)) > 1
    if may_be_receivers and log_odds(first).sum() < LEAST_MEAN_LOG_ODDS * len(first):
        return None
    # Few stamps follow the last ones to show that a delay has passed.
    is_loss = (count > 0) & ((shown < len(rows) - HIDING_STAMPS) | (count > 2 * packet) | (log_odds(first) > 0))
    before, place = np.unique(first[is_loss], return_inverse=True)
    ticks = sent + lost + phase
    clock_s = (ticks + np.median(turns - ticks)) * period_s + times_s[0]
    slots = rows + np.bincount(shown, count, len(rows)).cumsum()
    doubted = np.column_stack([first, last])[is_loss & (last > first)]
    return Losses(before, np.bincount(place, count[is_loss]).astype(int), doubted, slots, clock_s)


def _is_evenly_spread(shown: Ints) -> bool:
    """As the long steps are that come of rounding to a clock of another rate. Losses come at random."""
    if len(shown) < 2 * WITNESSES:
        return False
    low, middle, high = np.percentile(shown[WITNESSES:] - shown[:-WITNESSES], (25, 50, 75))
    return bool(high - low < 0.2 * middle)


def _places(
    rows: Ints, shown: Ints, is_several: np.ndarray, packet: int, late_share: float, log_odds: Callable[[Ints], Floats]
) -> tuple[Ints, Ints]:
    """The first and the last row before which each loss may lie.

    It may lie among packets that share a stamp, and after packets that were so late as to pass for the next.
    """
    sharing = int(np.quantile(np.diff(rows), 0.99)) // packet
    places = rows[shown, None] + packet * np.arange(1 - sharing, HIDING_STAMPS + sharing)
    passed = (np.searchsorted(rows, places, "right") - 1 - shown[:, None]).clip(0)
    odds = log_odds(places.ravel()).reshape(places.shape)
    # A jump that another loss explains says nothing of this one.
    is_shown = places == rows[shown, None]
    odds[np.isin(places, rows[shown]) & (~is_shown | is_several[:, None])] = 0
    odds += passed * np.log(late_share)
    odds[(places <= rows[shown - 1, None]) | (places > rows[-1])] = -np.inf
    is_open = (odds > odds.max(axis=1, keepdims=True) - DOUBT_LOG_ODDS) | (is_shown & is_several[:, None])
    return np.where(is_open, places, rows[-1]).min(axis=1), np.where(is_open, places, 0).max(axis=1)


def unplaced_losses(rows: Ints, delay_s: Floats, values: Floats, rate_hz: float, known_before: Ints) -> Ints:
    """As (start, stop), the rows that probably hide a loss, for stamps that cannot say how much was lost or where.

    A wave also jumps when it is knocked. So none are given unless it jumps between packets more than within them, or
    the stamps fall behind for good where it does.
    """
    if len(rows) < LEAST_STAMPS:
        return np.empty((0, 2), int)
    sizes = np.diff(rows)
    packet, count = int(np.gcd.reduce(sizes)), int(np.quantile(sizes, 0.25))
    places = np.arange(rows[0], rows[-1], packet)

    def log_odds(before: Ints) -> Floats:
        return np.where(np.isin(before, known_before), -np.inf, cut_log_odds(values, before, count))

    slips, deviation = _slips(delay_s * rate_hz, WITNESSES)
    # A long recording is tested where its stamps slip most.
    middle = places.searchsorted(rows[slips.argmax()])
    tested = places[: max(middle + TESTED_PLACES // 2, TESTED_PLACES)][-TESTED_PLACES:]
    odds = log_odds(tested)
    chances, gain = _chances(odds)
    # A sensor that is disturbed by each transmission jumps between most packets.
    is_between = chances.mean() < 0.3 and gain > LEAST_GAIN + 2 * _chances(log_odds(tested + packet // 2))[1]
    clearest_first = rows.searchsorted(tested[np.argsort(-odds)[: np.count_nonzero(odds > JUMP_LOG_ODDS)]])
    # Frequent losses fall among each other's witnesses, and show better with few.
    spans = (slips, deviation), _slips(delay_s * rate_hz, 2)
    if not (is_between or any(_falls_behind_at(clearest_first, *span) for span in spans)):
        return np.empty((0, 2), int)
    chances = _chances(log_odds(places))[0]
    reach = max(1, round(SLIP_SPAN_S * rate_hz / packet / 2))
    lost_s = np.convolve(chances, np.ones(2 * reach + 1), "same") * count / rate_hz
    # Where the wave is level, only the stamps show a loss.
    slipped = rows[slips > max(count / 2, SLIP_DEVIATIONS * deviation, SLIP_SHARE * SLIP_SPAN_S * rate_hz)]
    doubted = np.r_[
        places[lost_s > SLIP_SHARE * SLIP_SPAN_S], slipped - reach * packet, slipped, slipped + reach * packet
    ]
    stretches = joined(np.column_stack([doubted, doubted + packet]), SLIP_SPAN_S * rate_hz)
    # A loss that is left shortens one interval, and so enters two successive differences.
    left = chances[~mask_of(stretches, len(values))[places]]
    hidden_s = np.sqrt(2 * left.sum() / max(1, len(left)) * SLIP_SPAN_S * rate_hz / packet) * count / rate_hz
    return stretches if hidden_s < MOST_HIDDEN_RMSSD_S else np.array([[0, len(values)]])


def _chances(log_odds: Floats) -> tuple[Floats, float]:
    """The chance of a loss at each place, at the share of losses that fits best, and its log likelihood over none."""
    ratios, share = np.exp(log_odds.clip(max=30)), 0.01
    for _ in range(20):
        likelihoods = share * ratios + 1 - share
        chances = share * ratios / likelihoods
        share = chances.mean()
    return chances, max(0.0, float(np.log(likelihoods).sum()))


def _slips(delays: Floats, witnesses: int) -> tuple[Floats, float]:
    """At each stamp, how much further the promptest stamps fall behind than usual, and the spread of that."""
    padded = np.pad(delays, witnesses, "reflect")
    promptest = reduce(np.minimum, (padded[shift : len(padded) - witnesses + shift] for shift in range(witnesses)))
    slips = promptest[witnesses:] - promptest[:-witnesses]
    slips -= np.median(slips[:TESTED_PLACES])
    return slips, max(0.5, 1.48 * float(np.median(np.abs(slips[:TESTED_PLACES]))))


def _falls_behind_at(stamps: Ints, slips: Floats, deviation: float) -> bool:
    """Whether the stamps slip more at the first so many of these than nearby, where a change of rate would show too."""
    stamps = stamps[np.sort(np.unique(stamps // WITNESSES, return_index=True)[1])]
    near = slips.take(stamps[:, None] + WITNESSES * np.array([-2, 0, 2]), mode="clip") / deviation
    excess = (near @ [-0.5, 1, -0.5]).clip(-SLIP_DEVIATIONS, SLIP_DEVIATIONS)
    return bool((excess.cumsum() > STANDARD_ERRORS * np.sqrt(np.arange(len(excess)) + 1)).any())
