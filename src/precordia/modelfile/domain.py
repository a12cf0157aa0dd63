"""A model's domain: whether new data is like the data that it was trained or validated on."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from precordia.clinical.columns import SHIFT
from precordia.core.arrays import Bools, Floats, Ints
from precordia.core.errors import Problem, Remedy, listing
from precordia.core.features import Design, Feature, View
from precordia.evaluation.explanation import input_names
from precordia.evaluation.shift import MIN_BATCH, REFUSED_DISTANCE, Reference
from precordia.modelfile.devices import Mismatch

MIN_PATIENTS = 10
ADVICE = "Check the {}, or recalibrate the model on labelled data like this."
FORCE = Remedy("An answer can be forced", "accept_shift")


@dataclass(frozen=True, eq=False)
class Domain:
    """The usual values of one signal, or of the table columns that arrive together."""

    subject: str
    view: View
    features: tuple[Feature, ...]
    reference: Reference
    # Named signal features that every training patient had, so that filling one in would be a silent guess.
    always_measured: Bools

    @classmethod
    def fit(
        cls, subject: str, view: View, design: Design, visits: Ints, groups: Ints, is_bounded: bool = False
    ) -> "Domain | None":
        visits, rows = _known(design, visits)
        if len(np.unique(groups[visits])) < MIN_PATIENTS or not design.features:
            return None
        named = (input_names(design.features) == design.names) & bool(view.recipes)
        reference = Reference.fit(design.names, rows, groups[visits], is_bounded)
        return cls(subject, view, design.features, reference, named & ~np.isnan(rows).any(axis=0))

    def rows(self, design: Design, visits: Ints) -> tuple[Ints, Floats]:
        """Those of `visits` that have any of these features, and their values."""
        return _known(design.select(self.features), visits)

    def distance(self, rows: Floats, person: Ints) -> float:
        """How far a batch's mean lies from the training mean; 0 for too few patients to tell."""
        n_patients = len(np.unique(person))
        return self.reference.cohort_distance(rows, person) if n_patients >= MIN_BATCH else 0.0

    def describe(self, rows: Floats) -> str:
        shifts = self.reference.most_shifted(rows, 3)
        return listing(f"{name} by {shift:+.1f} SD" for name, shift in shifts.items())

    def unmeasured(self, design: Design, visits: Ints) -> Iterator[tuple[int, str]]:
        """The visits that lack some of what was always measured, with its names."""
        visits, rows = self.rows(design, visits)
        lacking = np.isnan(rows) & self.always_measured
        for row in np.flatnonzero(lacking.any(axis=1)):
            yield int(visits[row]), listing(np.array(self.reference.names)[lacking[row]], 4)

    def problems(
        self, design: Design, visits: Ints, person: Ints, may_shift: Collection[int] = ()
    ) -> Iterator[tuple[int, Problem]]:
        """For a batch that has plainly shifted, and for a signal that is a gross outlier.

        The visits in `may_shift` are no part of the batch.
        A table's single values are judged by their own columns, since disease makes true outliers of several at once.
        """
        visits, rows = self.rows(design, visits)
        batch = ~np.isin(visits, list(may_shift))
        advice = ADVICE.format("device and units" if self.view.recipes else "units")
        if self.distance(rows if batch.all() else rows[batch], person[visits[batch]]) > REFUSED_DISTANCE:
            shifts = self.describe(rows[batch])
            cause = f"shift: this batch's {self.subject} is unlike the training data ({shifts}). {advice}"
            yield from ((visit, Problem(cause, SHIFT, remedy=FORCE)) for visit in visits[batch].tolist())
            visits, rows = visits[~batch], rows[~batch]
        if self.view.recipes:
            for row in np.flatnonzero(self.reference.is_gross_outlier(rows)):
                furthest = self.features[np.abs(self.reference.z_scores(rows[row])).argmax()].name
                cause = f"shift: the {self.subject} is far outside the training data, most in {furthest}. {advice}"
                yield int(visits[row]), Problem(cause, SHIFT, remedy=FORCE)


def unmeasured_features(names: str) -> Problem:
    return Problem(
        f"{names} could not be measured, unlike in all training data. The recording may be shorter or noisier than "
        "those: inspect it.",
        SHIFT,
    )


def other_device(kind: str, mismatch: Mismatch) -> Problem:
    cause = (
        f"{_former_device(kind)}. Use the model file from before the recalibration."
        if mismatch.fits_former
        else f"this {kind.upper()} seems to come from a device that the model does not know ({mismatch.differences}). "
        "Record on the model's own device, recalibrate it on labelled recordings from this one, or train a portable "
        "model."
    )
    return Problem(f"shift: {cause}", SHIFT, remedy=FORCE)


def doubted_device(kind: str, mismatch: Mismatch) -> str:
    return f"this {kind.upper()} may come from another device, or be saved in other units ({mismatch.differences})"


def unmet_device(kind: str, mismatch: Mismatch) -> str:
    if mismatch.fits_former:
        return _former_device(kind)
    return (
        f"this {kind.upper()} {'seems to' if mismatch.is_certain else 'may'} come from a device that this portable "
        f"model has not met ({mismatch.differences}), so the answer is not calibrated for it, and the signal alone "
        "decides nothing"
    )


def _former_device(kind: str) -> str:
    return (
        f"this {kind.upper()} seems to come from the model's earlier device, for which it is no longer calibrated, "
        "having been recalibrated on another"
    )


def _known(design: Design, visits: Ints) -> tuple[Ints, Floats]:
    visits = visits[np.take(~np.isnan(design.values).all(axis=1), visits)]
    return visits, design.values if np.array_equal(visits, np.arange(len(design.values))) else design.values[visits]
