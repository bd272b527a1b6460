"""Exports as particular historians and spreadsheets write them."""

import json

import openpyxl
import pytest

HEAD = "2025-03-14 02:00"


@pytest.fixture
def replay(run, tank, tmp_path):
    site = tank()

    def replay(table, *options):
        if isinstance(table, str):
            (tmp_path / "export").write_text(table, encoding="utf-8")
        else:
            table.save(tmp_path / "export")
        return run("--site", site, "replay", "export", *options)

    return replay


def echoes(result):
    return [json.loads(line)["values"]["echo"] for line in result.out.splitlines()]


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [
        ("OPC Quality", "Good", "Bad"),
        ("Data Quality", "Good", "Uncertain"),
        ("StatusCode", "0", "BadSensorFailure"),
        ("Quality,OPCQuality", "0,192", "1,24"),
        ("Quality,Status", "Good,Running", "Bad,Running"),
        ("IsGood", "True", "False"),
        ("questionable", "FALSE", "TRUE"),
    ],
)
def test_a_sample_marked_bad_is_unknown(replay, heading, good, bad):
    rows = f"level,{HEAD},90,{good}\nlevel,{HEAD}:30,90,{bad}"
    assert echoes(replay(f"TagName,DateTime,Value,{heading}\n{rows}", "--json")) == [1, None]


@pytest.mark.parametrize(
    "heading", ["level.Quality", "level status", "level quality (OPC)", "Quality"]
)
def test_a_column_per_tag_can_have_its_quality_beside_it(replay, heading):
    table = f"time,level,{heading}\n{HEAD},90,Good\n{HEAD}:30,90,Bad"
    assert echoes(replay(table, "--json")) == [1, None]


@pytest.mark.parametrize(("heading", "hour"), [("Timestamp (UTC)", "03"), ("Time UTC−03:00", "06")])
def test_a_zone_in_the_heading_counts(replay, heading, hour):
    result = replay(f"{heading},level\n{HEAD},90", "--json", "--zone", "Europe/Madrid")
    assert result.json["time"] == f"2025-03-14T{hour}:00:00+01:00"


def test_another_unit_under_the_header_is_noted(replay):
    assert 'its column says "m"' in replay(f"time,level\n,m\n{HEAD},0.09").out


def test_a_percentage_is_the_number_that_the_sheet_shows(replay):
    book = openpyxl.Workbook()
    book.active["B2"], book.active["C2"], book.active["B3"], book.active["C3"] = (
        "time",
        "level",
        HEAD,
        0.9,
    )
    book.active["C3"].number_format = "0.0%"
    book.active.append([None, f"{HEAD}:30", 70])
    assert echoes(replay(book, "--json")) == [1, 0.5]


def test_two_sheets_of_history_are_not_silently_made_one(replay):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("night")):
        sheet.append(["time", "level"])
        sheet.append([HEAD, 90])
    assert '"Sheet" and "night" could each be the table' in replay(book).err
