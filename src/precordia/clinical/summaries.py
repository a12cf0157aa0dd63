"""Which columns can be inputs, and what a model remembers of each: nothing that fewer than five patients share."""

import math
import re
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from precordia.clinical.cells import DATE, text_of
from precordia.clinical.columns import LARGEST, Column
from precordia.clinical.levels import FLAG_LEVELS, FLAG_WORDS, SEX_LEVELS, level_key
from precordia.clinical.names import read_header, words_of
from precordia.clinical.quantities import QUANTITIES
from precordia.clinical.units import unit_ratio
from precordia.core.arrays import Floats, Ints, count_distinct
from precordia.core.privacy import MIN_PATIENTS, patient_extremes, shareable

MAX_LEVELS = 50
# Rare categories that are fewer than this are strays, such as a slip of the finger, and no model learns them.
STRAY_SHARE = 0.01
MOST_GRADE = 5
MIXED_SHARE = 0.1
MIN_SERIAL_ROWS = 20
AN_ID = "it looks like an id"
ID_NAME = re.compile(
    r"(.* )?(id|mrn|uuid|ssn|zip|zipcode|postcode|phone|email|surname|initials)"
    r"|redcap repeat .*|((first|last|full|patient|family) ?)?name|address"
    r"|(record|case|row|serial|study|chart|sample|accession|nhs|phone) ?(no|nr|num|number)"
)
SERIAL_NAME = re.compile(r"no|nr|num|number|index|row|row ?names?|record|case|unnamed 0|column 1|randid|seqn|eid")
DATE_NAME = re.compile(r"(.* )?(date|dob|datum|timestamp|birthdate)|date .*")


def why_not_an_input(values: pd.Series) -> str | None:
    """Why a column by visit is no default input (an id, free text, a date), or None if it is one."""
    if pd.isna(values.array).all():
        return "it is empty"
    words = " ".join(words_of(str(values.name)))
    if values.dtype.kind == "f":
        numbers = values.to_numpy()[~np.isnan(values.to_numpy())]
        if read_header(str(values.name)).quantity or np.abs(numbers).max() <= 1:
            return None
        if DATE_NAME.fullmatch(words) or _are_compact_dates(numbers):
            return "it holds dates"
        return AN_ID if ID_NAME.fullmatch(words) or is_serial(str(values.name), numbers) else None
    counts = values.value_counts()
    if np.mean([DATE.fullmatch(text) is not None for text in counts.index[:MAX_LEVELS]]) > 0.5:
        return "it holds dates"
    is_flag = all(level_key(text) in FLAG_WORDS for text in counts.index[:MAX_LEVELS])
    is_scattered = counts[counts >= MIN_PATIENTS][:MAX_LEVELS].sum() < counts.sum() / 4 and len(counts) > 2
    if (ID_NAME.fullmatch(words) and len(counts) > 2) or (is_scattered and not is_flag):
        return "it looks like an id or free text"
    return None


def summarised(column: Column, values: pd.Series, patient: Ints, is_one_of_many: bool = False) -> Column:
    """A column with the levels or the range of its clean `values`, which belong to these patients.

    Among very many columns, some new value would cross nearly any bound by chance, so they get the widest only.
    """
    known = ~pd.isna(values.array)
    if values.dtype.kind != "f":
        return _with_levels(column, values[known], patient[known])
    numbers = values.to_numpy()[known]
    if column.role == "sex" and 0 < len(codes := np.unique(numbers[np.isin(numbers, range(10))])) <= 3:
        # Whether 1 is male differs between clinics, so these stay codes, and a word cannot stand for them.
        return replace(column, levels=tuple(map(text_of, codes.tolist())))
    if len(numbers) and ((numbers == 0) | (numbers == 1)).all():
        return replace(column, levels=FLAG_LEVELS)
    return with_range(column, numbers, patient[known], is_one_of_many)


