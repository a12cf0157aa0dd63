"""The audit's findings: as part of a page, as a page of their own, and as text."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from precordia.core.finding import Finding
from precordia.evaluation.audit.rescoring import LearningPoint
from precordia.report.drawing import MUTED, drawing
from precordia.report.page import render
from precordia.report.summary import bullets

TITLES = {
    "duplicate-recording": "One recording under several patients",
    "duplicate-row": "One row under several patients",
    "patient-divided": "One person under several ids, or in several folds",
    "windows-as-patients": "Several rows for each patient",
    "later-visits": "Later visits carry the label",
    "label-leak": "An input restates the label",
    "possible-leak": "An input may restate the label",
    "follow-up-input": "An input comes from follow-up, or tells its length",
    "dominant-input": "A few inputs carry much of the score",
    "time-drift": "The label changes over time",
    "acquisition-shortcut": "Acquisition predicts the label",
    "order-shortcut": "The label follows an order",
    "few-events": "Too few events",
    "cohort-shift": "Unlike the training data",
    "training-overlap": "Training patients in the cohort",
    "training-cohort": "Not a new cohort",
}


def findings_section(findings: Sequence[Finding]) -> Markup:
    figures = {"along_order": _along_order, "learning_curve": _learning_curve}
    return Markup(render("findings.html", findings=findings, titles=TITLES, **figures))


def audit_page(audit: Any) -> str:
    return render("audit.html", study=audit, findings=findings_section(audit.findings))


def audit_summary(findings: Sequence[Finding], notes: Sequence[str], folder: Path) -> str:
    lines = [] if findings else ["The audit found nothing. It cannot see what the cohort does not record.", ""]
    for finding in findings:
        said = [finding.message, *([finding.remedy.for_command_line()] if finding.remedy else [])]
        lines += [finding.code + (f" ({finding.target})" if finding.target else ""), bullets(said), ""]
    if notes:
        lines += ["Also:", bullets(notes), ""]
    return "\n".join([*lines, f"Report: {folder / 'report.html'}"])


@drawing(6.4, 1.9, "The share of each class along the order")
def _along_order(figure: Figure, order: str, shares: Mapping[str, Sequence[float]]) -> None:
    axes, stacked = figure.subplots(), np.cumsum([*reversed(list(shares.values()))], axis=0)
    edges = np.linspace(0, 100, stacked.shape[1] + 1)
    for place, name in enumerate(reversed(list(shares))):
        colour = "#dde2e8" if place == len(shares) - 1 else f"C{place}"
        axes.stairs(
            stacked[place], edges, baseline=stacked[place - 1] if place else 0, fill=True, label=name, color=colour
        )
    axes.set(xlim=(0, 100), ylim=(0, 1), xlabel=f"Patients in {order} order (%)", ylabel="Share of class")
    figure.legend(loc="outside right upper")


@drawing(6.4, 2.4, "AUROC against the number of training patients")
def _learning_curve(figure: Figure, points: Sequence[LearningPoint]) -> None:
    axes = figure.subplots()
    patients, auroc, spread = np.array([(point.patients, point.auroc, point.spread) for point in points]).T
    axes.fill_between(patients, (auroc - spread).clip(0), (auroc + spread).clip(max=1), alpha=0.15, linewidth=0)
    axes.plot(patients, auroc, marker="o", markersize=3.5)
    axes.axhline(0.5, color=MUTED, linestyle=":", linewidth=1)
    axes.set(title="Learning curve", xlabel="Training patients", ylabel="AUROC", xticks=patients)
    axes.set_ylim(top=1.02)
