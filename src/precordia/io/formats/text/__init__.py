"""Delimited text, with the samples down columns or along rows."""

import re
from typing import BinaryIO

from precordia.core.errors import InputError, Remedy
from precordia.io.contents import Contents
from precordia.io.files import Source, text_encoding
from precordia.io.formats.text.columns import open_columns
from precordia.io.formats.text.rows import open_rows, runs_along_rows
from precordia.io.labels import names_cart_export

HEAD_BYTES = 1 << 16


def open_text(handle: BinaryIO, path: Source) -> Contents:
    head = handle.read(HEAD_BYTES)
    encoding = text_encoding(_whole_characters(head), path)
    text = head.decode(encoding, "replace").lstrip("\ufeff")
    if names_cart_export(text):
        remedy = Remedy("Read it as one", "kind", "cpet")
        cause = "this is a metabolic cart's export (CPET), with VO2 and VCO2, and not a waveform."
        raise InputError(cause, remedy, place=path, code="wrong-kind")
    lines = re.split(r"\r*\n|\r", text) if "\r" in text else text.split("\n")
    if runs_along_rows(lines):
        return open_rows(handle, encoding, path)
    return open_columns(handle, encoding, lines[:-1] or lines, path)  # The last line may be cut short.


def _whole_characters(head: bytes) -> bytes:
    """Without a last character that the end of the head may have cut in two, whatever the width of characters."""
    return head if len(head) < HEAD_BYTES else head[: (head.rfind(b"\n") + 1) // 4 * 4 or None]
