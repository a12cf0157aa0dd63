"""What could make predictions from elsewhere look better than they are, and what a file of them cannot show."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from precordia.clinical.patients import MIN_BARE_PEOPLE, MIN_CLOSE_PEOPLE, id_key, parts_of_names
from precordia.clinical.units import name_key
from precordia.core.arrays import Ints, count_distinct
from precordia.core.finding import Finding
from precordia.core.records import Record
from precordia.core.splits import NO_SIDE
from precordia.core.target import UNLABELLED, Labels
from precordia.core.wording import joined, number
from precordia.datasets.prediction_tables import SEARCHED_ROWS
from precordia.evaluation.audit.runs import people_in_runs
from precordia.evaluation.audit.sampling import tested_visits
from precordia.evaluation.audit.shortcuts import MOST_PATIENTS, predictive_facts
from precordia.evaluation.task import task_of
from precordia.study.audit.acquisition import acquisition_facts
from precordia.study.audit.suspicions import FALSE_ALARM, FEW_EVENTS
from precordia.study.audit.unchecked import MOST_MISSING_SHARE
from precordia.study.outside.predictions import Outside
from precordia.study.sample import Sample
from precordia.study.user_split import UserSplit, audit_split
from precordia.study.verdict import NOT_NEW

NO_PATIENTS = "whether rows are different people, as no column names the patient"
NO_SPLIT = "whether patients were on both sides of the split, as no column of folds was given"
ROW_NUMBERS = "whether rows are different people, as 'id' only counts the rows"
TWO_SIDES = "whether both sides of the split were held out, as it names neither folds nor a test set"
MANY_MISSING = "how it does on the many patients who have no prediction"
NO_CALIBRATION = "calibration, as the predictions are no probabilities"
# Each leaves a common cause of a false score open, and keeps the verdict from being good in these words.
DOUBTS = dict.fromkeys((NO_PATIENTS, ROW_NUMBERS, NO_SPLIT, TWO_SIDES), NOT_NEW) | {
    MANY_MISSING: "only in the patients for whom it gave a prediction"
}
PERFECT_R2 = 0.99
# Rows are one person's if the truth varies this little among them, against its variance among all rows.
MOST_VARIANCE_SHARE = 0.2
TOO_EVEN = 0.01
MOST_COMPARED = 10_000
LAST_PART = r"[-_ /\\]+[^-_ /\\]*$|(?<=\d)[A-Za-z]+\d*$"


@dataclass(frozen=True)
class RowEvidence(Record):
    """The headline score with every row counted as a patient."""

    rows: int
    patients: int
    by_row: float


def hidden_people(outside: Outside) -> tuple[Ints, str] | None:
    """Where ids name windows: each visit's number in the text within which the truth holds still, and that text."""
    visits, labels = outside.table.cohort.visits, outside.stated
    # Each patient counts once, since their own visits are alike with good reason.
    known = labels.labelled[:MOST_COMPARED]
    known = known[np.unique(visits.person[known], return_index=True)[1]]
    truth = pd.Series((outside.held.task.truth(labels) if labels.target.is_number else labels.codes)[known])
    row_of_visit = np.unique(visits.of_row, return_index=True)[1]
    for name, column in outside.table.details.columns.items():
        for source, (people, least_people) in _groupings(name, column.iloc[row_of_visit[known]]).items():
            n_joined = len(known) - (n_people := people.max() + 1)
            if n_people < least_people or n_joined < MIN_BARE_PEOPLE:
                continue
            within = ((truth - truth.groupby(people).transform("mean")) ** 2).sum() / n_joined
            if within < MOST_VARIANCE_SHARE * truth.var():
                _, first, person = np.unique(visits.person, return_index=True, return_inverse=True)
                if grouping := _groupings(name, column.iloc[row_of_visit[first]]).get(source):
                    return grouping[0][person], source
    return None


def people_of_long_file(outside: Outside) -> tuple[Ints, str] | None:
    """As `hidden_people`, by runs of ids. `group_visits` sees only a sample of such a file, and no neighbours."""
    cohort, truth = outside.table.cohort, outside.stated.target.column
    if len(cohort.lines) <= SEARCHED_ROWS or not cohort.layout.patient or truth not in cohort.clean.values:
        return None
    _, rows, person = np.unique(cohort.visits.person[cohort.visits.of_row], return_index=True, return_inverse=True)
    for tried in (rows[:MOST_COMPARED], rows):
        ids = np.array([*map(id_key, cohort.visits.patients[cohort.visits.of_row[tried]])])
        runs = people_in_runs(pd.DataFrame({truth: cohort.clean.values[truth][tried]}), [truth], [ids], "")
        if runs is None:
            return None
    assert runs is not None
    return runs[person[np.unique(cohort.visits.of_row, return_index=True)[1]]], "their ids"


