"""`python -m agents` is the `hexenv` command."""

import sys

from agents.cli import main

sys.exit(main())
