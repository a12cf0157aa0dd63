"""The items of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378), answered from what this run did."""

from collections.abc import Iterable, Iterator
from typing import Any

from precordia.core.errors import listing
from precordia.core.wording import interval, joined
from precordia.evaluation.classification import Classification
from precordia.study.result import StudyResult, TargetResult

ITEMS = (
    "Title", "Abstract", "Background", "Objectives", "Data", "Participants", "Data preparation", "Outcome",
    "Predictors", "Sample size", "Missing data", "Analytical methods", "Class imbalance", "Fairness", "Model output",
    "Training versus evaluation", "Ethical approval", "Open science", "Patient and public involvement",
    "Participants (results)", "Model development", "Model specification", "Model performance", "Model updating",
    "Interpretation", "Limitations", "Usability in current care",
)  # fmt: skip
CLASS_WEIGHT_SETTINGS = ("class_weight", "scale_pos_weight", "is_unbalance")
OUTPUTS = {
    "classes": "A calibrated probability, and a decision from 90% class-wise conformal sets.",
    "event": "A calibrated risk by the horizon, and a decision from 90% class-wise conformal sets.",
    "number": "An estimate, with a 90% conformal interval.",
}


def checklist(study: StudyResult) -> list[tuple[int, str, str | None]]:
    """(number, item, answer), with None where only the authors can answer."""
    origin, results = study.provenance, study.targets
    groups = sorted({row.by for result in results.values() for row in result.details.subgroups})
    codes = sorted({finding.code for finding in study.findings})
    answers = {
        "Objectives": f"To {'develop and ' * (not study.is_validation)}evaluate a model of {listing(results)}.",
        "Data": f"{origin['cohort']}. {origin['credit']} Add the setting and dates.",
        "Data preparation": " ".join(["Every patient's data was read and checked by the same rules.", *study.notes]),
        "Outcome": f"{listing(map(_outcome, results.values()))}. Add how and when it was assessed.",
        "Predictors": f"{listing(study.inputs, 80)}. Add how and when they were measured.",
        "Sample size": _by_target(study, map(_sample_size, results.values())),
        "Missing data": _missing_data(study),
        "Analytical methods": " ".join([_method(study), *dict.fromkeys(_intervals(results.values()))]),
        "Class imbalance": _imbalance(study),
        "Fairness": f"Scores are given by {joined(groups)}. Nothing was done to equalise them." if groups else None,
        "Model output": " ".join(dict.fromkeys(OUTPUTS[result.held_out.task.name] for result in results.values())),
        "Training versus evaluation": _evaluation(study),
        "Open science": "The data digest, settings and versions are below. Add funding, protocol and sharing.",
        "Participants (results)": "See the flow of participants and Table 1, under 'Who was included'.",
        "Model development": _by_target(study, map(_counts, results.values())),
        "Model specification": _specification(study),
        "Model performance": _by_target(study, map(_performance, results.values())),
        "Model updating": "Recalibrated on this cohort, and scored out of fold."
        if origin["settings"].get("recalibrate")
        else "None.",
        "Interpretation": "See the verdict.",
        "Limitations": f"The audit found: {listing(codes) or 'nothing'}.",
        "Usability in current care": "Poor or unfamiliar inputs are refused with a reason. For research only.",
    }
    return [(number, item, answers.get(item)) for number, item in enumerate(ITEMS, 1)]


def _by_target(study: StudyResult, texts: Iterable[str]) -> str:
    several = len(study.targets) > 1
    return " ".join(f"For {name}: {text}" if several else text for name, text in zip(study.targets, texts, strict=True))


def _sample_size(result: TargetResult) -> str:
    said = f"All {result.details.flow.patients} patients of the table were considered."
    if not (sizes := result.details.sample_size):
        return said
    size = sizes["assumed"]
    return f"{said} Riley's criteria call for {size.needed}, with {size.parameters} parameters and an R² of {size.r2}."


def _counts(result: TargetResult) -> str:
    labels, flow = result.labels, result.details.flow
    people, trained = result.details.participants, result.details.training_patients
    counts = [f"{row.included} with {labels.target.trait(code)}" for code, row in enumerate(people.classes.values())]
    classes = listing(counts + [f"{people.censored} who left before the horizon"] * bool(people.censored), 21)
    lead = f"The model learned from {trained} patients. " if trained else ""
    visits = f" at {len(labels.labelled)} visits" * (len(labels.labelled) > flow.scored)
    return f"{lead}{flow.scored} patients were scored{visits}{f': {classes}' * bool(labels.n_classes)}."


