"""What training patients in a validation add to its AUROC, and whether a good verdict ever rests on them.

python -m benchmarks.accuracy.overlap [--cohorts N] [--first-seed N]

Each model is validated on 200 new patients, and again with some of those replaced by its training patients.
A good verdict is unearned if the cohort of all new patients did not get one, with no allowance for overlap.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

import precordia as pc
from benchmarks.accuracy.audit_findings import table
from precordia.modelfile.model import Model

SHARES = (0.0, 0.1, 0.2)
LABS = [f"lab{number}" for number in range(6)]


def weak_table(rng: np.random.Generator) -> pd.DataFrame:
    """With a true AUROC near 0.7 and little beyond demographics, where an overlap most easily turns a verdict."""
    rows = table(rng).drop(columns="site")
    return rows.assign(**{name: rng.permutation(rows[name]) for name in LABS})


def validations(model: Model, old: pd.DataFrame, new: pd.DataFrame):
    for share in SHARES:
        n_old = round(share * len(new))
        result = pc.validate(model, pd.concat([old[:n_old], new[n_old:]]).assign(patient=range(len(new))), jobs=1)
        yield {
            "share": share,
            "auroc": result.targets["ill"].model["auroc"].value,
            "found": any(finding.code == "training-overlap" for finding in result.findings),
            "good": result.verdicts["ill"].tone == "good",
            "good but for the bound": replace(result, unchecked={}).verdicts["ill"].tone == "good",
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments, rows = parser.parse_args(), []
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.cohorts):
        for kind, make in {"weak": weak_table, "strong": lambda rng: table(rng).drop(columns="site")}.items():
            rng = np.random.default_rng(seed)
            old, new = make(rng), make(rng)
            for name in ("tabular", "lightgbm"):
                model = pc.run_study(old, "ill", model=name, repeats=1, seed=seed, jobs=1).model
                runs = pd.DataFrame(validations(model, old, new))
                is_earned = runs["good but for the bound"][0]
                runs["unearned"] = runs["good"] & ~is_earned
                runs["unearned but for the bound"] = runs["good but for the bound"] & ~is_earned
                rows.append(runs.assign(model=name, table=kind, inflation=runs["auroc"] - runs["auroc"][0]))
    print(pd.concat(rows).groupby(["model", "table", "share"]).mean().round(3).to_string())


if __name__ == "__main__":
    main()
