from datetime import datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest

from miena.errors import DataError
from miena.tables.exercises import (
    MAX_ROWS,
    Bout,
    rank_of,
    ranked,
    read_exercise_table,
)
from miena.tables.write import as_text

EXPECTED = [Bout(0, 90, "Épaule", 1.5), Bout(90, 120.5, "Grip", 2)]


def read_exercises(path, offset_s=0, recording=None):
    return read_exercise_table(path, offset_s).bouts({recording: 0} if recording else {})


def read(tmp_path, text, offset_s=0, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return read_exercises(tmp_path / "t.csv", offset_s)


@pytest.mark.parametrize(
    "text",
    [
        "start,end,exercise,intensity\n0,90,Épaule,1.5\n90,120.5,Grip,2\n",
        "\ufeffStart;End;Exercise;Intensity\r\n0;90;Épaule;1,5\r\n90;120,5;Grip;2,0\r\n",
        "Mrs A, week 3;;;\n;;;\nSTART (s);END (s);Exercise;Intensity\n"
        "0:00;1:30;Épaule;1,5\n;;;\n00:01:30;00:02:00,5;Grip;2\n\n",
        "sep=\t\nexercise\tnote\tintensity\tstart_s\tend_s\n"
        "Grip\t\t2\t90\t120.5\n Épaule \tok\t1.5\t0\t90",
        'start, end, exercise, intensity,\r0, 90, "Épaule", "1,5",\r90, 120.5, Grip, 2,\r',
        "start;end;exercise;intensity\n0,000;90,000;Épaule\0;1,5\n9,0E+01;120,500;Grip;2\n",
        "Start\uff08s\uff09,End,Exercise,Load\n0,\uff19\uff10\uff0e0,Épaule,1.5\n90,120.5,Grip,2\n",
        "Start (ms),End (ms),Exercise,Intensity\n0,90000,Épaule,1.5\n90000,120500,Grip,2\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


def test_excel_times_mean_what_they_show(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet()
    for row in (
        ["Week 3"],
        [],
        ["Start", "End", "Exercise", "Intensity"],
        [0, time(1, 30), "Épaule", 1.5],
        [time(0, 1, 30), 120.5, "Grip", 2],
    ):
        sheet.append(row)
    sheet["B4"].number_format = "h:mm"
    book.save(tmp_path / "t.xlsx")

    assert read_exercises(tmp_path / "t.xlsx") == EXPECTED


def test_an_offset_puts_a_robots_log_on_the_videos_clock(tmp_path):
    assert read(tmp_path, "start,end,exercise\n1000,1010,Reach", -998) == [
        Bout(2, 12, "Reach", None)
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,10,A,1\n5,20,B,1", "row 3 starts before row 2 ends"),
        ("0,10,A,1\n\n30,20,B,1", "row 4 does not end after it starts"),
        ("0,soon,A,1", "row 2, 'soon' is not a time"),
        ('0,"1,200",A,1', "may mean 1200"),
        ('0,1.200,A,"1,5"', "may mean 1200"),
        ("0,10,,1", "row 2 names no exercise"),
        ("0,10,A,1,5", "row 2 has more cells"),
        ('0,10,"A,1\n10,20,B,1', "not CSV"),
        ("", "lists no exercise"),
        ("0,1,A,1\n" * (MAX_ROWS + 1), "over 10,000 rows"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_names_its_row(tmp_path, rows, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, "start,end,exercise,intensity\n" + rows)


def test_another_encoding_is_refused_not_guessed(tmp_path):
    with pytest.raises(DataError, match="CSV UTF-8"):
        read(tmp_path, "start,end,exercise\n0,1,Épaule", encoding="cp1252")


def test_text_that_a_spreadsheet_would_run_is_written_as_text():
    text = as_text(["a", "=b", "c"], [["=1+1", -3], ["@x", "plain", "+y"]])

    assert text.split() == ["a,'=b,c", "'=1+1,-3,", "'@x,plain,'+y"]


def table(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return read_exercise_table(tmp_path / "t.csv")


def workbook(tmp_path, *rows, hidden=0, **formats):
    """A sheet for each row."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, row in enumerate(rows):
        sheet = book.create_sheet(f"Week {number + 1}")
        sheet.append(["Start", "End", "Exercise", "Intensity"])
        sheet.append(row)
        sheet.sheet_state = "hidden" if number < hidden else "visible"
        for cell, number_format in formats.items():
            sheet[cell].number_format = number_format
    book.active = hidden
    book.save(tmp_path / "t.xlsx")
    return read_exercise_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    "title",
    ["Load (kg)", "Intensity (1-10)", "Weight [lb]", "load_kg", "Resistance in N", "Level 1-5:"],
)
def test_a_header_may_add_a_unit_or_a_scale(tmp_path, title):
    found = table(tmp_path, f"Start,End,Exercise,{title}\n0,3,Grip,2\n3,6,Grip,3")

    assert [bout.intensity for bout in found.bouts({})] == [2, 3]
    assert not found.warnings


@pytest.mark.parametrize(
    ("unit", "times", "span_s"),
    [
        ("(mm:ss)", "0,1:30", (0, 90)),
        ("[min:sec]", "0:05,1:30.5", (5, 90.5)),
        ("(mm.ss)", "0.05,1.30", (5, 90)),
        ("(hh:mm:ss)", "0:00:05,25:30:00", (5, 91800)),
        ("(hh:mm)", "0:05,1:30", (300, 5400)),
        ("time (in minutes)", "0.5,2", (30, 120)),
        ("(mm:ss)", "00:05:00,01:30:00", (5, 90)),
        ("(mm:ss)", "00:05:00,00:07:00", (300, 420)),
        ("", "23:50,25:30:00", (1430, 1530)),
        ("", "23:50:00,25:30:00", (1430, 1530)),
        ("", "25:30:00,25:30:06", (91800, 91806)),
    ],
)
def test_times_follow_their_header(tmp_path, unit, times, span_s):
    assert read(tmp_path, f"Start {unit},End {unit},Exercise\n{times},Grip")[0][:2] == span_s


def test_a_robots_second_day_stays_in_hours(tmp_path):
    assert read(tmp_path, "start,end,exercise\n25:30:00,25:36:00,A", -91800)[0][:2] == (0, 360)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Start (frame),End (frame),Exercise\n0,90,A", "counts times in 'frame'"),
        ("Start (mm:ss),End (mm:ss),Exercise\n0,1.3,A", "'1.3' is not written as mm:ss"),
        ('start,end,exercise,load\n0,1,A,"1,250 kg"', "may mean 1250 or about 1"),
        ("start,end,exercise,video\n0,1,A,a.mp4\n1,2,A,", "row 3 names no recording"),
    ],
)
def test_what_can_be_read_two_ways_is_refused(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("title", "cells", "kilograms"),
    [
        ("Load", ["500 g", "1,000 g", "1.500 g", "2 000g", "2,500.5 g"], [0.5, 1, 1.5, 2, 2.5005]),
        ("Load", [".5 kg", "1,25 kg", "1,500 kg", "4 lb"], [0.5, 1.25, 1.5, 1.81436948]),
        ("Load (kg)", ["500 g", "2"], [0.5, 2]),
    ],
)
def test_loads_share_a_scale(tmp_path, title, cells, kilograms):
    rows = "".join(f"\n{n};{n + 1};Grip;{cell}" for n, cell in enumerate(cells))
    loads = [bout.intensity for bout in read(tmp_path, f"start;end;exercise;{title}{rows}")]

    assert [rank_of(load) for load in loads] == kilograms
    assert ranked(set(loads)) == loads


def test_a_hyphen_is_a_minus_only_before_a_word_starts():
    assert ranked({"level-2", "level-10"}) == ["level-2", "level-10"]
    assert ranked({"-10°", "5 deg"}) == ["-10°", "5 deg"]
    assert rank_of("1000 g") == rank_of("1 kg")


@pytest.mark.parametrize(
    ("text", "intensities", "unread"),
    [
        ("Gewicht,Notes\n0,1,A,2,ok", [None], '"Gewicht"'),
        (",\n0,1,A,2", [None], '"column 4"'),
        ("Load (kg),Intensity\n0,1,A,2,5", [5], '"Load (kg)"'),
        ("Load (kg),Level,Side\n0,1,A,2,,left\n1,2,B,,3,left", [2, 3], None),
    ],
)
def test_no_possible_intensity_is_dropped_silently(tmp_path, text, intensities, unread):
    found = table(tmp_path, f"start,end,exercise,{text}")

    assert [bout.intensity for bout in found.bouts({})] == intensities
    assert [f"not read: {unread}." in warning for warning in found.warnings] == [True] * bool(
        unread
    )


def test_the_first_visible_sheet_is_read_and_another_is_mentioned(tmp_path):
    old, new = [0, 6, "Squat", 9], [0, 6, "Grip", 2]
    one, two = workbook(tmp_path, old, new, hidden=1), workbook(tmp_path, old, new, old, hidden=1)

    assert one.bouts({}) == two.bouts({}) == [Bout(*new)]
    assert not one.warnings
    assert 'only "Week 2" was read' in two.warnings[0]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (50, '0"%"', "50%"),
        (50, r"0\ \%", "50%"),
        (0.5, "0.0%", "50%"),
        (1000, '#,##0" g"', "1000 g"),
        (2.5, "#,##0.00_);[Red](#,##0.00)", 2.5),
    ],
)
def test_a_number_format_is_read_as_it_shows(tmp_path, value, number_format, shown):
    found = workbook(tmp_path, [0, 6, "A", value], D2=number_format)

    assert found.bouts({})[0].intensity == shown


@pytest.mark.parametrize(
    ("end", "number_format"),
    [
        (timedelta(hours=25, minutes=30), "[h]:mm:ss"),
        (timedelta(hours=25, minutes=30), "h:mm"),
        (timedelta(minutes=25, seconds=30), "mm:ss"),
        (2530, r"00\:00"),
        (25.5, '0.0" min"'),
    ],
)
def test_25_30_in_excel(tmp_path, end, number_format):
    assert workbook(tmp_path, [0, end, "A", 1], B2=number_format).bouts({})[0].end_s == 1530


def test_an_intensity_that_excel_made_a_date_is_refused(tmp_path):
    with pytest.raises(DataError, match="is the date 2027-10-03"):
        workbook(tmp_path, [0, 6, "A", datetime.fromisoformat("2027-10-03")])


def test_each_recording_gets_its_own_rows(tmp_path):
    rows = "ANNA.mp4,0,5,A\nweek 2\\ben,0,5,B\ncarla.mp4,0,5,C"
    found = table(tmp_path, f"Recording,start,end,exercise\n{rows}")
    files = [Path("anna.mp4"), Path("week 2/ben.mov"), Path("week 1/ben.mov"), Path("joanna.mp4")]

    own = [read_exercises(found.path, recording=file) for file in files]

    assert [[bout.exercise for bout in bouts] for bouts in own] == [["A"], ["B"], [], []]
    assert "left out: carla.mp4 (row 4)." in found.unmatched(files)[0]
    assert found.bouts({files[0]: 0, files[1]: 5})[1] == Bout(5, 10, "B", None)
    with pytest.raises(DataError, match="row 2 may mean"):
        found.unmatched([Path("a/anna.mp4"), Path("b/anna.mp4")])
