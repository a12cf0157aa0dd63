import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from scipy.stats import binomtest
from sklearn import metrics

from precordia.evaluation.calibration import Calibration, calibration_line
from precordia.evaluation.decision_analysis import mcnemar_p, net_benefit
from precordia.evaluation.metrics import MANY_WEIGHTINGS, METRICS, weighted_metrics


@given(st.integers(0, 1000), st.integers(2, 4))
def test_weighted_metrics_equal_scikit_learns_on_the_resampled_patients(seed, n_classes):
    rng = np.random.default_rng(seed)
    codes = np.arange(60) % n_classes
    probabilities = softmax((rng.normal(size=(60, n_classes)) + np.eye(n_classes)[codes]).round(), axis=1)
    weights = rng.integers(0, 4, 60) + (np.arange(60) < n_classes)
    found = dict(zip(METRICS, weighted_metrics(probabilities, codes, weights[None] * 1.0)[0], strict=True))
    truth, scores = codes.repeat(weights), probabilities.repeat(weights, axis=0)
    called, scored = scores.argmax(axis=1), [1] if n_classes == 2 else range(n_classes)

    def mean(metric):
        return np.mean([metric(truth == code, called == code, scores[:, code]) for code in scored])

    assert found == pytest.approx(
        {
            "auroc": mean(lambda true, _, score: metrics.roc_auc_score(true, score)),
            "auprc": mean(lambda true, _, score: metrics.average_precision_score(true, score)),
            "brier": metrics.brier_score_loss(truth, scores),
            "accuracy": metrics.accuracy_score(truth, called),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
            "sensitivity": mean(lambda true, call, _: metrics.recall_score(true, call)),
            "specificity": mean(lambda true, call, _: metrics.recall_score(~true, ~call)),
            "precision": mean(lambda true, call, _: metrics.precision_score(true, call, zero_division=0)),
            "f1": mean(lambda true, call, _: metrics.f1_score(true, call)),
        }
    )


@given(st.integers(0, 1000), st.integers(4, 80))
def test_many_weightings_at_once_score_as_each_does_alone(seed, n):
    rng = np.random.default_rng(seed)
    probabilities, codes = softmax(rng.normal(size=(n, 2)).round(1), axis=1), np.arange(n) % 2
    weights = rng.random((MANY_WEIGHTINGS, n))
    alone = np.vstack([weighted_metrics(probabilities, codes, row[None]) for row in weights[:3]])
    assert weighted_metrics(probabilities, codes, weights)[:3] == pytest.approx(alone)


def overconfident(n=5000):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(size=n)
    return expit(log_odds), expit(2 * log_odds + 1), rng.random(n) < expit(log_odds)


def test_calibration_recovers_the_true_probabilities():
    true, claimed, outcome = overconfident()
    scores = np.column_stack([1 - claimed, claimed])
    assert np.abs(Calibration.fit(scores, outcome.astype(int)).apply(scores)[:, 1] - true).mean() < 0.015


def test_saturated_scores_keep_their_order_across_folds():
    rng = np.random.default_rng(0)
    codes = np.arange(400) % 2
    log_odds = 18 * (2 * codes - 1) + rng.normal(0, 8, 400)
    scores = expit(np.column_stack([-log_odds, log_odds]))
    fits = [Calibration.fit(scores[fold], codes[fold]) for fold in np.split(np.arange(400), 4)]
    mild, extreme = (np.array([fit.apply(expit(np.array([-z, z])))[1] for fit in fits]) for z in (-11, -27))
    assert extreme.max() < mild.min()


def test_calibration_never_reverses_a_model():
    _, claimed, outcome = overconfident()
    assert Calibration.fit(np.column_stack([claimed, 1 - claimed]), outcome.astype(int)).slope > 0


def test_the_calibration_line_shows_overconfidence_and_overstated_risk():
    true, claimed, outcome = overconfident()
    line, ideal = calibration_line(claimed, outcome), calibration_line(true, outcome)
    assert line["slope"].low < 0.5 < line["slope"].high < 0.6
    assert line["intercept"].high < -0.5
    assert ideal["intercept"].low < 0 < ideal["intercept"].high


def test_mcnemar_is_the_exact_binomial_test():
    first = np.array([True] * 12 + [False] * 3 + [True] * 30)
    second = np.array([False] * 12 + [True] * 3 + [True] * 30)
    assert mcnemar_p(first, second) == pytest.approx(binomtest(3, 15).pvalue)
    assert mcnemar_p(first, first) == 1


def test_net_benefit_of_a_perfect_model_and_of_referring_everyone():
    thresholds = np.linspace(0.02, 0.8, 40)
    truth = np.arange(10) < 3
    assert net_benefit(truth[None] * 1.0, truth, np.ones(10), thresholds) == pytest.approx(0.3)
    assert net_benefit(np.ones((1, 10)), truth, np.ones(10), thresholds) == pytest.approx(
        0.3 - 0.7 * thresholds / (1 - thresholds)
    )
