"""A Ray cluster of two nodes on loopback, which prints its address and lives until standard input closes."""

import sys

from ares.engine.ray.session import private_head

if __name__ == "__main__":
    with private_head():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        for _ in range(2):
            cluster.add_node(num_cpus=2, object_store_memory=100 * 2**20, include_dashboard=False, temp_dir=sys.argv[1])
        print(cluster.address, flush=True)
        sys.stdin.read()
        cluster.shutdown()
