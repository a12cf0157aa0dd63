"""Lines among the samples that hold none: spacing and remarks, or the places of lost samples."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from precordia.core.arrays import Floats, Ints
from precordia.dsp.jumps import cut_log_odds

# More empty lines than this are missing samples at the end of one column, and are presumed so amid a table.
MAX_SPARE_LINES = 5
# No layout leaves more lines than this between two samples.
MAX_SPACING_LINES = 20
# Empty lines that follow all but this share of so many samples or more are the file's line spacing.
UNSPACED_SHARE, LEAST_SPACED_SAMPLES = 0.1, 10
# The log odds that the wave must overcome, where the lines are presumed to be lost samples and where spacing.
PRESUMED_LOST, PRESUMED_SPACING = 8, -4


@dataclass
class Spacing:
    """Follows one read of a table, and puts NaN for the lines that stand for lost samples.

    Time stamps show losses themselves. Without them the wave decides, for all runs of one length together, since a
    single place may fall where the wave is level. `remarks` are the numbers of the lines of text that were skipped.
    """

    first_line: int
    is_one_column: bool
    is_clocked: bool
    remarks: list[int] = field(default_factory=list)
    _regular: int = 0
    _log_odds: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    _skipped: int = 0
    _lost: int = 0

    def __post_init__(self) -> None:
        self._next_line = self.first_line

    def placed(self, columns: Sequence[Floats], lines: Ints | range) -> Sequence[Floats]:
        """The samples of these lines, with the lost ones before and among them."""
        if not len(lines):
            return columns
        first, self._next_line = self._next_line, int(lines[-1]) + 1
        if self._next_line - first == len(lines):
            return columns
        runs = np.diff(lines, prepend=first - 1) - 1
        self._skipped += int(runs.sum())
        if self.is_clocked:
            return columns
        if len(lines) >= LEAST_SPACED_SAMPLES:
            self._regular = int(np.quantile(runs, UNSPACED_SHARE, method="lower"))
        places = np.flatnonzero(runs > 2 * self._regular)
        counts = (runs[places] - self._regular) // (self._regular + 1)
        remarks = np.array([line for line in self.remarks if line >= first], int)
        is_remark = np.isin(places, np.searchsorted(lines, remarks))
        is_presumed_lost = ~is_remark & (self.is_one_column | (counts > MAX_SPARE_LINES))
        log_odds = np.where(is_presumed_lost, PRESUMED_LOST, PRESUMED_SPACING).astype(float)
        for count in np.unique(counts[counts <= MAX_SPACING_LINES]).tolist():
            self._log_odds[count] += cut_log_odds(columns[0], places[counts == count], count).sum()
            log_odds[counts == count] += self._log_odds[count]
        lost = np.repeat(places, counts * (log_odds > 0))
        self._lost += len(lost)
        return [np.insert(values, lost, np.nan) for values in columns]

    def lost_at_end(self, end_line: int) -> int:
        """The samples that empty lines stand for under the last one of a single column."""
        count = (end_line - self._next_line) // (self._regular + 1) * self.is_one_column
        count *= count > MAX_SPARE_LINES and max(self.remarks, default=0) < self._next_line
        self._lost, self._skipped = self._lost + count, self._skipped + count * (self._regular + 1)
        return count

    def notes(self) -> list[str]:
        notes = [f"{self._lost:,} missing sample(s) stand where lines hold none."] * bool(self._lost)
        if (skipped := self._skipped - self._lost * (self._regular + 1)) > 0:
            text = f", such as the text in line {self.remarks[0]:,}," if self.remarks else ""
            notes.append(f"{skipped:,} line(s) without a sample{text} were skipped, and count as no time.")
        return notes


def filled_lines(block: bytes, separator: str) -> np.ndarray:
    """For each line, whether it has more than blanks, quotes and separators."""
    text = np.frombuffer(block.translate(None, b' \t\r"' + separator.encode()), np.uint8)
    return np.diff(np.flatnonzero(text == ord("\n")), prepend=-1) > 1
