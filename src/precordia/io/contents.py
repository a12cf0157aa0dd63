"""What every waveform format gives: named columns that are read in blocks, so that spare ones cost no memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from precordia.core.arrays import Floats
from precordia.core.errors import InputError
from precordia.io.files import Source
from precordia.io.times import DAY_S, Calendar

BLOCK_SAMPLES = 1 << 17
HEAD_SAMPLES = 2000
LONG_SAMPLES = 2_000_000
MAX_SAMPLES = 250_000_000
MAX_LOST_SAMPLES = 50_000_000
MAX_CHANNELS = 1024
# Formats that can only be loaded whole: Excel, NumPy and MAT before 7.3.
MAX_LOADED_BYTES = 2_000_000_000
# Rounding to float32 may move a sample by this share of the signal's usual swing, far below any sensor's noise.
FLOAT32_TOLERANCE = 1e-4
FLOAT32_PROBES = 500
# A long channel reserves this many times its length. Large arrays fill faster, and unused room takes no memory.
ROOM = 4

Blocks = Iterator[Sequence[Floats]]


@dataclass(frozen=True, eq=False)
class Column:
    """A channel, or a column of time stamps.

    `head` holds the first values where only they can tell the two apart. Dates and clock times are given in seconds,
    and have a `calendar`. Columns of one `group` have the same length, and so can share time stamps. `aliases` are
    other names by which a user may ask for the column.
    """

    name: str
    unit: str = ""
    rate_hz: float | None = None
    head: Floats = field(default_factory=lambda: np.empty(0))
    calendar: Calendar | None = None
    group: int = 0
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Contents:
    """`read` yields successive blocks of the columns asked for, and lists its repairs in `notes`.

    `title` is the text above the samples, and `start_time` the start that it or a header states.
    """

    columns: Sequence[Column]
    read: Callable[[Sequence[Column]], Blocks]
    notes: list[str] = field(default_factory=list)
    start_time: datetime | None = None
    title: str = ""


def unnamed(place: int) -> str:
    return f"column {place + 1}"


def check_lost(count: float, rate_hz: float, path: Source) -> None:
    if not count <= MAX_LOST_SAMPLES:
        raise InputError(
            f"its gaps add up to {count / rate_hz / DAY_S:,.1f} days, or {count:,.0f} samples, and the limit is "
            f"{MAX_LOST_SAMPLES:,}. Correct a wrong time stamp, or save each session as its own file.",
            place=path,
        )


def gap_blocks(count: int, columns: int) -> Blocks:
    for left in range(count, 0, -BLOCK_SAMPLES):
        yield [np.full(min(left, BLOCK_SAMPLES), np.nan)] * columns


def gather(blocks: Iterable[Sequence[Floats]], columns: int, path: Source) -> list[Floats]:
    """Each column's blocks as one array. Long ones are float32 where that loses nothing."""
    stores = [_Store() for _ in range(columns)]
    for block in blocks:
        for store, values in zip(stores, block, strict=True):
            store.add(values)
        if stores[0].count > MAX_SAMPLES:
            raise InputError(f"a channel has over {MAX_SAMPLES:,} samples. Split the recording into parts.", place=path)
    return [store.values() for store in stores]


class _Store:
    """Fills one array: joining a list of blocks would need the memory twice over."""

    def __init__(self) -> None:
        self.count, self._may_narrow = 0, True
        self._room: Floats = np.empty(0)

    def values(self) -> Floats:
        self._room.resize(self.count, refcheck=False)
        return self._room

    def add(self, block: Floats) -> None:
        count, dtype = self.count + len(block), self._room.dtype
        if count <= LONG_SAMPLES:
            self._room.resize(count, refcheck=False)
        elif self._may_narrow:
            self._may_narrow = _fits_float32(block) and (dtype == np.float32 or _fits_float32(self._room))
            dtype = np.dtype(np.float32 if self._may_narrow else np.float64)
        if count > len(self._room) or dtype != self._room.dtype:
            held, self._room = self._room[: self.count], np.empty(max(count, min(ROOM * count, MAX_SAMPLES)), dtype)
            self._room[: self.count] = held
        self._room[self.count : count], self.count = block, count


def _fits_float32(values: Floats) -> bool:
    spaced = values[:: len(values) // FLOAT32_PROBES + 1]
    present = spaced[np.isfinite(spaced)].astype(float)
    swings = np.abs(present[1:] - present[:-1])
    swings = swings[swings > 0]
    with np.errstate(over="ignore"):
        error = np.abs(present.astype(np.float32) - present).max(initial=0)
    # The least swing usually settles it, and takes far less time to find than the median.
    return not len(swings) or any(error <= FLOAT32_TOLERANCE * swing(swings) for swing in (np.min, np.median))
