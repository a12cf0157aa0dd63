"""Each kind of target and of split, on a small and a large registry with several visits a patient."""

from functools import partial

import numpy as np
import pandas as pd

import precordia as pc
from benchmarks.harness import Case, precordia

VISITS, MARKERS, FOLLOW_UP_DAYS = 3, 12, 3_650
JOBS = {
    "classes by visit": {"target": "sbp>=140 or dbp>=90"},
    "a number": {"target": "sbp"},
    "an event by a horizon": {"target": "died", "time": "days", "horizon": 1_825},
    "beside an existing score": {"target": "ill", "baseline": "score", "added": "marker0"},
    "a later test set": {"target": "ill", "test": "date>=2018-01-01"},
    "folds by site": {"target": "ill", "split": "site"},
}
INPUTS = ["age", "sex", *(f"marker{number}" for number in range(MARKERS))]


def registry(n_patients, seed=0):
    rng, patient = np.random.default_rng(seed), np.arange(n_patients).repeat(VISITS)
    visit, traits = np.tile(np.arange(VISITS), n_patients), rng.normal(size=(n_patients, MARKERS))
    age, markers = rng.integers(30, 85, n_patients), traits[patient] + rng.normal(0, 0.5, (len(patient), MARKERS))
    risk = traits[:, :3] @ [0.7, -0.5, 0.4] + 0.03 * (age - 60)
    death_days = rng.exponential(9_000 * np.exp(-risk))
    left_days = np.minimum(rng.exponential(12_000, n_patients), FOLLOW_UP_DAYS)
    first_day = rng.integers(0, 3_650, n_patients)
    table = {
        "patient": [f"P{number:06}" for number in patient],
        "date": np.datetime64("2010-01-01") + first_day[patient] + 30 * visit,
        "site": rng.choice(["north", "south", "east", "west"], n_patients)[patient],
        "age": age[patient],
        "sex": rng.choice(["F", "M"], n_patients)[patient],
        **dict(zip(INPUTS[2:], markers.T, strict=True)),
        "score": (risk + rng.normal(size=n_patients))[patient],
        "sbp": np.round(130 + 9 * risk[patient] + 4 * markers[:, 3] + rng.normal(0, 10, len(patient))),
        "dbp": np.round(80 + 4 * risk[patient] + rng.normal(0, 8, len(patient))),
        "ill": (risk > rng.logistic(1, size=n_patients))[patient].astype(int),
        "died": (death_days < left_days)[patient].astype(int),
        "days": np.ceil(np.minimum(death_days, left_days))[patient],
    }
    return pd.DataFrame(table).round(dict.fromkeys([*INPUTS[2:], "score"], 3))


def cases(scratch):
    out = ("--out", scratch / "out", "--overwrite")
    for n_patients in (500, 30_000):
        registry(n_patients).to_csv(path := scratch / f"{n_patients}.csv", index=False)
        size = f"{n_patients:,} patients x {VISITS} visits"
        for name, settings in JOBS.items():
            options = [part for setting, value in settings.items() for part in (f"--{setting}", value)]
            yield Case(
                f"`study`: {name}",
                "command",
                size,
                precordia("study", path, "--inputs", ",".join(INPUTS), *options, *out),
            )
            keywords = dict(settings)
            yield Case(
                f"`run_study`: {name}",
                "Python",
                size,
                partial(pc.run_study, path, keywords.pop("target"), inputs=INPUTS, **keywords),
            )
