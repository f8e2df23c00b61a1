"""Print docs/options.md, from the fields of `TrainConfig` and the comments that group them."""

import inspect
import re

from agents.train.config import OPTIONS, TrainConfig
from agents.train.config.options import Option

_HEAD = """\
# Training options

<!-- `make docs` writes this page from agents/train/config/__init__.py. -->

These are the keywords of `OrcaTrainer`, the keys of a TOML file, and the flags of `hexenv train`.
A flag is the name with dashes, unless it is shown. A switch also has a `--no-` form.
[Training](training.md#options) says which source wins.
"""
_TABLE = "\n## {}\n\n{}| Option | Default | Meaning |\n|---|---|---|\n"


def page() -> str:
    text = _HEAD
    for comment, name in re.findall(
        r"^    (?:# (.*)|(\w+):)", inspect.getsource(TrainConfig), re.M
    ):
        if comment:
            title, _, note = comment.partition(". ")
            text += _TABLE.format(title, note and f"{note}\n\n")
        elif name in OPTIONS:
            text += _row(OPTIONS[name])
    return text


def _row(option: Option) -> str:
    flag = "" if option.flag == option.name.replace("_", "-") else f" (`--{option.flag}`)"
    default = option.shown_default and f"`{option.shown_default}`"
    choices = f" One of {', '.join(f'`{each}`' for each in option.choices)}." * bool(option.choices)
    return f"| `{option.name}`{flag} | {default} | {option.help}{choices} |\n"


if __name__ == "__main__":
    print(page(), end="")
