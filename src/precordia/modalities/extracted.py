"""What is kept of a recording once it has been analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from precordia.core.arrays import Floats, Ints
from precordia.core.features import FeatureRows


@dataclass(frozen=True, eq=False)
class Extracted:
    """With a `reason` the recording was refused, and has no `rows`. `doubts` say why its features may mislead.

    `rows` holds each recipe's features; `measures` the features that `inspect` shows; `device` what the recording
    shows of its device.
    """

    reason: str | None = None
    rows: Mapping[str, FeatureRows] = field(default_factory=dict)
    measures: FeatureRows = field(default_factory=lambda: FeatureRows.single({}))
    acquisition: Mapping[str, float] = field(default_factory=dict)
    demographics: Mapping[str, float | str] = field(default_factory=dict)
    fingerprint: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    digest: str = ""
    opening: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    device: Mapping[str, float] = field(default_factory=dict)
    doubts: Mapping[str, str] = field(default_factory=dict)
