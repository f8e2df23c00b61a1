import json

import pytest

from hexenv.records import load_games


@pytest.fixture
def load(tmp_path):
    """Loads text, bytes or JSON data from a file whose name gives no hint of its format."""

    def load(content, **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / "games.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(load_games(path, **options))

    return load


@pytest.fixture
def refusal(load, tmp_path):
    """The message for a file that must not load, less the file's name, which it must start with."""

    def refusal(content, **options):
        with pytest.raises(ValueError) as caught:
            load(content, **options)
        name, _, message = str(caught.value).partition(", ")
        assert name == str(tmp_path / "games.dat")
        return message

    return refusal


@pytest.fixture
def won():
    """Moves with which X makes six along r = 0, on the first stone of a turn."""
    crosses = [(q, 0) for q in range(6)]
    circles = [(0, 1), (1, 1), (2, 1), (3, 1), (0, 2), (1, 2)]
    return [(crosses, circles)[(i + 1) // 2 % 2].pop(0) for i in range(12)]
