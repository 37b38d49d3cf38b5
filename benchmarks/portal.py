"""Times the running portal as its users meet it: `python -m benchmarks.portal`. Run it on an idle machine."""

import random
import statistics
import tempfile
import time
from pathlib import Path

import psutil
import requests

from benchmarks.clock import peak_megabytes, timed
from tests.support.drawings import drawn
from tests.support.real_images import DATA, mature_barcelona_cells
from tests.system.portal import Portal, Script, wait_for

ROUNDS = 5


def report(what: str, seconds: list[float]) -> None:
    print(
        f"{what:<58}{statistics.median(seconds):7.3f} s   (slowest of {len(seconds)}: {max(seconds):.3f})", flush=True
    )


def smear_files(size: int, seed: int) -> list[tuple[str, bytes]]:
    """Real cells where they are at hand, else drawn ones."""
    if not DATA.exists():
        return drawn(seed=seed, segmented_neutrophil=size * 6 // 10, lymphocyte=size * 4 // 10)
    cells = mature_barcelona_cells()
    cells += sorted((DATA / "barcelona/train").iterdir())[: max(size - len(cells), 0)]
    return [(path.name, path.read_bytes()) for path in random.Random(seed).sample(cells, size)]


def start_up(folder: Path) -> None:
    for what, fresh, options in [
        ("first start", True, ()),
        ("later start", False, ()),
        ("first --demo", True, ("--demo",)),
    ]:
        answers, healthy = [], []
        for _ in range(3):
            portal, start = Portal(Path(tempfile.mkdtemp(dir=folder)) if fresh else folder), time.perf_counter()
            with portal.up(*options):
                requests.get(f"{portal.url}/sign-in/").raise_for_status()
                answers.append(time.perf_counter() - start)
                wait_for(portal.healthy)
                healthy.append(time.perf_counter() - start)
        report(f"up, {what}: a page answers", answers)
        report(f"up, {what}: /healthz is 200", healthy)


def analysis(script: Script, size: int, rounds: int, *, declared: bool = True, method: str = "neural") -> int:
    uploads, waits = [], []
    for seed in range(rounds):
        files = smear_files(size, 1000 + seed)
        smear = script.register(method=method, **{"expected_images": size} if declared else {})
        uploads.append(timed(lambda: script.upload(smear, files)))  # noqa: B023
        waits.append(timed(lambda: script.finished(smear)))  # noqa: B023
    name = f"{size} cells, {method}, {'declared' if declared else 'undeclared'}"
    report(f"{name}: upload", uploads)
    report(f"{name}: end of upload to ready", waits)
    return smear


def memory(portal: Portal) -> None:
    processes = [psutil.Process(portal.process.pid), *portal.children()]
    print(f"{'peak memory, summed over all processes':<58}{sum(peak_megabytes(p.pid) for p in processes):7.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        start_up(Path(scratch))
        with Portal(Path(scratch)).up() as portal:
            script = portal.script("staff")
            analysis(script, 100, ROUNDS)
            signed = analysis(script, 100, ROUNDS, declared=False)
            report("sign", [timed(lambda: script.sign(script.smear(signed), comment="Checked").raise_for_status())])
            memory(portal)
            analysis(script, 100, ROUNDS, method="classical")
            analysis(script, 1000, 1)
            memory(portal)


if __name__ == "__main__":
    main()