def _groupings(name: str, column: pd.Series) -> dict[str, tuple[Ints, int]]:
    """By their description: a number for each row, and the fewest people that it must tell apart."""
    if pd.api.types.infer_dtype(column) != "string":
        return {}
    texts = column.astype("str")
    if not texts.str.contains("[A-Za-z_]").any():
        return {}
    parts = {part: (values, MIN_CLOSE_PEOPLE) for part, values in parts_of_names({name: texts.tolist()}).items()}
    parts[f"the names in '{name}'"] = texts.str.replace(LAST_PART, "", regex=True), MIN_BARE_PEOPLE
    groupings = {}
    for source, (values, least_people) in parts.items():
        codes = pd.factorize(pd.Series(values).replace("", None))[0]
        groupings[source] = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes), least_people
    return groupings


def divided_patients(outside: Outside, groups: Ints) -> list[Finding]:
    """In the first repeat that divides any, or across repeats that seem to be measurements."""
    cohort, split, repeat = outside.table.cohort, outside.split, outside.table.repeat
    for round_number in range(repeat.max() + 1) if split else ():
        assert split
        sides = np.where(repeat == round_number, split.side_of_row, NO_SIDE)
        if findings := audit_split(cohort, groups, replace(split, side_of_row=sides)):
            return [replace(finding, target=outside.table.name) for finding in findings]
    if not split or not (column := outside.table.doubtful_repeat) or _are_dealt_anew(outside, split):
        return []
    doubt = (
        f"That is if '{column}' counts a patient's measurements, as it seems to: the split is not made afresh for each "
        "of its values. If it counts runs of the whole analysis, rename it 'seed'."
    )
    return [
        replace(finding, message=f"{finding.message} {doubt}", target=outside.table.name)
        for finding in audit_split(cohort, groups, split)
    ]


def _are_dealt_anew(outside: Outside, split: UserSplit) -> bool:
    """Whether each repeat looks like a split of its own, and not like one measurement of each patient.

    A splitter gives its sides the same sizes every time, which rows that were dealt all at once do not have. And
    where rows were dealt in turn, a patient's side in one repeat settles that in the next.
    """
    visits, is_placed = outside.table.cohort.visits, split.side_of_row != NO_SIDE
    rows = pd.DataFrame({"person": visits.person[visits.of_row], "repeat": outside.table.repeat})
    rows = rows.assign(side=split.side_of_row)[is_placed]
    by_rows, by_people = (pd.crosstab(part["repeat"], part["side"]) for part in (rows, rows.drop_duplicates()))
    if min(by_rows.shape) < 2:
        return True
    sides = rows.drop_duplicates(["person", "repeat"]).pivot(index="person", columns="repeat", values="side")
    is_in_turn = len(sides.drop_duplicates()) <= by_rows.shape[1]
    return not is_in_turn and (_is_even(by_rows.to_numpy()) or _is_even(by_people.to_numpy()))


def _is_even(counts: Ints) -> bool:
    """Whether (repeat, side) counts differ among repeats by far less than chance would make them."""
    return bool(not np.ptp(counts, axis=0).any() or chi2_contingency(counts, False).pvalue > 1 - TOO_EVEN)


def rows_as_patients(outside: Outside) -> list[Finding]:
    """Where patients have several rows that no column tells apart as visits, as with the windows of a recording."""
    held, of_row, repeat = outside.held, outside.table.cohort.visits.of_row, outside.table.repeat
    is_scored = ~np.isnan(outside.by_row[:, 0])
    rows = np.flatnonzero(is_scored & (repeat == repeat[is_scored].min()))
    is_merged = len(rows) > len(held.labels.labelled)
    if not is_merged and (outside.table.cohort.layout.visit or len(rows) <= held.labels.n_patients):
        return []
    labels, task = held.labels.taken(of_row[rows], np.arange(len(rows))), held.task
    measured = task.measure(outside.by_row[rows], labels, labels.groups, np.ones((1, len(rows))))
    evidence = RowEvidence(len(rows), held.labels.n_patients, float(measured[0, task.metrics.index(task.headline)]))
    message = (
        f"The {evidence.rows:,} rows come from {evidence.patients:,} patients. Counted as patients they give an "
        f"{task.headline.upper()} of {number(evidence.by_row)}, with too narrow an interval. Here every patient "
        f"weighs the same{', and the rows of a visit were averaged' * is_merged}."
    )
    return [Finding("windows-as-patients", message, outside.table.name, evidence=evidence, is_closed=True)]


