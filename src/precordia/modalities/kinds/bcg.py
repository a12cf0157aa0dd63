"""BCG as a modality."""

from precordia import bcg
from precordia.bcg.recipes import RECIPES
from precordia.dsp.devices import device_changes
from precordia.modalities.waveforms import waveform_modality

MODALITY = waveform_modality(
    probe=lambda: bcg.simulate(66, 100),
    analyze=bcg.analyze,
    recipes=RECIPES,
    doubts=lambda _, night: {reading: f"the heart rate may be {reading}" for reading in night.doubts},
    beat_band_hz=(2.0, 12.0),
    device_changes=device_changes(low_pass_hz=10, high_pass_hz=2, rate_hz=50),
)
