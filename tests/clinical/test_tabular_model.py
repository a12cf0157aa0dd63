import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import precordia as pc
from benchmarks.generated_tables import TABLES
from precordia.clinical.schema import Schema
from precordia.core.splits import patient_splits, site_splits
from precordia.modelfile.codec import Codec
from precordia.models import tabular
from precordia.models.forest import Forest
from precordia.models.sparse_glm import fit_glm, glm_margins
from precordia.models.tabular import TabularClassifier


def held_out_area(x, y, n_rows, **extra):
    scores = TabularClassifier().fit(x[:n_rows], y[:n_rows], **extra).predict_proba(x[n_rows:])
    return roc_auc_score(y[n_rows:], scores[:, 1] if scores.shape[1] == 2 else scores, multi_class="ovr")


@pytest.mark.parametrize(
    ("name", "floor"),
    [("noise columns", 0.8), ("curves", 0.76), ("products", 0.76), ("rules", 0.76), ("four classes", 0.82)],
)
def test_accuracy_on_500_rows(name, floor):
    assert held_out_area(*TABLES[name](np.random.default_rng(7), 2500), 500) > floor


@pytest.mark.parametrize(("name", "floor"), [("rules", 0.765), ("curves", 0.735)])
def test_shapes_too_faint_to_prove_in_300_rows_are_still_learned(name, floor):
    areas = [held_out_area(*TABLES[name](np.random.default_rng(draw), 10_300), 300) for draw in range(1000, 1003)]
    assert np.mean(areas) > floor


@pytest.mark.parametrize(("name", "least", "most"), [("rules", 19, 20), ("rare events", 0, 6), ("dense", 0, 6)])
def test_regression_notices_sharp_rules_and_seldom_imagines_them(name, least, most):
    tables = (TABLES[name](np.random.default_rng(draw), 300) for draw in range(20))
    fits = (fit_glm((x - x.mean(axis=0)) / x.std(axis=0), y[:, None] * 1.0, np.ones(300)) for x, y in tables)
    assert least <= sum(fit.is_curved for fit in fits) <= most


def test_regression_finds_a_product_and_seldom_invents_one():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(400, 12))
    noise = rng.logistic(size=400)
    assert fit_glm(z, (2 * z[:, 3] * z[:, 7] > noise)[:, None] * 1.0, np.ones(400)).glm["terms"].tolist() in (
        [[3, 7]],
        [[7, 3]],
    )
    invented = [
        len(fit_glm(z, (z[:, [i]] > rng.logistic(size=(400, 1))) * 1.0, np.ones(400)).glm["terms"]) for i in range(12)
    ]
    assert np.mean(invented) < 0.5


def test_regression_with_more_columns_than_rows():
    rng = np.random.default_rng(0)
    ill = np.arange(400) % 2
    z = rng.normal(size=(400, 500)) + 0.3 * (ill[:, None] - 0.5)
    margins = glm_margins(z[60:], fit_glm(z[:60], ill[:60, None] * 1.0, np.ones(60)).glm)
    assert roc_auc_score(ill[60:], margins[:, 0]) > 0.95


def test_it_learns_from_what_is_missing():
    rng = np.random.default_rng(0)
    ill, x = np.arange(900) % 2, rng.normal(size=(900, 5))
    x[rng.random(900) < 0.2 + 0.6 * ill, 0] = np.nan
    assert held_out_area(x, ill, 300) > 0.75


def test_the_measurement_helps_a_small_cohort():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2100, 25))
    skewed = np.exp(x @ rng.normal(0, 0.3, 25) + rng.normal(0, 0.7, 2100))
    high = (skewed > 3).astype(int)
    assert held_out_area(x, high, 100, measurement=skewed[:100]) > held_out_area(x, high, 100) + 0.04


def test_inner_folds_keep_patients_whole(monkeypatch):
    seen, grow = [], tabular.grow_forest
    monkeypatch.setattr(tabular, "grow_forest", lambda *given: seen.extend(given[4]) or grow(*given))
    groups = np.arange(120) // 4
    TabularClassifier().fit(np.random.default_rng(0).normal(size=(120, 3)), groups % 3, groups)
    assert seen
    assert not any(np.isin(groups[test], groups[train]).any() for train, test in seen)


@pytest.mark.parametrize("name", ["rules", "four classes"])
def test_a_saved_forest_gives_the_same_answers_with_gaps_seen_or_not(name):
    rng = np.random.default_rng(0)
    x, y = TABLES[name](rng, 900)
    x[:, :3][rng.random((900, 3)) < 0.1] = np.nan
    model, codec = TabularClassifier().fit(x[:400], y[:400]), Codec()
    x[rng.random(x.shape) < 0.1] = np.nan
    np.testing.assert_allclose(codec.decode(codec.encode(model)).predict_proba(x), model.predict_proba(x), atol=1e-5)
    assert model.forest_ is not None
    assert not codec.graphs


