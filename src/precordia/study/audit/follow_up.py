"""Columns from after the visit: follow-up times and the outcomes that end them, by name and by content."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from precordia.clinical.cohort import Cohort
from precordia.clinical.levels import FLAG_WORDS, level_key
from precordia.clinical.names import columns_with_role, read_header, words_of
from precordia.core.arrays import Bools, Floats, Ints
from precordia.core.errors import Remedy
from precordia.core.finding import Finding
from precordia.core.records import Record
from precordia.core.target import Labels, Target
from precordia.core.wording import quoted
from precordia.evaluation.audit import censoring

MOST_PATIENTS = 5000
MAX_OUTCOME_LEVELS = 8
# Many patients have the top grade of a scale, too.
GRADES = range(11)
# Between an event, and its time differing from another follow-up's.
LEAST_CORRELATION = 0.6
# The chance of pairing two unrelated columns: where only content speaks, and where the time is known to be one.
FALSE_PAIR, FALSE_OUTCOME = 1e-5, 2e-3

# These are matched against a name's words, joined by spaces.
SPAN = r"(?:time|days?|weeks?|wks?|months?|mos?|mths?|years?|yrs?|duration|length|period)"
DEATH = r"(?:death|dead|died|deceased|dth|mortality|mortstat|expired?|vital ?status|alive|survived)"
EVENT = rf"(?:{DEATH}|events?|outcome|endpoint|censor\w*|cens|cnsr|macc?e|relapse|recurrence|readmi\w+|rehosp\w*)"
FOLLOWED = r"(?:follow ?up|followed|fup?|f u|surv|survival|os(?!mo\b)|pfs|dfs|rfs|efs)"
LAST_SEEN = r"(?:(?:last |end of )?follow ?up|last (?:contact|seen|known))"
FOLLOW_UP_TIME = re.compile(
    rf"((total|overall|last|of|in|{SPAN}) ?)*{FOLLOWED}( ?(in|{SPAN}|[dmy]))*|.*\b{FOLLOWED} ?{SPAN}\b.*"
    rf"|tte\d* {SPAN}|lenfol|[sd] ?time|permth \w+|person ?{SPAN}|.*{SPAN} (at risk|observed)|obs(ervation)? ?{SPAN}"
    rf"|{LAST_SEEN} ?(in )?{SPAN}"
    rf"|({SPAN}|t) ?(to|2|until|till|of)? ?((?<= )\w+ )?({EVENT}|{LAST_SEEN})\b.*|(\w+ )?{EVENT} ?{SPAN}"
    rf"|age (at )?({DEATH}|censor\w*|exit|{LAST_SEEN})"
)
TIME_OF = re.compile(rf"(?:{SPAN}|tt?(?= )) ?(?:to |2 ?|until |till )?(.*?)(?: {SPAN})?|(.*?) ?(?:{SPAN}| tte?)")
ALWAYS_LATER = re.compile(rf".*\b({DEATH}|incident)\b.*|(cv|cvd|chd|hosp)?{DEATH}\d*\w?")
AT_FOLLOW_UP = re.compile(r".*\b(follow ?up|fup?)\b.*")
# After a recovery heart rate, 1m and 2m are minutes.
MEASURED_LATER = re.compile(
    r"(.+?) (?:at |after )?(?:[1-9]\d* ?(?:d|days?|wks?|weeks?|mos?|months?|y|yrs?|years?)|(?![12] ?m)[1-9]\d* ?m"
    r"|(?:day|week|month|year) ?[1-9]\d*)"
)
MEASURED_FIRST = re.compile(
    r"(?:baseline )?(.+?)(?: (?:at )?(?:baseline|bl|admission|0 ?[a-z]*|(?:day|week|month) ?0))?"
)
OUTCOME = re.compile(rf".*\b{EVENT}(\b|\d).*|({FOLLOWED} ?|f)?stat(us)?|{FOLLOWED}")
BIRTH = re.compile(r"birth|\b(born|dob|yob)\b")
ALLOCATION = re.compile(r"((study|trial|random\w*|treatment) ?)?(arm|group|trt|treat|treatment|allocation)")
KNOWN_AT_THE_VISIT = re.compile(
    r"\b(prev\w*|prior|past|preceding|last (year|\d+)|history|hx|since|ago|onset"
    r"|family|fam|fh|father|mother|parent\w*|siblings?|brothers?|sisters?|relatives?|spouse|partner|baseline"
    r"|aborted|last (seen|known) (well|normal)|^5 fu"
    r"|predicted|expected|risk score|score|qtc?|st|peak|exercise|treadmill|door|balloon|ms|s|sec\w*|min|minutes)\b"
)


@dataclass(frozen=True)
class FollowUp(Record):
    """A follow-up `time`, and the `outcomes` that end it. Unless it `is_certain`, it may be a measurement."""

    time: str
    outcomes: tuple[str, ...]
    is_certain: bool = True


@dataclass(frozen=True)
class FollowUpEvidence(Record):
    follow_ups: Sequence[FollowUp]
    left_out: Sequence[str]


@dataclass(frozen=True)
class LaterColumns:
    """`outcomes` are those whose names alone put them after the visit, paired with a time or not.

    `entries` are known at the visit, but tell how long a patient could be followed for the target.
    """

    follow_ups: Sequence[FollowUp] = ()
    outcomes: Sequence[str] = ()
    entries: Sequence[str] = ()

    @cached_property
    def certain(self) -> list[str]:
        paired = [name for pair in self.follow_ups if pair.is_certain for name in (pair.time, *pair.outcomes)]
        return list(dict.fromkeys([*paired, *self.outcomes]))

    def among(self, inputs: Sequence[str], keep: Collection[str] = ()) -> list[str]:
        return [name for name in inputs if name in self.certain and name not in keep]

    @property
    def doubtful(self) -> list[FollowUp]:
        return [pair for pair in self.follow_ups if not pair.is_certain]


def later_columns(cohort: Cohort, targets: Sequence[Labels] = ()) -> LaterColumns:
    """Every follow-up in the table."""
    visits = np.unique(cohort.visits.person, return_index=True)[1]
    if targets and targets[0].rank is not None:
        ordered = np.argsort(targets[0].rank)
        visits = ordered[np.sort(np.unique(cohort.visits.person[ordered], return_index=True)[1])]
    visits = visits[:: 1 + len(visits) // MOST_PATIENTS]
    events = {
        labels.target.column: labels.codes[visits] == 1
        for labels in targets
        if labels.target.is_binary and not (labels.target.cuts or labels.target.parts)
    }
    declared = [labels.target.time_column for labels in targets]
    # In a table sorted by a flag, the row's number looks like a time to it.
    serials = [name for name in cohort.clean.serials if name not in declared and not _is_named(name, FOLLOW_UP_TIME)]
    return _Search(cohort.visit_table.iloc[visits].drop(columns=serials, errors="ignore"), events, declared).run()


def follow_up_findings(
    later: LaterColumns, inputs: Sequence[str], targets: Sequence[Labels], keep: Collection[str]
) -> list[Finding]:
    """On the inputs that come after the visit. Those of a closed finding are to be left out."""
    dropped, kept = later.among(inputs, keep), [name for name in later.among(inputs) if name in keep]
    pairs, findings = [pair for pair in later.follow_ups if pair.is_certain], []
    for labels in targets:
        text = labels.target.text
        if dropped:
            verb = "is" if len(dropped) == 1 else "are"
            message = (
                f"{quoted(dropped)} {verb} known only after the visit, as a follow-up time or an outcome, and so "
                f"{'was' if len(dropped) == 1 else 'were'} left out of the inputs."
            )
            evidence = FollowUpEvidence(pairs, dropped)
            remedy = _remedy(pairs, labels.target)
            findings.append(Finding("follow-up-input", message, text, tuple(dropped), (), evidence, True, remedy))
        if kept:
            message = (
                f"As asked, {quoted(kept)} stayed in. If that is known only after the visit, as it seems, the scores "
                "say little about new patients."
            )
            findings.append(Finding("follow-up-input", message, text, tuple(kept), (), FollowUpEvidence(pairs, [])))
        findings += [_entry_finding(name, name in keep, text, pairs) for name in later.entries if name in inputs]
    return findings


def _entry_finding(name: str, is_kept: bool, text: str, pairs: Sequence[FollowUp]) -> Finding:
    message = f"'{name}' tells when a patient entered, and so how long they could be followed. " + (
        "As asked, it stayed in, so part of the score may not hold for later patients."
        if is_kept
        else "That says nothing of later patients, so it was left out of the inputs."
    )
    evidence = FollowUpEvidence(pairs, [] if is_kept else [name])
    remedy = None if is_kept else Remedy("If it also tells something of the patient, use it all the same", "keep")
    return Finding("follow-up-input", message, text, (name,), (), evidence, not is_kept, remedy=remedy)


def _remedy(pairs: Sequence[FollowUp], target: Target) -> Remedy:
    times = [pair for pair in pairs if target.column in pair.outcomes]
    if target.time_column or not times:
        return Remedy("If a column that was left out is in fact known at the visit, use it all the same", "keep")
    # A death ends every other follow-up too, so an outcome's own time is the one that the fewest end.
    time = min(times, key=lambda pair: len(pair.outcomes)).time
    action = "For the risk within a horizon, which allows for patients who left early, name the time"
    return Remedy(action, "time", time)


@dataclass(frozen=True, eq=False)
class _Search:
    """`table` has a row for each patient, and `stated` says who had the event of each target."""

    table: pd.DataFrame
    stated: Mapping[str, Bools]
    declared: Collection[str]

    def run(self) -> LaterColumns:
        numbers = {name: column.to_numpy(float) for name, column in self.table.select_dtypes("number").items()}
        by_time = {name: pair for name, times in numbers.items() if (pair := self._follow_up(name, times))}
        # An age at exit is never less than any other age.
        clocks = [pair for pair in by_time.values() if pair.is_certain and not _words(pair.time).startswith("age")]
        unexplained = [name for name in numbers if name not in {pair.time for pair in clocks}]
        unexplained = [name for name in unexplained if not _is_measurement(name)] if clocks else []
        by_time |= {name: pair for name in unexplained if (pair := self._second_time(name, numbers, clocks))}
        pairs = [by_time[name] for name in numbers if name in by_time]
        patterns = [ALWAYS_LATER, *([OUTCOME] if any(pair.is_certain for pair in pairs) else [])]
        named = [name for name in self.table if any(_is_named(name, pattern) for pattern in patterns)]
        # A dead space is a measurement, and a cause of death is not.
        named = [name for name in named if name in self._levels or name not in numbers]
        named += [name for name in self.table if _is_named(name, AT_FOLLOW_UP)]
        is_followed = any(self.declared) or not self.stated.keys().isdisjoint(LaterColumns(pairs, named).certain)
        entries = [name for name in unexplained if is_followed and self._tells_entry(name, numbers, clocks)]
        return LaterColumns(pairs, named + _measured_again(list(self.table)), entries)

    def _second_time(self, name: str, numbers: Mapping[str, Floats], clocks: Sequence[FollowUp]) -> FollowUp | None:
        """A time that a known follow-up bounds, such as that to a relapse, and the event that ends it apart."""
        others = numbers[name]
        is_hinted = _is_named(name, TIME_OF)
        for pair in clocks if censoring.may_be_times(others) else ():
            times, is_censored = numbers[pair.time], self._censored(pair)
            if censoring.run_on_one_clock(times, others, is_censored, is_hinted):
                is_apart = censoring.ended_apart(times, others, is_censored)
                flags = [flag for flag, event in self._events.items() if _correlate(event, is_apart)]
                flags += [flag for flag in self._levels if _correlate(self.table[flag].notna().to_numpy(), is_apart)]
                shortening = self._earliest_event(others)
                flags += [shortening] if shortening and _is_named(shortening, OUTCOME) else []
                return FollowUp(name, tuple(dict.fromkeys(flags)))
        return None

    def _tells_entry(self, name: str, numbers: Mapping[str, Floats], clocks: Sequence[FollowUp]) -> bool:
        # A year of birth may be all that tells the age. It then goes only if it follows the entry closely.
        tells_age = BIRTH.search(_words(name)) is not None and not columns_with_role(self.table, "age")
        values, is_year = numbers[name], _is_year(name, numbers[name]) and not tells_age
        return any(censoring.tell_entry(values, numbers[pair.time], self._censored(pair), is_year) for pair in clocks)

    def _censored(self, pair: FollowUp) -> Bools:
        flags = pair.outcomes or [flag for flag in self._events if _is_named(flag, OUTCOME)]
        events = [self._events[flag] for flag in flags if flag in self._events]
        return ~np.any([np.zeros(len(self.table), dtype=bool), *events], axis=0)

    def _follow_up(self, name: str, times: Floats) -> FollowUp | None:
        is_named = name in self.declared or (_is_named(name, FOLLOW_UP_TIME) and len(np.unique(times)) > 3)
        if not is_named and (_is_measurement(name) or _is_year(name, times) or not censoring.may_be_times(times)):
            return None
        span = None if KNOWN_AT_THE_VISIT.search(_words(name)) else TIME_OF.fullmatch(_words(name))
        subject = (span[1] or span[2] or "").replace(" ", "") if span else ""
        is_hinted = is_named or span is not None
        if not is_hinted and np.isin(times[~np.isnan(times)], GRADES).mean() > 0.9:
            return None
        outcomes = self._before_the_end(name, times, is_hinted)
        outcomes += [flag for flag in self._namesakes(subject, name, times) if flag not in outcomes]
        if outcomes:
            return FollowUp(name, tuple(outcomes))
        if not is_named and KNOWN_AT_THE_VISIT.search(_words(name)):
            return None
        # With no common end, a time shows only the one event that shortens it most.
        flag = self._earliest_event(times)
        if flag is None:
            return FollowUp(name, ()) if is_named else None
        event, is_bare = self._events[flag], span is not None and not subject
        is_outcome = _is_named(flag, OUTCOME)
        is_shaped = censoring.end_on_a_closing_date(times, event)
        is_sharp = is_shaped and censoring.only_events_come_first(times, event)
        if is_named:
            return FollowUp(name, (flag,) if is_shaped or is_outcome or flag in self.stated else ())
        is_early = flag in self.stated and censoring.start_at_zero(times, event, censoring.AT_ONCE)
        if is_sharp or (is_bare and (is_shaped or is_outcome or is_early)):
            return FollowUp(name, (flag,))
        return FollowUp(name, (flag,), is_certain=False) if is_shaped else None

    def _before_the_end(self, name: str, times: Floats, is_hinted: bool) -> list[str]:
        """The outcomes that nobody had who was followed to the end, the commonest first."""
        if not (censoring.may_be_times(times) and censoring.ends_at_a_limit(times)):
            return []

        def paired(false_alarm: float) -> dict[str, Bools]:
            tried = {flag: levels for flag, levels in self._levels.items() if flag != name}
            events = {flag: censoring.events_before_the_end(times, tried[flag], false_alarm) for flag in tried}
            return {flag: event for flag, event in events.items() if event is not None}

        if not (is_hinted or any(censoring.start_at_zero(times, event) for event in paired(FALSE_PAIR).values())):
            return []
        events = paired(FALSE_OUTCOME)
        return sorted(events, key=lambda flag: -events[flag].sum())

    def _namesakes(self, subject: str, name: str, times: Floats) -> list[str]:
        """Such as `stroke` for `time_stroke`. Years of diabetes are longer with diabetes, and a follow-up shorter."""
        namesakes = []
        for flag, event in self._events.items() if len(subject) > 1 else ():
            key = re.sub(r" |\b(event|status|flag|ind|yn)\b", "", _words(flag))
            if key == subject or (len(subject) > 2 and key.startswith(subject)):
                says_until = re.search(r"\b(to|until|till)\b", _words(name)) is not None
                if says_until or (censoring.earliness(times, event)[1] > 2 and censoring.start_at_zero(times, event)):
                    namesakes.append(flag)
        return namesakes

    def _earliest_event(self, times: Floats) -> str | None:
        flags, events = list(self._events), self._event_columns[times > 0]
        if not flags or len(events) < 2 * censoring.MIN_EVENTS:
            return None
        ranks = pd.Series(times[times > 0]).rank().to_numpy()
        likeness = (ranks.mean() - ranks) @ events / np.maximum(events.std(axis=0), 1e-9)
        flag = flags[int(likeness.argmax())]
        return flag if censoring.cut_short(times, self._events[flag]) else None

    @cached_property
    def _levels(self) -> dict[str, Ints]:
        """The columns that could be outcomes, with a number for each level and for a blank."""
        names = [name for name in self.table if not (read_header(name).role or ALLOCATION.fullmatch(_words(name)))]
        levels = {name: pd.factorize(self.table[name], sort=True)[0] for name in names}
        return {name: codes for name, codes in levels.items() if codes.max() < MAX_OUTCOME_LEVELS and np.ptp(codes)}

    @cached_property
    def _events(self) -> dict[str, Bools]:
        """Who had each event, for the columns that say which level it is."""
        events = {}
        for name, levels in self._levels.items():
            column = self.table[name]
            if KNOWN_AT_THE_VISIT.search(_words(name)) or levels.max() > 2:
                continue
            if column.dtype.kind == "f":
                is_reversed = re.search(r"\b(censor\w*|cnsr|alive|survived)\b", _words(name))
                events[name] = levels == 0 if is_reversed else levels > 0
            else:
                keys = {text: level_key(text) for text in column.dropna().unique()}
                marks = [text for text, key in keys.items() if FLAG_WORDS.get(key) == "yes" or _is_event(key)]
                events[name] = column.isin(marks).to_numpy()
        return {**events, **self.stated}

    @cached_property
    def _event_columns(self) -> Floats:
        return np.array([*self._events.values()], dtype=np.float32).reshape(-1, len(self.table)).T


def _is_year(name: str, values: Floats) -> bool:
    """Such as 1995, or 95 under the name of a year."""
    known = values[~np.isnan(values)]
    first, last = (40, 99) if re.search(r"(year|yr)$", _words(name)) and (known < 100).all() else (1900, 2100)
    return bool(len(known) and ((known >= first) & (known <= last)).all())


def _correlate(first: Bools, second: Bools) -> bool:
    return bool(first.std() and second.std() and np.corrcoef(first, second)[0, 1] >= LEAST_CORRELATION)


def _measured_again(names: Sequence[str]) -> list[str]:
    """Such as `lvef_6m` beside `lvef`. Alone, such a name may as well look back, as `admissions_12m` does."""
    first = {match[1] for name in names if (match := MEASURED_FIRST.fullmatch(_words(name)))}
    later = {name: MEASURED_LATER.fullmatch(_words(name)) for name in names if not read_header(name).unit}
    return [name for name, match in later.items() if match and match[1] in first]


def _words(name: str) -> str:
    return " ".join(words_of(name))


def _is_named(name: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.fullmatch(_words(name))) and not KNOWN_AT_THE_VISIT.search(_words(name))


def _is_measurement(name: str) -> bool:
    header = read_header(name)
    return bool(header.quantity or header.role or (header.unit and not re.fullmatch(SPAN, header.unit)))


def _is_event(level: str) -> bool:
    return re.search(r"\b(dead|died|death|deceased|event)\b", level) is not None and not level.startswith("no")
