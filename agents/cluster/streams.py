"""The standard streams of a process that talks to its parent over them."""

import os
import sys
from typing import IO


def take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Keep the pipes to ourselves: bots read nothing, and what they print goes to stderr."""
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return inbox, outbox
