from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, cast

import typer

import precordia as pc
from precordia.cli import options
from precordia.core.errors import InputError

SMALL_FILE_BYTES = 200_000


@options.reads_cohort
def command(
    model: options.ModelFile,
    source: Annotated[
        str | None, typer.Argument(metavar="[COHORT]", help="A table, a data set's name, or one recording.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .csv or .parquet file; .json with --fhir.")
    ] = None,
    values: options.Values = None,
    kind: Annotated[str | None, typer.Option(metavar="ppg|bcg|cpet", help="The kind of a lone recording.")] = None,
    *,
    reading: options.Reading,
    accept_shift: Annotated[
        bool, typer.Option("--accept-shift", help="Answer even for data unlike the training data.")
    ] = False,
    first_reading: Annotated[
        bool, typer.Option("--first-reading", help="Calibrate a number on each patient's first value in the table.")
    ] = False,
    explain: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write each input's effect here.")] = None,
    fhir: Annotated[bool, typer.Option("--fhir", help="Write a FHIR R4 Bundle.")] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Give probabilities or estimates, decisions and reasons for new patients."""
    import pandas as pd

    from precordia.api.screening import is_cohort
    from precordia.core.runner import Runner, no_progress
    from precordia.datasets.cohorts import Reading, declared_source
    from precordia.io.output import write_table, writing_file
    from precordia.io.replacing import check_file, is_effects, is_predictions
    from precordia.report.fhir import write_bundle
    from precordia.report.predictions import predictions_summary

    out = out or options.out_folder(None, "predict", overwrite) / f"predictions.{'json' if fhir else 'csv'}"
    check_file(out, overwrite, is_predictions, [model, source])
    if explain:
        check_file(explain, overwrite, is_effects, [model, source, out])
    if source is None and not values:
        raise InputError("Give a cohort, or one patient's recording and values, as in: clip.csv --set age=61")
    loaded = pc.load_model(model)
    if (
        source
        and values
        and Path(source).is_file()
        and Path(source).stat().st_size < SMALL_FILE_BYTES
        and is_cohort(source, loaded)
    ):
        raise InputError(
            f"{source}: this is a table of patients, and --set is for one recording. Put the values in the table."
        )
    is_for_table = bool(reading.keys() - {"rate_hz", "channel"})
    if source and not (values or kind) and (is_for_table or is_cohort(source, loaded, has_rate=bool(reading))):
        cohort = loaded.read(*declared_source(source, cast("Reading", reading)))
    else:
        rate_hz, channel = reading.get("rate_hz"), reading.get("channel")
        cohort = pc.one_patient(loaded, source, options.pairs(values), kind=kind, rate_hz=rate_hz, channel=channel)
    with pc.progress_bars() if len(cohort.recordings) > 1 else nullcontext(no_progress) as progress:
        observed = loaded.observe(cohort, Runner(jobs, scheduler, progress))
    predictions = pd.DataFrame(loaded.answer(observed, accept_shift, first_reading=first_reading))
    with writing_file(out, overwrite, is_predictions, [cohort]) as path:
        if fhir:
            write_bundle(predictions, loaded, path)
        else:
            write_table(predictions, path)
        if explain:
            with writing_file(explain, overwrite, is_effects, [cohort]) as explained:
                write_table(loaded.effect_blocks(observed, accept_shift), explained)
    notes = [*loaded.cautions, *cohort.reading_notes, *observed.data.unreadable_notes()]
    typer.echo(predictions_summary(predictions, notes, out))
