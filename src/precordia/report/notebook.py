"""A short table and a main figure for each value that a notebook shows."""

from collections.abc import Iterable, Mapping, Sequence
from functools import singledispatch

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from precordia.clinical.cohort import Cohort
from precordia.core.analysis import Analysis, WaveformAnalysis
from precordia.core.errors import listing
from precordia.core.finding import Finding
from precordia.core.wording import figures, interval
from precordia.cpet import ExerciseAnalysis
from precordia.evaluation.intervals import Estimate
from precordia.evaluation.task import task_of
from precordia.modelfile.model import Model
from precordia.papers.result import Reproduction, Row
from precordia.report.drawing import COLOURS, MUTED, drawing, keeping_figures
from precordia.report.findings import TITLES
from precordia.report.recordings import cpet
from precordia.report.reproduction_table import metric_label
from precordia.report.tasks import target_section
from precordia.study.result import StudyResult, TargetResult

MAX_ROWS, MAX_PANELS, MAX_BARS = 15, 12, 6
Summary = tuple[str, pd.DataFrame]


def html(value: object) -> str:
    return table_html(*summary(value))


def table_html(title: str, rows: pd.DataFrame) -> str:
    more = f"<p>and {len(rows) - MAX_ROWS} more</p>" * (len(rows) > MAX_ROWS)
    table = rows.head(MAX_ROWS).to_html(index=False, border=0, na_rep="", justify="left")
    return f"<p><b>{Markup.escape(title)}</b></p>{table}{more}"


def plot(value: object) -> Figure:
    with keeping_figures() as drawn:
        figure(value)
    return next(iter(drawn.values()))


@singledispatch
def summary(value: object) -> Summary:
    raise NotImplementedError(type(value).__name__)


@singledispatch
def figure(value: object) -> object:
    """Draws the main figure first."""
    raise NotImplementedError(type(value).__name__)


@summary.register
def _(cohort: Cohort) -> Summary:
    def described(values: pd.Series) -> str:
        if values.dtype.kind == "f" and values.nunique() > 2:
            return f"{figures(values.min())} to {figures(values.max())}"
        return listing((str(level).removesuffix(".0")[:20] for level in values.value_counts().index), 4)

    rows = [(name, described(values), values.isna().sum()) for name, values in cohort.visit_table.items()]
    return repr(cohort).strip("<>").rpartition("; ")[0], pd.DataFrame(rows, columns=["column", "values", "missing"])


@summary.register
def _(analysis: Analysis) -> Summary:
    shown = {name: figures(value, 4) for name, value in analysis.features.items() if np.isfinite(value)}
    rows = list((shown | analysis.classes).items())
    return repr(analysis).strip("<>"), pd.DataFrame(rows, columns=["feature", "value"])


@summary.register
def _(result: TargetResult) -> Summary:
    by_source = {"model": result.model, **result.baselines}
    cells = {
        source: {metric: interval(score) for metric, score in scores.items()} for source, scores in by_source.items()
    }
    return result.labels.target.text, pd.DataFrame(cells).reset_index(names="metric")


@summary.register
def _(study: StudyResult) -> Summary:
    rows = [
        (text, result.held_out.task.headline, interval(result.held_out.headline), verdict.tone, verdict.headline)
        for (text, result), verdict in zip(study.targets.items(), study.verdicts.values(), strict=True)
    ]
    codes = listing(dict.fromkeys(finding.code for finding in study.findings)) or "none"
    title = f"{study.kind} of {study.patients} patients. Findings: {codes}."
    return title, pd.DataFrame(rows, columns=["target", "metric", "95% interval", "tone", "verdict"])


@summary.register
def _(model: Model) -> Summary:
    rows = [(name, metric, interval(score)) for metric, scores in _card_scores(model).items() for name, score in scores]
    title = " ".join([f"{repr(model).strip('<>')}.", *model.cautions])
    return title, pd.DataFrame(rows, columns=["scored on", "metric", "95% interval"])


@summary.register
def _(reproduction: Reproduction) -> Summary:
    return reproduction.paper.title, reproduction.to_frame().loc[:, "variant":"baseline"].round(3)


def _card_scores(model: Model) -> dict[str, list[tuple[str, Estimate]]]:
    by_metric: dict[str, list[tuple[str, Estimate]]] = {}
    for card in (model.model_card, *model.model_card.validations):
        for part in model.targets:
            if scored := card.targets.get(part.target.text):
                metric = task_of(part.target).headline
                name = f"{part.target.text}, {card.patients} patients of {card.cohort}"
                by_metric.setdefault(metric, []).append((name, scored.scores[metric]))
    return by_metric


@figure.register
def _(cohort: Cohort) -> object:
    return _columns(cohort.visit_table.iloc[:, :MAX_PANELS])


@figure.register
def _(analysis: WaveformAnalysis) -> object:
    return _heart_rate(analysis)


@figure.register
def _(analysis: ExerciseAnalysis) -> object:
    return cpet.figures(analysis.exercise, analysis)


@figure.register
def _(result: TargetResult) -> object:
    return target_section(result)


