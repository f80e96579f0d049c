"""``python -m rankabstain``."""

import sys

from rankabstain.cli import main

if __name__ == "__main__":
    sys.exit(main())
