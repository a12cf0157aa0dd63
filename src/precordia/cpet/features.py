"""What the default model sees: seven established values, from the exercise's rows alone."""

import numpy as np

from precordia.core.errors import UnusableRecordingError
from precordia.core.features import FeatureRows
from precordia.cpet import norms
from precordia.cpet.analysis import ExerciseAnalysis
from precordia.cpet.averaging import Averager, lowest
from precordia.cpet.capacity import is_ungraded
from precordia.cpet.cleaning import without_errant_rows
from precordia.cpet.data import ExerciseTest
from precordia.cpet.heart import MAX_O2_PULSE_ML, final_heart_rate_bpm
from precordia.cpet.sensors import without_stuck_heart_rate

AS_REPORTED = ("peak_vo2_ml_kg_min", "ve_vco2_slope", "oues_ml_min", "peak_o2_pulse_ml", "peak_hr_bpm")


def physiology(test: ExerciseTest, analysis: ExerciseAnalysis) -> FeatureRows:
    reported = dict(analysis.features)
    if is_ungraded(analysis.protocol):
        raise UnusableRecordingError(f"{analysis.protocol.why_ungraded}, so the patient's capacity was not tested")
    if np.isnan(reported["ve_vco2_slope"]):
        raise UnusableRecordingError(analysis.unmeasured["ve_vco2_slope"])
    (lowest_bpm, peak_bpm), peak_vo2 = _heart_rates(test, analysis), reported["peak_vo2_ml_min"]
    reported |= {"peak_hr_bpm": peak_bpm, "peak_o2_pulse_ml": peak_vo2 / peak_bpm}
    # Whether a file names its ergometer, or records a rest, depends on the lab. So these two rely on neither.
    predicted = norms.share_of_predicted(peak_vo2, norms.wasserman_peak_vo2_ml_min, test.subject, treadmill=False)
    reserve = norms.chronotropic_index(peak_bpm, lowest_bpm, test.subject.get("age", np.nan))
    derived = {"peak_vo2_pct_wasserman_cycle": 100 * predicted, "exercise_chronotropic_index": reserve}
    return FeatureRows.single({name: reported[name] for name in AS_REPORTED} | derived)


def peak_doubts(test: ExerciseTest, analysis: ExerciseAnalysis) -> dict[str, str]:
    """Why the peak values that a model sees may not be the patient's limit.

    A normal peak VO2 shows no limit here, since a fit person passes it at a heart rate that a model finds low.
    """
    doubts, rer = {}, round(analysis.features["peak_rer"], 2)
    if rer < norms.ERS_MAXIMAL_RER and not norms.is_at_a_limit(analysis.features):
        doubts["submaximal"] = f"the effort may have been submaximal (RER {rer:.2f}, under {norms.ERS_MAXIMAL_RER})"
    if analysis.basis.leak:
        doubts["leak"] = analysis.basis.leak.cause
    if "peak_hr_bpm" in analysis.unmeasured and (peak_bpm := _heart_rates(test, analysis)[1]) > 0:
        doubts["heart-rate"] = f"the peak heart rate of {peak_bpm:.0f} may be paced, stuck or miscounted"
    return doubts


def _heart_rates(test: ExerciseTest, analysis: ExerciseAnalysis) -> tuple[float, float]:
    """The lowest and the peak. Released models learned from paced and irregular ones, though the report doubts them."""
    averages = Averager(without_errant_rows(without_stuck_heart_rate(test.rows(analysis.phases.exercise))))
    peak_bpm = final_heart_rate_bpm(averages)
    is_possible = analysis.features["peak_vo2_ml_min"] / peak_bpm <= MAX_O2_PULSE_ML
    return lowest(averages.mean("hr_bpm", averages.window_ends())), peak_bpm if is_possible else np.nan
