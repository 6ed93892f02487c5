"""The rows on clusters and digests. The nodes have ids and the same partitions, and no metadata log."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measuring import costs

FLEET_NODES, FLEET_REPLICAS = 100, 4000


def name_node(log_dir: Path, node: int) -> None:
    (log_dir / "meta.properties").write_text(f"version=1\nnode.id={node}\ncluster.id=q1Sh-9_ISia_zwGINzRvyQ\n")


def write_nodes(folder: Path, partitions: list[Path]) -> None:
    """Three nodes, whose files are hard links to those of these partitions."""
    for node in 1, 2, 3:
        for partition in partitions:
            shutil.copytree(partition, folder / str(node) / partition.name, copy_function=os.link)
        name_node(folder / str(node), node)


def write_fleet(kdump: Path, folder: Path, partition: Path) -> None:
    """Digests of nodes that share their partitions in threes. One directory stands for each node in turn."""
    log_dir = folder / "node"
    for number in range(FLEET_REPLICAS):
        shutil.copytree(partition, log_dir / f"topic0-{number}", copy_function=os.link)
    for node in range(FLEET_NODES):
        if node > 0 and node % 3 == 0:
            for number in range(FLEET_REPLICAS):
                (log_dir / f"topic{node // 3 - 1}-{number}").rename(log_dir / f"topic{node // 3}-{number}")
        name_node(log_dir, node)
        subprocess.run([kdump, "digest", log_dir, "--out", folder / f"{node:03}.kdump"], stdout=subprocess.DEVNULL, check=True)
    shutil.rmtree(log_dir)


def fleet_rows(kdump: Path, folder: Path) -> Iterator[str]:
    yield f"| Digests of {FLEET_REPLICAS:,} replicas each | s | MiB |\n|--:|--:|--:|"
    digests = sorted(map(str, folder.glob("*.kdump")))
    for count in FLEET_NODES // 10, FLEET_NODES:
        [spent] = costs([[str(kdump), "verify", *digests[:count]]], folder, statuses=(0,), written="out")
        yield f"| {count} | {spent.seconds:.2f} | {spent.peak_mib:.0f} |"
