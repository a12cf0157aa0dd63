"""The promises that make a score believable."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

import precordia as pc
from precordia.core import runner
from precordia.datasets.simulated import simulated_table
from precordia.evaluation.crossval import cross_validate
from precordia.models.tabular import TabularClassifier
from precordia.study.prepare import prepare
from precordia.study.settings import Settings
from tests.cohorts import table


class Spy(ClassifierMixin, BaseEstimator):
    """Knows each patient by their age, the last input, and logs whom it was fitted on and asked about."""

    log: ClassVar[list] = []

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), frozenset(X[:, -1])
        return self

    def predict_proba(self, X):
        self.log.append((self.seen_, frozenset(X[:, -1])))
        return np.full((len(X), 2), 0.5)


@pytest.mark.parametrize("visit", [None, "row"])
def test_no_patient_is_on_both_sides_of_any_split_at_any_depth(visit):
    people = simulated_table(50, duration_s=4).assign(age=np.arange(30.0, 80), site=["a", "b"] * 25)
    second_clips = people.assign(ppg=simulated_table(50, duration_s=4, seed=1)["ppg"])
    second_clips["sbp"] += np.tile([25, -25], 25) if visit else 0
    rows = pd.concat([people, second_clips], ignore_index=True)
    rows.at[1, "ppg"] = rows.at[0, "ppg"]
    Spy.log.clear()
    pc.run_study(rows, "sbp>=132", model=Spy(), inputs=["ppg", "age"], visit=visit, repeats=2, jobs=1)
    held_out = [(seen, asked) for seen, asked in Spy.log if len(seen) < 50]
    assert len(held_out) >= 2 * 5 * (1 + 4) + 4 + 2 * (1 + 4)
    for seen, asked in held_out:
        assert not seen & asked
        assert (30.0 in seen) == (31.0 in seen)


def test_an_inner_fit_serves_two_folds_and_no_answer_learns_from_its_own_folds_labels(monkeypatch):
    prepared = prepare(pc.read_cohort(table(effect=0.8)), Settings(targets=("ill",), repeats=1), runner.Runner(1))
    (labels,), fits, fit = prepared.labels, [], TabularClassifier.fit
    candidates, folds = prepared.candidates(labels, prepared.intake.inputs), prepared.folds(labels)
    monkeypatch.setattr(TabularClassifier, "fit", lambda self, X, y: fits.append(len(y)) or fit(self, X, y))

    def predicted(labels):
        return cross_validate(candidates, labels, folds, prepared.plan, 0, runner.Runner(1)).procedure.predicted[0]

    before = predicted(labels)
    assert len(fits) == 10 + 5
    for fold in folds:
        codes = labels.codes.copy()
        codes[fold.test] = 1 - codes[fold.test]
        moved = (predicted(replace(labels, codes=codes)) != before).any(axis=1)
        assert moved[fold.train].all()
        assert not moved[fold.test].any()


def test_shuffled_labels_score_chance(real_data):
    cohort, rng = pc.read_cohort("ppg-bp"), np.random.default_rng(0)
    shuffles = {f"shuffle{n}": rng.permutation(cohort.visit_table["sbp"])[cohort.visits.of_row] for n in range(8)}
    shuffled = cohort.filled(shuffles)
    result = pc.run_study(shuffled, [f"{name}>=120" for name in shuffles], repeats=1, jobs=1)
    assert np.mean([each.model["auroc"].value for each in result.targets.values()]) == pytest.approx(0.5, abs=0.045)


def test_ppg_bp_meets_its_floors(real_data):
    result = pc.run_study("ppg-bp", ["sbp>=120", "sbp>=140"], repeats=2, jobs=1)
    assert result.inputs == ["ppg", "age", "sex", "height", "weight", "bmi"]
    assert (result.predictions["decision"] == "refused").mean() <= 0.02
    for text, floor in (("sbp>=120", 0.83), ("sbp>=140", 0.82)):
        found = result.targets[text]
        assert found.model["auroc"].value >= floor
        assert found.baselines["demographics"]["auroc"].value == pytest.approx(0.70, abs=0.03)
        assert found.gains["demographics"]["auroc"].low > 0


def test_the_headline_is_the_choice_made_inside_each_fold_and_can_be_recomputed():
    rivals = [LogisticRegression(C=0.1), GaussianNB(), "linear"]
    result = pc.run_study(table(effect=0.8), "ill", model=rivals, repeats=2, jobs=1)
    found = result.targets["ill"]
    by_repeat = [roc_auc_score(rows["truth"], rows["probability"]) for _, rows in result.predictions.groupby("repeat")]
    assert found.model["auroc"].value == pytest.approx(np.mean(by_repeat))
    assert sum(found.details["times_chosen"].values()) == 10
    assert max(found.details["times_chosen"].values()) < 10
    assert found.model["auroc"].value not in [scores["auroc"].value for scores in found.compared.values()]


def test_the_seed_and_not_the_number_of_jobs_decides_the_result(ppg_cohort_file, monkeypatch):
    monkeypatch.setenv("PRECORDIA_CACHE", "off")
    monkeypatch.setattr(runner, "TRIAL_S", 1e-9)
    monkeypatch.setattr(runner, "WORTH_USING_WORKERS_S", 0)
    alone, shared, other = (
        pc.run_study(ppg_cohort_file, "sbp>=132", repeats=1, jobs=jobs, seed=seed)
        for jobs, seed in ((1, 3), (2, 3), (1, 4))
    )
    pd.testing.assert_frame_equal(alone.predictions, shared.predictions, check_exact=True)
    assert alone.to_dict() == shared.to_dict()
    monkeypatch.setattr("precordia.evaluation.crossval.THREADED_VISITS", 0)
    assert pc.run_study(ppg_cohort_file, "sbp>=132", repeats=1, jobs=2, seed=3).to_dict() == alone.to_dict()
    assert not alone.predictions["fold"].equals(other.predictions["fold"])
