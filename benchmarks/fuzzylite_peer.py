"""Run by benchmarks.inference in pyfuzzylite's own environment: ENGINE.fll ROWS.npy RESULT.npz."""

import sys
import time

import fuzzylite
import numpy as np

engine = fuzzylite.FllImporter().from_file(sys.argv[1])
rows = np.load(sys.argv[2])


def infer(rows: np.ndarray, block: int) -> tuple[float, np.ndarray]:
    start, values = time.perf_counter(), []
    for first in range(0, len(rows), block):
        engine.input_values = rows[first : first + block]
        engine.process()
        values.append(engine.output_variable("y").value.copy())
    return time.perf_counter() - start, np.concatenate(values)


# It is given whichever size of array suits it best.
best = min((500, 2_000, 10_000), key=lambda block: infer(rows[:10_000], block)[0])
seconds, values = infer(rows, best)
if seconds < 2:
    seconds = min(infer(rows, block)[0] for block in (best, best, len(rows), len(rows)))
np.savez(sys.argv[3], seconds=seconds, values=values)
