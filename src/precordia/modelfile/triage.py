"""Who is answered, from which stage, and what must be said: the same in the folds, in validation and in use."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from precordia.clinical.columns import SHIFT
from precordia.clinical.schema import Encoded, Schema
from precordia.core.arrays import Bools, Ints, row_blocks
from precordia.core.cohort import Stage
from precordia.core.errors import InputError, Problem, Remedy, listing
from precordia.core.features import TABLE_BLOCK, Design, View
from precordia.evaluation.shift import MIN_BATCH
from precordia.modalities.visit_data import VisitData
from precordia.modelfile.absent import missing_columns
from precordia.modelfile.devices import Device, Mismatch, unknown_devices
from precordia.modelfile.domain import FORCE, Domain, doubted_device, other_device, unmeasured_features, unmet_device

REFUSED = -1
# The share of its inputs with which a stage counts as done, and with which a plain table is answered at all.
STAGE_SHARE = 1 / 2
TABLE_SHARE = 1 / 3
NO_DECISION = "this answer rules nothing out"


@dataclass(frozen=True, eq=False)
class Observations:
    """What is known of some visits, in the form that a model's chains take."""

    data: VisitData
    encoded: Encoded
    _designs: dict[View, Design] = field(default_factory=dict)

    def design(self, view: View) -> Design:
        if view not in self._designs:
            self._designs[view] = self.data.joined(view, self.encoded.design)
        return self._designs[view]


@dataclass(frozen=True, eq=False)
class Triage:
    """By visit: the last `stage` that is used, or `REFUSED`, and the first one that is still `wanted`.

    A visit has loose ends where it holds results of a stage that is wanted or lies beyond it. It is unfamiliar where
    its answer was forced, or its device is unknown. `on_unmet_device` are those that only a portable model answers.
    `doubted` holds, by kind, the visits on whose recordings no decision may rest.
    """

    stage: Ints
    wanted: Ints
    has_loose_ends: Bools
    is_unfamiliar: Bools
    refusals: Mapping[int, Problem]
    remarks: Mapping[int, Sequence[str]]
    on_unmet_device: Sequence[int] = ()
    doubted: Mapping[str, Sequence[int]] = field(default_factory=dict)

    @property
    def answered(self) -> Ints:
        return np.flatnonzero(self.stage != REFUSED)

    def doubted_in(self, view: View) -> list[int]:
        return [visit for kind, _ in view.recipes for visit in self.doubted.get(kind, ())]

    def reasons(self, word: Callable[[Remedy], str] = Remedy.for_command_line) -> dict[int, str]:
        remarks = {visit: "; ".join(dict.fromkeys(texts)) for visit, texts in self.remarks.items()}
        return remarks | {visit: problem.worded(word) for visit, problem in self.refusals.items()}


