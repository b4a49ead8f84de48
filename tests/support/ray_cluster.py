"""A Ray cluster of two nodes on loopback, which prints its address and lives until standard input closes."""

import os
import sys
from pathlib import Path

from ares.engine.ray.cluster import private_head

if __name__ == "__main__":
    # Ray notes its address in its default folder, which a fresh machine lacks.
    os.environ["RAY_TMPDIR"] = sys.argv[1]
    Path(sys.argv[1], "ray").mkdir(exist_ok=True)
    with private_head():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        for _ in range(2):
            cluster.add_node(num_cpus=2, object_store_memory=100 * 2**20, include_dashboard=False, temp_dir=sys.argv[1])
        print(cluster.address, flush=True)
        sys.stdin.read()
        cluster.shutdown()
