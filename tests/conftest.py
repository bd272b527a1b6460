import json
import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import frothexpert
from frothexpert.site import folders
from frothexpert.ui import cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def outside_data():
    """Real froth and plant data, whose licences keep it out of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data in ../shared/data is absent")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session")
def starter_folder(tmp_path_factory):
    """A copy of the starter with its network trained. Shared, so not to be changed."""
    folder = tmp_path_factory.mktemp("starter") / "plant"
    with folders.new_site(folder) as draft:
        folders.copy_starter(draft)
    assert frothexpert.Advisor.load(folder).network
    return folder


@pytest.fixture(scope="session")
def advisor(starter_folder):
    return frothexpert.Advisor.load(starter_folder)


@pytest.fixture
def site_folder(starter_folder, tmp_path):
    return shutil.copytree(starter_folder, tmp_path / "planta nº 1")


@pytest.fixture
def make_site(tmp_path):
    """A site that holds only the given files."""

    def make(files, name="site"):
        with folders.new_site(tmp_path / name) as draft:
            for path, text in files.items():
                (draft / path).write_text(textwrap.dedent(text), encoding="utf-8")
        return tmp_path / name

    return make


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs `frothexpert ARGUMENTS` in this process, at 80 columns."""

    def run(*arguments, cwd=tmp_path):
        monkeypatch.chdir(cwd)
        monkeypatch.setenv("COLUMNS", "80")
        monkeypatch.setattr("sys.argv", ["frothexpert", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            cli.main()
        return Result(exit_.value.code or 0, *capsys.readouterr())

    return run
