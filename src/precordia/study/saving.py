"""The model that a study saves: its card, and its file."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from precordia.core.arrays import Floats, Ints
from precordia.core.finding import Finding
from precordia.core.target import Labels
from precordia.io.files import is_url
from precordia.modelfile.archive import pack_model
from precordia.modelfile.card import CohortCard, TargetCard
from precordia.modelfile.graphs import NotSavableError
from precordia.modelfile.model import Model
from precordia.study.result import TargetResult
from precordia.study.sample import Sample

VISITS_CHECKED_ON_SAVING = 300


def cohort_card(
    results: Mapping[str, TargetResult],
    origin: Mapping[str, Any],
    findings: Sequence[Finding],
    counted: Sequence[Labels] = (),
    apparent: Sequence[float] = (),
) -> CohortCard:
    """Patients are `counted` for each target: by default, those who were scored."""
    counted = counted or [result.labels for result in results.values()]
    targets = {
        text: TargetCard(
            dict(zip(labels.target.outputs, labels.class_counts.tolist(), strict=True)),
            result.chosen,
            result.model,
            tuple(result.details.operating_points or ()),
            apparent_score,
        )
        for (text, result), labels, apparent_score in zip(
            results.items(), counted, apparent or repeat(None), strict=False
        )
    }
    # An address may carry a password or a signature.
    path = urlsplit(origin["cohort"]).path if is_url(origin["cohort"]) else origin["cohort"]
    return CohortCard(
        Path(path).name,
        max(labels.n_patients for labels in counted),
        tuple(sorted({finding.code for finding in findings})),
        tuple(sorted({finding.code for finding in findings if not finding.is_closed})),
        targets,
        **{key: origin[key] for key in ("credit", "simulated", "data_digest", "versions")},
    )


def model_file(model: Model, sample: Sample) -> tuple[bytes | None, list[str]]:
    """The file's bytes, or a note on why there are none."""
    visits = sample.trained(sample.labels[0]).labelled[:VISITS_CHECKED_ON_SAVING]
    try:
        return pack_model(model, partial(_answers, sample, visits)), []
    except NotSavableError as error:
        return None, [f"No model file was written, as {error}."]


def _answers(sample: Sample, visits: Ints, model: Model) -> Floats:
    chains = [chain for part in model.targets for chain in part.chains]
    return np.concatenate(
        [chain.predict(sample.design(chain.view), visits) / chain.scale for chain in chains], axis=None
    )
