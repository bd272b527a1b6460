"""What the benchmarks share: timing side by side, whole commands, and printing."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

FROTHEXPERT = (sys.executable, "-m", "frothexpert")
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def outside_data() -> Path:
    if not DATA.is_dir():
        sys.exit("This benchmark needs the outside data, which is absent: see docs/figures.md.")
    return DATA


def side_by_side(rivals: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each one's best seconds. They take turns, so that a busy spell falls on all alike."""
    best = dict.fromkeys(rivals, float("inf"))
    for _ in range(rounds):
        for name, work in rivals.items():
            start = time.perf_counter()
            work()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the peak of resident memory, sampled every 5 ms


def command_cost(command: Sequence[object], *, cwd: Path | None = None) -> Cost:
    """Run a command to its end. It must succeed."""
    with tempfile.TemporaryFile() as errors:
        start, peak = time.perf_counter(), 0
        child = psutil.Popen(
            list(map(str, command)),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        )
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.005)
        seconds = time.perf_counter() - start
        if child.returncode:
            errors.seek(0)
            sys.exit(f"{command} failed:\n{errors.read().decode(errors='replace')}")
    return Cost(seconds, peak / 1e6)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for docs/figures.md."""
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
