"""What a command costs, and what is in the page cache. Linux only."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

FEWEST_TURNS, MOST_TURNS, ENOUGH_SECONDS = 2, 15, 2


class Cost(NamedTuple):
    seconds: float
    peak_mib: float


def peak_mib(process: subprocess.Popen) -> float:
    """Watches a process to its end. Mapped files are the page cache's, and do not count."""
    peak = 0
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in status if line.startswith("RssAnon"))])
        time.sleep(0.001)
    return peak / 1024


def costs(commands: list[list[str]], folder: Path, statuses: Iterable[int], written: str) -> list[Cost]:
    """One run of each for the memory. Then they take turns, and the best time counts. `written` is removed before each run."""
    def start(command: list[str]) -> tuple[float, subprocess.Popen]:
        shutil.rmtree(folder / written, ignore_errors=True)
        return time.perf_counter(), subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)

    def seconds(command: list[str]) -> float:
        began, process = start(command)
        if process.wait() not in statuses:
            raise SystemExit(f"{' '.join(command)} failed in {folder}")
        return time.perf_counter() - began

    peaks = [peak_mib(start(command)[1]) for command in commands]
    turns: list[list[float]] = []
    while len(turns) < FEWEST_TURNS or (len(turns) < MOST_TURNS and sum(map(sum, turns)) < ENOUGH_SECONDS):
        turns.append([seconds(command) for command in commands])
    return [Cost(min(times), peak) for times, peak in zip(zip(*turns, strict=True), peaks, strict=True)]


def evict(files: Iterable[Path]) -> None:
    for file in files:
        descriptor = os.open(file, os.O_RDONLY)
        os.fsync(descriptor)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(descriptor)


def cached_mib(files: Iterable[Path]) -> float:
    sizes = subprocess.check_output(["fincore", "--bytes", "--noheadings", "--output", "RES", *files], text=True)
    return sum(map(int, sizes.split())) / (1 << 20)
