"""From typing a command to its first use."""

import time

import requests

from benchmarks.bench import CLI, Bench
from benchmarks.inputs.records import USER
from tests.system.portal import Portal


def start(bench: Bench) -> None:
    def up(portal: Portal, *options: str) -> float:
        began = time.perf_counter()
        with portal.up(*options):
            requests.get(f"{portal.url}/sign-in/").raise_for_status()
            return time.perf_counter() - began

    if bench.scale == 1:
        [image] = bench.images.of("barcelona", 1)
        bench.time("`--help`", CLI, lambda: bench.run("--help"), rounds=5)
        bench.time("`analyze` on one image", CLI, lambda: bench.run("analyze", image.path), rounds=5)
        bench.time("The first `up`, to a page", CLI, lambda: up(Portal(bench.folder())))
        bench.time("The first `up --demo`, to a page", CLI, lambda: up(Portal(bench.folder()), "--demo"))
    portal = bench.at.large_portal
    bench.time("A later `up`, to a page", CLI, lambda: up(portal), bench.stored, grows=False)
    bench.time("`token`", CLI, lambda: bench.run("token", USER, portal=portal), bench.stored, grows=False)
