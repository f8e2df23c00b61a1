"""Play a bot of this tree against a bot of any earlier commit, which runs in a process of its own.

    python scripts/benchmarks/against_commit.py ce76923 --time 0.05 --games 400

That commit is release 1. Both bots get the same time for a turn, and the result says what they
used. The commit's code is unpacked once into the user's cache, and compiles there.
"""

import argparse
import io
import shlex
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import platformdirs

from agents import Arena
from agents.arena.settings import DEFAULT_MAX_STONES

REPOSITORY = Path(__file__).parents[2]
ENGINE = Path(__file__).with_name("commit_engine.py")
START_SECONDS = 300  # It may have to compile.


def git(*arguments: str) -> bytes:
    done = subprocess.run(["git", "-C", REPOSITORY, *arguments], stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"This failed: git {shlex.join(arguments)}")  # Git has said why.
    return done.stdout


def checkout(revision: str) -> Path:
    commit = git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode()
    folder = platformdirs.user_cache_path("hexenv") / "commits" / commit.strip()
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        unpacked = Path(tempfile.mkdtemp(dir=folder.parent))
        with tarfile.open(
            fileobj=io.BytesIO(git("archive", folder.name, "hexenv", "agents"))
        ) as tar:
            tar.extractall(unpacked, filter="data")
        unpacked.rename(folder)
    return folder


def timed(spec: str, seconds: float) -> str:
    return f"{spec}{',' if ':' in spec else ':'}time={seconds}" if seconds else spec


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Play a bot against one of an earlier commit.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("commit", help="of this repository; ce76923 is release 1")
    parser.add_argument("--ours", default="orca", help="a spec of this tree")
    parser.add_argument("--theirs", default="orca", help="a spec of that commit")
    parser.add_argument(
        "--time", type=float, default=0.05, help="seconds for a turn; 0 leaves it to the specs"
    )
    parser.add_argument("--games", type=int, default=400, help="half from each seat")
    parser.add_argument("--seed", type=int, default=0, help="for the openings and the bots")
    parser.add_argument("--workers", type=int, default=1, help="games at a time, one a core")
    parser.add_argument("--out", type=Path, help="a file for the games; a match in it goes on")
    options = parser.parse_args()

    spec = timed(options.theirs, options.time)
    command = sys.executable, ENGINE, checkout(options.commit), DEFAULT_MAX_STONES, spec
    theirs = f"engine:time=none,timeout={START_SECONDS},{shlex.join(map(str, command))}"
    Arena(
        timed(options.ours, options.time),
        theirs,
        options.games,
        seed=options.seed,
        workers=options.workers,
        out=options.out,
        resume=options.out is not None and options.out.exists(),
    ).play()


if __name__ == "__main__":
    main()
