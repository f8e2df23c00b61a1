import subprocess
import sys

from agents.server.limits import Limits
from tests.agents.server.serving import WON, Table, connect, serving

# Requests about a game go to a real one, with a real token, so that they get past those checks.
CONFIG = """
[[operations]]
include-path-regex = "^/api/games/"
parameters = {{ "path.id" = "{table.id}" }}
headers = {{ Authorization = "Bearer {token}" }}
"""
CHECKS = "not_a_server_error,status_code_conformance"


def test_schemathesis_finds_no_server_error(tmp_path, caplog):
    limits = Limits(wait_seconds=0.01, turn_seconds=0.01, thinking_seconds=0.05)
    with serving(tmp_path / "data", runs=tmp_path, limits=limits) as url, connect(url) as client:
        table = Table(client, ("human", "random"), WON[:3])
        config = CONFIG.format(table=table, token=table.tokens[0])
        (tmp_path / "schemathesis.toml").write_text(config)
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"]
        command += ["--checks", CHECKS, "--max-examples", "10", "--seed", "0"]
        command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
        command += ["--exclude-path", "/api/games/{id}/events"]  # It never ends.
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
        assert table.state()["ending"] == "resignation"
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
