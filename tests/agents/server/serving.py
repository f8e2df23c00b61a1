"""Real servers on loopback, for tests."""

import threading
import time
from contextlib import contextmanager

from agents.server.running import Server


@contextmanager
def serving(data, **options):
    """The URL of a server that runs on a thread. `options` are those of `Server`."""
    with Server(data, **options) as server:
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            while not server.started:
                assert thread.is_alive(), "the server did not start"
                time.sleep(0.01)
            yield server.url
        finally:
            server.should_exit = True
            thread.join()
