"""Where an index and its files are: a folder, a URL or a Hugging Face repository."""

import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib import parse

from agents.checkpoints import StrPath
from agents.zoo.index import INDEX_NAME, LARGEST_INDEX, Entry, is_url, parse_index
from hexenv import checks
from hexenv.checks import quote
from hexenv.policies.web import check_url, download

_HUB_SCHEME = "hf://"
_REPOSITORY = re.compile(r"hf://(?P<name>[\w.-]+/[\w.-]+)(?:@(?P<revision>\S+?))?/?")

Read = Callable[[str, int], bytes]  # up to so many bytes of a file, by its path beside the index


@dataclass(frozen=True)
class Source:
    """An index's entries, and a way to their files."""

    entries: dict[str, Entry]
    _read: Read

    def fetch(self, entry: Entry) -> bytes:
        """The content of its file, unchecked. One byte more than its size shows a longer file."""
        read = download if is_url(entry.file) else self._read
        return read(entry.file.removeprefix("./"), entry.size + 1)


def open_source(source: StrPath) -> Source:
    """Read the index at a path, a URL or `hf://OWNER/REPOSITORY`, or in such a folder."""
    text, most = os.fspath(source), LARGEST_INDEX + 1
    read: Read
    if text.startswith(_HUB_SCHEME):
        read = partial(_from_hub, text)
        data = read(INDEX_NAME, most)
    elif is_url(text):
        check_url(text)
        read = partial(_from_web, text)
        data = read(INDEX_NAME, most) if text.endswith("/") else download(text, most)
    else:
        path = checks.path("source", text)
        path = path / INDEX_NAME if path.is_dir() else path
        read = partial(_from_folder, path.parent)
        data = read(path.name, most)
    return Source(parse_index(data, text), read)


def _from_folder(folder: Path, file: str, most: int) -> bytes:
    with (folder / file).open("rb") as stream:
        return stream.read(most)


def _from_web(index: str, file: str, most: int) -> bytes:
    return download(parse.urljoin(index, parse.quote(file)), most)


def _from_hub(source: str, file: str, most: int) -> bytes:
    """Through a folder of its own, so that a file that is refused stays in no cache."""
    if not (repository := _REPOSITORY.fullmatch(source)):
        raise ValueError(f"{quote(source)} must be hf://OWNER/REPOSITORY, or that and @REVISION")
    with checks.extra("hub", source):
        from huggingface_hub import hf_hub_download
    name, revision = repository.groups()
    with tempfile.TemporaryDirectory(prefix="hexenv-") as folder:
        try:
            path = Path(hf_hub_download(name, file, revision=revision, cache_dir=folder))
        except Exception as error:  # Its own, and those of whichever HTTP library it uses.
            cause = " ".join(str(_telling(error)).split())
            raise ConnectionError(f"cannot download {file} from {source}: {cause}") from error
        return _from_folder(path.parent, path.name, most)


def _telling(error: BaseException) -> BaseException:
    """The hub's own answer if it gave one, or else what kept it from answering.

    The client wraps both in general advice, and the cause of an answer is only its status line.
    """
    from huggingface_hub.errors import HfHubHTTPError

    return error if isinstance(error, HfHubHTTPError) else error.__cause__ or error
