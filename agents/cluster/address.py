"""What the option `ray` may be."""

import re
from importlib.util import find_spec
from typing import Any

from hexenv.checks import extra, quote

LOCAL, AUTO = "local", "auto"

_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]+)):([0-9]{1,5})")
_LAST_PORT = 65_535


def checked_address(address: Any) -> str | None:
    """`address`, if it is well formed and Ray is installed. None stands for no Ray."""
    if address is None:
        return None
    if not isinstance(address, str):
        raise TypeError(f"ray must be text, such as 'local', not {quote(address)}")
    if address not in (LOCAL, AUTO):
        host_and_port(address)
    with extra("ray", "playing on Ray"):
        if find_spec("ray") is None:  # Importing it is slow, and can wait until it is used.
            raise ModuleNotFoundError(name="ray")
    return address


def host_and_port(address: str) -> tuple[str, int]:
    match = _HOST_AND_PORT.fullmatch(address)
    if match is None or not 0 < int(match[3]) <= _LAST_PORT:
        raise ValueError(f"ray must be local, auto or a head's HOST:PORT, not {quote(address)}")
    return match[1] or match[2], int(match[3])
