"""Splits a roster's text or workbook into rows of cells, and finds its header."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from maproom.common.errors import InvalidArgumentError

MAX_ROSTER_BYTES = 2**20
_MAX_UNZIPPED_BYTES = 20 * 2**20
_MAX_ROWS = 2_000
_MAX_COLUMNS = 200
_MAX_TITLE_ROWS = 15
_DELIMITERS = "\t;,|"
# Column titles, without case, spaces or punctuation. Of two for one field, the earlier wins.
_TITLES_BY_FIELD = {
    "name": (
        "fullname studentname studentfullname studentsname nameofstudent displayname name names "
        "participantname nombrecompleto nomcomplet naam student students participant participants "
        "commander commanders lastnamefirstname"
    ),
    "first": "firstname firstnames givenname givennames forename first vorname prénom nombre",
    "last": "lastname surname familyname last nachname nom apellido apellidos",
    "email": "email emailaddress studentemail mail emailadresse adresseemail courriel correo",
    "role": "role roles",
}


class Row(NamedTuple):
    number: int  # of its line, from 1
    cells: list[str]


def read_rows(content: bytes | str) -> list[Row]:
    """Return the rows that are not empty. Bytes are an .xlsx file, or UTF-8 text."""
    if len(content) > MAX_ROSTER_BYTES:
        raise InvalidArgumentError(f"the roster is over the limit of {MAX_ROSTER_BYTES:,} bytes")
    if isinstance(content, str):
        return _read_text(content)
    if zipfile.is_zipfile(io.BytesIO(content)):
        return _read_workbook(content)
    try:
        return _read_text(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidArgumentError(
            "the roster is not UTF-8 text; save it as CSV UTF-8 or as .xlsx, or paste it"
        ) from None


def find_header(rows: Sequence[Row]) -> tuple[int, dict[str, int]]:
    """Return the header's index in `rows`, and its column by field; (-1, {}) if there is none."""
    candidates = [(index, match_columns(row)) for index, row in enumerate(rows[:_MAX_TITLE_ROWS])]
    named = [item for item in candidates if item[1].keys() - {"role"}]
    return max(named, key=lambda item: len(item[1]), default=(-1, {}))


def match_columns(row: Row) -> dict[str, int]:
    """Return the column of each field whose title is in `row`."""
    titles = [re.sub(r"\(.*\)|[\W_]", "", cell.casefold()) for cell in row.cells]
    columns = {}
    for field, known_titles in _TITLES_BY_FIELD.items():
        if title := next((known for known in known_titles.split() if known in titles), ""):
            columns[field] = titles.index(title)
    return columns


def _read_text(text: str) -> list[Row]:
    if "\0" in text:
        raise InvalidArgumentError("the roster is not UTF-8 text; save it as CSV UTF-8 or as .xlsx")
    text = re.sub(r"\A\ufeff?sep=.(?=[\r\n])|\x1a\Z", "", text)
    # A mail program's list: `Student One <one@example.org>; Student Two <two@example.org>`.
    text = re.sub(r"(?<=>)[,;] *(?=[^<>\r\n]*<[^<>\s]+@)", "\n", text)
    tables = {}
    for delimiter in [delimiter for delimiter in _DELIMITERS if delimiter in text] or ["\t"]:
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
        )
        try:
            tables[delimiter] = _collect_rows((reader.line_num, cells) for cells in reader)
        except csv.Error as error:
            raise InvalidArgumentError(f"line {reader.line_num} is not CSV: {error}") from None
    delimiter = max(tables, key=lambda key: len(find_header(tables[key])[1]))
    rows = tables[delimiter]
    lines = io.StringIO(text, newline=None).readlines()
    # The reader takes everything after an unclosed quote for one cell, of a row that ends the text.
    first_number = rows[-2].number + 1 if len(rows) > 1 else 1
    last_row_text = "".join(lines[first_number - 1 :]).strip()
    if last_row_text.count('"') % 2 and "\n" in last_row_text:
        raise InvalidArgumentError(f"a quotation mark from line {first_number} on is not closed")
    header_index, columns = find_header(rows)
    is_list = not columns or len(rows[header_index].cells) == 1
    if delimiter == "," and is_list and len(rows) > 1:
        # In a plain list, `One, Student` is one name.
        return [_join_inverted_name(row, lines[row.number - 1]) for row in rows]
    return rows


def _join_inverted_name(row: Row, line: str) -> Row:
    first, *others = row.cells
    if others and re.match(r"[^\W\d_][^@]*(<|$)", others[0]) and f", {others[0][0]}" in line:
        return Row(row.number, [f"{first}, {others[0]}", *others[1:]])
    return row


def _read_workbook(content: bytes) -> list[Row]:
    """Read the first visible sheet that has a header, or else the first that is not empty."""
    import openpyxl  # slow to import, and rarely needed

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNZIPPED_BYTES:
            raise InvalidArgumentError(f"the roster unpacks to over {_MAX_UNZIPPED_BYTES:,} bytes")
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        tables = {}
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs store wrong ones
                cells = sheet.iter_rows(max_col=_MAX_COLUMNS, values_only=True)
                tables[sheet.title] = _collect_rows(enumerate(cells, 1))
    except InvalidArgumentError:
        raise
    except Exception as error:  # openpyxl raises many exception types for a damaged file
        raise InvalidArgumentError(
            f"the roster is not a readable .xlsx file ({error}); save it as .xlsx or CSV UTF-8"
        ) from None
    titles = [title for title, rows in tables.items() if find_header(rows)[1]]
    titles = titles or [title for title, rows in tables.items() if rows]
    if any(tables[title] != tables[titles[0]] for title in titles[1:]):
        raise InvalidArgumentError(
            f"the sheets {titles[0]!r} and {titles[1]!r} could each be the roster; "
            "copy one of them and paste it, or save it as CSV UTF-8"
        )
    return tables[titles[0]] if titles else []


def _collect_rows(numbered_cells: Iterable[tuple[int, Sequence[object]]]) -> list[Row]:
    rows = []
    for number, values in numbered_cells:
        cells = [_clean_cell(value) for value in values[:_MAX_COLUMNS]]
        while cells and not cells[-1]:
            cells.pop()
        if cells and number > _MAX_ROWS:
            raise InvalidArgumentError(f"the roster is over the limit of {_MAX_ROWS:,} lines")
        if number > 10 * _MAX_ROWS:  # a sheet may have a million formatted, empty rows
            break
        if cells:
            rows.append(Row(number, cells))
    return rows


def _clean_cell(value: object) -> str:
    """Remove the invisible characters that copying adds, and collapse the white space."""
    if value is None:
        return ""
    text = re.sub("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]", "", str(value))
    return " ".join(unicodedata.normalize("NFC", text).split())
