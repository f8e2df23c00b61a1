"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from agents import Arena

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
NOT_RUN = {"mcp.md"}  # It needs a running server.


def found(pattern, page):
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def examples(page):
    return found(r"```python\n(.*?)```", page)


def anchors(page):
    titles = found(r"^#+ (.*?)$", page)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.name not in NOT_RUN],
    ids=lambda page: page.name,
)
def test_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEXENV_ZOO_CACHE", str(tmp_path / "cache"))
    names = {}
    for example in examples(page):
        exec(example, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in found(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target) or target.name == "reference.md"


def test_the_site_builds_with_no_warning(tmp_path):
    """This also checks the links into the reference, which only the site has."""
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "agents.nets.Family.extra_losses" in (tmp_path / "reference.html").read_text("utf-8")


def test_the_options_table_is_up_to_date():
    page = runpy.run_path(str(ROOT / "scripts/tools/options_table.py"))["page"]()
    assert (ROOT / "docs/options.md").read_text("utf-8") == page, "run make docs"


def test_the_example_engine_plays(tmp_path):
    (program,) = found(r"```py\n(.*?)```", ROOT / "docs" / "engines.md")
    (file := tmp_path / "mine.py").write_text(program)
    spec = f"engine:timeout=120,{shlex.join([sys.executable, str(file)])}"
    assert Arena(spec, "random", 2, seed=0).play(verbose=False).wins == [2, 0]