def with_range(column: Column, numbers: Floats, patient: Ints, is_one_of_many: bool = False) -> Column:
    """`accepted` reaches far enough for the extremes of disease, which a cohort seldom holds."""
    numbers = shareable(numbers[:, None], patient)[:, 0]
    numbers, patient = numbers[~np.isnan(numbers)], patient[~np.isnan(numbers)]
    lows, highs = patient_extremes(numbers, patient)
    if (n_patients := len(lows)) < MIN_PATIENTS:
        return column
    n_fractional = count_distinct(patient[numbers != numbers.round()])
    counts = np.bincount(patient)
    means = np.sort(np.bincount(patient, numbers)[counts > 0] / counts[counts > 0])
    least, lowest, highest = lows.min(), np.sort(lows)[:MIN_PATIENTS], np.sort(highs)[::-1][:MIN_PATIENTS]
    middle = means[max(0, n_patients // 2 - MIN_PATIENTS) :][: 2 * MIN_PATIENTS].mean()
    # One wild value must not widen the range by which it is judged.
    reach = 3 * (highest[-1] - lowest[-1]) if highest[-1] > lowest[-1] or n_patients >= 2 * MIN_PATIENTS else np.inf
    low, high = lowest.clip(min=lowest[-1] - reach).mean(), highest.clip(max=highest[-1] + reach).mean()
    step = 10.0 ** (math.floor(math.log10(high - low)) - 1) if high > low else 0.0
    if step:
        low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
        low = low if low > 0 or least <= 0 else float(f"{0.9 * lowest.mean():.1g}")
    usual = tuple(float(f"{value:.6g}") for value in (low, float(f"{middle:.2g}"), high))
    usual = (usual[0], min(max(usual[1], usual[0]), usual[2]), usual[2])
    possible, (lower, upper) = column.possible, _accepted(column, usual, n_patients)
    # A handful of patients can all be positive by chance.
    if not (column.quantity or is_one_of_many) and least >= 0 and (n_patients >= 50 or low > (high - low) / 4):
        possible = (1 / LARGEST if least > 0 and low > (high - low) / 2 else 0.0, LARGEST)
        if least >= low / 10 > usual[1] / 400:
            lower = max(lower, low / 10)  # A share for a percentage, or thousands for ones.
        if 1 < high <= MOST_GRADE and not n_fractional:
            upper = 2 * high
    is_whole = n_fractional < MIN_PATIENTS
    return replace(column, usual=usual, possible=possible, accepted=(lower, upper), is_whole=is_whole)


def mixed_units(values: pd.Series) -> tuple[str, str] | None:
    """Two units, each of which alone explains a good part of a measurement's values, as after merging two clinics."""
    header = read_header(str(values.name))
    if values.dtype.kind != "f" or header.quantity in ("", "age"):
        return None
    quantity, numbers = QUANTITIES[header.quantity], values.dropna().to_numpy()
    for (first, larger), (second, smaller) in permutations(quantity.units.items(), 2):
        fits, also = quantity.is_typical(numbers * larger), quantity.is_typical(numbers * smaller)
        counts = (fits & ~also).sum(), (also & ~fits).sum()
        is_whole = (fits | also).mean() > 0.9 and (numbers[fits] % 1).any() | (numbers[fits] > MOST_GRADE).any()
        if larger > 5 * smaller and is_whole and min(counts) >= max(MIN_PATIENTS, MIXED_SHARE * len(numbers)):
            return first, second
    return None


def _accepted(column: Column, usual: tuple[float, ...], n_patients: int) -> tuple[float, float]:
    low, middle, high = usual
    span = high - low
    if column.role == "age" and column.quantity:
        # No disease makes a patient younger, so a model of adults has nothing to say of a child.
        margin = span * (0.45 + 15 / n_patients)
        is_adult = low * (unit_ratio(column.unit, "years") or 1) >= 15
        return max(low - max(margin, 0.2 * low), low / 2 if is_adult else -LARGEST), high + max(margin, 0.2 * high)
    if column.quantity or not span:
        return column.accepted
    margin = max(span * (3 + 30 / n_patients), 0.1 * abs(middle))
    lower, upper = low - margin, high + margin
    if low >= 0:
        # Laboratory values are skewed, and fall and rise by factors.
        upper = max(upper, high * min((high / max(middle, high / 100)) ** 3, 100))
    return lower, upper


def _with_levels(column: Column, values: pd.Series, patient: Ints) -> Column:
    counts = pd.Series(patient).groupby(values.to_numpy()).nunique().sort_values(ascending=False, kind="stable")
    flags = {level: FLAG_WORDS[key] for level in counts.index[:MAX_LEVELS] if (key := level_key(level)) in FLAG_WORDS}
    words = SEX_LEVELS if column.role == "sex" else ()
    levels = [level for level, count in counts[:MAX_LEVELS].items() if count >= MIN_PATIENTS or level in words]
    if not words and flags and set(levels) <= flags.keys() and len(set(flags.values())) == len(flags):
        counts, levels = counts.drop(list(flags)), ["-", "+"] if "+" in flags else list(FLAG_LEVELS)
    else:
        counts, levels = counts.drop(levels), sorted(levels, key=level_key)
    has_others = counts.sum() >= min(MIN_PATIENTS, 1 + int(STRAY_SHARE * count_distinct(patient)))
    return replace(column, levels=tuple(levels) or ("other",), has_others=bool(has_others))


def _are_compact_dates(numbers: Floats) -> bool:
    """Such as 20240301."""
    if not 1900_0101 <= numbers.min() <= numbers.max() < 2100_0000:
        return False
    return bool((np.isin(numbers // 100 % 100, range(1, 13)) & np.isin(numbers % 100, range(1, 32))).all())


def is_serial(name: str, numbers: Floats) -> bool:
    """Whole numbers that never repeat, and that are named or packed as a count is."""
    if len(numbers) < MIN_SERIAL_ROWS or (numbers != numbers.round()).any() or count_distinct(numbers) < len(numbers):
        return False
    is_count = SERIAL_NAME.fullmatch(" ".join(words_of(name))) or np.ptp(numbers) + 1 < 2 * len(numbers)
    return bool(is_count) and not read_header(name).quantity
