"""What the audit of a cohort cannot see, which each verdict says."""

import numpy as np
import pandas as pd
import scipy

from precordia.clinical.names import DEMOGRAPHIC_ROLES
from precordia.core.arrays import mean_of_present
from precordia.core.privacy import MIN_PATIENTS
from precordia.core.target import Labels
from precordia.core.wording import percent
from precordia.study.sample import Sample

# With fewer, the errors at the lowest and highest estimates are too few to set the intervals there.
PATIENTS_FOR_EXTREMES = 200
# A score says too little of a cohort that lost the first share of its patients, or the second if not at random.
MOST_MISSING_SHARE, SIZEABLE_SHARE = 0.2, 0.05
FALSE_ALARM = 0.01


def blind_spots(sample: Sample, labels: Labels) -> dict[str, str]:
    """As `StudyResult.unchecked` holds them. All but refusals are so of most cohorts, and change no verdict's tone."""
    cohort, columns = sample.cohort, sample.intake.schema.columns
    gaps = {
        "whether an input follows from the outcome, beyond what names and values show": any(
            column.role not in DEMOGRAPHIC_ROLES for column in columns
        ),
        "whether one person is in the table twice, with different data": True,
        "whether the added features were learned from these patients": any(
            column.name in cohort.added_inputs for column in columns
        ),
        "whether the 90% intervals hold at the lowest and highest estimates, as the patients are few": (
            labels.target.is_number and labels.n_patients < PATIENTS_FOR_EXTREMES
        ),
    }
    return {gap: "" for gap, is_open in gaps.items() if is_open} | _refused(sample, labels)


def _refused(sample: Sample, labels: Labels) -> dict[str, str]:
    """Where those with no answer at any visit are many, or differ from the rest in the outcome or an input."""
    stated, person = sample.stated_for(labels.target), sample.cohort.visits.person
    visits = stated.labelled[np.unique(person[stated.labelled], return_index=True)[1]]
    is_refused = ~np.isin(person[visits], person[sample.triage.answered])
    if is_refused.sum() < MIN_PATIENTS or (share := is_refused.mean()) < SIZEABLE_SHARE:
        return {}
    truth = stated.codes if stated.measurement is None else stated.measurement
    values = np.column_stack([truth, sample.observed.encoded.design.values])[visits]
    ranks = pd.DataFrame(values).rank().to_numpy()
    n_refused, n_answered = (np.isfinite(ranks[side]).sum(axis=0) for side in (is_refused, ~is_refused))
    # The rank-sum test, with half of the false alarms spent on the outcome.
    with np.errstate(invalid="ignore", divide="ignore"):
        error = np.sqrt(mean_of_present((ranks - mean_of_present(ranks)) ** 2) * (1 / n_refused + 1 / n_answered))
        z = np.abs(mean_of_present(ranks[is_refused]) - mean_of_present(ranks[~is_refused])) / error
    tests = np.r_[2, np.full(len(z) - 1, 2 * (len(z) - 1))]
    chance = np.nan_to_num(2 * scipy.special.ndtr(-z) * tests, nan=1.0)
    sources = ["the outcome", *(f"'{feature.source}'" for feature in sample.intake.schema.features)]
    differ = f", who differ from the rest in {sources[chance.argmin()]}" * bool(chance.min() < FALSE_ALARM)
    if not differ and share <= MOST_MISSING_SHARE:
        return {}
    return {
        f"how it does on the {percent(share)} of patients that it refused{differ}": (
            f"only in the {percent(1 - share)} of patients that it answered"
        )
    }
