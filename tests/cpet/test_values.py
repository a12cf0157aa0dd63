"""Phases and clinical values on simulated tests, whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

import precordia as pc
from precordia import cpet
from precordia.core.errors import InputError
from precordia.cpet import norms
from precordia.cpet.data import EXERCISE, GASES, RECOVERY
from precordia.cpet.devices import acquisition
from precordia.cpet.features import physiology

TEST = cpet.simulate()
VALUES = cpet.analyze(TEST).features
SOURCES = {"markers": (), "load": ("phase",), "gases": ("phase", "power_w")}


def without(test, *names):
    return replace(test, columns={name: values for name, values in test.columns.items() if name not in names})


def default_features(test):
    return physiology(test, cpet.analyze(test)).values


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("peak", [1100, 4000])
def test_peak_and_thresholds_match_the_truth(peak, seed):
    values = cpet.analyze(cpet.simulate(peak, seed=seed)).features
    assert values["peak_vo2_ml_min"] == pytest.approx(peak, rel=0.03)
    assert values["vt1_vo2_ml_min"] == pytest.approx(0.58 * peak, rel=0.08)
    assert values["vt2_vo2_ml_min"] == pytest.approx(0.83 * peak, rel=0.05)


def test_a_submaximal_test_has_no_thresholds_and_its_true_slope():
    analysis = cpet.analyze(cpet.simulate(vt1_share=2, vt2_share=3, ve_vco2_slope=38))
    assert analysis.unmeasured["vt1_vo2_ml_min"] == analysis.unmeasured["vt2_vo2_ml_min"] == "indeterminate"
    assert analysis.features["maximal_effort"] == 0
    assert analysis.features["ve_vco2_slope"] == pytest.approx(38, rel=0.02)
    assert analysis.features["ventilatory_class"] == 3


def test_heart_rate_values_and_oues_follow_their_definitions():
    test = cpet.simulate(noise=0)
    values = cpet.analyze(test.with_columns(ve_l_min=8 * 10 ** (test["vo2_ml_min"] / 2500))).features
    assert values["oues_ml_min"] == pytest.approx(2500, rel=0.01)
    assert values["peak_o2_pulse_ml"] == pytest.approx(2400 / 167, rel=0.01)
    assert values["chronotropic_index"] == pytest.approx((167 - 72) / (170 - 72), abs=0.01)
    assert values["hr_recovery_1min_bpm"] == pytest.approx(167 - (72 + 96 / np.e), abs=2)


def test_reference_equations_match_hand_calculations():
    assert norms.friend_peak_vo2_ml_min(50, "male", 177.8, 81.647, True) / 81.647 == pytest.approx(36.94, abs=0.01)
    assert norms.friend_peak_vo2_ml_min(60, "female", 162.56, 68.039, False) / 68.039 == pytest.approx(22.5, abs=0.01)
    wasserman = norms.wasserman_peak_vo2_ml_min
    assert wasserman(50, "male", 180, 100, False) == pytest.approx(81.5 * 32.12 + 6 * 18.5)
    assert wasserman(50, "male", 180, 70, True) == pytest.approx(75.75 * 32.12 * 1.11)
    assert wasserman(60, "female", 160, 50, False) == pytest.approx((61.2 + 50 + 86) / 2 * 12.58)
    assert [norms.weber_class(vo2) for vo2 in (20.1, 20, 16, 15.9, 10, 9.9)] == [1, 2, 2, 3, 3, 4]
    assert [norms.ventilatory_class(slope) for slope in (29.9, 30, 35.9, 36, 44.9, 45)] == [1, 2, 2, 3, 3, 4]


@pytest.mark.parametrize("source", SOURCES)
def test_no_length_of_recovery_changes_a_default_feature(source):
    test = without(TEST, *SOURCES[source])
    analysis = cpet.analyze(test)
    assert (analysis.phases.start_from, analysis.phases.stop_from) == (source, source)
    assert analysis.exercise.time_s[0] == pytest.approx(120, abs=70)
    assert analysis.exercise.time_s[-1] == pytest.approx(720, abs=10)
    for extra in (0, 1, 5, 30):
        cut = test.rows(slice(analysis.phases.stop + extra))
        np.testing.assert_array_equal(default_features(cut), default_features(test))


def test_the_rest_changes_no_default_feature():
    np.testing.assert_array_equal(default_features(TEST.rows(TEST["phase"] >= EXERCISE)), default_features(TEST))


@pytest.mark.parametrize("dropped", [(), ("power_w",)])
def test_a_recovery_that_nobody_marked_is_found(dropped):
    unmarked = TEST.with_columns(phase=np.minimum(TEST["phase"], EXERCISE))
    assert cpet.analyze(without(unmarked, *dropped)).exercise.time_s[-1] == pytest.approx(720, abs=10)


@pytest.mark.parametrize("bin_s", [10, 15, 30])
def test_values_do_not_depend_on_the_carts_averaging(bin_s):
    coarse = cpet.binned(TEST, bin_s)
    analysis = cpet.analyze(coarse)
    for name in ("peak_vo2_ml_min", "ve_vco2_slope", "oues_ml_min", "peak_hr_bpm"):
        assert analysis.features[name] == pytest.approx(VALUES[name], rel=0.03)
    assert acquisition(coarse, analysis)["sampling_interval_s"] == bin_s


def test_acquisition_holds_protocol_and_no_physiology():
    facts = acquisition(TEST, cpet.analyze(TEST))
    assert facts == pytest.approx({"rest_s": 120, "recovery_s": 120, "sampling_interval_s": 0}, rel=0.05)


def test_coughs_held_breaths_and_heart_rate_spikes_are_set_aside():
    gain, beats = np.ones((2, len(TEST.time_s)))
    end = np.argmax(TEST["phase"] == RECOVERY)
    gain[end - 6], gain[end - 20], gain[end - 19 : end - 16], beats[[end - 3, end - 9]] = 3, 0.02, 1.4, (1.3, 0)
    damaged = TEST.with_columns(hr_bpm=TEST["hr_bpm"] * beats, **{gas: TEST[gas] * gain for gas in GASES})
    for name in ("peak_vo2_ml_min", "ve_vco2_slope", "peak_hr_bpm"):
        assert cpet.analyze(damaged).features[name] == pytest.approx(VALUES[name], rel=0.02)


def blanked(start_s, end_s):
    gone = (TEST.time_s > start_s) & (TEST.time_s < end_s)
    return TEST.with_columns(**{gas: np.where(gone, np.nan, TEST[gas]) for gas in GASES})


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        (TEST.rows(slice(25)), "no exercise"),
        (TEST.rows(slice(1)), "no exercise"),
        (blanked(0, 9999), "no gas exchange"),
        (blanked(200, 600), "missing for"),
        (blanked(600, 9999), "peak is unknown"),
        (cpet.simulate(exercise_s=40), "too short"),
        (TEST.with_columns(ve_l_min=TEST["ve_l_min"] / 10), "VE/VO2"),
    ],
)
def test_an_unusable_test_says_why_and_gives_no_values(test, reason):
    analysis = cpet.analyze(test)
    assert reason in analysis.quality.reason
    assert set(analysis.to_dict()["features"].values()) == {None}


def test_a_gap_is_reported_and_spoils_nothing_else():
    analysis = cpet.analyze(TEST.rows((TEST.time_s < 200) | (TEST.time_s > 320)))
    assert analysis.quality.missing_share == pytest.approx(100 / 600, abs=0.03)
    assert analysis.features["peak_vo2_ml_min"] == pytest.approx(VALUES["peak_vo2_ml_min"], rel=0.005)


def test_every_missing_value_has_its_reason():
    analysis = cpet.analyze(replace(without(TEST, "hr_bpm"), subject={"age": 50}))
    assert {name for name, value in analysis.features.items() if np.isnan(value)} == set(analysis.unmeasured)
    assert all(analysis.unmeasured.values())
    assert analysis.unmeasured["peak_vo2_pct_friend"] == "needs the sex, height, weight"


def test_friend_is_not_used_where_obesity_takes_it_out_of_its_range():
    analysis = cpet.analyze(cpet.simulate(1600, sex="female", height=160, weight=115))
    assert "at this weight" in analysis.unmeasured["peak_vo2_pct_friend"]
    assert analysis.features["peak_vo2_pct_wasserman"] == pytest.approx(88, abs=3)


def test_a_height_in_metres_is_refused():
    with pytest.raises(InputError, match="Give years, cm and kg"):
        cpet.read(TEST, height=1.76)


def test_breathing_reserve_comes_from_the_mvv_or_else_the_fev1():
    peak_ve = VALUES["peak_ve_l_min"]
    reserves = [
        cpet.analyze(TEST, **given).features["breathing_reserve_pct"]
        for given in ({"fev1": "3,0 L"}, {"fev1": 3, "mvv": 100})
    ]
    assert reserves == pytest.approx([100 * (1 - peak_ve / 120), 100 - peak_ve])


@pytest.mark.parametrize(
    ("preamble", "mvv_l_min"),
    [
        ("FEV1 (l):,3.0\nMVV (l/min):,0", 120),
        ("FEV1,3000,mL", 120),
        ("FEV1: 3 L\nMVV,100", 100),
        ("FEV1 % pred,82", np.nan),
        (",Predicted,Measured\nFEV1 (L),3.9,3.0", 120),
        (",Predicted,Measured\nFEV1 (L),3.9,", np.nan),
        (",Before,After\nFEV1 (L),3.9,3.0", np.nan),
        ("FEV1,82", np.nan),
    ],
)
def test_a_folder_takes_lung_function_from_each_export_that_leaves_no_doubt_of_it(preamble, mvv_l_min, tmp_path):
    (tmp_path / "a.csv").write_text(f"{preamble}\n{TEST.to_frame().to_csv(index=False)}")
    reserve = pc.features(tmp_path, kind="cpet", jobs=1)["breathing_reserve_pct"].item()
    assert reserve == pytest.approx(100 * (1 - VALUES["peak_ve_l_min"] / mvv_l_min), nan_ok=True)
    given = cpet.analyze(tmp_path / "a.csv", fev1=2).features["breathing_reserve_pct"]
    assert given == pytest.approx(100 * (1 - VALUES["peak_ve_l_min"] / 80))


def test_end_tidal_co2_and_saturation_are_taken_at_their_times():
    saturation = np.interp(TEST.time_s, [400, 660, 720, 780], [98, 90, 90, 97])
    saturation[-60] = 0
    petco2 = np.interp(TEST.time_s, [120, 300, 550, 720], [35, 42, 42, 33])
    values = cpet.analyze(
        TEST.with_columns(spo2_pct=np.where(saturation, saturation, np.nan), petco2_mmhg=petco2)
    ).features
    expected = {"resting_petco2_mmhg": 35, "vt1_petco2_mmhg": 42, "lowest_spo2_pct": 90, "spo2_drop_pct": 8}
    assert {name: values[name] for name in expected} == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("bin_s", [0.1, 10])
@pytest.mark.parametrize(
    ("cycle_s", "until_s", "present"), [(45, 999, 1), (60, 600, 1), (100, 999, 1), (60, 360, 0), (60, 0, 0)]
)
def test_oscillatory_ventilation_must_last_most_of_the_exercise(cycle_s, until_s, present, bin_s):
    swing = 1 + 0.2 * np.sin(2 * np.pi * TEST.time_s / cycle_s) * (TEST.time_s < until_s)
    test = cpet.binned(TEST.with_columns(**{gas: TEST[gas] * swing for gas in GASES}), bin_s)
    assert cpet.analyze(test).features["oscillatory_ventilation"] == present


def test_no_slope_is_given_that_hangs_on_an_end_that_only_the_gases_show():
    time_s = np.arange(0.0, 460, 3)
    vo2, vco2, ve = (
        np.interp(time_s, [60, 270, 330, 460], levels)
        for levels in ((400, 780, 790, 500), (330, 680, 860, 600), (15, 35, 33, 24))
    )
    test = cpet.ExerciseTest({"time_s": time_s, "vo2_ml_min": vo2, "vco2_ml_min": vco2, "ve_l_min": ve})
    assert "where the exercise ended" in cpet.analyze(test).unmeasured["ve_vco2_slope"]
    marked = test.with_columns(phase=np.where(time_s <= 270, EXERCISE, RECOVERY))
    assert cpet.analyze(marked).features["ve_vco2_slope"] == pytest.approx(20 / 0.35, rel=0.01)
