import numpy as np
import pandas as pd
import pytest

import precordia as pc
from precordia.core.runner import Runner
from precordia.evaluation.audit.leaks import leaks_in
from precordia.study.prepare import prepare
from precordia.study.settings import Settings


def prepared(table, target="ill", **settings):
    return prepare(pc.read_cohort(table), Settings(targets=(target,), **settings), Runner(1))


def leaks(found):
    return sorted(each.columns for each in found.findings if each.code == "label-leak")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    ill = rng.integers(2, size=200)
    return pd.DataFrame({"ill": ill, "honest": rng.normal(2 * ill), **{name: rng.normal(size=200) for name in "abc"}})


def test_every_leak_is_found_and_the_honest_column_stays(table):
    ill = table["ill"]
    table = table.assign(
        word=np.where(ill, np.where(table["a"] > 0, "acute", "old"), np.where(table["b"] > 0, "none", "benign")),
        patchy=ill.where(table["c"] < 0.5),
        dose=table["honest"].abs().where(ill == 1),
        gap=table["a"] + 0.05 * (2 * ill - 1),
    )
    found = prepared(table)
    assert leaks(found) == [("a", "gap"), ("dose",), ("patchy",), ("word",)]
    assert found.inputs == ["honest", "b", "c"]
    assert any("Whether the column 'dose' is filled in" in each.message for each in found.findings)


def test_one_flag_but_not_both_is_a_leak(table):
    assert leaks(prepared(table.assign(a=table["a"] > 0, b=(table["a"] > 0) ^ table["ill"]))) == [("a", "b")]


def test_a_kept_leak_stays_in_and_is_still_reported(table):
    found = prepared(table.assign(copy=table["ill"]), keep=("copy",))
    assert leaks(found) == [("copy",)]
    assert "copy" in found.inputs
    assert found.findings[0].evidence["left_out"] == []


@pytest.mark.parametrize("keep", [(), ("copy",)])
def test_the_card_tells_a_kept_leak_from_one_left_out(table, keep):
    study = pc.run_study(pc.read_cohort(table.assign(copy=table["ill"])), "ill", keep=keep, repeats=1)
    assert "label-leak" in study.model.card["findings"]
    assert ("label-leak" in study.model.card["open_findings"]) == bool(keep)
    assert any("restates the label" in caution for caution in study.model.cautions) == bool(keep)


def test_keeping_part_of_a_rule_leaves_out_the_rest(table):
    found = prepared(table.assign(ill=table["a"] + table["b"] > 0), keep=("a",))
    assert found.inputs == ["honest", "a", "c"]


def test_stages_leak_through_their_measurement(table):
    assert leaks(prepared(table.assign(ill=np.digitize(table["a"], [-0.7, 0, 0.7, 1.4])))) == [("a",)]


def test_with_few_patients_a_perfect_column_is_named_but_kept(table):
    found = prepared(table[:30].assign(copy=table["ill"]))
    assert [(each.code, each.columns) for each in found.findings] == [("possible-leak", ("copy",))]
    assert "copy" in found.inputs


def test_no_rule_is_found_by_luck_among_many_columns():
    rng = np.random.default_rng(0)
    assert prepared(pd.DataFrame(rng.normal(size=(44, 300))).assign(ill=[0, 1] * 22)).findings == []


def test_the_vessels_are_a_leak_and_typical_chest_pain_is_not(real_data):
    found = prepared(real_data / "z-alizadeh-sani" / "extention of Z-Alizadeh sani dataset.xlsx", "Cath")
    assert leaks(found) == [("LAD", "LCX", "RCA")]
    assert "Typical Chest Pain" in found.inputs


def test_the_stage_is_a_leak_for_the_pressure(real_data):
    assert leaks(prepared(pc.read_cohort("ppg-bp").table, "sbp>=140")) == [("bp_stage",)]


def test_a_difference_of_two_columns_is_found_among_very_many():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 800))
    values[:, 700] = values[:, 500] + 0.7 * values[:, 700]
    (leak,) = leaks_in(values, (values[:, 700] > values[:, 500]).astype(int), (), 0)
    assert leak.columns == (500, 700)
