"""From a table's headers and ids to its patients and visits. What the user declares beats what is inferred."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from precordia.clinical.cells import Cell, Cells, read_entry, text_of
from precordia.clinical.cleaning import CleanTable, clean_table
from precordia.clinical.cohort import Cohort, Layout
from precordia.clinical.dates import day_of
from precordia.clinical.levels import level_key
from precordia.clinical.names import BRACKETED, columns_with_role, find_column, read_header, words_of
from precordia.clinical.patients import (
    FILE_PREFIX,
    PERSON_LIKE_NAMES,
    Person,
    find_person,
    id_key,
    numbered,
    parts_of_names,
    rows_by_number,
)
from precordia.clinical.quantities import QUANTITIES
from precordia.clinical.schedule import find_visit_column, names_from_any_column, row_dates, speaks_of_time, visit_names
from precordia.clinical.units import name_key, unit_named
from precordia.clinical.visits import EACH_ROW, Identity, Visits, ages_tell_visits
from precordia.core.arrays import Ints
from precordia.core.errors import ChoiceNeededError, InputError, Remedy, listing, unknown_name
from precordia.core.finding import Finding

COLLIDING_SHARE = 0.2
ROWS_ARE_PATIENTS = "The table has no patient column, so each row is taken to be a different patient."


def mapped_names(headers: Sequence[str], mapping: Mapping[str, str], place: str) -> dict[str, str]:
    """New names for the columns of a `mapping`, which keep their units, and for those that they displace."""
    names: dict[str, str] = {}
    for holds, given in mapping.items():
        if (header := find_column(headers, given)) is None:
            raise unknown_name("column", given, headers, place)
        if header in names:
            raise InputError(f"'{header}' is mapped twice. Keep one.", place=place)
        unit = "" if read_header(holds).unit else _unit_in(header, read_header(holds).quantity)
        names[header] = f"{holds} ({unit})" if unit else holds
    for new in list(names.values()):
        rivals = [old for old in headers if names.get(old) != new and find_column([names.get(old, old)], new)]
        rivals += [old for old in columns_with_role(headers, "site") if old not in names and new == "site"]
        if taken := [old for old in rivals if old in names]:
            raise InputError(f"'{taken[0]}' and another column are both taken for {new}. Change one.", place=place)
        names |= {old: f"{old} (other)" for old in rivals}
    return names


def in_stated_unit(name: str, header: str) -> str:
    """What to map `header` to, for a model's column of this `name`, whose unit must not displace the header's."""
    stem, unit = read_header(name).stem, read_header(name).unit
    stated = _unit_in(header, read_header(name).quantity)
    return f"{stem} ({stated})" if unit and stated and stated != unit else name


def _unit_in(header: str, quantity: str) -> str:
    """The unit that a header ends in: in brackets or, for a known quantity, as its last words."""
    if unit := read_header(header).unit:
        return unit
    words = [] if BRACKETED.fullmatch(header) or not quantity else words_of(header)
    endings = (unit_named("".join(words[-n:])) for n in (2, 1) if len(words) > n)
    return next((unit for unit in endings if unit and QUANTITIES[quantity].size_of(unit)), "")


def arrange(
    cells: Mapping[str, Cells],
    lines: Ints,
    name: str,
    declared: Layout,
    trained: Layout | None = None,
    infer: bool = True,
    sources: Mapping[str, Sequence[object]] | None = None,
) -> Cohort:
    """A cohort without its recordings.

    `trained` is the layout of a model's training table. Only with `infer` are patients and visits also looked for
    in the content, so without it no row has a say in how another patient's rows are read. `sources` are the
    columns that name recordings, where the cohort has any.
    """
    has_recordings = sources is not None
    column = _patient_column(cells, name, declared, trained)
    cleaned, person = None, None
    if infer:
        cleaned = clean_table({key: cells[key] for key in cells if key != column}, lines, name)
        known = numbered([*map(id_key, cells[column].to_list())]) if column else np.arange(len(lines))
        names_of_rows = {key: cells[key].to_list() for key in cells if _names_rows(cells[key])}
        parts = parts_of_names({**names_of_rows, **(sources or {})})
        person = find_person(cleaned.values, known, column, parts, has_recordings) if cleaned.values else None
    notes = []
    if column is None and (column := _inferred_patient(cells, person, has_recordings, infer)):
        notes.append(f"The column '{column}' was taken for the patient.")
        person = None if person and person.column == column else person
    if column is None and has_recordings and infer:
        remedy = Remedy("Name the right one", "patient", choices=tuple(cells))
        raise ChoiceNeededError("no column seems to identify the patient.", remedy, place=name)
    rows = _Rows.of(cells[column].to_list() if column else range(1, len(lines) + 1), lines, column, name)
    cells = {key: cells[key] for key in cells if key != column}
    findings: tuple[Finding, ...] = ()
    if person:
        rows, findings = (
            rows.of_people(person, cells.get(person.column) or Cells.of(person.of_row.tolist())),
            (_divided(person, column),),
        )
    visit = _visit_column(cells, rows, name, declared, trained, infer, person)
    if infer and visit in cells and not declared.visit and not speaks_of_time(visit, cells[visit]):
        notes.append(f"The column '{visit}' tells a patient's rows apart, so each of its values counts as a visit.")
    names = (
        _visit_names(cells, rows, visit, declared.visit is not None)
        if visit or infer
        else names_from_any_column(cells, rows.patient)
    )
    rows = rows.by_site(cells, names, notes)
    visits = rows.visits(cells, names, notes, name if infer else None)
    return Cohort(
        cells,
        lines,
        visits,
        Layout(column, visit, declared.mapping),
        name=name,
        reading_notes=(*([] if column or len(lines) == 1 else [ROWS_ARE_PATIENTS]), *notes),
        findings=findings,
        declared=declared,
        cleaned=cleaned and _without(cleaned, column),
    )


def _names_rows(cells: Cells) -> bool:
    """Whether a column is text that never repeats, as the names of files and clips are."""
    first = "" if cells.is_numeric else text_of(cells.at(np.array([0]))[0])
    is_name = FILE_PREFIX.search(first) and " " not in first and not (day_of(first) or read_entry(first))
    return bool(is_name) and len(set(cells.distinct)) == len(cells)


def _patient_column(cells: Mapping[str, Cells], name: str, declared: Layout, trained: Layout | None) -> str | None:
    if chosen := declared.patient or ("patient" if "patient" in declared.mapping else None):
        if (column := find_column(cells, chosen)) is None:
            raise unknown_name("column", chosen, cells, name)
        return column
    if trained and trained.patient and (column := find_column(cells, trained.patient)):
        return column
    candidates = columns_with_role(cells, "patient")
    if len(candidates) > 1:
        remedy = Remedy("Name the right one", "patient", choices=tuple(candidates))
        raise ChoiceNeededError(f"{' and '.join(candidates)} could each identify the patient.", remedy, place=name)
    return next(iter(candidates), None)


def _inferred_patient(
    cells: Mapping[str, Cells], person: Person | None, has_recordings: bool, infer: bool
) -> str | None:
    if (
        person
        and (person.is_certain or has_recordings)
        and person.column in cells
        and "" not in cells[person.column].distinct
    ):
        return person.column
    # A name is no id to put in a report.
    named = [key for key in cells if name_key(key) in PERSON_LIKE_NAMES and "name" not in name_key(key)]
    unique = [key for key in named if len(set(cells[key].distinct) - {""}) == len(cells[key])]
    return next(iter(unique if infer else named), None) if len(named) == 1 and (infer or unique) else None


def _visit_column(
    cells: Mapping[str, Cells],
    rows: "_Rows",
    name: str,
    declared: Layout,
    trained: Layout | None,
    infer: bool,
    person: Person | None,
) -> str | None:
    if chosen := declared.visit or ("visit" if "visit" in declared.mapping else None):
        if (column := EACH_ROW if chosen == EACH_ROW else find_column(cells, chosen)) is None:
            raise unknown_name("column", chosen, [*cells, EACH_ROW], name)
        return column
    if trained and trained.visit and (column := find_column([*cells, EACH_ROW], trained.visit)):
        return column
    if not infer:
        return None
    return find_visit_column(cells, rows.person, [person.column] if person else []) or ages_tell_visits(
        cells, rows.patient
    )


def _visit_names(cells: Mapping[str, Cells], rows: "_Rows", visit: str | None, is_declared: bool) -> list[str] | None:
    if visit != EACH_ROW:
        return _dated_names(cells, rows, visit, is_declared) if visit else None
    names = [""] * len(rows.patient)
    for own_rows in rows_by_number(rows.patient):
        for count, row in enumerate(own_rows, 1):
            names[row] = str(count)
    return names


def _dated_names(cells: Mapping[str, Cells], rows: "_Rows", visit: str, is_declared: bool) -> list[str]:
    is_part_of_date = not is_declared and name_key(visit) in ("year", "month", "day")
    return (is_part_of_date and row_dates(cells, rows.person)) or visit_names(cells[visit], rows.patient, is_declared)


def _divided(person: Person, column: str | None) -> Finding:
    subject = f"T{person.column[1:]}" if person.column.startswith("the ") else f"The column '{person.column}'"
    apart = f"that '{column}' tells apart" if column else "that would count as different patients"
    message = (
        f"{subject} {'holds' if person.is_certain else 'seems to hold'} the person: it joins rows "
        f"{apart} into {person.of_row.max() + 1} people. Each person was kept in one fold, and it is no input."
    )
    evidence = {"people": int(person.of_row.max()) + 1}
    return Finding("patient-divided", message, columns=(person.column,), evidence=evidence, is_closed=True)


def _without(cleaned: CleanTable, column: str | None) -> CleanTable:
    return replace(cleaned, values={name: values for name, values in cleaned.values.items() if name != column})


@dataclass(frozen=True, eq=False)
class _Rows:
    """By row: the patient's id as shown, and numbers for the patient, the person and each further link."""

    ids: list[str]
    patient: Ints
    person: Ints
    links: tuple[Ints, ...] = ()

    @classmethod
    def of(cls, written: Iterable[Cell], lines: Ints, column: str | None, name: str) -> "_Rows":
        texts = [text_of(cell) for cell in written]
        if "" in texts:
            place = f"{name}, line {lines[texts.index('')]}"
            raise InputError(f"'{column}' is empty. Every row needs a patient.", place=place)
        patient = numbered([*map(id_key, texts)]) if column else np.arange(len(texts))
        if patient[-1] + 1 == len(texts):
            return cls(texts, patient, patient)
        spelling = dict(sorted(zip(patient.tolist(), texts, strict=True), reverse=True))
        return cls([spelling[number] for number in patient.tolist()], patient, patient)

    def of_people(self, person: Person, names: Cells) -> "_Rows":
        """With the people of another column kept whole, and parted where one id covers several."""
        if not person.is_certain and len(set(zip(self.patient, person.of_row, strict=True))) == self.patient.max() + 1:
            return replace(self, links=(person.of_row,))
        parted = self._parted([*map(text_of, names.to_list())], rows_by_number(self.patient))
        # An id that covers whole people, as a family's does, keeps them together. One that cuts across them cannot.
        is_coarser = parted.patient.max() == person.of_row.max()
        return replace(parted, person=person.of_row, links=(self.patient,) * bool(is_coarser))

    def by_site(self, cells: Mapping[str, Cells], names: Sequence[str] | None, notes: list[str]) -> "_Rows":
        """One id at two sites is two patients, unless its rows are different visits of a person who is alike in all."""
        if self.patient.max() + 1 == len(self.ids) or not (columns := columns_with_role(cells, "site")):
            return self
        sites, identity, shared = visit_names(cells[columns[0]], self.patient, True), Identity.of(cells), []
        for rows in rows_by_number(self.patient):
            if len({level_key(sites[row]) for row in rows} - {""}) > 1:
                visits = {(names[row] if names else "", level_key(sites[row])) for row in rows}
                is_moving = len(visits) == len({visit for visit, _ in visits})
                if not is_moving or identity.differ_in_sex(rows) or identity.differ_in_age(rows, 0.25):
                    shared.append(rows)
        if not shared:
            return self
        ids = listing(sorted(self.ids[rows[0]] for rows in shared), 5)
        notes.append(f"Ids that occur at several sites ({ids}) count as a patient at each, and are kept in one fold.")
        parted = self._parted(sites, shared)
        person = parted.patient if self.person is self.patient else self.person
        return replace(parted, person=person, links=(*self.links, self.patient))

    def visits(
        self, cells: Mapping[str, Cells], names: Sequence[str] | None, notes: list[str], training: str | None
    ) -> Visits:
        """`training` names a table that is to be learned from or scored, which is checked and dated as a whole."""
        of_row = numbered([*zip(self.patient.tolist(), map(level_key, names), strict=True)]) if names else self.patient
        first: Ints | slice = slice(None)
        problems, dates = {}, None
        if self.person.max() + 1 < len(self.ids):
            first, identity = np.unique(of_row, return_index=True)[1], Identity.of(cells)
            repeats = [rows for rows in rows_by_number(of_row) if len(rows) > 1]
            problems = {int(of_row[rows[0]]): problem for rows in repeats if (problem := identity.problem(rows))}
            if training:
                self._check_ids(identity, notes, training)
                if names and (written := row_dates(cells, self.person)):
                    dates = [
                        min(filter(None, (written[row] for row in rows)), default="") for rows in rows_by_number(of_row)
                    ]
        return Visits(
            of_row,
            np.array(self.ids, dtype=object)[first],
            None if names is None else np.array(names, dtype=object)[first],
            self.person[first],
            tuple(link[first] for link in self.links),
            problems,
            None if dates is None else np.array(dates, dtype=object),
        )

    def _check_ids(self, identity: Identity, notes: list[str], place: str) -> None:
        several = [rows for rows in rows_by_number(self.patient) if len(rows) > 1]
        odd = sorted(self.ids[rows[0]] for rows in several if identity.differ_in_sex(rows))
        said = f"The rows of {listing(odd, 5)} differ in sex."
        if len(odd) >= max(5, COLLIDING_SHARE * len(several)):
            remedy = Remedy("If ids start again at each source, say which column holds it", "mapping", "site=COLUMN")
            raise InputError(f"one id stands for several people. {said}", remedy, place=place)
        if odd:
            notes.append(f"{said} Give different people different ids.")

    def _parted(self, labels: Sequence[str], sets_of_rows: Iterable[list[int]]) -> "_Rows":
        """A patient for each of the `labels` that one of these sets of rows holds."""
        ids, keys = list(self.ids), [""] * len(self.ids)
        for rows in sets_of_rows:
            spelling = dict(sorted(((id_key(labels[row]), labels[row]) for row in rows), reverse=True))
            for row in rows if len(spelling) > 1 else ():
                keys[row] = id_key(labels[row])
                ids[row] = f"{ids[row]} ({spelling[keys[row]]})"
        return replace(self, ids=ids, patient=numbered([*zip(self.patient.tolist(), keys, strict=True)]))
