"""``python -m ildcad``."""

import sys

from ildcad.cli.main import main

sys.exit(main())
