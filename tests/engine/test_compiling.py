"""The compile cache. Each test runs new processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import hexenv

ROOT = Path(__file__).parents[2]
PLACE = """
import sys, hexenv
from hexenv.engine.calls import try_place
game = hexenv.HexGame.from_moves([(0, 0), (1, 0)])
print(game.current_player, sum(try_place.stats.cache_hits.values()), "torch" in sys.modules)
"""


def run(*arguments, cwd, **variables):
    inherited = {key: value for key, value in os.environ.items() if "NUMBA" not in key}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=inherited | variables, capture_output=True
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode().split()


def copy_of_package(folder):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(hexenv.__file__).parent, folder / "hexenv", ignore=ignore)


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def test_checkouts_share_a_cache_and_each_runs_its_own_code(tmp_path):
    shared = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "XDG_CACHE_HOME": str(tmp_path)}
    first, second = (copy_of_package(tmp_path / name) for name in ("first", "second"))
    assert run("-c", PLACE, cwd=first.parent, **shared) == ["1", "0", "False"]
    assert run("-c", PLACE, cwd=second.parent, **shared) == ["1", "1", "False"]
    edit(second / "engine/board.py", "else 1 - player", "else player")
    assert run("-c", PLACE, cwd=second.parent, **shared) == ["0", "0", "False"]
    assert run("-c", PLACE, cwd=first.parent, **shared) == ["1", "1", "False"]


USER = """
from hexenv.engine.jit import kernel
from deep.er import helpers, numbers

@kernel
def total():
    return helpers.scaled(numbers.BASE) + numbers.Extra.ONE.value

print(total(), sum(total.stats.cache_hits.values()))
"""
NUMBERS = """
import enum, numpy as np
BASE = 2
TABLE = np.array([0, 3])
class Extra(enum.IntEnum):
    ONE = 0
"""
HELPERS = """
from hexenv.engine.jit import inline
from deep.er.numbers import TABLE

@inline
def scaled(number):
    return number * TABLE[1]
"""


def test_an_edit_to_a_constant_a_table_or_a_helper_in_any_folder_is_seen(tmp_path):
    (folder := tmp_path / "deep/er").mkdir(parents=True)
    (tmp_path / "main.py").write_text(USER)
    (folder / "helpers.py").write_text(HELPERS)
    (folder / "numbers.py").write_text(NUMBERS)

    def result():
        return run("-B", "main.py", cwd=tmp_path, XDG_CACHE_HOME=str(tmp_path))

    assert (result(), result()) == (["6", "0"], ["6", "1"])
    edit(folder / "numbers.py", "BASE = 2", "BASE = 5")
    assert result() == ["15", "0"]
    edit(folder / "numbers.py", "[0, 3]", "[0, 4]")
    assert result() == ["20", "0"]
    edit(folder / "helpers.py", "*", "+")
    assert result() == ["9", "0"]
    edit(folder / "numbers.py", "ONE = 0", "ONE = 1")
    assert result() == ["10", "0"]


DAMAGE = [lambda _: b"", lambda data: data[:-9], lambda data: data[:999] + b"?" + data[1000:]]


def test_a_damaged_cache_heals(tmp_path):
    folders = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "XDG_CACHE_HOME": str(tmp_path)}
    run("-c", PLACE, cwd=ROOT, **folders)
    for damaged in DAMAGE:
        for file in (tmp_path / "cache").iterdir():
            file.write_bytes(damaged(file.read_bytes()))
        assert [run("-c", PLACE, cwd=ROOT, **folders)[1] for _ in range(2)] == ["0", "1"]


# Permissions would not stop root.
READ_ONLY = """
import os, sys
def refuse_writes(event, arguments):
    if event in ("os.mkdir", "os.rename") or (event == "open" and arguments[2] & os.O_CREAT):
        raise OSError(30, "Read-only file system")
sys.addaudithook(refuse_writes)
"""


def test_a_read_only_cache_is_used(tmp_path):
    folders = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "XDG_CACHE_HOME": str(tmp_path)}
    assert run("-c", READ_ONLY + PLACE, cwd=ROOT, **folders) == ["1", "0", "False"]
    assert run("-c", PLACE, cwd=ROOT, **folders) == ["1", "0", "False"]
    assert run("-c", READ_ONLY + PLACE, cwd=ROOT, **folders) == ["1", "1", "False"]


def test_without_the_compiler_the_import_is_refused():
    code = "try: import hexenv\nexcept ImportError as error: print(error)"
    assert "NUMBA_DISABLE_JIT" in run("-c", code, cwd=ROOT, NUMBA_DISABLE_JIT="1")


def test_the_compile_command_fails_where_it_can_save_nothing(tmp_path):
    (file := tmp_path / "file").touch()
    code = "import sys; from agents.cli import main; sys.stderr = sys.stdout\n"
    code += "print(main(['compile', 'envs']))"
    output = run("-c", code, cwd=ROOT, NUMBA_CACHE_DIR=str(file), XDG_CACHE_HOME=str(file))
    assert " ".join(output).endswith("set NUMBA_CACHE_DIR to another folder 1")


def test_works_where_no_cache_can_be_written(tmp_path):
    # A file in place of each folder stops root too, whom permissions would not.
    for module in copy_of_package(tmp_path).rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    nowhere = {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    for _ in range(2):
        assert run("-c", PLACE, cwd=tmp_path, **nowhere) == ["1", "0", "False"]
