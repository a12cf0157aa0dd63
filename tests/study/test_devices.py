"""A lone recording from another device, and learning across devices."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.signal

import precordia as pc
from precordia.core.analysis import Span
from precordia.core.features import DEMOGRAPHICS_BLOCK
from precordia.core.runner import Runner
from precordia.datasets.simulated import simulated_table
from precordia.dsp.device_traits import device_traits
from precordia.dsp.filters import band_limit
from precordia.evaluation.shift import REFUSED_DISTANCE, Reference
from precordia.modelfile.devices import TRAITS, known_devices, unknown_devices
from precordia.models.portable import PortableRegressor

TARGET = "sbp>=132"
UNKNOWN = "a device that the model does not know"
FORMER = "earlier device, for which it is no longer calibrated"


def rerecorded(rows, change):
    return rows.assign(ppg=[change(signal) for signal in rows["ppg"]])


def at_rate(signal, rate_hz):
    values = scipy.signal.resample_poly(signal.values, rate_hz, round(signal.rate_hz), padtype="line")
    return pc.Signal(values, rate_hz)


def noisy(signal, share=0.2):
    noise = np.random.default_rng(0).normal(0, share * signal.values.std(), len(signal.values))
    return replace(signal, values=signal.values + noise)


def wandering(signal):
    time_s = np.arange(len(signal.values)) / signal.rate_hz
    return replace(signal, values=signal.values + 0.3 * np.sin(2 * np.pi * 0.1 * time_s))


def filtered(signal, low_hz, high_hz):
    return replace(signal, values=band_limit(signal.values, signal.rate_hz, low_hz, high_hz))


def study(rows, **settings):
    return pc.run_study(rows, TARGET, repeats=1, jobs=1, **settings)


@pytest.fixture(scope="module")
def home():
    return rerecorded(simulated_table(60, duration_s=17), wandering)


@pytest.fixture(scope="module")
def new():
    return rerecorded(simulated_table(24, duration_s=17, seed=1), wandering)


@pytest.fixture(scope="module")
def model(home, tmp_path_factory):
    return pc.load_model(pc.save(study(home), tmp_path_factory.mktemp("home") / "out") / "model.precordia")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda signal: at_rate(signal, 250), "sampling rate 250 Hz against 125 Hz"),
        (lambda signal: at_rate(at_rate(signal, 50), 125), "roll-off"),
        (noisy, "noise floor"),
        (lambda signal: replace(signal, values=np.round(40 * signal.values / np.ptp(signal.values))), "resolution"),
        (lambda signal: filtered(signal, 0.5, None), "slow waves"),
    ],
)
def test_a_lone_recording_from_another_device_is_refused_with_what_differs(model, new, change, named):
    patient = rerecorded(new[:1], change)
    answer, forced = (model.predict(patient, accept_shift=flag).iloc[0] for flag in (False, True))
    assert answer["decision"] == "refused"
    assert all(text in answer["reason"] for text in (UNKNOWN, named, "recalibrate"))
    assert 0 < forced["probability"] < 1
    assert "forced" in forced["reason"]


@pytest.mark.parametrize(
    "change",
    [
        lambda signal: signal,
        lambda signal: replace(signal, values=np.round(2000 - 900 * signal.values)),
        lambda signal: replace(signal, values=signal.values.round(3), rate_hz=124.6),
    ],
)
def test_gain_polarity_saved_decimals_and_a_slow_clock_are_the_same_device(model, new, change):
    assert "refused" not in set(model.predict(rerecorded(new, change))["decision"])


def test_another_scale_keeps_its_probability_but_gets_no_decision_unless_forced(model, new):
    louder = rerecorded(new, lambda signal: replace(signal, values=50 * signal.values))
    plain, scaled, forced = model.predict(new), model.predict(louder), model.predict(louder, accept_shift=True)
    assert set(scaled["decision"]) == {"uncertain"} != set(plain["decision"])
    assert forced["decision"].tolist() == plain["decision"].tolist()
    assert forced["reason"].str.contains("forced").all()
    assert scaled["probability"].tolist() == pytest.approx(plain["probability"].tolist(), abs=1e-4)
    assert scaled["reason"].str.contains(r"may come from another device.*wave height \d\d").all()
    assert set(scaled["meaning"]) == {""} != set(plain["meaning"])
    assert not plain["reason"].str.contains("device").any()


def showing(traits):
    """Visits of one recording each, with these rows of traits."""
    shown = [dict(zip(TRAITS, row, strict=True), rate_hz=100, n_clips=9, rounding_db=-200) for row in traits]
    return SimpleNamespace(usable=lambda _: [(n, SimpleNamespace(device=row)) for n, row in enumerate(shown)])


def devices_of(traits):
    return known_devices(showing(traits), "ppg", *[np.arange(len(traits))] * 2)


@pytest.mark.parametrize("n_patients", [5, 8, 20, 100])
def test_a_cohort_of_any_size_refuses_few_of_its_own_devices_patients(n_patients):
    rng, n_refused = np.random.default_rng(0), 0
    for _ in range(40):
        traits = 5 * rng.standard_t(6, (n_patients + 50, len(TRAITS))) + 5 * rng.normal(size=(n_patients + 50, 1))
        mismatches = unknown_devices(devices_of(traits[50:]), showing(traits[:50]), "ppg")
        n_refused += sum(mismatch.is_certain for mismatch in mismatches.values())
    assert n_refused / 2000 <= 0.01


def test_a_few_dozen_patients_are_enough_to_doubt_another_scale():
    rng, n_doubted = np.random.default_rng(0), 0
    for _ in range(20):
        traits = 5 * rng.standard_t(6, (45, len(TRAITS)))
        traits[:20, list(TRAITS).index("height_db")] += 60
        n_doubted += len(unknown_devices(devices_of(traits[20:]), showing(traits[:20]), "ppg"))
    assert n_doubted / 400 > 0.9


def test_a_device_that_is_near_the_limit_in_shape_and_in_scale_is_doubted_and_few_of_the_models_own():
    traits = np.random.default_rng(0).normal(0, 10, (700, len(TRAITS)))
    traits[:100, -5:] += 23
    mismatches = unknown_devices(devices_of(traits[500:]), showing(traits[:500]), "ppg")
    assert sum(visit < 100 for visit in mismatches) >= 75
    assert sum(visit >= 100 for visit in mismatches) <= 0.04 * 400


def test_a_subgroup_is_no_shift_to_few_training_patients_with_many_features():
    rng = np.random.default_rng(0)
    loadings = rng.normal(0, 0.4, (6, 200))
    for _ in range(10):
        trained, older = rng.normal(size=(2, 30, 6))
        older[:, 0] += 0.7
        reference = Reference.fit(tuple(map(str, range(200))), np.exp(trained @ loadings), np.arange(30))
        subgroup = np.exp(older @ loadings)
        distances = [reference.cohort_distance(rows, np.arange(30)) for rows in (subgroup, subgroup + 3)]
        assert distances[0] < REFUSED_DISTANCE < distances[1]


def test_traits_that_are_each_in_range_but_never_go_together_are_another_device():
    traits = np.random.default_rng(0).normal(0, 10, (100, 1)) * np.ones(len(TRAITS))
    new = np.zeros((2, len(TRAITS)))
    new[0], new[1, :2] = 10, (10, -10)
    (visit, mismatch), *others = unknown_devices(devices_of(traits), showing(new), "ppg").items()
    assert (visit, mismatch.is_certain, others) == (1, True, [])
    assert all(words in mismatch.differences for words in ("8 to 12 Hz 10 dB", "12 to 18 Hz -10 dB"))


def test_a_device_keeps_no_trace_of_a_trait_in_which_one_patient_differs():
    traits = np.random.default_rng(0).normal(size=(30, len(TRAITS)))
    traits[:, 0] = 8.5
    (alike,) = devices_of(traits)
    traits[3, 0] = 7.3
    (differing,) = devices_of(traits)
    np.testing.assert_allclose(differing.usual, alike.usual)
    np.testing.assert_allclose(differing.covariance, alike.covariance)


def test_traits_come_from_the_clean_part_and_do_not_follow_the_length():
    signal = pc.ppg.simulate(120, 125)
    spoilt = replace(signal, values=np.r_[noisy(signal, 5).values[:10_000], np.nan, signal.values[10_001:]])
    whole, short, rest = (
        device_traits(*given, (0.5, 8))
        for given in ((signal, ()), (signal.between(0, 5), ()), (spoilt, [Span(0, 80.1, "movement")]))
    )
    assert rest == pytest.approx(whole, abs=3)
    assert short == pytest.approx(
        whole | {"slow_waves_db": np.nan, "wander_db": np.nan, "n_clips": 2}, abs=3, nan_ok=True
    )


def test_each_of_a_cohorts_devices_is_known_but_none_between_them_nor_one_of_four_patients(home, new):
    rough, fast = (lambda signal: noisy(signal, 0.6)), (lambda signal: at_rate(signal, 250))
    result = study(pd.concat([home[:28], rerecorded(home[28:56], rough), rerecorded(home[56:], fast)]))
    assert [device.settings[1] for device in result.model.intake.devices] == [125, 125]
    assert result.predictions["reason"].str.contains(UNKNOWN).sum() == 4
    changes = (lambda signal: signal, rough, lambda signal: noisy(signal, 0.14), fast)
    reasons = [result.model.predict(rerecorded(new[:1], change))["reason"][0] for change in changes]
    assert [UNKNOWN in reason for reason in reasons] == [False, False, True, True]


def test_a_portable_model_answers_on_another_device_and_says_so(home, new):
    portable = study(home, portable=True).model
    answers = portable.predict(rerecorded(new, lambda signal: filtered(at_rate(signal, 250), 0.7, 6)))
    assert answers["probability"].notna().all()
    assert answers["reason"].str.contains("has not met").all()
    assert set(answers["meaning"]) == {""} != set(portable.predict(new)["meaning"])
    assert not portable.predict(new)["reason"].str.contains("device").any()
    assert portable.recipes == {"ppg": ["portable"]}


@pytest.mark.parametrize("target", [TARGET, "sbp"])
def test_on_an_unmet_device_the_pulse_alone_decides_nothing(target):
    portable = pc.run_study(simulated_table(60, effect=3, duration_s=4), target, portable=True, repeats=1, jobs=1).model
    rows = simulated_table(16, effect=3, duration_s=4, seed=1).assign(age=55, sex="female", height=165, weight=70)
    known, unmet = map(portable.predict, (rows, rerecorded(rows, lambda signal: at_rate(signal, 250))))
    if target == TARGET:
        assert unmet["probability"].tolist() == pytest.approx(known["probability"].tolist(), abs=0.1)
        assert {"negative", "positive"} <= set(known["decision"])
        assert not {"negative", "positive"} <= set(unmet["decision"])
    else:
        widths = [(answers["high"] - answers["low"]).mean() for answers in (known, unmet)]
        assert widths[1] > widths[0] + 2
        assert unmet["estimate"].between(unmet["low"], unmet["high"]).all()


@pytest.mark.parametrize("portable", [False, True])
def test_only_a_portable_model_does_without_a_feature_that_was_always_measured(home, new, portable):
    model = study(home[:30], portable=portable).model
    observed = model.observe(pc.read_cohort(new[:1]), Runner(1))
    domain = model.intake.domains[0]
    design, name = observed.design(domain.view), domain.reference.names[domain.always_measured.argmax()]
    design.values[0, design.names.index(name)] = np.nan
    triage = model.intake.triage(observed)
    assert len(triage.answered) == portable
    assert name in triage.reasons()[0]


def test_a_model_of_the_heart_rate_is_not_refused_for_the_pulses_shape(home, new):
    by_rate = study(home, inputs=["ppg.heart_rate_bpm", "age"]).model
    assert by_rate.predict(rerecorded(new, lambda signal: filtered(signal, 0.7, 4)))["probability"].notna().all()


def test_another_bed_sensor_is_refused():
    def nights(seeds, **sensor):
        signals = [pc.bcg.simulate(66, 100, person=seed, seed=seed, **sensor) for seed in seeds]
        return pd.DataFrame({"patient": seeds, "ill": np.array(seeds) % 2, "bcg": signals})

    bed = pc.run_study(nights(range(12)), "ill", model="linear", repeats=1, jobs=1).model
    assert bed.predict(nights([20, 21], gain=30))["probability"].notna().all()
    assert UNKNOWN in bed.predict(nights([20], noise=0.002))["reason"][0]


def test_a_cart_that_averages_is_refused_by_a_model_of_single_breaths():
    tests = [pc.cpet.simulate(1400 + 900 * (seed % 2) + 20 * seed, exercise_s=300, seed=seed) for seed in range(13)]
    rows = pd.DataFrame({"patient": range(13), "fit": np.arange(13) % 2, "cpet": pd.Series(tests, dtype=object)})
    cart = pc.run_study(rows[:12], "fit", repeats=1, jobs=1).model
    averaged = rows[12:].assign(cpet=pd.Series({12: pc.cpet.binned(tests[12], 30)}, dtype=object))
    assert cart.predict(rows[12:])["probability"].notna().all()
    assert "averaging 30 s against breath by breath" in cart.predict(averaged)["reason"][0]


def two_devices(effects, n=400, seed=0):
    """Columns of age and a pulse. The second device reads the pulse higher, and its patients' pressure is higher."""
    rng, device = np.random.default_rng(seed), np.arange(n) % 2
    age, pulse, noise = rng.normal(size=(3, n))
    return (
        np.column_stack([age, pulse + 3 * device]),
        age + np.take(effects, device) * pulse + 2 * device + noise,
        device,
    )


