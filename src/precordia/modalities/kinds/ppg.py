"""PPG as a modality."""

from precordia import ppg
from precordia.dsp.devices import device_changes
from precordia.modalities.waveforms import waveform_modality
from precordia.ppg.recipes import RECIPES

MODALITY = waveform_modality(
    probe=lambda: ppg.simulate(12, 125),
    analyze=ppg.analyze,
    recipes=RECIPES,
    doubts=lambda _, pulse: {"steps": "the beats may be steps or noise"} if pulse.assumes_rest else {},
    device_changes=device_changes(low_pass_hz=5, high_pass_hz=0.5, rate_hz=50),
)
