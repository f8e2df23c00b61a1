"""A run's `metrics.jsonl`, as any release wrote it. Reading it needs no extra."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from agents.train.state import Metrics

LINES = "metrics.jsonl"


def read_history(run_dir: Path) -> list[Metrics]:
    """A row for each line that is whole. The trainer may be writing the last."""
    path, rows = run_dir / LINES, []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValueError, RecursionError):
            rows.append(json.loads(line))
    rows = [row for row in rows if isinstance(row, dict) and type(row.get("iteration")) is int]
    return [dict(zip(current_names(list(row)), row.values(), strict=True)) for row in rows]


def is_number(value: Any) -> bool:
    """Whether a row's value is one that a curve can show."""
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def current_names(names: list[str]) -> list[str]:
    """Those of one iteration's metrics. With no `ladder` beside it, `elo` is release 1's blend."""
    return ["elo_blend" if name == "elo" and "ladder" not in names else name for name in names]
