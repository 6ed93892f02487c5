#!/usr/bin/env python3
"""Times verify of a tar file, of compressed ones, and of the same gigabyte in S3.

Needs GNU tar, gzip and zstd, and on the PATH SeaweedFS's `weed` and rclone. The server listens on 127.0.0.1 only.
"""

import argparse
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

PARTITIONS = 8


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float


def cost(command: list[str], data: Path, env: dict[str, str] | None = None) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=data, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def row(name: str, ours: list[str], other: list[str], data: Path, runs: int, env: dict[str, str] | None = None) -> str:
    """The best of several runs of each, taken in turns."""
    pairs = [(cost(ours, data, env), cost(other, data, env)) for _ in range(runs)]
    a, b = (Cost(*map(min, zip(*side, strict=True))) for side in zip(*pairs, strict=True))
    peak = max(pair[0].peak_mib for pair in pairs)
    return (f"| {name} | {a.wall_seconds:.2f} s | {b.wall_seconds:.2f} s | {a.wall_seconds / b.wall_seconds:.2f} "
            f"| {a.cpu_seconds / b.cpu_seconds:.2f} | {peak:.0f} MiB |")


def make_data(kdump: Path, data: Path) -> None:
    """Eight partitions of 128 MB, in segments of 32 MiB, with values that compress about five to one."""
    if (data / "done").exists():
        return
    data.mkdir(parents=True, exist_ok=True)
    noise = os.urandom(16 << 20).hex()
    with open(data / "events.jsonl", "w") as out:
        for number in range(128_000):
            value = noise[number * 250:(number + 1) * 250] + f" account {number % 997:03} viewed a page" * 27
            out.write(f'{{"value":"{value}"}}\n')
    script = f"""rm -rf logs; mkdir logs; "$0" write logs/t-0 --segment-bytes 32M < events.jsonl
        for n in $(seq {PARTITIONS - 1}); do cp -r logs/t-0 logs/t-$n; done
        tar -cf b.tar logs; zstd -qf b.tar; gzip -1kf b.tar; touch done"""
    subprocess.run(["bash", "-euc", script, kdump], cwd=data, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def s3_server(data: Path) -> Iterator[dict[str, str]]:
    """Serves `logs` as s3://bench/logs, and gives the environment for a client."""
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(8)]
    flags = [f"-{part}.port{kind}" for part in ("s3", "filer", "master", "volume") for kind in ("", ".grpc")]
    url = f"http://127.0.0.1:{ports[0]}"
    env = {"PATH": os.environ["PATH"], "AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "testsecret",
           "AWS_ENDPOINT_URL": url, "AWS_EC2_METADATA_DISABLED": "true", "RCLONE_CONFIG": "/dev/null",
           "RCLONE_S3_PROVIDER": "SeaweedFS", "RCLONE_S3_ENDPOINT": url, "RCLONE_S3_ACCESS_KEY_ID": "testkey",
           "RCLONE_S3_SECRET_ACCESS_KEY": "testsecret"}
    with tempfile.TemporaryDirectory() as volumes:
        command = ["weed", "server", f"-dir={volumes}", "-ip=127.0.0.1", "-master.telemetry=false", "-s3",
                   "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=1024"]
        command += [f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)]
        server = subprocess.Popen(command, cwd=volumes, env=env, stderr=subprocess.DEVNULL)
        try:
            upload = ["rclone", "-q", "copy", "--retries=20", "--retries-sleep=2s", "logs", ":s3:bench/logs"]
            subprocess.run(upload, cwd=data, env=env, stderr=subprocess.DEVNULL, check=True)
            yield env
        finally:
            server.kill()
            server.wait()


def rows(kdump: Path, data: Path, runs: int, only: str = "") -> Iterator[str]:
    make_data(kdump, data)
    verify = [str(kdump), "verify"]
    yield "| `verify` of 1 GB | kdump | Other | Ratio | Ratio of CPU time | kdump's memory |"
    yield "|---|---|---|---|---|---|"
    for name, path, other in [("`.tar`, against the directory", "b.tar", [*verify, "logs"]),
                              ("`.tar.zst`, against `tar -t`", "b.tar.zst", ["tar", "-tf", "b.tar.zst"]),
                              ("`.tar.gz`, against `tar -t`", "b.tar.gz", ["tar", "-tf", "b.tar.gz"])]:
        if re.search(only, name):
            yield row(name, [*verify, path], other, data, runs)
    if re.search(only, name := "S3 on loopback, against `rclone cat`"):
        with s3_server(data) as env:
            yield row(name, [*verify, "s3://bench/logs"], ["rclone", "-q", "cat", ":s3:bench/logs"], data, runs, env)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kdump", type=Path)
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir()) / "kdump-bench" / "remote")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the rows whose name matches")
    options = parser.parse_args()
    for line in rows(options.kdump.resolve(), options.data.resolve(), options.runs, options.only):
        print(line, flush=True)
