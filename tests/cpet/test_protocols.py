"""Ramps, steps, constant loads and bouts, from a model of VO2 kinetics that shares nothing with `cpet.simulate`."""

import numpy as np
import pytest
from scipy.signal import lfilter

from precordia import cpet
from precordia.core.errors import UnusableRecordingError
from precordia.cpet.data import EXERCISE, GASES
from precordia.cpet.features import peak_doubts, physiology

REST, RAMP, RECOVERY = np.zeros(120), np.linspace(0, 200, 600), np.zeros(180)
STEPS = np.repeat([40, 80, 120, 160, 200], 180)
with_and_without_load = pytest.mark.parametrize("has_load", [True, False])


def hold(watts, seconds):
    return np.full(seconds, float(watts))


def lagged(values, time_constant_s):
    return lfilter([1 / time_constant_s], [1, 1 / time_constant_s - 1], values)


def cycling(*parts, has_load=True, seed=0, noise=0.04, lag_s=35, slow_component=0.0):
    """10 mL/min a watt over 400 at rest, with thresholds at 1,400 and 2,000 mL/min."""
    power_w, rng = np.concatenate(parts), np.random.default_rng(seed)
    vo2 = 400 + 10 * lagged(power_w, lag_s) + 10 * slow_component * lagged(power_w, 300)
    vco2 = 0.85 * vo2 + 0.65 * np.maximum(vo2 - 1400, 0)
    ve = 3 + 0.026 * (vco2 + 0.8 * np.maximum(vco2 - 2090, 0))
    depth = rng.normal(1, noise, len(vo2))
    gases = {"vo2_ml_min": vo2, "vco2_ml_min": vco2, "ve_l_min": ve}
    columns = {name: gas * depth * rng.normal(1, noise / 3, len(vo2)) for name, gas in gases.items()}
    columns |= {"time_s": np.arange(len(vo2)), "hr_bpm": 50 + vo2 / 20} | ({"power_w": power_w} if has_load else {})
    return cpet.ExerciseTest(columns).rows(slice(None, None, 3))


def assert_is_the_ramp(analysis):
    values = analysis.features
    assert values["exercise_s"] == pytest.approx(560, abs=60)
    assert values["peak_vo2_ml_min"] == pytest.approx(2230, rel=0.05)
    assert (values["vt1_vo2_ml_min"], values["vt2_vo2_ml_min"]) == pytest.approx((1400, 2000), rel=0.08)


