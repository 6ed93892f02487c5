#!/usr/bin/env python3
"""Runs commands on an input and on one with ten times as much of something, to show that they grow no faster."""

import argparse
import base64
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import batches
from batches import GZIP, TRANSACTIONAL, batch, marker, record
from measuring import costs

FIRST_LOG = f"{0:020}.log"


class Maker(NamedTuple):
    kdump: Path
    dir: Path

    def write(self, name: str, log: Iterable[bytes], *flags: str) -> Path:
        command = [self.kdump, "write", self.dir / name, "--raw", *flags]
        subprocess.run(command, input=b"".join(log), stdout=subprocess.DEVNULL, check=True)
        return self.dir / name

    def put(self, name: str, data: bytes) -> None:
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / name).write_bytes(data)


def spoil(log: Path, positions: Iterable[int]) -> None:
    data = bytearray(log.read_bytes())
    for position in positions:
        data[position:position + 4] = b"oops"
    log.write_bytes(data)


def long_transaction(maker: Maker, segments: int) -> None:
    for first in range(0, segments * 100, 100):
        log = (batch(n, record(), TRANSACTIONAL, 1, sequence=n) for n in range(first, first + 100))
        maker.put(f"t-0/{first:020}.log", b"".join(log))
    maker.put(f"t-0/{segments * 100:020}.log", marker(segments * 100, 1, commits=True))


def gaps(maker: Maker, count: int) -> None:
    log = [batch(n, record(value=b"value " * 5)) for n in range(count * 20)]
    maker.put(f"replica/t-0/{FIRST_LOG}", b"".join(log))
    spoil(maker.write("t-0", log) / FIRST_LOG, (len(log[0]) * n + 70 for n in range(10, len(log), 20)))


def open_transactions(maker: Maker, count: int) -> None:
    maker.write("t-0", (batch(n, record(), TRANSACTIONAL, n) for n in range(count)))
    maker.write("__transaction_state-0", (batch(n, batches.ongoing_transaction(n, "t")) for n in range(count)))


def aborted_transactions(maker: Maker, count: int) -> None:
    pairs = (batch(2 * n, record(), TRANSACTIONAL, n) + marker(2 * n + 1, n, commits=False) for n in range(count))
    maker.write("t-0", pairs)


def lost_markers(maker: Maker, count: int) -> None:
    pairs = [batch(2 * n, record(), TRANSACTIONAL, n) + marker(2 * n + 1, n, commits=False) for n in range(count + 1)]
    spoil(maker.write("t-0", pairs) / FIRST_LOG, (len(pairs[0]) * n - 8 for n in range(1, count + 1)))


def epochs(maker: Maker, count: int) -> None:
    maker.put(f"t-0/{FIRST_LOG}", b"".join(batch(n, record(), epoch=n) for n in range(count)))


def producers(maker: Maker, count: int) -> None:
    maker.write("t-0", (batch(n, record(), producer=n) for n in range(count)))


def groups(maker: Maker, count: int) -> None:
    maker.write("t-0", (batch(n, record()) for n in range(count)))
    commits = (batch(n, batches.offset_commit(f"group-{n}", "t", n)) for n in range(count))
    maker.write("__consumer_offsets-0", commits)


def value_mib(maker: Maker, mib: int) -> None:
    maker.put(f"t-0/{FIRST_LOG}", batch(0, record(value=b"\1" * (mib << 20)), GZIP))


def headers(maker: Maker, count: int) -> None:
    maker.put(f"t-0/{FIRST_LOG}", batch(0, record(empty_headers=count), GZIP))


def piped_mib(maker: Maker, mib: int) -> None:
    one = batch(0, record(value=bytes(16 << 10)))
    maker.put("piped", b"".join(n.to_bytes(8, "big") + one[8:] for n in range(mib * 64)))


