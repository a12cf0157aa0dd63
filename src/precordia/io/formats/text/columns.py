"""Text with a line for each sample, read in blocks."""

import codecs
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import BinaryIO, TypeVar

import numpy as np
import pyarrow as pa

from precordia.core.arrays import Floats, Ints
from precordia.core.errors import InputError
from precordia.core.runner import reuse_freed_memory
from precordia.io import labels
from precordia.io.cells import Spelling, cell_values, is_missing, is_value
from precordia.io.contents import HEAD_SAMPLES, MAX_CHANNELS, Blocks, Column, Contents, gap_blocks, unnamed
from precordia.io.files import Source
from precordia.io.formats.text.layout import Layout, column_spellings, find_layout, is_comment
from precordia.io.formats.text.parsing import count_and_parse, parse_block, parse_cells, revised
from precordia.io.formats.text.preamble import read_preamble
from precordia.io.formats.text.spacing import MAX_SPARE_LINES, Spacing, filled_lines
from precordia.io.numbers import NumberFormat
from precordia.io.separators import split
from precordia.io.time_columns import is_clock
from precordia.io.times import Calendar

BLOCK_BYTES = 1 << 20
ENDING_BYTES = 4096
MAX_FOOTER_LINES = 20
PROBED_LINES = 60
MAX_WORKERS, BLOCKS_A_WORKER = 4, 2
SMALL_WHOLE = re.compile(r"-?\d{1,3}|\D*")
TRAILING_COMMENT = re.compile(r"(?<=\d)\s+#[*\d]*\s.*")

Item = TypeVar("Item")
Result = TypeVar("Result")


