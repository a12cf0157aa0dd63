"""What the audit of a cohort cannot see, which each verdict says."""

from precordia.clinical.names import DEMOGRAPHIC_ROLES
from precordia.core.target import Labels
from precordia.study.sample import Sample

# With fewer, the errors at the lowest and highest estimates are too few to set the intervals there.
PATIENTS_FOR_EXTREMES = 200


def blind_spots(sample: Sample, labels: Labels) -> dict[str, str]:
    """As `StudyResult.unchecked` holds them. They are so of most cohorts, and change no verdict's tone."""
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
    return {gap: "" for gap, is_open in gaps.items() if is_open}
