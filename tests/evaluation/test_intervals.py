import numpy as np
import pytest
from scipy.special import expit, ndtri
from scipy.stats import binomtest

from benchmarks.accuracy.verdicts import tables
from benchmarks.generated_studies import coverage_kind, study
from precordia.core.target import Labels, Target
from precordia.core.wording import has_interval, interval
from precordia.evaluation.conformal import DecisionRule
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.intervals import estimates
from precordia.evaluation.rates import rate


def scored(risk, codes, **settings):
    labels = Labels(Target("y", "y", ("0", "1")), codes, np.arange(len(codes)))
    return HeldOut(labels, np.column_stack([1 - risk, risk])[None], **settings)


def test_a_perfect_score_keeps_a_width_that_shrinks_with_patients():
    small, large = (scored(np.arange(n) % 2 * 0.8 + 0.1, np.arange(n) % 2).scores for n in (20, 200))
    for name in ("auroc", "accuracy", "sensitivity"):
        assert small[name].low < large[name].low < large[name].value == large[name].high == 1
    # Ten of ten: Wilson's interval starts at 0.72.
    assert small["sensitivity"].low == pytest.approx(0.72, abs=0.01)


def test_one_answer_for_everyone_is_exactly_chance():
    assert vars(scored(np.full(30, 0.3), np.arange(30) % 2).scores["auroc"]) == {"value": 0.5, "low": 0.5, "high": 0.5}


def test_a_negative_agreement_lies_inside_its_interval():
    draws = np.random.default_rng(0).normal(-0.1, 0.05, (500, 1))
    kappa = estimates(["kappa"], np.array([-0.1]), draws, refitted=False)["kappa"]
    assert (kappa.low, kappa.high) == pytest.approx((-0.2, 0), abs=0.015)


def test_a_fixed_models_interval_covers_its_auroc():
    rng, codes = np.random.default_rng(0), np.arange(60) % 2
    risks = expit(rng.normal(2**0.5 * ndtri(0.85) * codes, size=(100, 60)))
    intervals = [scored(risk, codes, refitted=False).scores["auroc"] for risk in risks]
    assert np.mean([each.low <= 0.85 <= each.high for each in intervals]) >= 0.9


def test_a_studys_intervals_cover_the_saved_models_figures():
    runs = [(("cov", 100, 0.38), study(coverage_kind(100, 0.38, seed), seed, "linear", repeats=2)) for seed in range(8)]
    intervals, _ = tables(runs)
    by_name = intervals.groupby("interval")
    assert intervals.covers.mean() >= 0.9
    assert by_name.covers.sum()[["auroc", "at 90% sensitivity: specificity", "positive: outcome_rate"]].min() >= 7
    assert by_name.width.mean()["auroc"] < 0.4
    assert "calibration slope" not in by_name.groups


def test_a_fixed_rules_rate_has_a_binomial_interval():
    codes = np.arange(80) % 2
    share = rate(scored(codes * 0.5, codes, refitted=False), np.arange(80) < 20, among=codes == 1)
    expected = binomtest(10, 40).proportion_ci(method="wilson")
    assert (share.value, share.high) == pytest.approx((0.25, expected.high), abs=1e-4)
    assert expected.low - 0.02 < share.low <= expected.low


def test_a_rate_is_less_sure_where_the_folds_thresholds_disagree():
    codes, folds = np.arange(2000) % 2, np.arange(2000) // 400
    held, rank = scored(codes * 0.5, codes, folds=folds[None]), np.arange(2000) % 400 / 400
    steady, straying = (rate(held, rank < cut) for cut in (0.5, 0.3 + 0.1 * folds))
    assert steady.value == pytest.approx(straying.value, abs=0.01)
    assert steady.high - steady.low < 0.06
    assert straying.low < 0.3 < 0.7 < straying.high


def test_precision_has_no_interval_where_few_are_cases_or_called_positive():
    codes = (np.arange(300) % 10 == 0).astype(int)
    few, many = (scored(np.where(np.arange(300) < called, 0.6, 0.1), codes) for called in (3, 60))
    assert (interval(few.scores["precision"]), has_interval(many.scores["precision"])) == ("0.33", True)
    assert not has_interval(many.gain_over(few)["precision"])
    assert not has_interval(scored(np.where(np.arange(60) < 20, 0.6, 0.1), codes[:60]).scores["precision"])


def test_conformal_sets_keep_each_class_and_seldom_both():
    rng, kept, uncertain = np.random.default_rng(0), [], []

    def patients(n):
        codes = (np.arange(n) % 4 == 0).astype(int)
        risk = expit(1.81 * (rng.normal(1.81 * codes) - 0.905) + np.log(1 / 3))
        return np.column_stack([1 - risk, risk]), codes

    for _ in range(200):
        rule, (probabilities, codes) = DecisionRule.fit(*patients(200)), patients(1000)
        sets = rule.decide(probabilities)
        kept.append([sets[codes == code, code].mean() for code in (0, 1)])
        uncertain.append(sets.all(axis=1).mean())
    assert np.mean(kept, axis=0).min() >= 0.88
    assert np.mean(uncertain) <= 0.3


def test_nobody_is_ruled_out_of_a_class_with_too_few_patients():
    risk = np.linspace(0.05, 0.95, 40)
    rule = DecisionRule.fit(np.column_stack([1 - risk, risk]), (np.arange(40) >= 34).astype(int))
    assert rule.decide(np.array([[0.99, 0.01]]))[0, 1]


def test_sensitivity_is_less_sure_where_the_folds_cuts_disagree():
    codes, folds, rank = np.arange(2000) % 2, np.arange(2000) // 400, np.arange(2000) % 400 / 400
    steady, straying = (scored(expit(rank - cut), codes, folds=folds[None]).scores for cut in (0.5, 0.3 + 0.1 * folds))
    assert steady["sensitivity"].high - steady["sensitivity"].low < 0.11
    assert straying["sensitivity"].low < 0.3 < 0.7 < straying["sensitivity"].high