def open_columns(handle: BinaryIO, encoding: str, first_lines: Sequence[str], path: Source) -> Contents:
    layout, preamble = read_preamble(find_layout(first_lines, path), first_lines)
    width = len(layout.names)
    if width > MAX_CHANNELS:
        raise InputError(
            f"it has {width:,} columns, and the limit is {MAX_CHANNELS:,}. Keep one recording.", place=path
        )
    lines = first_lines[layout.first_line :][:HEAD_SAMPLES]
    probed = _cells(lines[:: len(lines) // PROBED_LINES + 1], layout)
    spellings = column_spellings(probed, layout.names)
    if not spellings:
        raise InputError("no column of numbers was found. Export the waveform as a column of samples.", place=path)
    small = {place: probed[place] for place in spellings if all(map(SMALL_WHOLE.fullmatch, probed[place]))}
    table = _Table(handle, encoding, layout, spellings, small, path)
    heads: list[Floats] = [np.empty(0)]
    if width > 1:
        heads = parse_block("\n".join([*lines, ""]).encode(), layout.separator, width, spellings) or [
            _head(cells, spellings[place]) for place, cells in enumerate(_cells(lines, layout)) if place in spellings
        ]
    places = {}
    for (place, spelling), head in zip(spellings.items(), heads, strict=True):
        name, meaning = layout.names[place], preamble.meanings.get(place, "")
        aliases = tuple(filter(None, (meaning, unnamed(place), layout.last_names[place])))
        name = f"{name} ({meaning})" if name and meaning not in ("", name) else name or meaning or unnamed(place)
        rate_hz = labels.rate_of(name, preamble.rates, [*layout.names, *preamble.meanings.values()])
        calendar = spelling if isinstance(spelling, Calendar) else None
        places[Column(name, layout.units[place], rate_hz, head, calendar, aliases=aliases)] = place
    table.notes += preamble.notes

    def read(wanted: Sequence[Column]) -> Blocks:
        spacing = Spacing(layout.first_line + 1, width == 1, any(is_clock(column, list(places)) for column in wanted))
        yield from table.read([places[column] for column in wanted], spacing)
        table.notes += spacing.notes()

    return Contents(list(places), read, table.notes, preamble.start_time, preamble.title)


@dataclass
class _Table:
    """`small` holds the cells seen of columns that began below 1,000, in which a later `1.200` may be 1200."""

    handle: BinaryIO
    encoding: str
    layout: Layout
    spellings: dict[int, Spelling]
    small: dict[int, list[str]]
    path: Source
    notes: list[str] = field(default_factory=list)

    def read(self, places: Sequence[int], spacing: Spacing) -> Blocks:
        line, separator, width = spacing.first_line, self.layout.separator, len(self.layout.names)
        parsed: list[Floats] = []
        reuse_freed_memory(16 * BLOCK_BYTES)
        blocks = _mapped_ahead(partial(self._parse_ahead, places), self._blocks())
        for block, assumed, line_count, ahead, unfinished in blocks:
            if block:
                spellings = self._spellings_at(places)
                parsed = (ahead if assumed == spellings else parse_block(block, separator, width, spellings)) or []
                lines: Ints | range = range(line, line + line_count)
                if parsed and (len(parsed[0]) < line_count or np.isnan(parsed[0]).any()):
                    is_filled = filled_lines(block, separator)
                    lines = line + np.flatnonzero(is_filled)
                    parsed = [values[is_filled] if len(values) == line_count else values for values in parsed]
                if not parsed or len(parsed[0]) != len(lines) or self._shows_marks(places, parsed):
                    parsed, lines = self._parse(block, places, line, spacing.remarks)
                yield spacing.placed(parsed, lines)
                line += line_count
            if unfinished and (last := self._last_row(unfinished, places, line, parsed)):
                yield spacing.placed(last, range(line, line + len(last[0])))
        yield from gap_blocks(spacing.lost_at_end(line), len(places))

    def _shows_marks(self, places: Sequence[int], parsed: Sequence[Floats]) -> bool:
        pairs = zip(places, parsed, strict=True)
        return any((np.floor(values) < values).any() for place, values in pairs if place in self.small)

    def _parse_ahead(
        self, places: Sequence[int], read: tuple[bytes, bytes]
    ) -> tuple[bytes, dict[int, Spelling], int, list[Floats] | None, bytes]:
        """On any thread, with copies of the spellings. The result stands if they are still the table's in its turn."""
        (block, unfinished), separator, width = read, self.layout.separator, len(self.layout.names)
        block = _single_spaced(block) if separator == " " else block
        if b"\r\r" in block[:ENDING_BYTES]:
            block = block.replace(b"\r\r\n", b"\n")
        spellings = {place: copy(self.spellings[place]) for place in places}
        return block, spellings, *count_and_parse(block, separator, width, spellings), unfinished

    def _spellings_at(self, places: Sequence[int]) -> dict[int, Spelling]:
        return {place: self.spellings[place] for place in places}

    def _blocks(self) -> Iterator[tuple[bytes, bytes]]:
        """Whole lines in UTF-8, from the first sample on. With the last block comes a row that may be cut off."""
        self.handle.seek(0)
        chunks = iter(lambda: self.handle.read(BLOCK_BYTES), b"")
        if self.encoding != "utf_8":
            chunks = (text.encode() for text in codecs.iterdecode(chunks, self.encoding, "replace"))
        pending = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
        old_mac = b"\n" not in pending
        pending = (pending.replace(b"\r", b"\n") if old_mac else pending).split(b"\n", self.layout.first_line)[-1]
        begun = b""  # What the last block left over. It is joined to the next with one copy.
        for chunk in chunks:
            if end := pending.rfind(b"\n", 0, -ENDING_BYTES) + 1:
                yield b"".join([begun, memoryview(pending)[:end]]), b""
            begun = pending[end:] if end else begun + pending
            if len(begun) > 3 * BLOCK_BYTES:
                raise InputError(
                    f"a line of over {BLOCK_BYTES:,} bytes follows the samples. Remove it.", place=self.path
                )
            pending = chunk.replace(b"\r", b"\n") if old_mac else chunk
        yield self._without_ending(begun + pending)

    def _without_ending(self, block: bytes) -> tuple[bytes, bytes]:
        """The block without a footer or empty last lines, and apart from it a last row that may be cut off."""
        padding = b"\0\x1a\r\n " + self.layout.separator.encode()
        if len(self.layout.names) == 1 and block.count(b"\n", len(block.rstrip())) > MAX_SPARE_LINES + 1:
            return block.rstrip(b" "), b""
        for _ in range(MAX_FOOTER_LINES):
            start = block.rfind(b"\n", 0, len(block.rstrip(padding))) + 1
            row, line_end, _ = block[start:].rstrip(b"\0\x1a").partition(b"\n")
            line = row.decode(errors="replace")
            cells = split(TRAILING_COMMENT.sub("", line), self.layout.separator)
            present = [cells[place] for place in self.spellings if place < len(cells) and not is_missing(cells[place])]
            is_text = any(re.search(r"[^\W\d_]{2}|[-=*_`]{3}", cell) and not is_value(cell) for cell in present)
            is_row = len(present) > 1 and is_value(present[0])
            if start == 0 or not ((is_text and not is_row) or is_comment(line)):
                break
            self.notes.append("Text below the samples was skipped.")
            block = block[:start]
        if start == 0 or (line_end and len(cells) > max(self.spellings)):
            return block[:start] + row + b"\n", b""
        return block[:start], row

    def _last_row(self, row: bytes, places: Sequence[int], line: int, before: Sequence[Floats]) -> list[Floats]:
        """A row with no line end is whole if it has every cell, and none has lost digits and so jumps."""
        block, separator, width = row + b"\n", self.layout.separator, len(self.layout.names)
        try:
            last = parse_block(block, separator, width, self._spellings_at(places))
            last = last or self._parse(block, places, line, [])[0]
        except InputError:
            last = []
        cells = split(row.decode(errors="replace"), separator)[max(self.spellings) :]
        if last and cells and cells[0] not in ("", "-") and not any(map(_jumps, before, last)):
            return last
        self.notes.append(f"The last row (line {line:,}) is cut off, and was left out.")
        return []

    def _parse(
        self, block: bytes, places: Sequence[int], first_line: int, remarks: list[int]
    ) -> tuple[list[Floats], Ints]:
        """Cell by cell, for a block that has something to skip or to explain. With the number of each row's line."""
        rows = self._rows(block, first_line, remarks)
        lines, parsed = list(rows), []
        for place in places:
            cells = [row[place] if place < len(row) else "" for row in rows.values()]
            if place in self.small and not all(map(SMALL_WHOLE.fullmatch, cells)):
                self.spellings[place] = NumberFormat.infer([*self.small.pop(place), *cells])
            spelling = self.spellings[place] = revised(self.spellings[place], cells)
            parsed.append(parse_cells(cells, spelling, lambda row: f"{self.path}, line {lines[row]:,}"))
        return parsed, np.array(lines, int)

    def _rows(self, block: bytes, first_line: int, remarks: list[int]) -> dict[int, list[str]]:
        """The cells by line number, without empty lines. Comments and the header said again go to `remarks`."""
        names = self.layout.names
        rows: dict[int, list[str]] = {}
        for number, line in enumerate(block.decode(errors="replace").split("\n")[:-1], first_line):
            cells = split(TRAILING_COMMENT.sub("", line) if "#" in line else line, self.layout.separator)
            if not any(cells):
                continue
            if cells == self.layout.last_names[: len(cells)] or is_comment(line):
                remarks.append(number)
                continue
            if cells[0].endswith("="):
                raise InputError(
                    "a second block of samples begins here, under its own title. Export one block to a file.",
                    place=f"{self.path}, line {number:,}",
                )
            # Words after the last cell are a remark; a number there shows that the cells have shifted.
            if any(map(is_value, cells[len(names) :])):
                raise InputError(
                    f"it has {len(cells)} cells where the other rows have {len(names)}. Correct or delete that row.",
                    place=f"{self.path}, line {number:,}",
                )
            rows[number] = cells
        return rows


def _mapped_ahead(function: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """`map`, working a few items ahead on other cores."""
    first = list(islice(items, 2))
    if len(first) < 2 or (workers := min(MAX_WORKERS, pa.cpu_count())) == 1:
        yield from map(function, chain(first, items))
        return
    with ThreadPoolExecutor(workers) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in chain(first, items):
            waiting.append(pool.submit(function, item))
            if len(waiting) > BLOCKS_A_WORKER * workers:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _cells(lines: Sequence[str], layout: Layout) -> list[list[str]]:
    rows = [split(line, layout.separator) for line in lines if not is_comment(line)]
    return [[row[place] for row in rows if place < len(row)] for place in range(len(layout.names))]


def _head(cells: Sequence[str], spelling: Spelling) -> Floats:
    """Cells that are no values are passed over here, and pointed out if the column comes to be read."""
    return cell_values(pa.array(cells, pa.string()), spelling)[0]


def _jumps(before: Floats, last: Floats) -> bool:
    recent = before[-HEAD_SAMPLES:]
    steps = np.abs(np.diff(np.r_[recent[np.isfinite(recent)], last]))
    return len(steps) > 10 and bool(steps[-1] > 3 * steps[:-1].max())


def _single_spaced(block: bytes) -> bytes:
    while b"  " in block:
        block = block.replace(b"  ", b" ")
    return block.replace(b"\n ", b"\n").replace(b" \r", b"\r").replace(b" \n", b"\n").lstrip(b" ")
