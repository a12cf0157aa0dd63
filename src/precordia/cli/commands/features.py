from pathlib import Path
from typing import Annotated, Literal

import typer

import precordia as pc
from precordia.cli import options


@options.reads_cohort
def command(
    cohort: Annotated[
        str, typer.Argument(metavar="COHORT", help="A table, a public data set's name, or a folder of recordings.")
    ],
    kind: Annotated[str | None, typer.Option(metavar="ppg|bcg|cpet", help="What a folder's files are.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv, .xlsx or .parquet file.")] = None,
    *,
    reading: options.Reading,
    per: Annotated[Literal["patient", "visit", "window"], typer.Option(help="What a cohort's rows are.")] = "patient",
    window: Annotated[float | None, typer.Option(metavar="S", help="With --per window, each one's length.")] = None,
    step: Annotated[float | None, typer.Option(metavar="S", help="From one window's start to the next.")] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a feature table: a row for each patient of a cohort, or for each file of a folder.

    For a folder, --patient is "folder", or a pattern such as "{patient}_*" for the files' names.
    """
    from precordia.io.output import write_table, writing_file
    from precordia.io.replacing import (
        check_features_kept,
        check_file,
        has_receipt,
        header_of,
        is_features,
        keep_receipt,
    )
    from precordia.io.workbooks import write_workbook
    from precordia.modalities.folder_table import side_by_side

    out = out or options.out_folder(None, "features", overwrite) / "features.csv"
    source = cohort if kind or Path(cohort).is_dir() else pc.read_cohort(cohort, **reading)

    def is_own(path: Path) -> bool:
        # Without recordings, the features are just the table's columns.
        columns = set() if isinstance(source, str) or source.kinds else {source.patient_column, *source.visit_table}
        has_columns = bool(columns) and header_of(path) - {"visit"} == columns - {"visit"}
        return has_columns or is_features(path) or has_receipt(path)

    check_file(out, overwrite, is_own, [cohort, source])
    with pc.progress_bars() as progress:
        table = pc.features(
            source,
            kind=kind,
            **reading if isinstance(source, str) else {},
            per=per,
            window_s=window,
            step_s=step,
            skip=[out],
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    with writing_file(out, overwrite, is_own) as path:
        if kind and "patient" in reading and path.suffix.lower() == ".xlsx":
            write_workbook({"Table": table, "Side by side": side_by_side(table, kind)}, path)
        else:
            write_table(table, path)
        check_features_kept(out, path)
    keep_receipt(out)
    if not kind:
        typer.echo(f"{len(table)} {per}s, {table.shape[1]} columns: {out}")
        if per == "patient" and not isinstance(source, str) and len(source.visits) > len(table):
            typer.echo(f"Each row is a patient's first visit. For all {len(source.visits)} visits, add --per visit.")
        return
    for file, reason in table.loc[~table["usable"], ["file", "reason"]].head(10).itertuples(index=False):
        typer.echo(f"{file}: {reason}", err=True)
    typer.echo(f"{len(table)} files, {table['usable'].sum()} usable: {out}")
