import textwrap

import pytest


@pytest.fixture
def append(site_folder):
    def append(path, text):
        with (site_folder / path).open("a", encoding="utf-8") as file:
            file.write(textwrap.dedent(text))

    return append


@pytest.fixture
def edit(site_folder):
    def edit(path, old, new):
        text = (site_folder / path).read_text(encoding="utf-8")
        assert old in text
        (site_folder / path).write_text(text.replace(old, new), encoding="utf-8")

    return edit


@pytest.fixture
def boiler(make_site):
    """A site with rules alone, for another process."""
    readings = """
        [reading.level]
        range = [0, 100]
        sets.low = { falling = [20, 50] }
        sets.fine = { triangle = [20, 50, 80] }
        sets.high = { rising = [50, 80] }
        [reading.steam]
        range = [0, 10]
        sets = { low = { falling = [4, 6] }, high = { rising = [4, 6] } }
        [output.fuel]
        range = [0, 10]
        sets = { some = { constant = 2 }, much = { constant = 8 } }
    """
    levers = """
        [lever.feed]
        raise = "open feed"
        lower = "close feed"
        largest_step = 5
        wait = "1 min"
        steps.small = { triangle = [1, 2, 3] }
    """
    rules = """
        rule fill
          if level is low then advise open feed by a small step
        rule drain
          if level is high then advise close feed by a small step
        rule idle
          if steam is high then fuel is some
        rule work
          if steam is low then fuel is much
    """
    files = {"knowledge/readings.toml": readings, "knowledge/levers.toml": levers}
    return make_site({**files, "rules/boiler.rules": rules})
