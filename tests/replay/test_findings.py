"""Episodes, moves, rules that never fired, and what a change would have altered."""

import pytest

from frothexpert.tables import read_table

RULES, READINGS = "rules/tank.rules", "knowledge/readings.toml"
# A blip on minute 2, then high from minute 10 to 19.
LEVELS = [(n, 75 if n == 2 or 10 <= n < 20 else 50) for n in range(31)]


def spans(episodes):
    return [(e["action"], e["start"][11:16], e["end"] and e["end"][11:16]) for e in episodes]


def test_episodes_are_notices_with_their_delays(tank, table, summary):
    found = summary(tank(), table("time,level", LEVELS))
    assert spans(found["episodes"]) == [("open the drain", "08:11", "08:22")]
    assert found["advice"] == {"open the drain": {"rows": 11, "notices": 1, "seconds": 660}}
    assert found["notices_per_hour"] == 2
    assert found["busiest_hour"] == {"from": "2024-03-14T08:11:00", "notices": 1}
    assert list(found["never_fired"]) == ["empty", "draining does not help"]


def test_a_rule_that_never_fired_says_what_evidence_it_lacked(tank, table, summary):
    found = summary(tank(), table("time,valve", [(0, 1)]))
    assert (found["never_fired"]["full"], found["absent"]) == (["level"], ["level"])


@pytest.mark.parametrize(
    ("column", "mapping", "cell"),
    [
        ("drain move", "", lambda n: 5 if n == 5 else ""),
        ("MV-1", '[cell.a]\ntags."drain move" = "MV-1"', lambda n: 5 * (n == 5)),
        (
            "valve",
            '[cell.a]\ntags."drain move" = "valve"',
            lambda n: 30 + 5 * (n >= 5) + n % 2 / 10,
        ),
    ],
)
def test_a_move_is_seen_by_rules_and_must_settle(
    tank, table, advised, summary, column, mapping, cell
):
    site = tank(("knowledge/cells.toml", "", mapping))
    history = table(f"time,level,{column}", [(n, 90, cell(n)) for n in range(20)])
    assert advised("call for help", site, history) == [5, 6, 7, 8, 9]
    found = summary(site, history)
    moves = [episode for episode in found["episodes"] if episode["action"] == "open the drain"]
    assert spans(moves) == [("open the drain", "08:01", "08:05"), ("open the drain", "08:15", None)]
    assert (moves[0]["ending"], found["moves"]) == ("the move was made", {"drain": 1})


def test_moves_are_unknown_unless_the_history_rules_them_out(tank, table, advised):
    site = tank((RULES, "and drain moved", "and not drain moved"))
    assert advised("call for help", site, table("time,level", [(n, 90) for n in range(14)])) == []
    history = table("time,level,drain move", [(n, 90, "Bad" if n == 7 else 0) for n in range(14)])
    assert advised("call for help", site, history) == [5, 6, 12, 13]


def test_a_shared_lever_is_moved_for_all_its_cells(tank, table, lines):
    cells = (
        '[cell.a]\nshares.drain = "bank"\ntags."drain move" = "MV"\n[cell.b]\nshares.drain = "bank"'
    )
    (line,) = lines(tank(("knowledge/cells.toml", "", cells)), table("time,level,MV", [(0, 90, 5)]))
    assert sorted((advice["action"], advice["station"]) for advice in line["advice"]) == [
        ("call for help", "a"),
        ("call for help", "b"),
        ("open the drain", "bank"),
    ]


def test_against_an_equal_site_nothing_differs(tank, table, lines, run):
    arguments = (tank(), table("time,level", LEVELS), "--against", tank(name="old"))
    assert lines(*arguments) == []
    assert "Nothing differs" in run("--site", arguments[0], "replay", *arguments[1:]).out


@pytest.mark.parametrize(
    ("edit", "differences"),
    [
        (
            (READINGS, "[60, 80]", "[76, 80]"),
            [("echo", "other value"), ("open the drain", "only there")],
        ),
        (("knowledge/levers.toml", "[4, 5, 6]", "[7, 8, 9]"), [("open the drain", "other step")]),
        (
            (RULES, "is full", "is full, certainty 0.5"),
            [("echo", "other value"), ("open the drain", "other belief")],
        ),
        ((RULES, "is low for 3 min", "is high"), [("check the pump", "only here")]),
    ],
)
def test_against_shows_just_the_rows_that_differ(tank, table, lines, summary, edit, differences):
    arguments = (tank(edit), table("time,level", LEVELS), "--against", tank(name="old"))
    against = summary(*arguments)["against"]
    assert [(d["subject"], d["kind"]) for d in against["differences"]] == differences
    assert {d["rows"] for d in against["differences"]} == {against["rows"]} == {11}
    found = lines(*arguments)
    assert [int(line["time"][14:16]) for line in found] == [2, *range(10, 20)]
    assert found[0]["against"]["advice"][0]["belief"] == 0.75


def test_the_views(tank, table, run):
    history = table("time,level", [*LEVELS, (31, "[/h]\x1b[2J")])
    site, new = tank(), tank((RULES, "is low for 3 min", "is high"), name="new")
    shown = " ".join(run("--site", site, "replay", history).out.split())
    for part in (
        "Site: site · not reviewed for this plant 32 rows, from 2024-03-14 08:00",
        "unknown: 1 [/h] [2J",
        "open the drain 11 1 11 min",
        "2024-03-14 08:11 11 min open the drain: valve up by 5",
        "1 notice (1.9 per hour)",
        '2 of 4 rules never fired. With their evidence known: "empty"',
    ):
        assert part in shown
    shown = " ".join(run("--site", new, "replay", history, "--against", "site").out.split())
    assert "11 rows of 32 would differ from site. check the pump only with this site" in shown
    assert "+ 2024-03-14 08:11 11 min check the pump 2 notices" in shown


def test_rows_and_episodes_as_csv(tank, table, run, tmp_path):
    options = ("--csv", "rows.csv", "--episodes", "episodes.csv")
    assert run("--site", tank(), "replay", table("time,level", LEVELS), *options).code == 0
    rows = read_table(tmp_path / "rows.csv")
    assert len(rows) == 31
    third = [
        rows.text(column)[2] for column in ("time", "echo", "open the drain", "check the pump")
    ]
    assert third == ["2024-03-14 08:02:00", "0.75", "0.75", ""]
    assert read_table(tmp_path / "episodes.csv").text("ending") == ["no longer called for"]