@pytest.mark.parametrize(
    ("effects", "least", "most"), [((0, 0), -0.1, 0.1), ((1, 0), -0.1, 0.1), ((1, -1), 0, 0), ((1, 1), 0.8, 1.2)]
)
def test_a_pulse_earns_only_the_weight_that_holds_on_the_device_left_out(effects, least, most):
    rows, pressure, device = two_devices(effects)
    fitted = PortableRegressor([DEMOGRAPHICS_BLOCK, "ppg.shape"]).fit(rows, pressure, devices=device)
    per_age, per_pulse = fitted.predict(np.eye(2)) - fitted.predict(np.zeros((1, 2)))
    assert least <= per_pulse <= most
    assert per_age == pytest.approx(1, abs=0.2)


def test_a_device_kept_for_the_ill_teaches_a_portable_model_nothing():
    rows = simulated_table(60, effect=0, duration_s=4).assign(sbp=np.repeat([120, 150], 30))
    rows = pd.concat([rows[:30], rerecorded(rows[30:], lambda signal: filtered(at_rate(signal, 250), 0.7, 6))])
    plain, portable = (study(rows, portable=flag).targets[TARGET].model["auroc"].value for flag in (False, True))
    assert plain > 0.95 > 0.65 > portable


@pytest.mark.parametrize("target", [TARGET, "sbp"])
def test_recalibration_drops_a_pulse_that_tells_nothing_on_the_new_device(target, tmp_path):
    def elsewhere(n, seed):
        rows = rerecorded(simulated_table(n, duration_s=4, seed=seed), lambda signal: at_rate(signal, 250))
        return rows.assign(sbp=(78 + rows["age"] + np.random.default_rng(0).normal(0, 6, n)).round())

    original = pc.run_study(simulated_table(80, effect=2, duration_s=4), target, repeats=1, jobs=1).model
    result = pc.validate(original, elsewhere(40, 1), recalibrate=True, jobs=1)
    saved, new = pc.load_model(pc.save(result, tmp_path / "out") / "model.precordia"), elsewhere(40, 2)
    column = "probability" if target == TARGET else "estimate"
    answers = (original.predict(new, accept_shift=True), saved.predict(new))
    before, after = (answer[column].corr(new["sbp"], method="spearman") for answer in answers)
    assert before + 0.1 < new["age"].corr(new["sbp"], method="spearman") - 0.03 < after
    assert not answers[1]["reason"].str.contains("shift").any()
    assert FORMER in saved.predict(simulated_table(1, duration_s=4))["reason"][0]