@pytest.mark.parametrize(("n_classes", "leaves"), [(1, 8), (1, 64), (3, 24)])
def test_a_forest_repeats_lightgbm(n_classes, leaves):
    lightgbm, rng = pytest.importorskip("lightgbm"), np.random.default_rng(0)
    x, y = rng.normal(size=(3000, 6)).round(1), rng.integers(3, size=3000)
    x[:, :3][rng.random((3000, 3)) < 0.2] = np.nan
    objective = {"objective": "multiclass", "num_class": 3} if n_classes > 1 else {}
    booster = lightgbm.train(objective | {"num_leaves": leaves, "verbose": -1}, lightgbm.Dataset(x, y), 9)
    forest = Forest.mean_of([booster.model_to_string()] * 2, n_classes)
    x[:500] = rng.choice(forest.thresholds.clip(-9, 9), (500, 6)).round(3)
    x[rng.random(x.shape) < 0.1] = np.nan
    np.testing.assert_allclose(forest.transform(x), booster.predict(x, raw_score=True).reshape(3000, -1), atol=1e-12)


@pytest.mark.parametrize(("name", "expected"), [("noise columns", False), ("rules", True), ("four classes", True)])
def test_trees_are_grown_mostly_where_they_can_add_to_the_regression(name, expected, monkeypatch):
    grown, grow = [], tabular.grow_forest
    monkeypatch.setattr(tabular, "grow_forest", lambda *given: grown.append(True) or grow(*given))
    for draw in range(9):
        TabularClassifier().fit(*TABLES[name](np.random.default_rng(draw), 600))
    assert len(grown) == 9 if expected else len(grown) <= 4


def test_the_luckiest_of_thousands_of_inputs_is_not_taken_for_a_rule():
    x, ill = np.random.default_rng(0).normal(size=(200, 3000)), np.arange(200) % 2
    assert not fit_glm(x, ill[:, None] * 1.0, np.ones(200)).is_curved


def test_the_shrunken_slope_of_a_strong_input_is_seldom_taken_for_a_rule():
    rng, curved = np.random.default_rng(0), []
    for _ in range(20):
        x = rng.normal(size=(240, 100))
        ill = x[:, :4] @ [1.2, -0.9, 0.7, 0.5] > rng.logistic(size=240)
        curved.append(fit_glm(x, ill[:, None] * 1.0, np.ones(240)).is_curved)
    assert np.mean(curved) <= 0.35


def test_on_a_wide_table_trees_use_the_right_columns_and_their_screening_sees_no_held_out_patient(monkeypatch):
    held_out, blend = [], tabular._blend
    monkeypatch.setattr(tabular, "_blend", lambda *given: held_out.append(given[:2]) or blend(*given))
    x, ill = np.random.default_rng(0).normal(size=(400, 2000)), np.arange(400) % 2
    TabularClassifier().fit(x[:200], ill[:200])
    margins, truth = held_out[0]
    assert roc_auc_score(truth[:, 1], margins[1, :, 1]) < 0.6
    x[:, 1700] += 3 * ill
    forest = TabularClassifier().fit(x[:200], ill[:200]).forest_
    assert roc_auc_score(ill[200:], forest.transform(x[200:] - x.mean(axis=0))[:, 0]) > 0.9


def mean_area(cohort, ill, splits):
    names = [name for name in cohort.table if name not in ("patient", "site", *cohort.default_targets)]
    x = Schema.fit(cohort, names).transform(cohort).design.values
    fits = ((TabularClassifier().fit(x[train], ill[train]), test) for train, test in splits)
    return np.mean([roc_auc_score(ill[test], model.predict_proba(x[test])[:, 1]) for model, test in fits])


def test_z_alizadeh_sani(real_data):
    cohort = pc.read_cohort("z-alizadeh-sani")
    ill = (cohort.table["Cath"] == "Cad").to_numpy(int)
    assert (len(ill), ill.sum(), cohort.rejected) == (303, 216, {})
    assert [len(stage.inputs) for stage in cohort.stages] == [31, 13, 3, 8]
    assert mean_area(cohort, ill, patient_splits(np.arange(303), ill, 5, 0)) > 0.92


def test_uci_heart_leaving_out_each_hospital(real_data):
    cohort = pc.read_cohort("uci-heart")
    ill = cohort.table["disease"].to_numpy(int)
    assert (len(ill), ill.sum(), cohort.table["chol"].count()) == (920, 509, 718)
    assert mean_area(cohort, ill, site_splits(np.arange(920), cohort.table["site"].factorize()[0])) > 0.805
