"""Every table of a page as CSV, and every figure as a file of its own."""

import base64
import csv
import io
import re
from collections.abc import Iterator
from html import unescape
from itertools import chain, islice

import pandas as pd

from precordia.io.output import defused

# The pages are Precordia's own, and a user's text in them is escaped, so these cannot be misled.
PART = re.compile(
    r'<(h[23]|summary)\b[^>]*>(.*?)</\1>|<table\b.*?</table>|<img class="figure" alt="([^"]*)" src="([^"]*)">',
    re.DOTALL,
)
ROW, CELL = re.compile(r"<tr\b.*?</tr>", re.DOTALL), re.compile(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", re.DOTALL)
MAX_NAME_CHARS = 40


def named_parts(page: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each table and figure, with a name such as `table-02-participants` that is safe for a file."""
    heading, counts = "", {"table": 0, "figure": 0}
    for match in PART.finditer(page):
        if match[1]:
            heading = match[2]
            continue
        kind = "figure" if match[4] else "table"
        counts[kind] += 1
        words = re.sub(r"[^a-z0-9]+", "-", _text(match[3] or heading).casefold())
        yield f"{kind}-{counts[kind]:02}-{words[:MAX_NAME_CHARS]}".strip("-"), match


def table_csv(table: str) -> bytes:
    rows = [[_text(cell) for cell in CELL.findall(row)] for row in ROW.findall(table)]
    cells, width, text = iter(defused(pd.Series([*chain(*rows)]))), max(map(len, rows), default=0), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [*islice(cells, len(row)), *[""] * (width - len(row))] for row in rows
    )
    # With the mark by which Excel knows UTF-8.
    return text.getvalue().encode("utf-8-sig")


def with_save_links(page: str) -> str:
    pieces, done = [], 0
    for name, match in named_parts(page):
        suffix, address = "svg", match[4]
        if not address:
            suffix, address = "csv", f"data:text/csv;base64,{base64.b64encode(table_csv(match[0])).decode()}"
        pieces += [
            page[done : match.end()],
            f'<a class="save" download="{name}.{suffix}" href="{address}">Save as {suffix.upper()}</a>',
        ]
        done = match.end()
    return "".join([*pieces, page[done:]])


def exported_files(page: str, figures: dict[str, bytes], suffix: str) -> dict[str, bytes]:
    """`figures` holds the content of each figure's file, by its `src` in the page."""
    return {
        f"{name}.{suffix if match[4] else 'csv'}": figures[match[4]] if match[4] else table_csv(match[0])
        for name, match in named_parts(page)
    }


def _text(html: str) -> str:
    """An interval that stands under its figure goes into brackets."""
    # A leading plus or hyphen would need an apostrophe, to keep a spreadsheet from running it.
    html = re.sub(r"^\s*([-+])(?=[\d.]+ <small>)", lambda sign: "\N{MINUS SIGN}" * (sign[1] == "-"), html)
    html = re.sub(r"<small>(.+?)</small>", r"(\1)", html, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", "", html.replace("<br>", " "))).split())
