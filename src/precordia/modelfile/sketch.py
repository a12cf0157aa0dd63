"""A sketch of the training patients that tells how many of a cohort were among them, and not who.

It is one or two Bloom filters with one hash each, so full that half of all strangers pass them. Every training patient
does. A patient has one key in a filter however many visits and recordings they have, so a match at most doubles the
odds that they took part. A further filter, of what lasts between visits, makes that under three times. Keys are part
of the file format.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from precordia.clinical.cohort import Cohort
from precordia.clinical.names import columns_with_role
from precordia.clinical.patients import id_key
from precordia.core.arrays import Bools, Floats, Ints
from precordia.core.privacy import MIN_PATIENTS
from precordia.dsp.fingerprints import unpack
from precordia.evaluation.intervals import Z_95
from precordia.modelfile.triage import Observations

# Enough for 4,096 patients. Each further one takes two bits.
MIN_BYTES = 1024
# A key takes no more inputs once so few patients have a twin in it, both as counted and were its inputs independent.
MOST_TWINS, MOST_EXPECTED_TWINS = 0.005, 0.001
MOST_TWINS_IN_SECOND = 0.4
LEAST_COINCIDENCE = 0.01
FINER_DIGITS = 3
# The share of the false alarms that is spent on each filter alone.
ALONE_SHARE = 0.1
LASTING_FILL = 0.5**0.5
# The steps of age by which patients may have grown older since training.
AGED_STEPS = (0.0, 0.5, 1.0)
# Whose age and sex an id is also tried with, in order of id. Even, since a matched design may alternate them.
NEIGHBOURS = (-6, -4, -2, 2, 4, 6)
# Two clinics that number their patients by one scheme can agree on a few more than chance would make them.
LEAST_RETURNING = 0.15
MOST_TRIED = 10_000

# The inputs of a key, each with the step to which it is rounded.
Steps = Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Overlap:
    """The share of a cohort's patients who trained the model, with its 95% interval, and the visits of strangers.

    One that `is_by_id` misses those whose age has moved to another step, and so clears nobody.
    """

    share: float
    low: float
    high: float
    p_value: float
    new_visits: Ints
    is_by_id: bool = False


@dataclass(frozen=True, eq=False)
class BloomFilter:
    """`coincidence` is how often a stranger truly has a training patient's key, as in a table of few columns."""

    steps: Steps
    bits: np.ndarray
    coincidence: float

    def __post_init__(self) -> None:
        if self.bits.dtype != np.uint8 or self.bits.ndim != 1 or not len(self.bits):
            raise ValueError("its sketch is no row of bytes")

    @classmethod
    def of(cls, steps: Steps, keys: np.ndarray, fill: float) -> "BloomFilter":
        """From one key for each patient, with the share `fill` of its bits set."""
        distinct, counts = np.unique(keys, return_counts=True)
        is_set = np.zeros(8 * max(MIN_BYTES, -(-len(distinct) // 4)), dtype=bool)
        is_set[distinct % np.uint64(len(is_set))] = True
        # Seeded by all the keys, so that nobody who lacks one of them can tell the filling from the patients.
        spare = np.random.default_rng(_hashed([distinct.tobytes()])).permutation(np.flatnonzero(~is_set))
        is_set[spare[int((1 - fill) * len(is_set)) :]] = True
        n_alike = counts[counts > 1].sum() if counts[counts > 1].sum() >= MIN_PATIENTS else 0
        # Good and Turing's estimate, raised by its error, since too low a figure would accuse strangers.
        coincidence = (n_alike + 2 * np.sqrt(2 * n_alike * (1 - n_alike / len(keys)))) / len(keys)
        return cls(steps, np.packbits(is_set), float(np.clip(round(coincidence, 2), LEAST_COINCIDENCE, 1)))

    @property
    def chance(self) -> float:
        """That a stranger matches."""
        return 1 - float(1 - np.unpackbits(self.bits).mean()) * (1 - self.coincidence)

    def matches(self, keys: np.ndarray) -> Bools:
        return np.unpackbits(self.bits)[keys % np.uint64(8 * len(self.bits))] > 0


@dataclass(frozen=True, eq=False)
class Sketch:
    """Two `filters` have their keys from different inputs, so that no edit to one input hides a patient.

    `lasting` is keyed on a patient's id, sex and rough age together, where the table has ids and one of the others.
    """

    filters: tuple[BloomFilter, ...]
    lasting: BloomFilter | None = None

    @classmethod
    def of(cls, observed: Observations, visits: Ints, groups: Ints) -> "Sketch":
        design, one_each = observed.encoded.design, visits[np.unique(groups[visits], return_index=True)[1]]
        columns = {name: design.values[:, place] for place, name in enumerate(design.names)}
        keyed = [_identifying(columns, one_each)[0]]
        if not observed.data.recordings:
            second, twin_share = _identifying({n: columns[n] for n in columns.keys() - keyed[0].keys()}, one_each)
            keyed += [second] * (twin_share <= MOST_TWINS_IN_SECOND)
        fill = 0.5 ** (1 / len(keyed))
        filters = tuple(BloomFilter.of(steps, patient_keys(observed, visits, groups, steps), fill) for steps in keyed)
        ids, ages, sexes = _lasting(observed.data.cohort, one_each)
        if not observed.data.cohort.layout.patient or (np.isnan(ages).all() and len(set(sexes)) == 1):
            return cls(filters)
        spread = np.nanstd(ages) if np.isfinite(ages).sum() >= MIN_PATIENTS else 0
        step = 2.0 ** round(math.log2(spread or 1))
        return cls(filters, BloomFilter.of({"age": step}, _lasting_keys(ids, ages / step, sexes), LASTING_FILL))

    def returning(self, cohort: Cohort, visits: Ints, groups: Ints) -> Overlap | None:
        """Training patients at another visit: ids that match more often with their own age and sex than with others'.

        So ids that are merely the same, as where two clinics both count from 1, show nothing.
        """
        if not self.lasting:
            return None
        one_each = visits[np.unique(groups[visits], return_index=True)[1]]
        ids, ages, sexes = _lasting(cohort, one_each[:: 1 + len(one_each) // MOST_TRIED])
        whose, overlaps = [np.roll(np.arange(len(ids)), shift) for shift in (0, *NEIGHBOURS)], []
        for aged in AGED_STEPS:
            steps = ages / self.lasting.steps["age"] - aged
            matches = np.array([self.lasting.matches(_lasting_keys(ids, steps[row], sexes[row])) for row in whose])
            # For a stranger, the rows of `matches` are exchangeable.
            error = np.sqrt(matches.var(axis=0, ddof=1).mean() * (1 + 1 / len(NEIGHBOURS)) / len(ids))
            excess, room = matches[0].mean() - matches[1:].mean(), 1 - matches[1:].mean()
            if error and excess > LEAST_RETURNING * room:
                share, low, high = ((excess + Z_95 * error * np.array([0, -1, 1])) / room).clip(0, 1).tolist()
                p_value = float(scipy.special.ndtr(-excess / error)) * len(AGED_STEPS)
                overlaps.append(Overlap(share, low, high, min(p_value, 1.0), visits[:0], is_by_id=True))
        return min(overlaps, key=lambda overlap: overlap.p_value, default=None)

    def overlap(self, observed: Observations, visits: Ints, groups: Ints, weights: Floats | None = None) -> Overlap:
        """By all the filters together, or by one alone if that shows it more clearly.

        A stranger matches by chance whatever their data, so the test may give any `weights` to the `visits`.
        """
        keys = np.array([patient_keys(observed, visits, groups, part.steps) for part in self.filters])
        matches = np.array([part.matches(row) for part, row in zip(self.filters, keys, strict=True)])
        chances, group = np.array([part.chance for part in self.filters]), np.unique(groups[visits], False, True)[1]
        weight = np.bincount(group, weights) / np.bincount(group)

        def tested(used: slice, alarm_share: float) -> Overlap:
            is_match, chance = np.logical_and.reduce(matches[used]), chances[used].prod()
            distinct = np.unique(keys[used], return_index=True, axis=1)[1]
            matched, counted = is_match[distinct], weight[distinct]
            error = Z_95 * np.sqrt(matched.var() / len(matched))
            shares = (matched.mean() + np.array([0, -error, error]) - chance) / max(1 - chance, 1e-9)
            share, low, high = shares.clip(0, 1).tolist()
            # The binomial tail, at Kish's effective size.
            counted = counted * counted.sum() / (counted**2).sum()
            hits, misses = counted[matched].sum(), counted[~matched].sum()
            p_value = (float(scipy.special.betainc(hits, misses + 1, chance)) if hits else 1.0) / alarm_share
            return Overlap(share, low, high, min(p_value, 1.0), visits[~is_match[group]])

        alone = [tested(slice(place, place + 1), ALONE_SHARE) for place in range(len(keys)) if len(keys) > 1]
        together = tested(slice(None), 1 - ALONE_SHARE * len(alone))
        # Where an edit spoils one key for some patients, the two together count too few of them.
        return max([together, *alone], key=lambda overlap: (overlap.low > together.share, -overlap.p_value))


def _identifying(columns: Mapping[str, Floats], visits: Ints) -> tuple[Steps, float]:
    """As few and as coarse inputs as tell these visits apart, and the share of the visits that still have a twin."""
    steps, twins = dict[str, float](), dict[str, float]()
    pattern, n_twins = np.zeros(len(visits), dtype=int), len(visits)
    for name, step in _coarsest_first(columns, visits):
        level = np.unique(_rounded(columns[name][visits], step), return_inverse=True)[1]
        steps[name], twins[name] = step, float(((np.bincount(level) / len(visits)) ** 2).sum())
        _, pattern, counts = np.unique(pattern * (level.max() + 1) + level, return_inverse=True, return_counts=True)
        n_twins, expected = int(counts[counts > 1].sum()), len(visits) * np.prod([*twins.values()])
        if expected < MOST_EXPECTED_TWINS and n_twins <= max(2, MOST_TWINS * len(visits)):
            break
    return steps, n_twins / len(visits)


def _coarsest_first(columns: Mapping[str, Floats], visits: Ints) -> Iterator[tuple[str, float]]:
    """Whole numbers, the most varied first; then the others' leading digits, and only then their further ones."""
    n_values, fractional = {}, {}
    for name in sorted(columns):
        known = np.sort(columns[name][visits])
        known = known[~np.isnan(known)]
        if (known == known.round()).all():
            n_values[name] = np.count_nonzero(np.diff(known))
        else:
            sd = (known[int(0.95 * len(known))] - known[int(0.05 * len(known))]) / 3.3
            fractional[name] = min(round(math.log10(sd or 1)), 0)
    yield from ((name, 1.0) for name in sorted(n_values, key=lambda name: -n_values[name]))
    for digit in range(FINER_DIGITS + 1):
        yield from ((name, 10.0 ** (power - digit)) for name, power in fractional.items())


def _rounded(values: Floats, step: Floats | float) -> Floats:
    """A half goes up, in single precision too."""
    return np.nan_to_num(np.floor(values / step + 0.5013), nan=np.inf) + 0.0


def patient_keys(observed: Observations, visits: Ints, groups: Ints, steps: Steps) -> np.ndarray:
    """A key for each group among `visits`.

    It comes from a recording's shape or, without one, from the inputs as the model reads them. So ids, the order of
    rows and columns, spellings, and a signal's gain and file format play no part.
    """
    design, names = observed.encoded.design, sorted(steps)
    values = design.values[np.ix_(visits, np.array([*map(design.names.index, names)], dtype=int))]
    keys = _hashed(row.tobytes() for row in _rounded(values, np.array([steps[name] for name in names])).astype("<f8"))
    place_of = dict(zip(visits.tolist(), range(len(visits)), strict=True))
    pairs = zip(observed.data.visit_of_recording, observed.data.extracted, strict=True)
    shapes = [(place_of[visit], result.fingerprint) for visit, result in pairs if visit in place_of]
    shapes = [(place, unpack(packed)[0].min()) for place, packed in shapes if len(packed)]
    group = np.unique(groups[visits], return_inverse=True)[1]
    recorded = group[[place for place, _ in shapes]]
    is_plain = ~np.isin(group, recorded)
    least = np.full(group.max() + 1, np.iinfo(np.uint64).max, dtype=np.uint64)
    np.minimum.at(least, group[is_plain], keys[is_plain])
    np.minimum.at(least, recorded, _hashed(b"%d" % shape for _, shape in shapes))
    return least


def _lasting(cohort: Cohort, visits: Ints) -> tuple[list[str], Floats, np.ndarray]:
    """The ids of these visits, with their ages and sexes. Where there are ages, each sex's ids stand together.

    Neighbours then differ only in age, and two clinics that enrol the sexes in the same blocks do not seem alike.
    """
    ids, table = np.array([*map(id_key, cohort.visits.patients[visits])]), cohort.visit_table
    age = next((name for name in columns_with_role(table, "age") if table[name].dtype.kind == "f"), None)
    sex = next(iter(columns_with_role(table, "sex")), None)
    ages = table[age].to_numpy()[visits] if age else np.full(len(ids), np.nan)
    sexes = table[sex].to_numpy(str)[visits] if sex else np.full(len(ids), "")
    order = np.lexsort((ids, sexes) if age else (ids,))
    return ids[order].tolist(), ages[order], sexes[order]


def _lasting_keys(ids: Iterable[str], age_steps: Floats, sexes: np.ndarray) -> np.ndarray:
    keys = zip(ids, _rounded(age_steps, 1.0).tolist(), sexes.tolist(), strict=True)
    return _hashed(f"{patient}|{age}|{sex}".encode() for patient, age, sex in keys)


def _hashed(texts: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts), "<u8")
