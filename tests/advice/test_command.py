import io
import subprocess
import sys

import pytest


@pytest.fixture
def advise(run, starter_folder):
    return lambda *arguments: run("--site", starter_folder, "advise", *arguments)


def test_json(advise, sticky):
    content = advise(*sticky, "--reading", "Collector = 25 g/t", "--json").json
    assert (content["froth"]["type"], content["texture"]) == ("sticky", None)
    (advice,) = content["advice"]
    assert (advice["action"], advice["move"]["target"]) == ("reduce collector", 23)
    assert "Not checked: tails grade." in advice["because"]


def test_why_leads_back_to_the_evidence_within_80_columns(advise, sticky):
    out = advise(*sticky, "--why").out
    assert "not reviewed for this plant" in out
    assert out.index("rule cut the collector") < out.index("← froth is sticky")
    assert " rules/reagents.rules:" in out
    assert max(map(len, out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("action", "more", "told"),
    [
        ("reduce collector", ["--reading", "tails=0.3"], "blocked by: tails grade is rich"),
        ("reduce collector", ["--duty", "cleaner"], "held back by: not duty is cleaner"),
        ("reduce collector", ["--mode", "stopped"], "the cell is stopped"),
        ("reduce collector", [], "It is advised."),
        ("Increase Frother", [], "held back by: froth is brittle"),
    ],
)
def test_why_not(advise, sticky, action, more, told):
    assert told in advise(*sticky, *more, "--why-not", action).out


def test_each_smallest_change_does_alter_the_advice(advise, advisor, sticky):
    changes = advise(*sticky, "--reading", "tails=0.1", "--what-if", "--json").json["what_if"]
    assert [change["size"] for change in changes] == sorted(change["size"] for change in changes)
    (change,) = (change for change in changes if change["evidence"] == "tails grade")
    before, after = (
        {advice.action for advice in advisor.advise(*sticky, readings={"tails": tails}).advice}
        for tails in (0.1, advisor.site.parse_reading(change["text"])[1])
    )
    assert before != after
    assert (after - before, before - after) == (set(change["gained"]), set(change["lost"]))


class Keyboard(io.StringIO):
    def isatty(self):
        return True


def test_the_numbered_questions_ask_again_after_a_slip(advise, monkeypatch):
    monkeypatch.setattr("sys.stdin", Keyboard("2\n1\n\n9\n5\n3:60 5:40\n2\n"))
    result = advise("--json")
    assert "3. egg size" in result.err
    assert '"9" is not one of the choices' in result.err
    assert result.json["description"]["operator"]["colour"] == {"dark brown": 0.6, "dark gray": 0.4}
    assert result.json["advice"][0]["action"] == "reduce collector"


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ([], "no evidence"),
        (["flow: slugish"], 'Did you mean "sluggish"'),
        (["--reading", "tails"], "NAME=VALUE"),
        (["--reading", "tials=1"], 'Did you mean "tails grade"'),
        (["--reading", "pH=high"], "expected a number"),
        (["--reading", "pH=9", "--reading", "PH=10"], "given twice"),
        (["fast", "--duty", "cleanr"], 'Did you mean "cleaner"'),
        (["fast", "--why-not", "reduce colector"], 'Did you mean "reduce collector"'),
    ],
)
def test_bad_input_exits_2_and_stores_nothing(run, site_folder, arguments, told):
    def stored():
        return {path: path.read_bytes() for path in site_folder.rglob("*") if path.is_file()}

    before, result = stored(), run("--site", site_folder, "advise", *arguments)
    assert (result.code, result.out) == (2, "")
    assert told in result.err
    assert stored() == before


def test_an_edit_of_the_examples_is_mentioned(run, site_folder):
    assert "examples.csv" not in run("--site", site_folder, "advise", "fast").out
    with (site_folder / "knowledge/examples.csv").open("a") as file:
        file.write("\n")
    assert "examples.csv has changed" in run("--site", site_folder, "advise", "fast").out


def test_units_and_reasons_stay_text(run, make_site):
    site = make_site(
        {
            "knowledge/readings.toml": '[reading.air]\nunit = "[m3/h][/h]"\nrange = [0, 9]',
            "knowledge/levers.toml": '[action."[bold]look"]',
            "rules/a.rules": 'rule r\nif air is above 1 then advise [bold]look because "[/x]\x1b"',
        }
    )
    out = run("--site", site, "advise", "--reading", "air=5", "--why").out
    assert all(text in out for text in ("5 [m3/h][/h]", "[bold]look", "[/x]"))
    assert "\x1b" not in out


def test_advice_without_frames_loads_no_image_or_plotting_library(starter_folder):
    command = [sys.executable, "-X", "importtime", "-m", "frothexpert", "--site", starter_folder]
    done = subprocess.run([*command, "advise", "fast"], capture_output=True, check=True)
    loaded = {line.rpartition(b"|")[2].strip() for line in done.stderr.splitlines()}
    assert b"experta" in loaded
    assert not loaded & {b"cv2", b"numba", b"av", b"PIL", b"matplotlib", b"textual", b"scipy.stats"}