@dataclass(frozen=True, eq=False)
class Intake:
    """What a model takes, and the data that it knows.

    Attributes
    ----------
    required_kinds
        Signals for which nothing can stand in, as in a model on windows.
    learns_absence
        Whether a missing value is an input of its own, and not taken as typical.
    devices, portable
        A recording from none of the `devices` of its kind is refused, unless the model is `portable`.
    bounds_inputs
        Whether a wild value counts for no more than an extreme one, so that one such feature need not refuse a signal.
    usual_doubts
        The codes of doubts that held for most training patients of every class, as in a submaximal protocol.
    """

    schema: Schema
    kinds: tuple[str, ...] = ()
    stages: tuple[Stage, ...] = ()
    domains: tuple[Domain, ...] = ()
    required_kinds: tuple[str, ...] = ()
    learns_absence: bool = False
    devices: tuple[Device, ...] = ()
    portable: bool = False
    bounds_inputs: bool = False
    usual_doubts: tuple[str, ...] = ()

    @cached_property
    def inputs(self) -> list[str]:
        return [*self.kinds, *(column.name for column in self.schema.columns)]

    def observe(self, data: VisitData) -> Observations:
        return Observations(data, self.schema.transform(data.cohort))

    def triage(self, observed: Observations, accept_shift: bool = False) -> Triage:
        """With `accept_shift`, data unlike the training data is answered, and said to be forced."""
        data, encoded = observed.data, observed.encoded
        recorded = [
            np.bincount([visit for visit, _ in data.usable(kind)], minlength=data.n_visits) for kind in self.kinds
        ]
        present = np.column_stack([*(counts > 0 for counts in recorded), encoded.known])
        shares = np.concatenate([present[block] @ self._stage_weights for block in row_blocks(*present.shape)])
        is_done = shares >= (STAGE_SHARE if self.stages else 0 if self.kinds else TABLE_SHARE) - 1e-9
        wanted = np.cumprod(is_done, axis=1).sum(axis=1)
        # A stage that is only begun is used too: one result of it can overturn the answer.
        stage = np.where(wanted > 0, np.maximum(np.cumprod(shares > 0, axis=1).sum(axis=1), wanted) - 1, REFUSED)
        has_loose_ends = (shares > 0).sum(axis=1) > wanted
        self._require_inputs(observed, max(wanted.max(), 1))

        problems, remarks = defaultdict[int, list[Problem]](list), defaultdict[int, list[str]](list)
        for visit, problem in data.cohort.visits.problems.items():
            problems[visit].append(problem)
        for visit, stated in encoded.problems.items():
            problems[visit] += sorted(stated, key=lambda problem: problem.cause)
        self._judge_signals(data, recorded, problems, remarks)
        self._judge_gaps(present, stage, problems, remarks)
        for visit, texts in encoded.remarks.items():
            remarks[visit] += sorted(texts)
        doubted = self._judge_doubts(data, remarks)
        on_other_devices = self._judge_devices(data, problems, remarks, doubted, accept_shift)
        self._judge_domains(observed, problems, remarks, on_other_devices)
        is_unfamiliar = np.zeros(data.n_visits, dtype=bool)
        is_unfamiliar[list(set(problems).union(*on_other_devices.values(), *doubted.values()))] = True

        refusals = {}
        for visit, against in problems.items():
            if firm := [problem for problem in against if problem.code != SHIFT]:
                refusals[visit] = firm[0]
            elif accept_shift:
                remarks[visit].insert(0, f"forced, despite this: {against[0].cause.partition('. ')[0]}")
            else:
                refusals[visit] = (
                    against[0]
                    if against[0].remedy
                    else replace(against[0], cause=f"{against[0].cause.rstrip('.')}.", remedy=FORCE)
                )
        stage[list(refusals)] = REFUSED
        unmet = [visit for by_visit in on_other_devices.values() for visit in by_visit if self.portable]
        return Triage(stage, wanted, has_loose_ends, is_unfamiliar, refusals, remarks, unmet, doubted)

    @cached_property
    def _stage_of_input(self) -> Ints:
        stage = {name: number for number, stage in enumerate(self.stages) for name in stage.inputs}
        return np.array([stage[name] if self.stages else 0 for name in self.inputs])

    @cached_property
    def _stage_weights(self) -> np.ndarray:
        """(input, stage): each input's share of its stage."""
        members = self._stage_of_input[:, None] == np.arange(max(len(self.stages), 1))
        return members / members.sum(axis=0)

    def _require_inputs(self, observed: Observations, n_stages: int) -> None:
        cohort = observed.data.cohort
        if self.kinds and not self.stages and not set(self.kinds) & set(cohort.kinds):
            cause = (
                f"the model needs {' or '.join(self.kinds)} recordings, and none was given. Add one for each patient."
            )
            raise InputError(cause, place=cohort.name, code="missing-input")
        absent = observed.encoded.absent
        if lacking := [name for name in absent if self._stage_of_input[self.inputs.index(name)] < n_stages]:
            raise missing_columns(lacking, self.schema, cohort)

    def _judge_signals(
        self,
        data: VisitData,
        recorded: Sequence[Ints],
        problems: defaultdict[int, list[Problem]],
        remarks: defaultdict[int, list[str]],
    ) -> None:
        if not self.kinds:
            return
        unusable: dict[int, str] = {}
        for kind, counts in zip(self.kinds, recorded, strict=True):
            left_out = data.left_out(kind)
            for visit, reasons in left_out.items():
                unusable.setdefault(visit, f"{kind}: {min(reasons)}")
                total = counts[visit] + len(reasons)
                remarks[visit].append(f"{len(reasons)} of {total} {kind} recordings left out: {min(reasons)}")
            for visit in np.flatnonzero(counts == 0).tolist() if kind in self.required_kinds else ():
                problems[visit].append(Problem(unusable.get(visit, f"no {kind} recording"), "no-signal"))
        # A staged model can still answer from the stages before a signal. Otherwise a patient who was never recorded
        # is judged on the table, where that holds more than demographics.
        table_suffices = any(feature.block == TABLE_BLOCK for feature in self.schema.features)
        for visit in () if self.stages else np.flatnonzero(np.sum(recorded, axis=0) == 0).tolist():
            if visit in unusable or not table_suffices:
                problems[visit].append(
                    Problem(unusable.get(visit, f"no {' or '.join(self.kinds)} recording"), "no-signal")
                )

    def _judge_gaps(
        self,
        present: Bools,
        stage: Ints,
        problems: defaultdict[int, list[Problem]],
        remarks: defaultdict[int, list[str]],
    ) -> None:
        if present.all():
            return
        names, is_used = np.array(self.inputs), self._stage_of_input <= np.maximum(stage, 0)[:, None]
        lacking, unused = ~present & is_used, present & ~is_used
        lead = "missing, which can itself move the answer" if self.learns_absence else "taken as typical, being missing"
        wordings: dict[bytes, str] = {}  # Most visits lack what others lack.
        for visit in np.flatnonzero(lacking.any(axis=1)).tolist():
            if (pattern := lacking[visit].tobytes()) not in wordings:
                wordings[pattern] = f"{lead}: {listing(names[lacking[visit]].tolist(), 8)}"
            if stage[visit] == REFUSED:
                cause = wordings[pattern].replace(lead, "too many inputs are missing", 1)
                problems[visit].append(Problem(cause, "too-few-inputs"))
            remarks[visit].append(wordings[pattern])
        for visit in np.flatnonzero(unused.any(axis=1) & (stage != REFUSED)).tolist():
            skipped = self.stages[stage[visit] + 1].name
            remarks[visit].append(f"not used until those of '{skipped}' are in: {listing(names[unused[visit]], 8)}")

    def _judge_doubts(self, data: VisitData, remarks: defaultdict[int, list[str]]) -> dict[str, list[int]]:
        doubted: dict[str, list[int]] = {kind: [] for kind in self.kinds}
        for kind in self.kinds:
            doubts = ((visit, *doubt) for visit, result in data.usable(kind) for doubt in result.doubts.items())
            for visit, code, cause in sorted(doubts):
                if code not in self.usual_doubts:
                    remarks[visit].append(f"{cause}, so {NO_DECISION}")
                    doubted[kind].append(visit)
        return doubted

    def _judge_devices(
        self,
        data: VisitData,
        problems: defaultdict[int, list[Problem]],
        remarks: defaultdict[int, list[str]],
        doubted: Mapping[str, list[int]],
        accept_shift: bool,
    ) -> dict[str, dict[int, Mismatch]]:
        """Gives, by kind, the visits that may have been recorded on an unknown device."""
        unknown = {kind: unknown_devices(self.devices, data, kind) for kind in self.kinds}
        for kind, by_visit in unknown.items():
            for visit, mismatch in by_visit.items():
                if self.portable:
                    remarks[visit].append(unmet_device(kind, mismatch))
                elif mismatch.is_certain:
                    problems[visit].insert(0, other_device(kind, mismatch))
                elif accept_shift:
                    remarks[visit].insert(0, f"forced, despite this: {doubted_device(kind, mismatch)}")
                else:
                    remarks[visit].append(f"{doubted_device(kind, mismatch)}, so {NO_DECISION}")
                    doubted[kind].append(visit)
        return unknown

    def _judge_domains(
        self,
        observed: Observations,
        problems: defaultdict[int, list[Problem]],
        remarks: defaultdict[int, list[str]],
        on_other_devices: Mapping[str, Mapping[int, Mismatch]],
    ) -> None:
        data = observed.data
        domains = [domain for domain in self.domains if domain.view.recipes or data.n_visits >= MIN_BATCH]
        if not domains:
            return
        unfit = [visit for visit, against in problems.items() if any(problem.code != SHIFT for problem in against)]
        visits = np.delete(np.arange(data.n_visits), unfit)
        for domain in domains:
            mismatches = (pair for kind, _ in domain.view.recipes for pair in on_other_devices[kind].items())
            elsewhere = [visit for visit, mismatch in mismatches if mismatch.is_certain or self.portable]
            judged = visits if self.portable else visits[~np.isin(visits, elsewhere)]
            design = observed.design(domain.view)
            for visit, names in domain.unmeasured(design, judged) if domain.view.recipes else ():
                # A portable model is meant for recordings of another length and quality, and can do without a feature.
                if self.portable:
                    remarks[visit].append(f"taken as typical, not being measurable: {names}")
                else:
                    problems[visit].insert(0, unmeasured_features(names))
            for visit, problem in domain.problems(design, judged, data.cohort.visits.person, elsewhere):
                problems[visit].insert(0, problem)
