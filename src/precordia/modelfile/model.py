"""A trained model, and its answers for new patients."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from precordia.clinical.cohort import Cohort, Layout
from precordia.clinical.columns import Column
from precordia.clinical.layout import in_stated_unit
from precordia.core.arrays import Floats
from precordia.core.cohort import Stage
from precordia.core.display import Displayed
from precordia.core.errors import InputError, Remedy, listing
from precordia.core.features import View
from precordia.core.runner import Progress, Runner, no_progress
from precordia.core.target import Target
from precordia.datasets.cohorts import CohortSource, Reading, declared_source, open_cohort
from precordia.evaluation.answers import OutcomeRates, meanings
from precordia.evaluation.chain import Chain
from precordia.evaluation.conformal import decision_codes
from precordia.evaluation.explanation import effect_tables
from precordia.evaluation.stopping import StoppingRule
from precordia.evaluation.task import task_of
from precordia.io.output import plain
from precordia.modalities.extraction import Recipes, recipes_of
from precordia.modalities.visit_data import VisitData
from precordia.modelfile.card import OPEN_FINDINGS, ModelCard
from precordia.modelfile.first_reading import calibrate_on_first_readings
from precordia.modelfile.predictions import Rows, prediction_rows, stacked
from precordia.modelfile.sketch import Sketch
from precordia.modelfile.triage import REFUSED, Intake, Observations, Triage

SETTLED, NO_TEST_LEFT = "settled", "none left"


@dataclass(frozen=True, eq=False)
class TargetModel:
    """A chain for each stage, the last of which sees every input. Most models have just that one.

    `outcome_rates` say, for each stage, what its answers meant in held-out patients.
    """

    target: Target
    chains: tuple[Chain, ...]
    stopping: StoppingRule | None = None
    outcome_rates: tuple[OutcomeRates, ...] = ()

    @cached_property
    def _meanings(self) -> np.ndarray:
        return meanings(self.target, self.outcome_rates)

    def meanings(self, decided: np.ndarray, triage: Triage) -> np.ndarray:
        """What each row of the predictions table means. Nothing for the refused or unfamiliar, or in an old file."""
        shown, stage = self.target.shown_classes, triage.stage
        if not any(self.outcome_rates):
            return np.full(len(stage) * len(shown), "", dtype=object)
        codes = decision_codes(decided & ~triage.is_unfamiliar[:, None])
        return self._meanings[stage[:, None].clip(0), shown, codes[:, shown]].ravel()

    def answers(self, observed: Observations, triage: Triage) -> tuple[Floats, np.ndarray]:
        """Predictions and decisions from each visit's stage.

        An unmet device can move everyone's signal one way, so there a decision must also hold with a typical signal.
        """
        task = task_of(self.target)
        predicted, decided = task.undecided(triage.stage.shape)
        for number, chain in enumerate(self.chains):
            if len(visits := np.flatnonzero(triage.stage == number)):
                design = observed.design(chain.view)
                predicted[visits] = chain.predict(design, visits)
                decided[visits] = chain.rule.decide(predicted[visits], np.isin(visits, triage.doubted_in(chain.view)))
                if triage.on_unmet_device and len(unmet := visits[np.isin(visits, triage.on_unmet_device)]):
                    from_table = chain.predict(chain.with_typical_signals(design), unmet)
                    decided[unmet] = task.either(decided[unmet], chain.rule.decide(from_table))
        return predicted, decided


@dataclass(frozen=True, eq=False, repr=False)
class Model(Displayed):
    """A trained model, from `load_model` or a study's `model`.

    Attributes
    ----------
    columns, kinds, stages
        Its table inputs, each with its `unit` and `usual` range; its signals; and the order in which they arrive.
    card
        What it was trained on and how well it did, as plain JSON values.
    cautions
        Sentences on what must be known of it before any of its answers is read.
    """

    targets: tuple[TargetModel, ...]
    intake: Intake
    model_card: ModelCard
    sketch: Sketch | None = None

    def __post_init__(self) -> None:
        encoded = {feature.name for feature in self.intake.schema.features}
        for part in self.targets:
            if len(part.chains) != max(len(self.stages), 1):
                raise ValueError("its models do not match its stages")
            used = {feature.name for chain in part.chains for feature in chain.features if not feature.from_signal}
            if used - encoded:
                raise ValueError(f"no input gives {listing(sorted(used - encoded))}")

    def __repr__(self) -> str:
        return f"<Model of {listing(part.target.text for part in self.targets)} from {listing(self.intake.inputs, 12)}>"

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.intake.schema.columns

    @property
    def kinds(self) -> tuple[str, ...]:
        return self.intake.kinds

    @property
    def stages(self) -> tuple[Stage, ...]:
        return self.intake.stages

    @cached_property
    def card(self) -> dict[str, Any]:
        return plain(self.model_card)

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        card = self.model_card
        at_chance = [text for text, target in card.targets.items() if not target.beats_chance]
        holds = {
            "This model was trained on simulated data, and says nothing about real patients.": card.simulated,
            f"Its study gave no evidence that this model does better than chance for {listing(at_chance)}.": at_chance,
            "This model file is too old to check that a recording comes from its training device.": self.kinds
            and not self.sketch,
        }
        findings = (OPEN_FINDINGS.get(code, f"Its study left the finding {code} open.") for code in card.open_findings)
        return (*(caution for caution, applies in holds.items() if applies), *findings)

    @property
    def views(self) -> list[View]:
        return [chain.view for part in self.targets for chain in part.chains] + [d.view for d in self.intake.domains]

    @cached_property
    def recipes(self) -> Recipes:
        return recipes_of(self.views)

    def predict(
        self,
        cohort: CohortSource,
        *,
        accept_shift: bool = False,
        first_reading: bool = False,
        jobs: int | None = None,
        progress: Progress = no_progress,
        **reading: Unpack[Reading],
    ) -> pd.DataFrame:
        """A probability and a decision, or an estimate, for each visit and target. No other patient's row changes one.

        Parameters
        ----------
        cohort
            Anything that `read_cohort` takes, or the result of `one_patient`.
        accept_shift
            Answer also for data unlike the training data. Each such answer says that it was forced.
        first_reading
            For a number: calibrate each patient on the first value that the table gives in the target's column.
        jobs, progress
            The most processes to use, and a function that is told of progress.
        **reading
            The keywords of `read_cohort`. By default the table is read as the training table was.

        Examples
        --------
        >>> pc.load_model("out/model.precordia").predict("new_patients.csv")  # doctest: +SKIP
        """
        patients = self.read(*declared_source(cohort, reading))
        observed = self.observe(patients, Runner(jobs, None, progress))
        return pd.DataFrame(self.answer(observed, accept_shift, first_reading=first_reading))

    def explain(self, cohort: CohortSource, *, accept_shift: bool = False, **reading: Unpack[Reading]) -> pd.DataFrame:
        """Each input's `effect`: the prediction, less what it would be were that input typical.

        Parameters
        ----------
        cohort, accept_shift, **reading
            As for `predict`.

        Examples
        --------
        >>> model.explain(pc.one_patient(model, values={"age": 61, "sex": "F"}))  # doctest: +SKIP
        """
        return self.effects(self.observe(self.read(*declared_source(cohort, reading)), Runner()), accept_shift)

    def read(self, cohort: CohortSource, declared: Layout, infer: bool = False) -> Cohort:
        """New patients. Only with `infer` are patients and visits also looked for in their table's content."""
        trained = self.intake.schema.layout
        # In 'Weight (lb)=Wt (kg)' the first unit is only part of an input's name, unless training was mapped so too.
        known = {*(column.name for column in self.columns), *(part.target.text for part in self.targets)}
        mapping = {
            in_stated_unit(name, header) if name in known and trained.mapping.get(name) != header else name: header
            for name, header in declared.mapping.items()
        }
        patients = open_cohort(cohort, replace(declared, mapping=mapping), trained, infer)
        # The table's text takes more memory than all else, and is needed only to arrange it again.
        return patients if infer or len(patients.lines) == 1 else replace(patients, sheet=None)

    def observe(self, cohort: Cohort, runner: Runner) -> Observations:
        return self.intake.observe(VisitData.gather(cohort, self.recipes, runner, self.intake.schema, for_audit=False))

    def answer(
        self,
        observed: Observations,
        accept_shift: bool = False,
        word: Callable[[Remedy], str] = Remedy.for_command_line,
        first_reading: bool = False,
    ) -> Rows:
        """The columns of `predict`, as arrays, with each remedy in a front end's own `word`s."""
        triage, parts = self.intake.triage(observed, accept_shift), []
        visits, reasons = observed.data.cohort.visits, triage.reasons(word)
        if first_reading and not any(part.target.is_number for part in self.targets):
            raise InputError("Only a model of a number can be calibrated on a first reading.")
        for part in self.targets:
            (predicted, decided), said = part.answers(observed, triage), reasons
            if first_reading and part.target.is_number:
                notes = calibrate_on_first_readings(observed.data.cohort, part.target, predicted, decided)
                said = reasons | {
                    visit: f"{reasons.get(visit, '')}; {note}".lstrip("; ") for visit, note in notes.items()
                }
            staged = self._next_tests(part.stopping, triage, predicted, decided) if part.stopping else {}
            rows = prediction_rows(visits, part.target, predicted, decided, said, None, None, **staged)
            parts.append(rows | {"meaning": part.meanings(decided, triage)})
        return stacked(parts)

    def effects(self, observed: Observations, accept_shift: bool = False) -> pd.DataFrame:
        return pd.concat(self.effect_blocks(observed, accept_shift), ignore_index=True)

    def effect_blocks(self, observed: Observations, accept_shift: bool = False) -> Iterator[pd.DataFrame]:
        """The table of `explain` in parts, since it has a row for every visit and input."""
        stage, visits = self.intake.triage(observed, accept_shift).stage, observed.data.cohort.visits
        ids = {"patient": visits.patients} | ({} if visits.names is None else {"visit": visits.names})
        if (stage == REFUSED).all():
            yield pd.DataFrame(columns=[*ids, "target", "class", "input", "effect"])
        for part in self.targets:
            for number, chain in enumerate(part.chains):
                if len(answered := np.flatnonzero(stage == number)):
                    yield from effect_tables(chain, observed.design(chain.view), answered, part.target, ids)

    def _next_tests(self, stopping: StoppingRule, triage: Triage, predicted: Floats, decided: np.ndarray) -> Rows:
        names, n_stages = (
            np.array([*(stage.name for stage in self.stages), NO_TEST_LEFT, SETTLED, ""], object),
            len(self.stages),
        )
        is_decided = (triage.wanted == n_stages) & (decided.sum(axis=1) == 1)
        is_settled = is_decided | (stopping.settles(predicted, decided) & ~triage.has_loose_ends)
        following = np.where(triage.stage == REFUSED, REFUSED, np.where(is_settled, n_stages + 1, triage.wanted))
        return {"stage": names[triage.stage], "next_test": names[following]}
