"""Keeps a virtual environment in the clone, so that the other scripts need only Python."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".venv"
PYTHON = FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*arguments: str, extras: str = "", folder: Path | None = None) -> int:
    """Run the environment's Python, first installing whatever it lacks."""
    project = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    done = FOLDER / f"installed-{project[:12]}{extras}"
    if not done.exists():
        print(f"Installing into {FOLDER}. This happens once.", file=sys.stderr)
        if not PYTHON.exists():
            venv.create(FOLDER, with_pip=True)
        install = [str(PYTHON), "-m", "pip", "install", "--quiet", "--editable", f".{extras}"]
        if failure := subprocess.call(install, cwd=ROOT, stdout=sys.stderr):
            return failure
        done.touch()
    with subprocess.Popen([str(PYTHON), *arguments], cwd=folder) as child:
        while True:
            try:
                return child.wait()
            except KeyboardInterrupt:
                continue  # the child got it too, and is finishing
