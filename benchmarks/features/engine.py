"""The analysis with no portal."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.bench import CLI, LIBRARY, Bench

# In a process of its own, so that the memory is the library's alone.
CALL = """
import sys, time
from analysis.pipeline import analyse
method, rounds, *paths = sys.argv[1:]
analyse(paths[:2], method)
for _ in range(int(rounds)):
    start = time.perf_counter()
    assert analyse(paths, method).summary.differential.leukocytes
    print(time.perf_counter() - start)
"""


def _library(paths: list[Path], method: str, rounds: int) -> float:
    """From files to flags, with the model loaded."""
    said = subprocess.check_output([sys.executable, "-c", CALL, method, str(rounds), *paths])
    return median(map(float, said.split()))


def analyse(bench: Bench) -> None:
    scale, images, folder = bench.scale, bench.images, bench.folder()
    samples = images.of("barcelona", 100 * scale)
    exports = [sample.path for sample in samples]
    fields = [sample.path for sample in images.of("bccd", scale, kind="field")]
    crowded = [images.crowded_field(folder / f"{number}.jpg", number) for number in range(scale)]
    for feature, paths, unit, method, rounds in [
        ("Analyse exports", exports, "cells", "neural", 5 if scale == 1 else 3),
        ("Analyse exports, `classical`", exports, "cells", "classical", 1),
        ("Analyse camera fields", fields, "of 640×480", "neural", 5),
        ("Analyse crowded fields", crowded, "of 8 MP, 266 exports", "neural", 3 if scale == 1 else 1),
    ]:
        bench.time(feature, LIBRARY, partial(_library, paths, method, rounds), (len(paths), unit))
    bench.time("Analyse exports", CLI, lambda: bench.run("analyze", "--json", *exports), (len(exports), "cells"))

    for sample in samples:
        (place := folder / "labelled" / "test" / sample.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(sample.path, place)
    bench.time("`evaluate`", CLI, lambda: bench.run("evaluate", folder / "labelled"), (len(samples), "cells"))
