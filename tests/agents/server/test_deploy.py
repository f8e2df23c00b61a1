"""The server behind a proxy, and as `deploy/` starts it."""

import ipaddress
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from agents.server.limits import Limits, Rate
from agents.server.running import Server
from tests.agents.server.serving import PATIENCE, connect, serving, serving_apart

DEPLOY = Path(__file__).parents[3] / "deploy"
ONCE = Rate(burst=1, per_second=0.001)


def admitted(data, proxies, *forwarded):
    """Whether each request is answered, where everyone may make one."""
    limits = Limits(rate=ONCE, loopback_rate=ONCE)
    with serving(data, proxies=proxies, limits=limits) as url, connect(url) as client:
        headers = [{"X-Forwarded-For": each} for each in forwarded]
        return [client.get("/api/bots", headers=each).is_success for each in headers]


@pytest.mark.parametrize("proxies", [(), ["127.0.0.1"], ["192.0.2.1", "127.0.0.0/24"]])
def test_each_user_of_a_trusted_proxy_has_a_rate_limit(tmp_path, proxies, caplog):
    ann, bob = "198.51.100.1", "198.51.100.2"
    ann_as_another = f"198.51.100.3, {ann}"  # A proxy appends to what its user sent.
    assert admitted(tmp_path, proxies, ann, bob, ann, ann_as_another) == [True, True, False, False]
    assert "--trust-proxy" not in caplog.text


def test_any_other_proxy_is_one_user_and_the_log_says_so_once(tmp_path, caplog):
    users = ["198.51.100.1", "198.51.100.2", "198.51.100.3"]
    assert admitted(tmp_path, ["192.0.2.1"], *users) == [True, False, False]
    assert caplog.text.count("X-Forwarded-For from 127.0.0.1 is ignored") == 1


def test_an_ipv6_subscriber_is_one_user(tmp_path):
    users = ["2001:db8:0:1::1", "2001:db8:0:1::2", "2001:db8:0:2::1"]
    users += ["::ffff:198.51.100.1", "::ffff:198.51.100.2", "198.51.100.2"]
    assert admitted(tmp_path, (), *users) == [True, False, True, True, True, False]


@pytest.mark.parametrize("proxy", ["*", "caddy", "", "192.0.2.1/24", "0.0.0.0/0", "::/0"])
def test_a_proxy_is_an_address_or_a_network_short_of_all(tmp_path, proxy):
    with pytest.raises(ValueError, match="--trust-proxy"):
        Server(tmp_path / "data", proxies=[proxy])
    assert not (tmp_path / "data").exists()


@pytest.fixture(scope="module")
def compose():
    """With each variable at its default."""
    text = (DEPLOY / "compose.yaml").read_text("utf-8")
    return yaml.safe_load(re.sub(r"\$\{\w+:-(.*?)\}", r"\1", text))


def exec_form(instruction):
    text = (DEPLOY / "Dockerfile").read_text("utf-8")
    return json.loads(re.search(rf"^\s*{instruction} (\[.*\])$", text, re.MULTILINE)[1])


def test_compose_trusts_its_proxy_alone_and_publishes_the_server_on_loopback(compose):
    server, proxy = compose["services"]["server"], compose["services"]["proxy"]
    trusted = server["command"][server["command"].index("--trust-proxy") + 1]
    assert trusted == proxy["networks"]["default"]["ipv4_address"]
    (network,) = compose["networks"]["default"]["ipam"]["config"]
    assert ipaddress.ip_address(trusted) in ipaddress.ip_network(network["subnet"])
    assert ipaddress.ip_address(trusted) not in ipaddress.ip_network(network["ip_range"])
    assert server["ports"] == ["127.0.0.1:8770:8770"] and proxy["profiles"]


def test_the_images_command_serves_and_its_health_check_tells(compose, tmp_path):
    here = {"0.0.0.0": "127.0.0.1", "/data": tmp_path}
    _, _, *arguments = (here.get(word, word) for word in exec_form("ENTRYPOINT"))
    arguments += [*compose["services"]["server"]["command"], "--port", 0]

    def is_healthy(url):
        _, *check = (word.replace("http://127.0.0.1:8770", url) for word in exec_form("CMD"))
        assert url in check[-1]
        done = subprocess.run([sys.executable, *check], capture_output=True, timeout=PATIENCE)
        return done.returncode == 0

    with serving_apart([], tmp_path, *arguments) as (process, url):
        assert is_healthy(url)
        process.terminate()
        process.wait(PATIENCE)
        assert not is_healthy(url)
    assert (tmp_path / "games.sqlite3").exists()