@pytest.mark.parametrize(
    ("work", "name"),
    [
        (RAMP, "ramp"),
        (RAMP // 5 * 5, "ramp"),
        (RAMP + np.random.default_rng(0).normal(0, 3, 600), "ramp"),
        (RAMP // 20 * 20, "steps"),
        (STEPS, "steps"),
        (STEPS + np.random.default_rng(0).normal(0, 2, 900), "steps"),
        (np.repeat([120, 200], 180), "steps"),
        (hold(100, 480), "constant load"),
        (hold(100, 480) + np.random.default_rng(0).normal(0, 4, 480), "constant load"),
        (np.r_[hold(20, 240), hold(150, 360)], "constant load"),
    ],
)
def test_the_load_names_the_protocol(work, name):
    assert cpet.analyze(cycling(REST, work, RECOVERY)).protocol.name == name


@with_and_without_load
@pytest.mark.parametrize("seed", range(20))
def test_no_constant_load_has_a_threshold(seed, has_load):
    rng = np.random.default_rng(seed)
    watts, seconds = rng.uniform(40, 220), rng.integers(240, 1500)
    body = {"noise": rng.uniform(0.02, 0.1), "lag_s": rng.uniform(20, 55), "slow_component": 0.2 * (watts > 110)}
    parts = REST, hold(watts, seconds), RECOVERY[: 180 * (seed % 2)]
    analysis = cpet.analyze(cycling(*parts, has_load=has_load, seed=seed, **body))
    assert (analysis.vt1, analysis.vt2) == (None, None)
    assert analysis.features["exercise_s"] == pytest.approx(seconds, abs=125)


def test_a_constant_load_gives_its_steady_state_and_grades_no_capacity():
    test = cpet.read(cycling(REST, hold(60, 600), RECOVERY), weight=80)
    analysis = cpet.analyze(test)
    assert analysis.features["steady_vo2_ml_min"] == pytest.approx(1000, rel=0.02)
    assert analysis.unmeasured["weber_class"] == "the load was constant"
    with pytest.raises(UnusableRecordingError, match="capacity was not tested"):
        physiology(test, analysis)


def test_a_stuck_load_does_not_make_a_ramp_constant():
    test = cycling(REST, RAMP, RECOVERY)
    assert_is_the_ramp(cpet.analyze(test.with_columns(power_w=50.0 * (test["power_w"] > 0))))


@with_and_without_load
@pytest.mark.parametrize(
    "parts",
    [
        (RAMP,),
        (hold(80, 240), REST, hold(80, 240), REST, RAMP),
        (hold(50, 180), REST, hold(90, 180), REST, RAMP),
        (hold(60, 300), hold(0, 90), RAMP),
        (hold(350, 30), hold(0, 240), RAMP),
        (RAMP, hold(0, 400), hold(210, 150)),
        (RAMP, hold(30, 120), hold(80, 200)),
        (RAMP[:400], hold(0, 12), RAMP[400:]),
    ],
)
def test_the_ramp_is_found_among_other_bouts(parts, has_load):
    assert_is_the_ramp(cpet.analyze(cycling(REST, *parts, RECOVERY, has_load=has_load)))


def test_a_warm_up_that_was_marked_as_exercise_is_left_out():
    test = cycling(REST, hold(80, 240), REST, RAMP)
    analysis = cpet.analyze(test.with_columns(phase=EXERCISE * (test.time_s >= 120)))
    assert_is_the_ramp(analysis)
    assert "several bouts" in " ".join(analysis.quality.notes)


@pytest.mark.parametrize("pause_s", [0, 30, 120])
def test_steps_with_stops_between_them_are_one_test(pause_s):
    steps = [np.r_[hold(watts, 180), hold(0, pause_s)] for watts in range(40, 201, 32)]
    analysis = cpet.analyze(cycling(REST, *steps, RECOVERY))
    assert analysis.protocol.name == "steps"
    assert analysis.features["exercise_s"] == pytest.approx(6 * 180 + 5 * pause_s, abs=10)
    assert (analysis.vt1.vo2_ml_min, analysis.vt2.vo2_ml_min) == pytest.approx((1400, 2000), rel=0.12)
    assert analysis.features["vo2_work_slope_ml_min_w"] == pytest.approx(10, abs=0.6)


@with_and_without_load
def test_a_running_start_has_no_resting_values(has_load):
    whole = cycling(REST, RAMP, RECOVERY, has_load=has_load)
    assert cpet.analyze(whole).features["resting_hr_bpm"] == pytest.approx(70, abs=1)
    late = cpet.analyze(whole.rows(whole.time_s > 450))
    assert late.unmeasured["resting_hr_bpm"] == "no rest was recorded"
    assert "recording starts at" in late.unmeasured["vt1_vo2_ml_min"]
    warm = cycling(hold(50, 300), 50 + RAMP, RECOVERY, has_load=has_load)
    assert "resting_hr_bpm" in cpet.analyze(warm.rows(warm.time_s > 90)).unmeasured


def test_the_work_slope_is_the_oxygen_cost_of_a_watt():
    assert cpet.analyze(cycling(REST, RAMP)).features["vo2_work_slope_ml_min_w"] == pytest.approx(10, abs=0.3)


@with_and_without_load
def test_intervals_are_no_graded_test(has_load):
    sprints = [np.r_[hold(200, 60), hold(40, 60)]] * 8
    test = cycling(REST, hold(50, 180), *sprints, has_load=has_load)
    analysis = cpet.analyze(test)
    assert (analysis.protocol.name, analysis.vt1, analysis.vt2) == ("intervals", None, None)
    assert analysis.unmeasured["vo2_work_slope_ml_min_w"] == "the work was done in intervals"
    assert "oscillatory_ventilation" in analysis.unmeasured
    with pytest.raises(UnusableRecordingError, match="capacity was not tested"):
        physiology(test, analysis)


def test_light_work_with_no_load_recorded_gets_no_class_and_no_certain_name():
    analysis = cpet.analyze(cpet.read(cycling(REST, hold(60, 600), RECOVERY, has_load=False), weight=80))
    assert "submaximal" in analysis.unmeasured["weber_class"]
    assert analysis.to_dict()["exercise"]["protocol"] == "unknown"


@pytest.mark.parametrize("seed", range(4))
def test_an_rer_that_drifts_up_in_light_stages_is_no_threshold(seed):
    test = cycling(REST, np.repeat([30, 55, 80], 150), seed=seed, noise=0.02)
    vco2 = test["vco2_ml_min"] * (0.95 - 50 / test["vo2_ml_min"]) / 0.85
    assert cpet.analyze(test.with_columns(vco2_ml_min=vco2, ve_l_min=3 + 0.027 * vco2)).vt1 is None


def test_a_leak_does_not_tilt_the_work_slope():
    test = cycling(REST, RAMP)
    kept = np.where((test.time_s > 570) & (test.time_s < 630), 0.4, 1)
    leaking = test.with_columns(**{gas: test[gas] * kept for gas in ("vo2_ml_min", "vco2_ml_min", "ve_l_min")})
    assert cpet.analyze(leaking).features["vo2_work_slope_ml_min_w"] == pytest.approx(10, abs=0.7)


@pytest.mark.parametrize(("from_s", "to_s", "factor"), [(560, 900, 0.5), (650, 668, 1.45)])
def test_a_heart_rate_that_drops_out_or_jumps_is_no_peak(from_s, to_s, factor):
    test = cycling(REST, RAMP, RECOVERY)
    test = test.with_columns(hr_bpm=test["hr_bpm"] * np.where((test.time_s > from_s) & (test.time_s < to_s), factor, 1))
    analysis = cpet.analyze(test)
    assert {"peak_hr_bpm", "peak_o2_pulse_ml", "hr_recovery_1min_bpm"} <= analysis.unmeasured.keys()
    assert np.isfinite(physiology(test, analysis).values[0, 3:5]).all()


def test_a_slipped_probe_is_no_desaturation_but_a_steady_fall_is():
    test = cycling(REST, RAMP)
    slipped = np.where((test.time_s > 500) & (test.time_s < 525), 62.0, 97.0)
    falling = np.interp(test.time_s, [540, 720], [97, 80])
    lowest = [cpet.analyze(test.with_columns(spo2_pct=spo2)).features["lowest_spo2_pct"] for spo2 in (slipped, falling)]
    assert lowest == pytest.approx([97, 81.4], abs=0.5)


def test_a_recovery_of_the_heart_rate_near_its_limit_needs_a_known_end():
    def recovery_bpm(has_load):
        test = cycling(REST, RAMP, RECOVERY, has_load=has_load)
        slow = test.with_columns(hr_bpm=np.interp(test.time_s, [120, 720, 900], [70, 130, 100]))
        return cpet.analyze(slow).features["hr_recovery_1min_bpm"]

    assert recovery_bpm(has_load=True) == pytest.approx(10, abs=1.5)
    assert np.isnan(recovery_bpm(has_load=False))


def stuck(test, *columns, from_s, to_s=np.inf, value=None):
    rows = (test.time_s >= from_s) & (test.time_s < to_s)
    return test.with_columns(
        **{name: np.where(rows, test[name][rows][0] if value is None else value, test[name]) for name in columns}
    )


PATIENT = cpet.read(cycling(REST, RAMP, RECOVERY), age=55, sex="male", height=178, weight=80)
SOUND = cpet.analyze(PATIENT).features
OF_PEAK_HR = {"peak_hr_bpm", "peak_hr_pct_predicted", "peak_o2_pulse_ml", "chronotropic_index", "hr_recovery_1min_bpm"}


def lost_values(test, rel=0.02):
    """Every other value must be as in the sound test."""
    features = cpet.analyze(test).features
    kept = {name: value for name, value in SOUND.items() if np.isfinite(value + features[name])}
    assert {name: features[name] for name in kept} == pytest.approx(kept, rel=rel)
    return {name for name, value in SOUND.items() if np.isfinite(value) and name not in kept}


@pytest.mark.parametrize(
    ("fault", "lost"),
    [
        ({"from_s": 540}, OF_PEAK_HR | {"vt2_hr_bpm"}),
        ({"from_s": 540, "value": 0}, OF_PEAK_HR | {"vt2_hr_bpm"}),
        ({"from_s": 675, "value": np.nan}, OF_PEAK_HR),
        ({"from_s": 720}, {"hr_recovery_1min_bpm"}),
        ({"from_s": 400, "to_s": 520}, {"vt1_hr_bpm"}),
    ],
)
def test_a_heart_rate_that_sticks_or_is_lost_costs_what_needs_that_part(fault, lost):
    test = stuck(PATIENT, "hr_bpm", **fault)
    assert lost_values(test) == lost
    assert np.isnan(physiology(test, cpet.analyze(test)).values[0, 4]) == ("peak_hr_bpm" in lost)


def test_a_heart_rate_that_stands_still_for_the_last_minute_is_qualified():
    tests = stuck(PATIENT, "hr_bpm", from_s=660, to_s=720), PATIENT
    notes = [" ".join(cpet.analyze(test).quality.notes) for test in tests]
    assert ["peak may be higher" in text for text in notes] == [True, False]


def test_a_paced_rate_is_named_in_a_note_and_still_reaches_the_model():
    paced = PATIENT.with_columns(hr_bpm=np.where(PATIENT.time_s == 570, 109, PATIENT["hr_bpm"].clip(max=110)))
    analysis = cpet.analyze(paced)
    assert "chronotropic_index" in analysis.unmeasured
    assert any("stays at 110" in note and "paced" in note for note in analysis.quality.notes)
    assert physiology(paced, analysis).values[0, 4] == pytest.approx(110)
    assert list(peak_doubts(paced, analysis)) == ["heart-rate"]


@pytest.mark.parametrize("recovery_s", [60, 180])
def test_a_load_that_stays_on_after_the_stop_takes_in_no_recovery(recovery_s):
    test = stuck(PATIENT, "power_w", from_s=716).rows(PATIENT.time_s <= 720 + recovery_s)
    features = cpet.analyze(test).features
    for name in ("exercise_s", "peak_rer", "peak_hr_bpm", "peak_power_w", "ve_vco2_slope"):
        assert features[name] == pytest.approx(SOUND[name], rel=0.03)


@pytest.mark.parametrize(
    ("fault", "lost"),
    [
        ({"from_s": 540, "to_s": 720}, {"peak_power_w", "vt2_power_w"}),
        ({"from_s": 540, "value": np.nan}, {"peak_power_w", "vt2_power_w"}),
        ({"from_s": 540, "value": 0}, {"peak_power_w", "vt2_power_w"}),
        ({"from_s": 400, "to_s": 520, "value": 0}, {"vt1_power_w"}),
    ],
)
def test_a_load_that_fails_while_vo2_climbs_does_not_cut_the_test(fault, lost):
    assert lost_values(stuck(PATIENT, "power_w", **fault), rel=0.06) == lost


@with_and_without_load
@pytest.mark.parametrize("value", [None, np.nan])
@pytest.mark.parametrize("gases", [["vo2_ml_min"], ["ve_l_min"], ["vo2_ml_min", "vco2_ml_min", "ve_l_min"]])
def test_gases_that_fail_before_the_peak_give_no_values(gases, value, has_load):
    test = stuck(cycling(REST, RAMP, RECOVERY, has_load=has_load), *gases, from_s=600, value=value)
    assert "peak is unknown" in cpet.analyze(test).quality.reason


def test_a_probe_that_falls_off_shows_no_normal_saturation():
    test = PATIENT.with_columns(spo2_pct=np.where(PATIENT.time_s < 600, 97, np.nan))
    analysis = cpet.analyze(test)
    assert analysis.features["resting_spo2_pct"] == pytest.approx(97)
    assert {"lowest_spo2_pct", "spo2_drop_pct"} <= analysis.unmeasured.keys()


def test_a_ramp_that_is_given_up_early_is_not_graded_unless_another_limit_was_reached():
    test = cpet.read(cycling(REST, RAMP[:270], RECOVERY), **PATIENT.subject)
    analysis = cpet.analyze(test)
    for name in ("weber_class", "peak_vo2_pct_wasserman", "peak_vo2_pct_friend", "chronotropic_index"):
        assert "submaximal" in analysis.unmeasured[name]
    assert np.isfinite(physiology(test, analysis).values).all()
    assert cpet.analyze(test, fev1=0.8).classes["weber_class"] == "C"


def test_a_load_in_kilopond_metres_is_converted_and_one_in_an_unknown_unit_is_noted():
    frame = PATIENT.to_frame()
    watts = frame.pop("power_w")
    assert cpet.read(frame.assign(**{"Work (kpm/min)": watts * 6.118}))["power_w"] == pytest.approx(watts, rel=1e-3)
    assert "'Work (kJ)' was left out" in cpet.read(frame.assign(**{"Work (kJ)": watts})).notes[0]


@pytest.mark.parametrize("row_s", [3, 30])
@pytest.mark.parametrize(("at_s", "pause"), [(300, hold(0, 200)), (300, hold(30, 100)), (490, hold(0, 70))])
def test_a_ramp_that_resumes_where_it_stopped_is_one_test(at_s, pause, row_s):
    analysis = cpet.analyze(cpet.binned(cycling(REST, RAMP[:at_s], pause, RAMP[at_s:], RECOVERY), row_s))
    assert analysis.features["exercise_s"] == pytest.approx(580 + len(pause), abs=50)
    assert analysis.vt1.vo2_ml_min == pytest.approx(1400, rel=0.1)
    assert analysis.basis.leak is None


def test_the_rer_of_a_pause_is_no_maximal_effort():
    test = cycling(REST, RAMP[:300], hold(0, 50), RAMP[300:370])
    paused = (test.time_s > 430) & (test.time_s < 480)
    features = cpet.analyze(test.with_columns(vco2_ml_min=test["vco2_ml_min"] * (1 + 0.45 * paused))).features
    assert features["peak_rer"] == pytest.approx(0.87, abs=0.03)


@with_and_without_load
@pytest.mark.parametrize("kept", [0.5, 0.7])
def test_a_mask_that_slips_before_the_peak_gives_no_values(kept, has_load):
    test = cycling(REST, RAMP, RECOVERY, has_load=has_load)
    assert "leak" in cpet.analyze(with_leak(test, kept, 580)).quality.reason


def with_leak(test, kept, from_s, to_s=np.inf):
    share = np.where((test.time_s > from_s) & (test.time_s < to_s), kept, 1)
    return test.with_columns(**{gas: test[gas] * share for gas in GASES})


@with_and_without_load
@pytest.mark.parametrize(("kept", "from_s"), [(0.85, 420), (0.85, 570), (0.75, 360), (0.8, 660)])
def test_a_smaller_or_earlier_leak_is_named_and_grades_nothing(kept, from_s, has_load):
    test = cpet.read(cycling(REST, RAMP, RECOVERY, has_load=has_load), **PATIENT.subject)
    analysis = cpet.analyze(test := with_leak(test, kept, from_s), fev1=3)
    assert "leak" in analysis.headline
    assert analysis.tone == "mixed"
    assert {"peak_vo2_pct_wasserman", "breathing_reserve_pct", "ventilatory_class"} <= analysis.unmeasured.keys()
    assert analysis.basis.leak.time_s == pytest.approx(from_s, abs=10)
    assert analysis.basis.leak.lost_share == pytest.approx(1 - kept, abs=0.04)
    assert not analysis.quality.usable or "leak" in peak_doubts(test, analysis)


def test_a_gross_leak_gives_no_values_though_vo2_climbs_past_it():
    assert "leak" in cpet.analyze(with_leak(PATIENT, 0.6, 330)).quality.reason


def without_heart_rate(test):
    return test.with_columns(hr_bpm=np.full(len(test.time_s), np.nan))


@with_and_without_load
@pytest.mark.parametrize("row_s", [3, 15])
@pytest.mark.parametrize(("kept", "from_s"), [(0.6, 360), (0.6, 485), (0.6, 600), (0.4, 420)])
def test_a_large_leak_is_no_pause_or_end_where_no_heart_rate_was_recorded(kept, from_s, row_s, has_load):
    test = without_heart_rate(cycling(REST, RAMP, RECOVERY, has_load=has_load))
    assert "leak" in cpet.analyze(cpet.binned(with_leak(test, kept, from_s), row_s)).quality.reason


@pytest.mark.parametrize("from_s", [360, 500])
def test_the_markers_show_that_a_mask_which_slips_slowly_is_no_pause(from_s):
    test = without_heart_rate(cycling(REST, RAMP, has_load=False))
    kept = np.interp(test.time_s, [from_s, from_s + 45], [1, 0.55])
    test = test.with_columns(phase=EXERCISE * (test.time_s >= 120), **{gas: test[gas] * kept for gas in GASES})
    assert "leak" in cpet.analyze(test).headline


@pytest.mark.parametrize("pause_s", [0, 60, 240])
def test_the_end_of_a_warm_up_is_no_leak_where_no_heart_rate_was_recorded(pause_s):
    test = cycling(REST, hold(110, 240), hold(0, pause_s), RAMP, RECOVERY, has_load=False, lag_s=25)
    analysis = cpet.analyze(without_heart_rate(test))
    assert analysis.basis.leak is None
    assert analysis.features["peak_vo2_ml_min"] == pytest.approx(2260, rel=0.05)


@with_and_without_load
def test_a_peak_under_an_earlier_vo2_gives_no_values(has_load):
    test = cycling(REST, hold(205, 170), hold(0, 300), RAMP, RECOVERY, has_load=has_load)
    assert "higher at 4:" in cpet.analyze(test).quality.reason


def test_a_leak_that_was_sealed_and_a_load_that_eased_leave_the_peak_graded():
    eased = cycling(REST, RAMP[:400], RAMP[330:], RECOVERY, has_load=False, lag_s=10)
    assert [cpet.analyze(test).basis.leak for test in (with_leak(PATIENT, 0.8, 400, 550), eased)] == [None, None]


def test_a_transplanted_heart_that_speeds_up_in_recovery_is_no_leak():
    test = PATIENT.with_columns(hr_bpm=np.interp(PATIENT.time_s, [120, 840, 900], [95, 140, 138]))
    assert cpet.analyze(test).features["peak_vo2_ml_min"] == SOUND["peak_vo2_ml_min"]


def test_a_heart_rate_that_swings_alone_shows_no_intervals():
    test = cycling(REST, RAMP, RECOVERY, has_load=False)
    assert_is_the_ramp(cpet.analyze(test.with_columns(hr_bpm=test["hr_bpm"] * (1 + 0.09 * np.sin(test.time_s / 8)))))


@pytest.mark.parametrize(("work", "name"), [(RAMP, "ramp"), (np.repeat([40, 80, 120, 160, 200], 120), "steps")])
def test_long_rows_show_the_protocol_but_not_the_moment_that_recovery_begins(work, name):
    analysis = cpet.analyze(cpet.binned(cycling(REST[:105], work, RECOVERY), 30))
    assert analysis.protocol.name == name
    assert "rows so long" in analysis.unmeasured["hr_recovery_1min_bpm"]


def test_a_long_last_row_that_holds_a_moment_of_recovery_is_still_work():
    test = cpet.binned(cycling(REST, RAMP[:597], RECOVERY).rows(slice(1, None)), 30)
    assert cpet.analyze(test).basis.end_s == 720


def test_a_restless_rest_is_no_other_bout():
    test = cycling(hold(20, 50), hold(-20, 200), RAMP / 3, has_load=False)
    analysis = cpet.analyze(test)
    assert analysis.phases.bout.start > 0
    assert "several bouts" not in " ".join(analysis.quality.notes)


def test_the_sex_is_given_in_any_word_that_a_file_may_use():
    assert [cpet.read(PATIENT, sex=word).subject["sex"] for word in ("M", "Female")] == ["male", "female"]
