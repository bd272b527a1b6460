"""A site's files as Notepad and Word save them, in other words, and with mistakes."""

import re

import pytest

from frothexpert import Advisor, InputError, limits

SPANISH = {
    "bubble size": "tamaño de burbuja",
    "mineralization": "mineralización",
    "dark brown": "marrón oscuro",
    "sluggish": "lánguido",
    "overloaded": "sobrecargada",
    "sticky": "pegajosa",
    "optimum": "óptima",
    "reduce collector": "reducir la dosis de colector",
    "tails grade": "ley de relave",
    "look again": "mirar otra vez",
    "pulp level": "nivel de pulpa",
    "rougher": "desbaste",
    "Less collector": "¿Cuánto? Menos colector",
}


def rewrite(
    folder, change, encoding="utf-8", newline="\n", suffixes=(".toml", ".rules", ".scenarios")
):
    for path in (*folder.glob("knowledge/*"), *folder.glob("rules/*")):
        if path.suffix in suffixes:
            text = change(path.read_text(encoding="utf-8"))
            path.write_text(text, encoding=encoding, newline=newline)


def curly(text):
    return re.sub(r'"([^"\n]*)"', r"“\1”", text)


def passes(run, folder):
    content = run("--site", folder, "test", "--json").json
    return content["ok"] and content["passed"] > 30 and not content["coverage"]["uncovered"]


@pytest.mark.parametrize(
    ("change", "encoding", "newline"),
    [
        (str, "utf-8-sig", "\r\n"),
        (str, "utf-16", "\r\n"),
        (lambda text: curly(text).replace(" = ", "\N{NO-BREAK SPACE}= "), "cp1252", "\r\n"),
        (lambda text: text.replace("\n  ", "\n\t").replace("\n", " \n\n"), "utf-8", "\r"),
    ],
)
def test_saved_another_way(run, site_folder, change, encoding, newline):
    rewrite(site_folder, change, encoding, newline)
    assert passes(run, site_folder)


def test_in_capitals_with_curly_apostrophes_and_notepads_suffix(run, site_folder):
    rewrite(site_folder, str.upper, suffixes=(".scenarios", ".rules"))
    camera = site_folder / "rules/camera.rules"
    camera.write_text(camera.read_text().replace("'", "’", 3), encoding="utf-8")
    for path in (
        camera,
        site_folder / "knowledge/levers.toml",
        site_folder / "rules/camera.scenarios",
    ):
        path.rename(path.with_name(f"{path.name.upper()}.txt"))
    assert passes(run, site_folder)


def test_translated_into_spanish(run, site_folder):
    def translate(text):
        return re.sub("|".join(SPANISH), lambda match: SPANISH[match[0]], text)

    rewrite(site_folder, translate, "cp1252", "\r\n", (".toml", ".rules", ".scenarios", ".csv"))
    (site_folder / "state").rename(site_folder / "old state")

    assert run("--site", site_folder, "check").code == 0
    assert passes(run, site_folder)
    look = "TAMANO DE BURBUJA: small; windows: none; sobrecargada; 60% marron oscuro; lánguido"
    (advice,) = Advisor.load(site_folder).advise(look).advice
    assert (advice.action, advice.not_checked) == (
        "reducir la dosis de colector",
        ("ley de relave",),
    )
    assert advice.because[0].startswith("¿Cuánto?")


@pytest.mark.parametrize(
    ("file", "added", "code", "at", "told"),
    [
        (
            "readings",
            "[reading.d]\nrange = [0, 1]\ngood_fro = 1",
            "unknown-name",
            "good_fro",
            '"good_for"',
        ),
        ("readings", "[reading.d]\nunit = 'm'", "bad-setting", "[reading.d]", '"range" is missing'),
        ("readings", "[reading.d]\nrange = [2, 1]", "bad-input", "range", "lower end first"),
        ("readings", "[reading.d]\nnotable_change = 0,5", "syntax", "notable", "decimal point"),
        ("readings", "[reading.pulp density]", "syntax", "pulp", "quotes"),
        ("readings", "[reading.PH]\nrange = [0, 1]", "duplicate", "PH", "already in use"),
        (
            "readings",
            "[reading.d]\nrange = [0, 1]\ncamera = 'tnit'",
            "unknown-name",
            "tnit",
            '"tint"',
        ),
        (
            "readings",
            "[reading.d]\nrange = [0, 9]\nsets.x = { triangle = [3, 2, 1] }",
            "bad-set",
            "sets.x",
            "rising order",
        ),
        (
            "readings",
            "[reading.d]\nrange = [0, 9]\nsets.x = { triangel = [1, 2, 3] }",
            "unknown-name",
            "sets.x",
            '"triangle"',
        ),
        ("levers", "[action.x]\nholds = ['colector']", "unknown-name", "holds", '"collector"'),
        ("cells", "[cell.two]\nduty = 'cleanr'", "unknown-name", "cleanr", '"cleaner"'),
        (
            "vocabulary",
            "[[impossible]]\nwhen = 'flow is fsat'\nbecause = 'x'",
            "unknown-name",
            "fsat",
            '"fast"',
        ),
    ],
)
def test_a_mistake_in_a_knowledge_file_is_found_on_its_line(
    site_folder, file, added, code, at, told
):
    with (site_folder / f"knowledge/{file}.toml").open("a") as opened:
        opened.write(f"\n{added}\n")
    with pytest.raises(InputError, match=re.escape(told)) as raised:
        Advisor.load(site_folder)
    (fault,) = raised.value.faults
    assert fault.code == code
    assert at in fault.place.source


def test_a_file_over_the_limit_is_refused(site_folder):
    (site_folder / "rules/big.rules").write_bytes(b"#" * (limits.TEXT_FILE_BYTES + 1))
    with pytest.raises(InputError, match="over the limit of 8 MB"):
        Advisor.load(site_folder)
