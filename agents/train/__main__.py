"""`python -m agents.train` is `hexenv train`."""

import runpy
import sys

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    runpy.run_module("agents", run_name="__main__")
