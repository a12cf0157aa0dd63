"""The devices that a model knows, each as the mean and covariance of what its recordings show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from precordia.core.arrays import Bools, Floats, Ints, count_distinct
from precordia.core.privacy import MIN_PATIENTS, shareable
from precordia.dsp.device_traits import LEVELS
from precordia.modalities.visit_data import VisitData


@dataclass(frozen=True)
class Trait:
    """`least_sd` is added to every device's spread. A trait `is_scale` if saving in other units changes it.

    A scale is compared in dB, and worded as the plain ratio.
    """

    words: str
    unit: str = " dB"
    least_sd: float = 1.2
    is_scale: bool = False

    def against(self, value: float, usual: float) -> str:
        if self.is_scale:
            return f"{self.words} {10 ** (value / 20):.3g} against {10 ** (usual / 20):.3g}"
        value, usual = (round(number, 1 if self.least_sd < 1 else None) for number in (value, usual))
        return f"{self.words} {value}{self.unit} against {usual}{self.unit}"


TRAITS = {
    "harmonics_db": Trait("level at 8 to 12 Hz"),
    "corner_db": Trait("level at 12 to 18 Hz"),
    "noise_floor_db": Trait("noise floor"),
    "high_noise_db": Trait("high-frequency noise"),
    "roll_off_db": Trait("high-frequency roll-off"),
    "resolution_bits": Trait("resolution", " bits", 0.4),
    "slow_waves_db": Trait("level of slow waves"),
    "wander_db": Trait("baseline wander"),
    "skewness": Trait("skewness", "", 0.1),
    "height_db": Trait("wave height", is_scale=True),
    "offset_db": Trait("level in wave heights", is_scale=True),
}
LEAST_SD = np.array([trait.least_sd for trait in TRAITS.values()])
IS_SCALE = np.array([trait.is_scale for trait in TRAITS.values()])
COUNTED = ~IS_SCALE, np.ones_like(IS_SCALE)
IS_LEVEL = np.isin(list(TRAITS), LEVELS)
# What an operator chooses, with its words and unit. Each kind of recording has one.
SETTINGS = {"rate_hz": ("sampling rate", "Hz"), "sampling_interval_s": ("averaging", "s")}
SETTING_RATIO = 1.1
# The shares of a device's own visits that may be refused and doubted, and the share from which they are extrapolated.
BEYOND_LIMITS, TAIL_SHARE = (0.004, 0.02), 0.05
# The usual mean excess of the furthest visits over the rest, and as how many patients it counts beside a cohort's own.
PRIOR_EXCESS, PRIOR_PATIENTS = 0.6, 2
# A trait measured on one clip varies by this many times its least variance more.
CLIP_VARIANCE = 5.0
# A level this near to what rounding alone gives says nothing of the device, except that it was no louder.
HIDDEN_WITHIN_DB = 3.0
# Recordings are of two devices where a trait parts them by this many standard deviations, with enough on each side.
PARTED_SD, MIN_PARTED_PATIENTS = 7.0, 10
NAMED_SD = 3.0


@dataclass(frozen=True, eq=False)
class Recorded:
    """A row for each usable recording of one kind. `traits` has a column for each of `TRAITS`, NaN where not shown."""

    setting: str
    visits: Ints
    settings: Floats
    traits: Floats
    rounding_db: Floats
    n_clips: Floats

    @classmethod
    def of(cls, data: VisitData, kind: str) -> "Recorded":
        usable = [(visit, result.device) for visit, result in data.usable(kind) if result.device]
        setting = next((name for _, shown in usable[:1] for name in SETTINGS if name in shown), "")
        names = setting, "rounding_db", "n_clips", *TRAITS
        rows = np.array([[shown.get(name, np.nan) for name in names] for _, shown in usable]).reshape(-1, len(names))
        visits = np.array([visit for visit, _ in usable], dtype=int)
        return cls(setting, visits, rows[:, 0], rows[:, 3:], rows[:, 1], np.fmax(rows[:, 2], 1))

    def take(self, rows: Ints | Bools) -> "Recorded":
        columns = self.settings, self.traits, self.rounding_db, self.n_clips
        return Recorded(self.setting, self.visits[rows], *(column[rows] for column in columns))

    def departures(self, usual: Floats) -> Floats:
        """NaN also for a level that only the rounding of the samples has raised, as in saving them."""
        is_hidden = IS_LEVEL & (self.traits > usual) & (self.traits <= self.rounding_db[:, None] + HIDDEN_WITHIN_DB)
        return np.where(is_hidden, np.nan, self.traits - usual)

    def distances(self, usual: Floats, covariance: Floats) -> Floats:
        """(recording, 2): Mahalanobis distances over the traits that each shows but the scale; then over all."""
        departures = self.departures(usual)
        is_shown = ~np.isnan(departures)
        covariance = covariance + np.diag(LEAST_SD**2) * (CLIP_VARIANCE / self.n_clips[:, None, None])
        root = np.linalg.cholesky(np.where(is_shown[:, :, None] & is_shown[:, None], covariance, np.eye(len(TRAITS))))
        whitened = np.linalg.solve(root, np.nan_to_num(departures)[..., None])[..., 0]
        # The scale's traits come last, so whitening leaves the rest free of it.
        return np.column_stack([np.linalg.norm(whitened[:, counted], axis=1) for counted in COUNTED])


@dataclass(frozen=True, eq=False)
class Device:
    """What recordings of one device show.

    Attributes
    ----------
    settings
        The lowest, usual and highest value of its setting.
    usual, covariance
        Of the `TRAITS`. The mean is NaN where too few patients showed one.
    limits
        The distance without the scale beyond which it is another device, and that with it beyond which it may be.
    is_former
        Whether the model has since been recalibrated on another.
    """

    kind: str
    settings: Floats
    usual: Floats
    covariance: Floats
    limits: Floats
    is_former: bool = False

    def excess(self, recorded: Recorded) -> Floats:
        """(recording, limit): the distances as multiples of the `limits`. Another setting puts both far beyond."""
        excess = recorded.distances(self.usual, self.covariance) / self.limits
        return excess + 1e6 * self._has_other_setting(recorded.settings)[:, None]

    def differences(self, recorded: Recorded, row: int, with_scale: bool) -> str:
        """How one recording differs, in words."""
        if self._has_other_setting(recorded.settings[row]):
            words, unit = SETTINGS[recorded.setting]
            values = recorded.settings[row], self.settings[1]
            shown, usual = (f"{value:.4g} {unit}" if value else "breath by breath" for value in values)
            return f"{words} {shown} against {usual}"
        departures = recorded.take(np.array([row])).departures(self.usual)[0]
        sizes = np.nan_to_num(np.abs(departures) / np.sqrt(self.covariance.diagonal())) * COUNTED[with_scale]
        # Where no trait stands out alone, it is how the two furthest go together.
        is_named = sizes >= (NAMED_SD if sizes.max() >= NAMED_SD else np.sort(sizes[sizes > 0])[-2:].min())
        traits = zip(TRAITS.values(), recorded.traits[row], self.usual, is_named, strict=True)
        return ", ".join(trait.against(value, usual) for trait, value, usual, named in traits if named)

    def _has_other_setting(self, settings: Floats) -> Bools:
        return (settings < self.settings[0]) | (settings > self.settings[2])


@dataclass(frozen=True, order=True)
class Mismatch:
    """How a recording differs from the nearest device that a model is calibrated for, and if it fits a former one.

    It is not certain where the recording could be an unusual one of that device, or one saved in other units.
    """

    is_certain: bool
    differences: str
    fits_former: bool


def known_devices(data: VisitData, kind: str, visits: Ints, groups: Ints) -> list[Device]:
    """A summary of each device on which enough of these visits' patients were recorded."""
    recorded = Recorded.of(data, kind)
    recorded = recorded.take(np.isin(recorded.visits, visits))
    patients = groups[recorded.visits]
    return [_summary(kind, recorded.take(rows), patients[rows]) for rows in _by_device(recorded, patients)]


