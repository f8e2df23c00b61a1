"""Real servers on loopback, for tests."""

import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx2

from agents.server.running import Server
from agents.server.workers import Workers

# X builds a row along r = 0 while O looks elsewhere.
WON = [(0, 0), (0, 4), (3, 5), (1, 0), (2, 0), (-4, 3), (6, -4), (3, 0), (4, 0), (-3, -3), (7, 2)]
WON += [(5, 0)]
PATIENCE = 180  # seconds: the first use of a bot compiles


@contextmanager
def serving(data, **options):
    """The URL of a server that runs on a thread. `options` are those of `Server`."""
    with Server(data, **options) as server, server.in_background():
        yield server.url


@contextmanager
def serving_apart(log, folder, *arguments):
    """`hexenv serve` as a process and its URL. Its later output goes to the list `log`."""
    command = [sys.executable, "-m", "agents", "serve", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as process:
        try:
            yield process, next(line.split()[2] for line in process.stdout if "Serving on" in line)
        finally:
            process.kill()
            log.append(process.stdout.read())


def hold_bots(monkeypatch):
    """Two events: the first says that a job has begun, and the second lets it finish."""
    thinking, release, call = threading.Event(), threading.Event(), Workers.call

    def held(*arguments):
        thinking.set()
        release.wait(PATIENCE)
        return call(*arguments)

    monkeypatch.setattr(Workers, "call", held)
    return thinking, release


def connect(url):
    return httpx2.Client(base_url=url, timeout=PATIENCE, trust_env=False)


class Table:
    """A new table with its human seats claimed, unless `claim` is false."""

    def __init__(self, client, seats=("human", "human"), moves=(), claim=True, **options):
        self.client = client
        made = client.post("/api/games", json={"seats": seats, "moves": moves, **options})
        self.id = made.raise_for_status().json()["id"]
        self.path = f"/api/games/{self.id}"
        humans = [seat for seat in (0, 1) if claim and seats[seat] == "human"]
        self.tokens = {seat: self.claim(seat).json()["token"] for seat in humans}

    def claim(self, seat, **options):
        return self.client.post(f"{self.path}/seats/{seat}", **options)

    def state(self, **query):
        return self.client.get(self.path, params=query).raise_for_status().json()

    def act(self, seat, action, **options):
        headers = bearer(self.tokens[seat])
        return self.client.post(f"{self.path}/{action}", headers=headers, **options)

    def place(self, seat, q, r):
        return self.act(seat, "moves", json={"q": q, "r": r})

    def until(self, condition):
        state = self.state()
        while not condition(state):
            seen, state = state, self.state(after=state["version"])
            assert state != seen, f"the table stands still: {state}"
        return state

    def turn_of(self, seat):
        return self.until(lambda state: state["is_over"] or state["current_player"] == seat)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
