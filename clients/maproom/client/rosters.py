"""Reads a class's students from a pasted list, a CSV file or an .xlsx file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import grpc

from maproom.client.errors import MaproomError
from maproom.client.roster_files import Row, find_header, match_columns, read_rows
from maproom.common.errors import InvalidArgumentError
from maproom.common.limits import MAX_CLASS_SIZE
from maproom.common.names import get_name_key, is_email, validate_user_name

_LIST_MARKER = re.compile(r"^(\d{1,3}[.)]|[-*•\u2013]) ")
_TRAILING_EMAIL = re.compile(r"(?:^|(?: -)? [<(]?|[<(])(?:mailto:)?([^\s<>()]+@[^\s<>()]+)[>)]?$")
_SUMMARY_NAME = re.compile(
    r"((sub|grand )?totals?|sum|count|average|points possible)\b[\W\d]*", re.I
)
_STAFF_ROLE = re.compile(r"\b(teacher|instructor|ta|assistant|designer|observer)\b", re.I)
_MISSING_VALUES = ("", "-", "n/a", "#n/a", "na", "none", "null")


@dataclass(frozen=True)
class Student:
    """A roster's entry. `email` may be empty."""

    name: str
    email: str = ""


@dataclass
class Roster:
    """The result of `parse_roster`.

    Attributes:
        students: In the roster's order.
        notes: One sentence for each line that was left out or changed.
    """

    students: list[Student] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def parse_roster(content: bytes | str) -> Roster:
    """Return the students in a roster: its text, or the bytes of a text, CSV or .xlsx file.

    A roster is a name on each line, with or without an email address, or a table whose header has
    `Name`, or `First name` and `Last name`, and optionally `Email`. Other columns are ignored.

    Raises:
        MaproomError: INVALID_ARGUMENT, which names the line, for a roster that is ambiguous, has an
            invalid or repeated name, or has more than 200 students or 1 MB.
    """
    try:
        return _parse_rows(read_rows(content))
    except InvalidArgumentError as error:
        raise MaproomError(str(error), grpc.StatusCode.INVALID_ARGUMENT) from None


def _parse_rows(rows: Sequence[Row]) -> Roster:
    roster = Roster()
    first_entries: dict[str, tuple[int, Student]] = {}  # by name key
    for number, student in _iter_students(rows, roster.notes):
        _validate_student(number, student)
        first_number, first = first_entries.setdefault(
            get_name_key(student.name), (number, student)
        )
        if first_number == number:
            roster.students.append(student)
        elif student.email and student.email.casefold() == first.email.casefold():
            roster.notes.append(f"Line {number} repeats line {first_number}, and is left out.")
        else:
            raise InvalidArgumentError(
                f"lines {first_number} and {number} both name {student.name!r}; remove one, or if "
                "they are two students, add an initial"
            )
    if not roster.students:
        raise InvalidArgumentError("the roster names no student; give a name on each line")
    if len(roster.students) > MAX_CLASS_SIZE:
        raise InvalidArgumentError(
            f"the roster has {len(roster.students):,} students, over the limit of "
            f"{MAX_CLASS_SIZE}; split it into classes"
        )
    return roster


def _iter_students(rows: Sequence[Row], notes: list[str]) -> Iterator[tuple[int, Student]]:
    header_index, columns = find_header(rows)
    has_names = bool(columns.keys() - {"email", "role"})
    notes += [
        _describe_omission(row, "is above the header") for row in rows[: max(header_index, 0)]
    ]
    body = rows[header_index + 1 :]
    footer_start = _find_footer(body) if has_names else len(body)
    for index, row in enumerate(body):
        if columns and match_columns(row) == columns:
            continue  # the header again, as on a second page
        student = _parse_table_row(row, columns) if has_names else _parse_list_row(row)
        if _STAFF_ROLE.search(_get_cell(row, columns, "role")):
            notes.append(_describe_omission(row, "is not a student's"))
        elif index >= footer_start:
            notes.append(_describe_omission(row, "is below the table"))
        elif student.name and not _is_summary(row, student):
            yield row.number, student
        elif student.email:
            name = re.sub(r"[^\w.-]", "-", student.email.partition("@")[0])
            notes.append(f"Line {row.number} has only an address, so its student is named {name}.")
            yield row.number, Student(name, student.email)
        else:
            notes.append(_describe_omission(row, "names no student"))


def _find_footer(body: Sequence[Row]) -> int:
    """Return the index from which rows are one-cell remarks, after a gap, under wider rows."""
    for index in range(1, len(body)):
        has_gap = body[index].number > body[index - 1].number + 1
        if has_gap and all((len(row.cells) == 1) == (row in body[index:]) for row in body):
            return index
    return len(body)


def _is_summary(row: Row, student: Student) -> bool:
    first_cell = next(filter(None, row.cells))
    return not student.email and bool(_SUMMARY_NAME.fullmatch(first_cell))


def _get_cell(row: Row, columns: dict[str, int], field_name: str) -> str:
    index = columns.get(field_name, len(row.cells))
    return row.cells[index] if index < len(row.cells) else ""


def _parse_table_row(row: Row, columns: dict[str, int]) -> Student:
    name, first, last, email = (
        _get_cell(row, columns, field_name) for field_name in ("name", "first", "last", "email")
    )
    if "first" in columns or "last" in columns:
        # Beside `First name`, a column `Name` holds either the last name or the whole one.
        if first and last:
            name = f"{first} {last}"
        elif (first or last) not in name:
            name = f"{first} {name}" if first else f"{name} {last}"
    student = _split_email(name.strip())
    email = "" if email.casefold() in _MISSING_VALUES else email.removeprefix("mailto:")
    return Student(student.name, email or student.email)


def _parse_list_row(row: Row) -> Student:
    """Without a header, a row may have one name, one address, and numbers such as an id."""
    cells = [_split_email(_LIST_MARKER.sub("", cell)) for cell in row.cells if cell]
    names = [cell.name for cell in cells if cell.name]
    if len(names) > 1:
        names = [name for name in names if not re.fullmatch(r"[^\W\d]{0,2}\d[\d ./:-]*", name)]
    emails = [cell.email for cell in cells if cell.email]
    if len(names) > 1 or len(emails) > 1:
        first, second, *_ = names if len(names) > 1 else emails
        raise InvalidArgumentError(
            f"line {row.number} has both {first[:60]!r} and {second[:60]!r}; put each student on "
            "a line of their own, or add a header such as `First name,Last name,Email`"
        )
    return Student("".join(names), "".join(emails))


def _split_email(text: str) -> Student:
    if len(text) < 400 and (match := _TRAILING_EMAIL.search(text)):
        return Student(text[: match.start()].strip('" '), match[1])
    return Student(text)


def _validate_student(line_number: int, student: Student) -> None:
    try:
        validate_user_name(student.name)
    except InvalidArgumentError as error:
        raise InvalidArgumentError(f"line {line_number}: {error}") from None
    if student.email and not is_email(student.email):
        raise InvalidArgumentError(
            f"line {line_number}: {student.email[:80]!r} is not an email address; "
            "correct it, or leave it empty"
        )


def _describe_omission(row: Row, reason: str) -> str:
    text = ", ".join(filter(None, row.cells))[:60]
    return f"Line {row.number} ({text}) {reason}, and is left out."
