import numpy as np
import pandas as pd
import pytest

import precordia as pc
from benchmarks.accuracy.audit_findings import followed, honest_durations
from precordia.study.audit.follow_up import later_columns
from tests.audit.test_leaks import prepared

LATER = r"TIME.+|DEATH|ANGINA|HOSPMI|MI_FCHD|ANYCHD|STROKE|CVD|HYPERTEN"


def follow_up_findings(sample):
    return [finding for finding in sample.findings if finding.code == "follow-up-input"]


@pytest.mark.parametrize("censoring", ["limit", "closing"])
def test_a_follow_up_is_known_by_its_content(censoring):
    rows = followed(np.random.default_rng(0), censoring)
    sample = prepared(rows)
    (finding,) = follow_up_findings(sample)
    assert finding.columns == ("v1",)
    assert finding.is_closed
    assert "v1" not in sample.inputs
    assert (finding.remedy.setting, finding.remedy.value) == ("time", "v1")
    # With another target, the event is from after the visit too.
    (finding,) = follow_up_findings(prepared(rows.rename(columns={"ill": "v2"}), "smoker"))
    assert set(finding.columns) == {"v1", "v2"}


def test_a_kept_follow_up_stays_open():
    sample = prepared(followed(np.random.default_rng(0), "limit"), keep=("v1",))
    assert "v1" in sample.inputs
    assert [finding.is_closed for finding in follow_up_findings(sample)] == [False]


def test_names_tell_what_is_later_from_what_is_known_at_the_visit():
    rng = np.random.default_rng(0)
    times = "futime,Follow-up (days),fu_months,OS_MONTHS,survival_time,time_to_death,days to MACE,lenfol,t2event,ldl_fu"
    honest = "years_smoked,time_to_peak,days_since_last_event,total_events,qt_time,diabetes_duration,age_at_onset"
    flags = {"DEATH_EVENT": True, "status": True, "smoking_status": False, "family_history_sudden_death": False}
    times, honest = f"{times},Last seen year,last_contact_days", f"{honest},Time last known well"
    flags |= dict.fromkeys(["Brother died", "Aborted sudden death", "5-FU"], False) | {"nyha_5_fu": True}
    times += ",lvef_6m,LVEF at 1 year,bnp_day30"
    honest += ",lvef,bnp_baseline,admissions_12m,hr,hr_1m,walk_6m"
    rows = pd.DataFrame(
        {name: rng.gamma(9, size=100) for name in f"{times},{honest}".split(",")}
        | {name: rng.integers(2, size=100) for name in flags}
    )
    assert set(later_columns(pc.read_cohort(rows)).certain) == {*times.split(","), *filter(flags.get, flags)}


def test_durations_and_ceilings_that_are_known_at_the_visit_stay():
    for seed in range(5):
        assert not later_columns(pc.read_cohort(honest_durations(np.random.default_rng(seed), 600))).follow_ups


@pytest.mark.parametrize(("target", "is_renamed"), [("CVD", False), ("DEATH", False), ("DEATH", True)])
def test_framingham_uses_nothing_from_after_the_first_visit(real_data, target, is_renamed):
    rows = pd.read_csv(real_data / "framingham" / "frmgham2.csv")
    later = rows.columns[rows.columns.str.fullmatch(LATER)]
    names = {name: f"x{place}" if is_renamed else name for place, name in enumerate(later)}
    inputs = prepared(rows.rename(columns=names), names[target]).inputs
    assert inputs == list(rows.columns[1 : rows.columns.get_loc("PREVHYP") + 1])


def test_a_duration_that_disease_shortens_is_no_follow_up():
    rng = np.random.default_rng(0)
    ill = rng.integers(2, size=400)
    rows = pd.DataFrame(
        {"sleep_apnoea": ill, "sleep_time": rng.normal(7 - ill), "duration": rng.gamma(6, 1.5 - ill / 2)}
    )
    assert prepared(rows, "sleep_apnoea").inputs == ["sleep_time", "duration"]


@pytest.mark.parametrize("unit", [1, 30.4])
def test_a_second_time_on_the_same_clock_and_its_event_are_later(unit):
    rng = np.random.default_rng(0)
    death, relapse, closing = rng.exponential(100, 500), rng.exponential(600, 500), rng.uniform(60, 200, 500)
    futime = np.minimum(death, closing)
    rows = pd.DataFrame({"futime": futime, "death": 1 * (death < closing), "smoker": rng.integers(2, size=500)})
    rows = rows.assign(v1=unit * np.minimum(relapse, futime), v2=1 * (relapse < futime), v3=rng.gamma(2, 20, 500))
    assert prepared(rows, "death").inputs == ["smoker", "v3"]


def test_row_numbers_years_and_grades_are_no_times():
    rng = np.random.default_rng(0)
    flag = np.repeat([1, 0], 150)
    rows = pd.DataFrame({"rownames": np.arange(1, 301), "flag": flag, "osmo": rng.normal(600, 90, 300)})
    rows["year"] = 1990 + np.where(flag, rng.integers(0, 12, 300), rng.integers(0, 13, 300).clip(max=8) + 4)
    rows["grade"] = np.where(flag, rng.integers(1, 10, 300), rng.integers(4, 16, 300).clip(max=10))
    assert not later_columns(pc.read_cohort(rows)).follow_ups