def too_good(outside: Outside) -> list[Finding]:
    """Where each class's rows all have a higher prediction for it than the others' do, or a number is all but exact."""
    labels = outside.held.labels
    if labels.target.is_number:
        is_perfect, said = outside.held.scores["r2"].value > PERFECT_R2, "all but equal the truth"
    else:
        codes, said = labels.codes[outside.table.cohort.visits.of_row], "separate the classes perfectly"
        is_perfect = labels.patient_counts.min() > FEW_EVENTS and all(
            np.nanmin(risk[codes == code]) > np.nanmax(risk[codes != code])
            for code, risk in enumerate(outside.by_row.T)
        )
    message = f"The predictions {said}. Check that no input restates the outcome."
    return [Finding("possible-leak", message, outside.table.name)] if is_perfect else []


def training_rows(outside: Outside) -> list[Finding]:
    message = "The file marks training rows, and has neither test rows nor folds."
    return [Finding("training-cohort", message, outside.table.name)] if outside.table.is_training else []


def without_truth(outside: Outside) -> list[str]:
    """A sentence on the rows that have a prediction and no truth, as a study's censored patients do."""
    table, of_row = outside.table, outside.table.cohort.visits.of_row
    is_blank = table.cohort.table[outside.stated.target.column].isna().to_numpy()
    rows = is_blank & table.predicted.notna().all(axis=1).to_numpy() & (outside.stated.codes[of_row] == UNLABELLED)
    if not (n_patients := count_distinct(table.cohort.visits.person[of_row[rows]])):
        return []
    subject = "1 patient has" if n_patients == 1 else f"{n_patients:,} patients have"
    said = f"{subject} a prediction but no truth, and went unscored."
    censored = (
        " If they were censored, the AUROC and the observed risk here are not those of a study of the event, which "
        "weighs patients for censoring."
    )
    return [said + censored * outside.stated.target.is_binary]


def cohort_findings(sample: Sample, labels: Labels) -> list[Finding]:
    """Those of a study's audit that need no model to be fitted."""
    text, labels = labels.target.text, task_of(labels.target).two_classes(labels)
    visits, findings = tested_visits(labels, MOST_PATIENTS, sample.seed), []
    if facts := predictive_facts(acquisition_facts(sample, labels), labels.codes, visits, FALSE_ALARM, sample.seed):
        named = joined([f"{fact.name} (AUROC {number(shortcut.auroc)})" for fact, shortcut in facts])
        message = f"How the data was acquired predicts the outcome: {named}. A model may have learned that instead."
        columns = tuple(dict.fromkeys(column for fact, _ in facts for column in fact.columns))
        findings.append(Finding("acquisition-shortcut", message, text, columns))
    if (fewest := labels.patient_counts.min()) <= FEW_EVENTS:
        findings.append(Finding("few-events", f"The smallest class has only {fewest} patients.", text))
    return findings


def unchecked(outside: Outside, sample: Sample, was_searched: bool) -> dict[str, str]:
    cohort, split = outside.table.cohort, outside.split
    n_people = min(count_distinct(numbers) for numbers in (cohort.visits.person, *cohort.visits.links))
    has_repeats = np.count_nonzero((outside.table.repeat == 0) | bool(outside.table.doubtful_repeat)) > n_people
    is_unnamed = split and not split.is_fixed and "fold" not in name_key(split.text)
    n_sides = len(np.unique(split.side_of_row[~np.isnan(outside.by_row[:, 0])])) if split else 0
    gaps = {
        NO_PATIENTS: not cohort.layout.patient,
        ROW_NUMBERS: outside.table.is_row_numbered,
        NO_SPLIT: not split and has_repeats,
        TWO_SIDES: bool(is_unnamed) and n_sides == 2,
        MANY_MISSING: outside.held.labels.n_patients < (1 - MOST_MISSING_SHARE) * outside.stated.n_patients,
        NO_CALIBRATION: not outside.are_probabilities,
        "whether these patients were also trained on, as the file shows no split": not (split or has_repeats),
        "shared recordings, as none were named": not (cohort.recordings or sample.cohort.recordings),
        "whether one person is in the file under several ids, with different data": was_searched,
        "copies and people under two ids, as the file is too long to search": not was_searched,
        "whether an input leaks the outcome, and whether anything was chosen or tuned on these patients": True,
    }
    return {gap: DOUBTS.get(gap, "") for gap, is_open in gaps.items() if is_open}
