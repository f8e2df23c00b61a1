"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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
        assert not anchor or anchor in anchors(target)
