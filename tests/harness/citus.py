"""A Citus cluster on loopback, where the server under test has the extension."""
import contextlib

from harness.postgres import Cluster, Database, programs_folder

SETTINGS = {"shared_preload_libraries": "citus", "citus.enable_statistics_collection": "off",
            "citus.shard_count": 8, "max_prepared_transactions": 200, "max_connections": 300}


def has_citus():
    return any(programs_folder().parent.glob("lib/**/citus.so"))


class CitusCluster:
    """A coordinator and its workers. `database` is the coordinator's; `nodes` has every node's."""

    def __init__(self, stack, workers):
        servers = [stack.enter_context(Cluster(SETTINGS, tcp=True)) for _ in range(1 + workers)]
        self.coordinator, *self.workers = servers
        self.nodes = [Database(server, "postgres") for server in servers]
        self.database = self.nodes[0]
        for node in self.nodes:
            node.sql("CREATE EXTENSION citus")
        self.database.sql("SELECT citus_set_coordinator_host('127.0.0.1', %s)",
                          (self.coordinator.port,))
        for worker in self.workers:
            self.database.sql("SELECT citus_add_node('127.0.0.1', %s)", (worker.port,))


@contextlib.contextmanager
def citus_cluster(workers=2):
    with contextlib.ExitStack() as stack:
        yield CitusCluster(stack, workers)
