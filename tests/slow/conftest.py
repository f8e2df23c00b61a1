"""Real Ray clusters on this machine. Their nodes listen on loopback, and contact no other host."""

import secrets
import tempfile

import pytest


@pytest.fixture(scope="session", autouse=True)
def own_ray_files():
    """Keeps away from the user's token and clusters. A socket's path must be short."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="module")
def cluster():
    """A head with one CPU."""
    from ray.cluster_utils import Cluster

    from agents.cluster.ray_internals import privately

    with privately():
        cluster = Cluster(initialize_head=True, head_node_args={"include_dashboard": False})
    yield cluster
    cluster.shutdown()


@pytest.fixture
def second_node(cluster):
    """Another node with one CPU, which the test may kill."""
    from agents.cluster.ray_internals import privately

    with privately():
        node = cluster.add_node()
    yield node
    if node in cluster.worker_nodes:
        cluster.remove_node(node, allow_graceful=False)