def device_numbers(data: VisitData, kind: str, groups: Ints) -> Ints:
    """Each visit's device, counted from 1. It is 0 without a recording, or on a device of too few patients."""
    recorded, numbers = Recorded.of(data, kind), np.zeros(data.n_visits, dtype=int)
    for number, rows in enumerate(_by_device(recorded, groups[recorded.visits]), 1):
        numbers[recorded.visits[rows]] = number
    return numbers


def unknown_devices(devices: Sequence[Device], data: VisitData, kind: str) -> dict[int, Mismatch]:
    """The visits with a recording that may fit none of `devices`, or fits only a former one."""
    devices = [device for device in devices if device.kind == kind]
    if not devices:
        return {}
    recorded, is_former = Recorded.of(data, kind), np.array([device.is_former for device in devices])
    excess = np.array([device.excess(recorded) for device in devices])
    # Every current device is nearer than any former one.
    ranked = excess + 1e9 * is_former[:, None, None]
    mismatches = []
    for row in np.flatnonzero((ranked.max(axis=2) > 1).all(axis=0)).tolist():
        shapes, wholes = ranked[:, row].T
        is_certain = bool((shapes > 1).all())
        nearest = (shapes if is_certain else np.where(shapes > 1, np.inf, wholes)).argmin()
        fits_former = is_certain and bool((excess[:, row, 0] <= 1).any())
        differences = "" if fits_former else devices[nearest].differences(recorded, row, not is_certain)
        mismatches.append((int(recorded.visits[row]), Mismatch(is_certain, differences, fits_former)))
    return dict(sorted(mismatches))