@figure.register
def _(study: StudyResult) -> object:
    if len(study.targets) == 1:
        return figure(*study.targets.values())
    by_metric: dict[str, list[tuple[str, Estimate]]] = {}
    for text, result in study.targets.items():
        by_metric.setdefault(result.held_out.task.headline, []).append((text, result.held_out.headline))
    return _intervals(by_metric)


@figure.register
def _(model: Model) -> object:
    return _intervals(_card_scores(model))


@figure.register
def _(reproduction: Reproduction) -> object:
    """In the metric that the paper reports most."""
    rows = reproduction.rows
    metric = max((row.metric for row in rows), key=[row.metric for row in rows if row.published is not None].count)
    return _protocols([row for row in rows if row.metric == metric][:MAX_ROWS])


@figure.register(tuple)
def _(findings: Sequence[Finding]) -> object:
    return _findings(findings)


@drawing(7.0, 2.8, "What the audit found")
def _findings(figure: Figure, findings: Sequence[Finding]) -> None:
    axes, codes = figure.subplots(), list(dict.fromkeys(finding.code for finding in findings))
    figure.set_figheight(1.2 + 0.35 * len(codes))
    closed, still_open = (
        [sum(finding.code == code and finding.is_closed == is_closed for finding in findings) for code in codes]
        for is_closed in (True, False)
    )
    axes.barh(range(len(codes)), still_open, 0.6, color=COLOURS[1], label="Open")
    axes.barh(range(len(codes)), closed, 0.6, still_open, color=MUTED, label="Closed")
    axes.set_yticks(range(len(codes)), [TITLES.get(code, code) for code in codes])
    axes.locator_params("x", integer=True)
    axes.set(title="What the audit found" if codes else "The audit found nothing", xlabel="Findings")
    axes.invert_yaxis()
    if codes:
        figure.legend(loc="outside right upper")


@drawing(8.0, 4.0, "The published figures beside those by patient")
def _protocols(figure: Figure, rows: Sequence[Row]) -> None:
    axes, table, places = figure.subplots(), pd.DataFrame(rows), range(len(rows))
    figure.set_figheight(1.4 + 0.25 * len(rows))
    axes.hlines(places, table["by_patient_low"].astype(float), table["by_patient_high"].astype(float), COLOURS[0])
    series = {"by_patient": "By patient", "paper_protocol": "The paper's protocol", "published": "Published"}
    for (name, label), marker in zip((series | {"baseline": "Baseline"}).items(), "os*|", strict=True):
        axes.plot(table[name].astype(float), places, marker, label=label)
    axes.set_yticks(places, [f"{row.variant[:30]}: {row.model[:30]}" for row in rows])
    axes.set(xlabel=metric_label(rows[0].metric), ylim=(len(rows) - 0.5, -0.5))
    figure.legend(loc="outside lower center", ncols=4)


@drawing(9.6, 5.4, "Each column's values")
def _columns(figure: Figure, table: pd.DataFrame) -> None:
    panels = figure.subplots(max(-(-table.shape[1] // 4), 1), 4, squeeze=False)
    figure.set_figheight(1.8 * len(panels))
    for axes, (name, values) in zip(panels.flat, table.items(), strict=False):
        if values.dtype.kind == "f" and values.nunique() > MAX_BARS:
            axes.hist(values.dropna(), 15)
        else:
            counts = values.value_counts()[:MAX_BARS].sort_index()
            axes.barh(range(len(counts)), counts, tick_label=[str(x).removesuffix(".0")[:14] for x in counts.index])
        axes.set_title(str(name)[:22] + f" ({values.isna().sum()} missing)" * values.hasnans, fontsize=8.5)
    for axes in panels.flat[table.shape[1] :]:
        axes.set_axis_off()


@drawing(8.0, 2.8, "The heart rate, with the spans that were set aside")
def _heart_rate(figure: Figure, analysis: WaveformAnalysis) -> None:
    axes, windows = figure.subplots(), analysis.windows
    for span in analysis.quality.spans[:500]:
        axes.axvspan(span.start_s, span.end_s, color=MUTED, alpha=0.25, linewidth=0)
    axes.plot((windows["start_s"] + windows["end_s"]) / 2, windows["heart_rate_bpm"], marker="o", markersize=3)
    title = f"{analysis.kind.upper()}: {analysis.headline}"
    axes.set(title=title[:110], xlabel="Time (s)", ylabel="Heart rate (bpm)", xlim=(0, analysis.duration_s))


@drawing(7.0, 2.8, "Scores with their 95% intervals")
def _intervals(figure: Figure, by_metric: Mapping[str, Iterable[tuple[str, Estimate]]]) -> None:
    panels = figure.subplots(len(by_metric), squeeze=False)[:, 0]
    for axes, (metric, rows) in zip(panels, by_metric.items(), strict=True):
        names, scores = zip(*rows, strict=True)
        places = range(len(names))
        axes.hlines(places, [score.low for score in scores], [score.high for score in scores], COLOURS[0])
        axes.plot([score.value for score in scores], places, "o")
        axes.axvline(0.5 if metric == "auroc" else 0, color=MUTED, linestyle=":", linewidth=1)
        axes.set_yticks(places, [name[:50] for name in names])
        axes.set(xlabel=f"{metric.upper()}, with its 95% interval", ylim=(len(names) - 0.5, -0.5))