def test_a_failed_recalibration_elsewhere_answers_on_neither_device_and_one_at_home_goes_on(model, new):
    unrelated = new.sort_values("sbp").assign(sbp=np.resize([120, 150, 150, 120], len(new)))
    elsewhere = rerecorded(unrelated, lambda signal: at_rate(signal, 250))
    moved, stayed = (pc.validate(model, rows, recalibrate=True, jobs=1).model for rows in (elsewhere, unrelated))
    assert not any(adjusted.card["validations"][0]["shown_to_work"] for adjusted in (moved, stayed))
    at_home, there = (moved.predict(rows[:1]).iloc[0] for rows in (new, elsewhere))
    assert at_home["decision"] == there["decision"] == "refused"
    assert FORMER in at_home["reason"]
    assert UNKNOWN in there["reason"]
    assert stayed.predict(new[:1])["probability"].notna().all()


def test_a_recalibration_that_probably_works_answers_on_the_new_device_and_says_that_it_is_unproven(model):
    rows = rerecorded(simulated_table(30, effect=0, duration_s=4, seed=3), lambda signal: at_rate(signal, 250))
    rows = rows.assign(sbp=(78 + rows["age"] + np.random.default_rng(1).normal(0, 14, 30)).round())
    result = pc.validate(model, rows, recalibrate=True, jobs=1)
    assert not result.model.card["validations"][0]["shown_to_work"]
    assert any("more patients are needed" in note for note in result.notes)
    assert result.model.predict(rows[:5])["probability"].notna().all()


