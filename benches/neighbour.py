#!/usr/bin/env python3
"""What `verify` does to a real broker beside it: a consumer's latency, and the page cache.

Needs Java, Maven and util-linux's `fincore`. The broker listens on 127.0.0.1 only.
"""

import argparse
import re
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from measuring import cached_mib, evict

TESTS = Path(__file__).resolve().parent.parent / "tests/kafka"
ROUND_TRIPS, ROUNDS = 8000, 3


def tool(name: str, arguments: str) -> str:
    command = [TESTS / "kafka", f"org.apache.kafka.tools.{name}", *arguments.split()]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@contextmanager
def broker(home: Path) -> Iterator[str]:
    """Runs on `home`/data, and gives its address."""
    with ExitStack() as stack:
        port, controller = (stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(2))
    listeners = f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}"
    config, log = home / "server.properties", home / "server.log"
    config.write_text((TESTS / "harness/server.properties").read_text() + f"""log.dirs={home}/data
listeners={listeners}
advertised.listeners={listeners}
controller.quorum.bootstrap.servers=127.0.0.1:{controller}
log.segment.bytes={128 << 20}
""")
    formatting = [TESTS / "kafka", "storage", "format", "--standalone", "-t", "q1Sh-9_ISia_zwGINzRvyQ", "-c", config]
    subprocess.run(formatting, stdout=subprocess.DEVNULL, check=True)
    with log.open("w") as out:
        process = subprocess.Popen([TESTS / "kafka", "broker", config], stdout=out, stderr=out)
    try:
        while "Kafka Server started" not in log.read_text():
            if process.poll() is not None:
                raise SystemExit(log.read_text())
            time.sleep(0.2)
        yield f"127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


@contextmanager
def again_and_again(command: list[str | Path]) -> Iterator[None]:
    """The last run is left to finish."""
    is_over, statuses = threading.Event(), []

    def repeat() -> None:
        while command and not is_over.is_set():
            statuses.append(subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
    if any(statuses):
        raise SystemExit(f"{command} failed")


def rows(kdump: Path, data: Path) -> Iterator[str]:
    data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=data) as home, broker(Path(home)) as address:
        log_dir = Path(home) / "data"
        for topic in "history", "latency":
            tool("TopicCommand", f"--bootstrap-server {address} --create --topic {topic}")
        tool("ProducerPerformance", f"--bootstrap-server {address} --topic history --num-records 110000 --record-size 10000 "
                                    "--throughput -1 --command-property batch.size=100000")
        segments = sorted((log_dir / "history-0").glob("*.log"))
        old, recent = segments[:-2], segments[-2:]

        def latency() -> list[float]:
            said = tool("EndToEndLatency", f"--bootstrap-server {address} --topic latency --num-records {ROUND_TRIPS} "
                                           "--producer-acks 1 --record-size 200")
            return [float(re.search(rf"{name} ([\d.]+)", said)[1]) for name in ("Avg latency:", "99th =", "99.9th =")]

        neighbours = {"Nothing": [],
                      "`verify --max-bytes-per-second 100M`": [kdump, "verify", log_dir, "--max-bytes-per-second", "100M"],
                      "`verify`": [kdump, "verify", log_dir],
                      "`cat` of the segments": ["cat", *segments]}
        results: dict[str, list[list[float]]] = {name: [] for name in neighbours}
        latency()
        for name, command in list(neighbours.items()) * ROUNDS:
            evict(old)
            subprocess.run(["cat", *recent], stdout=subprocess.DEVNULL, check=True)
            with again_and_again(command):
                measured = latency()
            results[name].append([*measured, cached_mib(recent), cached_mib(old)])
        sizes = [sum(file.stat().st_size for file in files) >> 20 for files in (recent, old)]
    yield f"| Beside the broker | Mean, ms | 99%, ms | 99.9%, ms | Cached of {sizes[0]} warm MiB | Cached of {sizes[1]} cold MiB |"
    yield "|---|--:|--:|--:|--:|--:|"
    for name, rounds in results.items():
        mean, *others = (sorted(column)[ROUNDS // 2] for column in zip(*rounds, strict=True))
        yield f"| {name} | {mean:.2f} | " + " | ".join(f"{figure:.0f}" for figure in others) + " |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kdump", type=Path)
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir()) / "kdump-bench")
    options = parser.parse_args()
    for line in rows(options.kdump.resolve(), options.data.resolve()):
        print(line, flush=True)