def _outcome(result: TargetResult) -> str:
    target = result.labels.target
    return target.text if target.horizon is None else target.trait(1)


def _performance(result: TargetResult) -> str:
    held = result.held_out
    said = [f"{held.task.headline.upper()} {interval(held.headline)}."]
    return " ".join(
        said
        + [
            f"Calibration for {name}: slope {interval(line.slope)}, intercept {interval(line.intercept, signed=True)}."
            for name, line in result.details.calibration.items()
        ]
    )


def _missing_data(study: StudyResult) -> str:
    chains = [part.chains[-1] for part in study.model.targets]
    ways = {
        "is taken by the model as missing, which it can learn from"
        if chain.scorer.handles_missing
        else "gets the middle value of the training patients"
        for chain in chains
    }
    return (
        "Patients without the outcome are left out. Those with too few inputs, an impossible value or no usable "
        f"recording are refused, and counted. Otherwise a missing input {', or '.join(sorted(ways))}."
    )


def _method(study: StudyResult) -> str:
    settings = study.provenance["settings"]
    if study.is_validation:
        return "The saved model was applied unchanged."
    reading = "The whole table settled how cells are read, and which columns leak."
    if not next(iter(study.targets.values())).held_out.refitted:
        reading = "They also settled how cells are read, and the whole table was searched for columns that leak."
        design = f"One fixed test set ({settings['test'] or settings['split']}), which the model was not trained on"
    elif settings["split"]:
        design = f"Cross-validation on the folds of '{settings['split']}', with each patient kept in one"
    else:
        design = f"{settings['repeats']} × {settings['folds']}-fold stratified cross-validation by patient"  # noqa: RUF001
    models = settings["models"]
    choice = f"The choice among {joined(models)}" if len(models) > 1 else f"The model ({models[0]})"
    return (
        f"{design}. {choice}, the filling of gaps, calibration and decisions were learned from the training patients "
        f"alone. {reading} Each patient weighs the same."
    )


def _intervals(results: Iterable[TargetResult]) -> Iterator[str]:
    for result in results:
        held = result.held_out
        if result.labels.target.is_number:
            form = "Intervals of errors are Student's, with the variance of a bootstrap over patients"
        else:
            form = "Intervals of scores are Wilson's, with the variance of a bootstrap over patients"
        yield f"{form}{', and are widened to allow for refitting the model' * held.refitted}."
        if held.task.name not in (Classification.name, "number"):
            yield (
                "In training, censored patients' outcomes were imputed by a Cox model of the training set. Calibration "
                "and scores use the known outcomes, weighted by the inverse probability of censoring."
            )
        if held.refitted and result.details.answers:
            yield "Those of rates at a threshold add the variance between folds to the binomial one."


def _imbalance(study: StudyResult) -> str:
    chains = [part.chains[-1] for part in study.model.targets if part.target.classes]
    if not chains:
        return "The outcome is a number, so there are no classes."
    if study.is_validation:
        return "Nothing was fitted here. The report of the model's own study says how it was trained."
    weighted = list(dict.fromkeys(chain.model for chain in chains if _weighs_classes(chain.scorer.estimator)))
    said = (
        f"{joined(weighted)} weighs the classes in training."
        if weighted
        else "No class weights or resampling were used."
    )
    stated = study.provenance["settings"].get("prevalence")
    is_moved = any(result.labels.class_weights is not None for result in study.targets.values())
    moved = f", and then moved to the stated {stated:.1%}" if is_moved else ""
    return f"{said} Probabilities are calibrated to the prevalence of the training patients{moved}."


def _weighs_classes(estimator: Any) -> bool:
    settings = estimator.get_params()
    is_set = (
        name.endswith(CLASS_WEIGHT_SETTINGS) and value not in (None, False, 1.0) for name, value in settings.items()
    )
    return getattr(estimator, "balances_classes", False) or any(is_set) or "imblearn" in type(estimator).__module__


def _evaluation(study: StudyResult) -> str:
    if study.is_validation:
        return f"Trained on {study.provenance['settings']['trained_on']}; evaluated on {study.provenance['cohort']}."
    return "Internal validation: training and evaluation patients come from the same cohort."


def _specification(study: StudyResult) -> str | None:
    with_formula = [text for text, result in study.targets.items() if result.details.formula]
    said = [f"The formula of {joined(with_formula)} is printed above."] if with_formula else []
    return " ".join(said + ["model.precordia holds the whole model."] * bool(study.model_file)) or None
