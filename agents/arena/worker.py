"""The inside of a worker process. Pickles come in on standard input and go out on standard output.

It is sent a packed lineup, and then tasks. It answers each task with the game, or with the text of
the error that keeps it from playing.
"""

import os
import pickle
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, NoReturn

from agents.arena.runners import LocalRunner

IN_WORKER = "HEXENV_ARENA_WORKER"  # The environment variable that marks a worker.


def send(stream: IO[bytes], message: Any) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def serve() -> None:
    inbox, outbox = _take_standard_streams()
    messages = _messages(inbox)
    try:
        runner = LocalRunner(pickle.loads(next(messages)))
        for game in runner.play(messages):
            send(outbox, game)
    except Exception as error:
        with suppress(OSError):
            send(outbox, f"{type(error).__name__}: {error}")
    finally:
        os._exit(1)  # An orderly exit would wait for the thread that reads the inbox.


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Keep the pipes to ourselves: bots read nothing, and what they print goes to stderr."""
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return inbox, outbox


def _messages(inbox: IO[bytes]) -> Iterator[Any]:
    """Reads on a thread, so that the worker ends with its parent even in the middle of a game."""
    queue: SimpleQueue[Any] = SimpleQueue()

    def listen() -> NoReturn:
        try:
            while True:
                queue.put(pickle.load(inbox))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    return iter(queue.get, None)
