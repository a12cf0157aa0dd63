"""The marks that censoring leaves on a time and its event, by which a follow-up is known under any name."""

import numpy as np
from scipy.stats import hypergeom, kstest, rankdata

from precordia.core.arrays import Bools, Floats, Ints, count_distinct
from precordia.evaluation.metrics import area_under_roc

MIN_TIMES = 8
MIN_EVENTS = 5
MIN_AT_THE_END = 0.03
# A risk factor is commoner just before the end than at it by its hazard ratio, which is seldom as large as this.
LEAST_JUMP = 12.0
# Events' lowest tenth over their median: 0.15 at a constant hazard, 0.39 at a linearly rising one, 0.6 for most labs.
AT_ONCE, FROM_ZERO = 0.27, 0.5
# The top tenth's reach over that of the four tenths below it: 0.23 for even times, 0.82 for a bell.
HARD_EDGE = 0.62
LEAST_EARLINESS, LEAST_Z = 0.6, 3.3
# Patients in whom chance would make a column outlast follow-up, fewer if it is named as a time; and the share that may.
LEAST_OUTLASTING, HINTED_OUTLASTING, MOST_SLIPS = 15, 5, 0.03
# Rank correlations with the time to censoring: of another clock, and of a calendar year of entry.
SAME_CLOCK, ENTRY_YEAR = 0.9, -0.4
MIN_CENSORED = 20


def may_be_times(values: Floats) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > 0 and known.min() >= 0 and count_distinct(known) >= MIN_TIMES


def run_on_one_clock(times: Floats, others: Floats, is_censored: Bools, is_hinted: bool) -> bool:
    """Whether `others` end with `times` at censoring, in any unit, or else never outlast them, as chance would."""
    together = is_censored & ~ended_apart(times, others, is_censored) & ~np.isnan(times + others)
    for rows in (is_censored, together):
        if 2 * rows.sum() >= is_censored.sum() and _rank_correlation(times[rows], others[rows]) >= SAME_CLOCK:
            return True
    ordered = np.sort(times[~np.isnan(times)])
    by_chance = np.searchsorted(ordered, others[~np.isnan(times + others)]).sum() / max(len(ordered), 1)
    is_telling = by_chance >= (HINTED_OUTLASTING if is_hinted else LEAST_OUTLASTING)
    return bool(is_telling and (others > times).sum() <= MOST_SLIPS * by_chance)


def ended_apart(times: Floats, others: Floats, is_censored: Bools) -> Bools:
    """Where two times on one clock differ, as when an event ended one of them."""
    both = is_censored & (times > 0) & (others > 0)
    unit = np.median(others[both] / times[both]) if both.any() else 1.0
    return np.abs(others - unit * times) > 0.01 * others


def tell_entry(values: Floats, times: Floats, is_censored: Bools, is_year: bool) -> bool:
    """Whether `values` rise as the time to censoring falls, as a date of entry does before a closing date."""
    limit = ENTRY_YEAR if is_year else -SAME_CLOCK
    return _rank_correlation(values[is_censored], times[is_censored]) <= limit


def ends_at_a_limit(times: Floats) -> bool:
    """Whether many patients share the longest time, as those do who were followed to the end."""
    return bool((times == np.nanmax(times)).sum() >= max(MIN_EVENTS, MIN_AT_THE_END * len(times)))


def events_before_the_end(times: Floats, levels: Ints, false_alarm: float) -> Bools | None:
    """Who had the event, if `levels` show one: common right up to the end of follow-up, and absent at it.

    A measurement with a ceiling, such as a filtration rate, shows no such jump, and nor does disease that was there
    at the start.
    """
    at_end, before = times == np.nanmax(times), (times > 0) & (times < np.nanmax(times))
    late = before & (times >= np.median(times[before]))
    values, counts = np.unique(levels[at_end], return_counts=True)
    event = levels != values[counts.argmax()]
    if event[late].mean() <= LEAST_JUMP * event[at_end].mean():
        return None
    n_late = event[late].sum()
    chance = hypergeom.sf(n_late - 1, late.sum() + at_end.sum(), n_late + event[at_end].sum(), late.sum())
    return event if chance < false_alarm else None


def start_at_zero(times: Floats, event: Bools, ratio: float = FROM_ZERO) -> bool:
    """Whether events begin as soon as the clock does. Few measurements come that close to nothing."""
    after_start = times[event & (times > 0)]
    if len(after_start) < MIN_EVENTS:
        return False
    low, middle = np.quantile(after_start, [0.1, 0.5])
    return bool(low < ratio * middle)


def earliness(times: Floats, event: Bools) -> tuple[float, float]:
    """How often an event's time is shorter than that of a patient without one, and its z score.

    Times of 0 are left out, as they mark disease that was there at the start.
    """
    times, event = times[times > 0], event[times > 0]
    n_events, n_others = event.sum(), (~event).sum()
    if min(n_events, n_others) < MIN_EVENTS:
        return 0.5, 0.0
    share = area_under_roc(times, ~event)
    return share, float((share - 0.5) * np.sqrt(12 * n_events * n_others / (len(times) + 1)))


def cut_short(times: Floats, event: Bools) -> bool:
    share, z = earliness(times, event)
    return share >= LEAST_EARLINESS and z >= LEAST_Z


def end_on_a_closing_date(times: Floats, event: Bools) -> bool:
    """Whether these look like times from entry to an event, or else to one date on which the study closed.

    Events then start at zero and come early, and the others' times stop at a hard edge with none at zero.
    """
    others, known = times[~event & ~np.isnan(times)], times[~np.isnan(times)]
    if not (cut_short(times, event) and np.mean(others == 0) <= 0.05 and _has_hard_top(others)):
        return False
    # Patients leave a follow-up as it goes on, so its times are not spread evenly, as a percentile's are.
    is_uneven = kstest(known, "uniform", (known.min(), np.ptp(known)), method="asymp").pvalue < 0.01
    return only_events_come_first(times, event) or (bool(is_uneven) and start_at_zero(times, event, AT_ONCE))


def only_events_come_first(times: Floats, event: Bools) -> bool:
    """Whether the others' times also begin at a hard edge, as when the last to enter was followed for some time."""
    others = times[~event & ~np.isnan(times)]
    first, low, middle = np.quantile(others, [0.01, 0.1, 0.5])
    # Were the edge soft, the others would thin out towards zero, and fewer events would precede them all.
    is_pure = (times[event] < first).sum() >= max(2 * MIN_EVENTS, 0.15 * event.sum())
    return bool(is_pure and low - first <= 0.45 * (middle - low)) and start_at_zero(times, event)


def _rank_correlation(first: Floats, second: Floats) -> float:
    """Spearman's, or 0 where it could be chance."""
    pairs = np.array([first, second])[:, ~np.isnan(first + second)]
    if pairs.shape[1] < MIN_CENSORED or not np.ptp(pairs, axis=1).all():
        return 0.0
    correlation = float(np.corrcoef(rankdata(pairs, axis=1))[0, 1])
    return correlation if abs(correlation) * pairs.shape[1] ** 0.5 >= LEAST_Z else 0.0


def _has_hard_top(values: Floats) -> bool:
    middle, high, top = np.quantile(values, [0.5, 0.9, 0.99])
    return bool(top - high <= HARD_EDGE * (high - middle))