def test_a_cohort_without_demographics_recalibrates_and_says_how_well(model, new):
    result = pc.validate(model, new.assign(age=np.nan, sex=np.nan), recalibrate=True, jobs=1)
    score = result.targets[TARGET].details.recalibrated["auroc"].value
    assert any(f"out of fold is {score:.2f}" in note for note in result.notes)
    assert result.model.predict(new[:1])["probability"].notna().all()


def test_the_noise_of_rounding_a_quiet_devices_samples_is_not_another_device(home, new):
    def quiet(signal):
        return filtered(filtered(signal, None, 10), None, 10)

    def rounded(signal):
        return replace(signal, values=np.round(400 * signal.values / np.ptp(signal.values)))

    model, patients = study(rerecorded(home[:24], quiet), model="linear").model, rerecorded(new[:6], quiet)
    exact, saved = (model.predict(rows)["probability"] for rows in (patients, rerecorded(patients, rounded)))
    assert saved.tolist() == pytest.approx(exact.tolist(), abs=0.03)
    assert UNKNOWN in model.predict(rerecorded(patients[:1], lambda signal: rounded(noisy(signal))))["reason"][0]


@pytest.mark.parametrize("is_bounded", [False, True])
def test_one_rare_event_is_a_gross_outlier_only_to_a_model_that_it_could_carry_off(is_bounded):
    rows = np.random.default_rng(0).normal(size=(103, 60))
    rows[100, 0], rows[101] = 500, 10 * rows[101]
    reference = Reference.fit(tuple(map(str, range(60))), rows[:100], np.arange(100), is_bounded)
    assert reference.is_gross_outlier(rows[100:]).tolist() == [not is_bounded, True, False]


def test_only_a_model_that_bounds_its_inputs_overlooks_one_wild_feature(model, home):
    assert model.intake.domains[0].reference.is_bounded
    assert not study(home[:24], model="logistic").model.intake.domains[0].reference.is_bounded
