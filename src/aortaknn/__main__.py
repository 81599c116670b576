"""`python -m aortaknn` is the `aortaknn` command."""

import sys

from aortaknn.cli import main

if __name__ == "__main__":
    sys.exit(main())
