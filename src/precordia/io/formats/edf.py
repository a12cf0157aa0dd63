"""EDF, EDF+ and BDF. edfio is given a few records at a time, since it would map or load the whole file."""

import io
import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, BinaryIO

import edfio
import numpy as np

from precordia.core.arrays import Floats
from precordia.core.errors import InputError
from precordia.core.signal import NO_DATE
from precordia.io.contents import MAX_CHANNELS, Blocks, Column, Contents, check_lost, gap_blocks
from precordia.io.files import Source

BLOCK_BYTES = 1 << 21
HEADER_BYTES = 256
RECORD_COUNT, SIGNAL_COUNT = slice(236, 244), slice(252, 256)
# Under this label edfio gives the annotations as bytes. Only they say when each record starts.
ONSETS = "record onsets"
ONSET = re.compile(rb"[-+]\d+(\.\d*)?(?=\x14)")


def open_edf(handle: BinaryIO, path: Source) -> Contents:
    try:
        header = _header(handle)
        empty = _parsed(header, b"", 0)
        samples = [signal.samples_per_data_record for signal in empty.signals]
        stated, duration_s = int(header[RECORD_COUNT]), empty.data_record_duration
        if min(samples) <= 0 or not 0 < duration_s < math.inf:
            raise ValueError("its records have no samples or no duration")
    except (ValueError, ZeroDivisionError, UnboundLocalError) as error:
        raise _broken(path, f"its header cannot be read ({str(error)[:100]!a})") from error
    # Some writers mark a file with gaps as continuous, so the start of each record is read wherever it is given.
    onsets_in = next((place for place, signal in enumerate(empty.signals) if signal.label == ONSETS), None)
    if empty.reserved[3:5] == "+D" and onsets_in is None:
        raise _broken(path, "it is marked as discontinuous, but does not say when its records start")
    sample_bytes = 3 if isinstance(empty, edfio.Bdf) else 2
    record_bytes = sum(samples) * sample_bytes
    count, spare = divmod(max(0, handle.seek(0, io.SEEK_END) - len(header)), record_bytes)
    notes = ["The last record is cut off, and was left out."] * bool(spare)
    if stated >= 0 and stated not in (count, count + bool(spare)):
        notes.append(f"The header counts {stated:,} records, but the file holds {count:,}, and those were read.")
    places = {
        Column(
            signal.label.strip() or f"signal {place + 1}", signal.physical_dimension, signal.sampling_frequency
        ): place
        for place, signal in enumerate(empty.signals)
        if signal.label != ONSETS
    }

    def records(first: int, most: int) -> tuple[Any, list[float]]:
        handle.seek(len(header) + first * record_bytes)
        held = min(most, count - first)
        raw = handle.read(held * record_bytes)
        if onsets_in is None or not held:
            return _parsed(header, raw, held), []
        rows = np.frombuffer(raw, np.uint8).reshape(held, record_bytes)
        texts = rows[:, sum(samples[:onsets_in]) * sample_bytes :][:, : samples[onsets_in] * sample_bytes]
        onsets = [ONSET.match(text.tobytes()) for text in texts]
        if None in onsets:
            is_written = np.array([onset is not None for onset in onsets])
            # A power loss leaves zero bytes, which may begin and end within a record.
            spoilt = np.flatnonzero(~is_written & rows.any(axis=1))
            if len(spoilt) > 2 or texts[spoilt].any() or not (first or is_written[0]):
                raise _broken(path, f"record {first + onsets.index(None) + 1:,} does not say when it starts")
            notes.append("Some records hold zero bytes, as after a power loss, and were left out.")
            raw = rows[is_written].tobytes()
        return _parsed(header, raw, len(raw) // record_bytes), [float(onset[0]) for onset in onsets if onset]

    first_s = sum(records(0, 1)[1])

    def read(wanted: Sequence[Column]) -> Blocks:
        """Signals of one rate, with NaN where a discontinuous file leaves time out."""
        per_record, step, lost = samples[places[wanted[0]]], max(1, BLOCK_BYTES // record_bytes), 0
        done = 0
        for first in range(0, count, step):
            part, onsets_s = records(first, step)
            signals, start = [_physical(part.signals[places[column]], notes) for column in wanted], 0
            for row, onset_s in enumerate(onsets_s):
                gap = round(((onset_s - first_s) / duration_s - done - row) * per_record) - lost
                if gap < -max(1, per_record // 10):
                    raise _broken(path, f"record {first + row + 1:,} starts before the one before it ends")
                if gap > 0:
                    check_lost(lost := lost + gap, per_record / duration_s, path)
                    yield [signal[start : row * per_record] for signal in signals]
                    yield from gap_blocks(gap, len(wanted))
                    start = row * per_record
            yield [signal[start:] for signal in signals]
            done += len(onsets_s)
        if lost:
            missing_s = lost * duration_s / per_record
            notes.append(f"The recording is discontinuous: the {missing_s:g} s between its parts are kept as gaps.")

    start_time = _start_time(empty)
    return Contents(list(places), read, notes, start_time and start_time + timedelta(seconds=first_s))


def _header(handle: BinaryIO) -> bytes:
    """With the liberties that writers take put right: NUL for blanks, and decimal commas."""
    header = handle.read(HEADER_BYTES).replace(b"\0", b" ")
    if not 0 < (count := int(header[SIGNAL_COUNT])) <= MAX_CHANNELS:
        raise ValueError(f"it claims {count} signals")
    header += handle.read(HEADER_BYTES * count).replace(b"\0", b" ")
    return re.sub(rb"[EB]DF Annotations", ONSETS.encode().ljust(15), re.sub(rb"(?<=\d),(?=\d)", b".", header))


def _parsed(header: bytes, records: bytes, count: int) -> Any:
    raw = b"".join([header[: RECORD_COUNT.start], b"%-8d" % count, header[RECORD_COUNT.stop :], records])
    if header[0] == 0xFF:
        return edfio.read_bdf(raw, header_encoding="latin-1")
    return edfio.read_edf(raw, lazy_load_data=True, header_encoding="latin-1")


def _physical(signal: Any, notes: list[str]) -> Floats:
    with suppress(ValueError):
        if signal.physical_min != signal.physical_max and signal.digital_min != signal.digital_max:
            return signal.data
    notes.append("The header gives this channel no range, so its values are as stored.")
    return signal.digital.astype(float)


def _start_time(edf: Any) -> datetime | None:
    """An anonymised file keeps at most its time of day."""
    with suppress(ValueError, IndexError), warnings.catch_warnings(action="ignore"):
        is_dated = not edf.local_recording_identification.startswith("Startdate X") and edf.startdate.year > 1985
        start_time = datetime.combine(edf.startdate if is_dated else NO_DATE, edf.starttime)
        return None if start_time == NO_DATE else start_time
    return None


def _broken(path: Source, cause: str) -> InputError:
    return InputError(f"this file breaks the EDF standard: {cause}. Export it again, or as CSV.", place=path)
