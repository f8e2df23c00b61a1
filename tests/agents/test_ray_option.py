"""What can be checked without starting Ray. The rest is in tests/slow."""

import os
import pickle
import socket
import subprocess
import sys
from pkgutil import resolve_name

import pytest

from agents import Arena, OrcaTrainer, create_network, round_robin
from agents.checkpoints import Checkpoint
from agents.cli import main
from agents.cluster.address import host_and_port
from agents.train import TrainConfig
from agents.train.resolve import workers_without_tasks

USES = [
    lambda ray: Arena("random", "random", ray=ray),
    lambda ray: round_robin(["random", "random"], ray=ray),
    lambda ray: OrcaTrainer(ray=ray),
]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("address", ["head", "head:0", "head:70000", "ray://head:10001"])
def test_a_malformed_address_is_refused(use, address):
    with pytest.raises(ValueError, match="ray must be local, auto or a head's HOST:PORT"):
        use(address)


@pytest.mark.parametrize("use", USES)
def test_an_address_is_text(use):
    with pytest.raises(TypeError, match="ray must be text"):
        use(True)


def test_an_ipv6_host_is_in_brackets():
    assert host_and_port("[::1]:6379") == ("::1", 6379)


@pytest.mark.parametrize("command", ["arena random random", "train"])
def test_without_ray_one_line_says_what_to_install(command, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "ray", None)
    assert main([*command.split(), "--ray", "local"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith("pip install 'hexenv[ray]'")
    assert list(tmp_path.iterdir()) == []


def test_checking_an_address_does_not_import_ray():
    code = "import agents, sys; agents.Arena('random', 'random', openings=[[]], ray='local')"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'ray' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        ("ray._private.node:Node", "start_api_server"),
        ("ray._private.ray_constants", "ENABLE_RAY_CLUSTER"),
        ("ray._private.ray_constants", "ENABLE_RAY_CLUSTERS_ENV_VAR"),
        ("ray._private.ray_constants", "RAY_ENABLE_UV_RUN_RUNTIME_ENV"),
        ("ray", "ObjectRef"),
    ],
)
def test_a_ray_that_lacks_a_private_name_is_not_started(hexenv, monkeypatch, owner, name):
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray was started"))
    monkeypatch.delattr(resolve_name(owner), name)
    done = hexenv("arena random random --games 2 --ray local")
    (line,) = done.err.splitlines()
    assert done.status == 1
    assert "does not work with Ray" in line and name in line


@pytest.mark.parametrize("is_asked_for", [False, True])
def test_ray_follows_uv_only_if_asked_and_is_left_as_it_was(monkeypatch, is_asked_for):
    from ray._private import ray_constants

    from agents.cluster.connection import connected

    def switches():
        return ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV, ray_constants.ENABLE_RAY_CLUSTER

    seen = []
    monkeypatch.setattr("ray.init", lambda *_, **__: seen.append(switches()))
    monkeypatch.delenv("RAY_ENABLE_UV_RUN_RUNTIME_ENV", raising=False)
    if is_asked_for:
        monkeypatch.setenv("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "1")
    before = switches(), os.environ.copy()
    with connected("local"):
        assert seen == [(is_asked_for, False)]
        assert (switches(), os.environ.copy()) == before


def test_a_head_that_does_not_answer_is_named(capsys):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        assert main(["arena", "random", "random", "--ray", address]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"cannot join the Ray cluster at {address}" in line


def test_a_line_networks_table_never_crosses_the_network():
    from agents.train.selfplay.workers import packed

    net = create_network("hex-line", hidden=4, head=4)
    assert isinstance(pickle.loads(packed(net)), Checkpoint)


def test_an_iteration_too_small_for_the_cluster_is_warned_of():
    config = TrainConfig(ray="auto", games_per_iter=5, games_per_task=2)
    assert workers_without_tasks(config, 3) == []
    assert "tasks for only 3 of 4 workers" in workers_without_tasks(config, 4)[0]
