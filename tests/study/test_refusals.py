import numpy as np
import pandas as pd
import pytest

import precordia as pc

QUICK = {"model": "linear", "repeats": 1, "jobs": 1}


def patients(n_patients=400):
    rng = np.random.default_rng(0)
    marker = rng.normal(size=n_patients)
    return pd.DataFrame({"marker": marker, "ill": (marker + rng.normal(size=n_patients) > 0).astype(int)})


def test_ages_in_months_lose_no_child():
    table = patients().assign(age=np.random.default_rng(1).gamma(1.7, 26, 400).round() % 190)
    assert (table["age"] > 122).sum() > 5
    study = pc.run_study(table, "ill", **QUICK)
    assert study.targets["ill"].labels.n_patients == 400
    assert {column.name: column.unit for column in study.model.columns}["age"] == "months"
    assert study.model.predict(table.nlargest(1, "age"))["probability"].notna().all()


def test_few_children_past_ten_years_still_show_ages_in_months():
    ages = np.r_[np.linspace(1, 100, 144).round(), 112, 116, 117, 126, 150, 191]
    assert pc.read_cohort(pd.DataFrame({"age": ages})).clean.columns["age"].unit == "months"


@pytest.mark.parametrize(
    ("name", "low", "high", "slips", "unit"),
    [
        ("age", 20, 90, [125, 150, 171, 555], "years"),
        ("age", 95, 112, [125], "years"),
        ("age", 65, 104, [123, 124], "years"),
        ("weight", 45, 130, [480, 555, 725], "kg"),
        ("spo2", 88, 100, [101, 102, 103], "%"),
    ],
)
def test_slips_change_no_unit(name, low, high, slips, unit):
    cohort = pc.read_cohort(pd.DataFrame({name: np.r_[np.linspace(low, high, 100).round(), slips]}))
    assert cohort.clean.columns[name].unit == unit


@pytest.mark.parametrize(
    ("share", "is_random", "tone"), [(0.08, True, "good"), (0.08, False, "mixed"), (0.3, True, "mixed")]
)
def test_a_study_that_refuses_many_or_the_ill_is_not_good(share, is_random, tone):
    table = patients().assign(sodium=np.random.default_rng(1).normal(140, 3, 400).round().astype(str))
    table.loc[(table if is_random else table[table["ill"] == 1]).index[: round(400 * share)], "sodium"] = "1400"
    verdict = pc.run_study(table, "ill", **QUICK).verdicts["ill"]
    assert verdict.tone == tone
    assert (f"only in the {1 - share:.0%} of patients that it answered" in verdict.headline) == (tone == "mixed")
    assert ("differ from the rest in the outcome" in verdict.sentences[-1]) != is_random