def _summary(kind: str, recorded: Recorded, patients: Ints) -> Device:
    """Each patient weighs the same, and the limits come from each one's distance to all the others."""
    owner = np.unique(patients, return_inverse=True)[1]
    traits, n_patients = shareable(recorded.traits, owner), count_distinct(owner)
    weights = ~np.isnan(traits) / np.bincount(owner)[owner, None]
    totals = np.where(weights.any(axis=0), weights.sum(axis=0), np.nan)
    usual = np.nansum(weights * traits, axis=0) / totals
    # Scaled so that a trait which only some patients show has its own variance.
    scales = np.sqrt(n_patients / totals)
    departures = np.nan_to_num((traits - usual) * scales)
    sums, products = np.zeros((n_patients, len(TRAITS))), np.zeros((n_patients, len(TRAITS), len(TRAITS)))
    np.add.at(sums, owner, weights * departures)
    np.add.at(products, owner, (weights * departures)[:, :, None] * departures[:, None])
    n_others, scatter = n_patients - 1, products.sum(axis=0)
    others = _covariance(scatter - products - sums[:, :, None] * sums[:, None] / n_others, n_others, len(traits))
    distances = recorded.distances((usual - sums * scales / n_others)[owner], others[owner])
    limits = [
        _limit(column, recorded.visits, owner, int(np.isfinite(usual[counted]).sum()), beyond)
        for column, counted, beyond in zip(distances.T, COUNTED, BEYOND_LIMITS, strict=True)
    ]
    covariance = _covariance(scatter, n_patients, len(traits))
    return Device(kind, _setting_range(recorded.settings), usual, covariance, np.array(limits))


def _covariance(scatter: Floats, n_patients: int, n_recordings: int) -> Floats:
    """Correlations are shrunk where there are few recordings to show them."""
    kept = 1 / (1 + (len(TRAITS) / 2 / n_recordings) ** 2)
    return scatter / (n_patients - 1) * (kept + (1 - kept) * np.eye(len(TRAITS))) + np.diag(LEAST_SD**2)


def _limit(distances: Floats, visits: Ints, patients: Ints, n_traits: int, beyond: float) -> float:
    """A prediction limit for a new visit's largest distance, and never under that of normal traits.

    The furthest visits, of at least `MIN_PATIENTS`, are taken to have an exponential tail. With a gamma prior on
    its rate the next one follows a Lomax distribution, so the limit widens where they are few.
    """
    order = np.argsort(-distances)
    furthest = order[np.sort(np.unique(visits[order], return_index=True)[1])]
    distances, patients = distances[furthest], patients[furthest]
    first_seen = np.sort(np.unique(patients, return_index=True)[1])
    n_tail = max(first_seen[MIN_PATIENTS - 1] + 1, round(TAIL_SHARE * len(distances)))
    start = distances[min(n_tail, len(distances) - 1)]
    n_free = count_distinct(patients[:n_tail])
    summed_excess = n_free * (distances[:n_tail].mean() - start) + PRIOR_PATIENTS * PRIOR_EXCESS
    odds = n_tail / (len(distances) + 1) / beyond
    limit = start + summed_excess * (odds ** (1 / (n_free + PRIOR_PATIENTS)) - 1)
    return float(max(limit, np.sqrt(scipy.special.chdtri(max(n_traits, 1), beyond))))


def _setting_range(values: Floats) -> Floats:
    """Limits go outwards to powers of the ratio's root, since a clock's exact rate can be one patient's."""
    step = np.log(SETTING_RATIO) / 2
    with np.errstate(divide="ignore"):
        low, high = np.log([values.min(), values.max()]) / step
    usual = float(f"{values.mean():.3g}")
    return np.array([np.exp(step * (np.floor(low) - 1)), usual, np.exp(step * (np.ceil(high) + 1))])


def _by_device(recorded: Recorded, patients: Ints) -> Iterator[Ints]:
    """The recordings of each device that has `MIN_PATIENTS`. Those of rarer settings count as one device together."""
    order = np.argsort(recorded.settings)
    settings = recorded.settings[order]
    parts = np.split(order, 1 + np.flatnonzero(settings[1:] > SETTING_RATIO * settings[:-1]))
    rare = [part for part in parts if count_distinct(patients[part]) < MIN_PATIENTS]
    parts = [
        part for part in (*parts, np.concatenate([order[:0], *rare])) if count_distinct(patients[part]) >= MIN_PATIENTS
    ]
    while parts:
        part = parts.pop(0)
        traits = zip(recorded.traits[part].T[~IS_SCALE], LEAST_SD[~IS_SCALE], strict=True)
        sides = (_parted(values, patients[part], least_sd) for values, least_sd in traits)
        if (is_above := next((side for side in sides if side is not None), None)) is None:
            yield part
        else:
            parts += [part[~is_above], part[is_above]]


def _parted(values: Floats, patients: Ints, least_sd: float) -> Bools | None:
    """Which recordings lie in the upper of two plainly separate groups (Otsu 1979), if there are such."""
    if np.isnan(values).any():
        return None
    ordered = np.sort(values)
    n_below, sums = np.arange(1, len(values)), np.cumsum(ordered)[:-1]
    gaps = (ordered.sum() - sums) / n_below[::-1] - sums / n_below
    between = gaps**2 * n_below * n_below[::-1] / len(values) ** 2
    best = between.argmax()
    within_sd = np.sqrt(max(ordered.var() - between[best], 0) + least_sd**2)
    is_above = values > ordered[best]
    has_enough = min(count_distinct(patients[side]) for side in (is_above, ~is_above)) >= MIN_PARTED_PATIENTS
    return is_above if has_enough and gaps[best] > PARTED_SD * within_sd else None
