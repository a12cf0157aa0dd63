"""A cohort's signal features, joined to its visits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from precordia.clinical.cohort import Cohort
from precordia.clinical.demographics import with_stated
from precordia.clinical.schema import Schema
from precordia.core.arrays import Ints, mean_by_group
from precordia.core.cohort import RecordingSource
from precordia.core.errors import InputError
from precordia.core.features import Design, Feature, View
from precordia.core.runner import Runner
from precordia.modalities.extracted import Extracted
from precordia.modalities.extraction import Recipes, extract
from precordia.modalities.registry import modality_of


@dataclass(frozen=True, eq=False)
class VisitData:
    """`extracted` and `visit_of_recording` run parallel to `recordings`, the cohort's of the kinds in use.

    In `cohort`, empty cells for age, sex and size are filled from what the recordings state.
    """

    cohort: Cohort
    recordings: Sequence[RecordingSource] = ()
    extracted: Sequence[Extracted] = ()
    visit_of_recording: Sequence[int] = ()

    @classmethod
    def gather(
        cls, cohort: Cohort, recipes: Recipes, runner: Runner, trained: Schema | None = None, for_audit: bool = True
    ) -> "VisitData":
        """With the schema of a `trained` model the patients are new ones, and leave nothing in the feature cache."""
        rows, recordings = sources_in_use(cohort, recipes, trained)
        if not recordings:
            return cls(cohort)
        extracted = extract(recordings, recipes, runner, use_cache=trained is None, for_audit=for_audit)
        if not any(result.digest for result in extracted):
            raise InputError(f"No recording could be read. The first was {extracted[0].reason}")
        stated = {row: result.demographics for row, result in zip(rows, extracted, strict=True) if result.demographics}
        return cls(with_stated(cohort, stated), recordings, extracted, cohort.visits.of_row[rows].tolist())

    @property
    def n_visits(self) -> int:
        return len(self.cohort.visits)

    def take(self, places: Sequence[int]) -> "VisitData":
        """With just these of its recordings."""
        parts = (self.recordings, self.extracted, self.visit_of_recording)
        return VisitData(self.cohort, *([part[place] for place in places] for part in parts))  # type: ignore[arg-type]

    def one_each(self, kind: str) -> "VisitData":
        """One usable recording of this kind for each visit that has any, chosen and ordered by content alone."""
        usable = [place for place, source in enumerate(self.recordings) if source.kind == kind]
        usable = [place for place in usable if self.extracted[place].reason is None]
        usable.sort(key=lambda place: self.extracted[place].digest)
        return self.take(list({self.visit_of_recording[place]: place for place in usable}.values()))

    def of_kind(self, kind: str) -> Iterator[tuple[int, Extracted]]:
        """(visit, result) for each recording of this kind."""
        for source, visit, result in zip(self.recordings, self.visit_of_recording, self.extracted, strict=True):
            if source.kind == kind:
                yield visit, result

    def usable(self, kind: str) -> list[tuple[int, Extracted]]:
        return [(visit, result) for visit, result in self.of_kind(kind) if result.reason is None]

    def left_out(self, kind: str) -> dict[int, list[str]]:
        """For each visit with unusable recordings of this kind, why they are."""
        reasons: dict[int, list[str]] = {}
        for visit, result in self.of_kind(kind):
            if result.reason is not None:
                reasons.setdefault(visit, []).append(result.reason)
        return reasons

    def joined(self, view: View, table: Design | None = None) -> Design:
        """What a model with this view sees: its recipes' features, then the encoded `table`."""
        if table is None or not view.uses_table:
            table = Design(np.empty((self.n_visits, 0)), ())
        if not view.recipes:
            return table
        signals = [self._windows(kind, recipe, view.per_window) for kind, recipe in view.recipes]
        features = (*(feature for part, _ in signals for feature in part.features), *table.features)
        if view.per_window:
            ((windows, visit_of_row),) = signals
            return Design(np.hstack([windows.values, table.values[visit_of_row]]), features, visit_of_row)
        means = [mean_by_group(part.values, visit_of_row, self.n_visits) for part, visit_of_row in signals]
        # Two recipes of one kind may both give a feature.
        return Design(np.hstack([*means, table.values]), features).distinct()

    def unusable(self) -> list[dict[str, str]]:
        """Each recording that was set aside: whose it is, its file, and why."""
        return [
            {
                "patient": source.patient,
                "file": Path(source.source).name if isinstance(source.source, str) else "",
                "reason": result.reason,
            }
            for source, result in zip(self.recordings, self.extracted, strict=True)
            if result.reason
        ]

    def unreadable_notes(self) -> list[str]:
        """A note on files that could not be read, which a user will want to replace."""
        broken = [str(result.reason) for result in self.extracted if not result.digest]
        note = f"{len(broken)} of {len(self.recordings)} recordings could not be read and were left out."
        return [f"{note} The first is {reason}" for reason in broken[:1]]

    def _windows(self, kind: str, recipe: str, per_window: bool) -> tuple[Design, Ints]:
        usable = [(visit, result.rows[recipe]) for visit, result in self.usable(kind)]
        if not usable:
            return Design(np.empty((0, 0)), ()), np.empty(0, dtype=int)
        # Averaging within a recording first makes a long one count no more than a short one.
        values = [rows.values if per_window else rows.mean for _, rows in usable]
        visit_of_row = np.repeat([visit for visit, _ in usable], [len(rows) for rows in values])
        return Design(np.vstack(values), signal_features(kind, usable[0][1].names)), visit_of_row


def sources_in_use(
    cohort: Cohort, kinds: Iterable[str], trained: Schema | None = None
) -> tuple[list[int], list[RecordingSource]]:
    """The rows that name a recording of these kinds, and those recordings with what the table says of the patient."""
    wanted = set(kinds)
    pairs = [pair for pair in zip(cohort.recording_rows, cohort.recordings, strict=True) if pair[1].kind in wanted]
    rows, recordings = [row for row, _ in pairs], [source for _, source in pairs]
    if needy := {kind for kind in {source.kind for source in recordings} if modality_of(kind).uses_demographics}:
        known = (trained or Schema.fit(cohort, ())).demographics_by_visit(cohort)
        recordings = [
            replace(source, demographics=known[cohort.visits.of_row[row]]) if source.kind in needy else source
            for row, source in pairs
        ]
    return rows, recordings


def signal_features(kind: str, names: Sequence[str]) -> tuple[Feature, ...]:
    return tuple(Feature(f"{kind}.{name}", kind, f"{kind}.{name}".rpartition(".")[0]) for name in names)
