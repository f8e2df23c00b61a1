"""A MkDocs hook that adds the repository's top pages and its example scripts to the site."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

_PAGES = {"README.md": "index.md", "CHANGELOG.md": None, "CONTRIBUTING.md": None}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, name in _PAGES.items():
        text = Path(config.config_file_path).with_name(source).read_text("utf-8")
        text = text.replace("](docs/", "](").replace('src="docs/', 'src="')
        files.append(File.generated(config, name or source, content=text))
    root = Path(config.config_file_path).parent
    for script in (*root.glob("scripts/*.py"), *root.glob("scripts/reference/*.py")):
        name = script.relative_to(root).as_posix()
        files.append(File.generated(config, name, abs_src_path=str(script)))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return markdown.replace("](../scripts/", "](scripts/")
