"""CSV files for spreadsheets, in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence


def encode_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Return the file's content. Pass numbers as numbers, or a negative one is escaped."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(_escape_formula, header))
    writer.writerows(map(_escape_formula, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the BOM, Excel garbles accents


def _escape_formula(cell: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