def broker(maker: Maker, partitions: int, is_damaged: bool = False) -> None:
    """A log directory with its metadata log, and ten partitions to a topic."""
    log, metadata = b"".join(batch(n, record(value=b"value " * 5)) for n in range(3)), []
    log = log[:70] + b"oops" + log[74:] if is_damaged else log
    for topic in range(partitions // 10):
        topic_id = (1 << 64 | topic).to_bytes(16, "big")
        metadata += [batches.topic_record(f"t{topic}", topic_id), *(batches.partition_record(topic_id, n) for n in range(10))]
        for folder in (f"data/t{topic}-{n}" for n in range(10)):
            maker.put(f"{folder}/{FIRST_LOG}", log)
            maker.put(f"{folder}/partition.metadata", b"version: 0\ntopic_id: " + base64.urlsafe_b64encode(topic_id)[:22])
    maker.put(f"data/__cluster_metadata-0/{FIRST_LOG}", b"".join(batch(n, body) for n, body in enumerate(metadata)))
    maker.put("data/meta.properties", b"version=1\nnode.id=1\ncluster.id=q1Sh-9_ISia_zwGINzRvyQ\n")


def damaged_broker(maker: Maker, partitions: int) -> None:
    broker(maker, partitions, is_damaged=True)


def emptied_broker(maker: Maker, partitions: int) -> None:
    broker(maker, partitions)
    (maker.dir / "backup").mkdir()
    for folder in list((maker.dir / "data").glob("t*")):
        folder.rename(maker.dir / "backup" / folder.name)


class Dimension(NamedTuple):
    what: str
    small: int
    make: Callable[[Maker, int], None]
    commands: list[str]


DIMENSIONS = [
    Dimension("segments of one transaction", 77, long_transaction, ["cat t-0", "verify t-0"]),
    Dimension("corrupt batches", 300, gaps, ["salvage t-0 --from replica/t-0 --out out", "verify t-0", "repair t-0", "diff t-0 replica/t-0"]),
    Dimension("open transactions", 5000, open_transactions, ["transactions .", "stats .", "verify ."]),
    Dimension("aborted transactions", 10_000, aborted_transactions, ["cat t-0", "verify t-0", "rebuild-index t-0 --out out"]),
    Dimension("lost markers", 300, lost_markers, ["repair t-0"]),
    Dimension("leader epochs", 10_000, epochs, ["salvage t-0 --out out", "repair t-0"]),
    Dimension("producers", 20_000, producers, ["stats t-0", "salvage t-0 --out out"]),
    Dimension("consumer groups", 10_000, groups, ["groups ."]),
    Dimension("MiB in a value", 20, value_mib, ["cat t-0 --json", "dump t-0 --print-data-log"]),
    Dimension("headers in a record", 10_000_000, headers, ["cat t-0 --json"]),
    Dimension("MiB on standard input", 100, piped_mib, ["dump - <piped"]),
    Dimension("partitions of a broker", 1000, broker, ["verify data", "stats data", "metadata data", "cat data --merge"]),
    Dimension("partitions to restore", 200, emptied_broker, ["restore backup --into data"]),
    Dimension("corrupt partitions", 300, damaged_broker, ["verify data", "repair data"]),
]


def is_refused(command: list[str], folder: Path) -> bool:
    """An older kdump may lack a command, or not take its input."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    return subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False).returncode == 2


def cell(figures: list[str]) -> str:
    return figures[0] + "".join(f" ({figure})" for figure in figures[1:])


def rows(kdump: Path, data: Path, only: str = "", baseline: Path | None = None) -> Iterator[str]:
    """With a baseline, which is another kdump, each figure is followed by that one's in brackets."""
    binaries = [kdump, baseline.resolve()] if baseline else [kdump]
    yield "| Command | Input | s | Ten times, s | MiB | Ten times, MiB |\n|---|---|--:|--:|--:|--:|"
    for dimension in (dimension for dimension in DIMENSIONS if re.search(only, dimension.what)):
        dirs = [data / f"{dimension.make.__name__}{size}" for size in (dimension.small, 10 * dimension.small)]
        for size, folder in zip((dimension.small, 10 * dimension.small), dirs, strict=True):
            if not folder.with_suffix(".done").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                dimension.make(Maker(kdump, folder), size)
                folder.with_suffix(".done").touch()
        os.sync()
        for command in dimension.commands:
            lines = [["sh", "-c", f'exec "$0" {command} 2>/dev/null', str(binary)] for binary in binaries]
            if baseline and is_refused(lines[1], dirs[0]):
                lines.pop()
            sizes = [costs(lines, folder, statuses=(0, 1), written="out") for folder in dirs]
            times = [cell([f"{cost.seconds:.3f}" for cost in size]) for size in sizes]
            peaks = [cell([f"{cost.peak_mib:.0f}" for cost in size]) for size in sizes]
            yield f"| `{command.split()[0]}` | {dimension.small:,} {dimension.what} | {' | '.join(times + peaks)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kdump", type=Path)
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir()) / "kdump-bench" / "growth")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the inputs whose name matches")
    parser.add_argument("--baseline", type=Path, metavar="FILE", help="run this other kdump in turn, and print its figures in brackets")
    options = parser.parse_args()
    for line in rows(options.kdump.resolve(), options.data.resolve(), options.only, options.baseline):
        print(line, flush=True)
