"""CPET as a modality."""

from functools import partial

import numpy as np

from precordia import cpet
from precordia.core.arrays import Floats
from precordia.core.cohort import RecordingSource
from precordia.cpet.baselines import first_component, flowchart, series
from precordia.cpet.devices import acquisition, sampling_interval_s, with_gain_error, with_noise
from precordia.cpet.features import peak_doubts, physiology
from precordia.cpet.norms import CLASSES
from precordia.cpet.wavelets import RECIPES
from precordia.modalities.registry import Modality

PROBE_SUBJECT = {"age": 61.0, "sex": "female", "height": 164.0, "weight": 83.0}


def _read(recording: RecordingSource) -> cpet.ExerciseTest:
    stated = {role: value for role, value in recording.demographics.items() if role in PROBE_SUBJECT}
    return cpet.read(recording.source, recording.channel, **stated)


def _probe() -> dict[str, Floats]:
    test = cpet.simulate(1500, exercise_s=480, rest_s=60, recovery_s=90, weight=83)
    return {name: values.astype(np.float32) for name, values in test.columns.items()}


MODALITY = Modality(
    read=_read,
    analyze=cpet.analyze,
    recipes={"default": physiology, "flowchart": flowchart, "pca": first_component, "series": series, **RECIPES},
    acquisition=acquisition,
    device_traits=lambda test, _: {"sampling_interval_s": sampling_interval_s(test)},
    doubts=peak_doubts,
    samples=lambda test: test["vo2_ml_min"][~np.isnan(test["vo2_ml_min"])],
    probe=_probe,
    from_probe=lambda arrays: cpet.ExerciseTest(arrays, PROBE_SUBJECT, "cycle"),
    device_changes={
        "averaging over 15 s": partial(cpet.binned, bin_s=15),
        "averaging over 30 s": partial(cpet.binned, bin_s=30),
        "flow 5% too high": partial(with_gain_error, gain=1.05),
        "5% noise": partial(with_noise, share=0.05),
    },
    demographics=lambda test: test.subject,
    date=lambda test: test.date,
    uses_demographics=True,
    default_model="logistic",
    classes=CLASSES,
)
