"""What a command costs, and what is in the page cache. Linux only."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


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


def cost(command: list[str], folder: Path, statuses: Iterable[int], written: str) -> Cost:
    """One run for the memory, and the best of two more for the time. `written` is removed before each."""
    def start() -> tuple[float, subprocess.Popen]:
        shutil.rmtree(folder / written, ignore_errors=True)
        return time.perf_counter(), subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)

    def seconds() -> float:
        began, process = start()
        if process.wait() not in statuses:
            raise SystemExit(f"{' '.join(command)} failed in {folder}")
        return time.perf_counter() - began

    peak = peak_mib(start()[1])
    return Cost(min(seconds(), seconds()), peak)


def evict(files: Iterable[Path]) -> None:
    for file in files:
        descriptor = os.open(file, os.O_RDONLY)
        os.fsync(descriptor)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(descriptor)


def cached_mib(files: Iterable[Path]) -> float:
    sizes = subprocess.check_output(["fincore", "--bytes", "--noheadings", "--output", "RES", *files], text=True)
    return sum(map(int, sizes.split())) / (1 << 20)
