"""Rosters, as people paste and save them."""

import io
from dataclasses import astuple

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.assertions import expect_error
from maproom.client import MaproomError
from maproom.client.rosters import Student, parse_roster

NAMES = ["Ana Lima", "Seán O'Brien"]
STUDENTS = [Student("Ana Lima", "ana@example.org"), Student("Seán O'Brien", "sean@example.org")]


def build_workbook(*sheets):
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "Ana Lima\nSeán O'Brien",
        "\ufeffAna\u00a0Lima \r\n\r\n\u200bSea\u0301n  O'Brien\r\n".encode(),
        "1. Ana Lima\n2) Seán O'Brien",
        "• Ana Lima\r- Seán O'Brien",
        "Students:\nAna Lima\nSeán O'Brien",
        "s1001\tAna Lima\ns1002\tSeán O'Brien",
        "Surname\tGiven name\tGroup\nLima\tAna\tA\nO'Brien\tSeán\tB",
        "Vorname;Name\nAna;Lima\nSeán;O'Brien",
        "Student,ID\n    Points Possible,\nAna Lima,1\nSeán O'Brien,2\nTotal,2",
        "Name,Role\nAna Lima,Student\nBo Chen,Teacher\nSeán O'Brien,Student",
    ],
)
def test_names_are_read(content):
    assert parse_roster(content).students == list(map(Student, NAMES))


@pytest.mark.parametrize(
    "content",
    [
        'Ana Lima <ana@example.org>; "Seán O\'Brien" <sean@example.org>',
        "Ana Lima (ana@example.org)\nSeán O'Brien - sean@example.org",
        "Ana Lima, ana@example.org\nSeán O'Brien, sean@example.org",
        "sep=;\nE-mail;Full name\nana@example.org;Ana Lima\nsean@example.org;Seán O'Brien",
        "Tactics, autumn\n\nFirst name,Last name,Email address\nAna,Lima,ana@example.org\n"
        "Seán,O'Brien,sean@example.org\n,,\nExported on Monday",
        build_workbook([["Read me"]], [[], ["Name", "Email"], *map(astuple, STUDENTS)]),
    ],
    ids=lambda content: content[:20] if isinstance(content, str) else "xlsx",
)
def test_names_and_addresses_are_read(content):
    assert parse_roster(content).students == STUDENTS


@pytest.mark.parametrize(
    "name", ["Lima, Ana", "अनिल शर्मा", "李小龙", "Anne-Marie d\u2019Arc (Jr.)", "1042"]
)
def test_a_name_is_kept_as_typed(name):
    assert parse_roster(f"{name}\nBo").students == [Student(name), Student("Bo")]


def test_every_omitted_line_has_a_note():
    roster = parse_roster("Autumn\nName,Email\nAna,a@example.org\nana,A@example.org\nTotal: 1")
    assert roster.students == [Student("Ana", "a@example.org")]
    assert [note.split()[1] for note in roster.notes] == ["1", "4", "5"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "names no student"),
        ("Ana\nBo\nANA", "lines 1 and 3 both name 'ANA'"),
        ("Ana, Bo, Cy", "line 1 has both 'Ana' and 'Bo'"),
        ("Ana\tLima\nBo\tChen", "add a header"),
        ('Ana\n"Bo\nCy', "quotation mark from line 2 on is not closed"),
        ("Ana\n=1+1", "line 2: '=1+1' cannot name a user"),
        ("Name,Email\nAna,ana at home", "line 2: 'ana at home' is not an email address"),
        ("Seán".encode("cp1252"), "save it as CSV UTF-8"),
        ("Ana".encode("utf-16-le"), "save it as CSV UTF-8"),
        ("\n".join(f"s{index}" for index in range(201)), "201 students, over the limit of 200"),
        (b"a" * (2**20 + 1), "over the limit of 1,048,576 bytes"),
        (build_workbook([["Name"], ["Ana"]], [["Name"], ["Bo"]]), "could each be the roster"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_roster_is_refused_with_the_cause(content, cause):
    assert cause in str(expect_error(parse_roster, content))


@given(
    st.lists(st.sampled_from([*'\n\r\t,;"<>@ ', "Name", "Email", "Ana", "a@b", "1"]), max_size=20)
)
def test_any_text_gives_students_or_a_refusal(pieces):
    try:
        assert all(student.name for student in parse_roster("".join(pieces)).students)
    except MaproomError as error:
        assert error.code.name == "INVALID_ARGUMENT"
