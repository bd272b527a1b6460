import json
import textwrap
from datetime import datetime, timedelta

import pytest

TANK = {
    "knowledge/site.toml": '[notices]\ndelay = "1 min"\nclear_after = "2 min"\nquiet_for = "0 s"',
    "knowledge/readings.toml": """
        [reading.level]
        unit = "mm"
        range = [0, 100]
        good_for = "5 min"
        also_called = ["height"]
        sets.high = { rising = [60, 80] }
        sets.low = { falling = [20, 40] }

        [reading.valve]
        range = [0, 100]
        good_for = "1 h"

        [output.echo]
        range = [0, 1]
        sets.none = { constant = 0 }
        sets.full = { constant = 1 }
    """,
    "knowledge/levers.toml": """
        [lever.drain]
        raise = "open the drain"
        position = "valve"
        limits = [0, 100]
        largest_step = 10
        wait = "10 min"
        steps.small = { triangle = [4, 5, 6] }

        [action."check the pump"]
        [action."call for help"]
    """,
    "rules/tank.rules": """
        rule full
          if level is high
          then advise open the drain by a small step and echo is full
        rule not full
          if level is not high
          then echo is none
        rule empty
          if level is low for 3 min
          then advise check the pump
        rule draining does not help
          if level is high and drain moved within 4 min
          then advise call for help
    """,
}


@pytest.fixture
def tank(make_site):
    """A small site whose `echo` is the degree of `level is high`. Edits are (file, old, new)."""

    def tank(*edits, name="site"):
        files = {path: textwrap.dedent(text) for path, text in TANK.items()}
        for path, old, new in edits:
            assert old in files.setdefault(path, "")
            files[path] = files[path].replace(old, new, 1)
        return make_site(files, name)

    return tank


@pytest.fixture
def table(tmp_path):
    """Saves rows whose first cell is minutes after 08:00."""

    def table(header, rows, name="history.csv"):
        start = datetime.fromisoformat("2024-03-14 08:00")
        lines = [",".join(map(str, [start + timedelta(minutes=at), *rest])) for at, *rest in rows]
        (tmp_path / name).write_text("\n".join([header, *lines]), encoding="utf-8")
        return name

    return table


@pytest.fixture
def lines(run):
    def lines(site, *arguments):
        result = run("--site", site, "replay", *arguments, "--json")
        assert result.code == 0, result.err
        return [json.loads(line) for line in result.out.splitlines()]

    return lines


@pytest.fixture
def summary(lines):
    return lambda site, *arguments: lines(site, *arguments, "--summary")[0]


@pytest.fixture
def advised(lines):
    """The numbers of the rows on which an action is advised."""

    def advised(action, site, *arguments):
        rows = enumerate(lines(site, *arguments))
        return [n for n, line in rows if action in [advice["action"] for advice in line["advice"]]]

    return advised
